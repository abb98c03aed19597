// When a recording's kernels are compiled, which of them, and on how many threads.
#include <stdatomic.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "graph/steps.h"
#include "os/clock.h"
#include "os/processor.h"
#include "os/thread.h"
#include "support/process.h"

// The linker sends the library's new threads through here.
static _Atomic uint32_t threads_asked_for;
static _Atomic bool refuses_threads;

bool __real_thread_start(pthread_t *out_thread, const char *name, thread_work *work, void *context);

bool __wrap_thread_start(pthread_t *out_thread, const char *name, thread_work *work, void *context) {
    bool compiles = strcmp(name, "plait-compile") == 0;
    threads_asked_for += compiles;
    return !(compiles && refuses_threads) && __real_thread_start(out_thread, name, work, context);
}

// Opens the device again with no disk cache, so that `compiles` counts every binary that it needs.
static void start_cold(const char *threads) {
    set_variable("PLAIT_CACHE_SIZE", "0");
    set_variable("PLAIT_THREADS", threads);
    reopen_device();
    restore_environment(NULL);
    threads_asked_for = 0;
    refuses_threads = false;
}

// The same on cpu, with a script as the C compiler. Each compile leaves a file "begun.*" in the folder that this gives,
// and then runs `commands` there. They may `await` a command's success, for half a minute at most.
static const char *start_cold_with_script(const char *commands) {
    const char *folder = scratch_folder();
    const char *script = text_of(&test_memory,
                                 "#!/bin/sh\ncd '%s'\n"
                                 "await() { for _ in $(seq 3000); do \"$@\" && return; sleep 0.01; done; exit 9; }\n"
                                 "case \" $* \" in *' -c '*) : > begun.$$; %s;; esac\nexec cc \"$@\"\n",
                                 folder, commands);
    set_variable("PLAIT_CC", write_file(folder, "script", script, 0700));
    start_cold(NULL);
    return folder;
}

// Elsewhere only loading a user's kernel shows whether the device can run it.
static bool puts_off_users_kernels(void) {
    return device_is("cpu") || device_is("cuda") || device_is("vulkan");
}

// A kernel that fuses with nothing, and that is another for each size. With a size of 1, or twice over, it copies.
static void mirror(plait_buffer from, plait_buffer to, uint32_t size) {
    STEP("mirror", from, from, to, .size = size, .grid = plait_groups(LENGTH / size, 1, 1));
}

// Six steps with three kernels, which leave x as it was and y mirrored in runs of 8.
static plait_graph record_mirrors(plait_buffer x, plait_buffer y) {
    plait_graph graph = begin_graph();
    for (uint32_t size = 2; size <= 8; size *= 2) {
        mirror(x, y, size);
        mirror(y, x, size);
    }
    return graph;
}

static void finish_mirrors(void) {
    plait_buffer x = ramp(LENGTH, 0, 1), y = ramp(LENGTH, 0, 0);
    assert_ok(plait_graph_finish(device, record_mirrors(x, y), PLAIT_FOREVER));
    assert_ramp(x, LENGTH, 0, 1);
    assert_ramp(y, 8, 7, -1);
}

TEST(a_users_kernel_that_is_fused_away_is_compiled_only_once_something_launches_it) {
    if (!puts_off_users_kernels()) return;
    start_cold(NULL);
    plait_buffer x = ramp(LENGTH, 0, 1), y = ramp(LENGTH, 0, 0), z = ramp(LENGTH, 0, 0);
    plait_graph graph = begin_graph();
    STEP("shift", x, x, y, .params.width = 0);
    STEP("add", y, y, z);
    assert_true(stats_now().compiles == 0 && stats_now().kernel_cache.entries == 2);
    assert_ok(plait_graph_end(device, graph));
    assert_ok(plait_graph_replay(device, graph));
    assert_ramp(z, LENGTH, 0, 2);
    assert_true(stats_now().compiles == 1 && stats_now().kernel_cache.entries == 3);

    STEP("add", x, z, z);
    assert_ramp(z, LENGTH, 0, 3);
    assert_int_equal(stats_now().compiles, 2);

    assert_ok(plait_graph_set_input(device, graph, 0, "params", &(step_params){.width = 1}, sizeof(step_params)));
    assert_ok(plait_graph_replay(device, graph));
    assert_true(info_of(graph).launches == 2 && read_floats(z, LENGTH)[LENGTH - 1] == 2 * (LENGTH - 2));
    assert_true(stats_now().compiles == 3 && stats_now().kernel_cache.misses == 3);
}

TEST(the_kernels_of_ops_that_fuse_are_never_compiled) {
    start_cold(NULL);
    plait_tensor x = {.buffer = ramp(LENGTH, 0, -1), .type = PLAIT_F32, .rank = 1, .shape = {LENGTH}, .strides = {1}};
    plait_tensor sum = {0}, out = {0};
    plait_graph graph = begin_graph();
    assert_ok(plait_binary(device, PLAIT_ADD, &x, &x, &sum));
    assert_ok(plait_unary(device, PLAIT_ABS, &sum, &out));
    assert_int_equal(stats_now().compiles, 0);
    assert_ok(plait_graph_finish(device, graph, PLAIT_FOREVER));
    assert_ramp(out.buffer, LENGTH, 0, 2);
    assert_int_equal(stats_now().compiles, device_fuses() ? 1 : 2);
}

TEST(a_kernel_that_was_created_in_a_dropped_recording_runs_in_every_way) {
    start_cold(NULL);
    plait_buffer counts = zeroed_buffer(12), grid = counted_buffer(3, 1, 0);
    plait_graph graph = begin_graph();
    plait_kernel increment = kernel_of("increment"), negate = kernel_of("negate");
    plait_dispatch_desc indirect = {increment, BINDINGS({.buffer = counts}), .grid = plait_groups_in(grid, 0)};
    assert_ok(plait_dispatch(device, &indirect));
    assert_ok(plait_graph_free(device, graph));
    assert_int_equal(stats_now().compiles, puts_off_users_kernels() ? 0 : 2);

    int32_t words[] = {1, 2};
    assert_ok(plait_run(device, JOB(negate, BINDINGS(INPUT(NULL, words, 2), OUTPUT(NULL, words, 2)))));
    assert_counted(words, 2, -1, -1);
    assert_ok(plait_dispatch(device, JOB(increment, BINDINGS({.buffer = counts}))));
    assert_ok(plait_dispatch(device, &indirect));
    assert_buffer_counted(counts, 2, 2, -1);
}

TEST(a_mistake_in_a_source_is_an_error_of_the_call_that_records_it) {
    plait_graph graph = begin_graph();
    plait_kernel_desc wgsl = {.wgsl = "@compute @workgroup_size(1) fn main() { let x: u32 = 1.5; }"};
    assert_fails(plait_dispatch(device, JOB(.source = &wgsl)), PLAIT_ERROR_VALIDATION, "u32");
    plait_kernel_desc cuda = {.cuda = &(plait_cuda_desc){.source = "extern \"C\" __global__ void f() { missing(); }"},
                              .entry = "f"};
    if (device_is("cuda"))
        assert_fails(plait_dispatch(device, JOB(.source = &cuda, .grid = plait_groups(1, 1, 1))), PLAIT_ERROR_COMPILER,
                     "missing");
    assert_true(info_of(graph).steps == 0 && stats_now().kernel_cache.entries == 0);
    assert_ok(plait_graph_finish(device, graph, PLAIT_FOREVER));
}

TEST(threads_are_bounded_by_the_kernels_and_the_cores_and_a_warm_recording_starts_none) {
    if (!puts_off_users_kernels()) return;
    start_cold(NULL);
    finish_mirrors();
    uint32_t helpers = threads_asked_for, cores = processor_count_cores();
    assert_true(helpers < 3 && helpers < cores && (helpers || cores == 1));
    finish_mirrors();
    plait_buffer x = ramp(LENGTH, 0, 1), y = ramp(LENGTH, 0, 0);
    plait_graph other = record_mirrors(x, y);
    mirror(x, y, 2);
    assert_ok(plait_graph_finish(device, other, PLAIT_FOREVER));
    assert_true(threads_asked_for == helpers && stats_now().compiles == 3);
}

TEST(with_plait_threads_at_1_or_no_thread_to_be_had_the_caller_compiles_all) {
    if (!puts_off_users_kernels()) return;
    start_cold("1");
    finish_mirrors();
    assert_true(threads_asked_for == 0 && stats_now().compiles == 3);
    start_cold(NULL);
    refuses_threads = true;
    finish_mirrors();
    refuses_threads = false;
    assert_true((threads_asked_for || processor_count_cores() == 1) && stats_now().compiles == 3);
}

// No compile can end until a second has begun.
TEST(two_compiles_overlap) {
    if (!device_is("cpu") || processor_count_cores() < 2) return;
    const char *folder = start_cold_with_script("two() { set -- begun.*; [ $# -ge 2 ]; }; await two");
    finish_mirrors();
    assert_int_equal(count_files(folder, "begun.*"), 3);
}

TEST(a_compilers_failure_names_the_kernel_and_a_later_replay_tries_again) {
    if (!device_is("cpu")) return;
    const char *folder = start_cold_with_script("[ -e mended ] || { echo the disk is full; exit 1; }");
    plait_buffer x = ramp(LENGTH, 0, 1), y = ramp(LENGTH, 0, 0), z = ramp(LENGTH, 0, 0);
    plait_graph mirrors = record_mirrors(x, y);
    assert_fails(plait_graph_end(device, mirrors), PLAIT_ERROR_COMPILER, "steps: the C compiler");
    assert_contains(plait_last_error(), "the disk is full");
    plait_graph fused = begin_graph();
    STEP("scale", x, x, z, .params.gain = 2);
    STEP("add", z, x, z);
    assert_fails(plait_graph_end(device, fused), PLAIT_ERROR_COMPILER, "from steps (scale) to steps (add): the C");
    assert_true(stats_now().compiles == 0 && stats_now().plan_cache.entries == 0);

    write_file(folder, "mended", "", 0600);
    assert_ok(plait_graph_replay(device, mirrors));
    assert_ok(plait_graph_replay(device, fused));
    assert_ramp(y, 8, 7, -1);
    assert_ramp(z, LENGTH, 0, 3);
    assert_int_equal(stats_now().compiles, 4);
}

typedef struct negation {
    const plait_kernel_desc *source;
    plait_buffer buffer;
    bool is_recorded;
    plait_status status;
    pthread_t thread;
} negation;

static void *negate_buffer(void *context) {
    negation *job = context;
    plait_graph graph = {0};
    plait_status status = job->is_recorded ? plait_graph_begin(device, &graph) : PLAIT_OK;
    plait_dispatch_desc desc = {.source = job->source, BINDINGS({.buffer = job->buffer}, {.buffer = job->buffer})};
    if (status == PLAIT_OK) status = plait_dispatch(device, &desc);
    job->status = status == PLAIT_OK && graph.id ? plait_graph_finish(device, graph, PLAIT_FOREVER) : status;
    return NULL;
}

static void assert_a_forked_child_is_refused(void) {
    plait_stats stats;
    pid_t forked = fork();
    if (forked == 0) _exit(plait_device_get_stats(device, &stats) != PLAIT_ERROR_DEVICE_LOST);
    int ending = -1;
    assert_true(waitpid(forked, &ending, 0) == forked && ending == 0);
}

// The first thread's compile is held up until the others have found its kernel in the cache.
TEST(while_a_recording_compiles_others_dispatch_and_fork_and_the_same_kernel_compiles_once) {
    if (!device_is("cpu")) return;
    const char *folder = start_cold_with_script("await test ! -e held");
    plait_kernel increment = kernel_of("increment");
    plait_kernel_desc source = source_of("negate");
    const char *held = write_file(folder, "held", "", 0600);
    negation jobs[3];
    for (size_t i = 0; i < COUNT_OF(jobs); i++) {
        jobs[i] = (negation){&source, counted_buffer(4, 1, 1), .is_recorded = i != 1};
        assert_int_equal(pthread_create(&jobs[i].thread, NULL, negate_buffer, &jobs[i]), 0);
        while (count_files(folder, "begun.*") < 2 || stats_now().kernel_cache.hits < i) clock_sleep(MILLISECOND);
    }
    plait_buffer counts = zeroed_buffer(4);
    assert_ok(plait_dispatch(device, JOB(increment, BINDINGS({.buffer = counts}))));
    assert_buffer_counted(counts, 1, 1, 0);
    assert_a_forked_child_is_refused();
    assert_int_equal(stats_now().compiles, 1);

    assert_int_equal(unlink(held), 0);
    for (size_t i = 0; i < COUNT_OF(jobs); i++) {
        pthread_join(jobs[i].thread, NULL);
        assert_ok(jobs[i].status);
        assert_buffer_counted(jobs[i].buffer, 4, -1, -1);
    }
    assert_true(count_files(folder, "begun.*") == 2 && stats_now().compiles == 2);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_users_kernel_that_is_fused_away_is_compiled_only_once_something_launches_it),
        cmocka_unit_test(the_kernels_of_ops_that_fuse_are_never_compiled),
        cmocka_unit_test(a_kernel_that_was_created_in_a_dropped_recording_runs_in_every_way),
        cmocka_unit_test(a_mistake_in_a_source_is_an_error_of_the_call_that_records_it),
        cmocka_unit_test(threads_are_bounded_by_the_kernels_and_the_cores_and_a_warm_recording_starts_none),
        cmocka_unit_test(with_plait_threads_at_1_or_no_thread_to_be_had_the_caller_compiles_all),
        cmocka_unit_test(two_compiles_overlap),
        cmocka_unit_test(a_compilers_failure_names_the_kernel_and_a_later_replay_tries_again),
        cmocka_unit_test(while_a_recording_compiles_others_dispatch_and_fork_and_the_same_kernel_compiles_once),
    };
    return RUN_ON_EVERY_DEVICE(tests, argc, argv);
}
