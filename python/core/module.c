// The module plait._core: its set-up, its errors, and converting plain values.
#include "core.h"

#include <inttypes.h>

PyTypeObject *queue_type, *handle_type, *pin_type, *array_type, *public_array_type;
static PyObject *make_error; // of a status and a message

static void *raise_error(plait_status status, PyObject *message) {
    return set_error(PyObject_CallFunction(make_error, "iN", (int)status, message));
}

bool succeeded(plait_status status) {
    if (status != PLAIT_OK) raise_error(status, text_of(plait_last_error()));
    run_deferred();
    return status == PLAIT_OK;
}

void *refuse(plait_status status, const char *format, ...) {
    va_list values;
    va_start(values, format);
    PyErr_Clear();
    PyObject *message = PyUnicode_FromFormatV(format, values);
    va_end(values);
    return raise_error(status, message);
}

PyObject *none_if(bool is_good) {
    return is_good ? Py_NewRef(Py_None) : NULL;
}

PyObject *text_of(const char *text) {
    return PyUnicode_DecodeUTF8(text, (Py_ssize_t)strlen(text), "replace");
}

PyObject *take_text(char *text) {
    PyObject *result = text_of(text);
    plait_text_free(text);
    return result;
}

void object_free(PyObject *self) {
    PyTypeObject *type = Py_TYPE(self);
    ((freefunc)PyType_GetSlot(type, Py_tp_free))(self);
    Py_DECREF(type);
}

static bool read_count(PyObject *value, uint64_t most, uint64_t *out_number) {
    PyObject *whole = PyNumber_Index(value);
    *out_number = whole ? PyLong_AsUnsignedLongLong(whole) : UINT64_MAX;
    Py_XDECREF(whole);
    if (*out_number <= most && (*out_number != UINT64_MAX || !PyErr_Occurred())) return true;
    return refuse(PLAIT_ERROR_ARGUMENT, "%R is no count. Fix: give a whole number from 0 to %llu.", value,
                  (unsigned long long)most);
}

int as_u64(PyObject *value, void *out_number) {
    return read_count(value, UINT64_MAX, out_number);
}

int as_u32(PyObject *value, void *out_number) {
    uint64_t number;
    bool is_good = read_count(value, UINT32_MAX, &number);
    *(uint32_t *)out_number = (uint32_t)number;
    return is_good;
}

int as_optional_number(PyObject *value, void *out_plait_number) {
    *(plait_number *)out_plait_number = value == Py_None ? (plait_number){0} : plait_value_of(PyFloat_AsDouble(value));
    return !PyErr_Occurred();
}

bool transcript_open(transcript *heard) {
    heard->stream = open_memstream(&heard->bytes, &heard->size);
    return heard->stream || PyErr_NoMemory();
}

void transcript_add(transcript *heard, const char *text) {
    fprintf(heard->stream, "%s%c", text ? text : "", 0);
}

void transcript_add_number(transcript *heard, uint64_t number) {
    fprintf(heard->stream, "%" PRIu64 "%c", number, 0);
}

PyObject *transcript_close(transcript *heard) {
    bool is_whole = !ferror(heard->stream);
    is_whole &= fclose(heard->stream) == 0;
    PyObject *fields = is_whole ? PyBytes_FromStringAndSize(heard->bytes, (Py_ssize_t)heard->size) : PyErr_NoMemory();
    free(heard->bytes);
    return fields;
}

FUNCTION(set_array_class) {
    PyObject *type;
    PARSE("O!", &PyType_Type, &type);
    public_array_type = (PyTypeObject *)Py_NewRef(type);
    return none_if(true);
}

static bool add_type(PyObject *module, PyType_Spec *spec, PyTypeObject **out_type) {
    *out_type = (PyTypeObject *)PyType_FromSpec(spec);
    return *out_type && PyModule_AddType(module, *out_type) == 0;
}

static bool fill(PyObject *module) {
    PyMethodDef *const tables[] = {array_functions,  builder_functions,  conform_functions, debug_functions,
                                   device_functions, dispatch_functions, dlpack_functions,  graph_functions,
                                   op_functions,     source_functions,   stats_functions};
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        if (PyModule_AddFunctions(module, tables[i]) < 0) return false;
    PyObject *errors = PyImport_ImportModule("plait._errors");
    make_error = errors ? PyObject_GetAttrString(errors, "error_of") : NULL;
    Py_XDECREF(errors);
    return make_error && add_type(module, &queue_spec, &queue_type) && add_type(module, &handle_spec, &handle_type) &&
           add_type(module, &pin_spec, &pin_type) && add_type(module, &array_spec, &array_type) &&
           PyModule_AddStringConstant(module, "version", plait_version()) == 0;
}

PyMODINIT_FUNC PyInit__core(void) {
    static PyMethodDef functions[] = {LISTED(set_array_class), {0}};
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "plait._core", .m_size = -1,
                                     .m_methods = functions};
    PyObject *module = PyModule_Create(&definition);
    if (module && !fill(module)) Py_CLEAR(module);
    public_array_type = array_type;
    return module;
}
