// Measures how deeply Mesa would nest a kernel's conditions.
#include "compiler/emit/lavapipe.h"

#include <sys/param.h>

#include "compiler/ir/walk.h"

// With room for what accesses, jumps and the driver's own unrolling add. A loop has a wrapper too.
enum { MAX_CONDITIONS = 64, MAX_LOOPS = 32, MAX_UNWRAPPED = 40 };

typedef struct nesting {
    uint32_t conditions, loops; // the deepest, with wrappers
    uint32_t unwrapped;         // the deepest conditions, if each jump makes one of all that follows it
    uint32_t outermost;         // one more than the id of the outermost construct that is jumped to; 0 for a return
} nesting;

// The driver inlines every call, so a call nests as its function does. `functions` has their nesting, by id.
static nesting measure_nesting(const ir_region *region, const nesting *functions) {
    const ir_inst *target = region->last->target;
    nesting all = {.outermost = region->last->op == IR_RETURN ? 0 : target->id + 1};
    uint32_t jumps = 0;
    for (const ir_inst *inst = region->first; inst; inst = inst->next) {
        bool escapes = false;
        if (inst->op == IR_CALL) {
            nesting called = functions[inst->target->id];
            all.conditions = MAX(all.conditions, called.conditions);
            all.loops = MAX(all.loops, called.loops + 1); // its wrapper
            all.unwrapped = MAX(all.unwrapped, jumps + called.unwrapped);
        }
        for (uint32_t i = 0; i < ir_region_count(inst); i++) {
            nesting inner = measure_nesting(&inst->construct->regions[i], functions);
            all.conditions = MAX(all.conditions, inner.conditions + (inst->op == IR_IF));
            all.loops = MAX(all.loops, inner.loops + (inst->op == IR_LOOP ? 2 : ir_has_inner_breaks(inst)));
            all.unwrapped = MAX(all.unwrapped, jumps + inner.unwrapped + (inst->op == IR_IF));
            all.outermost = MIN(all.outermost, inner.outermost);
            escapes |= inner.outermost <= inst->id;
        }
        jumps += escapes;
    }
    all.unwrapped = MAX(all.unwrapped, jumps);
    return all;
}

bool lavapipe_needs_wrappers(struct arena *scratch, const ir_kernel *kernel) {
    nesting *functions = ARENA_NEW(scratch, nesting, kernel->body.first->id);
    for (size_t i = 0; i < kernel->functions.count; i++) {
        const ir_inst *function = kernel->functions.items[i];
        functions[function->id] = measure_nesting(function->construct->regions, functions);
    }
    nesting body = measure_nesting(&kernel->body, functions);
    if (body.conditions <= MAX_CONDITIONS && body.loops <= 2 * MAX_LOOPS) return body.unwrapped > MAX_UNWRAPPED;
    abandon(error_set(PLAIT_ERROR_LIMIT,
                      "kernel '%s' is past the limit of %d nested %s, those of called functions included, beyond "
                      "which this driver in software gives wrong results. Fix: nest less, or use device 'cpu'.",
                      kernel->name, body.conditions > MAX_CONDITIONS ? MAX_CONDITIONS : MAX_LOOPS,
                      body.conditions > MAX_CONDITIONS ? "conditions"
                                                       : "loops (a switch or a `continue` counts as half a loop)"));
}
