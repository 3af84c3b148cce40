// What comes with the program: the files and identity that the build writes in, and those beside
// it.
#ifndef STEPSWEEP_BASE_BUILT_IN_H
#define STEPSWEEP_BASE_BUILT_IN_H

#define STEPSWEEP_VERSION "0.1.0"

typedef struct {
    const char *path; // in the source tree: "cases/cpu.yaml"
    const char *text;
} BuiltInFile;

// Ends with a NULL path.
extern const BuiltInFile built_in_files[];
extern const char built_in_commit[];

// NULL if there is no such file.
const char *built_in_text(const char *path);

// The file to execute for another copy of this program.
const char *built_in_program(void);
// The file that holds its machine code, which in an archive is another.
const char *built_in_code(void);
// Where built_in_program lies, for a program that is no child of this one. Free it.
char *built_in_program_path(void);
// The folder whose lib/ holds its devices. Free it.
char *built_in_program_folder(void);
// The path of the PyTorch twin. Interned.
const char *built_in_twin(void);

#endif
