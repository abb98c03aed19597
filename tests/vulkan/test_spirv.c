// The SPIR-V emitter, with no device: what its modules say, and what it refuses.
#include <spirv/unified1/GLSL.std.450.h>
#include <spirv/unified1/spirv.h>
#include <string.h>

#include "compiler/emit/spirv/spirv.h"
#include "compiler/passes/pipeline.h"
#include "compiler/source.h"
#include "support/kernels.h"
#include "support/spirv_targets.h"

// Our names for GLSL's functions are Khronos's own, so this file takes only the lists.
#define SPIRV_LISTS_ONLY
#include "compiler/emit/spirv/numbers.h"

#define OUT "@group(0) @binding(0) var<storage, read_write> out: "
#define MAIN "@compute @workgroup_size(64) fn main(@builtin(local_invocation_index) i: u32) "

typedef struct emission {
    const char *wgsl;
    spirv_model model;
    emitted code;
} emission;

static void emit(void *context) {
    emission *job = context;
    plait_kernel_desc desc;
    require(source_prepare(&(plait_kernel_desc){.wgsl = job->wgsl, .name = "größe\xFF.wgsl"}, &desc));
    const ir_kernel *kernel = ir_simplify(&test_memory, source_lower(&test_memory, &desc));
    job->code = emit_spirv(&test_memory, kernel, ir_signature_create(&test_memory, kernel),
                           spirv_model_target(&test_memory, job->model), false);
}

static emitted module_for(spirv_model model, const char *wgsl) {
    emission job = {wgsl, .model = model};
    assert_ok(attempt(emit, &job));
    return job.code;
}

// The next instruction with that op, after `last` or from the start; or NULL.
static const uint32_t *find(const emitted *code, SpvOp op, const uint32_t *last) {
    enum { HEADER = 5 };
    const uint32_t *words = (const uint32_t *)code->source;
    const uint32_t *end = words + ((const spirv_code_info *)code->info)->module_size / sizeof *words;
    for (const uint32_t *at = last ? last + (*last >> 16) : words + HEADER; at < end; at += *at >> 16)
        if ((*at & 0xFFFF) == op) return at;
    return NULL;
}

static size_t count(const emitted *code, SpvOp op) {
    size_t found = 0;
    for (const uint32_t *at = NULL; (at = find(code, op, at));) found++;
    return found;
}

TEST(our_numbers_are_khronoss) {
#define X(name, number) assert_int_equal(Spv##name, number);
    SPIRV_NUMBERS(X)
#undef X
#define X(name, number) assert_int_equal(name, number);
    SPIRV_GLSL_NUMBERS(X)
#undef X
}

TEST(an_instruction_has_the_file_and_line_of_its_statement) {
    emitted code = module_for(MODEL_LEAST, OUT "array<atomic<u32>>;\n" MAIN
                                               "{\n\natomicOr(&out[i], 1);\n\natomicXor(&out[i], 2);\n}");
    assert_string_equal((const char *)(find(&code, SpvOpString, NULL) + 2), "größe_.wgsl");
    static const uint32_t expected[][2] = {{SpvOpAtomicOr, 4}, {SpvOpAtomicXor, 6}};
    for (size_t i = 0; i < COUNT_OF(expected); i++) {
        const uint32_t *atomic = find(&code, expected[i][0], NULL), *line = NULL;
        for (const uint32_t *at = NULL; (at = find(&code, SpvOpLine, at)) && at < atomic;) line = at;
        assert_true(line && line[2] == expected[i][1]);
    }
}

TEST(the_driver_may_fuse_or_regroup_no_float_arithmetic) {
    emitted code = module_for(MODEL_NVIDIA, OUT "array<f32>;" MAIN "{ let a = out[i]; let b = out[i + 1];"
                                                "out[i] = b - ((a + b) - a); out[i + 1] = a * b / sqrt(a) + sin(b); }");
    static const SpvOp rounding[] = {SpvOpFAdd, SpvOpFSub, SpvOpFMul, SpvOpFDiv, SpvOpFmaKHR};
    for (size_t i = 0; i < COUNT_OF(rounding); i++) {
        assert_true(count(&code, rounding[i]) > 0);
        for (const uint32_t *op = NULL; (op = find(&code, rounding[i], op));) {
            const uint32_t *mark = NULL;
            do mark = find(&code, SpvOpDecorate, mark);
            while (mark && (mark[1] != op[2] || mark[2] != SpvDecorationNoContraction));
            assert_non_null(mark);
        }
    }
}

static const spirv_code_info *info_with_uniform(const char *index, int rows) {
    text wgsl = {.arena = &test_memory};
    text_format(&wgsl, OUT "array<vec4u>; @group(0) @binding(1) var<uniform> given: array<vec4u, %d>;" MAIN "{", rows);
    for (int row = 0; row < rows; row++) text_format(&wgsl, "out[i] ^= given[%s + %d];", index, row);
    text_format(&wgsl, "}");
    return module_for(MODEL_LEAST, wgsl.bytes).info;
}

TEST(arguments_come_from_memory_only_where_push_constants_cannot_serve) {
    assert_false(info_with_uniform("0", 4)->reads_argument_memory);
    assert_false(info_with_uniform("arrayLength(&out)", 4)->reads_argument_memory);
    assert_true(info_with_uniform("i", 4)->reads_argument_memory);
    assert_true(info_with_uniform("0", 32)->reads_argument_memory);
    assert_in_range(info_with_uniform("0", 32)->pushed_count, 1, 128 / sizeof(uint32_t));
}

TEST(a_device_with_no_optional_feature_is_asked_for_none) {
    emitted code = module_for(
        MODEL_LEAST, "enable f16;" OUT "array<f16>; var<workgroup> tile: array<f16, 64>;"
                     "@group(0) @binding(1) var<storage, read_write> sum: atomic<f32>;" MAIN
                     "{ tile[i] = out[i] * 3; workgroupBarrier(); out[i] = tile[63 - i]; atomicAdd(&sum, 1); }");
    assert_int_equal(count(&code, SpvOpExtension), 0);
    for (const uint32_t *at = NULL; (at = find(&code, SpvOpCapability, at));)
        assert_true(at[1] == SpvCapabilityShader || at[1] == SpvCapabilityInt64 ||
                    at[1] == SpvCapabilityVulkanMemoryModel || at[1] == SpvCapabilityPhysicalStorageBufferAddresses);
}

TEST(what_a_device_lacks_is_refused_by_name) {
    emission atomics = {OUT "atomic<u64>;" MAIN "{ atomicAdd(&out, u64(i)); }", .model = MODEL_LEAST};
    assert_fails(attempt(emit, &atomics), PLAIT_ERROR_UNSUPPORTED, "64-bit atomics");
    emission function = {OUT "f64;" MAIN "{ out = exp(out); }", .model = MODEL_NVIDIA};
    assert_fails(attempt(emit, &function), PLAIT_ERROR_UNSUPPORTED, "exp() of an f64");
}

// The instruction with that op whose first operand is the id, or for one that starts with a type, whose second is.
static const uint32_t *definition(const emitted *code, SpvOp op, uint32_t id) {
    const uint32_t *at = NULL;
    do at = find(code, op, at);
    while (at && at[op == SpvOpConstant ? 2 : 1] != id);
    return at;
}

static size_t workgroup_bytes(const emitted *code) {
    size_t bytes = 0;
    for (const uint32_t *at = NULL; (at = find(code, SpvOpVariable, at));) {
        if (at[3] != SpvStorageClassWorkgroup) continue;
        const uint32_t *array = definition(code, SpvOpTypeArray, definition(code, SpvOpTypePointer, at[1])[3]);
        const uint32_t *vector = definition(code, SpvOpTypeVector, array[2]);
        size_t width = definition(code, SpvOpTypeInt, vector ? vector[2] : array[2])[2];
        bytes += width / 8 * (vector ? vector[3] : 1) * definition(code, SpvOpConstant, array[3])[3];
    }
    return bytes;
}

TEST(a_module_never_takes_more_workgroup_memory_than_the_device_has) {
    static const char quads[] =
        OUT "array<u32>; var<workgroup> a: array<u32, 4093>; var<workgroup> b: array<u32, 3>;" //
        MAIN "{ a[i] = out[i]; b[i] = i; workgroupBarrier();"
            "out[i] = a[4 * i] + a[4 * i + 1] + a[4 * i + 2] + a[4 * i + 3] + b[i % 3]; }";
    static const char halves[] = "enable f16;" OUT "array<f16>; struct Halves { a: vec3h, b: f16 }"
                                 "var<workgroup> all: array<Halves, 2047>; var<workgroup> one: Halves;" MAIN
                                 "{ all[i].b = out[i]; one.b = 1; workgroupBarrier();"
                                 "out[i] = all[i].a[i] + all[i + 1].b + one.a[i] + one.b; }";
    emitted code = module_for(MODEL_LEAST, quads);
    assert_int_equal(workgroup_bytes(&code), 16 << 10);
    code = module_for(MODEL_APPLE, halves);
    assert_int_equal(workgroup_bytes(&code), 16 << 10);
    emission in_words = {halves, .model = MODEL_LEAST};
    assert_fails(attempt(emit, &in_words), PLAIT_ERROR_LIMIT, "16392 bytes of workgroup memory");
}

#define GEMM                                                                                                           \
    "enable f16, subgroup_matrix;" OUT "array<f32>; var<workgroup> tile: array<vec4u, 32>;" MAIN "{"                   \
    "tile[i] = vec4u(i); workgroupBarrier(); var sum: subgroup_matrix_result<f32, 16, 16>;"                            \
    "for (var k = 0u; k < arrayLength(&out); k++) { sum = subgroupMatrixMultiplyAccumulate("                           \
    "  subgroupMatrixLoad<subgroup_matrix_left<f16, 16, 16>, row_major>(&tile, 0, 2),"                                 \
    "  subgroupMatrixLoad<subgroup_matrix_right<f16, 16, 16>, row_major>(&tile, 0, 2), sum); }"                        \
    "subgroupMatrixStore<row_major>(&out, 0, sum, 16); }"

TEST(a_sum_stays_one_cooperative_matrix_round_a_loop) {
    emitted code = module_for(MODEL_NVIDIA, GEMM);
    assert_true(count(&code, SpvOpCooperativeMatrixMulAddKHR) > 0);
    assert_int_equal(count(&code, SpvOpCompositeInsert), 0);
    code = module_for(MODEL_APPLE, GEMM);
    assert_int_equal(count(&code, SpvOpTypeCooperativeMatrixKHR), 0);
}

static emitted matrix_beside(int words, int bytes) {
    return module_for(
        MODEL_NVIDIA,
        text_of(&test_memory,
                "enable subgroup_matrix;" OUT "array<f32>; var<workgroup> tile: array<f32, %d>;"
                "var<workgroup> flags: array<u8, %d>; var<workgroup> one: u32;" MAIN
                "{ tile[i] = 1; flags[i] = i; one = 2; workgroupBarrier(); out[i] = f32(flags[i / 2] + one);"
                "subgroupMatrixStore<row_major>(&out, 64,"
                "  subgroupMatrixLoad<subgroup_matrix_result<f32, 16, 16>, row_major>(&tile, 0, 16), 16); }",
                words, bytes));
}

TEST(beside_a_cooperative_matrix_each_workgroup_array_is_a_multiple_of_16_bytes) {
    emitted code = matrix_beside(257, 40);
    assert_true(count(&code, SpvOpCooperativeMatrixLoadKHR) > 0);
    assert_int_equal(workgroup_bytes(&code), 1040 + 48 + 16);
    code = matrix_beside((48 << 10) / 4 - 11, 40); // which leaves no room for that
    assert_int_equal(count(&code, SpvOpTypeCooperativeMatrixKHR), 0);
    assert_int_equal(workgroup_bytes(&code), 48 << 10);
}

static size_t hidden_in(const char *expression) {
    emitted code =
        module_for(MODEL_NVIDIA,
                   text_of(&test_memory, OUT "array<i64>;" MAIN "{ let x = i32(out[i]); out[i] = %s; }", expression));
    return count(&code, SpvOpBitwiseXor);
}

TEST(a_sign_extension_is_hidden_only_where_it_may_be_scaled_by_2_to_the_31) {
    assert_int_not_equal(hidden_in("i64(x) * 2147483648"), 0);
    assert_int_not_equal(hidden_in("i64(u64(x) << i)"), 0);
    assert_int_equal(hidden_in("i64(x) * i64(x + 1)"), 0);
    assert_int_equal(hidden_in("i64(x) * 1000"), 0);
    assert_int_equal(hidden_in("i64(i) * 2147483648"), 0);
}

TEST(spirv_is_not_handed_over_as_text) {
    plait_kernel_desc desc = {.wgsl = OUT "u32;" MAIN "{ out = 1; }"};
    char *code = NULL;
    size_t size = 0;
    assert_fails(plait_source_emit(&desc, PLAIT_LANGUAGE_SPIRV, &code), PLAIT_ERROR_ARGUMENT,
                 "plait_source_emit_bytes");
    assert_ok(plait_source_emit_bytes(&desc, PLAIT_LANGUAGE_SPIRV, &code, &size));
    assert_true(size > 20 && size % 4 == 0 && memcmp(code, &SpvMagicNumber, 4) == 0);
    plait_text_free(code);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(our_numbers_are_khronoss),
        cmocka_unit_test(an_instruction_has_the_file_and_line_of_its_statement),
        cmocka_unit_test(the_driver_may_fuse_or_regroup_no_float_arithmetic),
        cmocka_unit_test(arguments_come_from_memory_only_where_push_constants_cannot_serve),
        cmocka_unit_test(a_device_with_no_optional_feature_is_asked_for_none),
        cmocka_unit_test(what_a_device_lacks_is_refused_by_name),
        cmocka_unit_test(a_module_never_takes_more_workgroup_memory_than_the_device_has),
        cmocka_unit_test(a_sum_stays_one_cooperative_matrix_round_a_loop),
        cmocka_unit_test(beside_a_cooperative_matrix_each_workgroup_array_is_a_multiple_of_16_bytes),
        cmocka_unit_test(a_sign_extension_is_hidden_only_where_it_may_be_scaled_by_2_to_the_31),
        cmocka_unit_test(spirv_is_not_handed_over_as_text),
    };
    return RUN_TESTS(tests, argc, argv);
}
