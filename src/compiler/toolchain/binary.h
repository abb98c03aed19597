// From emitted text to a binary: out of the disk cache where it is there, and otherwise through the external compiler.
// A machine that has no such compiler can still run whatever a copy of another machine's cache holds.
#ifndef PLAIT_COMPILER_TOOLCHAIN_BINARY_H
#define PLAIT_COMPILER_TOOLCHAIN_BINARY_H

#include "compiler/emit/emitted.h"
#include "compiler/target.h"
#include "compiler/toolchain/disk_cache.h"

// Runs the target's external compiler. The binary is the caller's to host_free().
typedef plait_status toolchain_compile(const compiler_target *target, const emitted *code, void **out_binary,
                                       size_t *out_size);

// Called inside attempt().
disk_key binary_key(struct arena *arena, const compiler_target *target, const emitted *code);

typedef struct binary_request {
    const compiler_target *target;
    toolchain_compile *compile; // NULL where the driver compiles: `take` is then given no binary on a miss
    const char *entry;          // the kernel's entry point, for messages
    emitted code;
    disk_cache *cache; // or NULL
    disk_key key;
    binary_taker *take; // is given the binary
    // With no `compile`: what the driver made in that `take`, from host_allocate(); or NULL.
    void *(*take_from_driver)(void *context, size_t *out_size);
    void *context;
} binary_request;

plait_status binary_obtain(const binary_request *request, bool *out_is_from_cache);

// For a target whose external compiler was just sought, with `found` as the result. Where that is missing and the disk
// cache holds binaries of the target's family, this notes the reason in the target, and gives PLAIT_OK.
plait_status target_allow_cache_only(compiler_target *target, plait_status found);

// The external compiler in words, for a device's description.
const char *target_compiler_name(const compiler_target *target);

#endif
