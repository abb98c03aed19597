// Compiles with NVRTC, which needs no GPU, what the other tests left as CUDA, and the benchmarks' hand-written CUDA
// versions.
#include <ctype.h>
#include <glob.h>
#include <stdlib.h>
#include <string.h>

#include "backends/nvrtc_releases.h"
#include "base/hash.h"
#include "compiler/emit/emitted.h"
#include "support/kernels.h"
#include "support/process.h"

static const char *read_after(const char *start, const char *path) {
    FILE *file = fopen(path, "re");
    assert_non_null(file);
    text source = {.arena = &test_memory};
    text_format(&source, "%s", start);
    char piece[4096];
    for (size_t size; (size = fread(piece, 1, sizeof piece, file));) text_append(&source, piece, size);
    fclose(file);
    return source.bytes;
}

static cuda_source *read_folder(const char *folder, const char *start, size_t *out_count) {
    assert_non_null(folder);
    glob_t files;
    if (glob(path_in(folder, "*.cu"), 0, NULL, &files) != 0) fail_msg("no kernel is in %s", folder);
    cuda_source *sources = ARENA_NEW(&test_memory, cuda_source, *out_count = files.gl_pathc);
    for (size_t i = 0; i < files.gl_pathc; i++)
        sources[i] = (cuda_source){text_of(&test_memory, "%s", files.gl_pathv[i]), read_after(start, files.gl_pathv[i]),
                                   CUDA_EMITTED, .architecture = 90};
    globfree(&files);
    return sources;
}

// A source's features are the functions that its kernel calls: the words before a bracket, after the prelude.
static void list_calls(cuda_source *source) {
    const char *kernel = strstr(source->text, EMIT_ENTRY_NAME "(");
    assert_non_null(kernel);
    source->features = ARENA_NEW(&test_memory, uint64_t, strlen(kernel) / 2);
    for (const char *word = kernel, *end; *word; word = end + (*end != 0)) {
        for (end = word; isalnum((unsigned char)*end) || *end == '_';) end++;
        if (end > word && (*end == '(' || *end == '<'))
            source->features[source->feature_count++] = hash_bytes(0, word, (size_t)(end - word));
    }
}

TEST(every_kernel_of_the_tests_compiles_with_the_newest_nvrtc) {
    size_t count;
    cuda_source *sources = read_folder(getenv("PLAIT_TEST_GPU_SOURCES"), "", &count);
    assert_all_compile(NEWEST_NVRTC, sources, count);
}

// The prelude has other instructions for old GPUs.
TEST(every_function_that_they_call_compiles_with_the_oldest_for_its_oldest_and_newest_gpu) {
    size_t count;
    cuda_source *sources = read_folder(getenv("PLAIT_TEST_GPU_SOURCES"), "", &count);
    for (size_t i = 0; i < count; i++) list_calls(&sources[i]);
    count = cover_features(sources, count);
    assert_all_compile(OLDEST_NVRTC, sources, count);
    for (size_t i = 0; i < count; i++) sources[i].architecture = 50;
    assert_all_compile(OLDEST_NVRTC, sources, count);
}

TEST(every_hand_written_kernel_of_the_benchmarks_compiles) {
    static const char *const folders[][2] = {
        {"kernels", "#define N 4096\n"}, {"corpus/tuned", ""}, {"corpus/held_out", ""}};
    for (size_t i = 0, count = 0; i < COUNT_OF(folders); i++) {
        cuda_source *sources = read_folder(path_in(PLAIT_SOURCE_DIR "/bench", folders[i][0]), folders[i][1], &count);
        assert_all_compile(NEWEST_NVRTC, sources, count);
    }
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_kernel_of_the_tests_compiles_with_the_newest_nvrtc),
        cmocka_unit_test(every_function_that_they_call_compiles_with_the_oldest_for_its_oldest_and_newest_gpu),
        cmocka_unit_test(every_hand_written_kernel_of_the_benchmarks_compiles),
    };
    return RUN_TESTS(tests, argc, argv);
}
