// Parsing the command line.
#include "options.h"

#include <getopt.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "number.h"

enum { MAX_REPEAT = 100000000, FIRST_CODE = 256 }; // getopt's own codes are below FIRST_CODE

static const struct {
    const char *name, *takes, *example;
} specs[OPTION_COUNT] = {
    [OPTION_SET] = {"set", "NAME=VALUE", "width=256"},
    [OPTION_IN] = {"in", "VAR=PATH", "a=a.npy"},
    [OPTION_VALUE] = {"value", "VAR[.MEMBER]=NUMBER", "params.gain=2.5"},
    [OPTION_ZEROS] = {"zeros", "VAR=COUNT, with a whole COUNT from 0", "out=1024"},
    [OPTION_LENGTH] = {"length", "VAR=COUNT, with a whole COUNT from 0", "a=1024"},
    [OPTION_OUT] = {"out", "VAR=PATH", "out=out.npy"},
    [OPTION_HELP] = {"help", NULL, NULL},
    [OPTION_VERSION] = {"version", NULL, NULL},
    [OPTION_JSON] = {"json", NULL, NULL},
    [OPTION_STRICT] = {"strict", NULL, NULL},
    [OPTION_FIND_NAN] = {"find-nan", NULL, NULL},
    [OPTION_TO] = {"to", "ir, cuda, c, wgsl or spirv", "cuda"},
    [OPTION_ENTRY] = {"entry", "the name of an entry point", "main"},
    [OPTION_DEVICE] = {"device", "a name that `plait devices` lists, gpu or auto", "cpu"},
    [OPTION_GROUPS] = {"groups", "X[,Y[,Z]], whole numbers from 0 to 4294967295", "64,64"},
    [OPTION_REPEAT] = {"repeat", "a whole number from 1 to 100000000", "100"},
    [OPTION_TIMEOUT] = {"timeout", "a number of seconds above 0", "2.5"},
    [OPTION_TRACE] = {"trace", "the path of a file to write", "trace.json"},
    [OPTION_SEED] = {"seed", "a whole number from 0 to 4294967295", "7"},
    [OPTION_CASE] = {"case", "a whole number from 0 to 4294967295", "4"},
    [OPTION_CASES] = {"cases", "a whole number from 1 to 100000000", "100"},
    [OPTION_TOLERANCE] = {"tolerance", "a finite number from 0", "1e-3"},
    [OPTION_SAVE] = {"save", "the path of a folder", "smallest"},
    [OPTION_ONLY] = {"only", "names of checks or patterns, between commas", "'op/*/f32,library/*'"},
};

const char *option_name(option_kind kind) {
    return specs[kind].name;
}

static _Noreturn void fail_value(option_kind kind, const char *problem) {
    fail_usage("--%s takes %s, %s. Fix: write it like --%s %s.", specs[kind].name, specs[kind].takes, problem,
               specs[kind].name, specs[kind].example);
}

static bool are_numbers(const char *list) {
    for (char *rest = format("%s", list); rest;)
        if (!number_parse(strsep(&rest, ","), &(number){0})) return false;
    return true;
}

static bool add_assignment(options *given, option_kind kind, const char *value) {
    const char *equals = strchr(value, '=');
    if (!equals || equals == value || !equals[1]) return false;
    assignment *added = &given->assignments[given->assignment_count++];
    *added = (assignment){kind, format("%.*s", (int)(equals - value), value), equals + 1,
                          format("--%s %s", specs[kind].name, value), 0};
    for (const assignment *earlier = given->assignments; earlier < added; earlier++) {
        bool both_fill =
            !((1 << kind | 1 << earlier->kind) & ~(1 << OPTION_IN | 1 << OPTION_ZEROS | 1 << OPTION_LENGTH));
        if ((earlier->kind == kind || both_fill) && strcmp(earlier->name, added->name) == 0)
            fail_usage("'%s' is given twice, by %s and %s. Fix: drop one of them.", added->name, earlier->typed,
                       added->typed);
    }
    switch (kind) {
    case OPTION_SET: return number_parse(added->value, &(number){0});
    case OPTION_VALUE: return are_numbers(added->value);
    case OPTION_LENGTH:
    case OPTION_ZEROS: return number_parse_whole(added->value, 0, UINT64_MAX, &added->count);
    default: return true;
    }
}

static bool set_grid(options *given, const char *value) {
    uint64_t counts[3] = {1, 1, 1};
    char *rest = format("%s", value);
    for (size_t axis = 0; axis < 3 && rest; axis++)
        if (!number_parse_whole(strsep(&rest, ","), 0, UINT32_MAX, &counts[axis])) return false;
    given->grid = plait_groups((uint32_t)counts[0], (uint32_t)counts[1], (uint32_t)counts[2]);
    return !rest;
}

static bool set_language(options *given, const char *value) {
    static const char *const names[] = {[PLAIT_LANGUAGE_IR] = "ir",
                                        [PLAIT_LANGUAGE_CUDA] = "cuda",
                                        [PLAIT_LANGUAGE_C] = "c",
                                        [PLAIT_LANGUAGE_WGSL] = "wgsl",
                                        [PLAIT_LANGUAGE_SPIRV] = "spirv"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (strcmp(value, names[i]) != 0) continue;
        given->language = (plait_language)i;
        return given->has_language = true;
    }
    return false;
}

static bool set_timeout(options *given, const char *value) {
    number seconds;
    bool parsed = number_parse(value, &seconds);
    given->timeout_seconds = seconds.value;
    return parsed && given->timeout_seconds > 0;
}

static bool set_tolerance(options *given, const char *value) {
    number tolerance;
    bool parsed = number_parse(value, &tolerance);
    given->tolerance = plait_value_of(tolerance.value);
    return parsed && tolerance.value >= 0 && isfinite(tolerance.value);
}

static bool set_option(options *given, option_kind kind, const char *value) {
    given->typed[kind] = specs[kind].takes ? value : "";
    switch (kind) {
    case OPTION_JSON: return given->json = true;
    case OPTION_STRICT: return given->strict = true;
    case OPTION_FIND_NAN: return given->finds_nan = true;
    case OPTION_TO: return set_language(given, value);
    case OPTION_ENTRY: given->entry = value; return value[0];
    case OPTION_DEVICE: given->device = value; return value[0];
    case OPTION_TRACE: given->trace = value; return value[0];
    case OPTION_GROUPS: return set_grid(given, value);
    case OPTION_REPEAT: return number_parse_whole(value, 1, MAX_REPEAT, &given->repeat);
    case OPTION_TIMEOUT: return set_timeout(given, value);
    case OPTION_SEED: return number_parse_whole(value, 0, UINT32_MAX, &given->seed);
    case OPTION_CASE: return number_parse_whole(value, 0, UINT32_MAX, &given->first_case);
    case OPTION_CASES: return number_parse_whole(value, 1, MAX_REPEAT, &given->case_count);
    case OPTION_TOLERANCE: return set_tolerance(given, value);
    case OPTION_SAVE: given->save = value; return value[0];
    case OPTION_ONLY: given->only = value; return value[0];
    default: return add_assignment(given, kind, value);
    }
}

static void set_file(options *given, const command *chosen, const char *word) {
    if (!chosen->takes_file || given->file)
        fail_usage("`plait %s` takes %s, and '%s' is one too many. Fix: drop it, or put its option before it; see "
                   "`plait %s --help`.",
                   chosen->name, chosen->takes_file ? "one file" : "no file", word, chosen->name);
    given->file = word;
}

// getopt_long() with those of the options whose bits are set, and --help. The '+' stops it at each argument that is no
// option, and the caller takes that one and goes on. C libraries agree on that mode; they differ in how they reorder
// arguments, and in what POSIXLY_CORRECT does to that.
static int next_code(uint32_t accepted, int count, char **arguments) {
    struct option table[OPTION_COUNT + 1] = {0};
    for (int kind = 0, size = 0; kind < OPTION_COUNT; kind++)
        if (kind == OPTION_HELP || accepted >> kind & 1)
            table[size++] = (struct option){specs[kind].name, specs[kind].takes != NULL, NULL, FIRST_CODE + kind};
    opterr = 0;
    int code = getopt_long(count, arguments, "+h", table, NULL);
    return code == 'h' ? FIRST_CODE + OPTION_HELP : code;
}

option_kind options_parse_leading(int count, char **arguments) {
    int code = next_code(1 << OPTION_VERSION, count, arguments);
    if (code == '?')
        fail_usage("'%s' is not a command. Fix: put the command before its options; see `plait --help`.", arguments[1]);
    return code == -1 ? OPTION_COUNT : (option_kind)(code - FIRST_CODE);
}

// getopt_long() leaves a known long option's code in `optopt`, whether its value is missing or is one too many.
static _Noreturn void fail_option(const command *chosen, const char *word) {
    if (word[1] != '-' || optopt < FIRST_CODE)
        fail_usage("`plait %s` has no option %s. Fix: see `plait %s --help` for those that it has.", chosen->name, word,
                   chosen->name);
    option_kind kind = optopt - FIRST_CODE;
    if (specs[kind].takes) fail_value(kind, "and nothing follows it");
    fail_usage("--%s takes no value. Fix: write it alone.", specs[kind].name);
}

options options_parse(const command *chosen, int count, char **arguments) {
    options given = {.assignments = keep((size_t)count, sizeof(assignment))};
    for (optind++; optind < count && strcmp(arguments[optind], "--") != 0;) {
        const char *word = arguments[optind];
        int code = next_code(chosen->options, count, arguments);
        if (code == FIRST_CODE + OPTION_HELP) {
            fputs(chosen->help, stdout);
            flush_results();
            quit(EXIT_SUCCESS);
        }
        if (code == '?') fail_option(chosen, word);
        if (code == -1)
            set_file(&given, chosen, arguments[optind++]);
        else if (!set_option(&given, code - FIRST_CODE, optarg))
            fail_value(code - FIRST_CODE, format("not '%s'", optarg));
    }
    for (int i = optind + 1; i < count; i++) set_file(&given, chosen, arguments[i]); // those after "--"
    if (chosen->takes_file && !chosen->may_lack_file && !given.file)
        fail_usage("`plait %s` needs a WGSL file. Fix: write `plait %s FILE`; see `plait %s --help`.", chosen->name,
                   chosen->name, chosen->name);
    if (chosen->options >> OPTION_TO & 1 && !given.has_language) fail_value(OPTION_TO, "and is required");
    return given;
}
