// What the fuzz targets share.
#include "fuzz/target.h"

#include <glob.h>
#include <stdlib.h>
#include <string.h>

#include "support/kernels.h"
#include "support/process.h"

size_t fuzz_take_files(const char *pattern, fuzz_taker *take) {
    glob_t files = {0};
    glob(path_in(PLAIT_SOURCE_DIR, pattern), GLOB_BRACE, NULL, &files);
    size_t count = files.gl_pathc;
    for (size_t i = 0; i < count; i++) {
        text contents = read_file(files.gl_pathv[i]);
        take(contents.bytes, contents.size);
    }
    globfree(&files);
    return count;
}

void fuzz_take_words(const char *words, fuzz_taker *take) {
    for (size_t size; (size = strcspn(words, " ")); words += size + (words[size] == ' ')) take(words, size);
}

void fuzz_report(const char *promise, const char *detail) {
    fprintf(stderr, "broken: %s\n%s\n", promise, detail);
    abort();
}

#ifdef FORGIVE_NULL_PLUS_ZERO
void __ubsan_handle_pointer_overflow_abort(void *place, uintptr_t base, uintptr_t result);

// The end of an empty list is NULL + 0, which GCC and Clang define and C2y allows. Any other overflow is a finding.
void __wrap___ubsan_handle_pointer_overflow(void *place, uintptr_t base, uintptr_t result) {
    if (base || result) __ubsan_handle_pointer_overflow_abort(place, base, result);
}
#endif
