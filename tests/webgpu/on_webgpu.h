// Running tests on the webgpu device alone.
#ifndef PLAIT_TESTS_WEBGPU_ON_WEBGPU_H
#define PLAIT_TESTS_WEBGPU_ON_WEBGPU_H

#include <stdlib.h>
#include <string.h>

#include "runtime/suite.h"

// `wanted` has names between commas. A missing device is a failure, unless PLAIT_TEST_DEVICES leaves it out.
#define RUN_ON(wanted, tests, argc, argv) (choose_devices(wanted) ? RUN_ON_EVERY_DEVICE(tests, argc, argv) : 0)
#define RUN_ON_WEBGPU(tests, argc, argv) RUN_ON("webgpu", tests, argc, argv)

static inline bool choose_devices(const char *wanted) {
    const char *listed = getenv("PLAIT_TEST_DEVICES");
    text chosen = {.arena = &test_memory};
    for (char *rest = text_of(&test_memory, "%s", wanted), *name; (name = strsep(&rest, ","));)
        if (!listed || strstr(listed, name)) text_format(&chosen, "%s%s", chosen.size ? "," : "", name);
    if (chosen.size) return setenv("PLAIT_TEST_DEVICES", chosen.bytes, 1) == 0;
    print_message("PLAIT_TEST_DEVICES leaves %s out, so these tests do not run\n", wanted);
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
