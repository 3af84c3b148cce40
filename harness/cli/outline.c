#include "harness/cli/outline.h"

#include <errno.h>
#include <stdio.h>

#include "harness/base/text.h"
#include "harness/cli/table.h"

enum { MOST_ROWS = 32 };

static void print_line(const char *indent, const char *text) {
    g_autofree char *line = text_one_line(text);
    if (*line)
        printf("%s%s\n", indent, line);
}

void outline_print(const Outline *outline) {
    const Section *first = outline->sections->pdata[0];
    print_line("", first->lead);
    for (guint i = 0; i < first->points->len; i++)
        print_line("", first->points->pdata[i]);
    print_line("\n", outline->subtitle);
    for (guint s = 1; s < outline->sections->len; s++) {
        const Section *section = outline->sections->pdata[s];
        if (!section_is_empty(section))
            print_line("\n", section->heading);
        for (guint i = 0; i < section->points->len; i++)
            print_line("  ", section->points->pdata[i]);
        if (!section_rows(section))
            continue;
        const char *more = NULL;
        Table table = section_excerpt(section, MOST_ROWS, &more);
        table_finish(&table);
        print_line("  ", more ? more : "");
    }
}

bool outline_make_folder(const char *folder, GError **error) {
    return (*folder && g_mkdir_with_parents(folder, 0777) == 0) ||
           FAIL(error, ERROR_INPUT, "cannot make the folder '%s': %s; give --out another", folder,
                g_strerror(*folder ? errno : ENOENT));
}
