// What every C test includes: cmocka, and checks of a status and its message.
#ifndef PLAIT_TESTS_TEST_H
#define PLAIT_TESTS_TEST_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/error.h"
#include "plait/plait.h"

// A test that takes no state: TEST(the_promise_it_checks) { ... }
#define TEST(name) static void name(__attribute__((unused)) void **state)

#define assert_ok(call) check_status(call, PLAIT_OK, NULL, __FILE__, __LINE__)
// The call fails with that status, and its message holds `words` and a "Fix:".
#define assert_fails(call, status, words) check_status(call, status, words, __FILE__, __LINE__)
#define assert_contains(text, words) check_contains(text, words, __FILE__, __LINE__)

void check_status(plait_status got, plait_status expected, const char *words, const char *file, int line);
void check_contains(const char *text, const char *words, const char *file, int line);

// Runs the array's tests, or only those that match the program's argument, such as "*overlap*".
#define RUN_TESTS(tests, argc, argv)                                                                                   \
    (cmocka_set_test_filter((argc) > 1 ? (argv)[1] : NULL), cmocka_run_group_tests(tests, NULL, NULL) != 0)

// The next number of a seeded sequence.
uint32_t test_random(uint64_t *state);

#endif
