// The compiler's one call, with no device: a source and a target in, an executable out.
#include <string.h>

#include "compiler/compile.h"
#include "compiler/source.h"
#include "compiler/toolchain/cc.h"
#include "compiler/toolchain/nvrtc.h"
#include "support/kernels.h"
#include "support/process.h"

static const plait_limits roomy = {.max_workgroup_size = {1024, 1024, 64},
                                   .max_workgroup_invocations = 1024,
                                   .max_private_bytes = 1024,
                                   .max_bindings = 8};

static plait_status compile_negate(compiler_target *target, const compile_options *options, executable *out_code) {
    plait_kernel_desc source;
    assert_ok(source_prepare(&(plait_kernel_desc){.wgsl = read_source("bench/kernels/negate.wgsl")}, &source));
    if (!target->limits.max_bindings) target->limits = roomy;
    compiler_input input = {"negate.wgsl", .source = &source};
    plait_status status = compile_front_half(&test_memory, &input, target, out_code);
    return status == PLAIT_OK ? compile_back_half(out_code, input.name, target, options) : status;
}

TEST(each_format_gives_the_same_reflection_and_machine_code_gives_bytes) {
    static compiler_target targets[FORMAT_CUBIN + 1] = {{.format = FORMAT_IR}, {.format = FORMAT_OPTIMISED_IR}};
    assert_ok(cc_find_target(&targets[FORMAT_HOST_LIBRARY]));
    assert_ok(nvrtc_find_target(13000, 90, &targets[FORMAT_CUBIN]));
    for (size_t format = 0; format < COUNT_OF(targets); format++) {
        executable code;
        assert_ok(compile_negate(&targets[format], &(compile_options){0}, &code));
        assert_int_equal(code.format, format);
        assert_int_equal(code.info.binding_count, 2);
        assert_string_equal(code.info.bindings[1]->name, "out");
        assert_null(code.info.needs_grid);
        assert_int_equal(code.size > 0, format >= FORMAT_HOST_LIBRARY);
        if (code.size) assert_memory_equal(code.bytes, "\177ELF", 4);
    }
}

TEST(a_kernel_past_the_targets_limit_is_refused_by_name) {
    compiler_target target = {.device_name = "tiny", .limits = roomy};
    target.limits.max_bindings = 1;
    executable code;
    assert_fails(compile_negate(&target, &(compile_options){0}, &code), PLAIT_ERROR_LIMIT,
                 "has 2 bindings, past max_bindings, which is 1 on device 'tiny'");
}

// Refuses as many binaries as *context says, and then takes any.
static plait_status load_after_refusals(void *context, __attribute__((unused)) const executable *code) {
    int *refusals = context;
    return (*refusals)-- > 0 ? error_set(PLAIT_ERROR_COMPILER, "the driver is too old.") : PLAIT_OK;
}

TEST(with_no_compiler_each_compilers_entry_is_tried_until_one_loads) {
    set_variable("PLAIT_CACHE_DIR", scratch_folder());
    disk_cache disk;
    disk_cache_init(&disk);
    int refusals = 0;
    compile_options options = {&disk, load_after_refusals, .context = &refusals};
    compiler_target target;
    executable code;
    for (int i = 0; i < 2; i++) {
        set_variable("PLAIT_CC", write_file(scratch_folder(), "cc", "#!/bin/sh\nexec cc \"$@\"\n", 0700));
        assert_ok(cc_find_target(&target));
        assert_ok(compile_negate(&target, &options, &code));
        assert_false(code.is_from_cache);
    }
    set_variable("PLAIT_CC", "/nowhere/cc");
    assert_ok(cc_find_target(&target));
    refusals = 1;
    assert_ok(compile_negate(&target, &options, &code));
    assert_true(code.is_from_cache);
    refusals = 2;
    assert_fails(compile_negate(&target, &options, &code), PLAIT_ERROR_COMPILER, "but: the driver is too old.");
}

TEST(plait_cpu_names_the_level_and_so_the_width_of_vectors) {
    compiler_target target;
    set_variable("PLAIT_CPU", "pentium");
    assert_fails(cc_find_target(&target), PLAIT_ERROR_NO_DEVICE, "PLAIT_CPU is 'pentium', which is no level");
    const char *best = strstr(plait_last_error(), "one of ") + strlen("one of ");
    best = arena_copy(&test_memory, best, strcspn(best, ","));
    set_variable("PLAIT_CPU", best);
    assert_ok(cc_find_target(&target));
    assert_string_equal(target.architecture, best);
#ifdef __x86_64__
    set_variable("PLAIT_CPU", "x86-64-v2");
    set_variable("PLAIT_CC", write_file(scratch_folder(), "cc", "#!/bin/sh\necho \"$@\"; exit 1\n", 0700));
    assert_ok(cc_find_target(&target));
    assert_int_equal(target.vector_bits, 128);
    executable code;
    assert_fails(compile_negate(&target, &(compile_options){0}, &code), PLAIT_ERROR_COMPILER, "-march=x86-64-v2 ");
    assert_null(strstr(plait_last_error(), "native"));
#endif
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_format_gives_the_same_reflection_and_machine_code_gives_bytes),
        cmocka_unit_test(a_kernel_past_the_targets_limit_is_refused_by_name),
        ENVIRONMENT_TEST(with_no_compiler_each_compilers_entry_is_tried_until_one_loads),
        ENVIRONMENT_TEST(plait_cpu_names_the_level_and_so_the_width_of_vectors),
    };
    return RUN_TESTS(tests, argc, argv);
}
