// Functions that are too large to inline mean what inlined ones do.
#include <string.h>

#include "support/kernels.h"

// The source of calls.wgsl for one entry point, with so many calls that never run that none of the others is inlined.
static const plait_kernel_desc *kernel_of(const char *entry, const char *calls) {
    text source = {.arena = &test_memory};
    const char *rest = read_source("tests/suite/calls.wgsl");
    for (const char *bulk; (bulk = strstr(rest, "BULK")); rest = bulk + strlen("BULK")) {
        text_append(&source, rest, (size_t)(bulk - rest));
        for (int i = 0; i < 100; i++) text_format(&source, "{}");
    }
    text_format(&source, "%s fn spend_budget() { if false { var a = 0u; var b = 0u; var row: Row; ", rest);
    for (int i = 0; i < 300; i++) text_format(&source, "%s", calls);
    text_format(&source, "} }");
    plait_kernel_desc desc = {.wgsl = source.bytes, .name = "calls.wgsl", .entry = entry};

    char *code = NULL;
    assert_ok(plait_source_emit(&desc, PLAIT_LANGUAGE_IR, &code));
    size_t wanted = 0, made = 0;
    for (const char *at = calls; (at = strchr(at, ';')); at++) wanted++;
    for (const char *at = code; (at = strstr(at, "function ^")); at++) made++;
    plait_text_free(code);
    assert_in_range(made, wanted, 12);
    return arena_copy(&test_memory, &desc, sizeof desc);
}

#define ONE_GROUP plait_groups(1, 1, 1)
#define assert_words(got, ...) assert_memory_equal(got, ((uint32_t[]){__VA_ARGS__}), sizeof(got))

TEST(values_go_in_and_out_and_locals_start_anew) {
    uint32_t out[4] = {2};
    uint16_t narrow[2] = {0x7C01}; // a signalling NaN, whose bits a conversion would change
    const char *calls = "_ = mirror(Pair(), 0); _ = fresh_each_time(0); _ = same(0);";
    assert_ok(
        RUN_KERNEL(device, kernel_of("values", calls), ONE_GROUP, IN_OUT("out", out, 4), IN_OUT("narrow", narrow, 2)));
    assert_words(out, 21, 83, 1, 10);
    assert_int_equal(narrow[1], 0x7C01);
}

TEST(a_pointer_reaches_its_own_variable_and_nothing_out_of_range) {
    uint32_t out[4] = {2}, halves[8] = {0}, factor = 10;
    const plait_kernel_desc *kernel = kernel_of("pointers", "_ = exchange(&a, &b); add_to(&halves.first, 0);");
    assert_ok(RUN_KERNEL(device, kernel, ONE_GROUP, IN_OUT("out", out, 4), IN_OUT("halves", halves, 8),
                         INPUT("factor", &factor, 1)));
    assert_words(out, 2, 21, 0, 11);
    assert_words(halves, 0, 0, 41, 0, 0, 0, 0, 91);
}

TEST(large_arrays_pass_by_value_and_by_pointer) {
    uint32_t out[4] = {0};
    assert_ok(
        RUN_KERNEL(device, kernel_of("large", "bump(&row, 0); _ = reversed(row);"), ONE_GROUP, IN_OUT("out", out, 4)));
    assert_words(out, 20, 708, 16, 216);
}

TEST(a_pointer_that_is_copied_reaches_nothing_out_of_range) {
    uint32_t out[4] = {1};
    const plait_kernel_desc *kernel = kernel_of("guarded", "_ = exchange(&a, &b); bump(&row, 0);");
    assert_ok(RUN_KERNEL(device, kernel, ONE_GROUP, IN_OUT("out", out, 4)));
    assert_words(out, 2202, 0, 102, 10);
}

TEST(only_the_invocations_that_call_run_the_function) {
    static const uint32_t seeds[] = {0, 1, 4, 13};
    uint32_t out[40] = {0};
    assert_ok(RUN_KERNEL(device, kernel_of("diverging", "_ = next();"), ONE_GROUP, IN_OUT("out", out, 40)));
    assert_int_equal(out[0], 10 * (1 + 5 + 18));
    for (int i = 1; i < 40; i++) assert_int_equal(out[i], seeds[i % 4]);
}

static void hear(const plait_message *message, void *heard) {
    text_format(heard, "%u says %s", message->global_id[0], message->text);
}

TEST(printf_in_a_function_names_its_invocation) {
    text heard = {.arena = &test_memory};
    plait_dispatch_desc dispatch = {.source = kernel_of("printing", "say(0);"), .grid = plait_groups(2, 1, 1)};
    assert_ok(plait_print_listen(device, &(plait_print_desc){.on_message = hear, .user = &heard}));
    assert_ok(plait_dispatch(device, &dispatch));
    assert_ok(plait_wait(device, PLAIT_FOREVER));
    assert_ok(plait_print_listen(device, NULL));
    assert_string_equal(heard.bytes, "3 says 7;3 says 8;");
}

TEST(findings_and_profilers_point_into_the_function) {
    const plait_kernel_desc *kernel = kernel_of("faulty", "_ = read(0);");
    uint32_t line = 1, out[4] = {1};
    for (const char *at = strstr(kernel->wgsl, "the bad index"); at >= kernel->wgsl; at--) line += *at == '\n';
    char *code = NULL;
    assert_ok(plait_source_emit(kernel, PLAIT_LANGUAGE_CUDA, &code));
    const char *marked = strstr(code, text_of(&test_memory, "#line %u\n", line));
    assert_true(marked > strstr(code, "__noinline__") && marked < strstr(code, "__global__"));
    plait_text_free(code);

    bool has_findings = device_info->features & PLAIT_FEATURE_FINDINGS;
    if (has_findings) assert_ok(plait_findings_enable(device, PLAIT_FINDING_INDEX));
    assert_ok(RUN_KERNEL(device, kernel, ONE_GROUP, IN_OUT("out", out, 4)));
    assert_int_equal(out[0], 0);
    if (!has_findings) return;
    const plait_finding_list *found = NULL;
    assert_ok(plait_findings_take(device, &found));
    assert_int_equal(found->count, 1);
    assert_int_equal(found->findings[0]->site->line, line);
    plait_finding_list_free(found);
}

TEST(the_default_grid_covers_what_a_function_writes) {
    uint32_t out[100] = {0};
    assert_ok(RUN_KERNEL(device, kernel_of("elementwise", "write(0, 0);"), (plait_grid){0}, IN_OUT("out", out, 100)));
    for (uint32_t i = 0; i < 100; i++) assert_int_equal(out[i], i / 2);
}

// Inlined, it would be 2^40 calls, of which each invocation makes one chain.
TEST(forty_levels_of_calls_that_double_run) {
    text source = {.arena = &test_memory};
    text_format(&source, "@group(0) @binding(0) var<storage, read_write> out: array<u32>;"
                         "@compute @workgroup_size(4) fn main(@builtin(global_invocation_id) id: vec3u) {"
                         "  out[id.x] = f40(id.x, 0); }"
                         "fn f0(x: u32, sum: u32) -> u32 { return sum; }");
    for (int level = 1; level <= 40; level++)
        text_format(&source,
                    "fn f%d(x: u32, sum: u32) -> u32 {"
                    "  if x %% 2 == 0 { return f%d(x / 2, sum) + 1; } return f%d(x / 2, sum + 100); }",
                    level, level - 1, level - 1);
    uint32_t out[4] = {0};
    plait_status status =
        RUN_KERNEL(device, &(plait_kernel_desc){.wgsl = source.bytes}, (plait_grid){0}, IN_OUT("out", out, 4));
    if (device_is("webgpu") || device_is("vulkan"))
        return assert_fails(status, PLAIT_ERROR_LIMIT, "driver inlines every call");
    assert_ok(status);
    assert_words(out, 40, 139, 139, 238);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(values_go_in_and_out_and_locals_start_anew),
        cmocka_unit_test(a_pointer_reaches_its_own_variable_and_nothing_out_of_range),
        cmocka_unit_test(large_arrays_pass_by_value_and_by_pointer),
        cmocka_unit_test(a_pointer_that_is_copied_reaches_nothing_out_of_range),
        cmocka_unit_test(only_the_invocations_that_call_run_the_function),
        cmocka_unit_test(printf_in_a_function_names_its_invocation),
        cmocka_unit_test(findings_and_profilers_point_into_the_function),
        cmocka_unit_test(the_default_grid_covers_what_a_function_writes),
        cmocka_unit_test(forty_levels_of_calls_that_double_run),
    };
    return RUN_ON_EVERY_DEVICE(tests, argc, argv);
}
