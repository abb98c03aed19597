// Stands in for cli/program.c and cli/bytes.c, which end the process on a failure and leave memory to its end.
#ifndef PLAIT_TESTS_FUZZ_NPY_PROGRAM_H
#define PLAIT_TESTS_FUZZ_NPY_PROGRAM_H

#include "program.h"

// Gives NULL, or the message that `work` failed with.
const char *program_try(void (*work)(void *context), void *context);

// Frees all that was allocated, bytes and messages too.
void program_forget(void);

#endif
