// The tiled GEMMs in WGSL, on subgroup matrices and without: each tiling, the packing of operands, and which is chosen.
#include "ops/common/call.h"
#include "runtime/queue/queue.h"
#include "support/small_device.h"

#include "gemm_case.h"

static compiler_target *target_of_device(void) {
    op_call call = op_begin(device, __func__);
    compiler_target *target = &call.queue->device->target;
    assert_ok(op_end(&call));
    return target;
}

static void count_as_gpu(bool is_gpu) {
    ((plait_device_info *)device_info)->is_gpu = is_gpu;
}

// wgpu gives no one size of subgroup, and Vulkan may not.
static void need_matrices(void) {
    if (device_is("webgpu") || (device_is("vulkan") && !target_of_device()->spirv.subgroup_size)) skip();
}

static void check_on_matrices(gemm_case c, uint32_t round) {
    c.implementation = "matrices";
    check_gemm(c, round);
}

// A GEMM is one launch, and so is the copy of an operand.
static uint64_t count_copies(gemm_case c) {
    uint64_t before = stats_now().launches;
    check_gemm(c, 0);
    return stats_now().launches - before - 1;
}

TEST(matrices_match_plain_loops_in_every_layout) {
    static const gemm_case cases[] = {
        {1, 40, 24, 136, PLAIT_F16, {LAYOUT_PLAIN, LAYOUT_PLAIN}, .beta = 0},
        {2, 37, 9, 24, PLAIT_F16, {LAYOUT_PLAIN, LAYOUT_SWAPPED, LAYOUT_SWAPPED}, .beta = 2},
        {2, 8, 40, 43, PLAIT_BF16, {LAYOUT_SWAPPED, LAYOUT_PLAIN}, .beta = 0},
        {3, 35, 33, 21, PLAIT_F16, {LAYOUT_SWAPPED, LAYOUT_SWAPPED}, .shares_b = true},
        {2, 5, 38, 1, PLAIT_BF16, {LAYOUT_SCATTERED, LAYOUT_SCATTERED, LAYOUT_SCATTERED}, .beta = -1},
    };
    need_matrices();
    samples_seed(1);
    for (uint32_t i = 0; i < COUNT_OF(cases); i++) check_on_matrices(cases[i], i);
}

// Many batches make the tiles many enough. The larger ones need wide subgroups, which cpu has.
TEST(each_tiling_of_matrices_matches_plain_loops) {
    need_matrices();
    samples_seed(2);
    check_on_matrices((gemm_case){72, 33, 40, 24, PLAIT_F16, {LAYOUT_SWAPPED, LAYOUT_SWAPPED}, .beta = 1}, 0);
    if (!device_is("reference")) check_on_matrices((gemm_case){18, 131, 136, 72, PLAIT_F16, .beta = 0}, 0);
}

TEST(matrices_copy_only_an_operand_that_is_not_whole_vectors) {
    need_matrices();
    samples_seed(3);
    assert_int_equal(count_copies((gemm_case){1, 9, 16, 24, PLAIT_F16, .implementation = "matrices"}), 0);
    assert_int_equal(count_copies((gemm_case){1, 9, 12, 24, PLAIT_F16, .implementation = "matrices"}), 1);
    assert_int_equal(count_copies((gemm_case){1, 9, 12, 20, PLAIT_F16, .implementation = "matrices"}), 2);
}

// Records relu(x w + bias), checks its values, and gives the launches of a replay.
static uint64_t check_recorded_layer(uint64_t m, uint64_t n, uint64_t k) {
    sample *x = sample_random(PLAIT_F16, LAYOUT_PLAIN, SHAPE(m, k)),
           *w = sample_random(PLAIT_F16, LAYOUT_PLAIN, SHAPE(k, n));
    sample *bias = sample_random(PLAIT_F32, LAYOUT_PLAIN, SHAPE(n)),
           *y = sample_blank(PLAIT_F32, LAYOUT_PLAIN, SHAPE(m, n));
    plait_graph graph;
    assert_ok(plait_graph_begin(device, &graph));
    assert_ok(plait_gemm(device, &(plait_gemm_desc){&x->tensor, &w->tensor, &y->tensor, .implementation = "matrices"}));
    assert_ok(plait_binary(device, PLAIT_ADD, &y->tensor, &bias->tensor, &y->tensor));
    assert_ok(plait_unary(device, PLAIT_RELU, &y->tensor, &y->tensor));
    assert_ok(plait_graph_end(device, graph));
    assert_ok(plait_graph_replay(device, graph));
    for (uint64_t i = 0; i < y->count; i++) {
        double sum = bias->values[i % n];
        for (uint64_t j = 0; j < k; j++) sum += x->values[i / n * k + j] * w->values[j * n + i % n];
        y->values[i] = sum > 0 ? sum : 0;
    }
    assert_holds(y, 1e-4);
    plait_graph_info info;
    assert_ok(plait_graph_get_info(device, graph, &info));
    samples_free();
    return info.launches;
}

TEST(matrices_take_an_epilogue_with_and_without_copies) {
    need_matrices();
    if (device_is("reference")) skip(); // it fuses nothing
    samples_seed(7);
    assert_int_equal(check_recorded_layer(9, 16, 24), 1);
    assert_int_equal(check_recorded_layer(9, 35, 24), 2);
}

// Here only `matrices` copies its operands.
TEST(halves_go_to_matrices_only_on_a_gpu_with_matrix_units) {
    gemm_case odd = {1, 9, 12, 20, PLAIT_F16, .beta = 0};
    if (!device_is("vulkan") || !target_of_device()->spirv.cooperative_matrix_count) skip();
    samples_seed(4);
    count_as_gpu(false);
    assert_int_equal(count_copies(odd), 0);
    count_as_gpu(true);
    assert_int_equal(count_copies(odd), 2);
    target_of_device()->spirv.cooperative_matrix_count = 0;
    assert_int_equal(count_copies(odd), 0);
}

TEST(a_gpu_copies_the_odd_operands_of_a_large_matmul_in_f32) {
    if (!device_is("vulkan")) skip(); // the choice is the same on others, and checking it takes a second
    count_as_gpu(true);
    samples_seed(5);
    assert_int_equal(
        count_copies((gemm_case){1, 1025, 1024, 257, PLAIT_F32, {LAYOUT_SWAPPED, LAYOUT_SWAPPED}, .beta = 0}), 2);
}

TEST(the_pipeline_for_a_gpu_matches_plain_loops) {
    count_as_gpu(true);
    samples_seed(8);
    check_gemm((gemm_case){1, 35, 9, 21, PLAIT_F32, {LAYOUT_SWAPPED, LAYOUT_SCATTERED}, .implementation = "portable"},
               0);
    check_gemm((gemm_case){1, 9, 36, 164, PLAIT_F32, .implementation = "portable"}, 1);
}

TEST(each_tiling_for_a_gpu_fits_16_kib) {
    static const gemm_case cases[] = {
        {200, 68, 65, 20, PLAIT_F32, .implementation = "portable"},
        {128, 33, 36, 132, PLAIT_F32, {LAYOUT_SWAPPED, LAYOUT_SWAPPED}, .implementation = "portable"},
        {1, 9, 12, 260, PLAIT_F32, .implementation = "portable"}};
    if (device_is("reference")) skip(); // the larger tiles would take it minutes
    plait_limits limits = device_info->limits;
    limits.max_workgroup_bytes = 16 << 10;
    limits.max_workgroup_invocations = 256;
    restrict_device(device_info->features, limits);
    count_as_gpu(true);
    samples_seed(6);
    for (uint32_t i = 0; i < COUNT_OF(cases); i++) check_gemm(cases[i], 0);
    if (device_is("webgpu")) return;
    need_matrices();
    check_on_matrices((gemm_case){72, 65, 72, 72, PLAIT_F16, {LAYOUT_PLAIN, LAYOUT_SWAPPED}, .beta = 0}, 0);
    check_on_matrices((gemm_case){1, 9, 16, 136, PLAIT_F16, {LAYOUT_PLAIN, LAYOUT_SWAPPED}, .beta = 0}, 0);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(matrices_match_plain_loops_in_every_layout),
        cmocka_unit_test(each_tiling_of_matrices_matches_plain_loops),
        cmocka_unit_test(matrices_copy_only_an_operand_that_is_not_whole_vectors),
        cmocka_unit_test(matrices_take_an_epilogue_with_and_without_copies),
        cmocka_unit_test(halves_go_to_matrices_only_on_a_gpu_with_matrix_units),
        cmocka_unit_test(a_gpu_copies_the_odd_operands_of_a_large_matmul_in_f32),
        cmocka_unit_test(the_pipeline_for_a_gpu_matches_plain_loops),
        cmocka_unit_test(each_tiling_for_a_gpu_fits_16_kib),
    };
    return RUN_SOUND_ON_EVERY_DEVICE(tests, argc, argv);
}
