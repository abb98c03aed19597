// Decides which functions are inlined, by a budget that keeps the kernel's size in proportion to its source.
//
// A function is inlined at all its calls or at none. It always is if it has one call, is tiny, holds a barrier or a
// subgroup call, or passes or computes on subgroup matrices, which the IR's functions cannot. Of the rest, all up to
// some size are inlined: the largest size at which the kernel stays within the budget. So what remains a call is large,
// and the call costs little beside it.
//
// The plan depends on the source alone, so every device contracts the same products into FMAs.
#include <sys/param.h>

#include "compiler/wgsl/builtin.h"

// Sizes are in terms; see wgsl_function. Each scalar that is copied counts as one too, but earns no growth.
enum {
    TINY_FUNCTION = 32,
    GROWTH_FOR_EACH_TERM = 7,
    FREE_GROWTH = 2048, // more, if that leaves no call at all: only such a kernel can be fused
    MAX_GROWTH = 1 << 20,
    MAX_TERMS = 16000000,
};

static wgsl_function *callee_of(const wgsl_expression *use) {
    return use->declaration ? use->declaration->function : NULL;
}

static bool synchronises(const wgsl_builtin *builtin) {
    return builtin->kind == BUILTIN_BARRIER || builtin->kind == BUILTIN_UNIFORM_LOAD ||
           builtin->kind == BUILTIN_SUBGROUP || builtin->kind == BUILTIN_MATRIX;
}

static bool passes_matrices(const wgsl_declaration *function) {
    unsigned holds = function->type ? function->type->holds : 0;
    for (size_t i = 0; i < function->children.count; i++) {
        const wgsl_type *type = function->children.items[i]->type;
        holds |= (type->kind == TYPE_POINTER ? type->element : type)->holds;
    }
    return holds & HOLDS_SUBGROUP_MATRIX;
}

static void summarise(const wgsl_declaration *declaration) {
    wgsl_function *own = declaration->function;
    own->synchronises |= passes_matrices(declaration);
    for (size_t i = 0; i < declaration->uses.count; i++) {
        const wgsl_expression *use = declaration->uses.items[i];
        wgsl_function *callee = callee_of(use);
        if (callee) callee->call_sites++;
        own->synchronises |= callee ? callee->synchronises : use->builtin && synchronises(use->builtin);
        own->prints |= callee ? callee->prints : use->builtin && use->builtin->kind == BUILTIN_PRINTF;
    }
}

// Marks the functions that are inlined at this threshold, and returns the size that the kernel then has.
static uint64_t inline_up_to(wgsl_declarations functions, uint64_t threshold, bool counts_copies) {
    uint64_t total = 0;
    for (size_t i = 0; i < functions.count; i++) {
        const wgsl_declaration *declaration = functions.items[i];
        wgsl_function *own = declaration->function;
        uint64_t size = own->terms + (counts_copies ? own->copied_scalars : 0);
        for (size_t j = 0; j < declaration->uses.count; j++) {
            const wgsl_function *callee = callee_of(declaration->uses.items[j]);
            if (callee && callee->is_inlined) size += callee->inlined_terms;
        }
        own->inlined_terms = MIN(size, UINT32_MAX);
        own->is_inlined = own->call_sites == 1 || (own->call_sites && (own->synchronises || size <= threshold));
        if (!own->is_inlined) total += own->inlined_terms;
    }
    return total;
}

void wgsl_plan_inlining(wgsl_module *module, const wgsl_declaration *entry) {
    wgsl_declarations functions = {0}; // callees first
    uint64_t source_terms = 0;
    for (size_t i = 0; i < module->ordered.count; i++) {
        wgsl_declaration *global = module->ordered.items[i];
        if (!global->function || !global->used) continue;
        LIST_PUSH(module->arena, &functions, global);
        summarise(global);
        source_terms += global->function->terms;
    }
    if (inline_up_to(functions, TINY_FUNCTION, false) > MAX_TERMS)
        wgsl_fail_with(module, PLAIT_ERROR_LIMIT, entry->at,
                       "the kernel is past the limit of 2 million instructions, or 16 million terms, after inlining. A "
                       "function that holds a barrier, a subgroup call or a subgroup matrix is inlined at every call. "
                       "Fix: call such functions from fewer places, for example from a loop, or split the kernel.");
    uint64_t budget =
        inline_up_to(functions, TINY_FUNCTION, true) + MIN(GROWTH_FOR_EACH_TERM * source_terms, MAX_GROWTH);
    if (inline_up_to(functions, UINT64_MAX, true) <= budget + FREE_GROWTH) return;
    for (uint64_t threshold = budget; inline_up_to(functions, MAX(threshold, TINY_FUNCTION), true) > budget;)
        threshold /= 2;
}
