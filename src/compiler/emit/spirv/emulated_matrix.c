// Subgroup matrices where the driver has no cooperative ones of their type: plain accesses, shuffles and FMAs.
//
// The first L lanes of a subgroup hold a matrix, where L is no more than the device's least subgroup size. Any further
// lanes repeat their work, and store nothing. The L lanes form a grid, at most 8 wide, which tiles the matrix: so a
// lane holds one element of each tile, numbered row by row. A product takes one step for each k, in rising order. In it
// a lane fetches its rows of the left's column k from a lane of its own grid row, and its columns of the right's row k
// from one of its grid column.
#include <sys/param.h>

#include "compiler/emit/spirv/tile.h"

enum {
    MAX_GRID_WIDTH = 8,
    // Longer code is a loop, since a driver in software takes seconds over a thousand accesses.
    MAX_UNROLLED_ELEMENTS = 16,
    MAX_UNROLLED_FMAS = 256,
};

// A lane's share of a matrix. Its elements' bits lie in an array, which is in registers once loops are unrolled.
typedef struct share {
    plait_scalar scalar;
    uint32_t rows, columns; // of tiles
    spirv_id array;
} share;

typedef struct emulation {
    spirv_writer *writer;
    uint32_t height, width; // of the grid of lanes
    spirv_id row, column;   // of this lane in it
    share shares[IR_MATRIX_RESULT + 1];
    const ir_inst *inst;
    spirv_tile tile;
} emulation;

static emulation begin(spirv_writer *writer, const ir_inst *inst) {
    spirv_module *module = &writer->module;
    uint32_t lanes = ir_matrix_lanes(inst), width = MIN(lanes, MAX_GRID_WIDTH);
    spirv_id lane = lanes > 1 ? spirv_invocation_id(writer, IR_SUBGROUP_LANE, 0) : spirv_u32(module, 0);
    lane = spirv_with_u32(module, OpBitwiseAnd, lane, lanes - 1);
    emulation own = {writer, lanes / width, width, .row = spirv_with_u32(module, OpUDiv, lane, width), .inst = inst};
    own.column = spirv_with_u32(module, OpBitwiseAnd, lane, width - 1);
    return own;
}

static spirv_id element_of(spirv_module *module, const share *own, spirv_id index) {
    spirv_id type = spirv_pointer(module, StorageClassFunction, spirv_scalar(module, PLAIT_U32));
    return spirv_value(module, OpAccessChain, type, WORDS(own->array, index));
}

static spirv_id get(spirv_module *module, const share *own, spirv_id index) {
    return spirv_unary(module, OpLoad, PLAIT_U32, element_of(module, own, index));
}

static void set(spirv_module *module, const share *own, spirv_id index, spirv_id bits) {
    spirv_do(module, OpStore, WORDS(element_of(module, own, index), bits));
}

// `words` may be NULL, for a matrix that is yet to be loaded. Returns the words after the matrix's.
static ir_value **declare_share(emulation *job, ir_matrix matrix, ir_value **words) {
    spirv_module *module = &job->writer->module;
    share *own = &job->shares[matrix.role];
    *own = (share){matrix.scalar, matrix.rows / job->height, .columns = matrix.columns / job->width};
    uint32_t count = own->rows * own->columns;
    own->array =
        spirv_variable(module, StorageClassFunction, spirv_array(module, spirv_scalar(module, PLAIT_U32), count));
    if (!words) return NULL;
    spirv_id *elements = ARENA_NEW(job->writer->scratch, spirv_id, count);
    spirv_split_words(job->writer, matrix.scalar, words, count, elements);
    for (uint32_t i = 0; i < count; i++) set(module, own, spirv_u32(module, i), elements[i]);
    return words + count * ir_scalar_width(matrix.scalar) / 32;
}

static void define_results(emulation *job, const share *own) {
    spirv_module *module = &job->writer->module;
    uint32_t count = own->rows * own->columns;
    spirv_id *elements = ARENA_NEW(job->writer->scratch, spirv_id, count);
    for (uint32_t i = 0; i < count; i++) elements[i] = get(module, own, spirv_u32(module, i));
    spirv_define_words(job->writer, own->scalar, job->inst->results, count, elements);
}

// Loads and stores

static void move_element(void *context, spirv_id index) {
    emulation *job = context;
    spirv_module *module = &job->writer->module;
    const share *own = &job->shares[job->tile.form.matrix.role];
    spirv_id row = spirv_with_u32(module, OpIMul, spirv_with_u32(module, OpUDiv, index, own->columns), job->height);
    spirv_id column = spirv_with_u32(module, OpIMul, spirv_with_u32(module, OpUMod, index, own->columns), job->width);
    row = spirv_add(module, row, job->row);
    column = spirv_add(module, column, job->column);
    if (job->inst->op == IR_MATRIX_LOAD)
        set(module, own, index, spirv_load_element(job->writer, &job->tile, row, column));
    else
        spirv_store_element(job->writer, &job->tile, row, column, get(module, own, index));
}

void spirv_emulate_matrix_access(spirv_writer *writer, const ir_inst *access) {
    spirv_module *module = &writer->module;
    emulation job = begin(writer, access);
    job.tile = spirv_tile_of(writer, access);
    bool stores = access->op == IR_MATRIX_STORE;
    uint32_t lanes = job.height * job.width;
    declare_share(&job, job.tile.form.matrix, stores ? ir_access_data(access) + IR_MATRIX_WORDS : NULL);
    if (stores && lanes > 1) {
        spirv_id holds = spirv_binary(module, OpULessThan, PLAIT_BOOL, spirv_invocation_id(writer, IR_SUBGROUP_LANE, 0),
                                      spirv_u32(module, lanes));
        job.tile.room = spirv_select(module, PLAIT_U32, holds, job.tile.room, spirv_u32(module, 0));
    }
    const share *own = &job.shares[job.tile.form.matrix.role];
    spirv_repeat(module, own->rows * own->columns, own->rows * own->columns <= MAX_UNROLLED_ELEMENTS, move_element,
                 &job);
    if (!stores) define_results(&job, own);
}

// Products

// Replaces each element's bits by those of its value: an f32, or for an integer a u32, whose sums wrap alike.
static void widen(spirv_writer *writer, const share *own) {
    spirv_module *module = &writer->module;
    for (uint32_t i = 0; ir_scalars[own->scalar].widened && i < own->rows * own->columns; i++) {
        spirv_id index = spirv_u32(module, i), bits = get(module, own, index);
        if (own->scalar == PLAIT_F16) bits = spirv_bits_of(writer, PLAIT_F32, spirv_unpack_half(writer, bits));
        if (own->scalar == PLAIT_BF16) bits = spirv_with_u32(module, OpShiftLeftLogical, bits, 16);
        if (own->scalar == PLAIT_I8)
            bits = spirv_with_u32(module, OpShiftRightArithmetic, spirv_with_u32(module, OpShiftLeftLogical, bits, 24),
                                  24);
        set(module, own, index, bits);
    }
}

// What the lane needs of the left or the right in step k: an element for each of the sums' rows, or columns.
static spirv_id *fetch(emulation *job, ir_matrix_role role, spirv_id k) {
    spirv_module *module = &job->writer->module;
    const share *own = &job->shares[role];
    bool is_left = role == IR_MATRIX_LEFT;
    uint32_t count = is_left ? own->rows : own->columns, holders = is_left ? job->width : job->height;
    spirv_id position = spirv_with_u32(module, OpBitwiseAnd, k, holders - 1);
    spirv_id holder = spirv_with_u32(module, OpIMul, is_left ? job->row : position, job->width);
    holder = spirv_add(module, holder, is_left ? position : job->column);
    spirv_id first =
        spirv_with_u32(module, OpIMul, spirv_with_u32(module, OpUDiv, k, holders), is_left ? 1 : own->columns);
    spirv_id *values = ARENA_NEW(job->writer->scratch, spirv_id, count);
    for (uint32_t i = 0; i < count; i++) {
        values[i] = get(module, own, spirv_with_u32(module, OpIAdd, first, is_left ? i * own->columns : i));
        if (holders > 1) values[i] = spirv_shuffle(job->writer, PLAIT_U32, values[i], holder);
        values[i] = spirv_from_bits(job->writer, ir_scalar_widened(own->scalar), values[i]);
    }
    return values;
}

static void take_step(void *context, spirv_id k) {
    emulation *job = context;
    spirv_module *module = &job->writer->module;
    const share *sums = &job->shares[IR_MATRIX_RESULT];
    plait_scalar type = ir_scalar_widened(sums->scalar);
    const spirv_id *left = fetch(job, IR_MATRIX_LEFT, k), *right = fetch(job, IR_MATRIX_RIGHT, k);
    for (uint32_t i = 0; i < sums->rows * sums->columns; i++) {
        spirv_id index = spirv_u32(module, i), x = left[i / sums->columns], y = right[i % sums->columns];
        spirv_id sum = spirv_from_bits(job->writer, type, get(module, sums, index));
        sum = type == PLAIT_F32 ? spirv_fma(job->writer, type, x, y, sum)
                                : spirv_add(module, sum, spirv_binary(module, OpIMul, type, x, y));
        set(module, sums, index, spirv_bits_of(job->writer, type, sum));
    }
}

void spirv_emulate_matrix_multiply(spirv_writer *writer, const ir_inst *multiply) {
    spirv_module *module = &writer->module;
    ir_matrix_product product = ir_matrix_product_of(multiply);
    emulation job = begin(writer, multiply);
    ir_value **words = multiply->operands;
    for (ir_matrix_role role = IR_MATRIX_LEFT; role <= IR_MATRIX_RESULT; role++) {
        words = declare_share(&job, ir_matrix_operand(product, role), words);
        widen(writer, &job.shares[role]);
    }
    const share *sums = &job.shares[IR_MATRIX_RESULT];
    spirv_repeat(module, product.k, sums->rows * sums->columns * product.k <= MAX_UNROLLED_FMAS, take_step, &job);
    for (uint32_t i = 0; sums->scalar == PLAIT_F16 && i < sums->rows * sums->columns; i++) {
        spirv_id index = spirv_u32(module, i);
        set(module, sums, index, spirv_pack_half(writer, spirv_from_bits(writer, PLAIT_F32, get(module, sums, index))));
    }
    define_results(&job, sums);
}
