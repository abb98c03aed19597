// Output files that change all together or not at all. Each is written beside its place and renamed at the end.
#ifndef PLAIT_CLI_OUTPUT_H
#define PLAIT_CLI_OUTPUT_H

#include "program.h"

typedef struct output output;

// Fails now if the path could not be written later, or is another output's too. "-" is standard output.
output *output_prepare(const char *path);

// A pipe or a device, where what is written cannot be taken back.
bool output_is_stream(const output *file);
bool outputs_use_stdout(void);

void output_open(output *file);
void output_write(output *file, const void *data, uint64_t size);
void output_close(output *file);

// Puts all outputs, which have been closed, in their places.
void outputs_commit(void);

// Safe in a signal handler.
void outputs_discard(void);

#endif
