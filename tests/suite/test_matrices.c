// Subgroup matrices give what plain loops give, on every device. Most tests write a kernel a call at a time, and do the
// same to a model of its memory. Their numbers are small and whole, so every order of summing gives the same bits.
#include <stdio.h>
#include <string.h>

#include "base/half.h"
#include "compiler/ir/opaque_matrix.h"
#include "support/building.h"
#include "support/small_device.h"

enum { MAX_ARRAYS = 14, MAX_ELEMENTS = 512, MAX_SHARED = 1600, WORKGROUP = 64 };

typedef struct array {
    char name[4];
    const char *element;
    uint32_t stride, count; // of its elements
    bool is_shared;         // the calls use a copy in workgroup memory
    uint32_t next;          // the first element that no store has taken
    unsigned char *given, *expected;
} array;

typedef struct matrix {
    ir_matrix type;
    uint32_t id;
    double at[MAX_ELEMENTS]; // row by row
} matrix;

typedef struct place {
    array *in;
    uint32_t offset, stride;
    bool is_column_major;
    bool is_constant; // the compiler sees the offset and the stride
} place;

static struct {
    array arrays[MAX_ARRAYS];
    uint32_t array_count, matrix_count, turn;
    text body;
    uint64_t random;
} script;

static void begin_script(void) {
    memset(&script, 0, sizeof script);
    script.body.arena = &test_memory;
    script.random = 1;
}

// What follows is one subgroup's work, and each takes its turn.
static void next_turn(void) {
    text_format(&script.body, "%s    if subgroup == %uu %% subgroups {\n", script.turn ? "    }\n" : "", script.turn);
    script.turn++;
}

// The model

static void write_element(unsigned char *bytes, plait_scalar scalar, double value) {
    uint64_t bits = scalar == PLAIT_F16    ? pack_half(value)
                    : scalar == PLAIT_BF16 ? pack_bfloat((float)value)
                                           : (uint64_t)(int64_t)value;
    if (scalar == PLAIT_F32) memcpy(&bits, &(float){(float)value}, sizeof(float));
    memcpy(bytes, &bits, ir_scalars[scalar].size);
}

static double read_element(const unsigned char *bytes, plait_scalar scalar) {
    union {
        uint32_t bits;
        float number;
    } read = {0};
    memcpy(&read, bytes, ir_scalars[scalar].size);
    switch (scalar) {
    case PLAIT_F32: return read.number;
    case PLAIT_F16: return unpack_half(read.bits);
    case PLAIT_BF16: return unpack_bfloat(read.bits);
    case PLAIT_I8: return (int8_t)read.bits;
    case PLAIT_I32: return (int32_t)read.bits;
    default: return read.bits;
    }
}

// Its bytes are random numbers of the type `holds`: any byte, or else from -3 to 4 but not 0.
static array *add_array(const char *element, uint32_t stride, uint32_t count, plait_scalar holds, bool is_shared) {
    assert_true(script.array_count < MAX_ARRAYS && (!is_shared || count <= MAX_SHARED));
    array *made = &script.arrays[script.array_count];
    size_t size = (size_t)stride * count;
    *made = (array){.element = element,
                    .stride = stride,
                    .count = count,
                    .is_shared = is_shared,
                    .given = ARENA_NEW(&test_memory, unsigned char, size)};
    snprintf(made->name, sizeof made->name, "a%u", script.array_count++ % MAX_ARRAYS);
    for (size_t at = 0; at < size; at += ir_scalars[holds].size) {
        int number = (int)(test_random(&script.random) % (ir_scalars[holds].size == 1 ? 256 : 7));
        write_element(made->given + at, holds, number > 3 && ir_scalars[holds].size > 1 ? 3 - number : number + 1);
    }
    made->expected = arena_copy(&test_memory, made->given, size);
    return made;
}

static array *add_plain_array(plait_scalar scalar, uint32_t count, bool is_shared) {
    return add_array(ir_scalars[scalar].name, ir_scalars[scalar].size, count, scalar, is_shared);
}

// NULL past the array's end.
static unsigned char *locate(place at, ir_matrix type, uint32_t index) {
    uint64_t row = index / type.columns, column = index % type.columns;
    uint64_t offset = (at.offset + at.stride * (at.is_column_major ? column : row)) * at.in->stride +
                      (at.is_column_major ? row : column) * ir_scalars[type.scalar].size;
    return offset < (uint64_t)at.in->count * at.in->stride ? at.in->expected + offset : NULL;
}

// The calls

static matrix *define(ir_matrix type) {
    matrix *made = ARENA_NEW(&test_memory, matrix, 1);
    *made = (matrix){type, .id = script.matrix_count++};
    text_format(&script.body, "        let m%u = ", made->id);
    return made;
}

static uint32_t size_of(ir_matrix type) {
    return type.rows * type.columns;
}

static const char *majorness(place at) {
    return at.is_column_major ? "col_major" : "row_major";
}

static const char *spell_number(place at, uint32_t number) {
    return text_of(&test_memory, "%uu%s", number, at.is_constant ? "" : " + zero");
}

static matrix *load(ir_matrix type, place at) {
    matrix *made = define(type);
    text_format(&script.body, "subgroupMatrixLoad<%s, %s>(&%s%s, %s, %s);\n", ir_spell_matrix(&test_memory, type),
                majorness(at), at.in->is_shared ? "shared_" : "", at.in->name, spell_number(at, at.offset),
                spell_number(at, at.stride));
    for (uint32_t i = 0; i < size_of(type); i++)
        if (locate(at, type, i)) made->at[i] = read_element(locate(at, type, i), type.scalar);
    return made;
}

static void store(const matrix *stored, place at) {
    text_format(&script.body, "        subgroupMatrixStore<%s>(&%s%s, %s, m%u, %s);\n", majorness(at),
                at.in->is_shared ? "shared_" : "", at.in->name, spell_number(at, at.offset), stored->id,
                spell_number(at, at.stride));
    for (uint32_t i = 0; i < size_of(stored->type); i++)
        if (locate(at, stored->type, i)) write_element(locate(at, stored->type, i), stored->type.scalar, stored->at[i]);
}

// `addend` may be NULL.
static matrix *multiply(const matrix *left, const matrix *right, const matrix *addend, ir_matrix type) {
    matrix *made = define(type);
    if (addend)
        text_format(&script.body, "subgroupMatrixMultiplyAccumulate(m%u, m%u, m%u);\n", left->id, right->id,
                    addend->id);
    if (!addend)
        text_format(&script.body, "subgroupMatrixMultiply<%s>(m%u, m%u);\n", ir_spell_matrix(&test_memory, type),
                    left->id, right->id);
    for (uint32_t i = 0; i < size_of(type); i++) {
        made->at[i] = addend ? addend->at[i] : 0;
        for (uint32_t k = 0; k < left->type.columns; k++)
            made->at[i] +=
                left->at[i / type.columns * left->type.columns + k] * right->at[k * type.columns + i % type.columns];
    }
    return made;
}

static double clamp_to(plait_scalar scalar, int value) {
    if (scalar == PLAIT_I8) return value < INT8_MIN ? INT8_MIN : value > INT8_MAX ? INT8_MAX : value;
    return scalar == PLAIT_U8 && value > UINT8_MAX ? UINT8_MAX : value;
}

static matrix *fill(ir_matrix type, int value) {
    matrix *made = define(type);
    text_format(&script.body, "%s(%d);\n", ir_spell_matrix(&test_memory, type), value);
    for (uint32_t i = 0; i < size_of(type); i++) made->at[i] = clamp_to(type.scalar, value);
    return made;
}

// `op` is Add, Subtract or Multiply. A byte wraps when it is stored.
static matrix *apply(const char *op, const matrix *given, int value) {
    matrix *made = define(given->type);
    double scalar = clamp_to(given->type.scalar, value);
    text_format(&script.body, "subgroupMatrixScalar%s(m%u, %d);\n", op, given->id, value);
    for (uint32_t i = 0; i < size_of(made->type); i++)
        made->at[i] = *op == 'M' ? given->at[i] * scalar : given->at[i] + (*op == 'A' ? scalar : -scalar);
    return made;
}

// Places

// The least stride, plus `gap`.
static place place_in(array *in, ir_matrix type, uint32_t offset, uint32_t gap, bool is_column_major) {
    uint32_t line = ir_matrix_line_bytes((ir_matrix_form){type, .is_column_major = is_column_major});
    return (place){in, offset, (line - 1) / in->stride + 1 + gap, is_column_major, .is_constant = gap % 2 == 0};
}

// The next that no store has taken. An odd gap makes it unaligned too.
static place fresh_place(array *in, ir_matrix type, uint32_t gap, bool is_column_major) {
    place at = place_in(in, type, (uint32_t)ir_round_up(in->next, 16) + gap % 2, gap, is_column_major);
    in->next = at.offset + at.stride * (is_column_major ? type.columns : type.rows);
    assert_true(in->next <= in->count);
    return at;
}

// Running

// One loop whose count no compiler knows, since unrolled copies would take most of the time to compile.
static void copy_shared_arrays(text *source, bool inward) {
    text_format(source, "    for (var i = own; i < %du + zero; i += %du) {\n", MAX_SHARED, WORKGROUP);
    for (const array *each = script.arrays; each < script.arrays + script.array_count; each++)
        if (each->is_shared)
            text_format(source, "        %s%s[i] = %s%s[i];\n", inward ? "shared_" : "", each->name,
                        inward ? "" : "shared_", each->name);
    text_format(source, "    }\n");
}

static const char *write_source(void) {
    text source = {.arena = &test_memory};
    text_format(&source, "enable f16;\nenable subgroup_matrix;\ndiagnostic(off, plait.index_range);\n");
    for (uint32_t i = 0; i < script.array_count; i++) {
        const array *each = &script.arrays[i];
        text_format(&source, "@group(0) @binding(%u) var<storage, read_write> %s: array<%s>;\n", i, each->name,
                    each->element);
        if (each->is_shared)
            text_format(&source, "var<workgroup> shared_%s: array<%s, %u>;\n", each->name, each->element, each->count);
    }
    text_format(&source,
                "@compute @workgroup_size(%d)\nfn main(@builtin(local_invocation_index) own: u32, "
                "@builtin(subgroup_id) subgroup: u32,\n"
                "        @builtin(num_subgroups) subgroups: u32, @builtin(workgroup_id) group: vec3u) {\n    let zero "
                "= group.x;\n",
                WORKGROUP);
    copy_shared_arrays(&source, true);
    text_format(&source, "    workgroupBarrier();\n%s    }\n    workgroupBarrier();\n", script.body.bytes);
    copy_shared_arrays(&source, false);
    text_format(&source, "}\n");
    return source.bytes;
}

static void run_script(void) {
    plait_binding bindings[MAX_ARRAYS];
    for (uint32_t i = 0; i < script.array_count; i++) {
        array *each = &script.arrays[i];
        bindings[i] = (plait_binding)IN_OUT(each->name, each->given, (size_t)each->count * each->stride);
    }
    const char *source = write_source();
    assert_ok(plait_run(device, &(plait_dispatch_desc){.source = &(plait_kernel_desc){.wgsl = source},
                                                       .bindings = bindings,
                                                       .binding_count = script.array_count,
                                                       .grid = plait_groups(1, 1, 1)}));
    for (const array *each = script.arrays; each < script.arrays + script.array_count; each++)
        for (size_t at = 0; at < (size_t)each->count * each->stride; at++)
            if (each->given[at] != each->expected[at])
                fail_msg("%s[%zu] differs, at its byte %zu, in:\n%s", each->name, at / each->stride, at % each->stride,
                         source);
}

static ir_matrix operand_of(const plait_matrix_product *product, ir_matrix_role role) {
    return ir_matrix_operand(ir_matrix_product_listed(product), role);
}

// The bits of `variety` choose each matrix's majorness, whether it is aligned, and whether there is an addend.
static void add_product(const plait_matrix_product *product, array *operands, array *addends, array *results,
                        uint32_t variety) {
    uint32_t gap = variety & 16 ? 3 : 0;
    const matrix *loaded[3] = {0};
    next_turn();
    for (ir_matrix_role role = IR_MATRIX_LEFT; role < IR_MATRIX_RESULT + !(variety & 32); role++) {
        ir_matrix type = operand_of(product, role);
        loaded[role] = load(type, place_in(role == IR_MATRIX_RESULT ? addends : operands, type, 16 * role + gap, gap,
                                           variety >> role & 1));
    }
    ir_matrix result = operand_of(product, IR_MATRIX_RESULT);
    store(multiply(loaded[0], loaded[1], loaded[2], result), fresh_place(results, result, gap, variety & 8));
}

// Lavapipe's own matrices are 8 by 8, so there that size is the fastest.
TEST(the_first_product_is_f16_into_f32) {
    uint32_t side = device_is("vulkan") && !device_info->is_gpu ? device_info->subgroup_matrices->m : 16;
    assert_true(device_info->subgroup_matrix_count > 0);
    assert_memory_equal(device_info->subgroup_matrices,
                        (&(plait_matrix_product){PLAIT_F16, PLAIT_F32, side, side, side}),
                        sizeof(plait_matrix_product));
}

TEST(each_listed_product_multiplies) {
    for (plait_scalar result = PLAIT_U32; (int)result < IR_SCALAR_COUNT; result++) {
        array *operands[IR_SCALAR_COUNT] = {0}, *addends = NULL, *results = NULL;
        begin_script();
        for (uint32_t i = 0; i < device_info->subgroup_matrix_count; i++) {
            const plait_matrix_product *product = &device_info->subgroup_matrices[i];
            if (product->result != result) continue;
            if (!results) addends = add_plain_array(result, 400, false), results = add_plain_array(result, 2400, false);
            if (!operands[product->component])
                operands[product->component] = add_plain_array(product->component, 800, result != PLAIT_U32);
            add_product(product, operands[product->component], addends, results, i * 11);
        }
        if (results) run_script();
    }
}

static const ir_matrix halves = {IR_MATRIX_LEFT, PLAIT_F16, 16, 8}, right_halves = {IR_MATRIX_RIGHT, PLAIT_F16, 16, 8},
                       bytes = {IR_MATRIX_LEFT, PLAIT_I8, 16, 16}, right_bytes = {IR_MATRIX_RIGHT, PLAIT_U8, 32, 8},
                       floats = {IR_MATRIX_RESULT, PLAIT_F32, 16, 8},
                       sum_of_halves = {IR_MATRIX_RESULT, PLAIT_F16, 8, 16};

// Between storage and workgroup memory, and from each majorness to the other. So a load and a store that were both
// wrong in one way would not cancel.
TEST(each_role_moves_by_rows_and_by_columns) {
    const ir_matrix types[] = {halves, right_halves, sum_of_halves, floats, bytes, right_bytes};
    array *arrays[sizeof(float) + 1][2][2] = {
        0}; // by an element's size, whether it is shared, and whether it is written
    begin_script();
    for (uint32_t i = 0; i < 4 * COUNT_OF(types); i++) {
        ir_matrix type = types[i / 4];
        uint32_t size = ir_scalars[type.scalar].size, is_shared = i & 1, by_columns = i >> 1 & 1,
                 gap = i % 3 == 2 ? 5 : 0;
        array **from = &arrays[size][is_shared][0], **to = &arrays[size][!is_shared][1];
        if (!*from) *from = add_plain_array(type.scalar, 800, is_shared);
        if (!*to) *to = add_plain_array(type.scalar, size == 4 ? 500 : 1600, !is_shared);
        next_turn();
        store(load(type, place_in(*from, type, gap, gap, by_columns)), fresh_place(*to, type, gap, !by_columns));
    }
    run_script();
}

// A vec3's padding holds elements too.
TEST(an_arrays_bytes_are_reinterpreted) {
    static const struct {
        const char *element;
        uint32_t stride;
        ir_matrix type;
    } kinds[] = {
        {"vec4u", 16, {IR_MATRIX_LEFT, PLAIT_F16, 8, 8}},      {"vec3u", 16, {IR_MATRIX_RESULT, PLAIT_F32, 8, 8}},
        {"vec4<f16>", 8, {IR_MATRIX_RIGHT, PLAIT_F16, 16, 8}}, {"u32", 4, {IR_MATRIX_RIGHT, PLAIT_I8, 16, 16}},
        {"vec2<f16>", 4, {IR_MATRIX_RESULT, PLAIT_F32, 8, 8}}, {"vec4u", 16, {IR_MATRIX_RIGHT, PLAIT_U8, 32, 8}},
        {"vec4<u8>", 4, {IR_MATRIX_RESULT, PLAIT_F16, 8, 8}},
    };
    begin_script();
    for (uint32_t i = 0; i < COUNT_OF(kinds); i++) {
        ir_matrix type = kinds[i].type;
        array *from = add_array(kinds[i].element, kinds[i].stride, 128, type.scalar, i % 4 == 0);
        array *to = add_array(kinds[i].element, kinds[i].stride, 192, type.scalar, i % 4 == 2);
        for (uint32_t by_columns = 0; by_columns < 2; by_columns++) {
            next_turn();
            store(load(type, place_in(from, type, by_columns, by_columns, by_columns)),
                  fresh_place(to, type, by_columns, !by_columns));
        }
    }
    run_script();
}

TEST(elements_past_the_arrays_end_load_zero_and_store_nothing) {
    static const struct {
        uint32_t offset, stride;
    } places[] = {{70, 16}, {144, 16}, {5, 0x80000001}, {UINT32_MAX - 20, 16}, {33, 17}};
    begin_script();
    array *results = add_plain_array(PLAIT_F16, 1300, false);
    array *from[] = {add_plain_array(PLAIT_F16, 144, false), add_plain_array(PLAIT_F16, 144, true)};
    for (uint32_t i = 0; i < COUNT_OF(places); i++) {
        for (uint32_t is_shared = 0; is_shared < 2; is_shared++) {
            place at = {from[is_shared], places[i].offset, places[i].stride, .is_column_major = (i + is_shared) % 2};
            next_turn();
            store(load(halves, at), fresh_place(results, halves, 0, false));
        }
        next_turn();
        place at = {add_plain_array(PLAIT_F16, 144, i % 2), places[i].offset, places[i].stride,
                    .is_column_major = i % 4 / 2};
        store(fill(halves, 9), at);
    }
    run_script();
}

TEST(scalar_ops_clamp_their_value_and_reach_every_element) {
    static const struct {
        ir_matrix type;
        int filled, added, subtracted, factor;
    } cases[] = {
        {{IR_MATRIX_RESULT, PLAIT_F32, 8, 8}, -7, 100, 3, -2},
        {{IR_MATRIX_LEFT, PLAIT_F16, 8, 8}, 6, -20, 3, 5},
        {{IR_MATRIX_RIGHT, PLAIT_BF16, 16, 8}, -2, 9, -4, 3},
        {{IR_MATRIX_RIGHT, PLAIT_I8, 16, 16}, -300, 200, -1000, 3},
        {{IR_MATRIX_RIGHT, PLAIT_U8, 32, 8}, 300, 1000, 7, 257},
        {{IR_MATRIX_RESULT, PLAIT_I32, 16, 8}, -70000, 70000, 5, -9},
    };
    begin_script();
    for (uint32_t i = 0; i < COUNT_OF(cases); i++) {
        ir_matrix type = cases[i].type;
        array *in = add_plain_array(type.scalar, 512, false);
        place first = fresh_place(in, type, 0, false);
        next_turn();
        store(apply("Multiply", apply("Subtract", apply("Add", load(type, first), cases[i].added), cases[i].subtracted),
                    cases[i].factor),
              first);
        store(fill(type, cases[i].filled), fresh_place(in, type, 0, false));
    }
    run_script();
}

TEST(a_tiled_matmul_of_random_numbers_is_accurate) {
    enum { SIZE = 64, COUNT = SIZE * SIZE };
    static uint16_t a[COUNT], b[COUNT];
    static float c[COUNT], before[COUNT];
    uint64_t random = 5;
    for (int i = 0; i < COUNT; i++) {
        a[i] = (uint16_t)pack_half(random_float(&random, -1, 1)),
        b[i] = (uint16_t)pack_half(random_float(&random, -1, 1));
        c[i] = before[i] = random_float(&random, -1, 1);
    }
    plait_kernel_desc kernel = {.wgsl = read_source("tests/suite/matrices.wgsl"), .entry = "matmul"};
    assert_ok(RUN_KERNEL(device, &kernel, plait_groups(2, 2, 1), INPUT("a", a, COUNT), INPUT("b", b, COUNT),
                         IN_OUT("c", c, COUNT)));
    for (int i = 0; i < COUNT; i++) {
        double sum = before[i];
        for (int k = 0; k < SIZE; k++) sum += unpack_half(a[i / SIZE * SIZE + k]) * unpack_half(b[k * SIZE + i % SIZE]);
        if (!is_close(c[i], sum, 0, 3e-5)) fail_msg("c[%d] is %.9g, and should be %.9g", i, c[i], sum);
    }
}

TEST(variables_and_functions_hold_matrices_under_any_index) {
    uint32_t picks[] = {1, 0, 2, 7, 3, 8, 0};
    struct {
        uint32_t head[4];
        float shelves[8][64];
    } nested = {0};
    for (int i = 0; i < 8 * 64; i++) nested.shelves[i / 64][i % 64] = (float)i;
    plait_kernel_desc kernel = {.wgsl = read_source("tests/suite/matrices.wgsl"), .entry = "variables"};
    assert_ok(RUN_KERNEL(device, &kernel, plait_groups(1, 1, 1), INPUT("picks", picks, COUNT_OF(picks)),
                         IN_OUT("nested", &nested, 1)));
    for (int i = 0; i < 64; i++) {
        const int expected[] = {0, i + 1, 7, 9, 0, 0, i + 1, i % 8 * 8 + i / 8 + 1};
        for (int shelf = 0; shelf < 8; shelf++) assert_float_equal(nested.shelves[shelf][i], (float)expected[shelf], 0);
    }
}

// The two kernels differ only in their matrices' rows, and must not share a place in the cache.
TEST(built_kernels_have_matrices) {
    for (uint32_t rows = 8; rows <= 16; rows += 8) {
        plait_builder *b = new_builder(WORKGROUP);
        plait_matrix_type type = {PLAIT_MATRIX_RESULT, PLAIT_F32, rows, 8};
        plait_place out = BINDING(.name = "out", .type = PLAIT_F32, .access = PLAIT_READ_WRITE);
        plait_build_if(b, OP(EQ, ID(SUBGROUP), U32(0)));
        plait_place sum = plait_build_matrix_local(b, type, 0);
        STORE(sum, plait_build_matrix_load(b, type, out, U32(0), U32(8), PLAIT_ROW_MAJOR));
        plait_build_for(b, U32(0), U32(3), U32(1));
        plait_value left = plait_build_matrix(b, (plait_matrix_type){PLAIT_MATRIX_LEFT, PLAIT_F16, rows, 8}, F32(2));
        plait_value right = plait_build_matrix(b, (plait_matrix_type){PLAIT_MATRIX_RIGHT, PLAIT_F16, 8, 8}, F32(5));
        STORE(sum, plait_build_matrix_multiply(b, left, right, LOAD(sum)));
        plait_build_end(b);
        plait_value result = plait_build_matrix_scalar(b, PLAIT_OP_SUB, LOAD(sum), F32(40));
        plait_build_matrix_store(b, result, out, I32(0), I32((int32_t)rows), PLAIT_COLUMN_MAJOR);
        plait_build_end(b);
        float numbers[128];
        for (uint32_t i = 0; i < 128; i++) numbers[i] = (float)i;
        assert_ok(
            RUN_KERNEL(device, &(plait_kernel_desc){.builder = b}, plait_groups(1, 1, 1), IN_OUT("out", numbers, 128)));
        plait_builder_free(b);
        for (uint32_t i = 0; i < 128; i++)
            assert_int_equal((int)numbers[i], i < rows * 8 ? i % rows * 8 + i / rows + 200 : i);
    }
}

TEST(a_built_stride_of_64_bits_does_not_wrap) {
    // All rows but the first are meant to be out of range.
    if (device_is("reference")) assert_ok(plait_findings_enable(device, PLAIT_FINDINGS_DEFAULT & ~PLAIT_FINDING_INDEX));
    plait_builder *b = new_builder(WORKGROUP);
    plait_place out = BINDING(.name = "out", .type = PLAIT_F32, .access = PLAIT_READ_WRITE);
    plait_build_if(b, OP(EQ, ID(SUBGROUP), U32(0)));
    plait_value ones = plait_build_matrix(b, (plait_matrix_type){PLAIT_MATRIX_RESULT, PLAIT_F32, 8, 8}, F32(1));
    plait_build_matrix_store(b, ones, out, U32(0), plait_build_u64(b, (1ULL << 32) + 8), PLAIT_ROW_MAJOR);
    plait_build_matrix_store(b, ones, out, U32(16), plait_build_i64(b, 8 - (1LL << 32)), PLAIT_ROW_MAJOR);
    plait_build_end(b);
    float numbers[128] = {0};
    assert_ok(
        RUN_KERNEL(device, &(plait_kernel_desc){.builder = b}, plait_groups(1, 1, 1), IN_OUT("out", numbers, 128)));
    plait_builder_free(b);
    for (uint32_t i = 0; i < 128; i++) assert_int_equal((int)numbers[i], i / 8 == 0 || i / 8 == 2);
}

// The older form counts a byte matrix's offset and stride in bytes.
TEST(chromiums_older_forms_mean_what_they_do_there) {
    int8_t given[4 + 16 * 20];
    int32_t got[256] = {0};
    for (size_t i = 0; i < COUNT_OF(given); i++) given[i] = (int8_t)(i * 37);
    plait_kernel_desc kernel = {.wgsl = read_source("tests/suite/chromium_matrices.wgsl"),
                                .overrides = &(plait_override){.name = "by_columns", .value = 1},
                                .override_count = 1};
    assert_ok(RUN_KERNEL(device, &kernel, plait_groups(1, 1, 1), INPUT("given", given, COUNT_OF(given)),
                         IN_OUT("out", got, 256)));
    for (int i = 0; i < 256; i++) {
        int32_t sum = 0;
        for (int k = 0; k < 16; k++) sum += given[4 + i % 16 * 20 + k] * given[k * 16 + i / 16];
        assert_int_equal(got[i], sum);
    }
}

// As on a device whose subgroups' size varies.
TEST(lanes_beyond_those_that_hold_a_matrix_change_nothing) {
    if (!device_is("webgpu") && !device_is("vulkan")) return;
    if (!(device_info->features & PLAIT_FEATURE_SUBGROUPS)) return;
    emulate_matrices_on(2);
    an_arrays_bytes_are_reinterpreted(NULL);
    chromiums_older_forms_mean_what_they_do_there(NULL);
}

TEST(on_a_device_with_no_subgroups_each_invocation_is_one) {
    if (!device_is("webgpu") && !device_is("vulkan")) return;
    plait_limits limits = device_info->limits;
    limits.subgroup_size = 0;
    restrict_device(device_info->features & ~PLAIT_FEATURE_SUBGROUPS, limits);
    emulate_matrices_on(1);
    built_kernels_have_matrices(NULL);
    variables_and_functions_hold_matrices_under_any_index(NULL);
}

static plait_status create(const char *size, const char *statement) {
    plait_kernel_desc desc = {.name = "m.wgsl",
                              .wgsl = text_of(&test_memory,
                                              "enable f16, subgroup_matrix; override size = 64u; var<workgroup> tile: "
                                              "array<f16, size>;\n@compute @workgroup_size(%s) fn main() {\n%s }",
                                              size, statement)};
    plait_kernel kernel;
    return plait_kernel_create(device, &desc, &kernel);
}

TEST(what_a_device_does_not_take_is_refused_with_what_it_does) {
    assert_fails(create("64", "_ = subgroup_matrix_left<f16, 24, 16>();"), PLAIT_ERROR_UNSUPPORTED,
                 "does not take subgroup_matrix_left<f16, 24, 16>");
    assert_contains(plait_last_error(), "m.wgsl:3: device '");
    assert_contains(plait_last_error(), "f16 into f32 at 16x16x16, ");
    assert_fails(create("64", "var unused: array<subgroup_matrix_result<u8, 16, 16>, 2>;"), PLAIT_ERROR_UNSUPPORTED,
                 "subgroup_matrix_result<u8, 16, 16>");
    assert_fails(create("64", "_ = subgroupMatrixMultiply<subgroup_matrix_result<f16, 8, 8>>(subgroup_matrix_left<f32, "
                              "8, 8>(), subgroup_matrix_right<f32, 8, 8>());"),
                 PLAIT_ERROR_UNSUPPORTED, "a product of f32 into f16 at 8x8x8");
    assert_fails(create("64", "_ = subgroupMatrixLoad<subgroup_matrix_left<f16, 8, 8>, row_major>(&tile, 1, 8);"),
                 PLAIT_ERROR_VALIDATION, "needs an array of at least 65 elements, and its array has 64");
    assert_fails(
        create("64", "_ = subgroupMatrixLoad<subgroup_matrix_left<f16, 8, 8>, row_major>(&tile, 0, size / 16);"),
        PLAIT_ERROR_VALIDATION, "a stride of 4 is less");
    if (device_info->limits.subgroup_size > 2)
        assert_fails(create("2, 32", "_ = subgroup_matrix_left<f16, 16, 16>();"), PLAIT_ERROR_VALIDATION,
                     "no multiple of the subgroup size");
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_first_product_is_f16_into_f32),
        cmocka_unit_test(each_listed_product_multiplies),
        cmocka_unit_test(each_role_moves_by_rows_and_by_columns),
        cmocka_unit_test(an_arrays_bytes_are_reinterpreted),
        cmocka_unit_test(elements_past_the_arrays_end_load_zero_and_store_nothing),
        cmocka_unit_test(scalar_ops_clamp_their_value_and_reach_every_element),
        cmocka_unit_test(a_tiled_matmul_of_random_numbers_is_accurate),
        cmocka_unit_test(variables_and_functions_hold_matrices_under_any_index),
        cmocka_unit_test(built_kernels_have_matrices),
        cmocka_unit_test(a_built_stride_of_64_bits_does_not_wrap),
        cmocka_unit_test(chromiums_older_forms_mean_what_they_do_there),
        cmocka_unit_test(lanes_beyond_those_that_hold_a_matrix_change_nothing),
        cmocka_unit_test(on_a_device_with_no_subgroups_each_invocation_is_one),
        cmocka_unit_test(what_a_device_does_not_take_is_refused_with_what_it_does),
    };
    return RUN_SOUND_ON_EVERY_DEVICE(tests, argc, argv);
}
