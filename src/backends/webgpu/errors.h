// Turning the errors that wgpu-native calls back with into statuses.
//
// It aborts the process on an error that has no callback, and on submitting anything invalid. So each object is
// checked as it is made, and a command buffer between finishing and submitting it.
#ifndef PLAIT_BACKENDS_WEBGPU_ERRORS_H
#define PLAIT_BACKENDS_WEBGPU_ERRORS_H

#include "backends/webgpu/library.h"

// What a device's callbacks leave, from any thread.
typedef struct error_box {
    _Atomic bool is_lost;
    _Atomic int stray_state; // of the first error that nobody was catching: one of the caller's native calls
    char stray[ERROR_CAPACITY / 4];
} error_box;

// Has the device that is being requested report to `box`.
void errors_route(wgpu_DeviceDescriptor *desc, error_box *box);

// Between these two, which do not nest, errors of this thread's calls are ours. The format says what was asked:
// "allocate %zu bytes".
void errors_catch(void);
PRINTF_LIKE(2) plait_status errors_caught(const error_box *box, const char *format, ...);

// PLAIT_ERROR_DEVICE_LOST once the device is. Then nothing may be submitted or polled.
plait_status errors_check_lost(const error_box *box);

// The stray error, which then is gone.
plait_status errors_take_stray(error_box *box);

#endif
