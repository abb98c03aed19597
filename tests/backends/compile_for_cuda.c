// Compiles with NVRTC, which needs no GPU, what the other tests left as CUDA, and the benchmarks' twins.
#include <glob.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "backends/cpu/team.h"
#include "backends/cuda/nvrtc.h"
#include "base/memory.h"
#include "support/kernels.h"
#include "support/process.h"

typedef struct batch {
    nvrtc_compiler compiler;
    glob_t files;
    const char **sources;
    atomic_size_t next, failures;
} batch;

static void compile_some(void *context, __attribute__((unused)) uint32_t seat) {
    batch *work = context;
    for (size_t i; (i = work->next++) < work->files.gl_pathc;) {
        void *cubin = NULL;
        size_t size = 0;
        plait_status status = nvrtc_compile(&work->compiler, work->sources[i], NVRTC_EMITTED, &cubin, &size);
        if (status != PLAIT_OK || size < 4 || memcmp(cubin, "\177ELF", 4) != 0) {
            fprintf(stderr, "%s: %s\n", work->files.gl_pathv[i], plait_last_error());
            work->failures++;
        }
        host_free(cubin);
    }
}

static const char *read_after(const char *start, const char *path) {
    FILE *file = fopen(path, "re");
    assert_non_null(file);
    text source = {.memory = &test_memory};
    text_format(&source, "%s", start);
    char piece[4096];
    for (size_t size; (size = fread(piece, 1, sizeof piece, file));) text_append(&source, piece, size);
    fclose(file);
    return source.bytes;
}

static void compile_folder(const char *folder, const char *start) {
    batch work = {0};
    assert_ok(nvrtc_find(13000, 90, &work.compiler));
    if (glob(path_in(folder, "*.cu"), 0, NULL, &work.files) != 0) fail_msg("no kernel is in %s", folder);
    work.sources = ARENA_NEW(&test_memory, const char *, work.files.gl_pathc);
    for (size_t i = 0; i < work.files.gl_pathc; i++) work.sources[i] = read_after(start, work.files.gl_pathv[i]);
    team threads;
    team_start(&threads, sysconf(_SC_NPROCESSORS_ONLN) > 8 ? 8 : 2);
    team_run(&threads, threads.size, compile_some, &work);
    team_stop(&threads);
    print_message("%zu kernels, by %s\n", work.files.gl_pathc, work.compiler.library.path);
    globfree(&work.files);
    assert_int_equal(work.failures, 0);
}

TEST(every_kernel_of_the_tests_compiles) {
    const char *folder = getenv("PLAIT_TEST_CUDA_SOURCES");
    assert_non_null(folder);
    compile_folder(folder, "");
}

TEST(every_twin_of_the_benchmarks_compiles) {
    compile_folder(PLAIT_SOURCE_DIR "/bench/kernels", "#define N 4096\n");
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_kernel_of_the_tests_compiles),
        cmocka_unit_test(every_twin_of_the_benchmarks_compiles),
    };
    return RUN_TESTS(tests, argc, argv);
}
