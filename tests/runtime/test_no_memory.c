// Each of the library's own host allocations fails in turn.
#include <stdatomic.h>
#include <string.h>

#include "runtime/failing_heap.h"
#include "runtime/suite.h"

static plait_kernel_desc negate, talk;

#define TRY(call)                                                                                                      \
    do {                                                                                                               \
        plait_status status_ = (call);                                                                                 \
        if (status_ != PLAIT_OK) return status_;                                                                       \
    } while (0)

// Each takes an open device, and leaves what it made for the closing to free.
typedef plait_status scenario(plait_device *own);

static plait_status list_check_and_emit(__attribute__((unused)) plait_device *own) {
    const plait_device_list *list;
    const plait_source_info *info;
    char *emitted_text;
    TRY(plait_device_list_create(&list));
    plait_device_list_free(list);
    TRY(plait_source_check(&negate, &info));
    plait_source_info_free(info);
    TRY(plait_source_emit(&negate, PLAIT_LANGUAGE_CUDA, &emitted_text));
    plait_text_free(emitted_text);
    return PLAIT_OK;
}

static plait_status run_in_each_way(plait_device *own) {
    int32_t words[] = {1, 2};
    plait_dispatch_desc job = {.source = &negate, BINDINGS(INPUT(NULL, words, 2), OUTPUT(NULL, words, 2))};
    plait_ticket ticket;
    TRY(plait_run(own, &job));
    TRY(plait_run_async(own, &job, &ticket));
    TRY(plait_ticket_wait(own, ticket, PLAIT_FOREVER));
    TRY(plait_run_batch(own, &(plait_batch_desc){.jobs = (plait_dispatch_desc[]){job, job}, .job_count = 2}));
    assert_counted(words, 2, -1, -1);
    return PLAIT_OK;
}

static plait_status dispatch_on_two_queues(plait_device *own, plait_device *other) {
    plait_buffer buffer;
    plait_kernel kernel;
    plait_event event;
    plait_mapping mapping;
    plait_buffer_desc desc = {.size = 16, .data = (int32_t[]){1, 1, 1, 5}, .memory = PLAIT_MEMORY_HOST_VISIBLE};
    TRY(plait_buffer_create(own, &desc, &buffer));
    TRY(plait_kernel_create(own, &negate, &kernel));
    TRY(plait_dispatch(other, JOB(.kernel = kernel, BINDINGS({.buffer = buffer}, {.buffer = buffer}),
                                  .grid = plait_groups_in(buffer, 0))));
    TRY(plait_event_record(other, &event));
    TRY(plait_event_await(own, event));
    TRY(plait_buffer_copy(own, buffer, 0, buffer, 4, 12));
    TRY(plait_buffer_map(own, buffer, PLAIT_MAP_READ, &mapping));
    assert_memory_equal(mapping.data, ((int32_t[]){-1, -1, -5, -5}), 16);
    return PLAIT_OK;
}

static plait_status use_buffers_and_queues(plait_device *own) {
    plait_device *other;
    TRY(plait_queue_open(own, NULL, &other));
    plait_status status = dispatch_on_two_queues(own, other);
    assert_ok(plait_device_close(other));
    return status;
}

static plait_status record_change_and_replay(plait_device *own, plait_graph graph) {
    plait_buffer ends[2], between;
    char *words;
    int32_t got[2];
    for (int i = 0; i < 2; i++) TRY(plait_buffer_create(own, &(plait_buffer_desc){.size = sizeof got}, &ends[i]));
    TRY(plait_buffer_create(own, &(plait_buffer_desc){.size = sizeof got, .uninitialized = true}, &between));
    TRY(plait_dispatch(own,
                       JOB(.source = &negate, BINDINGS(INPUT(NULL, ((int32_t[]){1, 2}), 2), {.buffer = between}))));
    TRY(plait_dispatch(own, JOB(.source = &negate, BINDINGS({.buffer = between}, {.buffer = ends[0]}))));
    TRY(plait_buffer_copy(own, ends[0], 1, ends[0], 1, 3));
    TRY(plait_buffer_free(own, between));
    TRY(plait_buffer_read(own, ends[1], 0, got, sizeof got));
    TRY(plait_graph_end(own, graph));
    TRY(plait_graph_set_buffers(own, graph, &ends[0], &ends[1], 1));
    TRY(plait_graph_replay(own, graph));
    TRY(plait_graph_explain(own, graph, PLAIT_GRAPH_DOT, &words));
    plait_text_free(words);
    TRY(plait_buffer_read(own, ends[1], 0, got, sizeof got));
    assert_counted(got, 2, 1, 1);
    return PLAIT_OK;
}

// Frees the graph whether or not `use` succeeds.
static plait_status with_a_graph(plait_device *own, plait_status (*use)(plait_device *own, plait_graph graph)) {
    plait_graph graph;
    TRY(plait_graph_begin(own, &graph));
    plait_status status = use(own, graph);
    assert_ok(plait_graph_free(own, graph));
    return status;
}

static plait_status use_a_graph(plait_device *own) {
    return with_a_graph(own, record_change_and_replay);
}

// A barrier parts the steps into two fused kernels, which are loaded side by side.
static plait_status record_two_fusions(plait_device *own, plait_graph graph) {
    plait_buffer ends[2];
    int32_t words[] = {1, 2};
    plait_buffer_desc desc = {.size = sizeof words, .data = words};
    for (int i = 0; i < 2; i++) TRY(plait_buffer_create(own, &desc, &ends[i]));
    for (int i = 0; i < 5; i++) {
        TRY(plait_dispatch(own,
                           JOB(.source = &negate, BINDINGS({.buffer = ends[i % 2]}, {.buffer = ends[1 - i % 2]}))));
        if (i == 1) TRY(plait_graph_barrier(own, graph));
    }
    TRY(plait_graph_end(own, graph));
    TRY(plait_graph_replay(own, graph));
    TRY(plait_buffer_read(own, ends[1], 0, words, sizeof words));
    assert_counted(words, 2, -1, -1);
    return PLAIT_OK;
}

static plait_status load_on_threads(plait_device *own) {
    return with_a_graph(own, record_two_fusions);
}

static plait_status trace_runs(plait_device *own) {
    char *json;
    TRY(plait_trace_begin(own, NULL));
    plait_status status = run_in_each_way(own);
    if (plait_trace_end(own, PLAIT_FOREVER, &json) != PLAIT_OK) assert_ok(plait_trace_end(own, PLAIT_FOREVER, &json));
    plait_text_free(json);
    return status;
}

static void count_messages(const plait_message *message, void *count) {
    *(uint64_t *)count += message->dropped ? message->dropped : 1;
}

// Messages that there was no memory for are counted as dropped. Every invocation but two has a bad index.
static plait_status print_and_find(plait_device *own) {
    static uint64_t messages;
    int32_t words[2] = {0};
    plait_dispatch_desc job = {.source = &talk, BINDINGS(OUTPUT(NULL, words, 2)), .grid = plait_groups(1, 1, 1)};
    const plait_finding_list *list;
    TRY(plait_print_listen(own, &(plait_print_desc){count_messages, &messages, .buffer_bytes = 256}));
    TRY(plait_findings_enable(own, PLAIT_FINDINGS_DEFAULT));
    TRY(plait_run(own, &job));
    messages = 0;
    TRY(plait_run_batch(own, &(plait_batch_desc){.jobs = &job, .job_count = 1}));
    assert_int_equal(messages, 4);
    TRY(plait_findings_take(own, &list));
    assert_int_equal(list->count, 2);
    plait_finding_list_free(list);
    return PLAIT_OK;
}

static plait_status compare_and_certify(plait_device *own) {
    const plait_conform_report *report;
    const plait_certificate *certificate;
    int32_t words[] = {1, 2};
    TRY(plait_conform_run(own, &(plait_conform_run_desc){&negate, .input = words, .input_size = 7, .output = words,
                                                         .output_size = sizeof words}));
    TRY(plait_conform_kernel(own, &(plait_conform_desc){&negate, .first_case = 2, .case_count = 1}, &report));
    assert_null(report->mismatch);
    plait_conform_report_free(report);
    TRY(plait_conform_device(own, &(plait_certify_desc){.only = "library/fill/f32"}, &certificate));
    assert_int_equal(certificate->failed_count, 0);
    plait_certificate_free(certificate);
    return PLAIT_OK;
}

// A failure that the library can do without, such as the disk cache's, leaves the results right. After one that it
// reports, the device works.
static bool survives(const char *name, scenario *play, long allocation) {
    plait_device *own;
    until_failure = allocation;
    plait_status status = plait_device_open(name, &own);
    if (status == PLAIT_OK) status = play(own);
    bool failed = atomic_exchange(&until_failure, -1) < 0;
    if (status != PLAIT_OK) assert_fails(status, PLAIT_ERROR_HOST_MEMORY, "memory");
    if (status != PLAIT_OK && own) assert_ok(play(own));
    assert_ok(plait_device_close(own));
    return failed;
}

// There only a sample is failed. A plain build on a software Vulkan driver fails every allocation of the same code.
static bool opens_slowly(void) {
#ifdef __SANITIZE_ADDRESS__
    return device_is("webgpu") || device_is("vulkan");
#else
    return (device_is("webgpu") || device_is("vulkan")) && device_info->is_gpu;
#endif
}

static void fail_each_allocation(scenario *play) {
    const char *name = text_of(&test_memory, "%s", device_info->name);
    long stride = opens_slowly() ? 7 : 1;
    negate = source_of("negate");
    talk = source_of("talk");
    keep_cuda_context(true);
    assert_ok(plait_device_close(device));
    survives(name, play, -1); // fills the disk cache, and what the process keeps for good
    long before = live, allocation = 0;
    for (; survives(name, play, allocation); allocation += stride)
        if (live != before) fail_msg("failing allocation %ld leaks %ld others", allocation, live - before);
    assert_true(allocation > 10);
    assert_ok(plait_device_open(name, &device));
    assert_ok(plait_device_get_info(device, &device_info));
    keep_cuda_context(false);
}

// These calls take no device.
TEST(a_failed_allocation_in_listing_checking_or_emitting_is_an_error_with_no_leak) {
    if (device_is("reference")) fail_each_allocation(list_check_and_emit);
}

TEST(a_failed_allocation_in_opening_compiling_or_running_is_an_error_with_no_leak) {
    fail_each_allocation(run_in_each_way);
}

TEST(a_failed_allocation_for_buffers_queues_or_events_is_an_error_with_no_leak) {
    fail_each_allocation(use_buffers_and_queues);
}

// The other devices add nothing here but the time that they take to open.
TEST(a_failed_allocation_in_recording_planning_or_replaying_is_an_error_with_no_leak) {
    if (device_is("simulated")) fail_each_allocation(use_a_graph);
}

TEST(a_failed_allocation_on_a_thread_that_compiles_is_an_error_with_no_leak) {
    if (device_is("cpu")) fail_each_allocation(load_on_threads);
}

TEST(a_failed_allocation_in_tracing_spoils_no_result_and_leaks_nothing) {
    if (device_is("simulated")) fail_each_allocation(trace_runs);
}

TEST(a_failed_allocation_in_printing_or_checking_is_an_error_with_no_leak) {
    if (device_is("reference")) fail_each_allocation(print_and_find);
}

TEST(a_failed_allocation_in_the_conformance_harness_is_an_error_with_no_leak) {
    if (device_is("reference")) fail_each_allocation(compare_and_certify);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_failed_allocation_in_listing_checking_or_emitting_is_an_error_with_no_leak),
        cmocka_unit_test(a_failed_allocation_in_opening_compiling_or_running_is_an_error_with_no_leak),
        cmocka_unit_test(a_failed_allocation_for_buffers_queues_or_events_is_an_error_with_no_leak),
        cmocka_unit_test(a_failed_allocation_in_recording_planning_or_replaying_is_an_error_with_no_leak),
        cmocka_unit_test(a_failed_allocation_on_a_thread_that_compiles_is_an_error_with_no_leak),
        cmocka_unit_test(a_failed_allocation_in_tracing_spoils_no_result_and_leaks_nothing),
        cmocka_unit_test(a_failed_allocation_in_printing_or_checking_is_an_error_with_no_leak),
        cmocka_unit_test(a_failed_allocation_in_the_conformance_harness_is_an_error_with_no_leak),
    };
    return RUN_ON_EVERY_DEVICE(tests, argc, argv);
}
