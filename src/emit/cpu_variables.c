// Lays out the workgroup's variables and the private ones. Nothing outside sees these layouts, so each scalar gets a
// word however narrow it is, and the lanes' copies of a private word lie side by side.
#include "emit/cpu_writer.h"

enum { WORD = sizeof(uint32_t), CACHE_LINE = 64 };

void cpu_lay_out_variables(cpu_writer *writer) {
    const ir_kernel *kernel = writer->base.kernel;
    uint64_t *sizes = ARENA_NEW(writer->base.scratch, uint64_t, kernel->variables.count); // their bits together
    writer->variables = ARENA_NEW(writer->base.scratch, cpu_variable, kernel->variables.count);
    for (size_t i = 0; i < writer->all.count; i++) {
        const ir_inst *inst = writer->all.items[i];
        if (!ir_op_is_access(inst->op)) continue;
        const plait_type *type = ir_access_type(inst);
        sizes[inst->variable->index] |=
            WORD | (inst->op == IR_ZERO ? type->size | type->align : ir_scalars[type->scalar].size);
    }
    for (size_t i = 0; i < kernel->variables.count; i++) {
        const ir_variable *variable = kernel->variables.items[i];
        cpu_variable *placed = &writer->variables[i];
        placed->scale = 1;
        if (!sizes[i] || ir_is_binding(variable)) continue;
        bool is_private = variable->space == IR_SPACE_PRIVATE;
        uint64_t *total = is_private ? &writer->private_bytes : &writer->workgroup_bytes;
        uint64_t size = variable->type->size;
        placed->scale = (is_private ? writer->gang.lanes : 1) * WORD >> __builtin_ctzll(sizes[i]);
        placed->offset = ir_round_up(*total, size >= CACHE_LINE ? CACHE_LINE : sizeof(uint64_t));
        *total = placed->offset + ir_round_up(size, WORD) * placed->scale;
    }
}
