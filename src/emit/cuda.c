// The C dialect for CUDA: a workgroup is a block, and an invocation a thread.
#include <inttypes.h>
#include <math.h>

#include "emit/c_writer.h"
#include "ir/evaluate.h"
#include "ir/passes/pipeline.h"
#include "ir/passes/uniformity.h"

static const unsigned char prelude[] = {
#include "embedded/cuda.h.inc"
};

static const unsigned char subgroups_prelude[] = {
#include "embedded/cuda_subgroups.h.inc"
};

enum {
    MAX_STATIC_SHARED_BYTES = 48 << 10,
    SPARE_BYTES = 16, // of workgroup memory, where an atomic that is out of range goes
};

typedef struct cuda_writer {
    c_writer base;
    ir_uniformity uniformity; // where the kernel has barriers or subgroups
    bool barriers_are_uniform, warps_are_full;
} cuda_writer;

static bool shares_memory_in_place(const ir_signature *signature, const ir_slot *slot) {
    for (const ir_slot *other = signature->slots; other < signature->slots + signature->slot_count; other++) {
        if (slot->variable->written == other->variable->written) continue;
        if (slot->variable->written ? ir_slots_work_in_place(other, slot) : ir_slots_work_in_place(slot, other))
            return true;
    }
    return false;
}

static const ir_slot *slot_of(const c_writer *writer, const ir_variable *variable) {
    return ir_is_binding(variable) ? &writer->signature->slots[writer->signature->locations[variable->index]] : NULL;
}

// A vector of lanes up to 32 bits moves in one instruction, or for a vec3 in two. `through` is a function that loads.
static void move_lanes(c_writer *writer, const ir_inst *access, const char *address, const char *through) {
    const plait_type *type = ir_access_type(access);
    const char *scalar = c_stored_type(type->scalar);
    for (uint32_t first = 0, count = 0, lanes = ir_type_lanes(type); first < lanes; first += count) {
        uint32_t size = ir_scalars[type->scalar].size;
        count = size > 4 ? 1 : lanes - first == 3 ? 2 : lanes - first;
        const char *piece = count == 1 ? scalar : text_of(writer->scratch, "%sx%" PRIu32, scalar, count);
        const char *at = first ? text_of(writer->scratch, "%s + %" PRIu32, address, first * size) : address;
        text lanes_text = {.memory = writer->scratch};
        for (uint32_t i = 0; i < count; i++) {
            if (access->op == IR_STORE) {
                text_format(&lanes_text, "%s(%s)%s", i ? ", " : "", scalar,
                            c_value(writer, ir_access_data(access)[first + i]));
            } else {
                text_format(&lanes_text, " %s = lanes.%c;", c_value(writer, &access->results[first + i]), "xyzw"[i]);
            }
        }
        if (access->op == IR_STORE) {
            c_line(writer, "*(%s *)(%s) = %s{%s};", piece, at, piece, lanes_text.bytes);
        } else if (count == 1) {
            c_line(writer, "%s = %s((%s *)(%s));", c_value(writer, &access->results[first]), through, piece, at);
        } else {
            c_line(writer, "{ %s lanes = %s((%s *)(%s));%s }", piece, through, piece, at, lanes_text.bytes);
        }
    }
}

// A branch around an atomic keeps the loads of later rounds from being issued early, which made a histogram a third
// slower. An atomic that is out of range goes to a spare word instead.
static void write_workgroup_atomic(c_writer *writer, const ir_inst *access, const char *address) {
    const char *condition = c_value(writer, access->operands[0]);
    for (uint32_t i = 0; i < access->result_count; i++)
        c_line(writer, "%s;", c_definition(writer, &access->results[i]));
    c_write_access(writer, access, text_of(writer->scratch, "%s ? %s : spare", condition, address));
    for (uint32_t i = 0; i < access->result_count; i++)
        c_line(writer, "if (!%s) %s = %" PRIu32 ";", condition, c_value(writer, &access->results[i]), i);
}

static void write_access(c_writer *writer, const ir_inst *access) {
    const ir_variable *variable = access->variable;
    const ir_slot *slot = slot_of(writer, variable);
    const char *offset = c_offset(writer, access);
    const char *address = text_of(writer->scratch, "m%" PRIu32 " + %s", variable->index, offset);
    bool is_move = access->op == IR_LOAD || access->op == IR_STORE;
    if (variable->space == IR_SPACE_WORKGROUP && !is_move && !ir_is_constant(access->operands[0])) {
        write_workgroup_atomic(writer, access, address);
        return;
    }
    // The bindings' types may differ, from which the compiler would conclude that a load can move past this store.
    if (slot && access->op == IR_STORE && shares_memory_in_place(writer->signature, slot))
        c_line(writer, "asm volatile(\"\" ::: \"memory\");");
    c_begin_guard(writer, access);
    if (!is_move) {
        c_write_access(writer, access, address);
    } else if (slot && slot->value_offset) {
        const char *value = text_of(writer->scratch, "m%" PRIu32 "_value.bytes + %s", variable->index, offset);
        move_lanes(writer, access, value, "*");
        if (!variable->by_value) {
            c_line(writer, "if (m%" PRIu32 ") {", variable->index);
            move_lanes(writer, access, address, "__ldg");
            c_line(writer, "}");
        }
    } else {
        move_lanes(writer, access, address, "*");
    }
    c_end_guard(writer, access);
}

// The second form counts threads wherever they wait, so a barrier that some reach by another way cannot hang.
static void write_barrier(c_writer *writer, __attribute__((unused)) const ir_inst *barrier) {
    c_line(writer, ((cuda_writer *)writer)->barriers_are_uniform ? "__syncthreads();" : "__barrier_sync(0);");
}

static void write_subgroup_call(c_writer *writer, const ir_inst *call) {
    const cuda_writer *cuda = (cuda_writer *)writer;
    // Naming a lane that waits at a barrier instead would hang.
    bool takes_all = cuda->warps_are_full && cuda->barriers_are_uniform && ir_runs_together(&cuda->uniformity, call);
    const char *active = takes_all ? "~0u" : "__activemask()";
    const char *name = ir_ops[call->op].name, *x = c_value(writer, call->operands[0]);
    const char *result = c_definition(writer, call->results);
    c_line(writer, "const u32 active%" PRIu32 " = %s;", call->id, active);
    if (ir_op_combines(call->op)) {
        plait_scalar type = call->results->type;
        const char *cast = call->immediate == IR_MIN || call->immediate == IR_MAX ? c_signed_type(type) : c_type(type);
        const char *identity = c_value(writer, &(ir_value){.type = type, .bits = ir_identity(call->immediate, type)});
        c_line(writer, "%s = %s(by_%s(), active%" PRIu32 ", (%s)%s, (%s)%s, subgroup_lane);", result, name,
               ir_ops[call->immediate].name, call->id, cast, x, cast, identity);
    } else if (call->op == IR_SUBGROUP_SHUFFLE) {
        c_line(writer, "%s = %s(active%" PRIu32 ", %s, %s);", result, name, call->id, x,
               c_value(writer, call->operands[1]));
    } else {
        c_line(writer, "%s = %s(active%" PRIu32 ", %s);", result, name, call->id, x);
    }
    for (uint32_t i = 1; i < call->result_count; i++)
        c_line(writer, "%s = 0;", c_definition(writer, &call->results[i]));
}

// A sum with a constant that is not tiny is zero or at least a fraction of that constant's last place.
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

static const char *shortcut(c_writer *writer, const ir_inst *pure) {
    const ir_value *x = pure->operands[0];
    if (pure->op == IR_RSQRT && x->type == PLAIT_F32 && is_never_subnormal(x))
        return text_of(writer->scratch, "rsqrt_of_normal(%s)", c_value(writer, x));
    return pure->op == IR_PACK_HALF ? half_arithmetic(writer, x->definition) : NULL;
}

static const c_dialect dialect = {.shortcut = shortcut,
                                  .access = write_access,
                                  .barrier = write_barrier,
                                  .subgroup_call = write_subgroup_call,
                                  .return_statement = "return;"};

static void write_head(c_writer *writer, uint64_t threads) {
    const ir_signature *signature = writer->signature;
    if (signature->has_subgroups) c_line(writer, "%s", subgroups_prelude);
    c_line(writer, "template <int size> struct __align__(16) value { char bytes[size]; };\n");
    c_line(writer, "extern \"C\" __global__ void __launch_bounds__(%" PRIu64 ") " EMIT_ENTRY_NAME "(", threads);
    text_format(&writer->out,
                "    u32 groups_x, u32 groups_y, u32 groups_z, u32 first_x, u32 first_y, u32 first_z, u64");
    for (const ir_slot *slot = signature->slots; slot < signature->slots + signature->slot_count; slot++) {
        // Other threads' writes arrive at barriers and atomics, across which `restrict` would let accesses move.
        bool exclusive = !shares_memory_in_place(signature, slot) &&
                         !(slot->variable->written && (signature->has_barriers || signature->has_atomics));
        text_format(&writer->out, ",\n    char *%sm%" PRIu32 ", u32 m%" PRIu32 "_length, u32",
                    exclusive ? "__restrict__ " : "", slot->variable->index, slot->variable->index);
    }
    for (const ir_slot *slot = signature->slots; slot < signature->slots + signature->slot_count; slot++) {
        if (!slot->value_offset) continue;
        text_format(&writer->out, ",\n    const value<%" PRIu64 "> m%" PRIu32 "_value",
                    ir_round_up(slot->variable->type->size, 16), slot->variable->index);
    }
    c_line(writer, ") {");
}

static void write_ids(c_writer *writer, uint64_t threads) {
    const uint32_t *size = writer->kernel->workgroup_size;
    for (int axis = 0; axis < 3; axis++) {
        char name = "xyz"[axis];
        const char *local = size[axis] == 1 ? "0" : text_of(writer->scratch, "threadIdx.%c", name);
        c_line(writer, "const u32 local_%c = %s, group_%c = first_%c + blockIdx.%c;", name, local, name, name, name);
        c_line(writer, "const u32 global_%c = group_%c * %" PRIu32 " + local_%c;", name, name, size[axis], name);
        if (size[axis] > 1) c_line(writer, "__builtin_assume(local_%c < %" PRIu32 ");", name, size[axis]);
    }
    c_line(writer, "const u32 local_index = (local_z * %" PRIu32 " + local_y) * %" PRIu32 " + local_x;", size[1],
           size[0]);
    if (!writer->signature->has_subgroups) return;
    c_line(writer, "const u32 subgroup_size = 32, subgroup_lane = local_index %% 32, subgroup_id = local_index / 32;");
    c_line(writer, "const u32 subgroup_count = %" PRIu64 ";", (threads + 31) / 32);
}

// Gives the bytes that the launch must supply.
static uint32_t write_workgroup_memory(c_writer *writer, uint64_t threads) {
    uint64_t used = ir_round_up(writer->signature->workgroup_bytes, 16);
    if (!used) return 0;
    uint64_t bytes = used + (writer->signature->has_atomics ? SPARE_BYTES : 0);
    bool dynamic = bytes > MAX_STATIC_SHARED_BYTES;
    if (dynamic) c_line(writer, "extern __shared__ u32x4 workgroup[];");
    if (!dynamic) c_line(writer, "__shared__ u32x4 workgroup[%" PRIu64 "];", bytes / 16);
    c_declare_variables(writer, IR_SPACE_WORKGROUP, "(char *)workgroup");
    if (bytes > used) c_line(writer, "char *const spare = (char *)workgroup + %" PRIu64 ";", used);
    if (used / 16 <= threads) {
        c_line(writer, "if (local_index < %" PRIu64 ") workgroup[local_index] = u32x4{};", used / 16);
    } else {
        c_line(writer, "#pragma unroll 1");
        c_line(writer, "for (u32 i = local_index; i < %" PRIu64 "; i += %" PRIu64 ") workgroup[i] = u32x4{};",
               used / 16, threads);
    }
    c_line(writer, "__syncthreads();");
    return dynamic ? (uint32_t)bytes : 0;
}

static void study_flow(cuda_writer *cuda, uint64_t threads) {
    const c_writer *writer = &cuda->base;
    if (!writer->signature->has_barriers && !writer->signature->has_subgroups) return;
    cuda->uniformity = ir_find_uniformity(writer->scratch, writer->kernel);
    cuda->warps_are_full = threads % IR_SUBGROUP_LANES == 0;
    cuda->barriers_are_uniform = true;
    ir_inst_list all = ir_list_instructions(writer->scratch, writer->kernel);
    for (size_t i = 0; i < all.count; i++) {
        if (all.items[i]->op == IR_BARRIER)
            cuda->barriers_are_uniform &= ir_runs_together(&cuda->uniformity, all.items[i]);
    }
}

emitted emit_cuda(arena *memory, const ir_kernel *kernel, const ir_signature *signature) {
    arena *scratch = arena_child(memory);
    emitted result = {0};
    kernel = ir_coarsen_if_it_pays(scratch, ir_make_bounds_explicit(scratch, kernel), &result.groups_per_block);
    cuda_writer cuda = {.base = c_writer_begin(memory, scratch, &dialect, prelude, kernel, signature)};
    c_writer *writer = &cuda.base;
    uint64_t threads = (uint64_t)kernel->workgroup_size[0] * kernel->workgroup_size[1] * kernel->workgroup_size[2];
    study_flow(&cuda, threads);
    write_head(writer, threads);
    c_line(writer, "FOLLOW_EARLIER_KERNEL();");
    write_ids(writer, threads);
    result.dynamic_shared_bytes = write_workgroup_memory(writer, threads);
    if (signature->private_bytes) {
        c_line(writer, "value<%" PRIu64 "> memory = {};", ir_round_up(signature->private_bytes, 16));
        c_declare_variables(writer, IR_SPACE_PRIVATE, "memory.bytes");
    }
    c_write_body(writer);
    c_line(writer, "}");
    arena_release(scratch);
    result.source = writer->out.bytes;
    result.source_size = writer->out.size;
    return result;
}
