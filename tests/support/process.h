// Running a test in a process of its own, and giving it a folder of its own.
#ifndef PLAIT_TESTS_PROCESS_H
#define PLAIT_TESTS_PROCESS_H

#include <stdio.h>
#include <sys/types.h>

#include "support/test.h"

typedef struct child {
    pid_t id;
    FILE *output;
} child;

// Starts this program again, with the environment as it is now, to run the one test; is_child() is true there.
child child_start(const char *test);
bool is_child(void);

// Fails, showing its output, unless it passed.
void child_finish(child started);

// At the top of a test: the rest of it runs in a child.
#define CONTINUE_IN_CHILD()                                                                                            \
    do {                                                                                                               \
        if (is_child()) break;                                                                                         \
        child_finish(child_start(__func__));                                                                           \
        return;                                                                                                        \
    } while (0)

// A new, empty folder, which is removed when the program ends. It and the paths below last as long.
char *scratch_folder(void);
char *path_in(const char *folder, const char *name);

// Makes the file, and the folders on the way to it. Gives its path.
char *write_file(const char *folder, const char *name, const char *contents, mode_t mode);
char *write_bytes(const char *folder, const char *name, const void *bytes, size_t size, mode_t mode);

size_t count_files(const char *folder, const char *pattern);
// The path of the one file that matches.
char *only_file(const char *folder, const char *pattern);

// Sets a variable, or with NULL unsets it, until restore_environment(), which suits cmocka as a teardown.
void set_variable(const char *name, const char *value);
int restore_environment(void **state);
#define ENVIRONMENT_TEST(name) cmocka_unit_test_teardown(name, restore_environment)

#endif
