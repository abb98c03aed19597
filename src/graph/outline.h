// The structure of a recording: all that planning may depend on, and so the key of its plan. It names no buffer, and
// holds no address, size, grid or value.
#ifndef PLAIT_GRAPH_OUTLINE_H
#define PLAIT_GRAPH_OUTLINE_H

#include "ir/ownership.h"

enum { NONE = UINT32_MAX };

// A buffer, or several that share bytes. The offsets at which its uses start and end are numbered in order.
typedef struct outline_memory {
    uint32_t rank_count;
    uint8_t is_temporary; // the plan finds a home for it, if it needs one
    uint8_t needs_zeros;  // a temporary that may be read before it is written
    uint8_t is_dead;      // nothing reads what the last step leaves in it
    uint8_t size_class;   // of a temporary
} outline_memory;

typedef struct outline_use {
    uint32_t memory;     // NONE for a uniform that is given by value
    uint32_t first, end; // ranks
    uint8_t reads, writes;
    uint16_t is_own; // each invocation touches only its own element, and the range is those elements
} outline_use;

typedef enum item_kind {
    ITEM_LAUNCH,
    ITEM_TRANSFER, // a copy or a fill
    ITEM_FENCE,    // nothing moves past it
} item_kind;

// A step, or a copy that one needs of a range that it both reads and writes. A launch has a use for each slot.
typedef struct outline_item {
    uint64_t program;     // its serial
    const char *obstacle; // why it cannot be fused, as a static text, or NULL
    ir_numbering numbering;
    uint32_t first_use;
    uint16_t use_count;
    uint8_t kind;
    uint8_t is_vast; // a row of more than IR_MAX_NUMBERED invocations
} outline_item;

// None of the three has padding.
typedef struct outline {
    LIST(outline_item) items;
    LIST(outline_use) uses;
    LIST(outline_memory) memories;
    LIST(const ir_footprint *) footprints; // by item; no part of the key, since the serial decides it
} outline;

static inline const outline_use *uses_of(const outline *shape, uint32_t item) {
    return shape->uses.items + shape->items.items[item].first_use;
}

#endif
