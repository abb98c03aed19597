// Pure ops in CUDA, where it has a quicker way than C's. Apart from fast math, each gives the same bits as the plain
// way.
//
// An exact division takes a reciprocal, three FMAs and a branch for extreme exponents. NVRTC repeats the reciprocal for
// each, so here a divisor that serves several, or a loop, gets one, and neighbouring divisions share the branch.
#include <inttypes.h>
#include <math.h>

#include "compiler/emit/cuda/writer.h"
#include "compiler/ir/evaluate.h"
#include "compiler/passes/ranges.h"

enum { MAX_DIVISIONS_PER_BRANCH = 4, MAX_TESTS = 8 };

typedef struct cuda_uses {
    uint32_t loop;      // 1 more than the id of the innermost loop around its definition, or 0
    uint32_t divisions; // by it, where one in an inner loop counts twice
    // The sine and the cosine of it, if the later of them stands within the earlier one's region.
    const ir_inst *trigonometry[2];
    uint32_t region_end; // the last id of that region
    bool is_written;     // together with an earlier instruction
} cuda_uses;

static cuda_uses *uses_of(c_writer *writer, const ir_value *value) {
    return &cuda_of(writer)->uses[value->id];
}

static bool is_exact(const ir_inst *inst, ir_op op) {
    return inst->op == op && inst->results->type == PLAIT_F32 && !ir_is_approximate(inst);
}

static void note_trigonometry(cuda_uses *angle, const ir_inst *inst, const ir_region *region) {
    bool is_cosine = inst->op == IR_COS;
    if (!angle->region_end) angle->region_end = region->last->id;
    if (inst->id < angle->region_end && !angle->trigonometry[is_cosine]) angle->trigonometry[is_cosine] = inst;
}

static void find_uses(cuda_uses *uses, const ir_region *region, uint32_t loop) {
    for (const ir_inst *inst = region->first; inst; inst = inst->next) {
        for (uint32_t i = 0; i < inst->result_count; i++) uses[inst->results[i].id].loop = loop;
        if (is_exact(inst, IR_DIV) && !ir_is_constant(inst->operands[1]))
            uses[inst->operands[1]->id].divisions += 1 + (uses[inst->operands[1]->id].loop != loop);
        if ((is_exact(inst, IR_SIN) || is_exact(inst, IR_COS)) && !ir_is_constant(inst->operands[0]))
            note_trigonometry(&uses[inst->operands[0]->id], inst, region);
        for (uint32_t i = 0; i < ir_region_count(inst); i++)
            find_uses(uses, &inst->construct->regions[i], inst->op == IR_LOOP ? inst->id + 1 : loop);
    }
}

cuda_uses *cuda_find_uses(const c_writer *writer) {
    const ir_kernel *kernel = writer->kernel;
    cuda_uses *uses = ARENA_NEW(writer->scratch, cuda_uses, kernel->value_count);
    for (size_t i = 0; i < kernel->functions.count; i++)
        find_uses(uses, kernel->functions.items[i]->construct->regions, 0);
    find_uses(uses, &kernel->body, 0);
    return uses;
}

// Division

static bool has_reciprocal(c_writer *writer, const ir_value *divisor) {
    if (ir_is_constant(divisor)) return false;
    const ir_inst *source = divisor->definition;
    bool is_result = source->result_count && divisor->id - source->results->id < source->result_count;
    return is_result && source->op != IR_FUNCTION && uses_of(writer, divisor)->divisions > 1;
}

void cuda_write_reciprocals(c_writer *writer, const ir_inst *inst) {
    for (uint32_t i = 0; i < inst->result_count; i++)
        if (has_reciprocal(writer, &inst->results[i]))
            c_line(writer, "f32 reciprocal%" PRIu32 " = reciprocal(%s);", inst->results[i].id,
                   c_value(writer, &inst->results[i]));
}

static bool is_by_reciprocal(c_writer *writer, const ir_inst *inst) {
    return is_exact(inst, IR_DIV) && has_reciprocal(writer, inst->operands[1]);
}

static bool needs_since(const ir_inst *inst, const ir_inst *first) {
    for (uint32_t i = 0; i < inst->operand_count; i++)
        if (!ir_is_constant(inst->operands[i]) && inst->operands[i]->definition->id >= first->id) return true;
    return false;
}

static void write_divisions(c_writer *writer, const ir_inst *first) {
    text test = {.arena = writer->scratch}, again = {.arena = writer->scratch};
    const ir_inst *inst = first;
    for (int i = 0; i < MAX_DIVISIONS_PER_BRANCH && is_by_reciprocal(writer, inst) && !needs_since(inst, first);
         i++, inst = inst->next) {
        const char *x = c_value(writer, inst->operands[0]), *y = c_value(writer, inst->operands[1]);
        c_line(writer, "%s = quotient(%s, %s, reciprocal%" PRIu32 ");", c_definition(writer, inst->results), x, y,
               inst->operands[1]->id);
        text_format(&test, "%sis_doubtful(%s)", i ? " | " : "", c_value(writer, inst->results));
        text_format(&again, " %s = %s / %s;", c_value(writer, inst->results), x, y);
        uses_of(writer, inst->results)->is_written = true;
    }
    c_line(writer, "if (__builtin_expect(%s, 0)) {%s }", test.bytes, again.bytes);
}

// An integer over a constant of few bits, as in `f32(byte) / 255`. No step can underflow, and the quotient is further
// from a tie than the error of ir_split_reciprocal(), so the result is exact. NULL for any other division.
static const char *quotient_of_integer(c_writer *writer, const ir_inst *division) {
    enum { LOW_BITS = 0xFF }; // of the divisor's significand, which must be zeros
    const ir_inst *source = ir_defined_by(division->operands[0], IR_CONVERT);
    const ir_value *divisor = division->operands[1];
    float high, low;
    if (!source || !ranges_cover(source->operands[0]->type) || !ir_is_constant(divisor) || divisor->bits & LOW_BITS ||
        !ir_split_reciprocal(ir_bits_to_float(PLAIT_F32, divisor->bits), &high, &low))
        return NULL;
    const char *x = c_value(writer, source->results);
    return text_of(writer->scratch, "fmaf(%s, f32_of_bits(%" PRIu64 "u), %s * f32_of_bits(%" PRIu64 "u))", x,
                   ir_float_to_bits(PLAIT_F32, high), x, ir_float_to_bits(PLAIT_F32, low));
}

// Tests of coordinates

typedef struct chain {
    ir_op op;
    const ir_value *tests[MAX_TESTS];
    uint32_t count;
} chain;

static chain flatten(const ir_inst *root) {
    chain all = {root->op, {root->results}, 1};
    for (uint32_t i = 0; i < all.count; i++)
        for (const ir_inst *inner; all.count < MAX_TESTS && (inner = ir_defined_by(all.tests[i], all.op));) {
            all.tests[i] = inner->operands[0];
            all.tests[all.count++] = inner->operands[1];
        }
    return all;
}

// Matches `0 <= x` and `x < size` for an and, or their opposites for an or.
static const char *range_test(c_writer *writer, ir_op op, const ir_value *lower, const ir_value *upper) {
    bool is_and = op == IR_AND;
    const ir_inst *low = ir_defined_by(lower, is_and ? IR_LE : IR_LT),
                  *high = ir_defined_by(upper, is_and ? IR_LT : IR_LE);
    if (!low || !high) return NULL;
    const ir_value *x = low->operands[is_and], *zero = low->operands[!is_and];
    if (x->type != PLAIT_I32 || !ir_is_constant(zero) || zero->bits || high->operands[!is_and] != x) return NULL;
    return text_of(writer->scratch, "%s %s max((i32)%s, 0) + 0u", c_value(writer, x),
                   is_and ? "<" : ">=", c_value(writer, high->operands[is_and]));
}

// One unsigned comparison shows whether a coordinate is inside an image, where NVRTC would take four instructions.
static const char *chain_of_tests(c_writer *writer, const ir_inst *root) {
    chain all = flatten(root);
    const char *parts[MAX_TESTS];
    for (uint32_t i = 0; i < all.count; i++) parts[i] = c_value(writer, all.tests[i]);
    bool any = false;
    for (uint32_t lower = 0; lower < all.count; lower++)
        for (uint32_t upper = 0; upper < all.count; upper++) {
            const char *both = range_test(writer, all.op, all.tests[lower], all.tests[upper]);
            if (both) parts[lower] = parts[upper] = both, any = true;
        }
    text out = {.arena = writer->scratch};
    for (uint32_t i = 0; any && i < all.count; i++)
        text_format(&out, "%s%s", !i ? "" : all.op == IR_AND ? " && " : " || ", parts[i]);
    return any ? out.bytes : c_expression(writer, root);
}

// The others

// A sum with a constant that is not tiny is zero or at least a fraction of that constant's ULP.
static bool is_never_subnormal(const ir_value *value) {
    const ir_inst *sum = value->definition;
    if (!sum || (sum->op != IR_ADD && sum->op != IR_FMA)) return false;
    for (uint32_t i = sum->op == IR_FMA ? 2 : 0; i < sum->operand_count; i++) {
        if (ir_is_constant(sum->operands[i]) && fabs(ir_bits_to_float(PLAIT_F32, sum->operands[i]->bits)) >= 0x1p-70)
            return true;
    }
    return false;
}

// A sum, difference or product of two halves that is rounded to a half again, which one instruction does exactly.
static const char *half_arithmetic(c_writer *writer, const ir_inst *inst) {
    if (!inst || (inst->op != IR_ADD && inst->op != IR_SUB && inst->op != IR_MUL)) return NULL;
    const ir_inst *x = ir_defined_by(inst->operands[0], IR_UNPACK_HALF),
                  *y = ir_defined_by(inst->operands[1], IR_UNPACK_HALF);
    if (!x || !y) return NULL;
    return text_of(writer->scratch, "%s_halves(%s, %s)", ir_ops[inst->op].name, c_value(writer, x->operands[0]),
                   c_value(writer, y->operands[0]));
}

static const char *approximation(c_writer *writer, const ir_inst *pure) {
    const char *x = c_value(writer, pure->operands[0]), *name = ir_ops[pure->op].name;
    if (pure->operand_count == 1) return text_of(writer->scratch, "fast_%s(%s)", name, x);
    const char *y = c_value(writer, pure->operands[1]);
    if (pure->op == IR_DIV && ir_is_constant(pure->operands[1])) return text_of(writer->scratch, "%s * (1 / %s)", x, y);
    return text_of(writer->scratch, "fast_%s(%s, %s)", name, x, y);
}

static const char *expression(c_writer *writer, const ir_inst *pure) {
    const ir_value *x = pure->operands[0];
    if (ir_is_approximate(pure)) return approximation(writer, pure);
    if ((pure->op == IR_AND || pure->op == IR_OR) && x->type == PLAIT_BOOL) return chain_of_tests(writer, pure);
    if (pure->op == IR_RSQRT && x->type == PLAIT_F32 && is_never_subnormal(x))
        return text_of(writer->scratch, "rsqrt_of_normal(%s)", c_value(writer, x));
    if (pure->op == IR_CONVERT && x->type == PLAIT_F32 && ranges_cover(pure->results->type))
        return text_of(writer->scratch, "%s_of_f32(%s)", ir_scalars[pure->results->type].name, c_value(writer, x));
    const char *quicker = pure->op == IR_PACK_HALF ? half_arithmetic(writer, x->definition)
                          : is_exact(pure, IR_DIV) ? quotient_of_integer(writer, pure)
                                                   : NULL;
    return quicker ? quicker : c_expression(writer, pure);
}

void cuda_write_pure(c_writer *writer, const ir_inst *pure) {
    if (uses_of(writer, pure->results)->is_written) return;
    if (is_by_reciprocal(writer, pure)) return write_divisions(writer, pure);
    const ir_inst *const *pair =
        ir_is_constant(pure->operands[0]) ? NULL : uses_of(writer, pure->operands[0])->trigonometry;
    if (!pair || !pair[0] || !pair[1] || (pure != pair[0] && pure != pair[1]))
        return c_line(writer, "%s = %s;", c_definition(writer, pure->results), expression(writer, pure));
    c_line(writer, "%s; %s; sincosf(%s, &%s, &%s);", c_definition(writer, pair[0]->results),
           c_definition(writer, pair[1]->results), c_value(writer, pure->operands[0]),
           c_value(writer, pair[0]->results), c_value(writer, pair[1]->results));
    uses_of(writer, pair[pure == pair[0]]->results)->is_written = true;
}
