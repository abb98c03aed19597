// How the items of a NumPy array correspond to the bytes of a WGSL variable.
#ifndef PLAIT_CLI_LAYOUT_H
#define PLAIT_CLI_LAYOUT_H

#include "npy.h"

typedef struct layout_step layout_step;

typedef struct layout {
    const layout_step *steps;
    uint64_t length; // elements of the runtime-sized array, if the variable has one
    bool is_direct;  // the array's bytes are the variable's, as they are
} layout;

// Fails, saying how to mend the array, where it does not fit the variable or could be read in two ways.
layout layout_match(const char *path, const plait_binding_info *variable, const npy_items *items);

// The dtype and shape that suit the variable, when its runtime-sized array has `length` elements.
npy_array layout_natural_array(const char *path, const plait_binding_info *variable, uint64_t length);

// Neither touches the padding or the spare fields of its destination.
void layout_unpack(const layout *plan, uint8_t *variable, const uint8_t *array);
void layout_pack(const layout *plan, uint8_t *array, const uint8_t *variable);

// The runtime-sized array that the type is or ends in; else NULL.
const plait_type *layout_runtime_array(const plait_type *type);

#endif
