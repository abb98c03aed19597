// What each fuzz target defines, and what they share. A target is linked with libFuzzer, or with replay.c.
#ifndef PLAIT_TESTS_FUZZ_TARGET_H
#define PLAIT_TESTS_FUZZ_TARGET_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef void fuzz_taker(const void *bytes, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
void fuzz_list_seeds(fuzz_taker *take);
void fuzz_list_words(fuzz_taker *take); // for the dictionary

// Takes each file that matches a pattern such as "bench/kernels/*.wgsl". A zero byte follows its contents.
size_t fuzz_take_files(const char *pattern, fuzz_taker *take);
// Takes each piece of `words` between spaces.
void fuzz_take_words(const char *words, fuzz_taker *take);

// A finding that no sanitizer would see.
#define PROMISE(holds, detail) ((holds) ? (void)0 : fuzz_report(#holds, detail))
_Noreturn void fuzz_report(const char *promise, const char *detail);

#endif
