// Turning the errors that wgpu-native calls back with into statuses.
#include "backends/webgpu/errors.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

enum { STRAY_NONE, STRAY_CHANGING, STRAY_READY };

// wgpu-native calls back on the thread whose call failed.
static _Thread_local struct {
    bool is_catching;
    uint32_t type; // of the first error, or 0
    char message[ERROR_CAPACITY / 4];
} caught;

static void copy_as_one_line(char *to, size_t capacity, wgpu_StringView message) {
    size_t size = 0;
    for (size_t i = 0; i < message.length && size + 1 < capacity; i++) {
        if (!isspace((unsigned char)message.data[i])) {
            to[size++] = message.data[i];
        } else if (size && to[size - 1] != ' ') {
            to[size++] = ' ';
        }
    }
    to[size - (size && to[size - 1] == ' ')] = 0;
}

// wgpu-native passes most losses of a device, and most failures to allocate, off as errors of validation.
static bool says(wgpu_StringView message, const char *words) {
    return memmem(message.data, message.length, words, strlen(words)) != NULL;
}

static void note_error(__attribute__((unused)) const wgpu_Device *device, uint32_t type, wgpu_StringView message,
                       void *context, __attribute__((unused)) void *unused) {
    error_box *box = context;
    if (says(message, "device is lost")) box->is_lost = true;
    if (says(message, "Not enough memory left")) type = wgpu_ErrorType_OutOfMemory;
    if (caught.is_catching) {
        if (!caught.type) copy_as_one_line(caught.message, sizeof caught.message, message);
        if (!caught.type) caught.type = type;
    } else if (atomic_compare_exchange_strong(&box->stray_state, &(int){STRAY_NONE}, STRAY_CHANGING)) {
        copy_as_one_line(box->stray, sizeof box->stray, message);
        box->stray_state = STRAY_READY;
    }
}

static void note_loss(__attribute__((unused)) const wgpu_Device *device, __attribute__((unused)) uint32_t reason,
                      __attribute__((unused)) wgpu_StringView message, void *box,
                      __attribute__((unused)) void *unused) {
    ((error_box *)box)->is_lost = true;
}

void errors_route(wgpu_DeviceDescriptor *desc, error_box *box) {
    desc->uncapturedErrorCallbackInfo = (wgpu_UncapturedErrorCallbackInfo){.callback = note_error, .userdata1 = box};
    desc->deviceLostCallbackInfo = (wgpu_DeviceLostCallbackInfo){
        .mode = wgpu_CallbackMode_AllowSpontaneous, .callback = note_loss, .userdata1 = box};
}

void errors_catch(void) {
    caught.is_catching = true;
    caught.type = 0;
}

plait_status errors_caught(const error_box *box, const char *format, ...) {
    caught.is_catching = false;
    if (box->is_lost || !caught.type) return errors_check_lost(box);
    char request[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(request, sizeof request, format, arguments);
    va_end(arguments);
    if (caught.type == wgpu_ErrorType_OutOfMemory)
        return error_set(PLAIT_ERROR_DEVICE_MEMORY,
                         "the device has too little free memory to %s. Fix: free some buffers, or work on smaller "
                         "pieces.",
                         request);
    return error_set(PLAIT_ERROR_DEVICE,
                     "asked to %s, wgpu-native said: %s. Fix: use another device, and report this to plait.", request,
                     caught.message);
}

plait_status errors_check_lost(const error_box *box) {
    if (!box->is_lost) return PLAIT_OK;
    return error_set(PLAIT_ERROR_DEVICE_LOST,
                     "wgpu-native has lost the device. Fix: close it and open it again; if the system stopped a "
                     "kernel for running too long, split that kernel's work over several dispatches.");
}

plait_status errors_take_stray(error_box *box) {
    if (!atomic_compare_exchange_strong(&box->stray_state, &(int){STRAY_READY}, STRAY_CHANGING)) return PLAIT_OK;
    error_set(PLAIT_ERROR_DEVICE, "a native call failed in wgpu-native: %s. Fix: mend that call.", box->stray);
    box->stray_state = STRAY_NONE;
    return PLAIT_ERROR_DEVICE;
}
