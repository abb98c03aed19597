// The host may have changed its thread's rounding, flushed subnormal numbers, or made a division by zero a signal.
#ifndef PLAIT_BASE_FLOAT_MODES_H
#define PLAIT_BASE_FLOAT_MODES_H

#include <fenv.h>

// Sets the default modes, and gives the host's, for fesetmode().
static inline femode_t float_modes_reset(void) {
    femode_t hosts;
    fegetmode(&hosts);
    fesetmode(FE_DFL_MODE);
    return hosts;
}

#endif
