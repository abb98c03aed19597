// Being a guest in someone's process: its threads, its forks, its locale and modes, and its own CUDA work.
#include <errno.h>
#include <fenv.h>
#include <locale.h>
#include <math.h>
#include <pthread.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "backends/cuda/driver.h"
#include "runtime/endurance.h"
#include "support/process.h"

#define FORK_FIRST "--fork-first"

TEST(eight_threads_that_each_queue_1000_increments_end_at_8000) {
    endure_threads(1000);
}

typedef struct own_queue {
    pthread_t thread;
    plait_kernel kernel;
    plait_status status;
    int32_t count;
} own_queue;

static plait_status count_on_a_new_queue(own_queue *own) {
    plait_device *queue;
    plait_binding counter = {0};
    plait_dispatch_desc job = {.kernel = own->kernel, .bindings = &counter, .binding_count = 1};
    plait_status status = plait_queue_open(device, NULL, &queue);
    if (status == PLAIT_OK)
        status = plait_buffer_create(device, &(plait_buffer_desc){.size = 4, .data = &own->count}, &counter.buffer);
    for (int i = 0; status == PLAIT_OK && i < 10; i++) status = plait_dispatch(queue, &job);
    if (status == PLAIT_OK) status = plait_buffer_read_queued(queue, counter.buffer, 0, &own->count, 4);
    if (status == PLAIT_OK) status = plait_buffer_free(device, counter.buffer);
    if (status == PLAIT_OK) status = plait_wait(queue, PLAIT_FOREVER);
    plait_device_close(queue);
    return status;
}

static void *count_on_new_queues(void *context) {
    own_queue *own = context;
    for (int round = 0; own->status == PLAIT_OK && round < 30; round++) own->status = count_on_a_new_queue(own);
    return NULL;
}

TEST(threads_open_use_and_close_queues_of_their_own) {
    own_queue threads[6];
    plait_kernel increment = kernel_of("increment");
    for (size_t i = 0; i < COUNT_OF(threads); i++) {
        threads[i] = (own_queue){.kernel = increment, .count = (int32_t)i * 1000};
        assert_int_equal(pthread_create(&threads[i].thread, NULL, count_on_new_queues, &threads[i]), 0);
    }
    for (size_t i = 0; i < COUNT_OF(threads); i++) pthread_join(threads[i].thread, NULL);
    for (size_t i = 0; i < COUNT_OF(threads); i++) {
        assert_int_equal(threads[i].status, PLAIT_OK);
        assert_int_equal(threads[i].count, i * 1000 + 300);
    }
}

typedef struct waiter {
    plait_ticket ticket;
    plait_status status;
} waiter;

static void *wait_for_ticket(void *context) {
    waiter *own = context;
    own->status = plait_ticket_wait(device, own->ticket, PLAIT_FOREVER);
    return NULL;
}

TEST(a_thread_that_waits_holds_up_no_other_and_writes_nothing_once_its_ticket_is_dropped) {
    long_work *work = long_work_create();
    uint32_t total = 7;
    waiter other;
    pthread_t thread;
    assert_ok(plait_run_async(
        device, JOB(.kernel = work->job.kernel, .grid = work->job.grid, BINDINGS(OUTPUT(NULL, &total, 1))),
        &other.ticket));
    uint64_t waits = stats_now().waits;
    assert_int_equal(pthread_create(&thread, NULL, wait_for_ticket, &other), 0);
    while (stats_now().waits == waits) usleep(100);
    assert_ok(plait_ticket_free(device, other.ticket));
    pthread_join(thread, NULL);
    assert_int_equal(other.status, PLAIT_ERROR_HANDLE);
    assert_int_equal(total, 7);
}

// Forks

static bool opens_and_runs(const char *name, const plait_kernel_desc *increment) {
    plait_device *own;
    int32_t word = 4;
    bool good = plait_device_open(name, &own) == PLAIT_OK &&
                RUN_KERNEL(own, increment, (plait_grid){0}, IN_OUT(NULL, &word, 1)) == PLAIT_OK;
    if (!good) print_error("%s\n", plait_last_error());
    return plait_device_close(own) == PLAIT_OK && good && word == 5;
}

static bool ends_well(pid_t process) {
    int ending = -1;
    if (process > 0) waitpid(process, &ending, 0);
    if (ending) print_error("a process ended with status %#x\n", ending);
    return ending == 0;
}

// What the program does instead of its tests, in a process that has opened nothing.
static int fork_first(const char *name) {
    plait_kernel_desc increment = source_of("increment");
    pid_t forked = fork();
    if (forked == 0) _exit(!opens_and_runs(name, &increment));
    return !(opens_and_runs(name, &increment) && ends_well(forked));
}

TEST(a_fork_before_a_device_is_opened_is_harmless) {
    char *arguments[] = {program_invocation_name, FORK_FIRST, (char *)device_info->name, NULL};
    pid_t process;
    assert_int_equal(posix_spawn(&process, "/proc/self/exe", NULL, NULL, arguments, environ), 0);
    assert_true(ends_well(process));
}

static bool says_forked(plait_status status) {
    return status == PLAIT_ERROR_DEVICE_LOST && strstr(plait_last_error(), "forked") &&
           strstr(plait_last_error(), "Fix: ");
}

TEST(a_device_gives_a_forked_child_a_clear_error_and_the_parent_goes_on) {
    plait_kernel_desc source = source_of("increment");
    plait_buffer buffer = zeroed_buffer(4);
    plait_dispatch_desc job = {.kernel = kernel_of("increment"), BINDINGS({.buffer = buffer})};
    plait_device *other;
    const char *name = text_of(&test_memory, "%s", device_info->name);
    assert_ok(plait_dispatch(device, &job));
#ifdef __SANITIZE_ADDRESS__
    // Its allocator stays locked in the child if a driver's thread is inside it at the fork.
    assert_ok(plait_wait(device, PLAIT_FOREVER));
#endif
    pid_t forked = fork();
    if (forked == 0) {
        bool good = says_forked(plait_dispatch(device, &job)) && says_forked(plait_wait(device, PLAIT_FOREVER)) &&
                    says_forked(plait_queue_open(device, NULL, &other)) && plait_device_close(device) == PLAIT_OK;
        if (!device_is_host()) good = good && says_forked(plait_device_open(name, &other));
        _exit(!(good && opens_and_runs("reference", &source)));
    }
    assert_true(ends_well(forked));
    assert_ok(plait_dispatch(device, &job));
    assert_buffer_counted(buffer, 1, 2, 0);
}

// The thread's settings

static plait_status run_fractions(float *numbers) {
    plait_kernel_desc source = source_of("fractions");
    memcpy(numbers, (float[]){1, 0, 0, 0, 0x1p-140f}, 5 * sizeof *numbers);
    return RUN_KERNEL(device, &source, plait_groups(1, 1, 1), IN_OUT(NULL, numbers, 5));
}

// WGSL leaves the last two open.
static void assert_fractions(const float *numbers) {
    static const float expected[] = {1.1f, 0.1f, 1e-40f, INFINITY, 0x1.4p-139f};
    assert_memory_equal(numbers, expected, (device_is("webgpu") || device_is("vulkan") ? 3 : 5) * sizeof *numbers);
}

TEST(the_threads_floating_point_modes_change_no_result_and_are_left_as_they_were) {
    enum { FLUSHES_SUBNORMALS = 0x8040 };
    float numbers[5];
    fenv_t before;
    fegetenv(&before);
    fesetround(FE_TOWARDZERO);
    if (device_is_host()) feenableexcept(FE_DIVBYZERO); // a driver's compiler may divide as it likes
#ifdef __x86_64__
    __builtin_ia32_ldmxcsr(__builtin_ia32_stmxcsr() | FLUSHES_SUBNORMALS);
#endif
    plait_status status = run_fractions(numbers);
    int rounding = fegetround();
    fesetenv(&before);
    assert_ok(status);
    assert_int_equal(rounding, FE_TOWARDZERO);
    assert_fractions(numbers);
}

// localedef warns of the categories that are left out, and so fails, but writes them all.
static void set_comma_locale(void) {
    char *folder = scratch_folder();
    text characters = {.arena = &test_memory};
    text_format(&characters, "<code_set_name> ANSI_X3.4-1968\nCHARMAP\n");
    for (int code = 0; code < 128; code++) text_format(&characters, "<U%04X> \\x%02x\n", code, code);
    text_format(&characters, "END CHARMAP\n");
    const char *numeric = "LC_NUMERIC\ndecimal_point \",\"\nthousands_sep \".\"\ngrouping 3\nEND LC_NUMERIC\n";
    char *arguments[] = {"localedef",
                         "--quiet",
                         "-c",
                         "-i",
                         write_file(folder, "comma.def", numeric, 0600),
                         "-f",
                         write_file(folder, "ascii.map", characters.bytes, 0600),
                         path_in(folder, "comma"),
                         NULL};
    pid_t process;
    assert_int_equal(posix_spawnp(&process, *arguments, NULL, NULL, arguments, environ), 0);
    waitpid(process, NULL, 0);
    set_variable("LOCPATH", folder);
    setlocale(LC_NUMERIC, "comma");
    restore_environment(NULL);
}

TEST(a_locale_with_a_decimal_comma_changes_no_result) {
    float numbers[5];
    char half[8];
    set_comma_locale();
    plait_status status = run_fractions(numbers);
    snprintf(half, sizeof half, "%.1f", 0.5);
    setlocale(LC_NUMERIC, "C");
    assert_ok(status);
    assert_string_equal(half, "0,5");
    assert_fractions(numbers);
}

// The caller's own CUDA. tests/backends checks that its current context is left as it was.

static void run_between_the_callers_copies(nv_stream stream, nv_address memory) {
    plait_device *queue;
    plait_buffer buffer;
    int32_t words[1000];
    long_work *work = long_work_create();
    plait_kernel increment = kernel_of("increment");
    assert_ok(plait_queue_open(device, &(plait_queue_desc){.stream = stream}, &queue));
    assert_ok(
        plait_buffer_create(queue, &(plait_buffer_desc){.size = sizeof words, .external = (void *)memory}, &buffer));
    assert_ok(plait_dispatch(queue, &work->job));
    assert_int_equal(driver.fill(memory, 1, sizeof words, stream), 0);
    assert_ok(plait_dispatch(queue, JOB(.kernel = increment, BINDINGS({.buffer = buffer}))));
    assert_ok(plait_buffer_free(queue, buffer));
    assert_ok(plait_device_close(queue));
    assert_int_equal(driver.download(words, memory, sizeof words, stream), 0);
    assert_int_equal(driver.stream_wait(stream), 0);
    assert_counted(words, COUNT_OF(words), 0x01010102, 0);
}

TEST(on_cuda_work_runs_in_the_primary_context_on_the_callers_stream_and_memory) {
    if (!device_is("cuda")) return;
    int gpu;
    plait_native native;
    plait_device *queue;
    nv_context primary;
    nv_stream stream;
    nv_address memory;
    assert_ok(plait_device_get_native(device, &native));
    assert_int_equal(driver.device_get(&gpu, 0), 0);
    assert_int_equal(driver.context_retain(&primary, gpu), 0);
    assert_ptr_equal(native.context, primary);
    assert_int_equal(driver.context_push(primary), 0);
    assert_int_equal(driver.stream_create(&stream, NV_CU_STREAM_NON_BLOCKING), 0);
    assert_int_equal(driver.allocate(&memory, 4000), 0);
    run_between_the_callers_copies(stream, memory);
    run_between_the_callers_copies((nv_stream)1, memory);
    assert_fails(plait_queue_open(device, &(plait_queue_desc){.stream = (void *)2}, &queue), PLAIT_ERROR_ARGUMENT,
                 "CU_STREAM_PER_THREAD");
    assert_int_equal(driver.stream_destroy(stream), 0);
    assert_ok(plait_trim(device));
    assert_int_equal(driver.release(memory), 0);
    assert_int_equal(driver.context_pop(&primary), 0);
    assert_int_equal(driver.context_release(gpu), 0);
}

int main(int argc, char **argv) {
    if (argc == 3 && strcmp(argv[1], FORK_FIRST) == 0) return fork_first(argv[2]);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(eight_threads_that_each_queue_1000_increments_end_at_8000),
        cmocka_unit_test(threads_open_use_and_close_queues_of_their_own),
        cmocka_unit_test(a_thread_that_waits_holds_up_no_other_and_writes_nothing_once_its_ticket_is_dropped),
        cmocka_unit_test(a_fork_before_a_device_is_opened_is_harmless),
        cmocka_unit_test(a_device_gives_a_forked_child_a_clear_error_and_the_parent_goes_on),
        cmocka_unit_test(the_threads_floating_point_modes_change_no_result_and_are_left_as_they_were),
        cmocka_unit_test(a_locale_with_a_decimal_comma_changes_no_result),
        cmocka_unit_test(on_cuda_work_runs_in_the_primary_context_on_the_callers_stream_and_memory),
    };
    return RUN_ON_EVERY_DEVICE(tests, argc, argv);
}
