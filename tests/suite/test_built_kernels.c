// Kernels from the C builder compute what their calls say.
#include "support/building.h"

#define BUILT (&(plait_kernel_desc){.builder = b})
#define INFERRED ((plait_grid){0})

TEST(a_built_kernel_with_no_guard_takes_and_gives_host_bytes) {
    plait_builder *b = new_builder(64);
    plait_place x = BINDING(.name = "x", .type = PLAIT_F32);
    plait_place gain = BINDING(.name = "gain", .type = PLAIT_F32, .group = 1, .access = PLAIT_UNIFORM);
    plait_place y = BINDING(.name = "y", .type = PLAIT_F32, .binding = 1, .access = PLAIT_READ_WRITE);
    plait_place lengths = BINDING(.type = PLAIT_U32, .count = 2, .binding = 5, .access = PLAIT_READ_WRITE);
    plait_value i = ID(GLOBAL);
    STORE(AT(y, i), OP(ADD, OP(MUL, LOAD(gain), LOAD(AT(x, i))), LOAD(AT(y, i))));
    plait_build_if(b, OP(GT, i, U32(0)));
    plait_build_return(b);
    plait_build_end(b);
    STORE(AT(lengths, U32(0)), plait_build_length(b, x));
    STORE(AT(lengths, I32(1)), plait_build_length(b, lengths));

    float xs[] = {1, 2, 3}, ys[] = {10, 20, 30, 40}, two = 2;
    uint32_t got[2] = {0};
    assert_ok(RUN_KERNEL(device, BUILT, INFERRED, INPUT("x", xs, 3), INPUT("gain", &two, 1), IN_OUT("y", ys, 4),
                         IN_OUT("binding_0_5", got, 2)));
    assert_memory_equal(ys, ((float[]){12, 24, 36, 40}), sizeof ys);
    assert_memory_equal(got, ((uint32_t[]){3, 2}), sizeof got);
    plait_builder_free(b);
}

static void add_to(plait_builder *b, plait_place target, plait_value amount) {
    STORE(target, OP(ADD, LOAD(target), amount));
}

static int32_t expected_walk(int32_t start) {
    int32_t sum = 0;
    for (int32_t k = -3; k < start; k += 2) {
        if (k == 1) continue;
        if (k > 8) break;
        int32_t iterations = 0;
        do iterations++;
        while (iterations < k);
        sum += k < 0 ? 100 : iterations;
    }
    return sum;
}

TEST(built_loops_break_continue_and_zero_their_locals_each_iteration) {
    plait_builder *b = new_builder(16);
    plait_place out = BINDING(.name = "out", .type = PLAIT_I32, .access = PLAIT_READ_WRITE);
    plait_place sum = LOCAL(.type = PLAIT_I32);
    plait_value k = plait_build_for(b, I32(-3), plait_build_convert(b, PLAIT_I32, ID(GLOBAL)), I32(2));
    plait_build_if(b, OP(EQ, k, I32(1)));
    plait_build_continue(b);
    plait_build_end(b);
    plait_build_if(b, OP(GT, k, I32(8)));
    plait_build_break(b);
    STORE(sum, I32(-1)); // never runs
    plait_build_end(b);
    plait_place iterations = LOCAL(.type = PLAIT_I32);
    plait_build_loop(b);
    add_to(b, iterations, I32(1));
    plait_build_if(b, OP(GE, LOAD(iterations), k));
    plait_build_break(b);
    plait_build_end(b);
    plait_build_end(b);
    plait_build_if(b, OP(LT, k, I32(0)));
    add_to(b, sum, I32(100));
    plait_build_else(b);
    add_to(b, sum, LOAD(iterations));
    plait_build_end(b);
    plait_build_end(b);
    STORE(AT(out, ID(GLOBAL)), LOAD(sum));

    int32_t got[16] = {0};
    assert_ok(RUN_KERNEL(device, BUILT, INFERRED, IN_OUT("out", got, 16)));
    for (int32_t i = 0; i < 16; i++) assert_int_equal(got[i], expected_walk(i));
    plait_builder_free(b);
}

TEST(built_vectors_work_component_by_component) {
    plait_builder *b = new_builder(1);
    plait_place data = BINDING(.name = "data", .type = PLAIT_F32, .lanes = 3, .access = PLAIT_READ_WRITE);
    plait_value v = LOAD(AT(data, U32(0)));
    plait_value turned =
        plait_build_vector(b, (plait_value[]){plait_build_lane(b, v, 2), F32(7), plait_build_lane(b, v, 0)}, 3);
    STORE(AT(data, U32(1)), OP(SUB, F32(10), turned));
    STORE(AT(data, U32(2)), plait_build_ternary(b, PLAIT_OP_SELECT, OP(GT, v, F32(1.5f)), v, F32(-1)));
    STORE(AT(AT(data, U32(0)), U32(1)), F32(5));
    STORE(AT(AT(data, U32(0)), U32(3)), F32(6));

    float got[12] = {1, 2, 3, 9, 9, 9, 9, 9, 9, 9, 9, 9};
    assert_ok(RUN_KERNEL(device, BUILT, plait_groups(1, 1, 1), IN_OUT("data", got, 12)));
    assert_memory_equal(got, ((float[]){1, 5, 3, 9, 7, 3, 9, 9, -1, 2, 3, 9}), sizeof got);
    plait_builder_free(b);
}

TEST(a_64_bit_index_is_not_cut_to_32) {
    if (!(device_info->features & PLAIT_FEATURE_F64)) skip();
    plait_builder *b = new_builder(4);
    plait_place indices = BINDING(.name = "indices", .type = PLAIT_I64);
    plait_place data = BINDING(.name = "data", .type = PLAIT_F64, .binding = 1, .access = PLAIT_READ_WRITE);
    add_to(b, AT(data, LOAD(AT(indices, ID(GLOBAL)))), plait_build_f64(b, 0x1p-40));
    add_to(b, AT(data, plait_build_i64(b, INT64_MIN)), plait_build_f64(b, 1));

    int64_t chosen[] = {INT64_C(1) << 32, -INT64_C(0xFFFFFFFF), 2, -1};
    double got[] = {1, 2, 3};
    assert_ok(RUN_KERNEL(device, BUILT, plait_groups(1, 1, 1), INPUT("indices", chosen, 4), IN_OUT("data", got, 3)));
    assert_memory_equal(got, ((double[]){1, 2, 3 + 0x1p-40}), sizeof got);
    plait_builder_free(b);
}

TEST(built_workgroups_share_memory_across_barriers) {
    plait_builder *b = new_builder(32);
    plait_place out = BINDING(.name = "out", .type = PLAIT_U32, .access = PLAIT_READ_WRITE);
    plait_place tile = WORKGROUP(.type = PLAIT_U32, .count = 32), total = WORKGROUP(.type = PLAIT_U32, .atomic = true);
    STORE(AT(tile, ID(LOCAL)), ID(GLOBAL));
    plait_build_atomic(b, PLAIT_ATOMIC_ADD, total, OP(MUL, ID(WORKGROUP), ID(WORKGROUP_COUNT)));
    plait_build_barrier(b);
    STORE(AT(out, ID(GLOBAL)), OP(ADD, LOAD(AT(tile, OP(SUB, U32(31), ID(LOCAL_INDEX)))), LOAD(total)));

    uint32_t got[96] = {0};
    assert_ok(RUN_KERNEL(device, BUILT, plait_groups(3, 1, 1), IN_OUT("out", got, 96)));
    for (uint32_t i = 0; i < 96; i++) assert_int_equal(got[i], (i ^ 31) + i / 32 * 3 * 32);
    plait_builder_free(b);
}

TEST(each_built_atomic_is_the_one_that_it_names) {
    plait_builder *b = new_builder(1);
    plait_place cells = BINDING(.name = "cells", .type = PLAIT_I32, .atomic = true, .access = PLAIT_READ_WRITE);
    plait_value old = {0}, exchanged = {0};
    for (plait_atomic op = PLAIT_ATOMIC_ADD; op <= PLAIT_ATOMIC_EXCHANGE; op++)
        old = plait_build_atomic(b, op, AT(cells, U32(op)), I32(op == PLAIT_ATOMIC_EXCHANGE ? 3 : 10));
    old = plait_build_compare_exchange(b, AT(cells, U32(9)), old, I32(77), &exchanged);
    STORE(AT(cells, U32(0)), OP(ADD, old, plait_build_convert(b, PLAIT_I32, exchanged)));
    plait_build_compare_exchange(b, AT(cells, U32(9)), I32(5), I32(88), NULL);

    int32_t got[10] = {0, 12, 12, -12, -12, 12, 12, 12, 12, 12};
    assert_ok(RUN_KERNEL(device, BUILT, plait_groups(1, 1, 1), IN_OUT("cells", got, 10)));
    assert_memory_equal(got, ((int32_t[]){13, 22, 2, -12, 10, 8, 14, 6, 3, 77}), sizeof got);
    plait_builder_free(b);
}

TEST(a_kernel_keeps_what_was_built_when_it_was_made) {
    plait_builder *b = new_builder(1);
    plait_place out = BINDING(.name = "*/ \"\n#error %s", .type = PLAIT_U32, .count = 1, .access = PLAIT_READ_WRITE);
    plait_kernel kernels[3];
    for (size_t i = 0; i < 3; i++) {
        add_to(b, AT(out, U32(0)), U32(10));
        assert_ok(plait_kernel_create(device, BUILT, &kernels[i]));
    }
    plait_builder_free(b);
    for (size_t i = 0; i < 3; i++) {
        uint32_t got = 1;
        plait_binding binding = IN_OUT("*/ \"\n#error %s", &got, 1);
        assert_ok(
            plait_run(device, &(plait_dispatch_desc){.kernel = kernels[i], .bindings = &binding, .binding_count = 1}));
        assert_int_equal(got, 11 + 10 * i);
    }
}

TEST(a_builders_mistake_is_reported_when_the_kernel_is_made) {
    plait_builder *b = new_builder(1);
    STORE(AT(BINDING(.name = "x", .type = PLAIT_U32), U32(0)), U32(1));
    plait_kernel kernel;
    assert_fails(plait_kernel_create(device, BUILT, &kernel), PLAIT_ERROR_VALIDATION, "'x' is read-only");
    plait_builder_free(b);
}

// Elsewhere such a kernel has no meaning, but the reference is where people debug it.
TEST(a_barrier_that_not_all_reach_does_not_hang_the_reference) {
    if (!device_is("reference")) return;
    plait_builder *b = new_builder(4);
    plait_place out = BINDING(.name = "out", .type = PLAIT_U32, .access = PLAIT_READ_WRITE);
    plait_build_for(b, U32(0), ID(LOCAL), U32(1));
    plait_build_barrier(b);
    add_to(b, AT(out, ID(LOCAL)), U32(1));
    plait_build_end(b);

    uint32_t got[4] = {0};
    assert_ok(RUN_KERNEL(device, BUILT, plait_groups(1, 1, 1), IN_OUT("out", got, 4)));
    assert_memory_equal(got, ((uint32_t[]){0, 1, 2, 3}), sizeof got);
    plait_builder_free(b);
}

// wgpu gives no way to keep a subgroup together.
TEST(a_barrier_in_wgsl_that_some_invocations_miss_does_not_hang) {
    if (device_is("webgpu")) return;
    plait_kernel_desc kernel = {
        .wgsl = "@group(0) @binding(0) var<storage, read_write> out: array<u32>;"
                "@compute @workgroup_size(64) fn main(@builtin(local_invocation_index) i: u32) {"
                "  for (var k = 0u; k < (i + out[64]) % 4; k++) { workgroupBarrier(); out[i]++; } }"};
    uint32_t got[65] = {0};
    assert_ok(RUN_KERNEL(device, &kernel, plait_groups(1, 1, 1), IN_OUT("out", got, 65)));
    for (uint32_t i = 0; i < 64; i++) assert_int_equal(got[i], i % 4);
}

TEST(the_reference_refuses_to_suspend_more_than_it_can_hold) {
    if (!device_is("reference")) return;
    plait_builder *b = new_builder(1024);
    STORE(AT(LOCAL(.type = PLAIT_U32, .count = 3 << 18), ID(LOCAL)), U32(1));
    plait_build_barrier(b);
    plait_kernel kernel;
    assert_fails(plait_kernel_create(device, BUILT, &kernel), PLAIT_ERROR_LIMIT, "needs 3072 MiB");
    plait_builder_free(b);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_built_kernel_with_no_guard_takes_and_gives_host_bytes),
        cmocka_unit_test(built_loops_break_continue_and_zero_their_locals_each_iteration),
        cmocka_unit_test(built_vectors_work_component_by_component),
        cmocka_unit_test(a_64_bit_index_is_not_cut_to_32),
        cmocka_unit_test(built_workgroups_share_memory_across_barriers),
        cmocka_unit_test(each_built_atomic_is_the_one_that_it_names),
        cmocka_unit_test(a_kernel_keeps_what_was_built_when_it_was_made),
        cmocka_unit_test(a_builders_mistake_is_reported_when_the_kernel_is_made),
        cmocka_unit_test(a_barrier_that_not_all_reach_does_not_hang_the_reference),
        cmocka_unit_test(a_barrier_in_wgsl_that_some_invocations_miss_does_not_hang),
        cmocka_unit_test(the_reference_refuses_to_suspend_more_than_it_can_hold),
    };
    return RUN_ON_EVERY_DEVICE(tests, argc, argv);
}
