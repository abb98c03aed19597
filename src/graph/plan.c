// Making plans, and keeping them by their outlines.
#include "graph/plan.h"

#include <string.h>

#include "base/memory.h"
#include "graph/playback.h"

typedef struct planning {
    device_state *device;
    arena *scratch;
    const survey *seen;
    cache_key key; // of the plan, and then of each fused kernel in turn
    plan *made;
    const launch_group *fused;
    const ir_footprint **footprints; // its items'
} planning;

static void write_plan_key(void *context) {
    planning *job = context;
    job->key = survey_key(job->scratch, job->seen);
}

static void make_schedule(void *context) {
    planning *job = context;
    plan *made = job->made;
    made->entry.key = job->key;
    made->entry.key.bytes = arena_copy(&made->memory, job->key.bytes, job->key.size);
    made->order = schedule_create(&made->memory, &job->seen->shape,
                                  (fusion_target){job->device->info.limits.max_bindings, !job->device->host});
    made->programs = ARENA_NEW(&made->memory, program *, made->order.nodes.count);
    made->entry.bytes = made->memory.bytes;
}

static void write_fusion_key(void *context) {
    planning *job = context;
    const fusion *recipe = &job->fused->recipe;
    text key = {.memory = job->scratch};
    text_format(&key, "fused %zu ", recipe->steps.count);
    job->footprints = ARENA_NEW(job->scratch, const ir_footprint *, recipe->steps.count);
    for (size_t i = 0; i < recipe->steps.count; i++) {
        uint32_t item = job->fused->items.items[i];
        job->footprints[i] = job->seen->shape.footprints.items[item];
        text_append(&key, &job->seen->shape.items.items[item].program, sizeof(uint64_t));
    }
    text_append(&key, &recipe->shape, sizeof recipe->shape);
    text_append(&key, recipe->steps.items, recipe->steps.count * sizeof(fused_step));
    if (recipe->uses.count) text_append(&key, recipe->uses.items, recipe->uses.count * sizeof(fused_use));
    if (recipe->slots.count) text_append(&key, recipe->slots.items, recipe->slots.count * sizeof(fused_slot));
    job->key = cache_key_of(key.bytes, key.size);
}

static const ir_kernel *make_fused_kernel(arena *memory, const void *context) {
    const planning *job = context;
    return fuse(memory, &job->fused->recipe, job->footprints);
}

static plait_status find_programs(planning *job) {
    const schedule *order = &job->made->order;
    for (size_t i = 0; i < order->nodes.count; i++) {
        const node *work = &order->nodes.items[i];
        program **found = &job->made->programs[i];
        if (work->fused) {
            job->fused = work->fused;
            plait_status status = attempt(write_fusion_key, job);
            program_origin origin = {"a fusion of recorded steps", job->key, .make = make_fused_kernel, .context = job};
            if (status == PLAIT_OK) status = kernel_find_or_compile(job->device, &origin, found);
            if (status != PLAIT_OK) return status;
        } else if (work->item != NONE && job->seen->shape.items.items[work->item].program) {
            *found = step_of(job->seen, work->item)->kernel->compiled;
            (*found)->references++;
        }
    }
    return PLAIT_OK;
}

static void release_entry(cache_entry *entry, void *device) {
    plan_release(device, (plan *)entry);
}

// Another thread may have made the same plan meanwhile; then this one is its holder's alone.
static plait_status make_plan(planning *job) {
    device_state *device = job->device;
    job->made = host_allocate(sizeof *job->made);
    if (!job->made) return error_host_memory(sizeof *job->made);
    job->made->references = 1;
    device_unlock(device);
    plait_status status = attempt(make_schedule, job);
    device_lock(device);
    if (status == PLAIT_OK) status = find_programs(job);
    if (status != PLAIT_OK || cache_peek(&device->plan_cache, job->made->entry.key)) return status;
    job->made->references++;
    device->plan_cache.evict = release_entry;
    cache_insert(&device->plan_cache, &job->made->entry);
    return PLAIT_OK;
}

plait_status plan_acquire(work_queue *queue, arena *scratch, const survey *seen, plan *earlier, plan **out_plan) {
    planning job = {queue->device, scratch, .seen = seen};
    plait_status status = attempt(write_plan_key, &job);
    bool is_unchanged = earlier && earlier->entry.key.size == job.key.size &&
                        memcmp(earlier->entry.key.bytes, job.key.bytes, job.key.size) == 0;
    *out_plan = is_unchanged         ? earlier
                : status == PLAIT_OK ? (plan *)cache_find(&queue->device->plan_cache, job.key)
                                     : NULL;
    if (*out_plan) (*out_plan)->references++;
    if (*out_plan || status != PLAIT_OK) return status;
    status = make_plan(&job);
    if (status == PLAIT_OK) *out_plan = job.made;
    if (status != PLAIT_OK) plan_release(queue->device, job.made);
    return status;
}

void plan_release(device_state *device, plan *shared) {
    if (!shared || --shared->references) return;
    playback_free(device, shared->spare);
    for (size_t i = 0; shared->programs && i < shared->order.nodes.count; i++)
        program_release(device->queues, shared->programs[i]);
    arena_release(&shared->memory);
    host_free(shared);
}
