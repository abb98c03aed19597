// Elementwise fusion: what fuses, what temporaries cost, what is planned again, and how a graph explains itself.
#include <string.h>

#include "graph/steps.h"

// Ends and replays the graph, which must be that many launches where the device fuses.
static void assert_launches(plait_graph graph, uint64_t expected) {
    assert_ok(plait_graph_end(device, graph));
    uint64_t before = stats_now().launches;
    assert_ok(plait_graph_replay(device, graph));
    if (!device_fuses()) expected = info_of(graph).steps;
    if (stats_now().launches - before != expected) fail_msg("%s", explanation_of(graph, PLAIT_GRAPH_TEXT));
}

static void assert_explained(plait_graph graph, const char *words) {
    assert_contains(explanation_of(graph, PLAIT_GRAPH_TEXT),
                    device_fuses() ? words : "runs each kernel as it was written");
}

static void record_chain(const plait_buffer *three, int count) {
    for (int i = 0; i < count; i++)
        STEP(i % 2 ? "multiply" : "add", three[i % 3], three[(i + 1) % 3], three[(i + 2) % 3]);
}

TEST(a_chain_among_three_buffers_is_one_launch_with_the_same_bits) {
    plait_buffer sets[2][3];
    for (int i = 0; i < 6; i++) sets[i / 3][i % 3] = ramp(LENGTH, 0.1f * (float)(i % 3) - 0.7f, 0.007f);
    record_chain(sets[0], 24);
    plait_graph graph = begin_graph();
    record_chain(sets[1], 24);
    assert_launches(graph, 1);
    for (int i = 0; i < 3; i++) {
        const float *alone = read_floats(sets[0][i], LENGTH), *fused = read_floats(sets[1][i], LENGTH);
        assert_memory_equal(fused, alone, LENGTH * sizeof(float));
    }
}

TEST(fused_steps_keep_their_constant_tables) {
    static const float gains[6] = {0.5f, -1.25f, 3, 0.75f, -2};
    plait_buffer ones = ramp(LENGTH, 1, 0), sums = ramp(LENGTH, 0, 0);
    plait_graph graph = begin_graph();
    for (int i = 0; i < 3; i++) STEP("add_by_table", sums, ones, sums);
    assert_launches(graph, 1);
    const float *got = read_floats(sums, LENGTH);
    for (int i = 0; i < LENGTH; i++) assert_true(got[i] == 3 * gains[i % 6]);
}

TEST(a_value_between_steps_is_rounded_to_its_stored_type) {
    plait_buffer x, results[2] = {zeroed_buffer(4), zeroed_buffer(4)};
    assert_ok(plait_buffer_create(device, &(plait_buffer_desc){.size = 4, .data = (uint16_t[]){0x3C03, 0x4705}}, &x));
    for (int i = 0; i < 4; i++) STEP("thirds", i ? results[0] : x, x, results[0]);
    plait_graph graph = begin_graph();
    for (int i = 0; i < 4; i++) STEP("thirds", i ? results[1] : x, x, results[1]);
    assert_launches(graph, 1);
    assert_memory_equal(read_floats(results[0], 1), read_floats(results[1], 1), 4);
}

TEST(a_constant_or_uniform_value_from_an_earlier_step_changes_no_rounding) {
    for (uint32_t size = 32; size <= 64; size *= 2) {
        plait_buffer x = ramp(LENGTH, 0, 0), alone = ramp(LENGTH, 0, 0), fused = ramp(LENGTH, 0, 0);
        STEP("level", x, x, x, .params.gain = 7, .size = size);
        for (int i = 0; i < 6; i++) STEP("wave", i ? alone : x, x, alone);
        plait_graph graph = begin_graph();
        STEP("level", x, x, x, .params.gain = 7, .size = size);
        for (int i = 0; i < 6; i++) STEP("wave", i ? fused : x, x, fused);
        assert_launches(graph, 1);
        assert_memory_equal(read_floats(fused, LENGTH), read_floats(alone, LENGTH), sizeof(float[LENGTH]));
    }
}

// The first two steps compute the same from the same, which a fusion must not take for one computation.
static void record_both_waves(plait_buffer x, const plait_buffer *out) {
    const char *fast = "tests/graph/fast_steps.wgsl";
    STEP("wave", x, x, out[0], .path = fast);
    STEP("wave", x, x, out[1]);
    STEP("wave", out[0], x, out[2]);
    STEP("wave", out[1], x, out[3], .path = fast);
}

TEST(fast_math_stays_with_its_own_step) {
    plait_buffer x = ramp(LENGTH, -1, 0.02f), out[2][4];
    for (int i = 0; i < 8; i++) out[i / 4][i % 4] = ramp(LENGTH, 0, 0);
    record_both_waves(x, out[0]);
    plait_graph graph = begin_graph();
    record_both_waves(x, out[1]);
    assert_launches(graph, 1);
    for (int i = 0; i < 4; i++) assert_true(have_same_bits(out[0][i], out[1][i], LENGTH));
    if (device_is("cuda")) assert_false(have_same_bits(out[1][0], out[1][1], LENGTH));
}

TEST(an_id_that_a_fusion_knows_changes_no_rounding) {
    plait_buffer x = ramp(LENGTH, 0, 0), alone = ramp(LENGTH, 0, 0), fused = ramp(LENGTH, 0, 0);
    plait_grid row = plait_groups((LENGTH + 63) / 64, 1, 1);
    STEP("from_ids", x, x, alone, .grid = row);
    plait_graph graph = begin_graph();
    for (int i = 0; i < 2; i++) STEP("from_ids", x, x, fused, .grid = row);
    assert_launches(graph, 1);
    assert_memory_equal(read_floats(fused, LENGTH), read_floats(alone, LENGTH), sizeof(float[LENGTH]));
}

TEST(uniforms_in_buffers_leave_a_fusion_room_for_its_parameters) {
    plait_buffer total = ramp(LENGTH, 0, 1);
    plait_graph graph = begin_graph();
    for (uint32_t i = 0; i < 24; i++) STEP("look_up", total, ramp(128, 0, 1), total, .params.width = i);
    assert_ok(plait_graph_end(device, graph));
    assert_ok(plait_graph_replay(device, graph));
    assert_ramp(total, LENGTH, 4 * 276, 1);
    if (device_fuses()) assert_in_range(info_of(graph).launches, 1, 6);
}

TEST(a_fusion_is_split_before_its_private_arrays_add_up) {
    plait_buffer total = ramp(8, 0, 1);
    plait_graph graph = begin_graph();
    for (int i = 0; i < 10; i++) STEP("hoard", total, total, total, .params = {.count = 5, .width = 5}, .size = 8);
    assert_launches(graph, 5);
    assert_ramp(total, 8, 10, 1);
    assert_explained(graph, "too much private memory");
}

TEST(guards_workgroup_sizes_lengths_and_types_of_the_same_size_all_fuse) {
    plait_buffer x = ramp(LENGTH, 1, 0), y = ramp(150, 5, 0), z = ramp(LENGTH, 9, 0);
    plait_graph graph = begin_graph();
    STEP("scale", x, x, y, .params = {3, .count = 100}, .size = 32);
    STEP("flip", y, y, z, .size = 256);
    STEP("accumulate", z, y, x, .params.gain = 2, .size = 48, .grid = plait_groups(3, 1, 1));
    assert_launches(graph, 1);
    const float *got = read_floats(x, LENGTH), *flipped = read_floats(z, LENGTH);
    assert_true(got[99] == -1 && got[100] == -3 && got[143] == -3 && got[144] == 1);
    assert_true(flipped[149] == -5 && flipped[150] == 0);
}

TEST(grids_of_several_axes_fuse_with_each_other_and_with_1d_grids) {
    plait_buffer x = ramp(LENGTH, 1, 0), y = ramp(LENGTH, 0, 0), z = ramp(LENGTH, 0, 0);
    plait_graph graph = begin_graph();
    STEP("add", x, x, y);
    STEP("image", y, x, z, .params.width = 20, .grid = plait_groups(3, 3, 1));
    STEP("image", z, x, y, .params.width = 20, .grid = plait_groups(3, 3, 1));
    assert_launches(graph, 1);
    const float *got = read_floats(y, LENGTH);
    assert_true(got[19] == 0 && got[20] == 2 && got[LENGTH - 1] == 17);
}

TEST(what_is_not_proved_does_not_fuse_and_the_graph_says_why) {
    plait_buffer x = ramp(LENGTH, 1, 0), y = ramp(LENGTH, 0, 0), z = ramp(LENGTH, 0, 0);
    plait_graph graph = begin_graph();
    STEP("add", x, x, y);
    STEP("blur", y, x, z);
    STEP("add", z, z, y);
    STEP("swizzle", y, y, x, .params.gain = 1);
    STEP("mirror", x, x, z, .grid = plait_groups(1, 1, 1));
    STEP("add", z, z, z);
    assert_launches(graph, 6);
    assert_explained(graph,
                     "step 1: steps (blur); a <- buffer 1, b <- buffer 0, out -> buffer 2, params <- a value\n"
                     "    not fused with step 0, because of 'a': an invocation may touch elements besides its own");
    assert_explained(graph,
                     "with step 1, because of 'out': an invocation of that step may touch elements besides its own");
    assert_explained(graph, "with step 2, because of 'a_quads': its elements do not line up");
    assert_explained(graph, "not fused: it uses workgroup memory");
    assert_explained(graph, "with step 4: that step cannot be fused");
    assert_contains(explanation_of(graph, PLAIT_GRAPH_DOT), "n4 -> n5;");
}

TEST(a_kernels_name_stays_text_in_graphviz) {
    plait_buffer x = counted_buffer(4, 0, 1);
    plait_kernel_desc odd = source_of("negate");
    odd.name = "a\"]; \\N &lt;";
    plait_graph graph = begin_graph();
    assert_ok(plait_dispatch(device, JOB(.source = &odd, BINDINGS({.buffer = x}, {.buffer = x}))));
    assert_launches(graph, 1);
    assert_contains(explanation_of(graph, PLAIT_GRAPH_DOT), "a\\\"]; \\\\N &amp;lt; (main)");
}

TEST(independent_steps_share_a_wave_and_a_barrier_separates_them) {
    plait_buffer x = ramp(LENGTH, 0, 1), y = ramp(LENGTH, 0, 0);
    for (int barriers = 0; barriers < 2; barriers++) {
        plait_graph graph = begin_graph();
        for (uint64_t part = 0; part < 3; part++) {
            STEP("mirror", x, x, y, .size = 8, .grid = plait_groups(1, 1, 1), .ranges[2] = plait_bytes(part * 32, 32));
            if (barriers && part == 1) assert_ok(plait_graph_barrier(device, graph));
        }
        assert_ok(plait_graph_end(device, graph));
        assert_int_equal(info_of(graph).waves, barriers ? 3 : 1);
    }
}

TEST(temporaries_between_fused_steps_take_no_memory) {
    plait_buffer x = ramp(LENGTH, 0, 1), out = ramp(LENGTH, 0, 0), born;
    plait_graph graph = begin_graph();
    assert_ok(plait_buffer_create(device, &(plait_buffer_desc){.size = LENGTH * sizeof(float), .uninitialized = true},
                                  &born));
    plait_buffer declared = temporary(LENGTH);
    STEP("add", x, x, born);
    STEP("scale", born, x, declared, .params = {2, .count = 100});
    STEP("add", declared, x, out);
    assert_ok(plait_buffer_free(device, born));
    assert_launches(graph, 1);
    assert_int_equal(info_of(graph).temporary_bytes, device_fuses() ? 0 : 2 * sizeof(float[LENGTH]));
    const float *got = read_floats(out, LENGTH);
    assert_true(got[99] == 5 * 99 && got[100] == 100);
}

TEST(temporaries_whose_lifetimes_do_not_overlap_share_memory_and_start_as_zeros) {
    plait_buffer x = ramp(LENGTH, 1, 0), last = x, out = ramp(LENGTH, 0, 0);
    plait_graph graph = begin_graph();
    for (uint32_t i = 0; i < 20; i++) {
        plait_buffer next = temporary(LENGTH);
        STEP("mirror", last, x, next, .size = 8, .grid = plait_groups(21 - i, 1, 1));
        last = next;
    }
    STEP("add", last, x, out);
    assert_launches(graph, 21);
    assert_int_equal(info_of(graph).temporary_bytes, 2 * sizeof(float[LENGTH]));
    assert_ok(plait_graph_replay(device, graph));
    const float *got = read_floats(out, LENGTH);
    for (int i = 0; i < LENGTH; i++) assert_true(got[i] == (i < 16 ? 2 : 1));
}

// The native address shows what a freed buffer holds, for as long as its graph keeps it.
TEST(a_store_is_dropped_only_where_no_run_can_see_it_even_after_a_change) {
    if (device_is("webgpu") || device_is("vulkan")) return; // they have no address to spy on
    for (int is_made_inside = 0; is_made_inside < 2; is_made_inside++) {
        plait_buffer x = ramp(LENGTH, 1, 0), between = ramp(LENGTH, 7, 0), out = ramp(LENGTH, 0, 0), spy;
        plait_graph graph = begin_graph();
        if (is_made_inside) between = ramp(LENGTH, 7, 0);
        void *native = NULL;
        assert_ok(plait_buffer_get_native(device, between, &native));
        assert_ok(plait_buffer_create(device, &(plait_buffer_desc){.size = 4, .external = native}, &spy));
        STEP("scale", x, x, between, .params.gain = 2);
        STEP("add", between, x, out);
        assert_ok(plait_buffer_free(device, between));
        assert_launches(graph, 1);
        assert_ramp(spy, 1, is_made_inside && device_fuses() ? 7 : 2, 0);
        assert_ok(plait_graph_set_grid(device, graph, 0, plait_groups(1, 1, 1)));
        assert_ok(plait_graph_replay(device, graph));
        assert_true(read_floats(out, LENGTH)[LENGTH - 1] == (is_made_inside ? 8 : 3));
    }
}

TEST(the_same_steps_on_other_buffers_offsets_and_values_are_planned_once) {
    plait_buffer cache = ramp(1024, 0, 0);
    for (uint32_t token = 1; token < 6; token++) {
        plait_buffer x = ramp(16, 1, 0), between = temporary(16);
        plait_graph graph = begin_graph();
        STEP("scale", x, x, between, .params.gain = (float)token);
        STEP("add", between, x, cache, .ranges[2] = plait_bytes(UINT64_C(64) * token, 64));
        STEP("mirror", cache, x, x, .size = 8, .grid = plait_groups(2, 1, 1),
             .ranges[0] = plait_bytes(0, UINT64_C(64) * token + 64));
        assert_ok(plait_graph_finish(device, graph, PLAIT_FOREVER));
    }
    assert_true(read_floats(cache, 1024)[80] == 6);
    assert_int_equal(stats_now().plan_cache.misses, 1);
    assert_int_equal(stats_now().plan_cache.hits, 4);
}

TEST(the_cache_of_plans_is_bounded) {
    plait_buffer x = ramp(1, 0, 0);
    uint64_t capacity = stats_now().plan_cache.capacity;
    for (uint64_t steps = 0; steps < capacity + 3; steps++) {
        plait_graph graph = begin_graph();
        for (uint64_t i = 0; i < steps; i++) assert_ok(plait_buffer_fill(device, x, 0, 0, 4));
        assert_ok(plait_graph_finish(device, graph, PLAIT_FOREVER));
    }
    assert_int_equal(stats_now().plan_cache.entries, capacity);
    assert_int_equal(stats_now().plan_cache.evictions, 3);
}

TEST(a_fusion_is_split_where_it_would_pass_the_devices_limits) {
    if (device_is("cpu")) return; // its limits are the simulated device's, which need no compiler
    plait_buffer last = ramp(8, 0, 1), ones = ramp(8, 1, 0);
    plait_graph graph = begin_graph();
    for (int i = 0; i < 300; i++) {
        plait_buffer next = zeroed_buffer(32);
        STEP("add", last, ones, next);
        last = next;
    }
    assert_ok(plait_graph_end(device, graph));
    assert_ok(plait_graph_replay(device, graph));
    assert_ramp(last, 8, 300, 1);
    assert_explained(graph, "the fused kernel would have too many");
    if (device_fuses()) assert_in_range(info_of(graph).launches, 3, 75);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_chain_among_three_buffers_is_one_launch_with_the_same_bits),
        cmocka_unit_test(fused_steps_keep_their_constant_tables),
        cmocka_unit_test(a_value_between_steps_is_rounded_to_its_stored_type),
        cmocka_unit_test(a_constant_or_uniform_value_from_an_earlier_step_changes_no_rounding),
        cmocka_unit_test(fast_math_stays_with_its_own_step),
        cmocka_unit_test(an_id_that_a_fusion_knows_changes_no_rounding),
        cmocka_unit_test(uniforms_in_buffers_leave_a_fusion_room_for_its_parameters),
        cmocka_unit_test(a_fusion_is_split_before_its_private_arrays_add_up),
        cmocka_unit_test(guards_workgroup_sizes_lengths_and_types_of_the_same_size_all_fuse),
        cmocka_unit_test(grids_of_several_axes_fuse_with_each_other_and_with_1d_grids),
        cmocka_unit_test(what_is_not_proved_does_not_fuse_and_the_graph_says_why),
        cmocka_unit_test(a_kernels_name_stays_text_in_graphviz),
        cmocka_unit_test(independent_steps_share_a_wave_and_a_barrier_separates_them),
        cmocka_unit_test(temporaries_between_fused_steps_take_no_memory),
        cmocka_unit_test(temporaries_whose_lifetimes_do_not_overlap_share_memory_and_start_as_zeros),
        cmocka_unit_test(a_store_is_dropped_only_where_no_run_can_see_it_even_after_a_change),
        cmocka_unit_test(the_same_steps_on_other_buffers_offsets_and_values_are_planned_once),
        cmocka_unit_test(the_cache_of_plans_is_bounded),
        cmocka_unit_test(a_fusion_is_split_where_it_would_pass_the_devices_limits),
    };
    return RUN_ON_EVERY_DEVICE(tests, argc, argv);
}
