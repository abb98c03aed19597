// Targets like those of Vulkan drivers that the tests cannot run.
#ifndef PLAIT_TESTS_SPIRV_TARGETS_H
#define PLAIT_TESTS_SPIRV_TARGETS_H

#include "base/arena.h"
#include "compiler/target.h"

typedef enum spirv_model {
    MODEL_NVIDIA, // every feature, and every matrix cooperative
    MODEL_APPLE,  // under MoltenVK: no 64-bit atomics, no float atomics and no cooperative matrices
    MODEL_LEAST,  // no optional feature
} spirv_model;

// All have subgroups of 32. Call it inside attempt().
compiler_target *spirv_model_target(struct arena *arena, spirv_model model);

#endif
