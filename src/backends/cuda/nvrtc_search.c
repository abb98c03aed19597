// Finding an NVRTC that suits the driver and the GPU, by its file alone.
#include "backends/cuda/nvrtc_search.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"

enum { NEWEST_MAJOR = 13, OLDEST_MAJOR = 12, OLDEST_ARCHITECTURE = 50 };

typedef struct search {
    int oldest, newest_major; // the versions that suit
    file_identity *found;
    char passed_over[PATH_MAX]; // the first that does not suit
} search;

static int oldest_version_for(int architecture) {
    static const struct {
        int architecture, version;
    } late[] = {{88, 13000}, {100, 12080}, {101, 12080}, {103, 12090}, {120, 12080}, {121, 12090}};
    for (size_t i = 0; i < COUNT_OF(late); i++)
        if (late[i].architecture == architecture) return late[i].version;
    return architecture <= 90 ? 12000 : 13000;
}

// The library's name may hold only the major version, but that of the built-ins beside it holds the minor too.
// Gives 0 where they are missing, and NVRTC could not compile.
static int version_beside(const char *library, int major) {
    char pattern[64];
    snprintf(pattern, sizeof pattern, "/libnvrtc-builtins.so.%d.*", major);
    glob_t files;
    files_list(library, (size_t)(strrchr(library, '/') - library), pattern, &files);
    int version = 0;
    for (size_t i = 0; i < files.gl_pathc; i++) {
        const char *minor = strrchr(files.gl_pathv[i], '/') + strlen(pattern) - 1;
        int own = major * 1000 + (int)strtoul(minor, NULL, 10) % 100 * 10;
        if (own > version) version = own;
    }
    globfree(&files);
    return version;
}

static bool try_folder(search *state, const char *folder, size_t size) {
    for (int major = NEWEST_MAJOR; major >= OLDEST_MAJOR; major--) {
        char path[PATH_MAX];
        int length = snprintf(path, sizeof path, "%.*s/libnvrtc.so.%d", (int)size, folder, major);
        if (length >= PATH_MAX || !file_identify(path, state->found)) continue;
        if (major <= state->newest_major && version_beside(state->found->path, major) >= state->oldest) return true;
        if (!*state->passed_over) memcpy(state->passed_over, path, sizeof path);
    }
    return false;
}

static bool try_list(search *state, const char *folders) {
    for (const char *next = folders; next && *next; next += *next == ':') {
        size_t size = strcspn(next, ":");
        if (size && try_folder(state, next, size)) return true;
        next += size;
    }
    return false;
}

// The loader offers no way to ask without loading. Its cache, in every format, holds whole paths between zeros.
static bool try_loader_cache(search *state) {
    FILE *file = fopen("/etc/ld.so.cache", "re");
    if (!file) return false;
    char path[PATH_MAX];
    size_t size = 0;
    bool found = false;
    for (int byte; !found && (byte = getc_unlocked(file)) != EOF;) {
        if (byte && size < sizeof path - 1) path[size++] = (char)byte;
        if (byte) continue;
        path[size] = 0;
        const char *name = size && *path == '/' ? strstr(path, "/libnvrtc.so.") : NULL;
        found = name && try_folder(state, path, (size_t)(name - path));
        size = 0;
    }
    fclose(file);
    return found;
}

#define IN_WHEEL_13 "/nvidia/cu13/lib"
#define IN_WHEEL_12 "/nvidia/cuda_nvrtc/lib"
#define PACKAGES "/lib/python3*/site-packages"

static bool try_pattern(search *state, const char *start, const char *pattern) {
    if (!start || !*start) return false;
    bool found = false;
    glob_t folders;
    files_list(start, strlen(start), pattern, &folders);
    for (size_t i = 0; !found && i < folders.gl_pathc; i++)
        found = try_folder(state, folders.gl_pathv[i], strlen(folders.gl_pathv[i]));
    globfree(&folders);
    return found;
}

// A toolkit's libraries, or NVIDIA's wheels in a Python environment.
static bool try_prefix(search *state, const char *prefix) {
    return try_pattern(state, prefix, "/lib64") || try_pattern(state, prefix, "/lib") ||
           try_pattern(state, prefix, PACKAGES IN_WHEEL_13) || try_pattern(state, prefix, PACKAGES IN_WHEEL_12);
}

static bool try_wheels_beside_ours(search *state) {
    char packages[PATH_MAX];
    return find_python_packages(packages) &&
           (try_pattern(state, packages, IN_WHEEL_13) || try_pattern(state, packages, IN_WHEEL_12));
}

static bool try_own_environment(search *state) {
    char prefix[PATH_MAX];
    return find_own_dependency("venv", prefix) && try_prefix(state, prefix);
}

static bool try_everywhere(search *state) {
    return try_wheels_beside_ours(state) || try_list(state, secure_getenv("LD_LIBRARY_PATH")) ||
           try_loader_cache(state) || try_prefix(state, secure_getenv("CUDA_HOME")) ||
           try_prefix(state, secure_getenv("CUDA_PATH")) || try_prefix(state, "/usr/local/cuda") ||
           try_prefix(state, secure_getenv("VIRTUAL_ENV")) || try_prefix(state, secure_getenv("CONDA_PREFIX")) ||
           try_own_environment(state);
}

plait_status nvrtc_search(int cuda_version, int architecture, file_identity *out_library) {
    const char *chosen = secure_getenv("PLAIT_NVRTC");
    if (chosen && *chosen) {
        if (file_identify(chosen, out_library)) return PLAIT_OK;
        return error_set(PLAIT_ERROR_NO_DEVICE,
                         "PLAIT_NVRTC is '%s', which is not a file. Fix: set it to the path of libnvrtc.so.13 or "
                         "libnvrtc.so.12, or unset it.",
                         chosen);
    }
    // A cubin runs on any driver of its compiler's major version or later. NVRTC 13 starts at sm_75.
    search state = {.oldest = oldest_version_for(architecture),
                    .newest_major = cuda_version >= 13000 && architecture >= 75 ? 13 : 12,
                    .found = out_library};
    if (architecture < OLDEST_ARCHITECTURE)
        return error_set(PLAIT_ERROR_NO_DEVICE, "the GPU is an sm_%d, and NVRTC starts at sm_%d. Fix: use a newer GPU.",
                         architecture, OLDEST_ARCHITECTURE);
    if (state.oldest / 1000 > state.newest_major)
        return error_set(
            PLAIT_ERROR_NO_DEVICE,
            "NVIDIA's driver is too old for the NVRTC that an sm_%d GPU needs. Fix: install driver 580 or newer.",
            architecture);
    if (try_everywhere(&state)) return PLAIT_OK;
    bool passed = *state.passed_over;
    return error_set(PLAIT_ERROR_NO_DEVICE,
                     "NVIDIA's compiler NVRTC is missing: an sm_%d GPU with a CUDA %d.%d driver needs version %d.%d to "
                     "%d.x, with its libnvrtc-builtins%s%s%s. Fix: `pip install %s` in the active virtual environment, "
                     "or set PLAIT_NVRTC to the library's path.",
                     architecture, cuda_version / 1000, cuda_version % 1000 / 10, state.oldest / 1000,
                     state.oldest % 1000 / 10, state.newest_major, passed ? ", and '" : "", state.passed_over,
                     passed ? "' is not that" : "",
                     state.newest_major == 13 ? "nvidia-cuda-nvrtc" : "nvidia-cuda-nvrtc-cu12");
}
