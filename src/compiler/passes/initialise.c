// Spares a kernel the zeroing of its workgroup memory, and the barrier after that, which can be a tenth of a stencil's
// time. Most kernels store to a variable, wait at a barrier, and only then read it. Where the addresses depend on local
// ids alone, trying each invocation shows whether every byte that is read has been stored. A store that may not be
// made, such as one past an image's edge, counts too if its invocation first stores a zero there, which takes no
// barrier.
//
//     if x < width { tile[i] = a[x]; } barrier;    ->    tile[i] = 0; if x < width { tile[i] = a[x]; } barrier;
#include <sys/param.h>

#include "compiler/ir/matrix.h"
#include "compiler/passes/each_invocation.h"
#include "compiler/passes/passes.h"
#include "compiler/passes/rewrite.h"
#include "compiler/passes/uniformity.h"

enum { MAX_VARIABLES = 16, MAX_BYTES = 256 << 10, MAX_FIRST_PHASE = 1024 };

// What is known of a byte: no store reaches it, several invocations' do, or else 1 more than the local index of one.
enum { UNWRITTEN = 0, SHARED = UINT16_MAX };

typedef struct initialiser {
    rewriter base;
    ir_evaluator evaluator;
    ir_inst_list all;
    bool *is_doubtful;     // by id: a store that some invocation may or may not make
    ir_inst_list doubtful; // those

    const ir_variable *variable;
    ir_inst_list phase; // its stores before its first barrier, and the constructs and breaks among them
    uint16_t *writers;  // by byte
} initialiser;

static bool touches(const initialiser *pass, const ir_inst *inst) {
    return ir_op_is_access(inst->op) && inst->variable == pass->variable;
}

// The first barrier at the top level after the variable's first access. NULL unless all before it are stores.
static const ir_inst *find_first_phase(initialiser *pass) {
    const ir_inst *top = pass->evaluator.kernel->body.first;
    bool has_begun = false;
    pass->phase.count = 0;
    for (size_t i = 0; i < pass->all.count && pass->phase.count < MAX_FIRST_PHASE; i++) {
        const ir_inst *inst = pass->all.items[i];
        if (inst == top->next) top = inst;
        if (inst == top && !has_begun) pass->phase.count = 0;
        if (inst == top && has_begun && ir_is_workgroup_barrier(inst)) return inst;
        if (touches(pass, inst) && (inst->op != IR_STORE || inst->id < top->id)) return NULL;
        has_begun |= touches(pass, inst);
        if (touches(pass, inst) || ir_is_construct(inst) || inst->op == IR_BREAK)
            LIST_PUSH(pass->base.scratch, &pass->phase, inst);
    }
    return NULL;
}

// False if the address is unknown, or if a zero that is stored there could overwrite another invocation's value.
static bool claim(initialiser *pass, const ir_inst *store) {
    uint64_t offset;
    if (!ir_offset_in_invocation(&pass->evaluator, store, &offset)) return false;
    uint16_t own = (uint16_t)(pass->evaluator.invocation + 1);
    for (uint64_t i = 0; offset != IR_NOWHERE && i < ir_access_type(store)->size; i++) {
        uint16_t *writer = &pass->writers[offset + i];
        *writer = *writer == UNWRITTEN || *writer == own ? own : SHARED;
        if (*writer == SHARED && pass->is_doubtful[store->id]) return false;
    }
    return true;
}

// Follows one invocation through the phase. A return needs no care, since all or none reach the barrier.
static bool claim_certain_stores(initialiser *pass) {
    uint32_t skipped_until = 0, doubtful_until = 0; // ids, exclusive
    for (size_t i = 0; i < pass->phase.count; i++) {
        const ir_inst *inst = pass->phase.items[i];
        if (inst->id < skipped_until || inst->op == IR_BLOCK) continue;
        uint64_t holds = true;
        bool is_certain =
            inst->id >= doubtful_until && inst->op != IR_LOOP &&
            (inst->op == IR_BREAK || ir_evaluate_in_invocation(&pass->evaluator, inst->operands[0], &holds));
        uint32_t end = ir_last_id(inst->op == IR_BREAK ? inst->target : inst) + 1;
        if (inst->op == IR_STORE) {
            pass->is_doubtful[inst->id] |= !is_certain;
            if (is_certain && holds && !claim(pass, inst)) return false;
        } else if (!is_certain) {
            doubtful_until = MAX(doubtful_until, end);
        } else if (inst->op == IR_BREAK || !holds) {
            skipped_until = inst->op == IR_BREAK ? end : inst->construct->regions[0].last->id + 1;
        }
    }
    return true;
}

static bool claim_doubtful_stores(initialiser *pass, size_t first) {
    for (size_t i = first; i < pass->doubtful.count; i++)
        if (!claim(pass, pass->doubtful.items[i])) return false;
    return true;
}

// Every byte but padding.
static bool is_written(const uint16_t *writers, const plait_type *type) {
    for (uint64_t i = 0; type->kind == PLAIT_TYPE_SCALAR && i < type->size; i++)
        if (writers[i] == UNWRITTEN) return false;
    for (uint64_t i = 0; type->kind != PLAIT_TYPE_SCALAR && i < type->count; i++)
        if (!is_written(writers + ir_type_child_offset(type, i), ir_type_child(type, i))) return false;
    return true;
}

// For a variable with elements that nothing stores, such as a tile's column against bank conflicts.
static bool reads_only_what_is_written(initialiser *pass, const ir_inst *barrier) {
    ir_evaluator *each = &pass->evaluator;
    for (size_t i = 0; i < pass->all.count; i++) {
        const ir_inst *inst = pass->all.items[i];
        if (inst->id < barrier->id || !touches(pass, inst) || inst->op == IR_STORE) continue;
        for (each->invocation = 0; each->invocation < each->invocation_count; each->invocation++) {
            uint64_t offset;
            if (ir_op_is_matrix(inst->op) || --each->steps_left < 0 || !ir_offset_in_invocation(each, inst, &offset) ||
                (offset != IR_NOWHERE && !is_written(pass->writers + offset, ir_access_type(inst))))
                return false;
        }
    }
    return true;
}

// A subgroup matrix takes an array's bytes as they lie, with the padding of each vec3, which no store covers.
static bool reads_padding(const initialiser *pass) {
    for (size_t i = 0; i < pass->all.count; i++) {
        const ir_inst *inst = pass->all.items[i];
        if (inst->op != IR_MATRIX_LOAD || !touches(pass, inst)) continue;
        if (ir_access_type(inst)->size < ir_matrix_array(inst)->stride) return true;
    }
    return false;
}

static bool needs_no_zeros(initialiser *pass, const ir_uniformity *uniformity) {
    ir_evaluator *each = &pass->evaluator;
    const ir_inst *barrier = find_first_phase(pass);
    if (!barrier || !ir_is_converged(uniformity, barrier) || reads_padding(pass)) return false;
    pass->writers = ARENA_NEW(pass->base.scratch, uint16_t, pass->variable->type->size);
    for (each->invocation = 0; each->invocation < each->invocation_count; each->invocation++)
        if (!claim_certain_stores(pass)) return false;
    size_t first = pass->doubtful.count;
    for (size_t i = 0; i < pass->phase.count; i++)
        if (pass->is_doubtful[pass->phase.items[i]->id])
            LIST_PUSH(pass->base.scratch, &pass->doubtful, pass->phase.items[i]);
    for (each->invocation = 0; each->invocation < each->invocation_count; each->invocation++)
        if (!claim_doubtful_stores(pass, first)) return false;
    return is_written(pass->writers, pass->variable->type) || reads_only_what_is_written(pass, barrier);
}

// Emits the computation of a value of the local ids, at the kernel's start.
static void compute_early(rewriter *base, const ir_value *value) {
    if (ir_is_constant(value) || base->values[value->id]) return;
    for (uint32_t i = 0; i < value->definition->operand_count; i++) compute_early(base, value->definition->operands[i]);
    rewrite_copy(base, value->definition);
}

static void store_zero(rewriter *base, const ir_inst *store) {
    ir_value **operands = ARENA_NEW(base->scratch, ir_value *, store->operand_count);
    operands[0] = ir_bool(&base->out, true);
    for (uint32_t i = 1; i < store->operand_count; i++) {
        if (i <= store->immediate) compute_early(base, store->operands[i]);
        operands[i] = i <= store->immediate ? rewrite_value(base, store->operands[i])
                                            : ir_constant(&base->out, store->operands[i]->type, 0);
    }
    rewrite_copy_with(base, store, operands);
}

const ir_kernel *ir_initialise_by_stores(struct arena *arena, struct arena *scratch, const ir_kernel *kernel) {
    uint64_t bytes = 0;
    size_t count = 0;
    for (size_t i = 0; i < kernel->variables.count; i++) {
        const ir_variable *variable = kernel->variables.items[i];
        if (variable->space == IR_SPACE_WORKGROUP && variable->used) count++, bytes += variable->type->size;
    }
    if (!count || count > MAX_VARIABLES || bytes > MAX_BYTES) return NULL;
    initialiser pass = {rewrite_begin(arena, scratch, kernel, rewrite_copy), ir_evaluator_create(scratch, kernel),
                        ir_list_instructions(scratch, kernel),
                        .is_doubtful = ARENA_NEW(scratch, bool, kernel->inst_count)};
    ir_uniformity uniformity = ir_find_uniformity(scratch, kernel);
    for (size_t i = 0; i < kernel->variables.count; i++) {
        pass.variable = kernel->variables.items[i];
        if (pass.variable->space == IR_SPACE_WORKGROUP && pass.variable->used &&
            (!pass.evaluator.invocation_count || !needs_no_zeros(&pass, &uniformity)))
            return NULL;
    }
    rewrite_functions(&pass.base, kernel);
    for (size_t i = 0; i < pass.doubtful.count; i++) store_zero(&pass.base, pass.doubtful.items[i]);
    rewrite_region(&pass.base, &kernel->body);
    return ir_finish(&pass.base.out);
}
