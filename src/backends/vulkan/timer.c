// Timers: pages of timestamp queries, writing one, and the time between two.
#include "backends/vulkan/timer.h"

#include "base/memory.h"

enum { TIMERS_PER_PAGE = 256 };

typedef struct timer_page {
    struct timer_page *next;
    vk_QueryPool pool;
    device_memory ticks;
    vulkan_event timers[TIMERS_PER_PAGE];
} timer_page;

static void destroy_page(vulkan_device *device, timer_page *page) {
    device->vk.DestroyQueryPool(device->handle, page->pool, NULL);
    vulkan_release(device, &page->ticks);
    host_free(page);
}

// Gives the page's first timer, and makes the others spare.
static plait_status add_page(vulkan_device *device, vulkan_event **out_timer) {
    timer_page *page = host_allocate(sizeof *page);
    if (!page) return error_host_memory(sizeof *page);
    vk_QueryPoolCreateInfo info = {vk_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO, .queryType = vk_QUERY_TYPE_TIMESTAMP,
                                   .queryCount = TIMERS_PER_PAGE};
    plait_status status =
        vulkan_check(device, device->vk.CreateQueryPool(device->handle, &info, NULL, &page->pool), "create timers");
    if (status != PLAIT_OK) page->pool = NULL;
    if (status == PLAIT_OK)
        status = vulkan_allocate(device, USE_MAPPED, TIMERS_PER_PAGE * sizeof(uint64_t), &page->ticks);
    if (status != PLAIT_OK) return destroy_page(device, page), status;
    pthread_mutex_lock(&device->lock);
    for (uint32_t i = TIMERS_PER_PAGE; i-- > 0;) {
        page->timers[i] = (vulkan_event){.slot = {page->pool, i, page->ticks.address + i * sizeof(uint64_t)},
                                         .ticks = (const uint64_t *)page->ticks.host + i,
                                         .next_spare = device->spare_timers};
        if (i) device->spare_timers = &page->timers[i];
    }
    page->next = device->timer_pages;
    device->timer_pages = page;
    pthread_mutex_unlock(&device->lock);
    *out_timer = page->timers;
    return PLAIT_OK;
}

plait_status vulkan_timer_create(backend_device *opened, backend_event **out_event) {
    vulkan_device *device = opened;
    pthread_mutex_lock(&device->lock);
    vulkan_event *timer = device->spare_timers;
    if (timer) device->spare_timers = timer->next_spare;
    pthread_mutex_unlock(&device->lock);
    plait_status status = timer ? PLAIT_OK : add_page(device, &timer);
    *out_event = timer;
    return status;
}

void vulkan_timer_release(vulkan_device *device, vulkan_event *timer) {
    pthread_mutex_lock(&device->lock);
    timer->point = (stream_point){0};
    timer->next_spare = device->spare_timers;
    device->spare_timers = timer;
    pthread_mutex_unlock(&device->lock);
}

void vulkan_timers_destroy(vulkan_device *device) {
    for (timer_page *page; (page = device->timer_pages); destroy_page(device, page)) device->timer_pages = page->next;
}

plait_status vulkan_timer_write(vulkan_stream *stream, const vulkan_event *timer) {
    open_batch *open = &stream->open;
    if (open->timer_count == MAX_BATCH_TIMERS) vulkan_batch_flush(stream, NULL);
    plait_status status = vulkan_batch_begin_command(stream, stream->home, 0);
    if (status != PLAIT_OK) return status;
    const vk_device_calls *vk = &stream->device->vk;
    vk->CmdResetQueryPool(open->encoder.commands, timer->slot.pool, timer->slot.query, 1);
    vk->CmdWriteTimestamp(open->encoder.commands, vk_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, timer->slot.pool,
                          timer->slot.query);
    open->timers[open->timer_count++] = timer->slot;
    return PLAIT_OK;
}

// The counter may have as few as 36 bits, and wrap. A difference past half of its range counts as negative.
plait_status vulkan_timer_elapsed(backend_device *opened, backend_event *from, backend_event *to, uint64_t *out_ns) {
    const vulkan_adapter *adapter = ((vulkan_device *)opened)->adapter;
    uint64_t mask = UINT64_MAX >> (64 - adapter->timestamp_bits);
    uint64_t ticks = (*((const vulkan_event *)to)->ticks - *((const vulkan_event *)from)->ticks) & mask;
    *out_ns = ticks > mask / 2 ? 0 : (uint64_t)((double)ticks * adapter->ns_per_tick);
    return PLAIT_OK;
}
