// Translating a source, against translating a tenth of it.
#include "growth_rows.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char stage_wgsl[] = {
#include "embedded/stage.wgsl.inc"
};
static const char stages_wgsl[] = {
#include "embedded/stages.wgsl.inc"
};

typedef struct sources {
    plait_language language;
    char *large, *small;
} sources;

static char *make_source(unsigned stages) {
    static const char head[] = "fn stage";
    char *source = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&source, &size);
    if (!out) die("the host has no memory left");
    fputs(stages_wgsl, out);
    for (unsigned i = 0; i < stages; i++) fprintf(out, "%s%u%s", head, i, strstr(stage_wgsl, head) + strlen(head));
    fputs("fn all_stages(lane: u32, x0: vec4f) -> vec4f {\n", out);
    for (unsigned i = 0; i < stages; i++) fprintf(out, "  let x%u = stage%u(lane, x%u);\n", i + 1, i, i);
    fprintf(out, "  return x%u;\n}\n", stages);
    if (fclose(out) != 0) die("the host has no memory left");
    return source;
}

static void translate(const char *source, plait_language language) {
    char *text = NULL;
    require(plait_source_emit(&(plait_kernel_desc){.wgsl = source}, language, &text));
    plait_text_free(text);
}

static void translate_large(void *context, __attribute__((unused)) unsigned rounds) {
    const sources *both = context;
    translate(both->large, both->language);
}

static void translate_small(void *context, __attribute__((unused)) unsigned rounds) {
    const sources *both = context;
    translate(both->small, both->language);
}

void report_growth(report *table) {
    static const char *const languages[] = {
        [PLAIT_LANGUAGE_CUDA] = "CUDA", [PLAIT_LANGUAGE_C] = "C", [PLAIT_LANGUAGE_WGSL] = "WGSL"};
    enum { STAGES = 100 };
    sources both = {.large = make_source(10 * STAGES), .small = make_source(STAGES)};
    plait_device *device = NULL;
    for (both.language = PLAIT_LANGUAGE_CUDA; both.language < COUNT_OF(languages); both.language++) {
        char name[64];
        snprintf(name, sizeof name, "growth: translating %zu kB to %s", strlen(both.large) / 1000,
                 languages[both.language]);
        if (!report_wants(table, name)) continue;
        if (!device) {
            require(plait_device_open("reference", &device));
            report_begin(table, device, "plait itself, on a tenth of the source");
        }
        report_times(table, name,
                     measure(&(contest){translate_large, translate_small, NULL, &both, .rounds = 1, .samples = 9}), 12);
    }
    require(plait_device_close(device));
    free(both.large);
    free(both.small);
}
