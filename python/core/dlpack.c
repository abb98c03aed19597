// DLPack's capsules: reading and consuming others', and making our own.
#include "core.h"

#include <stdatomic.h>

// The layout that DLPack 1 specifies.

typedef struct dl_tensor {
    void *data;
    int32_t device_type, device_id;
    int32_t rank;
    uint8_t code, bits;
    uint16_t lanes;
    int64_t *shape, *strides;
    uint64_t byte_offset;
} dl_tensor;

typedef struct dl_legacy {
    dl_tensor tensor;
    void *context;
    void (*deleter)(struct dl_legacy *self);
} dl_legacy;

typedef struct dl_versioned {
    uint32_t major, minor;
    void *context;
    void (*deleter)(struct dl_versioned *self);
    uint64_t flags;
    dl_tensor tensor;
} dl_versioned;

enum { DL_MAJOR = 1, DL_READ_ONLY = 1, DL_IS_COPIED = 2, LEGACY_STREAM = 1 };

static const char legacy_name[] = "dltensor", versioned_name[] = "dltensor_versioned";

// What a capsule holds: one of the two.
typedef struct managed {
    dl_legacy *legacy;
    dl_versioned *versioned;
    struct managed *next;
} managed;

static managed managed_in(PyObject *capsule) {
    if (PyCapsule_IsValid(capsule, legacy_name)) return (managed){.legacy = PyCapsule_GetPointer(capsule, legacy_name)};
    bool is_versioned = PyCapsule_IsValid(capsule, versioned_name);
    return (managed){.versioned = is_versioned ? PyCapsule_GetPointer(capsule, versioned_name) : NULL};
}

// A deleter may run Python code, and this may run while an exception is on its way.
static void managed_delete(managed held) {
    PyObject *type, *value, *traceback;
    PyErr_Fetch(&type, &value, &traceback);
    if (held.legacy && held.legacy->deleter) held.legacy->deleter(held.legacy);
    if (held.versioned && held.versioned->deleter) held.versioned->deleter(held.versioned);
    PyErr_Restore(type, value, traceback);
}

// Importing

static _Atomic(managed *) released;

// The library calls this without the GIL, and must not be called from it, as a deleter might.
static void note_release(void *user) {
    managed *import = user;
    import->next = atomic_load(&released);
    while (!atomic_compare_exchange_weak(&released, &import->next, import)) continue;
}

void release_imports(void) {
    if (!atomic_load_explicit(&released, memory_order_relaxed)) return;
    for (managed *import = atomic_exchange(&released, NULL), *next; import; import = next) {
        next = import->next;
        managed_delete(*import);
        PyMem_Free(import);
    }
}

static const dl_tensor *tensor_in(managed held) {
    if (held.legacy) return &held.legacy->tensor;
    if (held.versioned && held.versioned->major == DL_MAJOR) return &held.versioned->tensor;
    return refuse(PLAIT_ERROR_ARGUMENT, "__dlpack__() gave no unused capsule of DLPack 0 or 1. Fix: copy the data with "
                                        "Device.array().");
}

FUNCTION(dlpack_describe) {
    PyObject *capsule;
    PARSE("O", &capsule);
    const dl_tensor *tensor = tensor_in(managed_in(capsule));
    if (!tensor) return NULL;
    size_t rank = tensor->rank > 0 ? tensor->rank : 0;
    PyObject *shape = LIST_OF(rank, PyLong_FromLongLong(tensor->shape[i]));
    PyObject *steps =
        shape && tensor->strides ? LIST_OF(rank, PyLong_FromLongLong(tensor->strides[i])) : none_if(shape);
    return Py_BuildValue("(ii)(iii)NN", tensor->device_type, tensor->device_id, tensor->code, tensor->bits,
                         tensor->lanes, shape, steps);
}

// Consumes the capsule, and gives `size` bytes from its first element on.
FUNCTION(dlpack_adopt) {
    queue_object *queue;
    PyObject *capsule;
    plait_buffer_desc desc = {.on_release = note_release};
    PARSE("O&OO&", as_queue, &queue, &capsule, as_u64, &desc.size);
    managed held = managed_in(capsule);
    const dl_tensor *tensor = tensor_in(held);
    if (!tensor) return NULL;
    managed *import = desc.user = PyMem_Malloc(sizeof *import);
    if (!import) return PyErr_NoMemory();
    *import = held;
    desc.external = (void *)((uintptr_t)tensor->data + tensor->byte_offset);
    plait_buffer buffer;
    if (!CALL(plait_buffer_create(queue->device, &desc, &buffer))) return PyMem_Free(import), NULL;
    PyCapsule_SetName(capsule, held.legacy ? "used_dltensor" : "used_dltensor_versioned");
    array_object *array = (array_object *)array_of_bytes(queue, buffer, desc.size);
    if (array) array->buffer->is_read_only = held.versioned && held.versioned->flags & DL_READ_ONLY;
    return (PyObject *)array;
}

// Exporting

// What is queued on `later` from now on follows what is queued on `earlier`. A thread that records can make no event.
static plait_status order_queues(plait_device *earlier, plait_device *later) {
    plait_event event;
    if (plait_event_record(earlier, &event) != PLAIT_OK) return plait_wait(earlier, PLAIT_FOREVER);
    plait_status status = plait_event_await(later, event);
    plait_event_free(earlier, event);
    return status;
}

static plait_status order_with_stream(plait_device *device, uint64_t stream, bool stream_is_later) {
    plait_device *other;
    plait_status status = plait_queue_open(device, &(plait_queue_desc){.stream = (void *)stream}, &other);
    if (status != PLAIT_OK) return status;
    status = stream_is_later ? order_queues(device, other) : order_queues(other, device);
    plait_device_close(other);
    return status;
}

FUNCTION(dlpack_hand_over) {
    queue_object *queue;
    uint64_t stream;
    PARSE("O&O&", as_queue, &queue, as_u64, &stream);
    return none_if(QUEUE(queue->device, order_with_stream(queue->device, stream, true)));
}

typedef struct export {
    union {
        dl_legacy legacy;
        dl_versioned versioned;
    };
    PyObject *pin;
    queue_object *legacy_follower; // the queue that follows CUDA's default stream before the memory is used again
    int64_t shape[PLAIT_MAX_RANK], strides[PLAIT_MAX_RANK];
}
export;

// A consumer may let go on any thread, even once Python has ended, and with its own work still queued. Any stream but
// the default one may be gone by now.
static void export_delete(export *self) {
    if (Py_IsInitialized()) {
        PyGILState_STATE state = PyGILState_Ensure();
        queue_object *queue = self->legacy_follower;
        if (queue && !queue->is_closed) WITHOUT_GIL(order_with_stream(queue->device, LEGACY_STREAM, false));
        Py_DECREF(self->pin);
        Py_XDECREF((PyObject *)queue);
        PyGILState_Release(state);
    }
    free(self);
}

static void delete_legacy(dl_legacy *self) {
    export_delete(self->context);
}

static void delete_versioned(dl_versioned *self) {
    export_delete(self->context);
}

static void delete_unless_consumed(PyObject *capsule) {
    managed_delete(managed_in(capsule));
}

FUNCTION(dlpack_export) {
    array_object *array;
    dl_tensor tensor = {.lanes = 1};
    uint64_t address;
    int is_versioned, is_copy, follows_legacy;
    PARSE("O&O&(ii)(bb)ppp", as_array, &array, as_u64, &address, &tensor.device_type, &tensor.device_id, &tensor.code,
          &tensor.bits, &is_versioned, &is_copy, &follows_legacy);
    export *made = calloc(1, sizeof *made);
    if (!made) return PyErr_NoMemory();
    made->pin = pin_create(array->buffer);
    if (!made->pin) return free(made), NULL;
    made->legacy_follower = (queue_object *)Py_XNewRef(follows_legacy ? (PyObject *)array->queue : NULL);
    tensor.data = (void *)address;
    tensor.rank = (int32_t)array->tensor.rank;
    tensor.shape = memcpy(made->shape, array->tensor.shape, sizeof made->shape);
    tensor.strides = memcpy(made->strides, array->tensor.strides, sizeof made->strides);
    uint64_t flags = (array->buffer->is_read_only ? DL_READ_ONLY : 0) | (is_copy ? DL_IS_COPIED : 0);
    if (is_versioned) made->versioned = (dl_versioned){DL_MAJOR, 0, made, delete_versioned, flags, tensor};
    if (!is_versioned) made->legacy = (dl_legacy){tensor, made, delete_legacy};
    PyObject *capsule = PyCapsule_New(made, is_versioned ? versioned_name : legacy_name, delete_unless_consumed);
    if (!capsule) export_delete(made);
    return capsule;
}

PyMethodDef dlpack_functions[] = {
    LISTED(dlpack_describe), LISTED(dlpack_adopt), LISTED(dlpack_hand_over), LISTED(dlpack_export), {0}};
