// A device's and a kernel's counters, as dicts with the names of plait/stats.h.
#include "core.h"

typedef struct counter {
    const char *name;
    size_t offset;
    const struct counter *members; // of a struct of counters
} counter;

#define COUNTER(type, name, ...)                                                                                       \
    { #name, .offset = offsetof(type, name), __VA_ARGS__ }
#define OF_CACHE(name) COUNTER(plait_cache_stats, name)
#define NUMBER(name) COUNTER(plait_stats, name)
#define CACHE(name) COUNTER(plait_stats, name, cache_counters)

static const counter cache_counters[] = {
    OF_CACHE(entries), OF_CACHE(capacity), OF_CACHE(bytes),     OF_CACHE(byte_capacity),
    OF_CACHE(hits),    OF_CACHE(misses),   OF_CACHE(evictions), {0}};

static const counter device_counters[] = {
    NUMBER(launches),         NUMBER(compiles),       NUMBER(waits),       NUMBER(bytes_uploaded),
    NUMBER(bytes_downloaded), NUMBER(overlap_copies), NUMBER(buffers),     NUMBER(buffer_bytes),
    NUMBER(kernels),          NUMBER(events),         NUMBER(tickets),     NUMBER(graphs),
    NUMBER(host_allocations), CACHE(kernel_cache),    CACHE(disk_cache),   CACHE(plan_cache),
    CACHE(buffer_pool),       CACHE(stream_pool),     CACHE(event_pool),   CACHE(bind_group_cache),
    NUMBER(bind_group_links), CACHE(staging_pool),    NUMBER(submissions), {0},
};

static const counter kernel_counters[] = {
    COUNTER(plait_kernel_stats, bind_group_hits), COUNTER(plait_kernel_stats, bind_group_misses), {0}};

static PyObject *dict_of(const void *stats, const counter *counters) {
    PyObject *dict = PyDict_New();
    for (const counter *each = counters; dict && each->name; each++) {
        const void *at = (const char *)stats + each->offset;
        PyObject *value =
            each->members ? dict_of(at, each->members) : PyLong_FromUnsignedLongLong(*(const uint64_t *)at);
        if (!value || PyDict_SetItemString(dict, each->name, value) < 0) Py_CLEAR(dict);
        Py_XDECREF(value);
    }
    return dict;
}

FUNCTION(device_stats) {
    queue_object *queue;
    plait_stats stats;
    PARSE("O&", as_queue, &queue);
    return CALL(plait_device_get_stats(queue->device, &stats)) ? dict_of(&stats, device_counters) : NULL;
}

FUNCTION(kernel_stats) {
    handle_object *kernel;
    plait_kernel_stats stats;
    PARSE("O&", as_handle, &kernel);
    bool is_good = CALL(plait_kernel_get_stats(kernel->root->device, (plait_kernel){kernel->id}, &stats));
    return is_good ? dict_of(&stats, kernel_counters) : NULL;
}

PyMethodDef stats_functions[] = {LISTED(device_stats), LISTED(kernel_stats), {0}};
