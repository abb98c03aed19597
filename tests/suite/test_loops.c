// A loop runs as often as WGSL says, wherever its counter starts and whichever way it moves. Compilers that unroll a
// loop have got that wrong near the ends of the counter's type.
#include <inttypes.h>

#include "support/kernels.h"

enum { INVOCATIONS = 64, MAX_TRIPS = 70, FIXED_BOUND = 5, STEP_COUNT = 8, FORM_COUNT = 8, FIRST_UNTESTED = 6 };
enum { LOOP_COUNT = STEP_COUNT * FORM_COUNT };

typedef struct counter_type {
    const char *name;
    uint64_t mask;
    bool is_signed;
} counter_type;

typedef struct loop_data {
    uint64_t start, bound, step;
} loop_data;

typedef enum comparison { LESS, AT_MOST, GREATER, AT_LEAST, OTHER, COMPARISON_COUNT } comparison;

static const char *const signs[] = {"<", "<=", ">", ">=", "!="};

// Each takes the comparison and the step. Those from FIRST_UNTESTED on do not test before the first iteration.
static const char *const forms[FORM_COUNT] = {
    "for (; i %s 5; i += %s) { note(i); }",
    "for (; i %s bound; i += %s) { note(i); }",
    "for (; i %s bound; i += step) { note(i); _ = %s; }",
    "while i %s bound { let now = i; i += %s; if now == step { note(now); continue; } note(now); }",
    "for (; i %s bound && limit > 0; i += %s) { note(i); }",
    "for (; i %s bound; i += %s) { note(i + T(zeros[u32(i) - u32(start)])); }",
    "loop { let next = i + %2$s; note(i); i = next; if !(next %1$s bound) { break; } }",
    "var goes = true; while goes { note(i); i += %2$s; goes = i %1$s bound; }",
};

static bool compare(const counter_type *type, comparison how, uint64_t x, uint64_t y) {
    uint64_t sign = type->is_signed ? type->mask / 2 + 1 : 0;
    x ^= sign, y ^= sign;
    return (bool[]){(x < y), (x <= y), (x > y), (x >= y), (x != y)}[how];
}

// False if it runs too many iterations.
static bool simulate(const counter_type *type, comparison how, loop_data loop, bool tests_first, uint32_t *out_hash) {
    uint32_t trips = 0;
    *out_hash = 0;
    for (uint64_t i = loop.start; (compare(type, how, i, loop.bound) || !(trips || tests_first)) && trips <= MAX_TRIPS;
         trips++) {
        *out_hash = *out_hash * 31 + (uint32_t)i + 1;
        i = (i + loop.step) & type->mask;
    }
    return trips <= MAX_TRIPS;
}

// Some steps from zero, or from the middle of the type's bits.
static uint64_t near_an_end(const counter_type *type, uint64_t step, uint64_t *seed) {
    uint64_t end = test_random(seed) % 2 * (type->mask / 2 + 1);
    return (end + (test_random(seed) % 121 - UINT64_C(60)) * step + test_random(seed) % 15 - 7) & type->mask;
}

static const char *write_kernel(const counter_type *type, comparison how, const uint64_t *steps) {
    text source = {.arena = &test_memory};
    text_format(&source,
                "alias T = %s; @group(0) @binding(0) var<storage> given: array<vec2u>;\n"
                "@group(0) @binding(1) var<storage, read_write> hashes: array<u32>;\n"
                "@group(0) @binding(2) var<storage> zeros: array<u32>;\n"
                "var<private> hash: u32; fn note(i: T) { hash = hash * 31 + u32(i) + 1; }\n"
                "fn fetch(at: u32) -> T { return bitcast<T>(given[at]%s); }\n"
                "@compute @workgroup_size(%d) fn main(@builtin(local_invocation_index) t: u32) {\n"
                "let limit = arrayLength(&hashes);\n",
                type->name, type->mask > UINT32_MAX ? "" : ".x", INVOCATIONS);
    for (int loop = 0; loop < LOOP_COUNT; loop++) {
        uint64_t step = steps[loop % STEP_COUNT];
        const char *literal = type->mask > UINT32_MAX
                                  ? text_of(&test_memory, "bitcast<T>(vec2u(%" PRIu32 ", %" PRIu32 "))", (uint32_t)step,
                                            (uint32_t)(step >> 32))
                                  : text_of(&test_memory, "bitcast<T>(%" PRIu64 "u)", step);
        text_format(&source, "{ let at = t * %d + %d; var i = fetch(at * 3); let bound = fetch(at * 3 + 1);",
                    LOOP_COUNT, loop);
        text_format(&source, " let start = i; let step = fetch(at * 3 + 2); hash = 0;\n");
        text_format(&source, forms[loop / STEP_COUNT], signs[how], literal);
        text_format(&source, " hashes[at] = hash; }\n");
    }
    text_format(&source, "}");
    return source.bytes;
}

static int count_wrong_loops(const counter_type *type, comparison how) {
    static loop_data given[INVOCATIONS * LOOP_COUNT];
    static uint32_t expected[COUNT_OF(given)], got[COUNT_OF(given)];
    static const uint32_t zeros[3 * MAX_TRIPS];
    uint64_t large = type->mask / 32 + 6, seed = 1;
    const uint64_t steps[STEP_COUNT] = {1,     type->mask,          3,         type->mask - 2,
                                        large, -large & type->mask, large - 5, (5 - large) & type->mask};
    for (size_t i = 0; i < COUNT_OF(given); i++) {
        loop_data *loop = &given[i];
        loop->step = steps[i % STEP_COUNT];
        do {
            loop->start = near_an_end(type, loop->step, &seed);
            loop->bound = i % LOOP_COUNT < STEP_COUNT ? FIXED_BOUND : near_an_end(type, loop->step, &seed);
        } while (!simulate(type, how, *loop, i % LOOP_COUNT / STEP_COUNT < FIRST_UNTESTED, &expected[i]) ||
                 (i / LOOP_COUNT % 4 && !compare(type, how, loop->start, loop->bound))); // most start within the bound
    }
    plait_kernel_desc kernel = {.wgsl = write_kernel(type, how, steps)};
    assert_ok(RUN_KERNEL(device, &kernel, plait_groups(1, 1, 1), INPUT("given", given, COUNT_OF(given)),
                         IN_OUT("hashes", got, COUNT_OF(got)), INPUT("zeros", zeros, COUNT_OF(zeros))));
    int wrong = 0;
    for (size_t loop = 0; loop < LOOP_COUNT; loop++) {
        size_t i = loop;
        while (i < COUNT_OF(given) && got[i] == expected[i]) i += LOOP_COUNT;
        if (i >= COUNT_OF(given)) continue;
        print_error("%s in form %zu, from %#" PRIx64 " by %#" PRIx64 " while %s %#" PRIx64 "\n", type->name,
                    loop / STEP_COUNT, given[i].start, given[i].step, signs[how], given[i].bound);
        wrong++;
    }
    return wrong;
}

// A device that is no GPU gets one comparison for each direction.
static void check_width(const char *signed_name, const char *unsigned_name, uint64_t mask) {
    int wrong = 0;
    for (comparison how = 0; how < COMPARISON_COUNT; how += device_info->is_gpu ? 1 : AT_LEAST)
        wrong += count_wrong_loops(&(counter_type){signed_name, mask, true}, how) +
                 count_wrong_loops(&(counter_type){unsigned_name, mask, false}, how);
    assert_int_equal(wrong, 0);
}

TEST(a_counter_of_32_bits_may_wrap_round) {
    check_width("i32", "u32", UINT32_MAX);
}

TEST(a_counter_of_64_bits_may_wrap_round) {
    if (device_info->features & PLAIT_FEATURE_INT64) check_width("i64", "u64", UINT64_MAX);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_counter_of_32_bits_may_wrap_round),
        cmocka_unit_test(a_counter_of_64_bits_may_wrap_round),
    };
    return RUN_ON_EVERY_DEVICE(tests, argc, argv);
}
