// A segregated-fit allocator over blocks. A block is a chain of spans, each in use or free. Free neighbours merge, and
// a block goes back to the driver with its last span in use.
#include <string.h>
#include <sys/param.h>

#include "backends/vulkan/block.h"
#include "base/memory.h"

enum {
    SPAN_ALIGNMENT = 256, // the most that nonCoherentAtomSize may be
    // A new block is as large as all before it, within these bounds, so a small program takes little and a large one
    // few. A request for more than half of that gets a block of its own size.
    SMALLEST_BLOCK = 4 << 20,
    LARGEST_BLOCK = 256 << 20,
    SPANS_TRIED = 8, // in the class whose spans may or may not be large enough
};

typedef struct memory_span {
    memory_block *block;
    uint64_t offset, size;
    struct memory_span *before, *after;         // in the block
    struct memory_span *next_free, **free_link; // the second is NULL while it is in use
} memory_span;

// Blocks

// How many blocks start at or below the address.
static uint32_t count_up_to(const vulkan_memory *memory, uint64_t address) {
    uint32_t low = 0, high = memory->block_count;
    while (low < high) {
        uint32_t middle = (low + high) / 2;
        if (memory->blocks[middle]->address <= address) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

static bool list_block(vulkan_memory *memory, memory_block *block) {
    if (memory->block_count == memory->block_capacity) {
        memory_block **grown = host_resize(memory->blocks, (memory->block_capacity * 2 + 16) * sizeof(void *));
        if (!grown) return false;
        memory->blocks = grown;
        memory->block_capacity = memory->block_capacity * 2 + 16;
    }
    uint32_t at = count_up_to(memory, block->address);
    memmove(memory->blocks + at + 1, memory->blocks + at, (memory->block_count++ - at) * sizeof(void *));
    memory->blocks[at] = block;
    memory->bytes[block->use] += block->size;
    return true;
}

static void unlist_block(vulkan_memory *memory, const memory_block *block) {
    uint32_t end = count_up_to(memory, block->address);
    memmove(memory->blocks + end - 1, memory->blocks + end, (memory->block_count-- - end) * sizeof(void *));
    memory->bytes[block->use] -= block->size;
    memory->blocks_freed++;
}

// Spans

static int class_of(uint64_t size) {
    return 63 - __builtin_clzll(size);
}

static void mark_free(vulkan_memory *memory, memory_span *span) {
    span->free_link = &memory->free_spans[span->block->use][class_of(span->size)];
    span->next_free = *span->free_link;
    if (span->next_free) span->next_free->free_link = &span->next_free;
    *span->free_link = span;
}

static void mark_used(memory_span *span) {
    *span->free_link = span->next_free;
    if (span->next_free) span->next_free->free_link = span->free_link;
    span->free_link = NULL;
}

static memory_span *take_free_span(vulkan_memory *memory, memory_use use, uint64_t size) {
    for (int class = class_of(size); class < SPAN_CLASSES; class ++) {
        memory_span *span = memory->free_spans[use][class];
        for (int tried = 0; span && tried < SPANS_TRIED; tried++, span = span->next_free)
            if (span->size >= size) return mark_used(span), span;
    }
    return NULL;
}

// Frees all of a span in use but its first `size` bytes, as the span `rest`, which it takes over.
static void shorten(vulkan_memory *memory, memory_span *span, uint64_t size, memory_span *rest) {
    if (span->size == size) return host_free(rest);
    *rest = (memory_span){span->block, span->offset + size, span->size - size, span, .after = span->after};
    if (span->after) span->after->before = rest;
    span->after = rest;
    span->size = size;
    mark_free(memory, rest);
}

static void merge_with_next(memory_span *span) {
    memory_span *next = span->after;
    span->size += next->size;
    span->after = next->after;
    if (span->after) span->after->before = span;
    host_free(next);
}

// Gives a new block as one span in use, of at least that size. It unlocks meanwhile.
static plait_status add_block(vulkan_device *device, memory_use use, uint64_t size, memory_span **out_span) {
    vulkan_memory *memory = &device->memory;
    uint64_t usual = MIN(MAX(memory->bytes[use], SMALLEST_BLOCK), LARGEST_BLOCK), least = size + SPAN_ALIGNMENT;
    uint64_t wanted = size > usual / 2 ? least : usual;
    pthread_mutex_unlock(&memory->lock);
    memory_block *block = NULL;
    memory_span *span = host_allocate(sizeof *span);
    plait_status status =
        span ? vulkan_block_create(device, use, wanted, size, &block) : error_host_memory(sizeof *span);
    if (status == PLAIT_ERROR_DEVICE_MEMORY && wanted > least)
        status = vulkan_block_create(device, use, least, size, &block);
    pthread_mutex_lock(&memory->lock);
    if (span && block && list_block(memory, block)) {
        // Only staging memory is flushed, and only the other kinds need aligned addresses.
        uint64_t start = use == USE_STAGING ? 0 : ir_round_up(block->address, SPAN_ALIGNMENT) - block->address;
        *span = (memory_span){block, start, .size = block->size - SPAN_ALIGNMENT};
        *out_span = span;
        return PLAIT_OK;
    }
    host_free(span);
    if (!block) return status;
    vulkan_block_destroy(device, block);
    return error_host_memory(memory->block_capacity * sizeof(void *));
}

plait_status vulkan_allocate(vulkan_device *device, memory_use use, uint64_t size, device_memory *out_memory) {
    vulkan_memory *memory = &device->memory;
    size = ir_round_up(MAX(size, 1), SPAN_ALIGNMENT);
    memory_span *rest = host_allocate(sizeof *rest);
    if (!rest) return error_host_memory(sizeof *rest);
    pthread_mutex_lock(&memory->lock);
    memory_span *span = take_free_span(memory, use, size);
    plait_status status = span ? PLAIT_OK : add_block(device, use, size, &span);
    // The device's memory that the host can reach may be 256 MiB for all processes. Mapped memory is only slower.
    if (status == PLAIT_ERROR_DEVICE_MEMORY && use == USE_ARGUMENTS) {
        span = take_free_span(memory, USE_MAPPED, size);
        if (!span) status = add_block(device, USE_MAPPED, size, &span);
    }
    if (span) shorten(memory, span, size, rest);
    pthread_mutex_unlock(&memory->lock);
    if (!span) return host_free(rest), status;
    const memory_block *block = span->block;
    *out_memory = (device_memory){block->address + span->offset, block->host ? block->host + span->offset : NULL, span};
    return PLAIT_OK;
}

void vulkan_release(vulkan_device *device, device_memory *released) {
    vulkan_memory *memory = &device->memory;
    memory_span *span = released->owner;
    *released = (device_memory){0};
    if (!span) return;
    pthread_mutex_lock(&memory->lock);
    if (span->after && span->after->free_link) {
        mark_used(span->after);
        merge_with_next(span);
    }
    if (span->before && span->before->free_link) {
        span = span->before;
        mark_used(span);
        merge_with_next(span);
    }
    bool is_whole = !span->before && !span->after;
    is_whole ? unlist_block(memory, span->block) : mark_free(memory, span);
    pthread_mutex_unlock(&memory->lock);
    if (!is_whole) return;
    vulkan_block_destroy(device, span->block);
    host_free(span);
}

// Addresses

buffer_position vulkan_locate(vulkan_device *device, uint64_t address) {
    vulkan_memory *memory = &device->memory;
    buffer_position found = {0};
    pthread_mutex_lock(&memory->lock);
    uint32_t end = count_up_to(memory, address);
    const memory_block *block = end ? memory->blocks[end - 1] : NULL;
    uint64_t offset = block ? address - block->address : 0;
    if (block && offset < block->size)
        found = (buffer_position){block->buffer, offset, block->host ? block->host + offset : NULL};
    pthread_mutex_unlock(&memory->lock);
    return found;
}

uint64_t vulkan_address_of_mapped(vulkan_device *device, const void *host) {
    vulkan_memory *memory = &device->memory;
    uint64_t address = 0;
    pthread_mutex_lock(&memory->lock);
    for (uint32_t i = 0; i < memory->block_count && !address; i++) {
        const memory_block *block = memory->blocks[i];
        uint64_t offset = (uintptr_t)host - (uintptr_t)block->host;
        if (block->host && offset < block->size) address = block->address + offset;
    }
    pthread_mutex_unlock(&memory->lock);
    return address;
}

// Memory that is not coherent

static plait_status maintain_caches(vulkan_device *device, device_memory memory, uint64_t size,
                                    vk_Result (*call)(vk_Device, uint32_t, const vk_MappedMemoryRange *)) {
    if (device->memory.types[USE_STAGING].flags & vk_MEMORY_PROPERTY_HOST_COHERENT_BIT) return PLAIT_OK;
    const memory_span *span = memory.owner;
    vk_MappedMemoryRange range = {vk_STRUCTURE_TYPE_MAPPED_MEMORY_RANGE, .memory = span->block->allocations[0],
                                  .offset = span->offset, .size = ir_round_up(size, SPAN_ALIGNMENT)};
    return vulkan_check(device, call(device->handle, 1, &range), "stage a transfer");
}

plait_status vulkan_flush_staging(vulkan_device *device, device_memory memory, uint64_t size) {
    return maintain_caches(device, memory, size, device->vk.FlushMappedMemoryRanges);
}

plait_status vulkan_invalidate_staging(vulkan_device *device, device_memory memory, uint64_t size) {
    return maintain_caches(device, memory, size, device->vk.InvalidateMappedMemoryRanges);
}

void vulkan_memory_destroy(vulkan_device *device) {
    host_free(device->memory.blocks);
}
