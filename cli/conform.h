// What the two forms of `plait conform` share. Each gives whether all went well.
#ifndef PLAIT_CLI_CONFORM_H
#define PLAIT_CLI_CONFORM_H

#include "options.h"

bool conform_kernel(const options *given);
bool conform_device(const options *given);

// Opens the report's top object, with its kind and its versions.
void report_open_json(const char *kind, const options *given);
void report_device_json(const plait_device_info *device);

// A line for a POSIX shell that starts with this program, under the settings that plait has from its environment.
text *line_begin(const char *command_name);
void line_add(text *line, const char *word);
void line_add_option(text *line, option_kind kind, const char *value); // nothing, with no value

#endif
