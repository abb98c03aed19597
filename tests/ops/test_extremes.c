// Matmuls, convolution and attention with values that are not finite, with counts of 64 bits, and on a small device.
#include <sys/param.h>

#include "filled.h"
#include "support/small_device.h"

typedef struct heads_case {
    plait_scalar type;
    uint64_t queries, keys, width;
} heads_case;

// On cuda the first two take the portable kernels, and the others each tuned one, with and without clusters.
static const heads_case heads_cases[] = {{PLAIT_F32, 70, 70, 8},  {PLAIT_F32, 3, 9, 8},       {PLAIT_F16, 3, 700, 72},
                                         {PLAIT_BF16, 9, 20, 64}, {PLAIT_F16, 150, 200, 128}, {PLAIT_BF16, 40, 40, 24}};

static size_t count_heads_cases(void) {
    return device_is("cuda") ? COUNT_OF(heads_cases) : 2;
}

// The result of a query that sees only finite values shows how many it saw, and how it weighed the first.
TEST(causality_hides_keys_and_values_that_are_not_finite) {
    for (size_t i = 0; i < count_heads_cases(); i++) {
        heads_case is = heads_cases[i];
        uint64_t spoiled = (is.queries * 2 / 3 - 1) | 1; // odd, so that it shares a tile with the query before it
        uint64_t key = is.keys - is.queries + spoiled;
        plait_tensor q = filled(is.type, 0.25, SHAPE(2, 4, is.queries, is.width)), out = {0};
        plait_tensor k = filled(is.type, 0, SHAPE(2, 2, is.keys, is.width));
        plait_tensor v = filled(is.type, 1, SHAPE(2, 2, is.keys, is.width));
        fill_slice(k, 2, 0, 1, 0.5);
        fill_slice(v, 2, 0, 1, 9);
        fill_slice(sliced(v, 3, 5, 6), 2, key, key + 1, INFINITY);
        fill_slice(sliced(k, 0, 1, 2), 2, key, is.keys, NAN);
        fill_slice(sliced(v, 0, 1, 2), 2, key, is.keys, NAN);
        assert_ok(plait_attention(device, &(plait_attention_desc){&q, &k, &v, &out, .causal = true}));
        double first = exp(sqrt((double)is.width) / 8);
        for (uint64_t query = 0; query < spoiled; query += MAX(1, (spoiled - 1) / 2)) {
            double others = (double)(is.keys - is.queries + query);
            assert_all(sliced(out, 2, query, query + 1), (9 * first + others) / (first + others),
                       is.type == PLAIT_F32 ? 1e-5 : 0x1p-7);
        }
        plait_tensor later = sliced(out, 2, spoiled, is.queries);
        assert_all(sliced(sliced(later, 0, 0, 1), 3, 5, 6), INFINITY, 0);
        assert_all(sliced(later, 0, 1, 2), NAN, 0);
    }
}

TEST(a_mask_hides_keys_and_values_that_are_not_finite) {
    for (size_t i = 0; i < 4; i++) {
        heads_case is = heads_cases[i / 2];
        plait_tensor q = filled(is.type, 1, SHAPE(is.queries, is.width)), out = {0};
        plait_tensor cache = filled(is.type, 3, SHAPE(is.keys, is.width));
        plait_tensor mask = filled(i % 2 ? PLAIT_U8 : PLAIT_F32, 1, SHAPE(is.keys));
        fill_slice(cache, 0, 0, 1, NAN);
        fill_slice(cache, 0, 1, 2, INFINITY);
        fill_slice(mask, 0, 0, 2, i % 2 ? 0 : -INFINITY);
        assert_ok(plait_attention(device, &(plait_attention_desc){&q, &cache, &cache, &out, .mask = &mask}));
        assert_all(out, 3, 1e-5);
    }
}

TEST(a_key_count_may_have_64_bits) {
    enum { KEYS = 8, WIDTH = 8 };
    static const int64_t counts[] = {2, (INT64_C(1) << 32) + 1, -(INT64_C(1) << 32) + 1, INT64_C(1) << 31};
    static const double seen[][COUNT_OF(counts)] = {{2, KEYS, 0, KEYS}, {2, KEYS, KEYS, KEYS}};
    for (size_t i = 0; i < 6; i++) {
        heads_case is = heads_cases[i / 2];
        plait_tensor q = filled(is.type, 0, SHAPE(COUNT_OF(counts), 1, is.queries, WIDTH)), count, out = {0};
        plait_tensor cache = filled(is.type, 0, SHAPE(COUNT_OF(counts), 1, KEYS, WIDTH));
        fill_slice(cache, 2, 0, 1, 1);
        plait_buffer buffer;
        assert_ok(plait_buffer_create(device, &(plait_buffer_desc){sizeof counts, .data = counts}, &buffer));
        count = (plait_tensor){.buffer = buffer,
                               .type = i % 2 ? PLAIT_U64 : PLAIT_I64,
                               .rank = 1,
                               .shape = {COUNT_OF(counts)},
                               .strides = {1}};
        assert_ok(plait_attention(device, &(plait_attention_desc){&q, &cache, &cache, &out, .key_count = &count}));
        for (size_t j = 0; j < COUNT_OF(counts); j++)
            assert_all(sliced(out, 0, j, j + 1), seen[i % 2][j] == 0 ? 0 : 1 / seen[i % 2][j], 1e-5);
    }
}

TEST(an_infinite_value_stays_infinite_in_a_quantized_matmul) {
    for (int is_q4 = 0; is_q4 < 2; is_q4++) {
        // The scale is 0x3939, and each weight 57, or 1 and -5.
        plait_tensor weights = filled(PLAIT_U8, 0x39, SHAPE(3, is_q4 ? 18 : 34)), out = {0};
        plait_tensor x = filled(is_q4 ? PLAIT_F16 : PLAIT_F32, 1, SHAPE(1, 32));
        fill_slice(x, 1, 3, 4, INFINITY);
        assert_ok(plait_quantized_matmul(
            device, &(plait_quantized_desc){&x, &weights, is_q4 ? PLAIT_Q4_0 : PLAIT_Q8_0, .out = &out}));
        assert_all(out, INFINITY, 0);
    }
}

// On cuda it is large enough for Winograd's method to go first.
TEST(an_infinite_pixel_reaches_only_its_windows_in_a_convolution) {
    uint64_t channels = device_is("cuda") ? 128 : 2, side = device_is("cuda") ? 34 : 10;
    plait_tensor x = filled(PLAIT_F32, 1, SHAPE(2, channels, side, side)), out = {0};
    plait_tensor weight = filled(PLAIT_F32, 0.5, SHAPE(channels, channels, 3, 3));
    fill_slice(sliced(sliced(x, 0, 1, 2), 1, 1, 2), 2, 4, 5, -INFINITY);
    assert_ok(plait_conv2d(device, &(plait_conv2d_desc){&x, &weight, .out = &out}));
    assert_all(sliced(out, 0, 0, 1), 4.5 * (double)channels, 0);
    plait_tensor image = sliced(out, 0, 1, 2);
    assert_all(sliced(image, 2, 0, 2), 4.5 * (double)channels, 0);
    assert_all(sliced(image, 2, 2, 5), -INFINITY, 0);
    assert_all(sliced(image, 2, 5, side - 2), 4.5 * (double)channels, 0);
}

static void check_small_matmuls(plait_scalar type) {
    static const uint64_t sides[] = {3, 20, 40, 1500}; // one for each size of tile
    for (size_t i = 0; i < COUNT_OF(sides); i++) {
        plait_tensor a = filled(type, 1, SHAPE(sides[i], 8)), out = {0};
        assert_ok(plait_gemm(device, &(plait_gemm_desc){&a, &a, &out, .transpose_b = true}));
        assert_all(out, 8, 0);
    }
    plait_tensor x = filled(type, 1, SHAPE(40, 32)), weights = filled(PLAIT_U8, 0, SHAPE(40, 18)), results = {0};
    assert_ok(plait_quantized_matmul(device, &(plait_quantized_desc){&x, &weights, PLAIT_Q4_0, .out = &results}));
    assert_all(results, 0, 0);
    plait_tensor images = filled(type, 1, SHAPE(40, 2, 3, 3)), out = {0};
    assert_ok(plait_conv2d(device, &(plait_conv2d_desc){&images, &images, .out = &out}));
    assert_all(out, 18, 0);
}

static void check_small_attention(plait_scalar type) {
    for (uint64_t width = 64; width <= 512; width *= 2) {
        plait_tensor q = filled(type, 0, SHAPE(1, width)), cache = filled(type, 2, SHAPE(1300, width)), out = {0};
        assert_ok(plait_attention(device, &(plait_attention_desc){&q, &cache, &cache, .out = &out}));
        assert_all(out, 2, 1e-5);
    }
}

// The runtime refuses a kernel that is past the limit which the device reports.
TEST(each_op_fits_webgpus_default_workgroup_memory) {
    if (!device_is("webgpu") && !device_is("vulkan")) skip();
    plait_limits limits = device_info->limits;
    limits.max_workgroup_bytes = 16 << 10;
    restrict_device(device_info->features, limits);
    static const plait_scalar types[] = {PLAIT_F32, PLAIT_F16, PLAIT_BF16};
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        check_small_matmuls(types[i]);
        check_small_attention(types[i]);
        plait_tensor x = filled(types[i], 2, SHAPE(40000)), out = {0};
        assert_ok(plait_layer_norm(device, &(plait_norm_desc){&x, .out = &out}));
        assert_all(out, 0, 0);
    }
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(causality_hides_keys_and_values_that_are_not_finite),
        cmocka_unit_test(a_mask_hides_keys_and_values_that_are_not_finite),
        cmocka_unit_test(a_key_count_may_have_64_bits),
        cmocka_unit_test(an_infinite_value_stays_infinite_in_a_quantized_matmul),
        cmocka_unit_test(an_infinite_pixel_reaches_only_its_windows_in_a_convolution),
        cmocka_unit_test(each_op_fits_webgpus_default_workgroup_memory),
    };
    return RUN_SOUND_ON_EVERY_DEVICE(tests, argc, argv);
}
