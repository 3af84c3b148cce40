#include "harness/cli/prose.h"

#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "harness/base/text.h"

enum { WIDEST = 110 };

static void print_wrapped(const char *prefix, const char *text) {
    struct winsize size = {0};
    ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
    const glong width = size.ws_col ? MIN(size.ws_col, WIDEST) : G_MAXLONG;
    const int indent = (int)strlen(prefix);
    g_autofree char *line = text_one_line(text);
    g_auto(GStrv) words = g_strsplit(line, " ", -1);
    glong column = indent;
    fputs(prefix, stdout);
    for (char **word = words; *word; word++) {
        const glong length = g_utf8_strlen(*word, -1);
        if (word != words && column + 1 + length >= width)
            column = printf("\n%*s", indent, "") - 1;
        else if (word != words)
            column += printf(" ");
        fputs(*word, stdout);
        column += length;
    }
    putchar('\n');
}

void prose_print(const Outline *outline) {
    for (guint s = 0; s < outline->sections->len; s++) {
        const Section *section = outline->sections->pdata[s];
        if (section->heading)
            printf("\n%s\n", section->heading);
        if (section->lead) {
            putchar('\n');
            print_wrapped("", section->lead);
        }
        if (section->detail)
            print_wrapped("  ", section->detail);
        if (section->code)
            printf("\n%s\n", section->code); // with no indent, so that it can be pasted
        for (guint i = 0; i < section->points->len; i++)
            print_wrapped("  - ", section->points->pdata[i]);
    }
}
