// `plait conform`: its options, and what its two reports share.
#include "conform.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "commands.h"

enum {
    FORMAT_VERSION = 1,
    FOR_BOTH = 1 << OPTION_DEVICE | 1 << OPTION_JSON | 1 << OPTION_SEED,
    FOR_A_DEVICE = 1 << OPTION_ONLY,
    FOR_A_FILE = 1 << OPTION_IN | 1 << OPTION_ZEROS | 1 << OPTION_LENGTH | 1 << OPTION_VALUE | 1 << OPTION_SET |
                 1 << OPTION_ENTRY | 1 << OPTION_GROUPS | 1 << OPTION_TIMEOUT | 1 << OPTION_STRICT | 1 << OPTION_CASE |
                 1 << OPTION_CASES | 1 << OPTION_TOLERANCE | 1 << OPTION_SAVE,
};

void report_open_json(const char *kind, const options *given) {
    json_open(&json_out, NULL, '{');
    json_string(&json_out, "format", kind);
    json_integer(&json_out, "format_version", FORMAT_VERSION);
    json_string(&json_out, "plait", plait_version());
    json_integer(&json_out, "seed", given->seed);
}

void report_device_json(const plait_device_info *device) {
    json_open(&json_out, "device", '{');
    json_string(&json_out, "name", device->name);
    json_string(&json_out, "backend", device->backend);
    json_string(&json_out, "description", device->description);
    json_string(&json_out, "driver", device->version);
    json_integer(&json_out, "max_workgroup_invocations", device->limits.max_workgroup_invocations);
    json_close(&json_out, '}');
}

void report_number_json(const char *key, double value) {
    json_literal(&json_out, key, isfinite(value) ? format("%.6g", value) : "null");
}

static void print_quoted(FILE *stream, const char *word) {
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_+-=:,./@";
    bool is_plain = word[0] && !word[strspn(word, plain)];
    if (!is_plain) fputc('\'', stream);
    for (const char *at = word; *at; at++) *at == '\'' ? fputs("'\\''", stream) : fputc(*at, stream);
    if (!is_plain) fputc('\'', stream);
}

// The settings are those that decide what code runs. A line that names its device needs no PLAIT_DEVICE, and the cache
// changes no result.
text *shell_line_begin(const char *command_name) {
    static const char *const settings[] = {"PLAIT_CC",      "PLAIT_CPU",   "PLAIT_VECTOR_BITS",
                                           "PLAIT_THREADS", "PLAIT_NVRTC", "PLAIT_OPS",
                                           "PLAIT_VULKAN",  "PLAIT_WGPU",  "VK_ICD_FILENAMES"};
    text *line = text_begin();
    for (size_t i = 0; i < COUNT_OF(settings); i++) {
        const char *value = getenv(settings[i]);
        if (!value) continue;
        fprintf(line->stream, "%s=", settings[i]);
        print_quoted(line->stream, value);
        fputc(' ', line->stream);
    }
    print_quoted(line->stream, program_path);
    shell_line_add(line, command_name);
    return line;
}

void shell_line_add(text *line, const char *word) {
    fputc(' ', line->stream);
    print_quoted(line->stream, word);
}

void shell_line_add_option(text *line, option_kind kind, const char *value) {
    if (!value) return;
    fprintf(line->stream, " --%s", option_name(kind));
    if (value[0]) shell_line_add(line, value);
}

static void conform(const options *given) {
    for (option_kind kind = 0; kind < OPTION_COUNT; kind++) {
        if (!given->typed[kind] || !((given->file ? FOR_A_DEVICE : FOR_A_FILE) >> kind & 1)) continue;
        fail_usage("--%s is for `plait conform` with %s file. Fix: drop it, or %s the file.", option_name(kind),
                   given->file ? "no" : "a", given->file ? "drop" : "name");
    }
    if (given->file ? conform_kernel(given) : conform_device(given)) return;
    flush_results();
    quit(EXIT_FAILURE);
}

const command conform_command = {
    .name = "conform",
    .summary = "check that devices agree on a kernel, or certify a device",
    .help =
        "usage: plait conform FILE [OPTIONS]\n"
        "       plait conform [--device D] [--only PATTERNS] [--seed N] [--json]\n\n"
        "With a file, runs the kernel on each device, on seeded and edge inputs, with zeroed and poisoned\n"
        "outputs, and compares the results with those of device reference. At a mismatch it shrinks the inputs.\n"
        "With no file, certifies one device: every op at every type, algebraic laws, and every library op.\n\n"
        "  --device D            the one device; by default each, or with no file the best\n"
        "  --seed N              for the values that are generated; by default 0\n"
        "  --json                print the report as one JSON object\n"
        "  --only PATTERNS       with no file: only these checks, such as op/sin, law,library or 'op/*/f32'\n\n"
        "With a file, whatever these leave out is generated:\n"
        "  --in VAR=PATH, --zeros VAR=COUNT, --value VAR=NUMBER, --set NAME=VALUE, --entry NAME,\n"
        "  --groups X[,Y[,Z]]    as for `plait run`\n"
        "  --length VAR=COUNT    give a runtime-sized array COUNT elements, and generate their values\n"
        "  --cases N             how many sets of inputs to try; by default 12\n"
        "  --case N              only the case with this number, or with --cases the first\n"
        "  --tolerance T         floats agree within T * (1 + |reference's|); by default 1e-4 for f32\n"
        "  --timeout SECONDS     skip a case that takes longer on reference; by default 5\n"
        "  --save FOLDER         keep the smallest inputs that differ, and show how to run them\n"
        "  --strict              as for `plait check`; and fail where the devices agree in spite of a race, or on a\n"
        "                        kernel that changed nothing\n\n"
        "example:\n"
        "  plait conform examples/squares.wgsl --device cpu\n",
    .takes_file = true,
    .may_lack_file = true,
    .options = FOR_BOTH | FOR_A_DEVICE | FOR_A_FILE,
    .run = conform,
};
