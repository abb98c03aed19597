// Runs a fuzz target without libFuzzer, on its seeds and on what it found in the past, which is in findings/TARGET/.
// Given a folder, it writes them into its corpus/ instead, and the dictionary beside that.
#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/hash.h"
#include "fuzz/target.h"
#include "support/kernels.h"
#include "support/process.h"

static const char *folder;
static FILE *dictionary;
static size_t input_count;

// On a copy with nothing after it, as under libFuzzer, so that a sanitizer sees a read past the end.
static void run_input(const void *bytes, size_t size) {
    void *copy = malloc(size ? size : 1);
    assert_non_null(copy);
    LLVMFuzzerTestOneInput(memcpy(copy, bytes, size), size);
    free(copy);
    input_count++;
}

static void write_input(const void *bytes, size_t size) {
    const char *name = text_of(&test_memory, "corpus/%016" PRIx64, hash_bytes(0, bytes, size));
    write_bytes(folder, name, bytes, size, 0644);
}

static void write_word(const void *bytes, size_t size) {
    fputc('"', dictionary);
    for (const uint8_t *at = bytes; size > 0; size--, at++) fprintf(dictionary, isalnum(*at) ? "%c" : "\\x%02x", *at);
    fputs("\"\n", dictionary);
}

static void list_inputs(fuzz_taker *take) {
    fuzz_list_seeds(take);
    fuzz_take_files("tests/fuzz/findings/" FUZZ_TARGET "/*", take);
}

TEST(seeds_and_past_findings_break_no_promise) {
    list_inputs(run_input);
    assert_int_not_equal(input_count, 0);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(seeds_and_past_findings_break_no_promise)};
    if (argc == 1) return RUN_TESTS(tests, argc, argv);
    folder = argv[1];
    list_inputs(write_input);
    dictionary = fopen(path_in(folder, "dictionary"), "we");
    assert_non_null(dictionary);
    fuzz_list_words(write_word);
    return fclose(dictionary) != 0;
}
