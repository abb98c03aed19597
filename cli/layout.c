// Matching NumPy's dtypes and shapes to WGSL's types, and moving data between the two layouts.
#include "layout.h"

#include <string.h>

#include "number.h"

enum { ARRAY, VARIABLE }; // the two sides

// Either a run of `size` bytes, or `count` repeats of the `inner` steps.
struct layout_step {
    layout_step *next;
    uint64_t offset[2];
    uint64_t size;
    uint32_t swapped; // the size of each number, if their bytes are to be reversed
    const layout_step *inner;
    uint64_t count, stride[2];
};

// The variable or member that is being matched.
typedef struct subject {
    const char *path, *name;
    const plait_type *type; // as declared
    uint64_t *length;
} subject;

static bool is_struct(const plait_type *type) {
    return type->kind == PLAIT_TYPE_STRUCT;
}

static bool has_elements(const plait_type *type) {
    return type->kind == PLAIT_TYPE_VECTOR || type->kind == PLAIT_TYPE_MATRIX || type->kind == PLAIT_TYPE_ARRAY;
}

const plait_type *layout_runtime_array(const plait_type *type) {
    if (!type->runtime_sized) return NULL;
    return is_struct(type) ? type->members[type->count - 1]->type : type;
}

// The one type of number that it is made of; else PLAIT_SCALAR_NONE.
static plait_scalar only_scalar(const plait_type *type) {
    if (has_elements(type)) return only_scalar(type->element);
    if (!is_struct(type)) return type->scalar;
    plait_scalar first = only_scalar(type->members[0]->type);
    for (uint32_t i = 1; i < type->count; i++)
        if (only_scalar(type->members[i]->type) != first) return PLAIT_SCALAR_NONE;
    return first;
}

// Its bytes without the padding, and without the elements of a runtime-sized array.
static uint64_t packed_size(const plait_type *type) {
    if (has_elements(type)) return type->count * packed_size(type->element);
    if (!is_struct(type)) return type->size;
    uint64_t size = 0;
    for (uint32_t i = 0; i < type->count; i++) size += packed_size(type->members[i]->type);
    return size;
}

// Adds an axis for each level of arrays, columns and components, and gives the scalar or struct within them.
static const plait_type *peel(const plait_type *type, uint64_t length, npy_shape *shape) {
    for (; has_elements(type); type = type->element) {
        if (shape->rank == NPY_MAX_RANK)
            fail(
                "a type nests arrays deeper than NumPy's 64 dimensions. Fix: use a raw file for it, such as data.bin.");
        shape->sizes[shape->rank++] = type->runtime_sized ? length : type->count;
    }
    return type;
}

static uint64_t product(const npy_shape *shape, uint32_t first_axis) {
    uint64_t count = 1;
    for (uint32_t axis = first_axis; axis < shape->rank; axis++) count *= shape->sizes[axis];
    return count;
}

// Prints the dtype of a scalar or a struct, and gives its size. With `padded`, members are at WGSL's offsets.
static uint64_t print_dtype(FILE *stream, const plait_type *type, uint64_t length, bool padded) {
    if (!is_struct(type)) {
        fprintf(stream, "'<%c%" PRIu64 "'", scalar_describe(type->scalar)->kind, type->size);
        return type->size;
    }
    uint64_t size = 0;
    for (uint32_t i = 0; i < type->count; i++) {
        const plait_member *member = type->members[i];
        npy_shape shape = {0};
        fprintf(stream, "%s('%s', ", i ? ", " : "[", member->name);
        uint64_t item_size = print_dtype(stream, peel(member->type, length, &shape), length, padded);
        fprintf(stream, "%s%s)", shape.rank ? ", " : "", shape.rank ? npy_spell_shape(&shape) : "");
        size = member->offset + item_size * product(&shape, 0);
        uint64_t end = i + 1 < type->count ? type->members[i + 1]->offset : type->size;
        if (size >= end) continue;
        if (padded) fprintf(stream, ", ('', '|V%" PRIu64 "')", end - size);
        size = end;
    }
    fputc(']', stream);
    return size;
}

static const npy_field *find_field(const npy_items *items, const char *name) {
    const npy_field *field = items->fields;
    while (field && strcmp(field->name, name) != 0) field = field->next;
    return field;
}

// A struct of one member stands for that member, unless the array has a field for it.
static const plait_type *unwrap(const plait_type *type, const npy_items *items) {
    while (is_struct(type) && type->count == 1 && !find_field(items, type->members[0]->name))
        type = type->members[0]->type;
    return type;
}

npy_array layout_natural_array(const char *path, const plait_binding_info *variable, uint64_t length) {
    npy_shape shape = {0};
    text *descr = text_begin();
    const plait_type *item = peel(unwrap(variable->type, &(npy_items){0}), length, &shape);
    uint64_t item_size = print_dtype(descr->stream, item, length, true);
    if (item_size > INT32_MAX)
        fail("%s: '%s' is a struct of %" PRIu64
             " bytes, and NumPy's records end at 2 GiB. Fix: write it to a raw file, "
             "such as %s.bin.",
             path, variable->name, item_size, variable->name);
    return npy_describe(path, text_end(descr), &shape);
}

static layout_step *run_of(uint64_t size, const npy_items *items) {
    layout_step *step = keep(1, sizeof *step);
    *step = (layout_step){.size = size, .swapped = items->big_endian ? (uint32_t)items->item_size : 0};
    return step;
}

static bool is_one_run(const layout_step *step, uint64_t size) {
    return step && !step->inner && !step->next && !step->offset[ARRAY] && !step->offset[VARIABLE] && step->size == size;
}

static layout_step *repeat(layout_step *inner, uint64_t count, uint64_t array_stride, uint64_t variable_stride) {
    if (array_stride == variable_stride && is_one_run(inner, array_stride)) {
        inner->size *= count;
        return inner;
    }
    layout_step *step = keep(1, sizeof *step);
    *step = (layout_step){.inner = inner, .count = count, .stride = {array_stride, variable_stride}};
    return step;
}

// Puts a member's single step after `last`, or joins it to `last` where the two are one run. Gives the new last.
static layout_step *append(layout_step *last, layout_step *step, uint64_t array_offset, uint64_t variable_offset) {
    step->offset[ARRAY] = array_offset;
    step->offset[VARIABLE] = variable_offset;
    if (last->size && step->size && last->swapped == step->swapped &&
        last->offset[ARRAY] + last->size == array_offset && last->offset[VARIABLE] + last->size == variable_offset) {
        last->size += step->size;
        return last;
    }
    return last->next = step;
}

// One step for a value whose numbers follow each other in the array with no padding.
static layout_step *packed_step(const plait_type *type, const npy_items *items) {
    if (has_elements(type))
        return repeat(packed_step(type->element, items), type->count, packed_size(type->element), type->stride);
    if (!is_struct(type)) return run_of(type->size, items);
    layout_step head = {0};
    layout_step *last = &head;
    uint64_t offset = 0;
    for (uint32_t i = 0; i < type->count; i++) {
        last = append(last, packed_step(type->members[i]->type, items), offset, type->members[i]->offset);
        offset += packed_size(type->members[i]->type);
    }
    return repeat(head.next, 1, offset, type->size);
}

static _Noreturn void fail_match(const subject *target, const npy_items *items, const char *problem, const char *fix) {
    fail("%s: '%s' is %s, and the file gives it %s of shape %s%s. Fix: %s.", target->path, target->name,
         spell(target->type), items->fields ? "records" : npy_spell_dtype(items->kind, items->item_size),
         npy_spell_shape(&items->shape), problem, fix);
}

static const char *suggest_records(const plait_type *type) {
    text *fix = text_begin();
    fputs("save it with the dtype ", fix->stream);
    print_dtype(fix->stream, peel(type, 0, &(npy_shape){0}), 1, false);
    if (is_struct(type) && type->runtime_sized)
        fputs(", as one record whose last field is as long as you need", fix->stream);
    return text_end(fix);
}

static const char *suggest_shape(const plait_type *type) {
    npy_shape shape = {0};
    const plait_type *item = peel(type, 0, &shape);
    text *fix = text_begin();
    fputs("give it the shape (", fix->stream);
    for (uint32_t i = 0; i < shape.rank; i++)
        fprintf(fix->stream, "%s%s", i ? ", " : "", shape.sizes[i] ? format("%" PRIu64, shape.sizes[i]) : "N");
    if (is_struct(item))
        fprintf(fix->stream, "%s%" PRIu64, shape.rank ? ", " : "",
                packed_size(item) / scalar_describe(only_scalar(item))->size);
    fputs(shape.rank + is_struct(item) == 1 ? ",)" : ")", fix->stream);
    return text_end(fix);
}

static layout_step *match(const subject *target, const npy_items *items);

static layout_step *match_records(const subject *target, const plait_type *type, const npy_items *items) {
    npy_shape shape = {0};
    const plait_type *record = peel(type, 1, &shape);
    if (!is_struct(record)) fail_match(target, items, "", "save one of their fields, as in np.save(path, a['name'])");
    uint64_t count = product(&shape, 0);
    if (type->runtime_sized && type != record) {
        if (items->count % count)
            fail_match(target, items, format(", which is no whole number of elements of stride %" PRIu64, type->stride),
                       format("give it a multiple of %" PRIu64 " records", count));
        *target->length = items->count / count;
    } else if (items->count != count) {
        fail_match(target, items, "", format("give it %" PRIu64 " record%s", count, count == 1 ? "" : "s"));
    }
    layout_step head = {0};
    layout_step *last = &head;
    for (uint32_t i = 0; i < record->count; i++) {
        const plait_member *member = record->members[i];
        const npy_field *field = find_field(items, member->name);
        if (!field) fail_match(target, items, format(" with no field '%s'", member->name), suggest_records(type));
        subject inner = {target->path, format("%s.%s", target->name, member->name), member->type, target->length};
        last = append(last, match(&inner, &field->items), field->offset, member->offset);
    }
    return repeat(head.next, items->count, items->item_size, record->size);
}

// Whether the array's last axes hold `count` numbers. Where there are several, they must be the element's own, so that
// a transposed matrix does not pass.
static bool ends_in(const npy_shape *shape, uint64_t count, const plait_type *element) {
    npy_shape own = {0};
    bool is_free = is_struct(peel(element, 0, &own)) || (own.rank < 2 && element->kind != PLAIT_TYPE_VECTOR);
    for (uint32_t axis = shape->rank + 1; axis-- > 0;) {
        if (product(shape, axis) != count) continue;
        uint32_t rank = shape->rank - axis;
        return is_free || rank == 1 ||
               (rank == own.rank && memcmp(shape->sizes + axis, own.sizes, (rank - 1) * sizeof *own.sizes) == 0);
    }
    return false;
}

// How many of the array's numbers make one element: with its padding or without, as the shape shows.
static uint64_t numbers_per_element(const subject *target, const plait_type *type, const npy_items *items) {
    const plait_type *element = has_elements(type) ? type->element : type;
    uint64_t stride = has_elements(type) ? type->stride : type->size;
    uint64_t packed = packed_size(element) / items->item_size;
    uint64_t padded = stride / items->item_size;
    if (items->count == 0 || ends_in(&items->shape, packed, element)) return packed;
    if (ends_in(&items->shape, padded, element)) return padded;
    bool is_flat = items->shape.rank < 2;
    if (is_flat && items->count % padded == 0 && (packed == padded || items->count % packed)) return padded;
    if (!has_elements(type)) fail_match(target, items, "", suggest_shape(type));
    const char *problem = items->count % padded ? "which is no whole number of"
                          : !is_flat            ? "whose last axes are not"
                                                : "which may or may not hold the padding of";
    fail_match(target, items, format(", %s elements of stride %" PRIu64, problem, stride), suggest_shape(type));
}

// A struct that ends in a runtime-sized array can be plain numbers only if it has no padding to leave in doubt.
static layout_step *match_numbers_with_head(const subject *target, const plait_type *type, const npy_items *items) {
    const plait_type *tail = layout_runtime_array(type);
    uint64_t size = items->count * items->item_size;
    if (packed_size(type) != type->size || packed_size(tail->element) != tail->stride)
        fail_match(target, items, ", which do not show where its padding is", suggest_records(type));
    if (size < type->size || (size - type->size) % tail->stride)
        fail_match(
            target, items, "",
            format("give it %" PRIu64 " bytes and then whole elements of stride %" PRIu64, type->size, tail->stride));
    if (items->shape.rank > 1 && items->count &&
        !ends_in(&items->shape, tail->stride / items->item_size, tail->element))
        fail_match(target, items, ", whose last axes are not an element of its last array", "give it one axis");
    *target->length = (size - type->size) / tail->stride;
    return run_of(size, items);
}

static void require_dtype(const subject *target, plait_scalar scalar, const npy_items *items) {
    const scalar_info *wanted = scalar_describe(scalar);
    bool is_bf16 = scalar == PLAIT_BF16; // np.save writes the bfloat16 of ml_dtypes and JAX as void
    if (items->item_size == wanted->size && (items->kind == wanted->kind || (is_bf16 && items->kind == 'V'))) return;
    if (is_bf16)
        fail_match(target, items, ", where bf16, which NumPy lacks, needs its bits as uint16",
                   "save a.astype(ml_dtypes.bfloat16).view(np.uint16), or with NumPy alone, rounding toward zero, "
                   "(a.astype(np.float32).view(np.uint32) >> 16).astype(np.uint16)");
    const char *dtype = npy_spell_dtype(wanted->kind, wanted->size);
    fail_match(target, items, format(", where %s needs %s", plait_scalar_name(scalar), dtype),
               format("convert it with .astype(np.%s) before you save it", dtype));
}

static layout_step *match_numbers(const subject *target, const plait_type *type, const npy_items *items) {
    plait_scalar scalar = only_scalar(type);
    if (!scalar) fail_match(target, items, ", though its members differ in type", suggest_records(type));
    require_dtype(target, scalar, items);
    if (is_struct(type) && type->runtime_sized) return match_numbers_with_head(target, type, items);

    uint64_t numbers = numbers_per_element(target, type, items);
    uint64_t count = items->count / numbers;
    if (type->runtime_sized)
        *target->length = count;
    else if (count != (has_elements(type) ? type->count : 1))
        fail_match(target, items, "", suggest_shape(type));
    uint64_t array_stride = numbers * items->item_size;
    uint64_t stride = has_elements(type) ? type->stride : type->size;
    if (array_stride == stride) return run_of(count * stride, items);
    return repeat(packed_step(has_elements(type) ? type->element : type, items), count, array_stride, stride);
}

static layout_step *match(const subject *target, const npy_items *items) {
    return (items->fields ? match_records : match_numbers)(target, unwrap(target->type, items), items);
}

layout layout_match(const char *path, const plait_binding_info *variable, const npy_items *items) {
    layout plan = {0};
    const plait_type *type = variable->type;
    plan.steps = match(&(subject){path, variable->name, type, &plan.length}, items);
    uint64_t size = type->size + (type->runtime_sized ? plan.length * layout_runtime_array(type)->stride : 0);
    plan.is_direct = is_one_run(plan.steps, size) && !plan.steps->swapped && size == items->count * items->item_size;
    return plan;
}

static void move(const layout_step *step, uint8_t *to, const uint8_t *from, int to_side) {
    for (int from_side = !to_side; step; step = step->next) {
        uint8_t *target = to + step->offset[to_side];
        const uint8_t *origin = from + step->offset[from_side];
        for (uint64_t i = 0; i < step->count; i++)
            move(step->inner, target + i * step->stride[to_side], origin + i * step->stride[from_side], to_side);
        if (!step->swapped) memcpy(target, origin, step->size);
        // Sizes are powers of two, so flipping an index's low bits reverses each number.
        for (uint64_t i = 0; step->swapped && i < step->size; i++) target[i] = origin[i ^ (step->swapped - 1)];
    }
}

void layout_unpack(const layout *plan, uint8_t *variable, const uint8_t *array) {
    move(plan->steps, variable, array, VARIABLE);
}

void layout_pack(const layout *plan, uint8_t *array, const uint8_t *variable) {
    move(plan->steps, array, variable, ARRAY);
}
