// Keeps the library's background threads out of a driver while the process exits. The driver's own exit handlers tear
// it down under any thread that is still calling it.
#ifndef PLAIT_OS_EXIT_GUARD_H
#define PLAIT_OS_EXIT_GUARD_H

#include <stdbool.h>

// Call it once a driver is loaded, so that the guard closes before that driver's handlers run.
void exit_guard_install(void);

// False once the process has begun to exit. Otherwise the exit waits until exit_guard_leave().
bool exit_guard_enter(void);
void exit_guard_leave(void);

#endif
