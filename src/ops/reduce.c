// Reductions and the running sum. Each pass leaves one value for each chunk of a line, until a line is one chunk. The
// order of the sums depends only on the layout, so a result is the same each time.
#include <sys/param.h>

#include "ops/kinds.h"
#include "ops/lines.h"
#include "ops/pointwise.h"
#include "ops/tuned/problems.h"
#include "plait/ops.h"
#include "runtime/arguments.h"

static const unsigned char sum_wgsl[] = {
#include "embedded/sum.wgsl.inc"
};
static const unsigned char order_wgsl[] = {
#include "embedded/order.wgsl.inc"
};
static const unsigned char extreme_wgsl[] = {
#include "embedded/extreme.wgsl.inc"
};
static const unsigned char scan_wgsl[] = {
#include "embedded/scan.wgsl.inc"
};

enum { INVOCATIONS_TO_FILL_A_GPU = 1 << 17, LEAST_SHARE = 64, MOST_SHARE = 4096, LEAST_WORTH_WAITING = 1 << 22 };

// A multiple of what a team takes in one round.
static uint64_t chunk_for(const plait_tensor *lines, uint32_t team) {
    if (team > 1) return (uint64_t)team * LEAST_SHARE;
    uint64_t share = plait_tensor_count(lines) / INVOCATIONS_TO_FILL_A_GPU / LEAST_SHARE * LEAST_SHARE;
    return MIN(MAX(share, LEAST_SHARE), MOST_SHARE);
}

static void sum_chunks(op_call *call, const plait_tensor *x, const plait_tensor *out, uint32_t team, float divisor) {
    portable_launch launch = {"sum",
                              {[1] = sum_wgsl},
                              .operands = {{"x", x, .wide = lines_are_wide(call, x)}, {"out", out, .written = true}}};
    lines_run(call, &launch, team, chunk_for(x, team), divisor);
}

static plait_tensor scratch_for_chunks(op_call *call, const plait_tensor *x, plait_scalar type, uint32_t team) {
    return lines_scratch(call, x, type, divide_up(line_length(x), chunk_for(x, team)), team);
}

static void sum_lines(op_call *call, plait_tensor x, const plait_tensor *out, float divisor) {
    uint32_t team = lines_team(call, &x);
    for (; line_length(&x) > chunk_for(&x, team); team = lines_team(call, &x)) {
        plait_tensor sums = scratch_for_chunks(call, &x, type_widened(x.type), team);
        sum_chunks(call, &x, &sums, team, 1);
        x = sums;
    }
    sum_chunks(call, &x, out, team, divisor);
}

static void find_extremes(op_call *call, plait_tensor x, const plait_tensor *out, bool smallest, bool wants_places) {
    plait_tensor places = {0};
    for (bool is_last = false; !is_last;) {
        uint32_t team = lines_team(call, &x);
        plait_tensor next = {0}, next_places = {0};
        is_last = line_length(&x) <= chunk_for(&x, team);
        if (!is_last) next = scratch_for_chunks(call, &x, type_widened(x.type), team);
        if (!is_last && wants_places) next_places = scratch_for_chunks(call, &x, PLAIT_U32, team);
        if (is_last) *(wants_places ? &next_places : &next) = *out;
        portable_launch launch = {"extreme",
                                  {[1] = order_wgsl, extreme_wgsl},
                                  .constants = {[2] = {"SMALLEST", smallest}},
                                  .operands = {{"x", &x, .wide = lines_are_wide(call, &x)},
                                               {"out", &next, .written = true},
                                               {"places", .tensor = &places},
                                               {"out_places", &next_places, .written = true}}};
        lines_run(call, &launch, team, chunk_for(&x, team), 0);
        x = next, places = next_places;
    }
}

// A bit for each axis that is reduced.
static bool find_axes(op_call *call, const plait_reduce_desc *desc, uint32_t *out_axes) {
    if (desc->axis_count && !desc->axes) return op_note(call, refuse_null(call->name, "axes"));
    *out_axes = desc->axes ? 0 : (1u << desc->x->rank) - 1;
    for (size_t i = 0; i < desc->axis_count; i++) {
        uint32_t axis;
        if (!op_axis(call, desc->x, desc->axes[i], &axis)) return false;
        if (*out_axes >> axis & 1)
            return OP_REFUSE(call, "axis %u of %s is named twice. Fix: name it once.", axis, SPELL(desc->x));
        *out_axes |= 1u << axis;
    }
    return true;
}

// Makes one last axis of the reduced ones, through a copy where their strides do not allow a view.
static plait_tensor as_lines(op_call *call, plait_tensor x, uint32_t axes, const plait_tensor *out_lines) {
    plait_tensor shape = *out_lines;
    for (uint32_t axis = 0, moved = 0; axis < x.rank; axis++) {
        if (!(axes >> axis & 1)) continue;
        shape.shape[shape.rank - 1] *= x.shape[axis - moved];
        x = view_moved_last(x, axis - moved++);
    }
    if (view_reshape(&x, shape.rank, shape.shape)) return x;
    plait_tensor copy = op_scratch(call, x.type, x.rank, x.shape);
    pointwise_copy(call, &x, &copy);
    view_reshape(&copy, shape.rank, shape.shape);
    return copy;
}

static plait_tensor without_axes(plait_tensor view, uint32_t axes) {
    for (uint32_t axis = view.rank; axis--;)
        if (axes >> axis & 1) view = view_without(view, axis);
    return view;
}

static void reduce(op_call *call, const plait_reduce_desc *desc) {
    plait_reduction kind = desc->kind;
    bool sums = kind <= PLAIT_MEAN, wants_places = kind >= PLAIT_ARGMAX;
    uint32_t axes = 0;
    if (!op_input(call, "x", desc->x,
                  kind == PLAIT_MEAN ? TYPES_FLOAT
                  : sums             ? TYPES_NUMBER
                                     : TYPES_ALL) ||
        !find_axes(call, desc, &axes))
        return;
    plait_tensor x = *desc->x, result = x, reduced = without_axes(x, ~axes);
    uint64_t length = plait_tensor_count(&reduced);
    for (uint32_t axis = 0; axis < x.rank; axis++)
        if (axes >> axis & 1) result.shape[axis] = 1;
    if (!desc->keep_axes) result = without_axes(result, axes);
    if (wants_places) result.type = PLAIT_U32;
    if (!sums && !length)
        (void)OP_REFUSE(call, "`x` is %s, and is empty along the axes. Fix: give it an element.", SPELL(&x));
    if (!axes && x.rank == PLAIT_MAX_RANK)
        (void)OP_FAIL(call, PLAIT_ERROR_LIMIT, "none of %d axes is reduced. Fix: use plait_copy().", PLAIT_MAX_RANK);
    if (!op_output(call, "out", desc->out, &result, wants_places ? op_place_types(length) : op_types_like(&x)) ||
        !plait_tensor_count(&result))
        return;
    plait_tensor out = desc->keep_axes ? without_axes(*desc->out, axes) : *desc->out;
    out = view_with(out, out.rank, 1);
    x = as_lines(call, x, axes, &out);
    if (sums) sum_lines(call, x, &out, kind == PLAIT_MEAN ? (float)length : 1);
    if (!sums) find_extremes(call, x, &out, kind == PLAIT_MIN || kind == PLAIT_ARGMIN, wants_places);
}

plait_status plait_reduce(plait_device *device, const plait_reduce_desc *desc) {
    REQUIRE(desc);
    if (RESERVED_IS_SET(desc)) return refuse_reserved("plait_reduce_desc");
    plait_status status = op_check_kind(FAMILY_REDUCE, (int)desc->kind);
    if (status != PLAIT_OK) return status;
    op_call call = op_begin(device, __func__);
    reduce(&call, desc);
    return op_end(&call);
}

// Where lines are too few to fill the device, each chunk starts from the running sum of the chunks' sums. That reads x
// twice, which a tuned kernel avoids where x is too large for the cache.
static void scan_lines(op_call *call, const plait_tensor *x, const plait_tensor *out) {
    uint32_t team = lines_team(call, x);
    uint64_t chunk = line_count(x) * team >= INVOCATIONS_TO_FILL_A_GPU ? line_length(x) : chunk_for(x, team);
    bool is_large = line_length(x) > chunk && plait_tensor_count(x) >= LEAST_WORTH_WAITING && team > 1;
    if (is_large && scan_tuned(call, x, out)) return;
    plait_tensor carries = {0};
    if (line_length(x) > chunk) {
        plait_tensor sums = scratch_for_chunks(call, x, type_widened(x->type), team);
        carries = scratch_for_chunks(call, x, sums.type, team);
        sum_chunks(call, x, &sums, team, 1);
        scan_lines(call, &sums, &carries);
    }
    portable_launch launch = {"cumsum",
                              {[1] = scan_wgsl},
                              .operands = {{"x", x, .wide = lines_are_wide(call, x), .is_out = views_equal(x, out)},
                                           {"out", out, .written = true, .wide = lines_are_wide(call, out)},
                                           {"carries", .tensor = &carries}}};
    lines_run(call, &launch, team, chunk, 0);
}

plait_status plait_cumsum(plait_device *device, const plait_tensor *x, int32_t axis, plait_tensor *out) {
    op_call call = op_begin(device, __func__);
    plait_tensor lines, out_lines;
    if (lines_take(&call, x, TYPES_NUMBER, axis, out, &lines, &out_lines)) scan_lines(&call, &lines, &out_lines);
    return op_end(&call);
}
