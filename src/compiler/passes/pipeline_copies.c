// Software pipelining of a loop that copies tiles from storage to workgroup memory, as a GEMM's main loop does. The
// tile gets several instances, its stages, and each iteration starts the asynchronous copies of a later one. CUTLASS
// calls this a multistage pipeline.
//
//     loop k { barrier; tile = a[k]; barrier; use(tile) }
//     ->  tile[0] = a[0]; tile[1] = a[1]; loop k { await; barrier; tile[(k + 2) % 3] = a[k + 2]; use(tile[k % 3]) }
//
// One barrier is then enough: past it, all have finished with the stage that is filled next. Copies for iterations
// that never run go to stages that are never read. tile_copy.h has the proof that the loop allows all this.
#include <sys/param.h>

#include "compiler/passes/passes.h"
#include "compiler/passes/tile_copy.h"
#include "compiler/passes/uniformity.h"

enum { MAX_STAGES = 4, MAX_TILES = 8, MAX_LOOP_SIZE = 1 << 14, MAX_ATTEMPTS = 16, STAGE_ALIGNMENT = 16 };

typedef struct tile {
    const ir_variable *variable;
    ir_variable *staged; // an array of its stages
    ir_tile_copy copy;
} tile;

typedef struct pipeliner {
    rewriter base;
    const ir_kernel *kernel;
    ir_inst_list all;
    ir_tile_finder *finder;
    uint32_t attempts; // to prove a tile's copy, each of which may take a millisecond

    const ir_inst *loop;
    ir_inst_list body;
    ir_induction counted;
    tile tiles[MAX_TILES];
    uint32_t tile_count, stages;
    bool keeps_barriers;         // the loop's others, since they may order more than the tiles
    const ir_inst *refill_point; // the next copies start before it
    ir_value *freed;             // the stage that they go to
    ir_ref stage;                // a variable: the stage that reads go to
} pipeliner;

// Choosing the loop

static const tile *tile_of(const pipeliner *pass, const ir_variable *variable) {
    for (uint32_t i = 0; i < pass->tile_count; i++)
        if (pass->tiles[i].variable == variable) return &pass->tiles[i];
    return NULL;
}

// Whether the whole workgroup runs each iteration, and leaves by the exit test alone.
static bool is_plain_loop(const pipeliner *pass, const ir_uniformity *uniformity) {
    const ir_inst *loop = pass->loop;
    bool has_barrier = false;
    for (size_t i = 0; i < pass->body.count; i++) {
        const ir_inst *inst = pass->body.items[i];
        bool is_jump = ir_ops[inst->op].rule == IR_RULE_JUMP;
        if (is_jump && (inst->op == IR_RETURN || inst->target->id < loop->id)) return false;
        if (ir_is_workgroup_barrier(inst) && !ir_is_converged(uniformity, inst)) return false;
        has_barrier |= ir_is_workgroup_barrier(inst);
    }
    return has_barrier && loop->immediate == 1;
}

// The stages start as zeros, and so must the tile. Once the loop has ended for good, the last stage can stand for it.
static bool is_loops_own(const pipeliner *pass, const ir_variable *variable) {
    bool repeats = false;
    for (const ir_inst *outer = pass->loop; (outer = outer->construct->parent);) repeats |= outer->op == IR_LOOP;
    for (size_t i = 0; i < pass->all.count; i++) {
        const ir_inst *inst = pass->all.items[i];
        bool is_outside = inst->id < pass->loop->id || (repeats && inst->id > ir_last_id(pass->loop));
        if (is_outside && ir_op_is_access(inst->op) && inst->variable == variable) return false;
    }
    return true;
}

static void find_tiles(pipeliner *pass) {
    map tried = {.arena = pass->base.scratch};
    pass->tile_count = 0;
    for (size_t i = 0; i < pass->body.count && pass->tile_count < MAX_TILES && pass->attempts < MAX_ATTEMPTS; i++) {
        const ir_inst *store = pass->body.items[i];
        if (store->op != IR_STORE || store->variable->space != IR_SPACE_WORKGROUP) continue;
        void **seen = map_slot(&tried, &store->variable->index, sizeof store->variable->index);
        if (*seen) continue;
        *seen = store->variable;
        pass->attempts++;
        tile *found = &pass->tiles[pass->tile_count];
        found->variable = store->variable;
        pass->tile_count += is_loops_own(pass, found->variable) &&
                            ir_find_tile_copy(pass->finder, pass->loop, pass->body, pass->counted.exit_test,
                                              found->variable, &found->copy) &&
                            found->copy.barrier == pass->tiles[0].copy.barrier;
    }
}

static uint64_t stage_bytes(const ir_variable *variable) {
    return ir_round_up(variable->type->size, STAGE_ALIGNMENT);
}

// Stages take only the memory that would be left over if the multiprocessor ran as many workgroups as its registers
// allow. A thread needs one for each value that the loop carries, such as its accumulators, and some more.
static uint32_t count_stages(const pipeliner *pass, uint64_t max_bytes) {
    enum { REGISTERS = 1 << 16, OTHER_REGISTERS = 48, RESERVED_BYTES = 1024 };
    const uint32_t *size = pass->kernel->workgroup_size;
    uint64_t threads = (uint64_t)size[0] * size[1] * size[2], stage = 0, used = RESERVED_BYTES;
    uint64_t share = max_bytes / MAX(REGISTERS / ((pass->loop->operand_count + OTHER_REGISTERS) * threads), 1);
    for (uint32_t i = 0; i < pass->tile_count; i++) stage += stage_bytes(pass->tiles[i].variable);
    for (size_t i = 0; i < pass->kernel->variables.count; i++) {
        const ir_variable *variable = pass->kernel->variables.items[i];
        if (variable->space == IR_SPACE_WORKGROUP && variable->used) used += stage_bytes(variable);
    }
    return stage && share > used ? (uint32_t)MIN(1 + (share - used) / stage, MAX_STAGES) : 1;
}

static uint64_t count_copied_words(const pipeliner *pass) {
    uint64_t words = 0;
    for (const tile *own = pass->tiles; own < pass->tiles + pass->tile_count; own++)
        for (size_t i = 0; i < own->copy.stores.count; i++)
            words += ir_type_components(ir_access_type(own->copy.stores.items[i].store));
    return words;
}

static bool shares_more_than_tiles(const pipeliner *pass) {
    for (size_t i = 0; i < pass->body.count; i++) {
        const ir_inst *inst = pass->body.items[i];
        const ir_variable *variable = ir_op_is_access(inst->op) ? inst->variable : NULL;
        if (inst->op == IR_CALL ||
            (variable && variable->written && variable->space != IR_SPACE_PRIVATE && !tile_of(pass, variable)))
            return true;
    }
    return false;
}

// Takes the first loop that can be pipelined.
static bool choose_loop(pipeliner *pass, uint64_t max_bytes) {
    ir_uniformity uniformity = ir_find_uniformity(pass->base.scratch, pass->kernel);
    for (size_t i = 0; i < pass->all.count && pass->attempts < MAX_ATTEMPTS; i++) {
        const ir_inst *loop = pass->loop = pass->all.items[i];
        if (loop->op != IR_LOOP || ir_last_id(loop) - loop->id > MAX_LOOP_SIZE || !ir_loop_latch(loop)) continue;
        pass->body = (ir_inst_list){.items = &pass->all.items[i + 1]};
        while (pass->body.items[pass->body.count++] != ir_loop_latch(loop)) {
        }
        if (!is_plain_loop(pass, &uniformity) || !ir_find_induction(loop, &pass->counted)) continue;
        find_tiles(pass);
        pass->stages = count_stages(pass, max_bytes);
        pass->keeps_barriers = shares_more_than_tiles(pass);
        if (pass->stages > 1 && !ir_dwarfs_its_loads(loop, count_copied_words(pass))) return true;
    }
    return false;
}

// Rewriting it

static void declare_stages(pipeliner *pass) {
    ir_builder *out = &pass->base.out;
    ir_variable **variables = out->kernel->variables.items =
        arena_copy(out->arena, pass->kernel->variables.items, pass->kernel->variables.count * sizeof *variables);
    for (tile *each = pass->tiles; each < pass->tiles + pass->tile_count; each++) {
        plait_type *type =
            arena_copy(out->arena, ir_type_array(out->arena, each->variable->type, pass->stages), sizeof *type);
        type->stride = stage_bytes(each->variable);
        type->size = type->stride * pass->stages;
        each->staged = variables[each->variable->index] = arena_copy(out->arena, each->variable, sizeof *each->staged);
        each->staged->type = type;
    }
    pass->stage = ir_ref_of(ir_declare(out, "stage", IR_SPACE_PRIVATE, ir_type_scalar(PLAIT_U32)));
}

// `operands` are those of an access like `model`, to a tile that has no stages.
static ir_inst *access_stage(pipeliner *pass, const ir_inst *model, ir_value *const *operands, ir_value *stage) {
    ir_inst *access = ir_append(&pass->base.out, model->op, NULL, model->operand_count + 1, model->result_count);
    for (uint32_t i = 0; i <= model->operand_count; i++) access->operands[i] = i == 1 ? stage : operands[i - (i > 1)];
    access->immediate = model->immediate + 1;
    access->variable = tile_of(pass, model->variable)->staged;
    for (uint32_t i = 0; i < model->result_count; i++) {
        access->results[i].type = model->results[i].type;
        pass->base.values[model->results[i].id] = &access->results[i];
    }
    return access;
}

static void start_copies(pipeliner *pass, ir_iteration when, ir_value *stage) {
    for (const tile *own = pass->tiles; own < pass->tiles + pass->tile_count; own++) {
        ir_value *loaded = NULL;
        for (const ir_tile_store *each = own->copy.stores.items; each < own->copy.stores.items + own->copy.stores.count;
             each++) {
            if (each->load && each->first_result == 0) {
                loaded = ir_predict_load(&when, each->load, each->load_path);
                loaded->definition->op = IR_ASYNC_LOAD;
            }
            ir_value **operands = ir_predict_operands(&when, each->store, each->path);
            for (uint32_t i = 1 + each->store->immediate, at = each->first_result; i < each->store->operand_count; i++)
                operands[i] = each->load ? &loaded[at++] : rewrite_value(&pass->base, each->store->operands[i]);
            pass->base.out.line = each->store->line;
            access_stage(pass, each->store, operands, stage)->op = each->load ? IR_ASYNC_STORE : IR_STORE;
        }
    }
}

static void await_stores(ir_builder *out, uint32_t groups_left) {
    ir_append(out, IR_AWAIT_STORES, NULL, 0, 0)->immediate = groups_left;
}

static ir_value *current_stage(pipeliner *pass) {
    ir_value *stage;
    ir_load(&pass->base.out, pass->stage, &stage);
    return stage;
}

// The group of the last stage that is filled here is closed by the first iteration.
static void write_loop(pipeliner *pass) {
    ir_builder *out = &pass->base.out;
    ir_iteration first = ir_first_iteration(&pass->base, pass->loop);
    for (uint32_t stage = 0; stage + 1 < pass->stages; stage++) {
        if (stage) await_stores(out, stage);
        start_copies(pass, ir_later_iteration(&first, stage), ir_u32(out, stage));
    }
    ir_store(out, pass->stage, &(ir_value *){ir_u32(out, pass->stages - 1)});
    rewrite_copy(&pass->base, pass->loop);
    await_stores(out, 0);
    ir_barrier(out, IR_BARRIER_WORKGROUP | IR_BARRIER_STORAGE);
}

static void turn_stage(pipeliner *pass) {
    ir_builder *out = &pass->base.out;
    pass->freed = current_stage(pass);
    ir_value *next =
        ir_binary(out, IR_REM, ir_binary(out, IR_ADD, pass->freed, ir_u32(out, 1)), ir_u32(out, pass->stages));
    ir_store(out, pass->stage, &next);
    await_stores(out, pass->stages - 2);
    ir_barrier(out, IR_BARRIER_WORKGROUP | IR_BARRIER_STORAGE);
}

static void refill(pipeliner *pass) {
    ir_iteration current = ir_current_iteration(&pass->base, pass->loop);
    start_copies(pass, ir_later_iteration(&current, pass->stages - 1), pass->freed);
}

// The copies start halfway through the work that follows the barrier, or before a loop in it. At the barrier itself
// all would issue them at once, and the tensor cores would stand idle.
static const ir_inst *find_refill_point(const pipeliner *pass) {
    const ir_inst *barrier = pass->tiles[0].copy.barrier, *at = barrier->next;
    uint32_t wanted = barrier->id + (ir_last_id(pass->loop) - barrier->id) / 2;
    while (at->op != IR_LOOP && ir_last_id(at) < wanted) at = at->next;
    return at;
}

static void visit(rewriter *base, const ir_inst *inst) {
    pipeliner *pass = (pipeliner *)base;
    bool is_inside = inst->id > pass->loop->id && inst->id <= ir_last_id(pass->loop);
    if (inst == pass->refill_point) refill(pass);
    if (inst == pass->loop) {
        write_loop(pass);
    } else if (inst == pass->tiles[0].copy.barrier) {
        turn_stage(pass);
    } else if (ir_op_is_access(inst->op) && tile_of(pass, inst->variable)) {
        if (!is_inside || inst->op != IR_STORE)
            access_stage(pass, inst, rewrite_operands(base, inst, 0), current_stage(pass));
    } else if (!is_inside || pass->keeps_barriers || !ir_is_workgroup_barrier(inst)) {
        rewrite_copy(base, inst);
    }
}

const ir_kernel *ir_pipeline_copies(struct arena *arena, struct arena *scratch, const ir_kernel *kernel,
                                    uint64_t max_bytes) {
    bool has_tiles = false;
    for (size_t i = 0; i < kernel->variables.count; i++)
        has_tiles |= kernel->variables.items[i]->space == IR_SPACE_WORKGROUP;
    if (!has_tiles || !max_bytes || kernel->may_miss_barriers) return kernel;
    pipeliner pass = {rewrite_begin(arena, scratch, kernel, visit), kernel, ir_list_instructions(scratch, kernel),
                      .finder = ir_tile_finder_create(scratch, kernel)};
    if (!choose_loop(&pass, max_bytes)) return kernel;
    declare_stages(&pass);
    pass.refill_point = find_refill_point(&pass);
    return rewrite_kernel(&pass.base, kernel);
}
