// The disk cache as users meet it: through kernels, on each device that compiles, and from many processes.
#include <dlfcn.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "support/kernels.h"
#include "support/process.h"

static char *folder;

// The device that was opened for the test stays open, and so keeps a GPU's context alive; it is a child process that
// meets the cache, with no kernel in its memory.
static void begin(void) {
    if (device_is("reference") || device_is("webgpu")) skip(); // neither has a binary to keep
    if (is_child()) return;
    restore_environment(NULL);
    folder = path_in(scratch_folder(), "made/cache");
    set_variable("PLAIT_TEST_DEVICES", device_info->name);
    set_variable("PLAIT_CACHE_DIR", folder);
}

static plait_stats run_kernel(void) {
    float values[] = {1, -2}, negated[2] = {0};
    assert_ok(RUN_KERNEL(device, &(plait_kernel_desc){.wgsl = read_source("bench/kernels/negate.wgsl")},
                         (plait_grid){0}, INPUT("a", values, 2), IN_OUT("out", negated, 2)));
    assert_true(negated[0] == -1 && negated[1] == 2);
    plait_stats stats;
    assert_ok(plait_device_get_stats(device, &stats));
    return stats;
}

static bool compiler_was_used(void) {
    if (device_is("cuda"))
        return dlopen("libnvrtc.so.13", RTLD_NOW | RTLD_NOLOAD) || dlopen("libnvrtc.so.12", RTLD_NOW | RTLD_NOLOAD);
    struct rusage children;
    getrusage(RUSAGE_CHILDREN, &children);
    return children.ru_maxrss != 0;
}

// In a child, runs the kernel, checks what the parent expects, and gives true.
static bool served_as_child(void) {
    begin();
    if (!is_child()) return false;
    plait_stats stats = run_kernel();
    const char *expected = getenv("PLAIT_TEST_EXPECT");
    if (!expected) return true;
    bool hit = strcmp(expected, "hit") == 0;
    assert_int_equal(stats.disk_cache.hits, hit);
    assert_int_equal(stats.disk_cache.misses, !hit);
    assert_int_equal(stats.compiles, !hit);
    if (!device_is("vulkan")) assert_int_equal(compiler_was_used(), !hit); // there it is the driver
    return true;
}

static void expect_of(const char *test, const char *outcome) {
    set_variable("PLAIT_TEST_EXPECT", outcome);
    child_finish(child_start(test));
}
#define EXPECT(outcome) expect_of(__func__, outcome)

static char *only_entry(void) {
    return only_file(folder, "????????????????.plait");
}

TEST(a_second_process_finds_the_kernel_and_uses_no_compiler) {
    if (served_as_child()) return;
    EXPECT("miss");
    EXPECT("hit");
    struct stat made;
    assert_int_equal(stat(folder, &made), 0);
    assert_int_equal(made.st_mode & 0777, 0700);
}

TEST(sixty_four_processes_on_a_cold_cache_all_get_the_right_answer) {
    if (served_as_child()) return;
    child children[64];
    // Each process's context takes up to a GiB of a GPU's memory.
    size_t count = device_info->is_gpu ? MIN(COUNT_OF(children), device_info->memory_bytes >> 30) : COUNT_OF(children);
    for (size_t i = 0; i < count; i++) children[i] = child_start(__func__);
    for (size_t i = 0; i < count; i++) child_finish(children[i]);
    only_entry();
    assert_int_equal(count_files(folder, "*"), 2); // and the ledger
    EXPECT("hit");
}

TEST(a_cut_or_altered_entry_is_built_again) {
    if (served_as_child()) return;
    EXPECT("miss");
    struct stat entry;
    assert_int_equal(stat(only_entry(), &entry), 0);
    assert_int_equal(truncate(only_entry(), entry.st_size - 100), 0);
    EXPECT("miss");
    int file = open(only_entry(), O_WRONLY);
    assert_int_equal(pwrite(file, "altered", 7, entry.st_size - MIN(entry.st_size / 2, 1000)), 7);
    close(file);
    EXPECT("miss");
    EXPECT("hit");
}

TEST(an_unwritable_cache_costs_only_time) {
    if (served_as_child()) return;
    set_variable("PLAIT_CACHE_DIR", path_in(write_file(scratch_folder(), "file", "", 0600), "cache"));
    EXPECT("miss");
    EXPECT("miss");
}

TEST(a_changed_c_compiler_misses) {
    if (!device_is("cpu")) skip();
    if (served_as_child()) return;
    char *tools = scratch_folder();
    set_variable("PLAIT_CC", write_file(tools, "cc", "#!/bin/sh\nexec cc \"$@\"\n", 0700));
    EXPECT("miss");
    EXPECT("hit");
    write_file(tools, "cc", "#!/bin/sh\nexec cc -O1 \"$@\"\n", 0700);
    EXPECT("miss");
    restore_environment(NULL);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_second_process_finds_the_kernel_and_uses_no_compiler),
        cmocka_unit_test(sixty_four_processes_on_a_cold_cache_all_get_the_right_answer),
        cmocka_unit_test(a_cut_or_altered_entry_is_built_again),
        cmocka_unit_test(an_unwritable_cache_costs_only_time),
        cmocka_unit_test(a_changed_c_compiler_misses),
    };
    return RUN_ON_EVERY_DEVICE(tests, argc, argv);
}
