/* stream_allocator.c: CuPy's allocator, which allocates on the current stream and chooses how to free.
 *
 * CuPy does not say which streams have used an array. A *stint* is a run of allocations by one thread, on one device
 * and one stream object. A block that dies within its stint, with that stream still current, is freed on the stream.
 * Any other may have crossed streams or threads, or outlived its stream, and is freed as safely as cudaFree. That also
 * suits a stream callback. A stint ends where a capture begins or ends, since a graph may read an array of any stream,
 * and be launched on any.
 *
 * Lock: the GIL. */
#include "module.h"

#include <weir/stream.h>

typedef struct {
    PyObject base;
    weir_kind kind;
    PyObject *get_stream;
    PyObject *memory_type;
    PyObject *pointer_type;
    PyObject *translate;
} allocator;

typedef struct {
    uint64_t number;  /* Unique in the process, which a thread's id is not. */
    PyObject *stream; /* A weak reference. While it is held it names one stream, which an address or handle may not. */
    int device;
    uint64_t era;
} stint;

/* The owner of one block. */
typedef struct {
    PyObject base;
    allocator *source;
    stint stint;
    void *handle;
    void *ptr;
} lease;

static PyTypeObject *lease_type;
static PyObject *ptr_name;
static PyObject *zero;
static _Thread_local stint latest; /* Its reference is only compared, and may be gone. */

/* Returns the current stream, or NULL. The caller owns it and `place->stream`. */
static PyObject *find_current_place(const allocator *self, stint *place)
{
    /* This is CuPy's current device too, and costs a fraction of asking CuPy. */
    weir_status status = weir_device_get(&place->device);
    PyObject *device = status == WEIR_OK ? PyLong_FromLong(place->device) : raise_error(status, weir_last_error());
    PyObject *stream = device ? PyObject_CallFunctionObjArgs(self->get_stream, device, NULL) : NULL;
    Py_XDECREF(device);
    place->stream = stream ? PyWeakref_NewRef(stream, NULL) : NULL;
    place->era = capture_era;
    if (!place->stream)
        Py_CLEAR(stream);
    return stream;
}

static bool same_place(stint a, stint b)
{
    return a.stream == b.stream && a.device == b.device && a.era == b.era;
}

static bool stint_goes_on(const lease *self)
{
    if (self->stint.number != latest.number || !Py_IsInitialized())
        return false;
    /* An object can die while an exception is on its way up. */
    PyObject *type;
    PyObject *value;
    PyObject *traceback;
    PyErr_Fetch(&type, &value, &traceback);
    stint place;
    PyObject *stream = find_current_place(self->source, &place);
    bool goes_on = stream && same_place(place, self->stint);
    Py_XDECREF(place.stream);
    Py_XDECREF(stream);
    PyErr_Restore(type, value, traceback);
    return goes_on;
}

static bool free_on_stream(const lease *self)
{
    PyThreadState *thread = PyEval_SaveThread();
    weir_status status = weir_free_async(self->ptr, self->handle);
    PyEval_RestoreThread(thread);
    return status == WEIR_OK;
}

static void lease_dealloc(PyObject *object)
{
    lease *self = (lease *)object;
    if (self->ptr && !(stint_goes_on(self) && free_on_stream(self)))
        free_after_all_work(self->ptr);
    Py_XDECREF(self->stint.stream);
    Py_XDECREF((PyObject *)self->source);
    free_object(object);
}

static bool fill_lease(lease *self, allocator *source, PyObject *size)
{
    static uint64_t stints;
    self->source = (allocator *)Py_NewRef(&source->base);
    PyObject *stream = find_current_place(source, &self->stint);
    PyObject *handle = stream ? PyObject_GetAttr(stream, ptr_name) : NULL;
    Py_XDECREF(stream);
    self->handle = handle ? PyLong_AsVoidPtr(handle) : NULL;
    Py_XDECREF(handle);
    if (PyErr_Occurred())
        return false;
    self->stint.number = same_place(self->stint, latest) ? latest.number : ++stints;
    latest = self->stint;
    return allocate(source->kind, self->stint.device, size, &self->handle, &self->ptr);
}

static PyObject *wrap(lease *owner, PyObject *size)
{
    const allocator *source = owner->source;
    PyObject *address = PyLong_FromVoidPtr(owner->ptr);
    PyObject *device = address ? PyLong_FromLong(owner->stint.device) : NULL;
    PyObject *memory =
        device ? PyObject_CallFunctionObjArgs(source->memory_type, address, size, &owner->base, device, NULL) : NULL;
    PyObject *pointer = memory ? PyObject_CallFunctionObjArgs(source->pointer_type, memory, zero, NULL) : NULL;
    Py_XDECREF(memory);
    Py_XDECREF(device);
    Py_XDECREF(address);
    return pointer;
}

/* Gives the exception that was raised to `translate`, and raises what that returns. */
static void translate_error(const allocator *self, PyObject *size)
{
    PyObject *type;
    PyObject *error;
    PyObject *traceback;
    PyErr_Fetch(&type, &error, &traceback);
    PyErr_NormalizeException(&type, &error, &traceback);
    PyObject *translated = PyObject_CallFunctionObjArgs(self->translate, error, size, NULL);
    if (translated)
        PyErr_SetObject((PyObject *)Py_TYPE(translated), translated);
    Py_XDECREF(translated);
    Py_XDECREF(type);
    Py_XDECREF(error);
    Py_XDECREF(traceback);
}

static PyObject *allocator_malloc(PyObject *object, PyObject *size)
{
    allocator *self = (allocator *)object;
    lease *owner = (lease *)PyType_GenericAlloc(lease_type, 0);
    if (!owner)
        return NULL;
    PyObject *pointer = NULL;
    if (fill_lease(owner, self, size))
        pointer = wrap(owner, size);
    else
        translate_error(self, size);
    Py_DECREF(&owner->base);
    return pointer;
}

static PyObject *allocator_new(PyTypeObject *type, PyObject *arguments, PyObject *keywords)
{
    static char *names[] = {"kind", "get_stream", "memory_type", "pointer_type", "translate", NULL};
    int kind;
    allocator given;
    if (!PyArg_ParseTupleAndKeywords(arguments, keywords, "iOOOO:StreamAllocator", names, &kind, &given.get_stream,
                                     &given.memory_type, &given.pointer_type, &given.translate))
        return NULL;
    allocator *self = (allocator *)PyType_GenericAlloc(type, 0);
    if (!self)
        return NULL;
    self->kind = (weir_kind)kind;
    self->get_stream = Py_NewRef(given.get_stream);
    self->memory_type = Py_NewRef(given.memory_type);
    self->pointer_type = Py_NewRef(given.pointer_type);
    self->translate = Py_NewRef(given.translate);
    return &self->base;
}

static void allocator_dealloc(PyObject *object)
{
    allocator *self = (allocator *)object;
    Py_DECREF(self->get_stream);
    Py_DECREF(self->memory_type);
    Py_DECREF(self->pointer_type);
    Py_DECREF(self->translate);
    free_object(object);
}

int add_stream_allocator(PyObject *module)
{
    static PyMethodDef methods[] = {
        {"malloc", allocator_malloc, METH_O, "Allocates this many bytes on the current stream."},
        {NULL, NULL, 0, NULL},
    };
    static PyType_Slot slots[] = {
        {Py_tp_new, allocator_new}, {Py_tp_dealloc, allocator_dealloc}, {Py_tp_methods, methods}, {0, NULL}};
    static PyType_Spec spec = {"weir._native.StreamAllocator", sizeof(allocator), 0, Py_TPFLAGS_DEFAULT, slots};
    static PyType_Slot lease_slots[] = {{Py_tp_dealloc, lease_dealloc}, {0, NULL}};
    static PyType_Spec lease_spec = {"weir._native.Lease", sizeof(lease), 0, Py_TPFLAGS_DEFAULT, lease_slots};

    lease_type = (PyTypeObject *)PyType_FromSpec(&lease_spec);
    ptr_name = lease_type ? PyUnicode_InternFromString("ptr") : NULL;
    zero = ptr_name ? PyLong_FromLong(0) : NULL;
    return zero ? add_type(module, &spec) : -1;
}
