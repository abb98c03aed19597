// `plait emit`: the code that a device's compiler would be given.
#include <unistd.h>

#include "commands.h"
#include "source.h"

static void emit(const options *given) {
    if (given->language == PLAIT_LANGUAGE_SPIRV && isatty(STDOUT_FILENO))
        fail_usage(
            "SPIR-V is binary, and the output is a terminal. Fix: add `> kernel.spv`, or `| spirv-dis` to read it.");
    source *kernel = source_open(given);
    source_require_entry(kernel);
    char *code = NULL;
    size_t size = 0;
    source_require(kernel, plait_source_emit_bytes(&kernel->desc, given->language, &code, &size));
    fwrite(code, 1, size, stdout);
    plait_text_free(code);
    source_close(kernel);
}

const command emit_command = {
    .name = "emit",
    .summary = "print a kernel as plait's IR, CUDA, C, WGSL or SPIR-V",
    .help = "usage: plait emit FILE --to ir|cuda|c|wgsl|spirv [--entry NAME] [--set NAME=VALUE]...\n\n"
            "Prints the kernel after plait's passes. It needs no device.\n\n"
            "  --to LANGUAGE      ir for reading; cuda, c, wgsl or spirv (binary) as the device's compiler gets it\n"
            "  --entry NAME       the entry point, where there are several\n"
            "  --set NAME=VALUE   a value for an `override`\n\n"
            "example:\n"
            "  plait emit examples/squares.wgsl --to cuda\n",
    .takes_file = true,
    .options = 1 << OPTION_TO | 1 << OPTION_ENTRY | 1 << OPTION_SET,
    .run = emit,
};
