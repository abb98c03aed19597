// Finding and opening devices, their queues and events, and waiting for them.
#include "core.h"

#include <time.h>

static PyObject *describe_limits(const plait_limits *limits) {
    const uint32_t *size = limits->max_workgroup_size;
    return Py_BuildValue("KKK(III)III", limits->max_buffer_bytes, limits->max_workgroup_bytes,
                         limits->max_private_bytes, size[0], size[1], size[2], limits->max_workgroup_invocations,
                         limits->max_bindings, limits->subgroup_size);
}

static PyObject *describe_device(const plait_device_info *info) {
    return Py_BuildValue("ssssNKKN", info->name, info->backend, info->description, info->version,
                         PyBool_FromLong(info->is_gpu), info->features, info->memory_bytes,
                         describe_limits(&info->limits));
}

FUNCTION(device_list) {
    const plait_device_list *all;
    PARSE("");
    if (!CALL(plait_device_list_create(&all))) return NULL;
    PyObject *found = LIST_OF(all->device_count, describe_device(all->devices[i]));
    PyObject *missing =
        found ? LIST_OF(all->missing_count, Py_BuildValue("ss", all->missing[i]->backend, all->missing[i]->reason))
              : NULL;
    plait_device_list_free(all);
    return Py_BuildValue("NN", found, missing);
}

FUNCTION(device_open) {
    PyTypeObject *type;
    const char *name;
    plait_device *device;
    PARSE("O!z", &PyType_Type, &type, &name);
    return CALL(plait_device_open(name, &device)) ? queue_create(type, device, NULL) : NULL;
}

FUNCTION(queue_open) {
    queue_object *queue;
    uint64_t stream;
    plait_device *opened;
    PARSE("O&O&", as_queue, &queue, as_u64, &stream);
    if (!CALL(plait_queue_open(queue->device, &(plait_queue_desc){.stream = (void *)stream}, &opened))) return NULL;
    if (!device_of(queue)) return WITHOUT_GIL(plait_device_close(opened)), NULL; // by another thread, meanwhile
    return queue_create(Py_TYPE((PyObject *)queue), opened, queue->root);
}

FUNCTION(device_close) {
    queue_object *queue;
    PARSE("O!", queue_type, &queue);
    queue_close(queue);
    return none_if(true);
}

FUNCTION(device_is_open) {
    queue_object *queue;
    PARSE("O!", queue_type, &queue);
    return PyBool_FromLong(!queue->is_closed && !queue->root->is_closed);
}

FUNCTION(device_info) {
    queue_object *queue;
    const plait_device_info *info;
    PARSE("O&", as_queue, &queue);
    return CALL(plait_device_get_info(queue->device, &info)) && device_of(queue) ? describe_device(info) : NULL;
}

FUNCTION(device_native) {
    queue_object *queue;
    plait_native native;
    PARSE("O&", as_queue, &queue);
    if (!CALL(plait_device_get_native(queue->device, &native))) return NULL;
    return Py_BuildValue("NN", PyLong_FromVoidPtr(native.context), PyLong_FromVoidPtr(native.stream));
}

FUNCTION(device_cancel) {
    queue_object *queue;
    PARSE("O&", as_queue, &queue);
    return none_if(CALL(plait_cancel(queue->device)));
}

FUNCTION(device_trim) {
    queue_object *queue;
    PARSE("O&", as_queue, &queue);
    return none_if(CALL(plait_trim(queue->device)));
}

// Waiting

static uint64_t now_ns(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (uint64_t)time.tv_sec * NS_PER_SECOND + (uint64_t)time.tv_nsec;
}

bool wait_interruptibly(timed_wait *attempt, plait_device *device, uint64_t id, uint64_t timeout_ns) {
    for (uint64_t start = now_ns(), spent = 0;; spent = now_ns() - start) {
        uint64_t left = spent < timeout_ns ? timeout_ns - spent : 0;
        plait_status status = WITHOUT_GIL(attempt(device, id, left < NS_BETWEEN_SIGNALS ? left : NS_BETWEEN_SIGNALS));
        if (status != PLAIT_ERROR_TIMEOUT) return succeeded(status);
        if (left <= NS_BETWEEN_SIGNALS)
            return refuse(status, "the work is still running after %llu ms. Fix: wait again, or for longer.",
                          (unsigned long long)timeout_ns / 1000000);
        if (is_interrupted()) return false;
    }
}

bool gives_up_on_signal(void *thread_state) {
    PyEval_RestoreThread(thread_state);
    run_deferred();
    bool gives_up = is_interrupted();
    PyEval_SaveThread();
    return gives_up;
}

bool wait_for_shared(plait_device *device) {
    if (!plait_shared_work_is_due()) return true;
    PyThreadState *thread = PyThreadState_Get();
    plait_status status = WITHOUT_GIL(plait_wait_for_shared(device, gives_up_on_signal, thread));
    return !PyErr_Occurred() && succeeded(status);
}

FUNCTION(device_wait_for_shared) {
    queue_object *queue;
    PARSE("O&", as_queue, &queue);
    return none_if(wait_for_shared(queue->device));
}

// The wait covers the reads that were queued before it, and not those that another thread adds meanwhile.
FUNCTION(device_wait) {
    queue_object *queue;
    uint64_t timeout_ns;
    PARSE("O&O&", as_queue, &queue, as_u64, &timeout_ns);
    PyObject *covered = Py_XNewRef(queue->borrowed);
    Py_ssize_t count = covered ? PyList_Size(covered) : 0;
    PyThreadState *thread = PyThreadState_Get();
    plait_status status = WITHOUT_GIL(plait_wait_unless(queue->device, timeout_ns, gives_up_on_signal, thread));
    bool is_good = !PyErr_Occurred() && succeeded(status);
    if (is_good && covered && covered == queue->borrowed) {
        PyObject *later = PyList_GetSlice(covered, count, PY_SSIZE_T_MAX);
        is_good = later;
        if (later && !PyList_Size(later)) Py_CLEAR(later);
        if (is_good) queue->borrowed = later, Py_DECREF(covered);
    }
    Py_XDECREF(covered);
    return none_if(is_good);
}

// Events

FUNCTION(event_record) {
    queue_object *queue;
    plait_event event;
    PARSE("O&", as_queue, &queue);
    if (!ENQUEUE(queue->device, plait_event_record(queue->device, &event))) return NULL;
    return (PyObject *)handle_create(queue, HANDLE_EVENT, event.id);
}

FUNCTION(event_await) {
    queue_object *queue;
    handle_object *event;
    PARSE("O&O&", as_queue, &queue, as_handle, &event);
    return none_if(ENQUEUE(queue->device, plait_event_await(queue->device, (plait_event){event->id})));
}

static plait_status wait_for_event(plait_device *device, uint64_t id, uint64_t timeout_ns) {
    return plait_event_wait(device, (plait_event){id}, timeout_ns);
}

FUNCTION(event_wait) {
    handle_object *event;
    uint64_t timeout_ns;
    PARSE("O&O&", as_handle, &event, as_u64, &timeout_ns);
    return none_if(wait_interruptibly(wait_for_event, event->root->device, event->id, timeout_ns));
}

FUNCTION(event_elapsed) {
    handle_object *from, *to;
    uint64_t ns;
    PARSE("O&O&", as_handle, &from, as_handle, &to);
    bool is_good = CALL(plait_event_elapsed(from->root->device, (plait_event){from->id}, (plait_event){to->id}, &ns));
    return is_good ? PyLong_FromUnsignedLongLong(ns) : NULL;
}

FUNCTION(handle_drop) {
    handle_object *handle;
    PARSE("O!", handle_type, &handle);
    handle_free(handle);
    return none_if(true);
}

PyMethodDef device_functions[] = {
    LISTED(device_list),
    LISTED(device_open),
    LISTED(queue_open),
    LISTED(device_close),
    LISTED(device_info),
    LISTED(device_native),
    LISTED(device_cancel),
    LISTED(device_trim),
    LISTED(device_wait),
    LISTED(event_record),
    LISTED(event_await),
    LISTED(event_wait),
    LISTED(event_elapsed),
    LISTED(handle_drop),
    LISTED(device_is_open),
    LISTED(device_wait_for_shared),
    {0},
};
