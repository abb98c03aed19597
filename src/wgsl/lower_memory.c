// Moving values between memory and loose scalars.
#include "wgsl/lowering.h"

const wgsl_value *wgsl_place(wgsl_lowering *lowering, const wgsl_type *type, ir_place place) {
    struct placed {
        wgsl_value value;
        ir_place place;
    } *both = ARENA_NEW(lowering->module->memory, struct placed, 1);
    *both = (struct placed){{.type = type, .form = FORM_PLACE, .place = &both->place}, place};
    return &both->value;
}

const wgsl_value *wgsl_private(wgsl_lowering *lowering, ir_variable **home, const wgsl_symbol *name,
                               const wgsl_type *type, wgsl_position at) {
    // Sharing saves memory. Scalars and vectors end up in none, and are easier for the passes to follow apart.
    if (!*home || type->kind <= TYPE_VECTOR) {
        wgsl_spend(lowering->module, at, name ? name->size / 8 : 0);
        *home = ir_declare(&lowering->builder, name ? name->text : "temporary", IR_SPACE_PRIVATE,
                           wgsl_layout(lowering->module, type, at));
    }
    return wgsl_place(lowering, type, ir_place_of(*home));
}

const wgsl_value *wgsl_place_part(wgsl_lowering *lowering, const wgsl_value *whole, ir_value *index) {
    wgsl_spend(lowering->module, lowering->at, whole->place->depth / 4);
    return wgsl_place(lowering, wgsl_child(whole->type, index->bits),
                      ir_place_element(&lowering->builder, *whole->place, index));
}

static const wgsl_value *nth_part(wgsl_lowering *lowering, const wgsl_value *whole, uint32_t index) {
    return wgsl_place_part(lowering, whole, ir_u32(&lowering->builder, index));
}

const wgsl_value *wgsl_fetch(wgsl_lowering *lowering, const wgsl_value *value) {
    const wgsl_type *type = value->type;
    if (value->form != FORM_PLACE || type->scalar_count > WGSL_MAX_LOOSE_SCALARS) return value;
    wgsl_value *loose = wgsl_new_value(lowering->module, wgsl_widened(lowering->module, type));
    if (type->kind <= TYPE_VECTOR) {
        ir_load(&lowering->builder, *value->place, loose->lanes);
        return loose;
    }
    for (uint32_t i = 0; i < type->count; i++) {
        const wgsl_value *part = nth_part(lowering, value, i);
        if (type->lanes)
            ir_load(&lowering->builder, *part->place, loose->lanes + (size_t)i * type->rows);
        else
            loose->parts[i] = wgsl_fetch(lowering, part);
    }
    return loose;
}

// The IR zeroes private memory alone, so elsewhere a loop stores the zeros.
static void store_zero_elements(wgsl_lowering *lowering, const wgsl_value *array) {
    ir_builder *builder = &lowering->builder;
    ir_counted_loop loop = ir_begin_counted_loop(builder, array->type->count);
    wgsl_store(lowering, wgsl_place_part(lowering, array, loop.index),
               wgsl_zero(lowering->module, array->type->element));
    ir_end_counted_loop(builder, loop);
}

void wgsl_store(wgsl_lowering *lowering, const wgsl_value *place, const wgsl_value *value) {
    const wgsl_type *type = value->type;
    if (value->form == FORM_PLACE) {
        ir_copy(&lowering->builder, *place->place, *value->place);
    } else if (type->kind <= TYPE_VECTOR) {
        ir_store(&lowering->builder, *place->place, value->lanes);
    } else if (value->form == FORM_ZERO && place->place->variable->space == IR_SPACE_PRIVATE) {
        ir_zero(&lowering->builder, *place->place);
    } else if (value->form == FORM_ZERO && type->kind == TYPE_ARRAY) {
        store_zero_elements(lowering, place);
    } else {
        for (uint32_t i = 0; i < type->count; i++)
            wgsl_store(lowering, nth_part(lowering, place, i), wgsl_part(lowering->module, value, i));
    }
}
