// Reads a case from YAML.
#ifndef STEPSWEEP_CONFIG_CASE_FILE_H
#define STEPSWEEP_CONFIG_CASE_FILE_H

#include "harness/config/case.h"

// `name` is a file's path, or the name of a built-in case. Errors give the file and line.
Case *case_file_open(const char *name, GError **error);

Case *case_file_built_in(const char *name, GError **error);
// Free them.
char **case_file_built_in_names(void);

// `path` is for messages, and for the folder that relative data paths start from.
Case *case_file_parse(const char *text, size_t bytes, const char *path, GError **error);

#endif
