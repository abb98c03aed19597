// Sines and cosines are accurate for angles of every size, however the compiler chooses to reduce them.
#include <math.h>

#include "support/kernels.h"

enum { COUNT = 1 << 14 };

#define ABSOLUTE_ERROR 3e-5 // what a driver's own reduction may lose up to an angle of 128
#define RELATIVE_ERROR 1e-6 // of the sine of an angle below 1/16

static float x[COUNT], angles[COUNT], sines[COUNT], cosines[COUNT];

// Every size from 2^-20 to 2^20, and then to 2^127, with both signs.
static void fill(void) {
    uint64_t seed = 1;
    for (int i = 0; i < COUNT; i++)
        x[i] = ldexpf(random_float(&seed, -1, 1), i < COUNT / 2 ? i % 42 - 20 : i % 108 + 20);
}

static const char together[] = "s = sin(angle); c = cos(angle);", apart[] = "s = sin(angle); c = cos(-angle);";

// `angle` is an expression in `v` or its `bits`, and `calls` sets `s` and `c`.
static void check(const char *angle, const char *calls) {
    const char *source = text_of(&test_memory,
                                 "@group(0) @binding(0) var<storage> x: array<f32>;\n"
                                 "@group(0) @binding(1) var<storage, read_write> angles: array<f32>;\n"
                                 "@group(0) @binding(2) var<storage, read_write> sines: array<f32>;\n"
                                 "@group(0) @binding(3) var<storage, read_write> cosines: array<f32>;\n"
                                 "@compute @workgroup_size(64) fn main(@builtin(global_invocation_id) id: vec3u) {\n"
                                 "  let v = x[id.x]; let bits = bitcast<u32>(v); let angle = %s;\n"
                                 "  var s: f32; var c: f32; %s\n"
                                 "  angles[id.x] = angle; sines[id.x] = s; cosines[id.x] = c;\n"
                                 "}",
                                 angle, calls);
    fill();
    assert_ok(RUN_KERNEL(device, &(plait_kernel_desc){.wgsl = source}, plait_groups(COUNT / 64, 1, 1),
                         INPUT("x", x, COUNT), IN_OUT("angles", angles, COUNT), IN_OUT("sines", sines, COUNT),
                         IN_OUT("cosines", cosines, COUNT)));
    for (int i = 0; i < COUNT; i++) {
        double given = angles[i], allowed = fabs(given) < 0.0625 ? fabs(given) * RELATIVE_ERROR : ABSOLUTE_ERROR;
        if (!(fabs(sines[i] - sin(given)) <= allowed && fabs(cosines[i] - cos(given)) <= ABSOLUTE_ERROR))
            fail_msg("%s: %a gave the sine %.9g and the cosine %.9g", angle, given, sines[i], cosines[i]);
    }
}

TEST(an_angle_may_have_any_size) {
    check("v", together);
    check("v", apart);
    // The barrier keeps the compiler from flattening the branches.
    check("v", "workgroupBarrier(); if (bits & 1) == 0 { s = sin(angle); sines[id.x] = s; } c = cos(angle);"
               "if (bits & 1) == 1 { s = sin(angle); sines[id.x] = s; }");
}

TEST(a_bound_on_an_angle_is_never_too_low) {
    static const char *const bounded[] = {
        "f32(bits & 0xffff) / 65536 * 6.2831853 - 3.1415927",
        "f32(bits >> 8) / 0.001",
        "f32(-i32(bits >> 1))",
        "fma(fract(v), 3e9, 1)",
        "v - floor(v * 0.5)",
        "atan(v) * -2e9",
        "f32(bits >> 1) / f32(1 + (bits & 1) * 0x4000000)",
    };
    for (size_t i = 0; i < COUNT_OF(bounded); i++) check(bounded[i], i % 2 ? together : apart);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_angle_may_have_any_size),
        cmocka_unit_test(a_bound_on_an_angle_is_never_too_low),
    };
    return RUN_ON_EVERY_DEVICE(tests, argc, argv);
}
