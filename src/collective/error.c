// This library holds copies of a few files of the core. Their errors go to the core's own message, which callers read.
#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>

#include "plait/native.h"

plait_status error_set(plait_status status, const char *format, ...) {
    char message[ERROR_CAPACITY];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    return plait_fail(status, message);
}

plait_status error_host_memory(size_t size) {
    return error_set(PLAIT_ERROR_HOST_MEMORY, "a group found no host memory for %zu bytes. Fix: free some.", size);
}
