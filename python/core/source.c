// Sources: checking, translating and compiling them, and describing what they declare.
#include "core.h"

static PyObject *describe_type(const plait_type *type, PyObject *seen);

static PyObject *describe_member(const plait_member *member, PyObject *seen) {
    return Py_BuildValue("sNK", member->name, describe_type(member->type, seen), member->offset);
}

static PyObject *describe_new_type(const plait_type *type, PyObject *seen) {
    char spelled[256];
    size_t member_count = type->kind == PLAIT_TYPE_STRUCT ? type->count : 0;
    bool has_element = type->kind >= PLAIT_TYPE_VECTOR && type->kind <= PLAIT_TYPE_ARRAY;
    PyObject *members = LIST_OF(member_count, describe_member(type->members[i], seen));
    if (!members) return NULL;
    return Py_BuildValue("NizKINIKNN", text_of(plait_type_spell(type, spelled, sizeof spelled)), type->kind,
                         type->scalar ? plait_scalar_name(type->scalar) : NULL, type->size, type->align,
                         PyBool_FromLong(type->runtime_sized), type->count, type->stride,
                         has_element ? describe_type(type->element, seen) : Py_NewRef(Py_None), members);
}

// A struct may hold another several times at each level, so each is described once.
static PyObject *describe_type(const plait_type *type, PyObject *seen) {
    PyObject *key = PyLong_FromVoidPtr((void *)type);
    PyObject *described = key ? Py_XNewRef(PyDict_GetItem(seen, key)) : NULL;
    if (key && !described) described = describe_new_type(type, seen);
    if (described && PyDict_SetItem(seen, key, described) < 0) Py_CLEAR(described);
    Py_XDECREF(key);
    return described;
}

static PyObject *describe_binding(const plait_binding_info *binding, PyObject *seen) {
    return Py_BuildValue("sIIiNNN", binding->name, binding->group, binding->binding, binding->access,
                         describe_type(binding->type, seen), PyBool_FromLong(binding->used),
                         PyBool_FromLong(binding->written));
}

static PyObject *describe_bindings(const plait_binding_info *const *bindings, size_t count) {
    PyObject *seen = PyDict_New();
    PyObject *described = seen ? LIST_OF(count, describe_binding(bindings[i], seen)) : NULL;
    Py_XDECREF(seen);
    return described;
}

static PyObject *describe_entry(const plait_entry_info *entry) {
    const uint32_t *size = entry->workgroup_size;
    return Py_BuildValue("s(III)", entry->name, size[0], size[1], size[2]);
}

static PyObject *describe_override(const plait_override_info *known) {
    return Py_BuildValue("ssNNN", known->name, plait_scalar_name(known->type),
                         known->has_id ? PyLong_FromUnsignedLong(known->id) : Py_NewRef(Py_None),
                         PyBool_FromLong(known->required),
                         known->has_value ? PyFloat_FromDouble(known->value) : Py_NewRef(Py_None));
}

static void log_diagnostic(const plait_diagnostic *diagnostic, void *log) {
    callback_log_add_number(log, diagnostic->status);
    callback_log_add_number(log, diagnostic->line);
    callback_log_add_number(log, diagnostic->column);
    callback_log_add(log, diagnostic->message);
    callback_log_add(log, diagnostic->fix);
    callback_log_add(log, diagnostic->text);
}

static bool read_overrides(PyObject *pairs, plait_kernel_desc *desc) {
    desc->override_count = PyTuple_Size(pairs);
    plait_override *overrides = PyMem_Calloc(desc->override_count, sizeof *overrides);
    desc->overrides = overrides;
    if (!overrides) return PyErr_NoMemory();
    for (size_t i = 0; i < desc->override_count; i++)
        if (!PyArg_ParseTuple(PyTuple_GetItem(pairs, (Py_ssize_t)i), "sd", &overrides[i].name, &overrides[i].value))
            return false;
    return true;
}

static bool read_cuda(PyObject *given, plait_cuda_desc *cuda) {
    PyObject *listed;
    uint32_t *block = cuda->block_size;
    int starts_early, is_tensor_map;
    if (!PyArg_ParseTuple(given, "sO!(O&O&O&)O&p", &cuda->source, &PyTuple_Type, &listed, as_u32, block, as_u32,
                          block + 1, as_u32, block + 2, as_u32, &cuda->shared_bytes, &starts_early))
        return false;
    cuda->starts_early = starts_early;
    cuda->parameter_count = PyTuple_Size(listed);
    plait_cuda_parameter *each = PyMem_Calloc(cuda->parameter_count, sizeof *each);
    cuda->parameters = each;
    if (!each) return PyErr_NoMemory();
    for (size_t i = 0; i < cuda->parameter_count; i++, each++) {
        if (!PyArg_ParseTuple(PyTuple_GetItem(listed, (Py_ssize_t)i), "siO&p", &each->name, &each->access, as_u32,
                              &each->size, &is_tensor_map))
            return false;
        each->is_tensor_map = is_tensor_map;
        if (is_tensor_map) each->size = sizeof(plait_tensor_map);
    }
    return true;
}

// WGSL as bytes, CUDA C as a tuple, or a builder.
static bool read_code(PyObject *code, source *read) {
    if (PyTuple_Check(code)) return read->desc.cuda = &read->cuda, read_cuda(code, &read->cuda);
    if (!PyBytes_Check(code)) return as_builder(code, &read->desc.builder);
    read->desc.wgsl = PyBytes_AsString(code);
    read->desc.wgsl_size = PyBytes_Size(code);
    return true;
}

bool source_read(PyObject *given, source *read) {
    PyObject *code, *overrides;
    int strict;
    plait_kernel_desc *desc = &read->desc;
    if (!PyArg_ParseTuple(given, "OzzO!pO!", &code, &desc->name, &desc->entry, &PyTuple_Type, &overrides, &strict,
                          &PyList_Type, &read->logs))
        return refuse_argument();
    desc->strict = strict;
    desc->on_diagnostic = log_diagnostic;
    desc->user = &read->diagnostics;
    if (!read_code(code, read) || !read_overrides(overrides, desc)) return refuse_argument();
    return callback_log_open(&read->diagnostics);
}

PyObject *source_end(source *read, PyObject *result) {
    PyMem_Free((void *)read->desc.overrides);
    PyMem_Free((void *)read->cuda.parameters);
    if (!read->diagnostics.stream) return result;
    PyObject *fields = callback_log_close(&read->diagnostics);
    if (!fields || PyList_Append(read->logs, fields) < 0) Py_CLEAR(result);
    Py_XDECREF(fields);
    return result;
}

FUNCTION(source_check) {
    PyObject *given;
    source read = {0};
    const plait_source_info *info;
    PARSE("O", &given);
    if (!source_read(given, &read) || !CALL(plait_source_check(&read.desc, &info))) return source_end(&read, NULL);
    PyObject *entries = LIST_OF(info->entry_count, describe_entry(info->entries[i]));
    PyObject *overrides = entries ? LIST_OF(info->override_count, describe_override(info->overrides[i])) : NULL;
    PyObject *bindings = overrides ? describe_bindings(info->bindings, info->binding_count) : NULL;
    plait_source_info_free(info);
    return source_end(&read, Py_BuildValue("NNN", entries, overrides, bindings));
}

FUNCTION(source_emit) {
    PyObject *given;
    plait_language language;
    source read = {0};
    char *code = NULL;
    size_t size = 0;
    PARSE("Oi", &given, &language);
    bool is_good = source_read(given, &read) && CALL(plait_source_emit_bytes(&read.desc, language, &code, &size));
    PyObject *result = is_good ? PyBytes_FromStringAndSize(code, (Py_ssize_t)size) : NULL;
    plait_text_free(code);
    return source_end(&read, result);
}

FUNCTION(kernel_create) {
    queue_object *queue;
    PyObject *given;
    source read = {0};
    plait_kernel made;
    PARSE("O&O", as_queue, &queue, &given);
    bool is_good = source_read(given, &read) && CALL(plait_kernel_create(queue->device, &read.desc, &made));
    handle_object *kernel = is_good ? handle_create(queue, HANDLE_KERNEL, made.id) : NULL;
    if (kernel && !CALL(plait_kernel_get_info(queue->device, made, &kernel->info))) Py_CLEAR(kernel);
    return source_end(&read, (PyObject *)kernel);
}

FUNCTION(kernel_info) {
    handle_object *kernel;
    PARSE("O&", as_handle, &kernel);
    PyObject *pin = pin_create(kernel); // making objects may run any finaliser
    if (!pin) return NULL;
    const plait_kernel_info *info = kernel->info;
    const uint32_t *size = info->workgroup_size;
    PyObject *result = Py_BuildValue("s(III)KNz", info->name, size[0], size[1], size[2], info->workgroup_bytes,
                                     describe_bindings(info->bindings, info->binding_count), info->needs_grid);
    Py_DECREF(pin);
    return result;
}

// Stores the numbers of a tuple in an array, and gives whether they all fit it.
#define STORE_ALL(tuple, array)                                                                                        \
    ({                                                                                                                 \
        Py_ssize_t count = PyTuple_Size(tuple);                                                                        \
        bool fits = count <= (Py_ssize_t)COUNT_OF(array);                                                              \
        for (Py_ssize_t i = 0; fits && i < count; i++) {                                                               \
            long long number = PyLong_AsLongLong(PyTuple_GetItem(tuple, i));                                           \
            (array)[i] = number;                                                                                       \
            fits = !PyErr_Occurred() && (long long)(array)[i] == number && ((array)[i] > 0) == (number > 0);           \
        }                                                                                                              \
        fits;                                                                                                          \
    })

// The bytes of a plait_tensor_map.
FUNCTION(tensor_map) {
    plait_tensor_map map;
    memset(&map, 0, sizeof map); // its padding too
    PyObject *sizes, *strides, *box, *steps, *lower, *upper;
    int is_im2col;
    bool is_read = PyArg_ParseTuple(arguments, "bbbpO!O!O!O!O!O!", &map.parameter, &map.type, &map.swizzle, &is_im2col,
                                    &PyTuple_Type, &sizes, &PyTuple_Type, &strides, &PyTuple_Type, &box, &PyTuple_Type,
                                    &steps, &PyTuple_Type, &lower, &PyTuple_Type, &upper);
    if (!is_read || !STORE_ALL(sizes, map.sizes) || !STORE_ALL(strides, map.strides) || !STORE_ALL(box, map.box) ||
        !STORE_ALL(steps, map.steps) || !STORE_ALL(lower, map.lower_corner) || !STORE_ALL(upper, map.upper_corner))
        return refuse(
            PLAIT_ERROR_ARGUMENT,
            "tensor_map: a plait_tensor_map cannot hold %R. Fix: give at most %zu axes, with numbers that fit.",
            arguments, COUNT_OF(map.sizes));
    map.rank = (uint8_t)PyTuple_Size(sizes);
    map.is_im2col = is_im2col;
    return PyBytes_FromStringAndSize((const char *)&map, sizeof map);
}

PyMethodDef source_functions[] = {LISTED(source_check), LISTED(source_emit), LISTED(kernel_create),
                                  LISTED(kernel_info),  LISTED(tensor_map),  {0}};
