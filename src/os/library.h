// Loading a shared library at run time. plait links only the C library, and loads drivers, compilers and its own
// compiled kernels this way, each into a struct of function pointers:
//
//     static const library_symbol symbols[] = {{"cuInit", offsetof(driver_calls, init)}};
//     library_load(LIBRARY_FILE_OF_VERSION("cuda", "1"), symbols, COUNT_OF(symbols), &driver);
#ifndef PLAIT_OS_LIBRARY_H
#define PLAIT_OS_LIBRARY_H

#include <stddef.h>

#include "os/system.h"

typedef struct library_symbol {
    const char *name; // as C spells it, with no leading underscore on macOS
    size_t offset;    // of its pointer in the table
} library_symbol;

// Gives a handle, with each symbol's address in `table`. Or gives NULL, and plait_last_error() holds the loader's
// reason, for the caller to quote in an error of its own. A path with no slash is left to the loader's own search.
void *library_load(const char *path, const library_symbol *symbols, size_t count, void *table);

// Adds symbols that an open library may lack. Each missing one is NULL in `table`.
void library_load_optional(void *library, const library_symbol *symbols, size_t count, void *table);

// As library_load(), for a library that is in memory. It goes through a scratch file, which is gone on return.
void *library_load_bytes(const void *bytes, size_t size, const library_symbol *symbols, size_t count, void *table);

// For a library of which we call nothing. Gives a handle or NULL, and leaves plait_last_error() as it is.
void *library_open(const char *path);

// musl never unloads a library, so there its memory stays until the process ends.
void library_close(void *library);

// Whether the process already holds a library of that file name.
bool library_is_loaded(const char *name);

#endif
