#include "harness/train/conflicts.h"

#include "harness/base/text.h"
#include "harness/config/value.h"
#include "harness/data/held_out.h"

bool conflicts_check(const Settings *settings, GError **error) {
    if (settings->features != AUTO && settings->model != MODEL_MLP)
        return FAIL(error, ERROR_UNSUPPORTED,
                    "features is an MLP's input; use model=mlp, or image_size and channels");
    if (settings->class_weights != CLASS_WEIGHTS_NONE && settings->loss == LOSS_MSE)
        return FAIL(
            error, ERROR_UNSUPPORTED,
            "class_weights weighs cross-entropy, and loss=mse has no weights; leave one out");
    if (settings->empty_cache && settings->cuda_graph)
        return FAIL(
            error, ERROR_UNSUPPORTED,
            "empty_cache moves the memory whose addresses cuda_graph has recorded; leave one out");
    return true;
}

static void note_any(const Settings *settings, const char *names, const char *reason,
                     GString *notes) {
    g_auto(GStrv) list = g_strsplit(names, " ", -1);
    SettingSet set = 0;
    for (char **name = list; *name; name++)
        set |= setting_bit(settings_find(*name, NULL));
    g_autofree char *idle = value_describe(settings, set & value_changes(settings));
    if (*idle)
        text_add_note(notes, "%s did not take effect: %s", idle, reason);
}

void conflicts_note_idle(const Settings *settings, const Dataset *dataset, const Inject *inject,
                         GString *notes) {
    const Feed feed = settings->feed;
    if (settings->model == MODEL_NONE)
        note_any(settings,
                 "weights read_back empty_cache eval_every_steps eval_data checkpoint_every_steps",
                 "model=none has no network", notes);
    else if (!held_out_wanted(settings))
        note_any(settings, "eval_size eval_no_grad",
                 "nothing is evaluated without eval_every_steps or eval_data", notes);
    if (settings->optimizer == OPTIMIZER_ADAM)
        note_any(settings, "momentum", "it is SGD's, and Adam keeps PyTorch's betas", notes);
    if (settings->ranks == 1)
        note_any(settings, "sync_bn", "there is only one rank", notes);
    else if (settings->model > MODEL_RESNET152)
        note_any(settings, "sync_bn", "only the ResNets have batch norm", notes);
    if (feed != FEED_LOADER)
        note_any(settings, "page_cache load_work_ms", "only feed=loader loads while it trains",
                 notes);
    else if (!dataset_has_files(dataset))
        note_any(settings, "page_cache", "this data has no files that a trial reads", notes);
    if ((inject->load_ms > 0 && feed != FEED_LOADER) ||
        (inject->copy_ms > 0 && feed == FEED_DEVICE))
        text_add_note(notes, "--inject names a stage that this feed does not have");
}
