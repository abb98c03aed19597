// What reaches the driver: submissions, command buffers and barriers; and the caller's own work among them.
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "backends/vulkan/adapter.h"
#include "os/clock.h"
#include "support/process.h"
#include "vulkan/on_vulkan.h"

static bool has_unified_memory(void) {
    return !device_info->is_gpu && !vulkan_is("least") && !vulkan_is("discrete");
}

static plait_buffer pinned_buffer(uint64_t size, int32_t **out_words) {
    plait_buffer buffer;
    plait_mapping mapping;
    assert_ok(plait_buffer_create(device, &(plait_buffer_desc){size, .memory = PLAIT_MEMORY_PINNED}, &buffer));
    assert_ok(plait_buffer_map(device, buffer, PLAIT_MAP_READ, &mapping));
    assert_ok(plait_buffer_unmap(device, buffer));
    *out_words = mapping.data;
    return buffer;
}

TEST(a_launch_and_a_wait_are_one_submission_with_a_barrier_only_for_the_host) {
    plait_kernel negate = kernel_of("negate");
    int32_t *seen;
    plait_buffer x = counted_buffer(100, 1, 1), y = zeroed_buffer(400), pinned = pinned_buffer(400, &seen);
    const vulkan_counts *counts = start_counting();
    uint64_t submissions = stats_now().submissions;
    run_between(negate, x, y);
    assert_int_equal(counts->submissions, 1); // before any wait
    assert_ok(plait_wait(device, PLAIT_FOREVER));
    assert_true(counts->submissions == 1 && counts->barriers == 0 && stats_now().submissions == submissions + 1);
    if (!device_info->is_gpu) assert_int_equal(counts->host_barriers, has_unified_memory());

    start_counting();
    run_between(negate, y, pinned);
    assert_ok(plait_wait(device, PLAIT_FOREVER));
    assert_true(counts->submissions == 1 && counts->barriers == 0 && counts->host_barriers == 1);
    assert_counted(seen, 100, 1, 1);
}

TEST(launches_behind_running_work_are_gathered_with_a_barrier_before_each) {
    enum { LAUNCHES = 300 };
    long_work *work = long_work_create();
    plait_buffer count = zeroed_buffer(4);
    plait_dispatch_desc job = {.kernel = kernel_of("increment"), BINDINGS({.buffer = count})};
    const vulkan_counts *counts = start_counting();
    assert_ok(plait_dispatch(device, &work->job));
    for (int i = 0; i < LAUNCHES; i++) assert_ok(plait_dispatch(device, &job));
    assert_in_range(counts->submissions, 2, LAUNCHES / 2);
    assert_in_range(counts->barriers, LAUNCHES / 2, LAUNCHES);
    assert_buffer_counted(count, 1, LAUNCHES, 0);
}

TEST(work_that_nobody_waits_for_is_submitted_all_the_same) {
    plait_buffer buffer = zeroed_buffer(4);
    const vulkan_counts *counts = start_counting();
    for (uint64_t round = 1; round <= 2; round++) {
        assert_ok(plait_buffer_fill(device, buffer, 0, 7, 4));
        for (int tries = 0; counts->submissions < round && tries < 20000; tries++) clock_sleep(MILLISECOND);
        assert_int_equal(counts->submissions, round);
        clock_sleep(UINT64_C(40) * MILLISECOND); // for the thread to park
    }
}

TEST(a_batch_of_jobs_is_one_submission) {
    enum { JOBS = 200 };
    int32_t *in = counted(JOBS, 1, 1), *out = counted(JOBS, 0, 0);
    plait_dispatch_desc *jobs = ARENA_NEW(&test_memory, plait_dispatch_desc, JOBS);
    plait_binding *bindings = ARENA_NEW(&test_memory, plait_binding, (size_t)2 * JOBS);
    plait_kernel negate = kernel_of("negate");
    for (size_t i = 0; i < JOBS; i++) {
        bindings[2 * i] = (plait_binding)INPUT(NULL, in + i, 1);
        bindings[2 * i + 1] = (plait_binding)OUTPUT(NULL, out + i, 1);
        jobs[i] = (plait_dispatch_desc){negate, .bindings = bindings + 2 * i, .binding_count = 2};
    }
    const vulkan_counts *counts = start_counting();
    assert_ok(plait_run_batch(device, &(plait_batch_desc){.jobs = jobs, .job_count = JOBS}));
    assert_int_equal(counts->submissions, 1);
    assert_counted(out, JOBS, -1, -1);
}

TEST(a_timed_wait_sleeps_on_the_semaphore) {
    long_work *work = long_work_create();
    const vulkan_counts *counts = start_counting();
    assert_ok(plait_dispatch(device, &work->job));
    assert_ok(plait_wait(device, UINT64_C(60000) * MILLISECOND));
    assert_in_range(counts->timed_waits, 1, 2);
    assert_long_work_ended(work, 1);
}

// Recordings

static plait_dispatch_desc *pick_job(plait_kernel pick, const int32_t *words, plait_buffer sum, plait_grid grid) {
    plait_binding *bindings = ARENA_NEW(&test_memory, plait_binding, 2);
    bindings[0] = (plait_binding)INPUT(NULL, words, 64);
    bindings[1] = (plait_binding){.buffer = sum};
    plait_dispatch_desc *job = ARENA_NEW(&test_memory, plait_dispatch_desc, 1);
    *job = (plait_dispatch_desc){pick, .bindings = bindings, .binding_count = 2, .grid = grid};
    return job;
}

TEST(a_recording_is_one_command_buffer_recorded_once_with_barriers_only_between_steps_that_depend) {
    enum { CHAINS = 3, STEPS = 4, REPLAYS = 5 };
    plait_kernel pick = own_kernel("pick");
    plait_buffer sums[CHAINS];
    for (int i = 0; i < CHAINS; i++) sums[i] = zeroed_buffer(4);
    const vulkan_counts *counts = start_counting();
    plait_graph graph;
    assert_ok(plait_graph_begin(device, &graph));
    for (uint32_t step = 0; step < CHAINS * STEPS; step++) {
        plait_grid grid = plait_groups(1, 2 + step / STEPS, 1); // which keeps the chains from fusing
        assert_ok(plait_dispatch(device, pick_job(pick, counted(64, 1, 0), sums[step / STEPS], grid)));
    }
    assert_ok(plait_graph_end(device, graph));
    for (int i = 0; i < REPLAYS; i++) {
        assert_ok(plait_graph_replay(device, graph));
        assert_ok(plait_wait(device, PLAIT_FOREVER));
    }
    assert_int_equal(counts->recordings, 1);
    assert_int_equal(counts->submissions, REPLAYS);
    assert_int_equal(counts->dispatches, CHAINS * STEPS);
    assert_int_equal(counts->barriers, STEPS - 1);
    for (int i = 0; i < CHAINS; i++) assert_buffer_counted(sums[i], 1, (2 + i) * STEPS * REPLAYS, 0);
}

static plait_graph record_two_picks(plait_buffer sum) {
    plait_dispatch_desc *job = pick_job(own_kernel("pick"), counted(64, 0, 0), sum, plait_groups(64, 1, 1));
    plait_graph graph;
    assert_ok(plait_graph_begin(device, &graph));
    for (int i = 0; i < 2; i++) assert_ok(plait_dispatch(device, job));
    assert_ok(plait_graph_end(device, graph));
    return graph;
}

TEST(a_replay_that_is_still_queued_keeps_its_arguments_when_its_recording_is_changed_or_freed) {
    long_work *work = long_work_create();
    plait_buffer sum = zeroed_buffer(4);
    plait_graph graph = record_two_picks(sum);
    assert_ok(plait_dispatch(device, &work->job));
    for (int32_t value = 1; value <= 10; value++) {
        assert_ok(plait_graph_set_input(device, graph, 1, "words", counted(64, value, 0), 256));
        for (int i = 0; i < 2; i++) assert_ok(plait_graph_replay(device, graph));
    }
    assert_ok(plait_graph_free(device, graph));
    assert_buffer_counted(sum, 1, 2 * 64 * 55, 0);
}

TEST(changing_a_recording_between_replays_allocates_nothing_from_the_driver) {
    reopen_device(); // so that no other arguments hold their block
    plait_buffer sum = zeroed_buffer(4);
    plait_graph graph = record_two_picks(sum);
    assert_ok(plait_graph_replay(device, graph));
    const vulkan_counts *counts = start_counting();
    for (int32_t value = 1; value <= 3; value++) {
        assert_ok(plait_graph_set_input(device, graph, 1, "words", counted(64, value, 0), 256));
        assert_ok(plait_graph_replay(device, graph));
        assert_ok(plait_wait(device, PLAIT_FOREVER));
    }
    assert_int_equal(counts->allocations, 0);
    assert_buffer_counted(sum, 1, 64 * 6, 0);
}

static plait_graph record_fill_and_copy(plait_buffer from, plait_buffer to) {
    plait_graph graph;
    assert_ok(plait_graph_begin(device, &graph));
    assert_ok(plait_buffer_fill(device, from, 0, 1, 4));
    assert_ok(plait_buffer_copy(device, to, 0, from, 0, 4));
    assert_ok(plait_graph_end(device, graph));
    return graph;
}

// The plan cache keeps a command buffer past its buffers' end, and a later block may have the address of a freed one.
TEST(a_recording_is_recorded_again_once_a_block_has_been_freed) {
    plait_buffer to = zeroed_buffer(4), large = zeroed_buffer(8 << 20);
    plait_graph graphs[] = {record_fill_and_copy(zeroed_buffer(4), to), record_two_picks(zeroed_buffer(4))};
    for (uint64_t has_freed = 0; has_freed < 2; has_freed++) {
        if (has_freed) assert_ok(plait_buffer_free(device, large));
        assert_ok(plait_wait(device, PLAIT_FOREVER));
        if (has_freed) assert_ok(plait_trim(device));
        const vulkan_counts *counts = start_counting();
        for (uint64_t i = 0; i < 2; i++) {
            assert_ok(plait_graph_replay(device, graphs[i]));
            assert_ok(plait_wait(device, PLAIT_FOREVER));
            assert_int_equal(counts->recordings, has_freed * (i + 1));
        }
    }
    assert_buffer_counted(to, 1, 0x01010101, 0);
}

TEST(each_submission_and_each_replay_follows_the_unfinished_one_before_it) {
    long_work *work = long_work_create();
    plait_buffer from = zeroed_buffer(4), to = zeroed_buffer(4);
    plait_graph graph = record_fill_and_copy(from, to);
    plait_event ends_batch;
    const vulkan_counts *counts = start_counting();
    assert_ok(plait_dispatch(device, &work->job));
    for (uint8_t byte = 2; byte < 4; byte++) {
        assert_ok(plait_buffer_fill(device, from, 0, byte, 4));
        assert_ok(plait_event_record(device, &ends_batch));
    }
    for (int i = 0; i < 2; i++) assert_ok(plait_graph_replay(device, graph));
    assert_ok(plait_buffer_fill(device, to, 0, 5, 1));
    assert_int_equal(counts->barriers, 5);
    assert_buffer_counted(to, 1, 0x01010105, 0);
}

// Arguments

TEST(arguments_that_are_not_pushed_last_until_their_launch_has_run) {
    enum { LAUNCHES = 4000 }; // whose arguments go twice round their ring
    long_work *work = long_work_create();
    plait_buffer sum = zeroed_buffer(4);
    int32_t *words = counted(64, 0, 0);
    plait_dispatch_desc *job = pick_job(own_kernel("pick"), words, sum, plait_groups(1, 1, 1));
    assert_ok(plait_dispatch(device, &work->job));
    for (*words = 1; *words <= LAUNCHES; ++*words) assert_ok(plait_dispatch(device, job));
    assert_buffer_counted(sum, 1, LAUNCHES * (LAUNCHES + 1) / 2, 0);
}

TEST(a_grid_past_the_drivers_limit_on_any_axis_runs_in_parts_recorded_or_not) {
    enum { LONG = 64 * 2100 };
    plait_kernel pick = own_kernel("pick");
    const plait_grid grids[] = {plait_groups(LONG, 2, 1), plait_groups(1, LONG, 2), plait_groups(2, 1, LONG)};
    for (int recorded = 0; recorded < 2; recorded++) {
        plait_buffer sum = zeroed_buffer(4);
        const vulkan_counts *counts = start_counting();
        plait_graph graph = {0};
        if (recorded) assert_ok(plait_graph_begin(device, &graph));
        for (int i = 0; i < 3; i++) assert_ok(plait_dispatch(device, pick_job(pick, counted(64, 0, 1), sum, grids[i])));
        if (recorded) assert_ok(plait_graph_end(device, graph));
        if (recorded) assert_ok(plait_graph_replay(device, graph));
        assert_buffer_counted(sum, 1, 3 * 2 * 2100 * (63 * 64 / 2), 0);
        if (vulkan_is("least")) assert_int_equal(counts->dispatches, 9);
    }
}

TEST(a_cached_pipeline_is_given_to_the_driver_and_has_its_tables) {
    const vulkan_adapter *adapters;
    assert_ok(vulkan_adapters_list(&adapters, &(uint32_t){0}));
    assert_true(adapters->needs_compiler_device || !vulkan_is("nvidia"));
    set_variable("PLAIT_CACHE_DIR", path_in(scratch_folder(), "cache"));
    for (uint64_t is_warm = 0; is_warm < 2; is_warm++) {
        reopen_device();
        const vulkan_counts *counts = start_counting();
        int32_t words[] = {19, 3};
        assert_ok(plait_run(device, JOB(.kernel = own_kernel("look_up"), BINDINGS(IN_OUT(NULL, words, 2)))));
        assert_true(words[0] == 361 && words[1] == 9);
        assert_int_equal(counts->seeded_caches, is_warm || adapters->needs_compiler_device);
        assert_int_equal(stats_now().disk_cache.hits, is_warm);
    }
    restore_environment(NULL);
}

TEST(making_a_kernel_with_tables_submits_nothing_that_could_wait_behind_another) {
    const vulkan_counts *counts = start_counting();
    plait_kernel kernel = own_kernel("look_up");
    assert_int_equal(counts->submissions, 0);
    int32_t words[] = {7, 3};
    assert_ok(plait_run(device, JOB(.kernel = kernel, BINDINGS(IN_OUT(NULL, words, 2)))));
    assert_int_equal(words[0], 49);
}

// Native work

static vk_device_calls vk;

static void load_calls(plait_native *out_native) {
    const vulkan_adapter *adapters;
    assert_ok(plait_device_get_native(device, out_native));
    assert_ok(vulkan_adapters_list(&adapters, &(uint32_t){0}));
    assert_ptr_equal(out_native->instance, adapters->instance->handle);
    assert_ptr_equal(out_native->physical_device, adapters->handle);
    vulkan_load_device_calls(adapters->instance, out_native->context, &vk);
}

static void note_memory(__attribute__((unused)) const plait_native *native, const plait_native_memory *memory,
                        void *out_memory) {
    *(plait_native_memory *)out_memory = *memory;
}

static void call_back(plait_callback *callback, void *user, plait_buffer buffer) {
    plait_callback_binding binding = {buffer, .written = true};
    assert_ok(plait_dispatch_callback(device, &(plait_callback_desc){callback, user, &binding, .binding_count = 1}));
}

// The validation layer sees the hazards between these fills and copies, so it would object to a missing barrier.
TEST(the_callers_submissions_come_in_order_with_ours_and_a_wait_covers_them) {
    long_work *work = long_work_create();
    plait_buffer word = zeroed_buffer(4), copy = zeroed_buffer(4);
    plait_native_memory memory;
    plait_native native;
    call_back(note_memory, &memory, word);
    assert_ok(plait_dispatch(device, &work->job));
    assert_ok(plait_buffer_fill(device, word, 0, 1, 4));
    load_calls(&native);

    vk_CommandPool pool;
    vk_CommandBuffer commands;
    vk_CommandPoolCreateInfo pool_info = {vk_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                          .queueFamilyIndex = (uint32_t)native.queue_family};
    assert_false(vk.CreateCommandPool(native.context, &pool_info, NULL, &pool));
    vk_CommandBufferAllocateInfo info = {vk_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO, NULL, pool, 0, 1};
    assert_false(vk.AllocateCommandBuffers(native.context, &info, &commands));
    assert_false(vk.BeginCommandBuffer(
        commands, &(vk_CommandBufferBeginInfo){.sType = vk_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO}));
    vk.CmdFillBuffer(commands, memory.base, memory.offset, 4, 77);
    assert_false(vk.EndCommandBuffer(commands));
    vk_SubmitInfo submission = {vk_STRUCTURE_TYPE_SUBMIT_INFO, .commandBufferCount = 1, .pCommandBuffers = &commands};
    assert_false(vk.QueueSubmit(native.stream, 1, &submission, NULL));
    assert_ok(plait_buffer_copy(device, copy, 0, word, 0, 4));
    assert_buffer_counted(copy, 1, 77, 0);

    // The layer would object to destroying a pool whose work no wait has covered.
    assert_false(vk.QueueSubmit(native.stream, 1, &submission, NULL));
    assert_ok(plait_wait(device, UINT64_C(60000) * MILLISECOND));
    vk.DestroyCommandPool(native.context, pool, NULL);
}

static void exit_after_a_while(__attribute__((unused)) const plait_native *native,
                               __attribute__((unused)) const plait_native_memory *memory,
                               __attribute__((unused)) void *user) {
    clock_sleep(UINT64_C(200) * MILLISECOND); // for the flush thread to come for the open batch
    alarm(30);
    exit(0);
}

TEST(a_callback_may_end_the_process) {
    if (is_child()) return call_back(exit_after_a_while, NULL, zeroed_buffer(4));
    child started = child_start(__func__);
    int ending = 0;
    waitpid(started.id, &ending, 0);
    fclose(started.output);
    assert_true(WIFEXITED(ending)); // and not by the alarm
}

static void fill_twice(const plait_native *native, const plait_native_memory *memory,
                       __attribute__((unused)) void *user) {
    for (int i = 0; i < 2; i++) vk.CmdFillBuffer(native->encoder, memory->base, memory->offset, 4, 1);
}

static void fill_part_of_a_word(const plait_native *native, const plait_native_memory *memory,
                                __attribute__((unused)) void *user) {
    vk.CmdFillBuffer(native->encoder, memory->base, memory->offset, 3, 1);
}

static void assert_aborts(const char *test, plait_callback *misuse, const char *message) {
    if (!controls()->is_checked) skip();
    if (is_child()) {
        load_calls(&(plait_native){0});
        return call_back(misuse, NULL, zeroed_buffer(4));
    }
    child started = child_start(test);
    int ending = 0;
    char output[4096] = "";
    waitpid(started.id, &ending, 0);
    rewind(started.output);
    output[fread(output, 1, sizeof output - 1, started.output)] = 0;
    fclose(started.output);
    assert_contains(output, message);
    assert_true(WIFSIGNALED(ending) && WTERMSIG(ending) == SIGABRT);
}

TEST(a_missing_barrier_fails_a_test) {
    assert_aborts(__func__, fill_twice, "SYNC-HAZARD-WRITE-AFTER-WRITE");
}

TEST(an_invalid_call_fails_a_test) {
    assert_aborts(__func__, fill_part_of_a_word, "VUID-vkCmdFillBuffer-size");
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_launch_and_a_wait_are_one_submission_with_a_barrier_only_for_the_host),
        cmocka_unit_test(launches_behind_running_work_are_gathered_with_a_barrier_before_each),
        cmocka_unit_test(work_that_nobody_waits_for_is_submitted_all_the_same),
        cmocka_unit_test(a_batch_of_jobs_is_one_submission),
        cmocka_unit_test(a_timed_wait_sleeps_on_the_semaphore),
        cmocka_unit_test(a_recording_is_one_command_buffer_recorded_once_with_barriers_only_between_steps_that_depend),
        cmocka_unit_test(a_replay_that_is_still_queued_keeps_its_arguments_when_its_recording_is_changed_or_freed),
        cmocka_unit_test(changing_a_recording_between_replays_allocates_nothing_from_the_driver),
        cmocka_unit_test(a_recording_is_recorded_again_once_a_block_has_been_freed),
        cmocka_unit_test(each_submission_and_each_replay_follows_the_unfinished_one_before_it),
        cmocka_unit_test(arguments_that_are_not_pushed_last_until_their_launch_has_run),
        cmocka_unit_test(a_grid_past_the_drivers_limit_on_any_axis_runs_in_parts_recorded_or_not),
        cmocka_unit_test(a_cached_pipeline_is_given_to_the_driver_and_has_its_tables),
        cmocka_unit_test(making_a_kernel_with_tables_submits_nothing_that_could_wait_behind_another),
        cmocka_unit_test(the_callers_submissions_come_in_order_with_ours_and_a_wait_covers_them),
        cmocka_unit_test(a_callback_may_end_the_process),
        cmocka_unit_test(a_missing_barrier_fails_a_test),
        cmocka_unit_test(an_invalid_call_fails_a_test),
    };
    return RUN_ON_VULKAN(tests, argc, argv);
}
