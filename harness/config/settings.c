#include "harness/config/settings.h"

#include "harness/base/text.h"

#define FIELD(field) .name = #field, .offset = offsetof(Settings, field)
#define SWITCH .type = TYPE_SWITCH
#define WHOLE(from, to) .type = TYPE_WHOLE, .low = (from), .high = (to)
#define REAL(from, to) .type = TYPE_REAL, .low = (from), .high = (to)
// In the order of the setting's enum.
#define CHOICE(...) .type = TYPE_CHOICE, .choices = ((const char *const[]){__VA_ARGS__, NULL})

// The words that stand in for a path, and what a path must name.
#define PATH(what, ...)                                                                            \
    .type = TYPE_PATH, .unit = (what), .choices = ((const char *const[]){__VA_ARGS__, NULL})

const Setting settings_table[] = {
    {FIELD(batch_size), .unit = "images", WHOLE(1, 1048576), .initial = "32",
     .traits = TRAIT_COMPUTE, .group = "The six axes", .help = "Images a step, for each rank.",
     .pytorch = "DataLoader(batch_size=N)", .mistaken = "batch bs"},
    {FIELD(num_workers), .unit = "threads", WHOLE(0, 1024), .initial = "0",
     .traits = TRAIT_FEEDING | TRAIT_LOADING, .group = "The six axes",
     .help = "Loader threads, each building whole batches. 0 loads in the step loop.",
     .pytorch = "DataLoader(num_workers=N, persistent_workers=True)",
     .mistaken = "workers worker nworkers"},
    {FIELD(pin_memory), SWITCH, .initial = "false", .traits = TRAIT_FEEDING,
     .group = "The six axes",
     .help = "Stage each batch into page-locked memory. On the CPU device expect no gain.",
     .pytorch = "DataLoader(pin_memory=True)", .mistaken = "pin pinned pinned_memory"},
    {FIELD(non_blocking), SWITCH, .initial = "false", .traits = TRAIT_FEEDING,
     .group = "The six axes", .help = "Do not wait for the queue that carries a batch's copy.",
     .pytorch = "x.to(device, non_blocking=True)", .mistaken = "async"},
    {FIELD(algo_search), SWITCH, .initial = "false", .traits = TRAIT_COMPUTE | TRAIT_PLANS,
     .group = "The six axes", .help = "Time each convolution's plans and keep the fastest.",
     .pytorch = "torch.backends.cudnn.benchmark = True",
     .mistaken = "cudnn_benchmark cudnn.benchmark benchmark autotune search"},
    {FIELD(deterministic), SWITCH, .initial = "false", .traits = TRAIT_COMPUTE | TRAIT_PLANS,
     .group = "The six axes",
     .help = "Use repeatable plans only, and keep searched plans across repeats.",
     .pytorch = "torch.backends.cudnn.deterministic = True",
     .mistaken = "cudnn_deterministic cudnn.deterministic determinism"},

    {FIELD(device), .type = TYPE_DEVICE, .initial = "auto",
     .traits = TRAIT_INCIDENTAL | TRAIT_COMPUTE, .group = "Device",
     .help = "Where to train. auto takes the CPU only where no NVIDIA GPU is visible.",
     .pytorch = "torch.device(NAME)", .mistaken = "gpu backend"},
    {FIELD(precision), CHOICE("fp32", "tf32", "bf16", "fp16"), .initial = "fp32",
     .traits = TRAIT_COMPUTE, .group = "Device",
     .help = "Of activations and convolutions. Master weights stay fp32; fp32 excludes TF32.",
     .pytorch = "torch.autocast(device, dtype=TYPE)", .mistaken = "dtype amp mixed_precision"},
    {FIELD(threads), WHOLE(1, 1024), .initial = "auto", .traits = TRAIT_AUTO | TRAIT_COMPUTE,
     .group = "Device",
     .help = "The CPU device's compute threads. auto is one a usable core, shared out among ranks.",
     .pytorch = "torch.set_num_threads(N)", .mistaken = "num_threads cores"},
    {FIELD(bind), CHOICE("near", "none", "far"), .initial = "near", .traits = TRAIT_COMPUTE,
     .group = "Device",
     .help = "Run on the cores of the GPU's NUMA node, on any, or on the others.",
     .mistaken = "numa affinity"},
    {FIELD(copy_stream), SWITCH, .initial = "false", .traits = TRAIT_FEEDING, .group = "Device",
     .help = "Copy batches on a queue of their own, beside compute.",
     .pytorch = "with torch.cuda.stream(side): x.to(device)", .mistaken = "stream streams"},
    {FIELD(cuda_graph), SWITCH, .initial = "false", .traits = TRAIT_COMPUTE, .group = "Device",
     .help = "Record a step once, and launch it as one graph. Copies stay outside it.",
     .pytorch = "with torch.cuda.graph(g): step(); g.replay()",
     .mistaken = "graph graphs cuda_graphs cudagraph"},
    {FIELD(ranks), .unit = "processes", WHOLE(1, 4096), .initial = "1", .traits = TRAIT_COMPUTE,
     .group = "Device",
     .help =
         "Processes that train together, each with a device, workers and batch_size images a step.",
     .pytorch = "DistributedDataParallel(model)",
     .mistaken = "gpus num_gpus ngpus world_size nproc nproc_per_node np ddp nodes"},
    {FIELD(sync_bn), SWITCH, .initial = "false", .traits = TRAIT_COMPUTE, .group = "Device",
     .help = "Batch norm takes its statistics over the batches of all ranks.",
     .pytorch = "nn.SyncBatchNorm.convert_sync_batchnorm(model)",
     .mistaken = "syncbn sync_batchnorm sync_batch_norm"},

    {FIELD(model),
     CHOICE("resnet18", "resnet34", "resnet50", "resnet101", "resnet152", "small_cnn", "mlp",
            "none"),
     .initial = "resnet18", .traits = TRAIT_COMPUTE, .group = "Model",
     .help = "The network. none trains nothing, to find the loader's ceiling.",
     .pytorch = "torchvision.models.resnet18()", .mistaken = "arch network net"},
    {FIELD(image_size), .unit = "pixels", WHOLE(1, 8192), .initial = "224", .traits = TRAIT_COMPUTE,
     .group = "Model", .help = "Side of the square input, in pixels.",
     .pytorch = "RandomResizedCrop(N)",
     .mistaken = "size resolution img_size crop_size input_size"},
    {FIELD(channels), WHOLE(1, 4096), .initial = "3", .traits = TRAIT_COMPUTE, .group = "Model",
     .help = "Of the input. 1 is grey; above 3, an image's colours repeat.",
     .pytorch = "nn.Conv2d(N, ...) as the first layer",
     .mistaken = "in_channels in_chans num_channels bands"},
    {FIELD(classes), WHOLE(1, 1000000), .initial = "auto", .traits = TRAIT_AUTO | TRAIT_COMPUTE,
     .group = "Model", .help = "Outputs. auto is the dataset's classes, or 1000 for made-up data.",
     .pytorch = "resnet18(num_classes=N)", .mistaken = "num_classes n_classes"},

    {FIELD(features), WHOLE(1, 1048576), .initial = "auto", .traits = TRAIT_AUTO | TRAIT_COMPUTE,
     .group = "Model",
     .help = "An MLP's input, as rows of made-up numbers. auto flattens the image.",
     .pytorch = "nn.Linear(N, ...) as the first layer",
     .mistaken = "in_features num_features inputs"},
    {FIELD(hidden), .type = TYPE_WIDTHS, .low = 1, .high = 65536, .initial = WORD_AUTO,
     .traits = TRAIT_COMPUTE, .group = "Model",
     .help = "Linear layers with ReLU before the last. auto is none for a ResNet, 64 for small_cnn "
             "and 512:512 for mlp.",
     .pytorch = "nn.Sequential(nn.Linear(_, N), nn.ReLU(), ...)",
     .mistaken = "head widths layers hidden_size hidden_dim"},
    {FIELD(dropout), REAL(0, 0.99), .initial = "0", .traits = TRAIT_COMPUTE, .group = "Model",
     .help = "Share dropped after each hidden layer, or before the last layer where there is none.",
     .pytorch = "nn.Dropout(X)", .mistaken = "drop_rate"},
    {FIELD(weights), PATH("a safetensors file", WORD_NONE), .initial = WORD_NONE, .group = "Model",
     .help = "Start from these, by torchvision's names. A head of another size starts fresh.",
     .pytorch = "model.load_state_dict(load_file(PATH))",
     .mistaken = "pretrained checkpoint state_dict"},

    {FIELD(data), PATH("a folder or file", DATA_GENERATED, DATA_RANDOM), .initial = DATA_GENERATED,
     .traits = TRAIT_COMPUTE | TRAIT_LOADING, .group = "Data",
     .help = "JPEG files as costly to decode as ImageNet's, noise with no files, or your own: "
             "a folder of images, or IDX or CIFAR files.",
     .pytorch = "torchvision.datasets.ImageFolder(PATH)",
     .mistaken = "dataset data_dir data_path path root"},
    {FIELD(source_size), .type = TYPE_SIZE, .low = 8, .high = 8192, .initial = "500:375",
     .traits = TRAIT_LOADING, .group = "Data", .help = "Size of the generated files, in pixels."},
    {FIELD(dataset_size), .unit = "images", WHOLE(1, 100000000), .initial = "auto",
     .traits = TRAIT_AUTO | TRAIT_LOADING, .group = "Data",
     .help = "Images an epoch. auto is all of a folder, or 1024 made-up ones.",
     .pytorch = "torch.utils.data.Subset(dataset, indices)", .mistaken = "num_images images"},
    {FIELD(feed), CHOICE("loader", "host", "device"), .initial = "loader", .traits = TRAIT_LOADING,
     .group = "Data",
     .help = "Load every batch, copy a few ready-made ones, or keep a few on the device."},
    {FIELD(transform), CHOICE("random_crop", "center_crop", "resize"), .initial = "random_crop",
     .traits = TRAIT_LOADING, .group = "Data", .help = "How an image is brought to image_size.",
     .pytorch = "RandomResizedCrop + RandomHorizontalFlip; Resize + CenterCrop; Resize",
     .mistaken = "augment augmentation"},
    {FIELD(jpeg_decode), CHOICE("full", "crop"), .initial = "full", .traits = TRAIT_LOADING,
     .group = "Data",
     .help = "Decode each whole file, or only the region that the transform uses. The pixels are "
             "the same.",
     .mistaken = "decode decoder"},
    {FIELD(normalize), CHOICE("host", "device"), .initial = "host", .traits = TRAIT_COMPUTE,
     .group = "Data",
     .help = "Where bytes become normalised floats, and so which of them are copied.",
     .pytorch = "ToTensor + Normalize; PILToTensor"},
    {FIELD(page_cache), CHOICE("warm", "cold"), .initial = "warm",
     .traits = TRAIT_FEEDING | TRAIT_LOADING, .group = "Data",
     .help = "cold drops each file from Linux's cache, as with a dataset larger than memory.",
     .pytorch = "os.posix_fadvise(fd, 0, 0, os.POSIX_FADV_DONTNEED)", .mistaken = "cache"},
    {FIELD(prefetch_factor), .unit = "batches", WHOLE(1, 1024), .initial = "2",
     .traits = TRAIT_FEEDING | TRAIT_LOADING, .group = "Data",
     .help = "Batches that each worker loads ahead.", .pytorch = "DataLoader(prefetch_factor=N)",
     .mistaken = "prefetch"},
    {FIELD(drop_last), SWITCH, .initial = "true", .group = "Data",
     .help = "Leave out an epoch's last batch if it is not full.",
     .pytorch = "DataLoader(drop_last=True)"},
    {FIELD(shuffle), SWITCH, .initial = "true", .traits = TRAIT_LOADING, .group = "Data",
     .help = "A new order each epoch.", .pytorch = "DataLoader(shuffle=True)"},
    {FIELD(on_bad_file), CHOICE("fail", "skip"), .initial = "fail", .group = "Data",
     .help = "Fail the trial at a file that cannot be decoded, or count it and take the next."},

    {FIELD(optimizer), CHOICE("sgd", "adam"), .initial = "sgd", .traits = TRAIT_COMPUTE,
     .group = "Training", .help = "Adam has PyTorch's betas and epsilon, and ignores momentum.",
     .pytorch = "torch.optim.SGD; torch.optim.Adam", .mistaken = "optim opt"},
    {FIELD(lr), REAL(0, 100), .initial = "0.01", .group = "Training", .help = "Learning rate.",
     .pytorch = "SGD(lr=X)", .mistaken = "learning_rate"},
    {FIELD(momentum), REAL(0, 1), .initial = "0.9", .group = "Training", .help = "SGD's momentum.",
     .pytorch = "SGD(momentum=X)"},
    {FIELD(weight_decay), REAL(0, 1), .initial = "0", .group = "Training",
     .help = "L2 penalty on every parameter.", .pytorch = "SGD(weight_decay=X)", .mistaken = "wd"},
    {FIELD(loss), CHOICE("cross_entropy", "mse"), .initial = "cross_entropy",
     .traits = TRAIT_COMPUTE, .group = "Training",
     .help = "mse is against the one-hot label, or the label itself where there is one output.",
     .pytorch = "nn.CrossEntropyLoss(); nn.MSELoss()", .mistaken = "criterion loss_fn"},
    {FIELD(class_weights), CHOICE("none", "balanced"), .initial = "none", .group = "Training",
     .help = "balanced weighs each class by the inverse of its share of the images.",
     .pytorch = "nn.CrossEntropyLoss(weight=w)"},
    {FIELD(seed), WHOLE(0, 2147483647), .initial = "0", .traits = TRAIT_INCIDENTAL,
     .group = "Training", .help = "Decides the first weights, the order of images and their crops.",
     .pytorch = "torch.manual_seed(N)", .mistaken = "random_seed manual_seed"},

    {FIELD(read_back), CHOICE("none", "loss", "outputs"), .initial = "none", .traits = TRAIT_HABIT,
     .group = "Loop habits", .help = "What the host waits for and reads after each step.",
     .pytorch = "loss.item(); outputs.cpu()", .mistaken = "item sync"},
    {FIELD(inplace), SWITCH, .initial = "true", .traits = TRAIT_COMPUTE, .group = "Loop habits",
     .help = "false gives each ReLU a pass and a buffer of its own.",
     .pytorch = "nn.ReLU(inplace=True)", .mistaken = "relu_inplace inplace_relu"},
    {FIELD(empty_cache), SWITCH, .initial = "false", .traits = TRAIT_HABIT, .group = "Loop habits",
     .help = "Free the activations' memory and allocate it again, each step.",
     .pytorch = "torch.cuda.empty_cache()"},
    {FIELD(eval_every_steps), .unit = "steps", WHOLE(0, 1000000), .initial = "0",
     .traits = TRAIT_HABIT, .group = "Loop habits",
     .help = "Steps between evaluation passes. 0 is never.",
     .pytorch = "model.eval(); for x, y in val_loader: ...",
     .mistaken = "eval eval_every eval_steps val_every"},
    {FIELD(eval_data), PATH("a folder or file", WORD_AUTO), .initial = WORD_AUTO,
     .traits = TRAIT_HABIT, .group = "Loop habits",
     .help = "What to evaluate on; given, it is also scored after the last step. auto is the val/ "
             "beside train/ or the test split of IDX or CIFAR, or else the training data.",
     .pytorch = "ImageFolder(PATH)", .mistaken = "val_data val val_dir test_data"},
    {FIELD(eval_size), .unit = "images", WHOLE(1, 100000000), .initial = "auto",
     .traits = TRAIT_AUTO | TRAIT_HABIT, .group = "Loop habits",
     .help = "Images an evaluation pass. auto is all of its own folder, or a quarter of the "
             "training data.",
     .mistaken = "val_size"},
    {FIELD(eval_no_grad), SWITCH, .initial = "true", .traits = TRAIT_HABIT, .group = "Loop habits",
     .help = "false keeps an evaluation's activations, as if a backward pass were to come.",
     .pytorch = "with torch.no_grad():", .mistaken = "no_grad"},
    {FIELD(checkpoint_every_steps), .unit = "steps", WHOLE(0, 1000000), .initial = "0",
     .traits = TRAIT_HABIT, .group = "Loop habits",
     .help = "Steps between checkpoints. 0 is never.",
     .pytorch = "save_file(model.state_dict(), PATH)",
     .mistaken = "save_every checkpoint_every save_steps"},
    {FIELD(load_work_ms), REAL(0, 60000), .initial = "0", .traits = TRAIT_FEEDING | TRAIT_LOADING,
     .group = "Loop habits",
     .help = "CPU work for each image, to stand for your own augmentation."},
    {FIELD(host_work_ms), REAL(0, 60000), .initial = "0", .traits = TRAIT_HABIT,
     .group = "Loop habits",
     .help = "CPU work in the loop for each step, to stand for your own Python.",
     .pytorch = "gc.collect(), logging, metrics"},

    {FIELD(repeats), WHOLE(1, 10000), .initial = "3", .traits = TRAIT_INCIDENTAL | TRAIT_MEASURING,
     .group = "Measuring", .help = "Trials of each configuration in a sweep.",
     .mistaken = "trials runs rounds"},
    {FIELD(warmup_steps), WHOLE(0, 1000000), .initial = "3",
     .traits = TRAIT_INCIDENTAL | TRAIT_MEASURING, .group = "Measuring",
     .help = "Least steps before the window.", .mistaken = "warmup"},
    {FIELD(warmup_s), REAL(0, 86400), .initial = "1", .traits = TRAIT_INCIDENTAL | TRAIT_MEASURING,
     .group = "Measuring", .help = "Least seconds before the window."},
    {FIELD(measure_s), REAL(0, 86400), .initial = "3", .traits = TRAIT_INCIDENTAL | TRAIT_MEASURING,
     .group = "Measuring", .help = "Least seconds in the window.",
     .mistaken = "duration seconds time measure"},
    {FIELD(steps), WHOLE(1, 1000000), .initial = "auto",
     .traits = TRAIT_AUTO | TRAIT_INCIDENTAL | TRAIT_MEASURING, .group = "Measuring",
     .help = "Exact steps in the window. Warm-up is then exactly warmup_steps.",
     .mistaken = "iterations iters num_steps max_steps epochs"},
    {FIELD(timeout_s), REAL(0.1, 604800), .initial = "600",
     .traits = TRAIT_INCIDENTAL | TRAIT_MEASURING, .group = "Measuring",
     .help = "Seconds after which a trial is killed.", .mistaken = "timeout"},
};

const int settings_count = G_N_ELEMENTS(settings_table);
G_STATIC_ASSERT(G_N_ELEMENTS(settings_table) <= 8 * sizeof(SettingSet));

bool setting_opens_group(const Setting *setting) {
    return setting == settings_table || !g_str_equal(setting->group, setting[-1].group);
}

SettingSet setting_bit(const Setting *setting) {
    return (SettingSet)1 << (setting - settings_table);
}

SettingSet settings_with(unsigned traits) {
    SettingSet set = 0;
    for (int i = 0; i < settings_count; i++)
        if (settings_table[i].traits & traits)
            set |= setting_bit(&settings_table[i]);
    return set;
}

static const Setting *likely_meant(const char *folded) {
    const Setting *nearest = NULL;
    int least = 1 + (int)MIN(3, strlen(folded) / 3);
    for (int i = 0; i < settings_count; i++) {
        const Setting *setting = &settings_table[i];
        g_auto(GStrv) mistaken = g_strsplit(setting->mistaken ? setting->mistaken : "", " ", -1);
        if (g_strv_contains((const char *const *)mistaken, folded))
            return setting;
        const int distance = text_distance(folded, setting->name);
        if (distance < least) {
            least = distance;
            nearest = setting;
        }
    }
    return nearest;
}

const Setting *settings_find(const char *name, GError **error) {
    g_autofree char *folded = text_fold(name);
    for (int i = 0; i < settings_count; i++)
        if (g_str_equal(folded, settings_table[i].name))
            return &settings_table[i];
    const Setting *meant = likely_meant(folded);
    if (meant)
        error_set(error, ERROR_INPUT, "unknown setting '%.80s'; did you mean %s?", name,
                  meant->name);
    else
        error_set(error, ERROR_INPUT, "unknown setting '%.80s'; `stepsweep settings` lists them",
                  name);
    return NULL;
}

SettingSet settings_named(const char *names) {
    g_auto(GStrv) list = g_strsplit(names, " ", -1);
    SettingSet set = 0;
    for (char **name = list; *name; name++)
        set |= setting_bit(settings_find(*name, NULL));
    return set;
}
