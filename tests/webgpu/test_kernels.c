// Kernels that strain wgpu-native or a driver. They run on vulkan too, which meets the same drivers.
#include <string.h>

#include "compiler/emit/wgsl/wgsl.h"
#include "compiler/passes/pipeline.h"
#include "compiler/source.h"
#include "os/thread.h"
#include "support/building.h"
#include "webgpu/on_webgpu.h"

static uint32_t generated(uint32_t rounds) {
    uint32_t word = 1;
    while (rounds--) word = (word ^ word >> 7) * 2654435761u + 1;
    return word;
}

// Debian 12's lavapipe takes the second way.
TEST(a_long_loop_gives_the_right_answer_or_an_error_that_names_the_driver) {
    plait_kernel kernel = own_kernel("long_loop", NULL, 0);
    const uint32_t rounds[] = {1000, 3000000, 2000};
    for (size_t i = 0; i < COUNT_OF(rounds); i++) {
        uint32_t word = rounds[i];
        plait_status status = plait_run(device, JOB(.kernel = kernel, BINDINGS(IN_OUT("state", &word, 1))));
        if (status != PLAIT_OK) {
            assert_true(rounds[i] > 65535 && !device_info->is_gpu);
            assert_fails(status, PLAIT_ERROR_DEVICE, "65,535 iterations");
            continue;
        }
        assert_int_equal(word, generated(rounds[i]));
    }
}

TEST(in_software_a_barrier_that_not_all_reach_neither_hangs_nor_strays) {
    if (device_info->is_gpu) skip(); // Vulkan lets a GPU wait there for ever
    plait_buffer buffer = counted_buffer(512, 0, 1);
    assert_ok(plait_buffer_fill(device, buffer, 256, 0xCD, 1024));
    plait_kernel kernel = own_kernel("parted_barrier", NULL, 0);
    assert_ok(plait_dispatch(device, JOB(.kernel = kernel, BINDINGS({.buffer = buffer, .range = plait_bytes(0, 1280)}),
                                         .grid = plait_groups(8, 1, 1))));
    assert_ok(plait_wait(device, UINT64_C(30000) * MILLISECOND));
    assert_buffer_counted(buffer, 512, 0, 1);
}

TEST(a_kernel_may_use_all_that_the_limits_state) {
    const plait_limits *limits = &device_info->limits;
    uint32_t invocations = limits->max_workgroup_invocations, words = (uint32_t)limits->max_workgroup_bytes / 4,
             sum = 0;
    plait_override sizes[] = {{.name = "invocations", .value = invocations}, {.name = "shared_count", .value = words}};
    assert_ok(plait_run(device, JOB(.kernel = own_kernel("at_the_limits", sizes, COUNT_OF(sizes)),
                                    BINDINGS(OUTPUT("sum", &sum, 1)), .grid = plait_groups(3, 1, 1))));
    assert_int_equal(sum, 3 * (invocations + words));
}

TEST(a_kernel_may_have_as_many_bindings_as_the_limit_states) {
    uint32_t count = device_info->limits.max_bindings;
    plait_builder *b = new_builder(1);
    plait_binding *bindings = ARENA_NEW(&test_memory, plait_binding, count);
    for (uint32_t i = 0; i < count; i++) {
        STORE(AT(BINDING(.type = PLAIT_U32, .access = PLAIT_READ_WRITE, .binding = i), U32(0)), U32(i));
        bindings[i].buffer = zeroed_buffer(4);
    }
    assert_ok(plait_dispatch(
        device, JOB(.source = &(plait_kernel_desc){.builder = b}, .bindings = bindings, .binding_count = count)));
    plait_builder_free(b);
    for (uint32_t i = 0; i < count; i++) assert_buffer_counted(bindings[i].buffer, 1, (int32_t)i, 0);
}

// Invocation i gets through i of the levels, each a condition, and every `loop_every`th in a loop too.
static plait_status run_nested(uint32_t levels, uint32_t loop_every) {
    plait_builder *b = new_builder(64);
    plait_place out = AT(BINDING(.name = "out", .type = PLAIT_U32, .access = PLAIT_READ_WRITE), ID(GLOBAL));
    for (uint32_t level = 0; level < levels; level++) {
        if (level % loop_every == 0) plait_build_loop(b);
        plait_build_if(b, OP(LT, U32(level), ID(GLOBAL)));
        STORE(out, OP(ADD, LOAD(out), U32(1)));
    }
    for (uint32_t level = levels; level-- > 0;) {
        plait_build_end(b);
        if (level % loop_every) continue;
        plait_build_if(b, OP(LT, LOAD(out), U32(1000)));
        plait_build_break(b);
        plait_build_end(b);
        plait_build_end(b);
    }
    int32_t *depths = counted(levels + 1, -1, 0);
    plait_status status = plait_run(
        device, JOB(.source = &(plait_kernel_desc){.builder = b}, BINDINGS(OUTPUT("out", depths, levels + 1))));
    plait_builder_free(b);
    if (status == PLAIT_OK) assert_counted(depths, levels + 1, 0, 1);
    return status;
}

// WGSL nests at most 127 braces, and lavapipe ignores conditions past a depth of 80.
TEST(deep_nesting_gives_the_right_answer_or_in_software_is_refused) {
    assert_ok(run_nested(62, 2));
    if (device_info->is_gpu) {
        assert_ok(run_nested(200, 8));
    } else {
        assert_fails(run_nested(81, 100), PLAIT_ERROR_LIMIT, "64 nested conditions");
        assert_fails(run_nested(40, 1), PLAIT_ERROR_LIMIT, "32 nested loops");
    }
}

// Each line with a `#` is written out for each number below `count`, which stands for the `#`.
static const char *repeat_marked_line(const char *path, int count) {
    text out = {.arena = &test_memory};
    for (char *rest = read_source(path), *line; (line = strsep(&rest, "\n"));) {
        for (int i = 0; i < (strchr(line, '#') ? count : 1); i++) {
            for (const char *at = line; *at; at++) *at == '#' ? text_format(&out, "%d", i) : text_append(&out, at, 1);
            text_append(&out, "\n", 1);
        }
    }
    return out.bytes;
}

// Mesa nests what follows each of them.
TEST(a_long_row_of_jumps_gives_the_right_answer) {
    enum { JUMPS = 100 };
    const char *const entries[] = {"returns", "cases", "continues", "breaks"};
    plait_kernel_desc source = {.wgsl = repeat_marked_line("tests/webgpu/kernels/rows_of_jumps.wgsl.in", JUMPS)};
    for (size_t i = 0; i < COUNT_OF(entries); i++) {
        int32_t out[JUMPS];
        source.entry = entries[i];
        assert_ok(plait_run(device, JOB(.source = &source, BINDINGS(OUTPUT("out", out, JUMPS)))));
        assert_counted(out, JUMPS, 0, 3);
    }
}

TEST(uniforms_past_the_push_constants_keep_their_order_through_many_laps_of_the_ring) {
    enum { ROUNDS = 1200 };
    plait_kernel kernel = own_kernel("large_uniform", NULL, 0);
    plait_buffer out = zeroed_buffer(512);
    for (int32_t round = 0; round < ROUNDS; round++)
        assert_ok(plait_dispatch(device, JOB(.kernel = kernel, BINDINGS(INPUT("table", counted(128, round, 1), 128),
                                                                        {.name = "out", .buffer = out}))));
    assert_buffer_counted(out, 128, ROUNDS * (ROUNDS - 1) / 2, ROUNDS);
}

static const char *printed_entry(const plait_kernel_desc *desc, wgsl_options options) {
    plait_kernel_desc source;
    assert_ok(source_prepare(desc, &source));
    const ir_kernel *kernel = ir_simplify(&test_memory, source_lower(&test_memory, &source));
    return emit_wgsl_variant(&test_memory, &test_memory, kernel, ir_signature_create(&test_memory, kernel), &options,
                             &(wgsl_interface){0})
        .source;
}

static const char *printed_wgsl(const char *path, wgsl_options options) {
    return printed_entry(&(plait_kernel_desc){.wgsl = read_source(path)}, options);
}

static int count_of(const char *source, const char *words) {
    int count = 0;
    for (; (source = strstr(source, words)); source++) count++;
    return count;
}

// Such a loop ends at different times in a subgroup. With 27 copies of it, each unrolled, a GPU takes 3 times as long.
TEST(a_loop_over_an_invocations_own_list_is_not_multiplied_by_the_loops_around_it) {
    const char *trusted = printed_wgsl("bench/kernels/sph.wgsl", (wgsl_options){.is_trusted = true});
    assert_int_equal(count_of(trusted, "loop {"), 4);
    assert_int_equal(count_of(trusted, "= m0["), 2); // the invocation's own position, and a neighbour's
    assert_int_equal(count_of(printed_wgsl("bench/kernels/sph.wgsl", (wgsl_options){0}), "loop {"), 4);
}

TEST(a_loop_that_runs_in_groups_is_right_for_every_count_and_every_early_exit) {
    enum { WORDS = 80, SUMS = 64, STOP = 77 };
    const char *printed = printed_wgsl("tests/webgpu/kernels/every_count.wgsl", (wgsl_options){.is_trusted = true});
    assert_int_equal(count_of(printed, "loop {"), 2);
    plait_kernel kernel = own_kernel("every_count", NULL, 0);
    int32_t *words = counted(WORDS, 40, 1), sums[SUMS];
    for (int32_t count = -1; count <= 26; count++) {
        assert_ok(
            plait_run(device, JOB(.kernel = kernel, BINDINGS(INPUT("words", words, WORDS), INPUT("count", &count, 1),
                                                             OUTPUT("sums", sums, SUMS)))));
        for (int32_t first = 0; first < SUMS; first++) {
            int32_t sum = 0;
            for (int32_t i = first; i < first + count && i < WORDS && words[i] != STOP; i++) sum += words[i];
            assert_int_equal(sums[first], sum);
        }
    }
}

// Where wgpu trusts a shader, only our own clamps keep these inside their arrays. Lavapipe survives without them.
TEST(an_index_far_outside_any_kind_of_memory_reads_zero) {
    const char *const entries[] = {"in_workgroup", "in_atomics", "in_private", "in_table", "in_uniform"};
    const uint32_t indices[] = {1, 400, 0x0FFFFFFF, 0x1234567, UINT32_MAX};
    plait_kernel_desc source = {.wgsl = read_source("tests/webgpu/kernels/far_indices.wgsl")};
    for (size_t entry = 0; entry < COUNT_OF(entries); entry++) {
        source.entry = entries[entry];
        const char *printed = printed_entry(&source, (wgsl_options){.is_trusted = true});
        assert_contains(printed, strcmp(source.entry, "in_uniform") == 0 ? "given[(min(" : "[min(");
        for (size_t i = 0; i < COUNT_OF(indices); i++) {
            uint32_t word = indices[i];
            assert_ok(plait_run(device, JOB(.source = &source, .grid = plait_groups(1, 1, 1),
                                            BINDINGS(IN_OUT("state", &word, 1), INPUT("given", counted(8, 7, 0), 8)))));
            assert_int_equal(word, indices[i] == 1 ? 7 : 0);
        }
    }
}

TEST(floats_are_added_by_the_devices_own_atomics_where_wgpu_allows_and_are_right_everywhere) {
    const char *path = "tests/webgpu/kernels/float_sums.wgsl", *exchange = "atomicCompareExchangeWeak";
    assert_int_equal(count_of(printed_wgsl(path, (wgsl_options){0}), exchange), 6);
    assert_int_equal(count_of(printed_wgsl(path, (wgsl_options){.has_float_atomics = true}), exchange), 2);
    float sums[3];
    struct {
        float sum;
        uint32_t count;
    } both;
    assert_ok(plait_run(device, JOB(.kernel = own_kernel("float_sums", NULL, 0), .grid = plait_groups(5, 1, 1),
                                    BINDINGS(OUTPUT("sums", sums, 3), OUTPUT("both", &both, 1)))));
    assert_memory_equal(sums, ((float[]){5 * 2016, 5 * -32, 5 * 16}), sizeof sums);
    assert_true(both.sum == 5 * 128 && both.count == 5 * 64);
}

TEST(only_sums_that_could_cancel_pay_for_keeping_their_rounding) {
    static const char *const plain[] = {"dot", "mandelbrot", "matmul", "nbody", "saxpy", "stencil"};
    const char *hiding = "| u32(given.";
    assert_contains(printed_wgsl("tests/webgpu/kernels/kahan.wgsl", (wgsl_options){0}), hiding);
    for (size_t i = 0; i < COUNT_OF(plain); i++)
        assert_null(
            strstr(printed_wgsl(text_of(&test_memory, "bench/kernels/%s.wgsl", plain[i]), (wgsl_options){0}), hiding));
}

// Each access stands in an if, and each depends on the one before.
static void *run_long_chain(void *out_is_right) {
    enum { LINKS = 3000 };
    text wgsl = {.arena = &test_memory};
    text_format(&wgsl, "@group(0) @binding(0) var<storage, read_write> a: array<u32>;"
                       "@compute @workgroup_size(1) fn main() { var x = 0u;");
    for (int i = 0; i < LINKS; i++) text_format(&wgsl, "x = (x ^ a[x & 1]) * 3 + %d;", i);
    text_format(&wgsl, "a[0] = x; }");
    uint32_t words[2] = {0}, expected = 0;
    for (uint32_t i = 0; i < LINKS; i++) expected = expected * 3 + i;
    plait_status status =
        RUN_KERNEL(device, &(plait_kernel_desc){.wgsl = wgsl.bytes}, plait_groups(1, 1, 1), IN_OUT("a", words, 2));
    *(bool *)out_is_right = status == PLAIT_OK && words[0] == expected;
    return NULL;
}

TEST(a_drivers_compiler_does_not_overflow_the_callers_stack) {
    bool is_right = false;
    assert_true(thread_run_with_stack("small", 128 << 10, run_long_chain, &is_right));
    assert_true(is_right);
}

TEST(the_remainder_of_a_multiple_is_zero) {
    enum { COUNT = 4096 };
    float *values = ARENA_NEW(&test_memory, float, COUNT);
    for (int i = 0; i < COUNT; i++) values[i] = (float)(i + 1);
    plait_kernel kernel = own_kernel("multiples", NULL, 0);
    assert_ok(plait_run(device, JOB(.kernel = kernel, BINDINGS(IN_OUT("values", values, COUNT)))));
    for (int i = 0; i < COUNT; i++) assert_true(values[i] == 0);
}

TEST(what_vulkan_cannot_compute_is_refused_by_name) {
    plait_builder *b = new_builder(1);
    plait_place word = AT(BINDING(.name = "x", .type = PLAIT_F64, .access = PLAIT_READ_WRITE), U32(0));
    STORE(word, plait_build_unary(b, PLAIT_OP_EXP, LOAD(word)));
    assert_fails(plait_kernel_create(device, &(plait_kernel_desc){.builder = b}, &(plait_kernel){0}),
                 PLAIT_ERROR_UNSUPPORTED, "f64");
    plait_builder_free(b);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_long_loop_gives_the_right_answer_or_an_error_that_names_the_driver),
        cmocka_unit_test(in_software_a_barrier_that_not_all_reach_neither_hangs_nor_strays),
        cmocka_unit_test(a_kernel_may_use_all_that_the_limits_state),
        cmocka_unit_test(a_kernel_may_have_as_many_bindings_as_the_limit_states),
        cmocka_unit_test(deep_nesting_gives_the_right_answer_or_in_software_is_refused),
        cmocka_unit_test(a_long_row_of_jumps_gives_the_right_answer),
        cmocka_unit_test(uniforms_past_the_push_constants_keep_their_order_through_many_laps_of_the_ring),
        cmocka_unit_test(a_loop_over_an_invocations_own_list_is_not_multiplied_by_the_loops_around_it),
        cmocka_unit_test(a_loop_that_runs_in_groups_is_right_for_every_count_and_every_early_exit),
        cmocka_unit_test(an_index_far_outside_any_kind_of_memory_reads_zero),
        cmocka_unit_test(floats_are_added_by_the_devices_own_atomics_where_wgpu_allows_and_are_right_everywhere),
        cmocka_unit_test(only_sums_that_could_cancel_pay_for_keeping_their_rounding),
        cmocka_unit_test(a_drivers_compiler_does_not_overflow_the_callers_stack),
        cmocka_unit_test(the_remainder_of_a_multiple_is_zero),
        cmocka_unit_test(what_vulkan_cannot_compute_is_refused_by_name),
    };
    return RUN_ON("webgpu,vulkan", tests, argc, argv);
}
