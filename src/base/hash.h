// A hash of bytes, for tables, file names and checksums. It is not cryptographic, so it never decides equality.
#ifndef PLAIT_BASE_HASH_H
#define PLAIT_BASE_HASH_H

#include <stddef.h>
#include <stdint.h>

// Pass one hash as the next one's seed to hash several pieces.
uint64_t hash_bytes(uint64_t seed, const void *bytes, size_t size);

#endif
