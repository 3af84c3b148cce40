// Rows to and from CSV. It writes RFC 4180, and reads what a spreadsheet makes of that.
#ifndef STEPSWEEP_RECORD_CSV_H
#define STEPSWEEP_RECORD_CSV_H

#include "harness/record/schema.h"

void csv_write_header(GString *out, const Schema *schema);
void csv_write_row(GString *out, const Schema *schema, const void *row);
// The header and every row. Free it.
GString *csv_write_table(const Schema *schema, const GArray *rows);
// Replaces the schema's file in the folder, in one step.
bool csv_save_table(const char *folder, const Schema *schema, const GArray *rows, GError **error);

// For a table that has no Schema. Each cell is followed by a comma, until its row is ended.
void csv_add_text(GString *out, const char *text);
void csv_add_number(GString *out, double number);
void csv_end_row(GString *out);

// Looks a row over once it is read. Its error is given the row's number.
typedef bool (*RowCheck)(const void *row, GError **error);

// Columns are found by name, and unknown ones are passed over. `check` may be NULL. `text` is
// decoded in place.
GArray *csv_read_table(const Schema *schema, GString *text, RowCheck check, GError **error);

#endif
