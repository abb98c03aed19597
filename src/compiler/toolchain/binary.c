// Choosing between the disk cache and the external compiler, and explaining a miss where there is no compiler.
#include "compiler/toolchain/binary.h"

#include <stdio.h>
#include <string.h>

#include "base/memory.h"

// Line directives go with the compiler's file into `build`, and not into `source`. So a machine that can compile never
// shows a profiler old lines, and one that cannot still finds a kernel whose file has moved.
disk_key binary_key(struct arena *arena, const compiler_target *target, const emitted *code) {
    static const char directive[] = "#line ";
    const external_compiler *compiler = &target->compiler;
    disk_key key = {target->identity, code->source, .source_size = code->source_size};
    text build = {.arena = arena}, source = {.arena = arena};
    text_format(&build, "%s\n%s\n%s\n", compiler->command, compiler->file.path, compiler->file.stamp);
    for (const char *line = code->source; code->has_line_directives && *line;) {
        size_t size = strcspn(line, "\n");
        size += line[size] == '\n';
        bool is_directive = strncmp(line, directive, sizeof directive - 1) == 0;
        if (is_directive) text_format(&build, "%zu", source.size);
        text_append(is_directive ? &build : &source, line, size);
        key.source = source.bytes;
        key.source_size = source.size;
        line += size;
    }
    key.build = *compiler->why_missing ? NULL : build.bytes;
    return key;
}

#define TO_PERMIT "have the folder and its files belong to you or to root, and run `chmod -R a+rX,go-w` on it"

static plait_status refuse_miss(const binary_request *request, disk_result result) {
    const compiler_target *target = request->target;
    const char *folder = request->cache ? request->cache->path : "";
    if (result == DISK_FORBIDDEN)
        return error_set(PLAIT_ERROR_COMPILER,
                         "there is no compiler, and the binary of '%s' in the disk cache '%s' cannot be read or "
                         "trusted. Fix: " TO_PERMIT ".",
                         request->entry, folder);
    bool was_refused = result == DISK_REFUSED;
    return error_set(PLAIT_ERROR_COMPILER,
                     "the disk cache '%s' has no usable binary of '%s' for architecture %s%s%s%s, and it cannot be "
                     "compiled here: %s Or do the same work once on a machine that has a compiler and the same plait, "
                     "with %s, and copy that machine's cache folder here.",
                     folder, request->entry, target->architecture, was_refused ? " (one is there, but: " : "",
                     was_refused ? plait_last_error() : "", was_refused ? ")" : "", target->compiler.why_missing,
                     target->format == FORMAT_HOST_LIBRARY ? "PLAIT_CPU set to the same level on both"
                                                           : "the same model of GPU");
}

plait_status binary_obtain(const binary_request *request, bool *out_is_from_cache) {
    disk_result cached = DISK_MISS;
    if (request->cache) cached = disk_cache_find(request->cache, &request->key, request->take, request->context);
    *out_is_from_cache = cached == DISK_HIT;
    if (cached == DISK_HIT) return PLAIT_OK;
    if (*request->target->compiler.why_missing) return refuse_miss(request, cached);

    void *binary = NULL;
    size_t size = 0;
    plait_status status =
        request->compile ? request->compile(request->target, &request->code, &binary, &size) : PLAIT_OK;
    if (status == PLAIT_OK) status = request->take(request->context, binary, size);
    if (status == PLAIT_OK && !request->compile) binary = request->take_from_driver(request->context, &size);
    if (status == PLAIT_OK && binary && request->cache) disk_cache_store(request->cache, &request->key, binary, size);
    host_free(binary);
    return status;
}

plait_status target_allow_cache_only(compiler_target *target, plait_status found) {
    if (found != PLAIT_ERROR_NO_DEVICE) return found;
    disk_cache cache;
    disk_cache_init(&cache);
    if (disk_cache_has_family(&cache, target->identity)) {
        memset(&target->compiler, 0, sizeof target->compiler);
        snprintf(target->compiler.why_missing, sizeof target->compiler.why_missing, "%s", plait_last_error());
        return PLAIT_OK;
    }
    if (disk_cache_is_forbidden(&cache))
        return error_set(found, "%s Or, to run from the disk cache '%s', " TO_PERMIT ".", plait_last_error(),
                         cache.path);
    if (!cache.is_named) return found;
    return error_set(found,
                     "%s The disk cache '%s' has no usable binary for this device; one that the same plait has warmed "
                     "would serve too.",
                     plait_last_error(), cache.path);
}

const char *target_compiler_name(const compiler_target *target) {
    return *target->compiler.why_missing ? "no compiler: only kernels in the disk cache" : target->compiler.file.path;
}
