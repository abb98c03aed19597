// The linker sends the library's host allocations through this file.
#include "runtime/failing_heap.h"

#include <stdbool.h>
#include <stddef.h>

void *__real_host_allocate(size_t size);
void *__real_host_resize(void *block, size_t size);
void __real_host_free(void *block);

_Atomic long live, until_failure = -1;

void *__wrap_host_allocate(size_t size) {
    void *block = until_failure-- == 0 ? NULL : __real_host_allocate(size);
    live += block != NULL;
    return block;
}

void *__wrap_host_resize(void *block, size_t size) {
    bool is_new = !block;
    void *moved = until_failure-- == 0 ? NULL : __real_host_resize(block, size);
    live += is_new && moved;
    return moved;
}

void __wrap_host_free(void *block) {
    live -= block != NULL;
    __real_host_free(block);
}
