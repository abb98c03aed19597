// Atomics, a lane at a time. One thread runs a whole workgroup, so only those on storage take a lock.
#include "emit/cpu_place.h"

static const char *type_of(const ir_inst *atomic) {
    plait_scalar scalar = ir_access_type(atomic)->scalar;
    return atomic->op == IR_ATOMIC_MIN || atomic->op == IR_ATOMIC_MAX ? c_signed_type(scalar) : c_type(scalar);
}

// The loop over one part's lanes. Lanes are picked from copies, so that the values themselves can stay in registers.
static void write_lanes(cpu_writer *writer, const cpu_place *at, const char *manner, const char *address) {
    const ir_inst *atomic = at->access;
    text call = {.memory = writer->base.scratch};
    text_format(&call, "%s%s%s(%s", atomic->result_count ? "old_#[lane] = " : "", manner, ir_ops[atomic->op].name,
                address);
    for (uint32_t i = 0; i < ir_ops[atomic->op].operands; i++) {
        const ir_value *given = ir_access_data(atomic)[i];
        text_format(&call, ", (%s)%s", type_of(atomic),
                    cpu_is_uniform(writer, given) ? c_value(&writer->base, given) : TEXT(writer, "given%u_#[lane]", i));
    }
    cpu_lines(writer, "FOR_ACTIVE(%s, %s));", at->mask, call.bytes);
}

// The lanes take their turns on a copy, which then replaces the original if that is still as it was.
static void write_on_one_address(cpu_writer *writer, const cpu_place *at) {
    const char *type = type_of(at->access);
    LINE(writer, "if (!none(%s)) {", cpu_joined(writer, at->mask, " | "));
    LINE(writer, "%s *const shared = (%s *)(%s), seen = atomic_load(shared), copy;", type, type, at->start);
    LINE(writer, "do {");
    LINE(writer, "copy = seen;");
    write_lanes(writer, at, "plain_", "&copy");
    LINE(writer, "} while (!publish(shared, &seen, &copy));");
    LINE(writer, "}");
}

void cpu_write_atomic(cpu_writer *writer, const ir_inst *atomic) {
    cpu_place at = cpu_locate(writer, atomic);
    const char *vector = cpu_type(writer, ir_access_type(atomic)->scalar);
    bool is_own = atomic->variable->space == IR_SPACE_WORKGROUP;
    for (uint32_t i = 0; i < atomic->result_count; i++) {
        if (!writer->base.in_frame[atomic->results[i].id])
            cpu_lines(writer, "%s;", cpu_definition(writer, &atomic->results[i]));
    }
    LINE(writer, "{");
    if (atomic->result_count) cpu_lines(writer, "%s old_# = {0};", vector);
    for (uint32_t i = 0; i < ir_ops[atomic->op].operands; i++)
        cpu_lines(writer, "%s given%u_# = %s;", vector, i, cpu_vector(writer, ir_access_data(atomic)[i]));
    if (!is_own && atomic->result_count && !cpu_follow_path(writer, atomic).count) {
        write_on_one_address(writer, &at);
    } else {
        cpu_lines(writer, "vi32 words_# = %s;", at.words);
        write_lanes(writer, &at, is_own ? "plain_" : "",
                    TEXT(writer, "(%s *)(%s + words_#[lane] * 4ll)", type_of(atomic), at.start));
    }
    if (atomic->result_count) cpu_lines(writer, "%s = old_#;", cpu_name(writer, atomic->results));
    if (atomic->op == IR_ATOMIC_COMPARE_EXCHANGE) {
        cpu_lines(writer, "%s = %s | ~%s;", cpu_name(writer, &atomic->results[1]),
                  cpu_operation(writer, IR_EQ, atomic->results->type, "old_#", "given0_#"), at.mask);
    }
    LINE(writer, "}");
}
