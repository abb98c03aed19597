// The C dialect for a CPU: loops over workgroups and their invocations. At a barrier an invocation notes where it is
// and gives way to the next; once all have had their turn, the loop over them starts again. So nothing switches
// stacks, and a barrier that only some invocations reach cannot hang.
#include <inttypes.h>

#include "emit/c_writer.h"
#include "ir/passes/pipeline.h"

static const unsigned char prelude[] = {
#include "embedded/cpu.h.inc"
};

enum { FINISHED = 1, FIRST_RESUME_POINT = 2 }; // what a frame's `resume` holds besides 0, the start

// Finds the values that are defined before a barrier and used after it. The code is cut into stretches at each barrier,
// and at the top of each loop that holds one; a value that is used outside its own stretch needs a place in the frame.
typedef struct frame_planner {
    bool *in_frame;
    uint32_t *stretches; // by value id
    uint32_t stretch;
    LIST(const ir_value *) members;
    LIST(uint32_t) barriers; // their ids, rising
    size_t passed;           // how many of them
    arena *scratch;
} frame_planner;

static void define_values(frame_planner *planner, const ir_value *values, uint32_t count) {
    for (uint32_t i = 0; i < count; i++) planner->stretches[values[i].id] = planner->stretch;
}

static void plan_frame(frame_planner *planner, const ir_region *region) {
    for (const ir_inst *inst = region->first; inst; inst = inst->next) {
        for (uint32_t i = 0; i < inst->operand_count; i++) {
            const ir_value *used = inst->operands[i];
            if (ir_is_constant(used) || planner->in_frame[used->id] || planner->stretches[used->id] == planner->stretch)
                continue;
            planner->in_frame[used->id] = true;
            LIST_PUSH(planner->scratch, &planner->members, used);
        }
        bool holds_barrier =
            planner->passed < planner->barriers.count && planner->barriers.items[planner->passed] <= ir_last_id(inst);
        if (holds_barrier && (inst->op == IR_BARRIER || inst->op == IR_LOOP)) planner->stretch++;
        if (inst->op == IR_BARRIER) planner->passed++;
        if (inst->op == IR_LOOP) define_values(planner, inst->construct->parameters, inst->operand_count);
        for (uint32_t i = 0; i < ir_region_count(inst); i++) plan_frame(planner, &inst->construct->regions[i]);
        define_values(planner, inst->results, inst->result_count);
    }
}

// Private variables are in the frame too, in scratch memory, so that no size of theirs can overflow a stack.
// Gives a size that the frame does not exceed.
static uint64_t write_frame(c_writer *writer, frame_planner *planner) {
    const ir_kernel *kernel = writer->kernel;
    *planner = (frame_planner){.in_frame = ARENA_NEW(writer->scratch, bool, kernel->value_count),
                               .stretches = ARENA_NEW(writer->scratch, uint32_t, kernel->value_count),
                               .scratch = writer->scratch};
    ir_inst_list all = ir_list_instructions(writer->scratch, kernel);
    for (size_t i = 0; i < all.count; i++) {
        if (all.items[i]->op == IR_BARRIER) LIST_PUSH(writer->scratch, &planner->barriers, all.items[i]->id);
    }
    plan_frame(planner, &kernel->body);
    writer->in_frame = planner->in_frame;

    uint64_t private_bytes = ir_round_up(writer->signature->private_bytes, 8);
    c_line(writer, "struct frame {");
    if (private_bytes) c_line(writer, "_Alignas(8) char memory[%" PRIu64 "];", private_bytes);
    c_line(writer, "u32 resume;");
    for (size_t i = 0; i < planner->members.count; i++)
        c_line(writer, "%s v%" PRIu32 ";", c_type(planner->members.items[i]->type), planner->members.items[i]->id);
    c_line(writer, "};\n");
    return private_bytes + 8 * (1 + planner->members.count);
}

static void write_access(c_writer *writer, const ir_inst *access) {
    c_begin_guard(writer, access);
    c_write_access(writer, access,
                   text_of(writer->scratch, "m%" PRIu32 " + %s", access->variable->index, c_offset(writer, access)));
    c_end_guard(writer, access);
}

static void write_barrier(c_writer *writer, const ir_inst *barrier) {
    c_line(writer, "frame->resume = %" PRIu32 ";", FIRST_RESUME_POINT + barrier->id);
    c_line(writer, "waiting = true;");
    c_line(writer, "goto next_invocation;");
    c_line(writer, "resume%" PRIu32 ":;", barrier->id);
}

static const c_dialect dialect = {.access = write_access,
                                  .barrier = write_barrier,
                                  .return_statement = "goto next_invocation;",
                                  .loop_start = "if (atomic_load(cancel)) return;"};

static void write_bindings(c_writer *writer) {
    for (uint32_t i = 0; i < writer->signature->slot_count; i++) {
        const ir_slot *slot = &writer->signature->slots[i];
        uint32_t index = slot->variable->index;
        const char *value =
            slot->value_offset ? text_of(writer->scratch, " ?: (char *)given + %" PRIu32, slot->value_offset) : "";
        c_line(writer, "char *const m%" PRIu32 " = given->slots[%" PRIu32 "].address%s;", index, i, value);
        if (slot->variable->type->runtime_sized)
            c_line(writer, "const u32 m%" PRIu32 "_length = given->slots[%" PRIu32 "].length;", index, i);
    }
    c_line(writer, "const u32 groups_x = given->groups[0], groups_y = given->groups[1], groups_z = given->groups[2];");
}

static void write_invocation(c_writer *writer, const frame_planner *planner) {
    const uint32_t *size = writer->kernel->workgroup_size;
    for (int axis = 2; axis >= 0; axis--) {
        char name = "xyz"[axis];
        c_line(writer, "for (u32 local_%c = 0; local_%c < %" PRIu32 "; local_%c++) {", name, name, size[axis], name);
        c_line(writer, "const u32 global_%c = group_%c * %" PRIu32 " + local_%c;", name, name, size[axis], name);
    }
    c_line(writer, "const u32 local_index = (local_z * %" PRIu32 " + local_y) * %" PRIu32 " + local_x;", size[1],
           size[0]);
    c_line(writer, "struct frame *const frame = frames%s;", planner->barriers.count ? " + local_index" : "");
    c_declare_variables(writer, IR_SPACE_PRIVATE, "frame->memory");
    if (planner->barriers.count) {
        c_line(writer, "const u32 resume = started ? frame->resume : 0;");
        c_line(writer, "frame->resume = %d;", FINISHED);
        c_line(writer, "switch (resume) {");
        c_line(writer, "case %d: continue;", FINISHED);
        for (size_t i = 0; i < planner->barriers.count; i++) {
            uint32_t id = planner->barriers.items[i];
            c_line(writer, "case %" PRIu32 ": goto resume%" PRIu32 ";", FIRST_RESUME_POINT + id, id);
        }
        c_line(writer, "}");
    }
    if (writer->signature->private_bytes) c_line(writer, "MATH(memset)(frame->memory, 0, sizeof frame->memory);");
    c_write_body(writer);
    c_line(writer, "next_invocation:;");
}

emitted emit_c(arena *memory, const ir_kernel *kernel, const ir_signature *signature) {
    arena *scratch = arena_child(memory);
    kernel = ir_make_bounds_explicit(scratch, kernel);
    c_writer writer = c_writer_begin(memory, scratch, &dialect, prelude, kernel, signature);
    frame_planner planner;
    uint64_t frame_bytes = write_frame(&writer, &planner);
    uint64_t workgroup_bytes = ir_round_up(signature->workgroup_bytes, 64);
    const uint32_t *size = kernel->workgroup_size;
    uint64_t frame_count = planner.barriers.count ? (uint64_t)size[0] * size[1] * size[2] : 1;

    c_line(&writer, "__attribute__((visibility(\"default\")))");
    c_line(&writer, "void " EMIT_ENTRY_NAME "(const arguments *given, char *restrict scratch, const int *cancel, "
                    "u32 group_x, u32 group_y, u32 group_z, u32 count) {");
    write_bindings(&writer);
    c_declare_variables(&writer, IR_SPACE_WORKGROUP, "scratch");
    c_line(&writer, "struct frame *const frames = (struct frame *)(scratch + %" PRIu64 ");", workgroup_bytes);
    c_line(&writer, "for (; count && !atomic_load(cancel); count--, group_x++) {");
    if (workgroup_bytes) c_line(&writer, "MATH(memset)(scratch, 0, %" PRIu64 ");", workgroup_bytes);
    if (planner.barriers.count) {
        c_line(&writer, "for (bool started = false, waiting = true; waiting; started = true) {");
        c_line(&writer, "waiting = false;");
    }
    write_invocation(&writer, &planner);
    while (writer.indent) c_line(&writer, "}");
    arena_release(scratch);
    return (emitted){.source = writer.out.bytes,
                     .source_size = writer.out.size,
                     .scratch_bytes = workgroup_bytes + frame_count * frame_bytes};
}
