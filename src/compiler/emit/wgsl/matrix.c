// Subgroup matrices, which WebGPU lacks, as WGSL functions of plain accesses, shuffles and FMAs.
//
// The first L lanes of a subgroup hold a matrix, where L is no more than the device's least subgroup size. Any further
// lanes repeat their work, and store nothing. The L lanes form a grid, at most 8 wide, which tiles the matrix: so a
// lane holds one element of each tile. A product takes one step for each k, in rising order. In it a lane fetches its
// rows of the left's column k from a lane of its own grid row, and its columns of the right's row k from one of its
// grid column.
#include "compiler/ir/matrix.h"

#include <inttypes.h>
#include <sys/param.h>

#include "compiler/emit/wgsl/writer.h"

enum {
    MAX_GRID_WIDTH = 8,
    // Longer code is a loop, since a driver in software takes seconds over a thousand accesses.
    MAX_UNROLLED_ELEMENTS = 8,
    MAX_UNROLLED_FMAS = 128,
};

// How a lane holds its share of a matrix. Its elements are numbered down each column of tiles in a left matrix, and
// along each row in the others, so that those of one k are neighbours.
typedef struct share {
    ir_matrix matrix;
    uint32_t grid_rows, grid_columns; // of lanes
    uint32_t rows, columns;           // of tiles
    uint32_t bits, in_word, words;    // of an element; elements in a word; words in the fragment
} share;

static share share_of(ir_matrix matrix, uint32_t lanes) {
    uint32_t width = MIN(lanes, MAX_GRID_WIDTH), height = lanes / width, bits = ir_scalar_width(matrix.scalar);
    return (share){matrix,
                   height,
                   width,
                   matrix.rows / height,
                   matrix.columns / width,
                   bits,
                   32 / bits,
                   ir_matrix_words(matrix) / lanes};
}

// Calls `write` for each value of `name` below `count`, or once in a loop that the driver cannot unroll.
static void repeat(wgsl_writer *writer, const char *name, uint32_t count, bool unrolls,
                   void (*write)(wgsl_writer *writer, const ir_inst *inst), const ir_inst *inst) {
    writer->has_loops |= !unrolls;
    for (uint32_t i = 0; i < (unrolls ? count : 1); i++) {
        if (unrolls) wgsl_line(writer, "{");
        if (unrolls) wgsl_line(writer, "let %s = %" PRIu32 "u;", name, i);
        if (!unrolls)
            wgsl_line(writer, "for (var %s = 0u; %s < %" PRIu32 "u + %s; %s += 1u) {", name, name, count,
                      wgsl_opaque_zero(writer), name);
        write(writer, inst);
        wgsl_line(writer, "}");
    }
}

// Moves a fragment's words down by `count`, and fills its end with `last`. So a loop needs no index that varies, which
// would keep the fragment out of registers.
static void shift_words(wgsl_writer *writer, const char *name, uint32_t words, uint32_t count, const char *last) {
    text shifted = {.arena = writer->scratch};
    for (uint32_t i = count; i < words + count; i++)
        text_format(&shifted, "%s, ", i < words ? text_of(writer->scratch, "%s[%" PRIu32 "]", name, i) : last);
    wgsl_line(writer, "%s = array(%s);", name, shifted.bytes);
}

static share share_moved(const ir_inst *inst) {
    return share_of(ir_matrix_moved(inst), ir_matrix_lanes(inst));
}

// Loads and stores

// Defines `at`, the byte where an element of word `w` lies, and `is_in`, whether that is in range.
static void locate_element(wgsl_writer *writer, const ir_inst *access, uint32_t index) {
    share own = share_moved(access);
    bool is_left = own.matrix.role == IR_MATRIX_LEFT, by_columns = ir_matrix_form_of(access).is_column_major;
    uint32_t run = is_left ? own.rows : own.columns, element = (uint32_t)ir_matrix_array(access)->stride;
    wgsl_line(writer, "let number = w * %" PRIu32 "u + %" PRIu32 "u;", own.in_word, index);
    wgsl_line(writer, "let row = number %c %" PRIu32 "u * %" PRIu32 "u + lane / %" PRIu32 "u;", is_left ? '%' : '/',
              run, own.grid_rows, own.grid_columns);
    wgsl_line(writer, "let column = number %c %" PRIu32 "u * %" PRIu32 "u + lane %% %" PRIu32 "u;", is_left ? '/' : '%',
              run, own.grid_columns, own.grid_columns);
    wgsl_line(writer, "let line = %s;", by_columns ? "column" : "row");
    wgsl_line(writer, "let byte = %s * %" PRIu32 "u;", by_columns ? "row" : "column", own.bits / 8);
    wgsl_line(writer, "let at = start + line * stride * %" PRIu32 "u + byte;", element);
    if (ir_matrix_form_of(access).fits) wgsl_line(writer, "let is_in = room != 0u;");
    if (!ir_matrix_form_of(access).fits)
        wgsl_line(writer, "let is_in = (line < lines) & (byte / %" PRIu32 "u < room - line * stride);", element);
}

static void write_element(wgsl_writer *writer, const ir_inst *access, uint32_t index) {
    share own = share_moved(access);
    const wgsl_array *array = wgsl_array_of(writer, access->variable);
    const char *word = wgsl_word_at(writer, array, "(at >> 2u)", 0, access->op == IR_MATRIX_LOAD),
               *type = array->is_signed ? "i32" : "u32";
    uint32_t mask = (uint32_t)ir_scalar_mask(own.matrix.scalar), shift = index * own.bits;
    wgsl_line(writer, "let shift = %s;", own.in_word > 1 ? "(at & 3u) * 8u" : "0u");
    if (access->op == IR_MATRIX_LOAD) {
        if (array->atomic) word = text_of(writer->scratch, "u32(atomicLoad(&%s))", word);
        wgsl_line(writer, "word |= select(0u, (%s >> shift) & 0x%" PRIX32 "u, is_in) << %" PRIu32 "u;", word, mask,
                  shift);
        return;
    }
    wgsl_line(writer, "let bits = ((word >> %" PRIu32 "u) & 0x%" PRIX32 "u) << shift;", shift, mask);
    wgsl_line(writer, "if is_in {");
    if (own.in_word > 1) { // the rest of the word is another lane's
        wgsl_line(writer, "atomicAnd(&%s, %s(~(0x%" PRIX32 "u << shift) | bits));", word, type, mask);
        wgsl_line(writer, "atomicOr(&%s, %s(bits));", word, type);
    } else if (array->atomic) {
        wgsl_line(writer, "atomicStore(&%s, %s(bits));", word, type);
    } else {
        wgsl_line(writer, "%s = bits;", word);
    }
    wgsl_line(writer, "}");
}

static void write_word(wgsl_writer *writer, const ir_inst *access) {
    wgsl_line(writer, "var word = %s;", access->op == IR_MATRIX_LOAD ? "0u" : "words[0]");
    for (uint32_t i = 0; i < share_moved(access).in_word; i++) {
        wgsl_line(writer, "{");
        locate_element(writer, access, i);
        write_element(writer, access, i);
        wgsl_line(writer, "}");
    }
    shift_words(writer, "words", share_moved(access).words, 1, "word");
}

// `start` is in bytes. `stride` and `room` count the array's elements, the latter from `start` to its end.
static void write_access_function(wgsl_writer *writer, const ir_inst *access, const char *name) {
    share own = share_moved(access);
    bool loads = access->op == IR_MATRIX_LOAD;
    wgsl_line(writer, "fn %s(start: u32, stride: u32, room: u32, lane: u32%s array<u32, %" PRIu32 ">%s {", name,
              loads ? ") ->" : ", stored:", own.words, loads ? "" : ")");
    wgsl_line(writer,
              "let lines = select(select(0xFFFFFFFFu, (room - 1u) / stride + 1u, stride != 0u), 0u, room == 0u);");
    wgsl_line(writer, "var words = %s;",
              loads ? text_of(writer->scratch, "array<u32, %" PRIu32 ">()", own.words) : "stored");
    repeat(writer, "w", own.words, own.rows * own.columns <= MAX_UNROLLED_ELEMENTS, write_word, access);
    if (loads) wgsl_line(writer, "return words;");
    wgsl_line(writer, "}");
}

// Products

// The value of the element in a word's low bits: an f32, or for an integer a u32, whose sums wrap alike.
static const char *widen(wgsl_writer *writer, plait_scalar scalar, const char *word) {
    static const char *const around[IR_SCALAR_COUNT][2] = {
        [PLAIT_F32] = {"bitcast<f32>(", ")"},
        [PLAIT_F16] = {"unpack2x16float(", ").x"},
        [PLAIT_BF16] = {"bitcast<f32>((", ") << 16u)"},
        [PLAIT_U8] = {"((", ") & 0xFFu)"},
        [PLAIT_I8] = {"bitcast<u32>(bitcast<i32>((", ") << 24u) >> 24u)"},
        [PLAIT_U32] = {"(", ")"},
        [PLAIT_I32] = {"(", ")"},
    };
    return text_of(writer->scratch, "%s%s%s", around[scalar][0], word, around[scalar][1]);
}

// Defines left0, left1... or right0...: what the lane needs of that operand in step `k`.
static void fetch(wgsl_writer *writer, share own) {
    bool is_left = own.matrix.role == IR_MATRIX_LEFT;
    const char *name = is_left ? "left" : "right";
    uint32_t count = is_left ? own.rows : own.columns, holders = is_left ? own.grid_columns : own.grid_rows;
    const char *holder = text_of(writer->scratch, "%slane %% %" PRIu32 "u + k %% %" PRIu32 "u * %" PRIu32 "u",
                                 is_left ? "lane - " : "", own.grid_columns, holders, is_left ? 1 : own.grid_columns);
    uint32_t steps = MAX(own.in_word / count, 1); // of the lane's own, that one word serves
    for (uint32_t i = 0; i < count; i++) {
        const char *word = text_of(writer->scratch, "%s[%" PRIu32 "]", name, i / own.in_word);
        if (holders > 1) word = text_of(writer->scratch, "subgroupShuffle(%s, %s)", word, holder);
        if (i % own.in_word == 0)
            wgsl_line(writer, "let %s_word%" PRIu32 " = %s >> (k / %" PRIu32 "u %% %" PRIu32 "u * %" PRIu32 "u);", name,
                      i / own.in_word, word, holders, steps, count * own.bits);
        const char *bits = text_of(writer->scratch, "%s_word%" PRIu32 " >> %" PRIu32 "u", name, i / own.in_word,
                                   i % own.in_word * own.bits);
        wgsl_line(writer, "let %s%" PRIu32 " = %s;", name, i, widen(writer, own.matrix.scalar, bits));
    }
    wgsl_line(writer, "if (k + 1u) %% %" PRIu32 "u == 0u {", holders * steps);
    shift_words(writer, name, own.words, MAX(count / own.in_word, 1), "0u");
    wgsl_line(writer, "}");
}

static share share_in_product(const ir_inst *multiply, ir_matrix_role role) {
    return share_of(ir_matrix_operand(ir_matrix_product_of(multiply), role), ir_matrix_lanes(multiply));
}

static void write_step(wgsl_writer *writer, const ir_inst *multiply) {
    share sums = share_moved(multiply);
    fetch(writer, share_in_product(multiply, IR_MATRIX_LEFT));
    fetch(writer, share_in_product(multiply, IR_MATRIX_RIGHT));
    for (uint32_t i = 0; i < sums.rows * sums.columns; i++) {
        uint32_t row = i / sums.columns, column = i % sums.columns;
        if (ir_scalar_widened(sums.matrix.scalar) == PLAIT_F32)
            wgsl_line(writer, "sum%" PRIu32 " = fma(left%" PRIu32 ", right%" PRIu32 ", sum%" PRIu32 ");", i, row,
                      column, i);
        else
            wgsl_line(writer, "sum%" PRIu32 " += left%" PRIu32 " * right%" PRIu32 ";", i, row, column);
    }
}

static void write_multiply_function(wgsl_writer *writer, const ir_inst *multiply, const char *name) {
    share sums = share_moved(multiply);
    uint32_t count = sums.rows * sums.columns, depth = ir_matrix_product_of(multiply).k;
    wgsl_line(writer,
              "fn %s(lane: u32, a: array<u32, %" PRIu32 ">, b: array<u32, %" PRIu32 ">, c: array<u32, %" PRIu32
              ">) -> array<u32, %" PRIu32 "> {",
              name, share_in_product(multiply, IR_MATRIX_LEFT).words, share_in_product(multiply, IR_MATRIX_RIGHT).words,
              sums.words, sums.words);
    wgsl_line(writer, "var left = a;");
    wgsl_line(writer, "var right = b;");
    for (uint32_t i = 0; i < count; i++) {
        const char *bits =
            text_of(writer->scratch, "c[%" PRIu32 "] >> %" PRIu32 "u", i / sums.in_word, i % sums.in_word * sums.bits);
        wgsl_line(writer, "var sum%" PRIu32 " = %s;", i, widen(writer, sums.matrix.scalar, bits));
    }
    repeat(writer, "k", depth, count * depth <= MAX_UNROLLED_FMAS, write_step, multiply);
    text words = {.arena = writer->scratch};
    for (uint32_t i = 0; i < count; i += sums.in_word) {
        if (sums.matrix.scalar == PLAIT_F16) // with the zero, or NVIDIA's driver would undo it by an unpacking
            text_format(&words, "pack2x16float(vec2f(sum%" PRIu32 ", sum%" PRIu32 ")) | %s, ", i, i + 1,
                        wgsl_opaque_zero(writer));
        else
            text_format(&words, "bitcast<u32>(sum%" PRIu32 "), ", i);
    }
    wgsl_line(writer, "return array(%s);", words.bytes);
    wgsl_line(writer, "}");
}

// Calls

// Adds the op's function to the module, unless an earlier op has. Its name holds all that its text depends on.
static const char *declare_function(wgsl_writer *writer, const ir_inst *inst) {
    const char *name =
        inst->op == IR_MATRIX_MULTIPLY
            ? text_of(writer->scratch, "matrix_multiply_%" PRIX32, inst->immediate)
            : text_of(writer->scratch, "%s_m%" PRIu32 "_%" PRIu64 "_%" PRIX64, ir_ops[inst->op].name,
                      inst->variable->index, ir_matrix_array(inst)->stride, ir_access_data(inst)[IR_MATRIX_FORM]->bits);
    void **is_declared = map_slot(&writer->matrix_functions, name, strlen(name));
    if (*is_declared) return name;
    *is_declared = writer;
    text caller = writer->out;
    uint32_t indent = writer->indent;
    writer->out = (text){.arena = writer->scratch};
    writer->indent = 0;
    (inst->op == IR_MATRIX_MULTIPLY ? write_multiply_function : write_access_function)(writer, inst, name);
    text_append(&writer->module, writer->out.bytes, writer->out.size);
    writer->out = caller;
    writer->indent = indent;
    return name;
}

// Appends the fragment whose words begin at `*next`, which it passes.
static void pass_fragment(wgsl_writer *writer, text *arguments, ir_value ***next, uint32_t count) {
    for (uint32_t i = 0; i < count; i++)
        text_format(arguments, "%s%s", i ? ", " : ", array(", wgsl_word_of(writer, *(*next)++, 0));
    text_format(arguments, ")");
}

static void pass_tile(wgsl_writer *writer, text *arguments, const ir_inst *access) {
    const char *start = wgsl_start_of(writer, access->variable);
    text_format(arguments, "%s * %du", start ? start : "0u", wgsl_array_of(writer, access->variable)->by_bytes ? 1 : 4);
    const plait_type *type = access->variable->type, *array = ir_matrix_array(access);
    for (uint32_t i = 0; i < access->immediate; type = ir_type_child(type, ir_access_path(access)[i++]->bits)) {
        const ir_value *index = ir_access_path(access)[i];
        if (ir_is_constant(index))
            text_format(arguments, " + %" PRIu32 "u", (uint32_t)ir_type_child_offset(type, index->bits));
        if (!ir_is_constant(index))
            text_format(arguments, " + %s * %" PRIu32 "u", wgsl_value(writer, index), (uint32_t)type->stride);
    }
    const char *length =
        array->count ? wgsl_constant(writer, PLAIT_U32, array->count) : wgsl_length(writer, access->variable);
    text_format(arguments, ", %s, select(0u, %s - %s, %s", wgsl_value(writer, ir_access_data(access)[IR_MATRIX_STRIDE]),
                length, wgsl_value(writer, ir_access_path(access)[access->immediate - 1]),
                wgsl_value(writer, access->operands[0]));
    uint32_t lanes = ir_matrix_lanes(access);
    if (access->op == IR_MATRIX_STORE && lanes > 1) text_format(arguments, " & (subgroup.y < %" PRIu32 "u)", lanes);
    text_format(arguments, "), ");
}

void wgsl_write_matrix_op(wgsl_writer *writer, const ir_inst *inst) {
    uint32_t lanes = ir_matrix_lanes(inst);
    text call = {.arena = writer->scratch};
    text_format(&call, "%s(", declare_function(writer, inst));
    if (ir_op_is_access(inst->op)) pass_tile(writer, &call, inst);
    text_format(&call, "%s %% %" PRIu32 "u", lanes > 1 ? "subgroup.y" : "0u", lanes);
    if (inst->op == IR_MATRIX_STORE) {
        pass_fragment(writer, &call, &(ir_value **){ir_access_data(inst) + IR_MATRIX_WORDS}, share_moved(inst).words);
        // The subgroup's own loads and stores need no barrier between them.
        if (lanes > 1) wgsl_write_subgroup_barrier(writer);
        wgsl_line(writer, "%s);", call.bytes);
        if (lanes > 1) wgsl_write_subgroup_barrier(writer);
        return;
    }
    ir_value **next = inst->operands;
    for (ir_matrix_role role = IR_MATRIX_LEFT; inst->op == IR_MATRIX_MULTIPLY && role <= IR_MATRIX_RESULT; role++)
        pass_fragment(writer, &call, &next, share_in_product(inst, role).words);
    wgsl_line(writer, "let matrix%" PRIu32 " = %s);", inst->id, call.bytes);
    for (uint32_t i = 0; i < inst->result_count; i++)
        wgsl_define(writer, &inst->results[i],
                    text_of(writer->scratch, "bitcast<%s>(matrix%" PRIu32 "[%" PRIu32 "])",
                            ir_scalars[inst->results[i].type].name, inst->id, i));
}
