// Running tests on the vulkan device alone, through the stand-in loader.
#ifndef PLAIT_TESTS_VULKAN_ON_VULKAN_H
#define PLAIT_TESTS_VULKAN_ON_VULKAN_H

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/suite.h"
#include "vulkan/stand_in/controls.h"

// A missing device is a failure, unless PLAIT_TEST_DEVICES leaves it out.
#define RUN_ON_VULKAN(tests, argc, argv) (choose_vulkan() ? RUN_ON_EVERY_DEVICE(tests, argc, argv) : 0)

static inline bool choose_vulkan(void) {
    const char *listed = getenv("PLAIT_TEST_DEVICES");
    if (!listed || strstr(listed, "vulkan")) return setenv("PLAIT_TEST_DEVICES", "vulkan", 1) == 0;
    print_message("PLAIT_TEST_DEVICES leaves vulkan out, so these tests do not run\n");
    return false;
}

static inline vulkan_controls *controls(void) {
    const char *path = getenv("PLAIT_VULKAN");
    vulkan_controls *found = path ? dlsym(dlopen(path, RTLD_NOW), CONTROLS_SYMBOL) : NULL;
    if (!found) fail_msg("PLAIT_VULKAN must name tests/fake/libvulkan_stand_in.so, as it does under ctest");
    INVARIANT(found);
    return found;
}

// Waits for the device, and then counts its calls from 0.
static inline const vulkan_counts *start_counting(void) {
    assert_ok(plait_wait(device, PLAIT_FOREVER));
    return memset(&controls()->counts, 0, sizeof(vulkan_counts));
}

static inline plait_kernel own_kernel(const char *name) {
    plait_kernel_desc desc = {.wgsl = read_source(text_of(&test_memory, "tests/vulkan/kernels/%s.wgsl", name))};
    plait_kernel kernel;
    assert_ok(plait_kernel_create(device, &desc, &kernel));
    return kernel;
}

static inline void run_between(plait_kernel kernel, plait_buffer from, plait_buffer to) {
    assert_ok(plait_dispatch(device, JOB(.kernel = kernel, BINDINGS({.buffer = from}, {.buffer = to}))));
}

#endif
