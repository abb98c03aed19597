// The module plait._ranks, which is apart from plait._core so that only a program that uses MPI loads it. Each function
// gives the library's status, its message, and any result. plait/ranks.py has checked that arrays are dense arrays.
#include "../core/core.h"

#include <plait/collective.h>

static PyObject *outcome_of(plait_status status, PyObject *result) {
    const char *message = status == PLAIT_OK ? "" : plait_last_error();
    return Py_BuildValue("iyN", (int)status, message, result ? result : Py_NewRef(Py_None));
}

// The communicator comes as its Fortran handle, which every MPI has as an int.
FUNCTION(create) {
    int communicator, compares_replays;
    PyObject *queue;
    plait_group_desc desc = {0};
    PARSE("izOiKp", &communicator, &desc.device_name, &queue, &desc.transport, &desc.timeout_ns, &compares_replays);
    desc.compares_replays = compares_replays;
    if (queue != Py_None) desc.device = ((queue_object *)queue)->device;
    plait_group made;
    const plait_group_info *info = NULL;
    const plait_device_info *device = NULL;
    plait_status status = WITHOUT_GIL(plait_group_create(MPI_Comm_f2c(communicator), &desc, &made));
    if (status == PLAIT_OK) status = plait_group_get_info(made, &info);
    if (status == PLAIT_OK) status = WITHOUT_GIL(plait_device_get_info(info->device, &device));
    if (status != PLAIT_OK) return outcome_of(status, NULL);
    PyObject *result = Py_BuildValue("KsIIIIis", made.id, device->name, info->rank, info->size, info->node_rank,
                                     info->node_size, (int)info->transport, info->why_not_nccl);
    return result ? outcome_of(status, result) : NULL;
}

FUNCTION(close_group) {
    plait_group group;
    PARSE("K", &group.id);
    return outcome_of(WITHOUT_GIL(plait_group_free(group)), NULL);
}

FUNCTION(set_timeout) {
    plait_group group;
    uint64_t timeout_ns;
    PARSE("KK", &group.id, &timeout_ns);
    return outcome_of(plait_group_set_timeout(group, timeout_ns), NULL);
}

static int as_place(PyObject *value, void *out_message) {
    plait_rank_message *place = out_message;
    if (value == Py_None) return 1;
    const plait_tensor *tensor = &((array_object *)value)->tensor;
    place->buffer = tensor->buffer;
    place->offset = plait_tensor_count(tensor) ? tensor->offset : 0;
    return 1;
}

FUNCTION(collective) {
    static plait_status (*const calls[])(plait_group, const plait_collective_desc *) = {
        plait_all_reduce, plait_broadcast, plait_all_gather, plait_reduce_scatter};
    plait_group group;
    unsigned kind;
    plait_rank_message in = {0}, out = {0};
    plait_collective_desc desc = {0};
    PARSE("KIO&O&KiiI", &group.id, &kind, as_place, &in, as_place, &out, &desc.count, &desc.type, &desc.combine,
          &desc.root);
    desc.in = in.buffer;
    desc.in_offset = in.offset;
    desc.out = out.buffer;
    desc.out_offset = out.offset;
    return outcome_of(WITHOUT_GIL(calls[kind % COUNT_OF(calls)](group, &desc)), NULL);
}

static plait_status pass_messages(plait_group group, int kind, const plait_exchange_desc *desc) {
    if (kind < 2) return kind ? plait_receive(group, desc->receives) : plait_send(group, desc->sends);
    return kind == 2 ? plait_exchange_begin(group, desc) : plait_exchange_end(group, desc);
}

// The tuple holds the sends and then the receives, each as (array, count, type, rank).
FUNCTION(messages) {
    plait_group group;
    int kind;
    PyObject *listed;
    Py_ssize_t send_count;
    PARSE("KiO!n", &group.id, &kind, &PyTuple_Type, &listed, &send_count);
    Py_ssize_t count = PyTuple_Size(listed);
    plait_rank_message *all = PyMem_Calloc(count + 1, sizeof *all);
    bool is_good = all || PyErr_NoMemory();
    for (Py_ssize_t i = 0; all && is_good && i < count; i++)
        is_good = PyArg_ParseTuple(PyTuple_GetItem(listed, i), "O&KiI", as_place, &all[i], &all[i].count, &all[i].type,
                                   &all[i].rank);
    PyObject *result = NULL;
    if (all && is_good) {
        plait_exchange_desc desc = {all, all + send_count, send_count, .receive_count = count - send_count};
        result = outcome_of(WITHOUT_GIL(pass_messages(group, kind, &desc)), NULL);
    }
    PyMem_Free(all);
    return result;
}

PyMODINIT_FUNC PyInit__ranks(void) {
    static PyMethodDef functions[] = {LISTED(create),     LISTED(close_group), LISTED(set_timeout),
                                      LISTED(collective), LISTED(messages),    {0}};
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "plait._ranks", .m_size = -1,
                                     .m_methods = functions};
    return PyModule_Create(&definition);
}
