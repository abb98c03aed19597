// Tensors of up to and past 2^31 elements, on the devices whose buffers can be that large.
#include <math.h>

#include "support/tensors.h"

#define ROWS UINT64_C(65537)
#define COLUMNS UINT64_C(32771)

static bool takes_huge_tensors(void) {
    return device_is("cpu") || (device_info->is_gpu && device_info->limits.max_buffer_bytes > UINT64_C(16) << 30);
}

static uint32_t read_word(plait_tensor tensor, uint64_t index) {
    uint32_t word;
    assert_ok(plait_buffer_read(device, tensor.buffer, index * sizeof word, &word, sizeof word));
    assert_ok(plait_buffer_free(device, tensor.buffer));
    return word;
}

TEST(the_last_of_more_than_two_billion_elements_counts) {
    if (!takes_huge_tensors()) skip();
    plait_tensor bytes, corner, index = {0}, most = {.type = PLAIT_U32}, rows = {0};
    assert_ok(plait_tensor_create(
        device, &(plait_buffer_desc){.type = PLAIT_U8, .rank = 2, .shape = (uint64_t[]){ROWS, COLUMNS}}, &bytes));
    assert_ok(plait_fill(device, 3, &bytes));
    assert_ok(plait_tensor_slice(&bytes, 1, COLUMNS - 1, COLUMNS, 1, &corner));
    assert_ok(plait_fill(device, 5, &corner));
    assert_ok(plait_tensor_slice(&corner, 0, ROWS - 1, ROWS, 1, &corner));
    assert_ok(plait_fill(device, 7, &corner));
    assert_ok(plait_reduce(device, &(plait_reduce_desc){PLAIT_ARGMAX, &bytes, .out = &index}));
    assert_int_equal(read_word(index, 0), ROWS * COLUMNS - 1);
    assert_ok(plait_reduce(device, &(plait_reduce_desc){PLAIT_MIN, &bytes, &rows, (int32_t[]){0}, .axis_count = 1}));
    assert_ok(plait_cast(device, &rows, &most));
    assert_int_equal(read_word(most, COLUMNS - 1), 5);

    plait_tensor ones, sum = {0};
    assert_ok(plait_tensor_create(device, &(plait_buffer_desc){.type = PLAIT_U32, .data = &(uint32_t){1}}, &ones));
    assert_ok(plait_tensor_broadcast(&ones, SHAPE(ROWS, COLUMNS), &ones));
    assert_ok(plait_reduce(device, &(plait_reduce_desc){PLAIT_SUM, &ones, .out = &sum}));
    assert_int_equal(read_word(sum, 0), ROWS * COLUMNS);
}

// Many reduced columns side by side give each invocation its longest chain of additions. Each is a 1 and then terms so
// small that adding a few of them to it changes nothing.
static plait_tensor fading_columns(uint64_t length, uint64_t columns, float small) {
    plait_tensor column, first;
    assert_ok(plait_tensor_create(
        device, &(plait_buffer_desc){.type = PLAIT_F32, .rank = 2, .shape = (uint64_t[]){length, 2}}, &column));
    assert_ok(plait_tensor_slice(&column, 1, 0, 1, 1, &column));
    assert_ok(plait_tensor_slice(&column, 0, 0, 1, 1, &first));
    assert_ok(plait_fill(device, small, &column));
    assert_ok(plait_fill(device, 1, &first));
    assert_ok(plait_tensor_broadcast(&column, SHAPE(length, columns), &column));
    return column;
}

static float last_of(plait_tensor tensor) {
    float last;
    assert_ok(
        plait_buffer_read(device, tensor.buffer, (plait_tensor_count(&tensor) - 1) * sizeof last, &last, sizeof last));
    return last;
}

TEST(sums_and_running_sums_keep_five_digits_however_many_columns_there_are) {
    if (!takes_huge_tensors()) skip();
    const float small = 0.99F * 0x1p-26F; // four of them are just under half an ULP of 1
    plait_tensor x = fading_columns(800, 1 << 17, small), running = {0}, sums = {0};
    assert_ok(plait_cumsum(device, &x, 0, &running));
    assert_true(fabs(last_of(running) - (1 + 799.0 * small)) < 1e-5);
    x = fading_columns(4096, 1 << 17, small);
    assert_ok(plait_reduce(device, &(plait_reduce_desc){PLAIT_SUM, &x, &sums, (int32_t[]){0}, .axis_count = 1}));
    assert_true(fabs(last_of(sums) - (1 + 4095.0 * small)) < 1e-5);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_last_of_more_than_two_billion_elements_counts),
        cmocka_unit_test(sums_and_running_sums_keep_five_digits_however_many_columns_there_are),
    };
    return RUN_ON_EVERY_DEVICE(tests, argc, argv);
}
