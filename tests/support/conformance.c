// Running some of the checks that certify a device.
#include "support/conformance.h"

#include <string.h>

static bool is_excused(const plait_check *check) {
    if (check->verdict == PLAIT_PASSED) return check->values_compared > check->values_open;
    if (check->verdict != PLAIT_REFUSED || !(device_is("webgpu") || device_is("vulkan"))) return false;
    return strstr(check->name, "64") ||
           (strstr(check->name, "subgroup/") && !(device_info->features & PLAIT_FEATURE_SUBGROUPS));
}

void assert_certified(const char *only, uint64_t seed) {
    const plait_certificate *certificate = NULL;
    assert_ok(plait_conform_device(device, &(plait_certify_desc){seed, .only = only}, &certificate));
    int wrong = 0;
    for (size_t i = 0; i < certificate->check_count; i++) {
        const plait_check *check = certificate->checks[i];
        if (is_excused(check)) continue;
        print_error("%s, with seed %llu: %s\n", check->name, (unsigned long long)seed, check->detail);
        wrong++;
    }
    plait_certificate_free(certificate);
    assert_int_equal(wrong, 0);
}
