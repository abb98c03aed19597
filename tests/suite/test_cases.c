// What kernels mean. Each file in cases/ is a test, named for its promise, whose comments say what must happen:
//
//     put(7 / U(0));  //= 7        the next words given to put(), in the order in which they run
//     // bind data: 1 2 0*6        a variable's words, here with six zeros; they stay so, unless
//     // after data: 1 2 3 0*5     this says otherwise
//     // groups: 2 1 1             by default one
//     // set n: 4                  an override
//     // workgroup bytes: 65536    a device with fewer must refuse the kernel
//     // WebGPU leaves this open.  there the kernel need only run
//     // WebGPU refuses: words     there the kernel is refused, with these words
//
// A word is an integer, or an f32 if it has a point or is inf or nan. cases_prelude.wgsl has put() and the rest.
// Every case runs twice: with U(), I() and F() hiding their arguments from the compilers, and with them plain, so that
// folding and range analysis must give the same answers. The second time, uniforms travel by value.
#include <glob.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "support/kernels.h"

enum { MARGIN = 64, MAX_VARIABLES = 16 }; // MARGIN words of poison lie on each side of a binding
#define POISON 0xCDCDCDCDu

typedef struct word {
    uint32_t bits;
    bool any_nan;
    int line;
} word;

typedef LIST(word) words;

typedef struct variable {
    const char *name;
    words before, after;
} variable;

typedef struct test_case {
    const char *path;
    variable variables[MAX_VARIABLES]; // the first is put()'s
    size_t variable_count;
    LIST(plait_override) overrides;
    plait_grid grid;
    uint64_t workgroup_bytes;
    bool needs_ieee_754;
    const char *webgpu_refusal;
} test_case;

static void parse_words(char *list, int line, words *out) {
    char *rest = NULL;
    for (char *token = strtok_r(list, " ", &rest); token; token = strtok_r(NULL, " ", &rest)) {
        char *end = NULL;
        word parsed = {(uint32_t)strtoll(token, &end, 0), .line = line};
        if (*end && *end != '*') {
            float number = strtof(token, &end);
            memcpy(&parsed.bits, &number, sizeof number);
            parsed.any_nan = isnan(number);
        }
        long count = *end == '*' ? strtol(end + 1, &end, 10) : 1;
        if (*end) fail_msg("line %d: '%s' is not a word", line, token);
        while (count-- > 0) LIST_PUSH(&test_memory, out, parsed);
    }
}

static variable *variable_named(test_case *test, const char *name) {
    for (size_t i = 0; i < test->variable_count; i++)
        if (strcmp(test->variables[i].name, name) == 0) return &test->variables[i];
    assert_true(test->variable_count < MAX_VARIABLES);
    test->variables[test->variable_count].name = name;
    return &test->variables[test->variable_count++];
}

// What follows `prefix`, if the line starts with it.
static char *after_prefix(char *line, const char *prefix) {
    return strncmp(line, prefix, strlen(prefix)) == 0 ? line + strlen(prefix) : NULL;
}

static void parse_line(test_case *test, char *line, int number) {
    char *results = strstr(line, "//="), *values = line;
    if (results) parse_words(results + 3, number, &test->variables[0].after);
    if (strcmp(line, "// WebGPU leaves this open.") == 0) test->needs_ieee_754 = true;
    strsep(&values, ":");
    if (!values) return;
    const char *bound = after_prefix(line, "// bind "), *changed = after_prefix(line, "// after ");
    const char *set = after_prefix(line, "// set ");
    if (bound) parse_words(values, number, &variable_named(test, bound)->before);
    if (changed) parse_words(values, number, &variable_named(test, changed)->after);
    if (set) LIST_PUSH(&test_memory, &test->overrides, (plait_override){.name = set, .value = strtod(values, NULL)});
    if (strcmp(line, "// workgroup bytes") == 0) test->workgroup_bytes = strtoul(values, NULL, 10);
    if (strcmp(line, "// WebGPU refuses") == 0) test->webgpu_refusal = values + 1;
    if (strcmp(line, "// groups") == 0) {
        uint32_t *axes[] = {&test->grid.x, &test->grid.y, &test->grid.z};
        for (size_t i = 0; i < COUNT_OF(axes); i++) *axes[i] = (uint32_t)strtoul(values, &values, 10);
    }
}

static void parse_case(test_case *test) {
    variable *results = variable_named(test, "results");
    char *rest = read_source(test->path);
    for (int number = 1; rest; number++) parse_line(test, strsep(&rest, "\n"), number);
    size_t expected = 0;
    for (size_t i = 0; i < test->variable_count; i++) expected += test->variables[i].after.count;
    assert_int_not_equal(expected, 0);
    LIST_PUSH(&test_memory, &results->after, (word){.bits = POISON}); // nothing more is put
    for (size_t i = 0; i < results->after.count; i++) LIST_PUSH(&test_memory, &results->before, (word){.bits = POISON});
}

static bool is_uniform(const plait_kernel_info *info, const char *name) {
    for (size_t i = 0; i < info->binding_count; i++)
        if (strcmp(info->bindings[i]->name, name) == 0) return info->bindings[i]->access == PLAIT_UNIFORM;
    return false;
}

static plait_binding bind(const variable *bound, bool by_value) {
    size_t count = bound->before.count, size = (MARGIN + count + MARGIN) * sizeof(uint32_t);
    uint32_t *padded = memset(arena_allocate(&test_memory, size, 1), 0xCD, size);
    for (size_t i = 0; i < count; i++) padded[MARGIN + i] = bound->before.items[i].bits;
    if (by_value) return (plait_binding)INPUT(bound->name, padded + MARGIN, count);
    plait_binding binding = {.name = bound->name,
                             .range = plait_bytes(MARGIN * sizeof *padded, count * sizeof *padded)};
    assert_ok(plait_buffer_create(device, &(plait_buffer_desc){.size = size, .data = padded}, &binding.buffer));
    return binding;
}

static int count_wrong_words(const test_case *test, const variable *bound, plait_buffer buffer) {
    const words *expected = bound->after.count ? &bound->after : &bound->before;
    assert_int_equal(expected->count, bound->before.count);
    size_t count = MARGIN + expected->count + MARGIN;
    uint32_t *got = ARENA_NEW(&test_memory, uint32_t, count);
    assert_ok(plait_buffer_read(device, buffer, 0, got, count * sizeof *got));
    int wrong = 0;
    for (size_t i = 0; i < count; i++) {
        word wanted = i - MARGIN < expected->count ? expected->items[i - MARGIN] : (word){.bits = POISON};
        if (got[i] == wanted.bits || (wanted.any_nan && (got[i] & 0x7FFFFFFF) > 0x7F800000) || wrong++ >= 10) continue;
        print_error("%s:%d: word %d of %s is %d (0x%08x), not %d (0x%08x)\n", test->path, wanted.line, (int)i - MARGIN,
                    bound->name, (int)got[i], got[i], (int)wanted.bits, wanted.bits);
    }
    return wrong;
}

// As the tests' stand-in for Vulkan's loader can make a device seem.
static bool has_no_optional_features(void) {
    return device_is("vulkan") && !(device_info->features & PLAIT_FEATURE_F64);
}

static void run_case(const test_case *test, bool hidden) {
    const char *source = text_of(&test_memory, "%s%s%s zero: u32;", read_source(test->path),
                                 read_source("tests/suite/cases_prelude.wgsl"),
                                 hidden ? "@group(3) @binding(1) var<storage>" : "var<private>");
    plait_kernel_desc desc = {.wgsl = source,
                              .name = test->path,
                              .overrides = test->overrides.items,
                              .override_count = test->overrides.count};
    plait_binding bindings[MAX_VARIABLES + 1];
    plait_dispatch_desc dispatch = {.bindings = bindings, .binding_count = test->variable_count, .grid = test->grid};
    const plait_kernel_info *info = NULL;
    if (test->workgroup_bytes > device_info->limits.max_workgroup_bytes) {
        assert_fails(plait_kernel_create(device, &desc, &dispatch.kernel), PLAIT_ERROR_LIMIT, "max_workgroup_bytes");
        return;
    }
    if (test->webgpu_refusal && device_is("webgpu")) {
        assert_fails(plait_kernel_create(device, &desc, &dispatch.kernel), PLAIT_ERROR_UNSUPPORTED,
                     test->webgpu_refusal);
        return;
    }
    plait_status status = plait_kernel_create(device, &desc, &dispatch.kernel);
    if (status == PLAIT_ERROR_UNSUPPORTED && has_no_optional_features()) {
        assert_contains(plait_last_error(), "which device 'vulkan' lacks");
        return;
    }
    assert_ok(status);
    assert_ok(plait_kernel_get_info(device, dispatch.kernel, &info));
    for (size_t i = 0; i < test->variable_count; i++)
        bindings[i] = bind(&test->variables[i], !hidden && is_uniform(info, test->variables[i].name));
    if (hidden) {
        bindings[dispatch.binding_count++] = bind(&(variable){"zero", .before = {&(word){0}, 1, 1}}, false);
    }
    assert_ok(plait_dispatch(device, &dispatch));
    assert_ok(plait_wait(device, PLAIT_FOREVER));
    if (test->needs_ieee_754 && !(device_info->features & PLAIT_FEATURE_IEEE_754)) return;
    int wrong = 0;
    for (size_t i = 0; i < test->variable_count; i++)
        if (bindings[i].buffer.id) wrong += count_wrong_words(test, &test->variables[i], bindings[i].buffer);
    if (wrong) fail_msg("%d words are wrong with %s values", wrong, hidden ? "hidden" : "plain");
}

static void check_case(void **state) {
    test_case test = {.path = *state, .grid = plait_groups(1, 1, 1)};
    parse_case(&test);
    run_case(&test, true);
    run_case(&test, false);
}

int main(int argc, char **argv) {
    glob_t found;
    if (glob(PLAIT_SOURCE_DIR "/tests/suite/cases/*.wgsl", 0, NULL, &found) != 0) return 1;
    struct CMUnitTest *tests = ARENA_NEW(&test_memory, struct CMUnitTest, found.gl_pathc);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        char *path = found.gl_pathv[i] + sizeof PLAIT_SOURCE_DIR, *name = strrchr(path, '/') + 1;
        tests[i] =
            (struct CMUnitTest){arena_copy(&test_memory, name, strcspn(name, ".")), check_case, .initial_state = path};
    }
    int failed = run_on_every_device(tests, found.gl_pathc, argc > 1 ? argv[1] : NULL);
    globfree(&found);
    return failed;
}
