/* module.c: weir._native itself: errors, options, statistics, labels and trimming. */
#include "module.h"

#include <weir/stats.h>
#include <weir/stream.h>

static PyObject *error_type;

PyObject *raise_error(weir_status status, const char *cause)
{
    /* A message can quote a file or a cut-off name, so it need not be valid UTF-8. */
    PyObject *text = PyUnicode_DecodeUTF8(cause, (Py_ssize_t)strlen(cause), "replace");
    PyObject *error = PyObject_CallFunction(error_type, "Ns", text, weir_status_name(status));
    if (error)
        PyErr_SetObject(error_type, error);
    Py_XDECREF(error);
    return NULL;
}

int add_type(PyObject *module, PyType_Spec *spec)
{
    PyObject *type = PyType_FromSpec(spec);
    int result = type ? PyModule_AddType(module, (PyTypeObject *)type) : -1;
    Py_XDECREF(type);
    return result;
}

void free_object(PyObject *object)
{
    PyTypeObject *type = Py_TYPE(object);
    PyObject_Free(object);
    Py_DECREF(type);
}

static PyObject *fail(weir_status status)
{
    return raise_error(status, weir_last_error());
}

static PyObject *none_or_fail(weir_status status)
{
    return status == WEIR_OK ? Py_NewRef(Py_None) : fail(status);
}

static PyObject *read_stat(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    const char *name;
    uint64_t value;
    if (!PyArg_ParseTuple(arguments, "s:stat", &name))
        return NULL;
    weir_status status = weir_stat(name, &value);
    return status == WEIR_OK ? PyLong_FromUnsignedLongLong(value) : fail(status);
}

static void keep_text(const char *text, size_t bytes, void *result)
{
    *(PyObject **)result = PyUnicode_FromStringAndSize(text, (Py_ssize_t)bytes);
}

static PyObject *stats_text(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    int json;
    PyObject *text = NULL;
    if (!PyArg_ParseTuple(arguments, "p:stats_text", &json))
        return NULL;
    weir_status status = weir_stats_print(json ? WEIR_STATS_JSON : 0, keep_text, &text);
    return status == WEIR_OK ? text : fail(status);
}

static PyObject *label_push(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    const char *name;
    if (!PyArg_ParseTuple(arguments, "s:label", &name))
        return NULL;
    return none_or_fail(weir_label_push(name));
}

static PyObject *label_pop(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(nothing))
{
    return none_or_fail(weir_label_pop());
}

static PyObject *set_option(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    const char *name;
    const char *value;
    if (!PyArg_ParseTuple(arguments, "ss:set_option", &name, &value))
        return NULL;
    return none_or_fail(weir_option_set(name, value));
}

static PyObject *options(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(nothing))
{
    PyObject *all = PyDict_New();
    const char *name;
    for (size_t index = 0; all && (name = weir_option_name(index)); index++) {
        char text[1024];
        weir_status status = weir_option_get(name, text, sizeof text);
        PyObject *value = status == WEIR_OK ? PyUnicode_DecodeFSDefault(text) : fail(status);
        if (!value || PyDict_SetItemString(all, name, value) < 0)
            Py_CLEAR(all);
        Py_XDECREF(value);
    }
    return all;
}

static PyObject *version(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(nothing))
{
    return PyLong_FromLong(weir_version());
}

static PyObject *trim(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(nothing))
{
    PyThreadState *thread = PyEval_SaveThread();
    weir_status status = weir_trim();
    PyEval_RestoreThread(thread);
    return none_or_fail(status);
}

static PyObject *graph_group_release(PyObject *Py_UNUSED(module), PyObject *number)
{
    uint64_t group = PyLong_AsUnsignedLongLong(number);
    if (PyErr_Occurred())
        return NULL;
    PyThreadState *thread = PyEval_SaveThread();
    weir_status status = weir_graph_group_release(group);
    PyEval_RestoreThread(thread);
    return none_or_fail(status);
}

static PyObject *device_memory(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    int device;
    size_t free_bytes;
    size_t total_bytes;
    if (!PyArg_ParseTuple(arguments, "i:device_memory", &device))
        return NULL;
    weir_status status = weir_device_memory(device, &free_bytes, &total_bytes);
    if (status != WEIR_OK)
        return fail(status);
    return Py_BuildValue("KK", (unsigned long long)free_bytes, (unsigned long long)total_bytes);
}

static PyMethodDef functions[] = {
    {"stat", read_stat, METH_VARARGS, NULL},
    {"stats_text", stats_text, METH_VARARGS, NULL},
    {"label_push", label_push, METH_VARARGS, NULL},
    {"label_pop", label_pop, METH_NOARGS, NULL},
    {"set_option", set_option, METH_VARARGS, NULL},
    {"options", options, METH_NOARGS, NULL},
    {"version", version, METH_NOARGS, NULL},
    {"trim", trim, METH_NOARGS, NULL},
    {"graph_group_release", graph_group_release, METH_O, NULL},
    {"device_memory", device_memory, METH_VARARGS, NULL},
    {NULL, NULL, 0, NULL},
};

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "weir._native", .m_size = -1, .m_methods = functions};

PyMODINIT_FUNC PyInit__native(void)
{
    PyObject *errors = PyImport_ImportModule("weir._error");
    error_type = errors ? PyObject_GetAttrString(errors, "Error") : NULL;
    Py_XDECREF(errors);
    PyObject *module = error_type ? PyModule_Create(&definition) : NULL;
    if (module && (add_block(module) < 0 || add_captures(module) < 0 || add_stream_allocator(module) < 0 ||
                   PyModule_AddIntConstant(module, "DEVICE", WEIR_DEVICE) < 0 ||
                   PyModule_AddIntConstant(module, "MANAGED", WEIR_MANAGED) < 0 ||
                   PyModule_AddIntConstant(module, "PINNED", WEIR_PINNED) < 0 ||
                   PyModule_AddIntConstant(module, "CURRENT_DEVICE", WEIR_CURRENT_DEVICE) < 0))
        Py_CLEAR(module);
    return module;
}
