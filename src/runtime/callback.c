// Queuing native work that a caller's function adds.
#include "plait/native.h"
#include "runtime/arguments.h"
#include "runtime/buffer.h"
#include "runtime/deadline.h"
#include "runtime/recording.h"

static plait_status find_uses(work_queue *queue, const plait_callback_binding *bindings, uint32_t count,
                              recorded_use *out_uses) {
    for (uint32_t i = 0; i < count; i++) {
        const plait_callback_binding *given = &bindings[i];
        plait_range range = given->range.given ? given->range : plait_bytes(0, 0);
        block *memory = NULL;
        plait_status status =
            buffer_find_range(queue, "a callback's binding", given->buffer, range.offset, range.size, &memory);
        if (status != PLAIT_OK) return status;
        INVARIANT(memory);
        out_uses[i] = (recorded_use){memory, range.offset, given->range.given ? range.size : memory->size,
                                     .written = given->written};
    }
    return PLAIT_OK;
}

static plait_status dispatch_callback(work_queue *queue, const plait_callback_desc *desc) {
    recorded_use uses[IR_MAX_BINDINGS];
    uint32_t count = (uint32_t)desc->binding_count;
    plait_status status = queue_make_room(queue, NO_DEADLINE);
    if (status == PLAIT_OK) status = find_uses(queue, desc->bindings, count, uses);
    if (status != PLAIT_OK) return status;
    plait_native_memory memory[IR_MAX_BINDINGS];
    command work = {.kind = COMMAND_CALLBACK,
                    .callback = desc->callback,
                    .host = desc->user,
                    .arguments_size = count * sizeof *memory};
    if (recording_of_thread(queue->device)) return record_command(queue, &work, uses, count);
    for (uint32_t i = 0; i < count; i++)
        memory[i] = native_memory(block_address(uses[i].buffer, uses[i].offset), uses[i].size);
    work.memory = memory;
    return queue_submit(queue, &work);
}

plait_status plait_dispatch_callback(plait_device *device, const plait_callback_desc *desc) {
    REQUIRE(desc);
    REQUIRE(desc->callback);
    if (desc->binding_count) REQUIRE(desc->bindings);
    if (RESERVED_IS_SET(desc)) return refuse_reserved("plait_callback_desc");
    if (desc->binding_count > IR_MAX_BINDINGS)
        return error_set(PLAIT_ERROR_LIMIT,
                         "a callback is past the limit of %d bindings. Fix: bind fewer, larger ranges.",
                         IR_MAX_BINDINGS);
    for (size_t i = 0; i < desc->binding_count; i++) {
        if (RESERVED_IS_SET(&desc->bindings[i])) return refuse_reserved("plait_callback_binding");
    }
    work_queue *queue;
    plait_status status = device_enter(device, &queue);
    return status == PLAIT_OK ? device_leave(queue, dispatch_callback(queue, desc)) : status;
}
