// Many threads that each run kernels which nobody has run before, so that the cache evicts others meanwhile.
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "support/kernels.h"

enum { THREADS = 40, COUNT = 2048 };

static uint32_t last_number;
static _Atomic uint32_t next_number, wrong;

static void *run_new_kernels(void *unused) {
    for (uint32_t number; (number = next_number++) <= last_number;) {
        char source[512];
        snprintf(source, sizeof source,
                 "@group(0) @binding(0) var<storage, read_write> x: array<u32>;\n"
                 "@group(0) @binding(1) var<storage> zeros: array<u32>;\n"
                 "@compute @workgroup_size(64) fn main(@builtin(global_invocation_id) id: vec3u) {\n"
                 "  for (var i = 0u; i <= zeros[id.x]; i++) { x[id.x ^ 1] += %uu + zeros[id.x ^ (2 + i)]; }\n"
                 "}",
                 number);
        static const uint32_t zeros[COUNT];
        uint32_t x[COUNT] = {0};
        bool is_right = RUN_KERNEL(device, &(plait_kernel_desc){.wgsl = source}, plait_groups(COUNT / 64, 1, 1),
                                   IN_OUT("x", x, COUNT), INPUT("zeros", zeros, COUNT)) == PLAIT_OK;
        for (int i = 0; i < COUNT; i++) is_right &= x[i] == number;
        wrong += !is_right;
    }
    return unused;
}

// See backends/vulkan/program.c. The fault shows only where the driver compiles, so no number is one of
// an earlier run's.
TEST(a_new_kernel_never_runs_the_code_of_an_evicted_one) {
    next_number = (uint32_t)(time(NULL) % 40000 * 100000 + 1);
    last_number = next_number + (device_info->is_gpu ? 20000 : 600);
    wrong = 0;
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++) assert_int_equal(pthread_create(&threads[i], NULL, run_new_kernels, NULL), 0);
    for (int i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
    assert_int_equal(wrong, 0);
}

int main(int argc, char **argv) {
    setenv("PLAIT_CACHE_SIZE", "0", 1); // these kernels would push all else out of the disk cache
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_new_kernel_never_runs_the_code_of_an_evicted_one)};
    return RUN_ON_EVERY_DEVICE(tests, argc, argv);
}
