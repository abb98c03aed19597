// Finding a stack for the values that a large kernel spills.
#ifndef PLAIT_BACKENDS_CPU_STACK_H
#define PLAIT_BACKENDS_CPU_STACK_H

#include <stdbool.h>
#include <stdint.h>

// Does work that takes up to `bytes` of stack: on this thread if it has the room, and otherwise on one that lasts for
// the call. False, with nothing done, if the system refuses that.
bool call_with_stack(uint64_t bytes, void *(*work)(void *context), void *context);

#endif
