// Memory that is freed all at once.
#include "base/arena.h"

#include <string.h>

#include "base/memory.h"

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
enum { RED_ZONE = 16 }; // lets the sanitizer see an overrun from one item into the next
#else
#define ASAN_POISON_MEMORY_REGION(address, size) ((void)0)
enum { RED_ZONE = 0 };
#endif

enum { ALIGNMENT = 8, SMALLEST_CHUNK = 4096, LARGEST_CHUNK = 1 << 20 };

struct arena_chunk {
    struct arena_chunk *next;
    _Alignas(ALIGNMENT) char bytes[];
};

static char *add_chunk(arena *memory, size_t size) {
    arena_budget *budget = memory->budget;
    if (budget && size > budget->left) abandon(error_set(PLAIT_ERROR_LIMIT, "%s", budget->refusal));
    if (budget) budget->left -= size;
    struct arena_chunk *chunk = host_allocate(sizeof *chunk + size);
    if (!chunk) abandon(error_host_memory(size));
    chunk->next = memory->chunks;
    memory->chunks = chunk;
    memory->bytes += size;
    return chunk->bytes;
}

void *arena_allocate(arena *memory, size_t count, size_t size) {
    size_t wanted;
    if (__builtin_mul_overflow(count, size, &wanted) || wanted > SIZE_MAX / 2) abandon(error_host_memory(SIZE_MAX));
    size_t taken = (wanted + RED_ZONE + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    if (taken > memory->left || !memory->next) {
        size_t chunk = memory->bytes < LARGEST_CHUNK ? memory->bytes + SMALLEST_CHUNK : LARGEST_CHUNK;
        if (taken > chunk / 4) return add_chunk(memory, wanted);
        memory->next = add_chunk(memory, chunk);
        memory->left = chunk;
    }
    char *block = memory->next;
    memory->next += taken;
    memory->left -= taken;
    ASAN_POISON_MEMORY_REGION(block + wanted, taken - wanted);
    return block;
}

void *arena_copy(arena *memory, const void *bytes, size_t size) {
    void *copy = arena_allocate(memory, size + 1, 1);
    return size ? memcpy(copy, bytes, size) : copy;
}

char *arena_copy_string(arena *memory, const char *string) {
    return arena_copy(memory, string, strlen(string));
}

arena *arena_child(arena *parent) {
    arena *child = ARENA_NEW(parent, arena, 1);
    child->sibling = parent->children;
    parent->children = child;
    return child;
}

void arena_release(arena *memory) {
    for (arena *child = memory->children; child; child = child->sibling) arena_release(child);
    struct arena_chunk *chunk = memory->chunks;
    *memory = (arena){.sibling = memory->sibling};
    while (chunk) {
        struct arena_chunk *next = chunk->next;
        host_free(chunk);
        chunk = next;
    }
}

void *arena_grow(arena *memory, void *items, size_t count, size_t *capacity, size_t size) {
    if (count < *capacity) return items;
    void *larger = arena_allocate(memory, count ? count * 2 : 4, size);
    *capacity = count ? count * 2 : 4;
    return count ? memcpy(larger, items, count * size) : larger;
}
