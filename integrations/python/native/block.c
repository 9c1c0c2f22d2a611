/* block.c: allocation, and Block, which owns memory that any stream may use and frees it as safely as cudaFree. */
#include "module.h"

#include <structmember.h>

#include "arenas.h"

typedef struct {
    PyObject base;
    unsigned long long ptr;
    unsigned long long size;
} block;

bool allocate(weir_kind kind, int device, PyObject *size, void *const *stream, void **ptr)
{
    PyObject *integer = PyNumber_Index(size);
    size_t bytes = integer ? PyLong_AsSize_t(integer) : 0;
    Py_XDECREF(integer);
    if (PyErr_Occurred())
        return false;

    weir_arena *arena;
    const char *cause = NULL;
    PyThreadState *thread = PyEval_SaveThread();
    weir_status status = find_gpu_arena(kind, device, &arena, &cause);
    if (status == WEIR_OK)
        status =
            stream ? weir_arena_malloc_async(arena, ptr, bytes, 0, *stream) : weir_arena_malloc(arena, ptr, bytes, 0);
    PyEval_RestoreThread(thread);
    if (status != WEIR_OK)
        raise_error(status, cause ? cause : weir_last_error());
    return status == WEIR_OK;
}

static PyObject *block_new(PyTypeObject *type, PyObject *arguments, PyObject *keywords)
{
    static char *names[] = {"kind", "device", "size", "stream", NULL};
    int kind;
    int device;
    PyObject *size;
    unsigned long long handle = 0;
    void *ptr;
    if (!PyArg_ParseTupleAndKeywords(arguments, keywords, "iiO|K:Block", names, &kind, &device, &size, &handle))
        return NULL;
    void *stream = (void *)(uintptr_t)handle;
    block *self = (block *)PyType_GenericAlloc(type, 0);
    if (!self || !allocate((weir_kind)kind, device, size, stream ? &stream : NULL, &ptr)) {
        Py_XDECREF((PyObject *)self);
        return NULL;
    }
    self->ptr = (uintptr_t)ptr;
    self->size = (unsigned long long)PyNumber_AsSsize_t(size, NULL);
    return &self->base;
}

/* The free drops the GIL, so another thread must find the block gone by then. */
static void release(block *self)
{
    void *ptr = (void *)(uintptr_t)self->ptr;
    self->ptr = 0;
    free_after_all_work(ptr);
}

static PyObject *block_free(PyObject *self, PyObject *Py_UNUSED(nothing))
{
    release((block *)self);
    return Py_NewRef(Py_None);
}

static void block_dealloc(PyObject *self)
{
    release((block *)self);
    free_object(self);
}

static PyMemberDef members[] = {
    {"ptr", T_ULONGLONG, offsetof(block, ptr), READONLY, NULL},
    {"size", T_ULONGLONG, offsetof(block, size), READONLY, NULL},
    {NULL, 0, 0, 0, NULL},
};

static PyMethodDef methods[] = {
    {"free", block_free, METH_NOARGS, NULL},
    {NULL, NULL, 0, NULL},
};

static PyType_Slot slots[] = {
    {Py_tp_new, block_new},
    {Py_tp_dealloc, block_dealloc},
    {Py_tp_members, members},
    {Py_tp_methods, methods},
    {0, NULL},
};

int add_block(PyObject *module)
{
    static PyType_Spec spec = {"weir._native.Block", sizeof(block), 0, Py_TPFLAGS_DEFAULT, slots};
    return add_type(module, &spec);
}
