// The completions for bash, from the tables of commands, settings and cases.
#ifndef STEPSWEEP_CLI_COMPLETION_H
#define STEPSWEEP_CLI_COMPLETION_H

void completion_print(void);

#endif
