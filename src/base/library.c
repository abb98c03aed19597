// Loading a shared library at run time, and knowing a program or a library by its file.
#include "base/library.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/error.h"

static void *fail(void *library) {
    const char *reason = dlerror();
    error_set(PLAIT_ERROR_NO_DEVICE, "%s", reason ? reason : "a symbol is null");
    if (library) dlclose(library);
    return NULL;
}

void *library_load(const char *path, const library_symbol *symbols, size_t count, void *table) {
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    if (!library) return fail(NULL);
    for (size_t i = 0; i < count; i++) {
        void *address = dlsym(library, symbols[i].name);
        if (!address) return fail(library);
        memcpy((char *)table + symbols[i].offset, &address, sizeof address);
    }
    return library;
}

bool file_identify(const char *path, file_identity *out_identity) {
    struct stat file;
    if (stat(path, &file) != 0 || !S_ISREG(file.st_mode) || !realpath(path, out_identity->path)) return false;
    snprintf(out_identity->stamp, sizeof out_identity->stamp, "%lld %lld.%09ld", (long long)file.st_size,
             (long long)file.st_mtim.tv_sec, file.st_mtim.tv_nsec);
    return true;
}
