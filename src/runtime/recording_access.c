// Keeping the host's accesses to buffers right while a recording holds steps back.
//
// Such an access happens at once, and never in a replay. So it is refused if it should follow a step, and it makes the
// recording unfit for replays if those would change the bytes that it saw.
#include "base/text.h"
#include "runtime/recording.h"

static bool use_clashes(const recorded_use *use, const host_access *access, bool is_written) {
    return use->buffer && (use->written || is_written) &&
           blocks_overlap(use->buffer, use->offset, use->size, access->buffer, access->offset, access->size);
}

// The first step that writes the bytes, or if the host writes them, that uses them.
static const recorded_step *find_clash(const recording *list, const host_access *access, bool is_written) {
    for (size_t i = 0; i < list->steps.count; i++) {
        const recorded_step *step = &list->steps.items[i];
        for (uint32_t u = 0; u < step->use_count; u++) {
            if (use_clashes(&step->uses[u], access, is_written)) return step;
        }
    }
    return NULL;
}

static plait_status refuse_call(const char *call, const char *why) {
    return error_set(PLAIT_ERROR_ARGUMENT,
                     "%s: this thread is recording, and %s. Fix: end the recording and run it first.", call, why);
}

plait_status recording_check_unrecorded(const device_state *device, const char *call) {
    return recording_of_thread(device) ? refuse_call(call, "this call cannot be recorded") : PLAIT_OK;
}

typedef struct noting {
    recording *list;
    const host_access *access;
} noting;

static void push_access(void *context) {
    const noting *job = context;
    LIST_PUSH(&job->list->memory, &job->list->accesses, *job->access);
    job->access->buffer->references++;
}

// For a buffer that was made during the recording, and that the host may be filling.
static void note_given(recording *list, block *memory) {
    memory->starts_as = STARTS_AS_GIVEN;
    list->has_filled_buffers = true;
}

plait_status recording_note_access(const device_state *device, const host_access *access) {
    recording *list = recording_of_thread(device);
    if (!list) return PLAIT_OK;
    block *memory = access->buffer;
    bool is_written = access->kind == ACCESS_WRITE;
    if (memory->is_temporary || find_clash(list, access, is_written))
        return refuse_call(access->call, is_written ? "the steps that use this buffer have not run"
                                                    : "the steps that write this buffer have not run");
    if (access->kind == ACCESS_QUEUED_READ || memory->born_in != list->id)
        return attempt(push_access, &(noting){list, access});
    if (access->kind != ACCESS_READ) note_given(list, memory);
    return PLAIT_OK;
}

void recording_note_address(const device_state *device, block *memory) {
    recording *list = recording_of_thread(device);
    if (list && memory->born_in == list->id && memory->starts_as == STARTS_AS_ZEROS) note_given(list, memory);
}

static void find_unreplayable(void *context) {
    recording *list = context;
    for (size_t i = 0; !list->unreplayable && i < list->accesses.count; i++) {
        const host_access *access = &list->accesses.items[i];
        const recorded_step *writer = find_clash(list, access, false);
        if (access->kind == ACCESS_QUEUED_READ) {
            list->unreplayable = "a read was queued during the recording, and replays would not repeat it. Fix: queue "
                                 "the read after each replay.";
        } else if (writer) {
            list->unreplayable = text_of(
                &list->memory,
                "during the recording the host %s a buffer that step %u then writes, and replays would not repeat "
                "that. Fix: do it before the recording or between replays; a value that changes from replay to replay "
                "must stay in a buffer.",
                access->kind == ACCESS_READ ? "read" : "was lent", writer->number);
        }
    }
}

plait_status recording_settle_accesses(work_queue *queue, recording *list, bool will_replay) {
    plait_status status = will_replay ? attempt(find_unreplayable, list) : PLAIT_OK;
    if (status != PLAIT_OK)
        list->unreplayable = "the host had no memory to check the recording. Fix: free some, and record it again.";
    for (size_t i = 0; i < list->accesses.count; i++) block_release(queue, list->accesses.items[i].buffer);
    list->accesses.count = 0;
    return status;
}
