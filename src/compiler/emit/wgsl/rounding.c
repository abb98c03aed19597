// Finds the floats whose rounding a kernel depends on, so that the emitter can hide them from the driver's optimiser.
//
// WGSL lets a driver reassociate, and wgpu has no way to forbid it. So b - ((a + b) - a) becomes zero, which breaks
// compensated sums (Kahan, TwoSum), Dekker's split and rounding by (x + c) - c. Hiding a value costs an integer op (see
// wgsl_hide()), so it is done only where algebra could cancel something. Each value is summarised as the terms that it
// adds and those that it subtracts, and a sum's operands and result are hidden if a term has opposite signs in the two
// operands. A plain accumulation has one sign throughout, and pays nothing.
#include <sys/param.h>

#include "base/map.h"
#include "compiler/emit/wgsl/writer.h"

// A term is one bit. Past 63 of them the bits are used again, which can only hide more than is needed.
enum { CONSTANT_TERM = 1, TERM_BITS = 63 };

typedef struct terms {
    uint64_t added, subtracted;
    bool is_rounded; // it may be the result of arithmetic
} terms;

typedef struct analysis {
    terms *values; // by value id
    terms *stored; // by variable index: of all that is stored there, which a driver may forward to a load
    bool *hidden;  // by value id
    map bits;      // from a pair of names to its term's bit number
    uint32_t term_count;
} analysis;

static bool is_float(const ir_value *value) {
    return ir_scalar_is(value->type, IR_CLASS_FLOAT);
}

static terms joined(terms a, terms b) {
    return (terms){a.added | b.added, a.subtracted | b.subtracted, a.is_rounded || b.is_rounded};
}

static terms negated_if(bool negates, terms x) {
    return negates ? (terms){x.subtracted, x.added, x.is_rounded} : x;
}

// Any two constants could be folded into one, so a constant has both signs.
static terms terms_of(const analysis *found, const ir_value *value) {
    if (!ir_is_constant(value)) return found->values[value->id];
    return value->bits ? (terms){CONSTANT_TERM, CONSTANT_TERM, false} : (terms){0};
}

static const ir_value *without_sign(const ir_value *value, bool *is_negated) {
    for (; ir_defined_by(value, IR_NEG); value = value->definition->operands[0]) *is_negated = !*is_negated;
    return value;
}

// Equal for values that a driver might find equal. Our passes merge loads only from what is never written.
static uint64_t name_of(const ir_value *value) {
    if (ir_is_constant(value)) return ~value->bits;
    const ir_inst *load = ir_defined_by(value, IR_LOAD);
    return load && load->variable->written ? (uintptr_t)load->variable : value->id + 1;
}

static terms term_named(analysis *found, uint64_t first, uint64_t second) {
    void **bit = map_slot(&found->bits, (uint64_t[]){MIN(first, second), MAX(first, second)}, 2 * sizeof first);
    if (!*bit) *bit = (void *)(uintptr_t)(1 + found->term_count++ % TERM_BITS);
    return (terms){.added = UINT64_C(1) << (uintptr_t)*bit};
}

static terms own_term(analysis *found, const ir_value *value) {
    return is_float(value) ? term_named(found, name_of(value), 0) : (terms){0};
}

static terms product_term(analysis *found, const ir_inst *inst) {
    bool is_negated = false;
    uint64_t first = name_of(without_sign(inst->operands[0], &is_negated));
    uint64_t second = name_of(without_sign(inst->operands[1], &is_negated));
    return negated_if(is_negated, term_named(found, first, second));
}

static void hide(analysis *found, const ir_value *value) {
    value = without_sign(value, &(bool){false});
    if (terms_of(found, value).is_rounded) found->hidden[value->id] = true;
}

static bool could_cancel(terms a, terms b) {
    return (a.added & b.subtracted) || (a.subtracted & b.added);
}

// A comparison counts as a difference, since a + b == a would become b == 0.
static terms visit_sum(analysis *found, const ir_inst *inst) {
    terms left = terms_of(found, inst->operands[0]);
    terms right = negated_if(inst->op != IR_ADD, terms_of(found, inst->operands[1]));
    if (could_cancel(left, right) && (left.is_rounded || right.is_rounded)) {
        for (int i = 0; i < 2; i++) hide(found, inst->operands[i]);
        // What is left may be tiny beside either operand, so a later sum must not take it apart.
        if (is_float(inst->results)) found->hidden[inst->results->id] = true;
    }
    return joined(left, right);
}

// Only an addend that ends with the opposite product is hidden, as in fma(a, b, -(a * b)). So a run of them stays
// whole, even if it starts from an error term.
static terms visit_fma(analysis *found, const ir_inst *inst) {
    bool is_negated = false;
    const ir_value *addend = without_sign(inst->operands[2], &is_negated);
    terms own = product_term(found, inst);
    if ((ir_defined_by(addend, IR_MUL) || ir_defined_by(addend, IR_FMA)) &&
        could_cancel(own, negated_if(is_negated, product_term(found, addend->definition))))
        hide(found, addend);
    return joined(own, terms_of(found, inst->operands[2]));
}

// What cancels in a product: (x / y) * y, (x * y) / y, sqrt(x) * sqrt(x), and the constants of (x * c) * d.
static void visit_product(analysis *found, const ir_inst *inst) {
    for (int side = 0; side < 2; side++) {
        const ir_value *own = without_sign(inst->operands[side], &(bool){false});
        const ir_value *other = without_sign(inst->operands[!side], &(bool){false});
        const ir_inst *inner = own->definition;
        if (ir_defined_by(own, IR_SQRT) && own == other) hide(found, own);
        if (!ir_defined_by(own, IR_MUL) && !ir_defined_by(own, IR_DIV)) continue;
        for (int i = 0; i < 2; i++) {
            bool divides = inst->op == IR_DIV || inner->op == IR_DIV;
            bool are_constants = ir_is_constant(inner->operands[i]) && ir_is_constant(other);
            if (are_constants || (divides && name_of(inner->operands[i]) == name_of(other))) hide(found, own);
        }
    }
}

static terms visit_arithmetic(analysis *found, const ir_inst *inst) {
    const ir_value *x = inst->operands[0];
    if (inst->op == IR_MUL || inst->op == IR_DIV || inst->op == IR_FMA) visit_product(found, inst);
    // A driver drops a narrowing that is followed by a widening.
    if (inst->op == IR_CONVERT && inst->results->type == PLAIT_F32) found->hidden[inst->results->id] = true;
    if (ir_ops[inst->op].rule == IR_RULE_COMPARE) return visit_sum(found, inst);
    switch (inst->op) {
    case IR_ADD:
    case IR_SUB: return visit_sum(found, inst);
    case IR_FMA: return visit_fma(found, inst);
    case IR_MUL: return product_term(found, inst);
    // Of these, x - floor(x) and the like ask what was lost, so x must be the same number on both sides.
    case IR_CONVERT:
    case IR_FLOOR:
    case IR_CEIL:
    case IR_TRUNC:
    case IR_ROUND: return terms_of(found, x);
    default: return own_term(found, inst->results);
    }
}

static terms visit_result(analysis *found, const ir_inst *inst, const ir_value *result) {
    ir_value *const *operands = inst->operands;
    if (inst->op == IR_NEG) return negated_if(true, terms_of(found, operands[0]));
    if (inst->op == IR_BITCAST) return joined(terms_of(found, operands[0]), own_term(found, result));
    if (inst->op == IR_SELECT) return joined(terms_of(found, operands[1]), terms_of(found, operands[2]));
    // Any two loads from a variable may turn out to be of one address.
    if (ir_op_is_access(inst->op))
        return joined(term_named(found, (uintptr_t)inst->variable, 0), found->stored[inst->variable->index]);
    if (ir_op_is_pure(inst->op) && is_float(operands[0]))
        return joined(visit_arithmetic(found, inst), (terms){.is_rounded = true});
    return own_term(found, result);
}

static void pass_on(analysis *found, const ir_inst *inst) {
    if (inst->op == IR_CALL) return; // the emitter hides every float that goes into a function or out of it
    const ir_value *receivers = inst->op == IR_FUNCTION ? inst->construct->parameters : ir_receivers(inst);
    for (uint32_t i = 0; receivers && i < inst->operand_count; i++) {
        terms *own = &found->values[receivers[i].id];
        *own = joined(*own, joined(terms_of(found, inst->operands[i]), own_term(found, &receivers[i])));
    }
}

static void visit(analysis *found, const ir_inst *inst) {
    pass_on(found, inst);
    for (uint32_t i = 1 + inst->immediate; inst->op == IR_STORE && i < inst->operand_count; i++) {
        terms *stored = &found->stored[inst->variable->index];
        *stored = joined(*stored, terms_of(found, inst->operands[i]));
    }
    for (uint32_t i = 0; !ir_is_construct(inst) && i < inst->result_count; i++)
        found->values[inst->results[i].id] = visit_result(found, inst, &inst->results[i]);
}

bool *wgsl_find_hidden_values(struct arena *arena, const ir_kernel *kernel) {
    struct arena *scratch = arena_child(arena);
    analysis found = {.values = ARENA_NEW(scratch, terms, kernel->value_count),
                      .stored = ARENA_NEW(scratch, terms, kernel->variables.count),
                      .hidden = ARENA_NEW(arena, bool, kernel->value_count),
                      .bits.arena = scratch};
    ir_inst_list all = ir_list_instructions(scratch, kernel);
    for (int sweep = 0; sweep < 2; sweep++) // the second sees the values that a loop carries
        for (size_t i = 0; i < all.count; i++) visit(&found, all.items[i]);
    arena_release(scratch);
    return found.hidden;
}
