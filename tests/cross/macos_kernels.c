// The C that the cpu back end emits builds for macOS on Arm. zig's Clang stands in for Apple's, and links against the
// symbols that macOS exports, so a call of a function that only glibc has fails here.
#include <string.h>

#include "compiler/compile.h"
#include "compiler/source.h"
#include "compiler/toolchain/cc.h"
#include "support/kernels.h"
#include "support/process.h"

// It drops the options that name this machine's processor.
static const char compiler_script[] =
    "#!/bin/sh\n"
    "for word; do shift; case $word in -m*) ;; *) set -- \"$@\" \"$word\";; esac; done\n"
    "exec '" ZIG "' cc -target aarch64-macos.13.0 \"$@\"\n";

static const char every_function[] =
    "enable f16; @group(0) @binding(0) var<storage, read_write> x: array<f32>;\n"
    "@group(0) @binding(1) var<storage, read_write> h: array<f16>;\n"
    "@compute @workgroup_size(64) fn main(@builtin(global_invocation_id) id: vec3u) {\n"
    "  let a = x[id.x]; let b = f32(h[id.x]);\n"
    "  x[id.x] = exp(a) + exp2(a) + log(a) + log2(a) + sin(a) + cos(a) + tan(a) + asin(a) + acos(a) + atan(a) + "
    "sinh(a)\n"
    "    + cosh(a) + tanh(a) + asinh(a) + acosh(a) + atanh(a) + pow(a, b) + atan2(a, b) + a % b;\n"
    "  h[id.x] = f16(fma(sqrt(a), floor(a), ceil(a)) + min(trunc(a), b) + max(round(a), b));\n"
    "}";

static void assert_builds(const char *wgsl) {
    static const uint32_t mach_o_head[] = {0xFEEDFACF, 0x0100000C, 0, 6}; // 64 bits, Arm64, any model, a dylib
    compiler_target target;
    assert_ok(cc_find_target(&target));
    target.limits = (plait_limits){.max_workgroup_bytes = 1 << 20,
                                   .max_private_bytes = 1 << 20,
                                   .max_workgroup_size = {1024, 1024, 64},
                                   .max_workgroup_invocations = 1024,
                                   .max_bindings = 8};
    target.features = UINT64_MAX;
    plait_kernel_desc source;
    assert_ok(source_prepare(&(plait_kernel_desc){.wgsl = wgsl}, &source));
    executable code;
    assert_ok(compile_front_half(&test_memory, &(compiler_input){"kernel", .source = &source}, &target, &code));
    assert_ok(compile_back_half(&code, "kernel", &target, &(compile_options){0}));
    assert_memory_equal(code.bytes, mach_o_head, sizeof mach_o_head);
    assert_non_null(memmem(code.bytes, code.size, "_" EMIT_ENTRY_NAME, sizeof EMIT_ENTRY_NAME + 1));
}

TEST(kernels_with_maths_halves_barriers_and_atomics_build_for_macos) {
    set_variable("PLAIT_CC", write_file(scratch_folder(), "cc", compiler_script, 0700));
    set_variable("PLAIT_VECTOR_BITS", "128");
    assert_builds(every_function);
    static const char *const files[] = {"dot", "histogram", "mandelbrot", "matmul"};
    for (size_t i = 0; i < COUNT_OF(files); i++)
        assert_builds(read_source(text_of(&test_memory, "bench/kernels/%s.wgsl", files[i])));
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        ENVIRONMENT_TEST(kernels_with_maths_halves_barriers_and_atomics_build_for_macos)};
    return RUN_TESTS(tests, argc, argv);
}
