// Matching the options that name variables with a source's bindings.
#ifndef PLAIT_CLI_NAMING_H
#define PLAIT_CLI_NAMING_H

#include "source.h"
#include "variable.h"

// One for each of the source's bindings, in their order. None is loaded yet.
variable *variables_collect(const options *given, const source *code);

bool variable_is_named(const variable *self);

#endif
