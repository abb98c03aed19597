// Loads shared libraries with dlopen().
#include "os/library.h"

#include <dlfcn.h>
#include <errno.h>
#include <string.h>

#include "base/error.h"
#include "os/scratch_file.h"

void *library_open(const char *path) {
    return dlopen(path, RTLD_NOW | RTLD_LOCAL);
}

void library_close(void *library) {
    dlclose(library);
}

bool library_is_loaded(const char *name) {
    return dlopen(name, RTLD_NOW | RTLD_NOLOAD);
}

static void *fail(void *library) {
    const char *reason = dlerror();
    error_set(PLAIT_ERROR_NO_DEVICE, "%s", reason ? reason : "a symbol is null");
    if (library) dlclose(library);
    return NULL;
}

void *library_load(const char *path, const library_symbol *symbols, size_t count, void *table) {
    void *library = library_open(path);
    if (!library) return fail(NULL);
    for (size_t i = 0; i < count; i++) {
        void *address = dlsym(library, symbols[i].name);
        if (!address) return fail(library);
        memcpy((char *)table + symbols[i].offset, &address, sizeof address);
    }
    return library;
}

void library_load_optional(void *library, const library_symbol *symbols, size_t count, void *table) {
    for (size_t i = 0; i < count; i++) {
        void *address = dlsym(library, symbols[i].name);
        memcpy((char *)table + symbols[i].offset, &address, sizeof address);
    }
}

void *library_load_bytes(const void *bytes, size_t size, const library_symbol *symbols, size_t count, void *table) {
    scratch_file file;
    char path[SCRATCH_PATH_CAPACITY];
    bool is_created = scratch_file_create("plait-kernel", &file);
    bool is_ready = is_created && scratch_file_write(&file, bytes, size) && scratch_file_unique_path(&file, path);
    if (!is_ready) error_set(PLAIT_ERROR_NO_DEVICE, "%s", strerror(errno));
    void *library = is_ready ? library_load(path, symbols, count, table) : NULL;
    if (is_created) scratch_file_close(&file);
    return library;
}
