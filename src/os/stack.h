// A large kernel's spills on cpu, and a GPU compiler's recursion over it, can take more than a thread's stack holds,
// most of all on a small thread or a coroutine of the host program's. This finds such work a stack that is large
// enough.
#ifndef PLAIT_OS_STACK_H
#define PLAIT_OS_STACK_H

#include <stdbool.h>
#include <stdint.h>

// Does work that takes up to `bytes` of stack: on this thread if it has the room, and otherwise on one that lasts for
// the call. False, with nothing done, if the system refuses that.
bool call_with_stack(uint64_t bytes, void *(*work)(void *context), void *context);

// Compilers recurse along a chain of dependent values, NVRTC by about 1.4 KiB for each. A value takes 20 bytes of code,
// as text or as SPIR-V.
static inline uint64_t stack_for_compiler(uint64_t code_bytes) {
    enum { LEAST = 2 << 20, FOR_EACH_BYTE = 72, MOST = 1 << 30 };
    return code_bytes < (MOST - LEAST) / FOR_EACH_BYTE ? LEAST + code_bytes * FOR_EACH_BYTE : MOST;
}

#endif
