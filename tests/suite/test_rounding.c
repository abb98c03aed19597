// Roundings that WGSL leaves open, and that plait pins down on every device but webgpu.
#include <math.h>

#include "base/half.h"
#include "support/kernels.h"

enum { COUNT = 1 << 16 };

static float x[COUNT], y[COUNT];

// The statement reads and writes those two.
static void run(const char *statement) {
    plait_kernel_desc kernel = {.wgsl =
                                    text_of(&test_memory,
                                            "@group(0) @binding(0) var<storage, read_write> x: array<f32>;"
                                            "@group(0) @binding(1) var<storage, read_write> y: array<f32>;"
                                            "@compute @workgroup_size(64) fn main(@builtin(global_invocation_id) id: "
                                            "vec3u) { let i = id.x; %s }",
                                            statement)};
    assert_ok(
        RUN_KERNEL(device, &kernel, plait_groups(COUNT / 64, 1, 1), IN_OUT("x", x, COUNT), IN_OUT("y", y, COUNT)));
}

TEST(a_quotient_or_a_root_that_is_whole_is_exact) {
    if (device_is("webgpu")) return;
    run("let n = f32(i % 4096); let d = f32(i / 16 + 1); x[i] = n * d / d; y[i] = sqrt(n * n);");
    for (int i = 0; i < COUNT; i++)
        if (x[i] != (float)(i % 4096) || y[i] != x[i]) fail_msg("%d gave %a and %a", i % 4096, x[i], y[i]);
}

TEST(nearly_every_quotient_and_root_is_the_nearest_float) {
    if (device_is("webgpu")) return;
    static float quotients[COUNT], roots[COUNT];
    uint64_t seed = 1;
    for (int i = 0; i < COUNT; i++) {
        x[i] = random_float(&seed, -1000, 1000);
        y[i] = random_float(&seed, 0.001f, 1000);
        quotients[i] = x[i] / y[i];
        roots[i] = sqrtf(y[i]);
    }
    run("x[i] /= y[i]; y[i] = sqrt(y[i]);");
    int others = 0;
    for (int i = 0; i < COUNT; i++) {
        assert_true(is_close(x[i], quotients[i], 0x1p-23, 0) && is_close(y[i], roots[i], 0x1p-23, 0));
        others += (x[i] != quotients[i]) + (y[i] != roots[i]);
    }
    assert_in_range(others, 0, COUNT / 10000);
}

TEST(an_integer_over_a_constant_is_the_nearest_float) {
    if (device_is("webgpu")) return;
    static const float divisors[] = {255, -127, 65535, 3, 1000, 0.75f};
    for (const float *divisor = divisors; divisor < divisors + COUNT_OF(divisors); divisor++) {
        run(text_of(&test_memory, "x[i] = f32(i) / %a; y[i] = f32(i32(i * 2654435761u)) / %a;", *divisor, *divisor));
        for (uint32_t i = 0; i < COUNT; i++) {
            const float expected[] = {(float)i / *divisor, (float)(int32_t)(i * 2654435761u) / *divisor};
            assert_memory_equal(((float[]){x[i], y[i]}), expected, sizeof expected);
        }
    }
}

// Each finite half, and the floats at and beside the midpoint to the next.
TEST(every_half_converts_exactly_and_a_tie_rounds_to_even) {
    if (device_is("webgpu")) return;
    static float given[COUNT];
    for (int side = -1; side <= 1; side++) {
        for (uint32_t i = 0; i < COUNT; i++) {
            uint32_t half = (i & 0x8000) | (i & 0x7FFF) % 0x7C00;
            double next = (half & 0x7FFF) == 0x7BFF ? copysign(0x1p16, unpack_half(half)) : unpack_half(half + 1);
            float middle = (float)((unpack_half(half) + next) / 2);
            x[i] = given[i] = side ? nextafterf(middle, (float)side * INFINITY) : middle;
        }
        run("x[i] = f32(pack2x16float(vec2f(x[i], 0))); y[i] = unpack2x16float(i).x;");
        for (uint32_t i = 0; i < COUNT; i++) {
            assert_int_equal((uint32_t)x[i], pack_half(given[i]));
            assert_true(y[i] == unpack_half(i) || (isnan(y[i]) && isnan(unpack_half(i))));
        }
    }
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_quotient_or_a_root_that_is_whole_is_exact),
        cmocka_unit_test(nearly_every_quotient_and_root_is_the_nearest_float),
        cmocka_unit_test(an_integer_over_a_constant_is_the_nearest_float),
        cmocka_unit_test(every_half_converts_exactly_and_a_tie_rounds_to_even),
    };
    return RUN_ON_EVERY_DEVICE(tests, argc, argv);
}
