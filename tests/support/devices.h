// Running one list of tests on every device.
#ifndef PLAIT_TESTS_DEVICES_H
#define PLAIT_TESTS_DEVICES_H

#include "support/test.h"

// Opened before each test and closed after it, so each starts with empty pools and zero counters.
extern plait_device *device;
extern const plait_device_info *device_info;

bool device_is(const char *backend);

// Whether the device is vulkan, and seems to be what that word of PLAIT_TEST_VULKAN says: see
// tests/vulkan/stand_in/controls.h.
bool vulkan_is(const char *word);

// The devices are those that PLAIT_TEST_DEVICES lists between commas; by default reference, cpu and each GPU back end
// that is present. One that is listed and does not open is a failure. The program's argument filters by test name.
// PLAIT_TEST_ONLY keeps just that one of them, if it is there.
#define RUN_ON_EVERY_DEVICE(tests, argc, argv)                                                                         \
    run_on_every_device(tests, COUNT_OF(tests), (argc) > 1 ? (argv)[1] : NULL)
// The same, and a test fails if the reference device has a finding about any kernel that it ran.
#define RUN_SOUND_ON_EVERY_DEVICE(tests, argc, argv)                                                                   \
    (kernels_must_be_sound = true, RUN_ON_EVERY_DEVICE(tests, argc, argv))
extern bool kernels_must_be_sound;
int run_on_every_device(const struct CMUnitTest *tests, size_t count, const char *filter);

#endif
