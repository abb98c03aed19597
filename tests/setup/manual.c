// Gives each of the manual's snippets what it takes for granted, and checks what it does. test_manual.py cuts them out.
#undef NDEBUG
#include <assert.h>
#include <stdio.h>
#include <string.h>

#include <plait/plait.h>

#define OK(call) assert((call) == PLAIT_OK)

static plait_device *device;

static plait_tensor tensor(plait_scalar type, uint32_t rank, const uint64_t *shape, double value) {
    plait_tensor made;
    OK(plait_tensor_create(device, &(plait_buffer_desc){.type = type, .rank = rank, .shape = shape}, &made));
    OK(plait_fill(device, value, &made));
    return made;
}
#define FLOATS(value, ...) tensor(PLAIT_F32, sizeof((uint64_t[]){__VA_ARGS__}) / 8, (uint64_t[]){__VA_ARGS__}, value)

static float first_of(plait_buffer buffer) {
    float value;
    OK(plait_buffer_read(device, buffer, 0, &value, sizeof value));
    return value;
}

static const char *gain_source, *params_source; // manual.wgsl, with each name for its uniform
static const char *bytes_source;                // which adds 1 to each byte

#define ADDING(amount, to)                                                                                             \
    (plait_dispatch_desc) {                                                                                            \
        .source = &(plait_kernel_desc){.wgsl = params_source},                                                         \
        .bindings = (plait_binding[]){{.input = &(float){amount}, .size = 4}, {.buffer = (to)}}, .binding_count = 2    \
    }

static void dispatching(void) {
    const char *source = gain_source;
    float x[4] = {1};
    uint64_t size = sizeof x;
#include "c-api_0.inc"
    assert(status == PLAIT_OK && x[0] == 4951);
}

static void queues(void) {
    plait_device *copies;
    plait_buffer resident = FLOATS(0, 4).buffer, pinned;
    uint64_t size = sizeof(float[4]);
    OK(plait_queue_open(device, NULL, &copies));
    OK(plait_buffer_create(device, &(plait_buffer_desc){size, (float[4]){5}, .memory = PLAIT_MEMORY_PINNED}, &pinned));
    plait_dispatch_desc step = ADDING(2, resident);
#include "c-api_1.inc"
    assert(first_of(resident) == 7);
}

static void recording(void) {
    plait_buffer total = FLOATS(0, 4).buffer;
    plait_dispatch_desc scale = ADDING(0, total), add = ADDING(1, total);
    float params = 2;
#include "graphs_0.inc"
    assert(first_of(total) == 300);
}

static void a_layer(void) {
    plait_tensor x = FLOATS(1, 8, 64), w = FLOATS(2, 64, 32), bias = FLOATS(-28, 32);
    float result[8 * 32];
#include "ops_0.inc"
    assert(status == PLAIT_OK && result[8 * 32 - 1] == 100);
}

static void a_wide_sum(void) {
    plait_tensor counts = tensor(PLAIT_I32, 1, (uint64_t[]){4}, 2e9);
#include "ops_1.inc"
    int64_t sum;
    OK(plait_buffer_read(device, total.buffer, 0, &sum, sizeof sum));
    assert(sum == 8000000000);
}

static void decoding(void) {
    plait_tensor q = FLOATS(0, 2, 1, 4), k = FLOATS(1, 2, 1, 4), v = FLOATS(6, 2, 1, 4), y = {0};
    plait_tensor k_cache = FLOATS(0, 2, 8, 4), v_cache = FLOATS(2, 2, 8, 4);
    plait_tensor position = tensor(PLAIT_U32, 1, (uint64_t[]){1}, 1), count = tensor(PLAIT_U32, 1, (uint64_t[]){1}, 2);
#include "ops_2.inc"
    assert(first_of(y.buffer) == 4);
}

static void building_a_loop(void) {
    plait_builder *b;
    OK(plait_builder_create(NULL, &b));
    plait_place x = plait_build_binding(b, &(plait_variable_desc){.type = PLAIT_F32});
    plait_place out =
        plait_build_binding(b, &(plait_variable_desc){.type = PLAIT_F32, .binding = 1, .access = PLAIT_READ_WRITE});
#include "builder_1.inc"
    plait_build_store(b, plait_build_element(b, out, plait_build_id(b, PLAIT_ID_GLOBAL, 0)), plait_build_load(b, sum));
    float terms[] = {1, -5, 2}, total;
    plait_binding bindings[] = {{.input = terms, .size = sizeof terms}, {.output = &total, .size = sizeof total}};
    OK(plait_run(device, &(plait_dispatch_desc){.source = &(plait_kernel_desc){.builder = b}, bindings, 2}));
    assert(total == 3);
    plait_builder_free(b);
}

static void finding(void) {
    plait_device *reference = device;
    OK(plait_findings_enable(reference, PLAIT_FINDING_INDEX));
    OK(plait_dispatch(reference, &ADDING(1, FLOATS(0, 3).buffer)));
#include "debugging_0.inc"
}

static void from_bytes_to_bytes(void) {
    const char *source = bytes_source;
    char result[6] = "";
#include "conformance_0.inc"
    assert(status == PLAIT_OK && strcmp(result, "ifmmp") == 0);
}

int main(int count, char **arguments) {
    assert(count == 4);
    gain_source = arguments[1], params_source = arguments[2], bytes_source = arguments[3];
    OK(plait_device_open("reference", &device));
    dispatching();
    queues();
    recording();
    a_layer();
    a_wide_sum();
    decoding();
    building_a_loop();
    finding();
    from_bytes_to_bytes();
    assert(strlen(plait_last_error()) == 0); // the snippets leave most statuses unread
    return plait_device_close(device);
}
