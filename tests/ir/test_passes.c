// What the passes achieve. That they keep a kernel's meaning is checked on the devices, in tests/suite.
#include <math.h>
#include <string.h>

#include "backends/reference/interpreter.h"
#include "compiler/emit/irregular_counters.h"
#include "compiler/ir/evaluate.h"
#include "compiler/ir/walk.h"
#include "compiler/passes/pipeline.h"
#include "compiler/wgsl/wgsl.h"
#include "support/test.h"

static struct arena arena;

typedef struct compiled {
    const char *source;
    const ir_kernel *lowered, *simplified, *guarded, *coarsened, *for_gpu;
    const ir_signature *signature;
    uint32_t factor;
    bool needs_zeros;
} compiled;

static void run_passes(void *context) {
    compiled *kernel = context;
    plait_kernel_desc desc = {.wgsl = kernel->source, .wgsl_size = strlen(kernel->source), .name = "test"};
    kernel->lowered = wgsl_lower(&arena, &desc);
    kernel->simplified = ir_simplify(&arena, kernel->lowered);
    kernel->signature = ir_signature_create(&arena, kernel->simplified);
    kernel->guarded = ir_make_bounds_explicit(&arena, kernel->simplified);
    kernel->coarsened = ir_coarsen_if_it_pays(&arena, kernel->guarded, &kernel->factor);
    kernel->for_gpu =
        ir_remove_checks(&arena, ir_prepare_for_gpu(&arena, kernel->simplified, (ir_gpu){0}, &kernel->needs_zeros));
}

// `t` is below 64, `u` and `s` could be anything, and `w` has 64 elements.
static compiled compile(const char *body) {
    compiled kernel = {.source =
                           text_of(&arena,
                                   "@group(0) @binding(0) var<storage> a: array<u32>;\n"
                                   "@group(0) @binding(1) var<storage, read_write> out: array<u32>;\n"
                                   "@group(0) @binding(2) var<uniform> given: vec4u;\n"
                                   "var<workgroup> w: array<u32, 64>;\n"
                                   "@compute @workgroup_size(64) fn main(@builtin(local_invocation_index) t: u32,\n"
                                   "    @builtin(global_invocation_id) id: vec3u) {\n"
                                   "let u = given.x; let s = i32(given.y); let f = bitcast<f32>(given.z);\n%s\n}",
                                   body)};
    assert_ok(attempt(run_passes, &kernel));
    return kernel;
}

static int count(const ir_kernel *kernel, ir_op op) {
    ir_inst_list all = ir_list_instructions(&arena, kernel);
    int found = 0;
    for (size_t i = 0; i < all.count; i++) found += all.items[i]->op == op;
    return found;
}

static int count_workgroup_checks(const char *body) {
    ir_inst_list all = ir_list_instructions(&arena, compile(body).guarded);
    int accesses = 0, checks = 0;
    for (size_t i = 0; i < all.count; i++) {
        const ir_inst *inst = all.items[i];
        if (!ir_op_is_access(inst->op) || inst->variable->space != IR_SPACE_WORKGROUP) continue;
        accesses++;
        checks += !ir_is_constant(inst->operands[0]);
    }
    assert_true(accesses > 0);
    return checks;
}

TEST(an_index_that_is_provably_in_range_has_no_check) {
    static const char *const bodies[] = {
        "w[t] = 1;",
        "w[63 - t] = 1;",
        "w[t / 16 * 16 + t % 16] = 1;",
        "w[u % 64] = 1; w[u & 63] = 2; w[u >> 26] = 3; w[min(u, 63)] = 4;",
        "w[clamp(s, 0, 63)] = 1; w[s & 63] = 2; w[abs(s % 64)] = 3;",
        "w[t ^ (u & 63)] = 1;",
        "w[select(t, 5u, f > 0)] = 1;",
        "if u < 64 { w[u] = 1; }",
        "if u >= 64 { return; } w[u] = 1;",
        "if s >= 0 && s < 63 { w[s + 1] = 1; }",
        "if s < 1 || s > 64 { return; } w[s - 1] = 1;",
        "if u32(s) < 64 { w[s] = 1; }",
        "if t != 0 { w[t - 1] = 1; }",
        "let next = t + 1; if t < 63 { w[next] = 1; }",
        "for (var i = 0; i < 64; i++) { w[i] += u; w[63 - i] += t; }",
        "for (var i = 63; i >= 0; i--) { w[i] += u * t; }",
        "for (var i = t; i < 64; i += 3) { if a[i] == 0 { continue; } w[i] = 1; }",
        "var i = 0u; loop { w[i] += t; continuing { i++; break if i >= min(u, 64); } }",
        "for (var half = 32u; half > 0; half >>= 1) { workgroupBarrier(); if t < half { w[t] += w[t + half]; } }",
        "var i = 3u; if a[0] > 0 { i = t; out[0] = 1; } w[i] = 1;",
    };
    for (size_t i = 0; i < COUNT_OF(bodies); i++) {
        if (count_workgroup_checks(bodies[i]) != 0) fail_msg("a needless check in: %s", bodies[i]);
    }
}

TEST(an_index_that_may_be_out_of_range_keeps_its_check) {
    static const char *const bodies[] = {
        "w[t + 1] = 1;",
        "w[t - 1] = 1;",
        "w[u % 65] = 1;",
        "w[s % 64] = 1;",
        "w[min(s, 63)] = 1;",
        "w[min(abs(s), 63)] = 1;", // the least i32 is its own abs
        "w[1u << t] = 1;",
        "w[(u & 0x80000001) * 2 - 1] = 1;",
        "if u <= 64 { w[u] = 1; }",
        "if s < 64 { w[s] = 1; }",
        "if u + 1 < 64 { w[u] = 1; }", // it wraps
        "if u < 64 || f > 0 { w[u] = 1; }",
        "if u < 64 { out[0] = 1; } w[u] = 1;",
        "if u < 64 { out[0] = 1; } else { w[u] = 1; }",
        "loop { if u >= 64 { break; } if a[0] > 0 { break; } } w[u] = 1;",
        "for (var i = 0; i <= 64; i++) { w[i] = u * t; }",
        "for (var i = 0; i < 64; i += s) { w[i] = 1; }",
        "for (var i = 63u; i >= 0; i--) { w[i] = 1; }",
        "for (var i = 0; i < s; i += 0x40000000) { w[min(i, 63)] = 1; }", // it wraps to negative
        "var i = 0u; loop { w[i] = t; continuing { i++; break if i == u; } }",
    };
    for (size_t i = 0; i < COUNT_OF(bodies); i++) {
        if (count_workgroup_checks(bodies[i]) == 0) fail_msg("no check in: %s", bodies[i]);
    }
}

TEST(a_small_array_indexed_by_loop_counters_becomes_values) {
    compiled kernel = compile("var tile: array<array<u32, 4>, 4>;\n"
                              "for (var k = 0u; k < u; k++) { for (var r = 0u; r < 4; r++) {\n"
                              "  for (var c = 0u; c <= r; c++) { tile[r][c] += a[k + r] * a[k + c]; } } }\n"
                              "for (var i = 0; i < 16; i++) { out[i] = tile[i / 4][i % 4]; }");
    assert_int_equal(kernel.signature->private_bytes, 0);
    assert_int_equal(count(kernel.simplified, IR_LOOP), 1);
    assert_int_equal(count(kernel.simplified, IR_MUL), 10);
    assert_int_equal(count(kernel.simplified, IR_LOAD), 1 + 4);
}

TEST(an_array_indexed_by_data_stays_in_memory) {
    assert_int_equal(compile("var v: array<u32, 4>; v[u] = 1; out[0] = v[s];").signature->private_bytes, 16);
}

TEST(only_a_product_with_one_use_is_contracted) {
    assert_int_equal(count(compile("out[0] = bitcast<u32>(f * f + 1);").simplified, IR_FMA), 1);
    assert_int_equal(count(compile("out[0] = bitcast<u32>(1 - f * f);").simplified, IR_FMA), 1);
    assert_int_equal(count(compile("let p = f * f; out[0] = bitcast<u32>(p - floor(p));").simplified, IR_FMA), 0);
}

TEST(dead_code_goes_and_an_endless_loop_stays) {
    compiled kernel = compile("var unused = 0.0; while u == 1 { unused += sin(f); }");
    assert_int_equal(count(kernel.simplified, IR_SIN), 0);
    assert_int_equal(count(kernel.simplified, IR_LOOP), 1);
}

TEST(a_uniform_is_loaded_before_the_loop_that_reads_it) {
    const ir_inst *inst = compile("for (var i = 0u; i < given.w; i++) { out[i] = i; }").simplified->body.first;
    while (inst && inst->op != IR_LOOP && inst->op != IR_LOAD) inst = inst->next;
    assert_true(inst && inst->op == IR_LOAD);
}

TEST(values_that_jumps_carry_grow_in_proportion_to_the_source) {
    enum { CASES = 2000 };
    text body = {.arena = &arena};
    for (int i = 0; i < CASES; i++) text_format(&body, "var v%d = t;\n", i);
    text_format(&body, "switch u { default {}\n");
    for (int i = 0; i < CASES; i++) text_format(&body, "case %d { v%d = a[%d]; }\n", i, i, i);
    text_format(&body, "}\n");
    for (int i = 0; i < CASES; i++) text_format(&body, "out[%d] = v%d;\n", i, i);
    ir_inst_list all = ir_list_instructions(&arena, compile(body.bytes).simplified);
    size_t operands = 0;
    for (size_t i = 0; i < all.count; i++) operands += all.items[i]->operand_count;
    assert_in_range(operands, CASES, 100 * CASES);
}

static bool works_in_place(const char *body) {
    const ir_signature *signature = compile(body).signature;
    return ir_slots_work_in_place(&signature->slots[0], &signature->slots[1]);
}

TEST(only_reading_ones_own_element_and_then_writing_it_works_in_place) {
    assert_true(works_in_place("out[id.x] = a[id.x] + 1;"));
    assert_true(works_in_place("var i = i32(id.x); if i < s { out[i] += a[i]; }"));
    assert_false(works_in_place("out[id.x] = a[id.x + 1];"));
    assert_false(works_in_place("out[t] = a[t];"));
    assert_false(works_in_place("out[id.x] = 1; out[id.x] += a[id.x];"));
    assert_false(works_in_place("for (var i = 0u; i < u; i++) { out[id.x] += a[id.x]; }"));
}

TEST(only_short_kernels_of_independent_invocations_are_coarsened) {
    assert_true(compile("if id.x >= u { return; } out[id.x] = a[id.x] * 2;").factor > 1);
    assert_int_equal(compile("w[t] = a[id.x]; out[id.x] = w[t];").factor, 1);
    assert_int_equal(compile("out[id.x] = 1; storageBarrier(); out[id.x] += out[id.x ^ 1];").factor, 1);
    assert_int_equal(compile("for (var i = 0u; i < u; i++) { out[id.x] += a[i]; }").factor, 1);
}

enum { WORDS = 64 * 10 };

static void interpret(const compiled *kernel, const ir_kernel *code, uint32_t groups, uint32_t launched, void *out) {
    uint32_t a[WORDS - 70], given[4] = {7, 3};
    uint64_t seed = 1;
    for (size_t i = 0; i < COUNT_OF(a); i++) a[i] = test_random(&seed) % 100;
    ir_arguments *arguments = arena_allocate(&arena, 1, kernel->signature->arguments_size);
    arguments->groups[0] = groups;
    arguments->groups[1] = arguments->groups[2] = 1;
    arguments->slots[0] = (ir_argument){.address = (uintptr_t)a, .length = COUNT_OF(a)};
    arguments->slots[1] = (ir_argument){.address = (uintptr_t)out, .length = WORDS};
    arguments->slots[2] = (ir_argument){.address = (uintptr_t)given};
    _Atomic int cancel = 0;
    reference_workgroup group = {.signature = ir_signature_create(&arena, code),
                                 .arguments = arguments,
                                 .cancel = &cancel,
                                 .passed = ARENA_NEW(&arena, uint64_t, code->value_count)};
    group.memory = arena_allocate(&arena, group.signature->workgroup_bytes, 1);
    for (group.id[0] = 0; group.id[0] < launched; group.id[0]++) {
        memset(group.memory, code == kernel->for_gpu && !kernel->needs_zeros ? 0xA5 : 0,
               group.signature->workgroup_bytes);
        reference_invocation all[64];
        for (uint32_t i = 0; i < 64; i++)
            all[i] = (reference_invocation){.next = code->body.first,
                                            .index = i,
                                            .values = ARENA_NEW(&arena, uint64_t, code->value_count),
                                            .memory = arena_allocate(&arena, 1, group.signature->private_bytes)};
        while (all[0].next)
            for (uint32_t i = 0; i < 64; i++) assert_int_equal(reference_resume(&group, &all[i]), STOP_FOR_WORKGROUP);
    }
}

TEST(a_kernel_that_is_spared_its_zeros_never_sees_what_workgroup_memory_held) {
    static const char *const indices[] = {"t", "63 - t", "t ^ 5", "t / 2", "2 * t", "t + 1", "t % 32 + 32", "a[t]"};
    static const char *const places[][2] = {
        {"", ""},
        {"if t < 32 {", "}"},
        {"if t < 32 {} else {", "}"},
        {"if a[t] < 50 {", "}"},
        {"if a[t] < 50 { if t % 2 == 0 {", "} }"},
        {"for (var i = 0u; i < u - 7; i++) {", "}"},
        {"for (var i = t; i < 60; i += 64) {", "}"},
        {"switch t % 3 { case 0 {} default { if a[t] > 20 { break; }", "} }"},
    };
    uint64_t seed = 1;
    int spared = 0;
    for (int round = 0; round < 300; round++) {
        const char *stores = "_ = &a;";
        for (int i = 0; i <= round % 3; i++) {
            const char *const *place = places[test_random(&seed) % COUNT_OF(places)];
            stores = text_of(&arena, "%s %s w[%s] = %d; %s", stores, place[0],
                             indices[test_random(&seed) % COUNT_OF(indices)], i + 1, place[1]);
        }
        compiled kernel = compile(
            text_of(&arena, "%s workgroupBarrier(); out[t] = w[%s];", stores, indices[round % COUNT_OF(indices)]));
        uint32_t expected[WORDS] = {0}, got[WORDS] = {0};
        interpret(&kernel, kernel.lowered, 1, 1, expected);
        interpret(&kernel, kernel.for_gpu, 1, 1, got);
        if (memcmp(got, expected, sizeof got) != 0) fail_msg("%s", kernel.source);
        spared += !kernel.needs_zeros;
    }
    assert_in_range(spared, 40, 260);
}

typedef struct tally {
    int loops, checks, looped_loads, looped_checks;
} tally;

// Counts what runs on a GPU while every index is in range.
static void tally_usual_path(const ir_region *region, bool is_looped, tally *sum) {
    for (const ir_inst *inst = region->first; inst; inst = inst->next) {
        bool is_checked = ir_op_is_access(inst->op) && !ir_is_constant(inst->operands[0]);
        sum->loops += inst->op == IR_LOOP;
        sum->checks += is_checked;
        sum->looped_loads += is_looped && inst->op == IR_LOAD;
        sum->looped_checks += is_looped && is_checked;
        for (uint32_t i = 0; i < ir_region_count(inst) && !(i && inst->construct->has_fallback); i++)
            tally_usual_path(&inst->construct->regions[i], is_looped || inst->op == IR_LOOP, sum);
    }
}

static tally on_gpu(const char *body) {
    tally sum = {0};
    tally_usual_path(&compile(text_of(&arena, "var sum = 0u; %s out[t] = sum;", body)).for_gpu->body, false, &sum);
    return sum;
}

TEST(a_loops_bound_is_loaded_once_unless_the_kernel_writes_it) {
    assert_int_equal(on_gpu("for (var i = 0u; i < a[t]; i++) { sum += i * i; }").looped_loads, 0);
    assert_int_equal(on_gpu("for (var i = 0u; i < out[t]; i++) { out[i] = i; }").looped_loads, 1);
}

TEST(a_loop_checks_only_the_indices_that_do_not_move_evenly) {
    assert_int_equal(on_gpu("for (var i = a[t]; i < a[t + 1]; i++) { sum += a[i] * a[i + 1]; }").looped_checks, 0);
    assert_int_equal(on_gpu("for (var i = s; i > 0 && a[i * s] > 0; i -= 2) { sum++; }").looped_checks, 0);
    assert_int_equal(on_gpu("for (var i = t; i < u; i++) { sum += a[i / 4] >> (i % 4 * 8); }").looped_checks, 0);
    assert_int_equal(on_gpu("for (var i = t; i < u; i += 4) { sum += a[i / 4] ^ a[i / 4 + 1]; }").looped_checks, 0);
    assert_int_equal(on_gpu("for (var i = t; i + 1 < u; i++) { sum += a[i] * a[i + 1]; }").looped_checks, 0);
    assert_int_equal(on_gpu("for (var i = t; i < u; i += given.w) { sum += a[a[i]]; }").looped_checks, 1);
}

TEST(a_field_of_bits_that_is_known_to_fit_is_not_cut) {
    assert_int_equal(count(compile("out[t] = extractBits(u, t % 4 * 8, 8);").for_gpu, IR_MIN), 0);
    assert_int_equal(count(compile("out[t] = extractBits(u, t % 4 * 9, 8);").for_gpu, IR_MIN), 1);
}

TEST(a_split_reciprocal_gives_the_nearest_quotient_and_keeps_zeros_and_infinities) {
    uint64_t seed = 1;
    for (int i = 0; i < 100000; i++) {
        float divisor = (float)(test_random(&seed) % 32767 * 2 + 3) * (i % 2 ? 1 : -0x1p-20f), high, low;
        float x = i < 4 ? (float[]){0, -0.0f, INFINITY, -INFINITY}[i] : (float)(int32_t)test_random(&seed);
        assert_true(ir_split_reciprocal(divisor, &high, &low));
        assert_memory_equal(&(float){fmaf(x, high, x * low)}, &(float){x / divisor}, sizeof(float));
    }
    static const double refused[] = {0, 1, -0.25, 0x1.8p100, 0x1.8p-100, INFINITY, NAN};
    for (size_t i = 0; i < COUNT_OF(refused); i++)
        assert_false(ir_split_reciprocal(refused[i], &(float){0}, &(float){0}));
}

static bool has_irregular_counter(const char *loop) {
    const ir_kernel *kernel = compile(text_of(&arena, "var sum = 0u; %s out[t] = sum;", loop)).guarded;
    bool *marked = ARENA_NEW(&arena, bool, kernel->value_count);
    mark_irregular_counters(&arena, kernel, true, marked);
    return memchr(marked, true, kernel->value_count);
}

TEST(a_counter_is_irregular_if_it_is_a_float_or_may_overflow) {
    static const char *const irregular[] = {
        "for (var i = u; i < 5; i--) { sum++; }",
        "for (var i = u; 2 * i + 1 >= t && a[i] > 0; i += 3) { sum++; }",
        "for (var i = u64(u); i < 5; i--) { sum++; }",
        "var i = u; loop { sum++; i--; if i < 5 { continue; } break; }",
        "var i = u; var goes = true; while goes { sum++; i--; goes = i < 5; }",
        "var i = u; while i < 5 { i--; if a[i] > 0 { continue; } sum++; }",
        "for (var i = u; i < 0xffffffff; i += 4) { if i <= 12 { break; } sum++; }",
        "for (var i = u; i > 6; i += subgroupBroadcastFirst(2u)) { sum++; }",
        "for (var i = t; i != u; i++) { sum++; }",
        "for (var i = -s; i <= s; i++) { sum++; }",
        "for (var i = 0; i < s; i += 3) { sum++; }",
        "for (var i = t; i < u; i += 3) { sum++; }",
        "var i = 1; loop { sum++; i++; if i >= s { break; } }",
        "for (var x = 0f; x <= 1; x += 0.001) { sum++; }",
    };
    for (size_t i = 0; i < COUNT_OF(irregular); i++)
        if (!has_irregular_counter(irregular[i])) fail_msg("%s", irregular[i]);
    assert_false(has_irregular_counter("for (var i = 0; i < s; i++) { sum += a[i]; }"));
    assert_false(has_irregular_counter("for (var i = s; i > 0; i -= 4) { sum += a[i]; }"));
    assert_false(has_irregular_counter("for (var i = i32(t); i < 5000; i += 64) { sum += a[i]; }"));
    assert_false(has_irregular_counter("for (var i = t; i <= u; i += 64) { sum++; }"));
    assert_false(has_irregular_counter("for (var i = t; i < u % 999; i += 3) { sum++; }"));
    assert_false(has_irregular_counter("var j = u; for (var i = t; i < j; i++) { j--; sum += a[j]; }"));
    assert_false(has_irregular_counter("for (var i = t; i < u; i++) { if i > 5 { sum += a[i]; } }"));
}

TEST(a_counter_is_irregular_if_it_indexes_a_private_array_up_to_each_invocations_own_bound) {
    const char *start = "var row: array<u32, 99>; row[u] = 1; for (var i = 0u;";
    assert_true(has_irregular_counter(text_of(&arena, "%s i < a[t]; i++) { sum += row[i + 1]; }", start)));
    assert_false(has_irregular_counter(text_of(&arena, "%s i < u; i++) { sum += row[i + 1]; }", start)));
    assert_false(has_irregular_counter(text_of(&arena, "%s i < a[t]; i++) { sum += a[i + 1]; }", start)));
}

// Each reduction of a large angle rounds once.
static int count_reductions(const char *angle, const char *use) {
    const char *body = text_of(&arena, "let x = %s; out[t] = bitcast<u32>(%s);", angle, use);
    return count(ir_expand_math(&arena, compile(body).guarded, (ir_math_needs){0}), IR_ROUND);
}

TEST(an_angle_is_reduced_once_and_only_if_it_may_be_large) {
    assert_int_equal(count_reductions("f", "sin(x) * cos(x)"), 1);
    assert_int_equal(count_reductions("f", "sin(x) * cos(x * 2)"), 2);
    assert_int_equal(count_reductions("f32(u >> 8) / 16777216 * 6.28 - 3.14", "sin(x) * cos(x * 2)"), 0);
    assert_int_equal(count_reductions("fract(f) * 6.28 + atan2(f, 2)", "sin(x)"), 0);
    assert_int_equal(count_reductions("f32(u >> 8) / 1000", "sin(x)"), 1);
}

TEST(a_nest_of_loops_has_no_check_of_an_index_that_is_clamped_at_both_ends) {
    const char *nest = "for (var y = -s; y <= s; y++) { for (var x = -s; x <= s; x++) {";
    assert_int_equal(
        on_gpu(text_of(&arena, "%s sum += a[clamp(y, 0, s) * s + clamp(x, 0, s)]; } }", nest)).looped_checks, 0);
    assert_int_equal(on_gpu(text_of(&arena, "%s sum += a[clamp(y, 0, s) * s + min(x, s)]; } }", nest)).looped_checks,
                     1);
}

TEST(loads_that_do_not_depend_on_each_other_share_one_check) {
    const char *body = "sum = a[u] + a[u + 1] + a[u - 1] + a[u + t] + a[u + t + 1] + a[u + t - 1];";
    assert_int_equal(on_gpu(body).checks, 1); // the store's
}

TEST(a_short_loop_from_a_local_id_and_the_rounds_of_a_sort_are_unrolled_with_no_checks) {
    tally strided = on_gpu("for (var i = t; i < 250; i += 64) { sum += w[i / 4]; }");
    tally rounds = on_gpu("for (var by = 32u; by > 0; by /= 2) { workgroupBarrier();\n"
                          "  let low = 2 * (t / 2) - ((t / 2) & (by - 1)); sum = sum * sum + w[low] * w[low + by]; }");
    assert_int_equal(strided.loops + rounds.loops, 0);
    assert_int_equal(strided.checks + rounds.checks, 2); // the stores'
}

TEST(a_coarsened_kernel_does_the_same_on_any_grid) {
    compiled kernel = compile("var x = a[id.x + u];\n"
                              "switch x & 3 { case 0 { return; } case 1 { if x > 50 { x = a[x]; break; } x++; }\n"
                              "  default { if t > 9 { out[id.x] = 5; if x < 30 { return; } } } }\n"
                              "out[id.x] += x + id.x;");
    assert_true(kernel.factor > 1);
    for (uint32_t groups = 1; groups <= 11; groups++) {
        uint32_t expected[WORDS] = {0}, got[WORDS] = {0};
        interpret(&kernel, kernel.lowered, groups, groups, expected);
        interpret(&kernel, kernel.coarsened, groups, (groups + kernel.factor - 1) / kernel.factor, got);
        assert_memory_equal(got, expected, sizeof got);
        assert_memory_not_equal(got, (uint32_t[WORDS]){0}, sizeof got);
    }
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_index_that_is_provably_in_range_has_no_check),
        cmocka_unit_test(an_index_that_may_be_out_of_range_keeps_its_check),
        cmocka_unit_test(a_small_array_indexed_by_loop_counters_becomes_values),
        cmocka_unit_test(an_array_indexed_by_data_stays_in_memory),
        cmocka_unit_test(only_a_product_with_one_use_is_contracted),
        cmocka_unit_test(dead_code_goes_and_an_endless_loop_stays),
        cmocka_unit_test(a_uniform_is_loaded_before_the_loop_that_reads_it),
        cmocka_unit_test(values_that_jumps_carry_grow_in_proportion_to_the_source),
        cmocka_unit_test(only_reading_ones_own_element_and_then_writing_it_works_in_place),
        cmocka_unit_test(only_short_kernels_of_independent_invocations_are_coarsened),
        cmocka_unit_test(a_loops_bound_is_loaded_once_unless_the_kernel_writes_it),
        cmocka_unit_test(a_loop_checks_only_the_indices_that_do_not_move_evenly),
        cmocka_unit_test(a_field_of_bits_that_is_known_to_fit_is_not_cut),
        cmocka_unit_test(a_split_reciprocal_gives_the_nearest_quotient_and_keeps_zeros_and_infinities),
        cmocka_unit_test(a_counter_is_irregular_if_it_is_a_float_or_may_overflow),
        cmocka_unit_test(a_counter_is_irregular_if_it_indexes_a_private_array_up_to_each_invocations_own_bound),
        cmocka_unit_test(an_angle_is_reduced_once_and_only_if_it_may_be_large),
        cmocka_unit_test(a_nest_of_loops_has_no_check_of_an_index_that_is_clamped_at_both_ends),
        cmocka_unit_test(loads_that_do_not_depend_on_each_other_share_one_check),
        cmocka_unit_test(a_short_loop_from_a_local_id_and_the_rounds_of_a_sort_are_unrolled_with_no_checks),
        cmocka_unit_test(a_kernel_that_is_spared_its_zeros_never_sees_what_workgroup_memory_held),
        cmocka_unit_test(a_coarsened_kernel_does_the_same_on_any_grid),
    };
    int failed = RUN_TESTS(tests, argc, argv);
    arena_release(&arena);
    return failed;
}
