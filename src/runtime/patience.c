// Asking a caller, during a long wait, whether it should go on.
#include "runtime/patience.h"

#include <sys/param.h>

#include "runtime/deadline.h"
#include "runtime/device.h"

enum { SPELL_NS = 50000000 };

uint64_t patience_spell(const patience *limit) {
    if (!limit->gives_up) return limit->deadline;
    uint64_t end = deadline_after(SPELL_NS);
    return MIN(end, limit->deadline);
}

bool patience_lasts(device_state *device, patience *limit, plait_status status) {
    if (status != PLAIT_ERROR_TIMEOUT || !limit->gives_up || clock_now() >= limit->deadline) return false;
    printing_deliver(device);
    device_unlock(device);
    limit->has_given_up = limit->gives_up(limit->user);
    device_lock(device);
    return !limit->has_given_up;
}

plait_status refuse_given_up(const char *what, const char *fate) {
    return error_set(PLAIT_ERROR_TIMEOUT, "%s was given up by `gives_up`, and %s. Fix: let it wait longer.", what,
                     fate);
}
