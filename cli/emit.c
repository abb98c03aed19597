// `plait emit`: the code that a device's compiler would be given.
#include "commands.h"
#include "source.h"

static void emit(const options *given) {
    source *kernel = source_open(given);
    source_require_entry(kernel);
    char *code = NULL;
    source_require(kernel, plait_source_emit(&kernel->desc, given->language, &code));
    fputs(code, stdout);
    plait_text_free(code);
    source_close(kernel);
}

const command emit_command = {
    .name = "emit",
    .summary = "print a kernel as plait's IR, CUDA, C or WGSL",
    .help = "usage: plait emit FILE --to ir|cuda|c|wgsl [--entry NAME] [--set NAME=VALUE]...\n\n"
            "Prints the kernel after plait's passes. It needs no device.\n\n"
            "  --to LANGUAGE      ir for reading; cuda, c or wgsl as the device's compiler gets it\n"
            "  --entry NAME       the entry point, where there are several\n"
            "  --set NAME=VALUE   a value for an `override`\n\n"
            "example:\n"
            "  plait emit examples/squares.wgsl --to cuda\n",
    .takes_file = true,
    .options = 1 << OPTION_TO | 1 << OPTION_ENTRY | 1 << OPTION_SET,
    .run = emit,
};
