// Running some of the checks that certify a device.
#ifndef PLAIT_TESTS_CONFORMANCE_H
#define PLAIT_TESTS_CONFORMANCE_H

#include "support/devices.h"

// The test's device passes each check that the patterns match. Only webgpu may refuse one, and only of a 64-bit type
// or of subgroups.
void assert_certified(const char *only, uint64_t seed);

#endif
