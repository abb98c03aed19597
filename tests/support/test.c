// Checks of a status and its message.
#include "support/test.h"

#include <string.h>

void check_contains(const char *text, const char *words, const char *file, int line) {
    if (strstr(text, words)) return;
    print_error("expected \"%s\" in:\n%s\n", words, text);
    _fail(file, line);
}

void check_status(plait_status got, plait_status expected, const char *words, const char *file, int line) {
    if (got != expected) {
        print_error("expected %s, got %s\n%s\n", plait_status_name(expected), plait_status_name(got),
                    got == PLAIT_OK ? "" : plait_last_error());
        _fail(file, line);
    }
    if (expected == PLAIT_OK) return;
    check_contains(plait_last_error(), words, file, line);
    check_contains(plait_last_error(), "Fix: ", file, line);
}

uint32_t test_random(uint64_t *state) {
    *state = *state * 6364136223846793005u + 1442695040888963407u;
    return (uint32_t)(*state >> 32);
}
