// The cuda emitter's shortcuts change no result: shared reciprocals, paired sines, merged accesses, private arrays in
// shared memory, and workgroup memory that is not zeroed. Each test also checks that the shortcut is taken.
#include <math.h>
#include <string.h>

#include "runtime/suite.h"

enum { THREADS = 64, WORDS = 4 * THREADS };

static plait_kernel_desc kernel_with(const char *body) {
    return (plait_kernel_desc){.wgsl = text_of(&test_memory,
                                               "@group(0) @binding(0) var<storage> a: array<u32>;\n"
                                               "@group(0) @binding(1) var<storage, read_write> out: array<u32>;\n"
                                               "var<workgroup> w: array<u32, 128>;\n"
                                               "fn f(i: u32) -> f32 { return bitcast<f32>(a[i]); }\n"
                                               "@compute @workgroup_size(64)\n"
                                               "fn main(@builtin(local_invocation_index) t: u32) {\n%s\n}",
                                               body)};
}

static bool code_has(const plait_kernel_desc *kernel, const char *words) {
    char *code = NULL;
    assert_ok(plait_source_emit(kernel, PLAIT_LANGUAGE_CUDA, &code));
    bool has = strstr(strstr(code, "__global__"), words);
    plait_text_free(code);
    return has;
}

static bool cuda_has(const char *body, const char *words) {
    plait_kernel_desc kernel = kernel_with(body);
    return code_has(&kernel, words);
}

static uint32_t *run(plait_device *on, const char *body, const void *words, uint32_t groups) {
    plait_kernel_desc kernel = kernel_with(body);
    uint32_t *out = ARENA_NEW(&test_memory, uint32_t, WORDS);
    assert_ok(RUN_KERNEL(on, &kernel, plait_groups(groups, 1, 1), INPUT("a", (const uint32_t *)words, WORDS),
                         IN_OUT("out", out, WORDS)));
    return out;
}

static void assert_as_on_reference(const char *body) {
    plait_device *reference = NULL;
    assert_ok(plait_device_open("reference", &reference));
    const int32_t *words = counted(WORDS, 1, 1);
    const uint32_t *expected = run(reference, body, words, 1);
    assert_ok(plait_device_close(reference));
    if (memcmp(run(device, body, words, 1), expected, WORDS * sizeof *expected) != 0) fail_msg("differs: %s", body);
}

TEST(divisions_by_one_divisor_are_rounded_correctly_at_every_magnitude) {
    static const float edges[] = {0, -0.0f,   1e-45f, 3e-39f,   2e-18f, 9e-13f, 0x1.fffffep0f,
                                  3, 1.1e12f, 3e38f,  INFINITY, NAN};
    const char *body = "let q = vec3(f(t), f(t + 64), -f(t)) / f(t + 128);\n"
                       "for (var i = 0u; i < 3; i++) { out[t + 64 * i] = bitcast<u32>(q[i]); }";
    assert_true(cuda_has(body, "quotient("));
    if (device_is("webgpu") || device_is("vulkan"))
        return; // their drivers divide within WGSL's accuracy, and no better
    uint64_t seed = 1;
    for (int round = 0; round < 40; round++) {
        float x[WORDS], got[WORDS];
        for (int i = 0; i < WORDS; i++)
            x[i] = random_float(&seed, 0, 3) < 1
                       ? edges[(int)random_float(&seed, 0, 100) % COUNT_OF(edges)]
                       : ldexpf(random_float(&seed, -2, 2), (int)(random_float(&seed, -3.5f, 3.2f) * (float)round));
        memcpy(got, run(device, body, x, 1), sizeof got);
        for (int i = 0; i < 3 * THREADS; i++) {
            float expected = (i < 2 * THREADS ? x[i] : -x[i % THREADS]) / x[2 * THREADS + i % THREADS];
            if (isnan(expected) ? !isnan(got[i]) : got[i] != expected || !signbit(got[i]) != !signbit(expected))
                fail_msg("%a is not %a", got[i], expected);
        }
    }
}

TEST(a_sine_is_the_same_with_and_without_its_cosine) {
    const char *paired = "out[t] = bitcast<u32>(sin(f(t))); out[t + 64] = bitcast<u32>(cos(f(t)));";
    const char *apart = "out[t] = bitcast<u32>(sin(f(t))); out[t + 64] = bitcast<u32>(cos(f(t + 64)));";
    assert_true(cuda_has(paired, "sincosf(") && !cuda_has(apart, "sincosf("));
    float x[WORDS];
    uint64_t seed = 1;
    for (int i = 0; i < THREADS; i++) x[i] = x[i + THREADS] = ldexpf(random_float(&seed, -2, 2), i - 20);
    assert_memory_equal(run(device, paired, x, 1), run(device, apart, x, 1), sizeof x);
}

TEST(fast_math_approximates_each_of_its_ops_and_nothing_does_by_default) {
    static const char *const uses[][2] = {{"x / f(1)", "div"}, {"sqrt(x)", "sqrt"}, {"normalize(vec2(x, 1)).x", ""},
                                          {"exp(x)", "exp"},   {"log(x)", "log"},   {"pow(x, x)", "pow"},
                                          {"sin(x)", "sin"},   {"tanh(x)", "tanh"}, {"atan2(x, f(1))", "atan2"}};
    for (size_t i = 0; i < COUNT_OF(uses); i++) {
        const char *body = text_of(&test_memory, "let x = f(t); out[t] = bitcast<u32>(%s);", uses[i][0]);
        plait_kernel_desc fast = {.wgsl = text_of(&test_memory, "enable plait_fast_math;\n%s", kernel_with(body).wgsl)};
        assert_true(code_has(&fast, text_of(&test_memory, "fast_%s", uses[i][1])));
        assert_false(cuda_has(body, "fast_"));
    }
}

TEST(a_test_of_a_coordinate_against_both_ends_holds_for_any_size) {
    const char *body = "let x = i32(t % 8) - 2; let size = i32(a[t / 8]) - 3; let y = x * 0x20000000;\n"
                       "out[t] = u32(x >= 0 && t != 3 && x < size) + 2 * u32(y < 0 || y >= size);";
    assert_true(cuda_has(body, "max((i32)"));
    assert_as_on_reference(body);
}

TEST(each_invocation_has_its_own_private_arrays_which_start_as_zeros) {
    const char *body = "var pairs: array<vec2u, 5>; w[t] = t;\n"
                       "for (var i = 0u; i < a[2]; i++) {\n"
                       "  var words: array<u32, 7>; words[(t + i) % 9] = t + 1; pairs[(t * i) % 6] += vec2(t, i);\n"
                       "  out[t] = out[t] * 31 + words[(t + 1) % 8] + pairs[t % 7].x * 3 + pairs[t % 4].y; }\n"
                       "workgroupBarrier(); out[t + 64] = w[t + 1];";
    assert_true(cuda_has(body, "zero_interleaved<"));
    assert_as_on_reference(body);
}

TEST(workgroup_memory_reads_as_zero_whatever_the_kernel_before_left_there) {
    static const struct {
        bool is_zeroed;
        const char *stores, *index;
    } kernels[] = {
        {false, "for (var i = t; i < 128; i += 64) { w[i] = a[i]; }", "a[t] * 2 - 1"},
        {false, "w[t] = 1; if t < a[9] { w[t + 64] = 2; }", "a[t] * 2 - 1"},
        {false, "w[t] = 1; if t % 2 == 0 { w[t + 64] = 2; } else { w[t + 64] = 3; }", "a[t] + 63"},
        {false, "for (var i = t; i < 128; i += 64) { if i > a[70] { break; } w[i] = 1; }", "a[t] + 63"},
        {false, "w[2 * t] = 1;", "126 - 2 * t"},
        {true, "w[2 * t] = 1;", "127 - 2 * t"},
        {true, "w[2 * t] = 1;", "a[t]"},
        {true, "w[t] = 1; if t != 63 { w[t + 64] = 2; }", "t + 64"},
        {true, "w[t] = 1; if t == a[9] { w[64] = 2; }", "t + 1"},
        {true, "w[t] = 1; w[a[t] + 64] = 2;", "t + 1"},
        {true, "w[t] += 1;", "t"},
    };
    const char *litter = "w[t] = ~0u; w[t + 64] = ~0u; workgroupBarrier(); if w[a[t]] == 0 { out[t] = 1; }";
    for (size_t i = 0; i < COUNT_OF(kernels); i++) {
        const char *body =
            text_of(&test_memory, "%s workgroupBarrier(); out[t] = w[%s];", kernels[i].stores, kernels[i].index);
        if (cuda_has(body, "= u32x4{};") != kernels[i].is_zeroed) fail_msg("the verdict on zeroing is wrong: %s", body);
        run(device, litter, counted(WORDS, 1, 1), device_is("cuda") ? 8192 : 1);
        assert_as_on_reference(body);
    }
}

static plait_status reverse_quads(plait_buffer from, plait_buffer to, uint64_t offset) {
    const char *body = "let x = vec4(a[4 * t], a[4 * t + 1], a[4 * t + 2], a[4 * t + 3]);\n"
                       "for (var i = 0u; i < 4; i++) { out[4 * t + i] = x[3 - i]; }";
    plait_kernel_desc kernel = kernel_with(body);
    plait_range range = plait_bytes(offset, WORDS * sizeof(uint32_t));
    return plait_dispatch(device, JOB(.source = &kernel, .grid = plait_groups(1, 1, 1),
                                      BINDINGS({.buffer = from, .range = range}, {.buffer = to, .range = range})));
}

TEST(neighbouring_accesses_work_at_any_offset_into_a_buffer_and_in_a_recording) {
    for (uint32_t skipped = 0; skipped < 8; skipped++) {
        plait_buffer from = counted_buffer(WORDS + 8, -(int32_t)skipped, 1), to = zeroed_buffer(4 * (WORDS + 8ull));
        plait_graph graph = {0};
        if (skipped >= 4) assert_ok(plait_graph_begin(device, &graph));
        assert_ok(reverse_quads(from, to, skipped * sizeof(uint32_t)));
        if (graph.id) assert_ok(plait_graph_end(device, graph));
        if (graph.id) assert_ok(plait_graph_replay(device, graph));
        uint32_t got[WORDS];
        assert_ok(plait_buffer_read(device, to, skipped * sizeof *got, got, sizeof got));
        for (uint32_t i = 0; i < WORDS; i++) assert_int_equal(got[i], i ^ 3);
    }
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(divisions_by_one_divisor_are_rounded_correctly_at_every_magnitude),
        cmocka_unit_test(a_sine_is_the_same_with_and_without_its_cosine),
        cmocka_unit_test(fast_math_approximates_each_of_its_ops_and_nothing_does_by_default),
        cmocka_unit_test(a_test_of_a_coordinate_against_both_ends_holds_for_any_size),
        cmocka_unit_test(each_invocation_has_its_own_private_arrays_which_start_as_zeros),
        cmocka_unit_test(workgroup_memory_reads_as_zero_whatever_the_kernel_before_left_there),
        cmocka_unit_test(neighbouring_accesses_work_at_any_offset_into_a_buffer_and_in_a_recording),
    };
    return RUN_ON_EVERY_DEVICE(tests, argc, argv);
}
