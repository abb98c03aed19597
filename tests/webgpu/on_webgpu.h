// Running tests on the webgpu device alone.
#ifndef PLAIT_TESTS_WEBGPU_ON_WEBGPU_H
#define PLAIT_TESTS_WEBGPU_ON_WEBGPU_H

#include <stdlib.h>
#include <string.h>

#include "runtime/suite.h"

// A missing device is a failure, unless PLAIT_TEST_DEVICES leaves it out.
#define RUN_ON_WEBGPU(tests, argc, argv) (choose_webgpu() ? RUN_ON_EVERY_DEVICE(tests, argc, argv) : 0)

static inline bool choose_webgpu(void) {
    const char *listed = getenv("PLAIT_TEST_DEVICES");
    if (!listed || strstr(listed, "webgpu")) return setenv("PLAIT_TEST_DEVICES", "webgpu", 1) == 0;
    print_message("PLAIT_TEST_DEVICES leaves webgpu out, so these tests do not run\n");
    return false;
}

static inline plait_kernel own_kernel(const char *name, const plait_override *overrides, size_t override_count) {
    plait_kernel_desc desc = {.wgsl = read_source(text_of(&test_memory, "tests/webgpu/kernels/%s.wgsl", name)),
                              .name = name,
                              .overrides = overrides,
                              .override_count = override_count};
    plait_kernel kernel;
    assert_ok(plait_kernel_create(device, &desc, &kernel));
    return kernel;
}

static inline void negate(plait_kernel kernel, plait_buffer from, plait_buffer to) {
    assert_ok(plait_dispatch(device, JOB(.kernel = kernel, BINDINGS({.buffer = from}, {.buffer = to}))));
}

#endif
