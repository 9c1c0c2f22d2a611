/* captures.c: holds back the blocks that die during a capture, since its graph may use them. See weir/_captures.py.
 *
 * Lock: the GIL. */
#include "module.h"

uint64_t capture_era;

static unsigned open_captures;
static void **held;
static size_t held_count;
static size_t held_room;

/* A failure means that the memory is gone anyway: in a forked child, or after a reset. */
static void free_without_gil(void *ptr)
{
    PyThreadState *thread = PyEval_SaveThread();
    (void)weir_free(ptr);
    PyEval_RestoreThread(thread);
}

void free_after_all_work(void *ptr)
{
    if (!ptr)
        return;
    if (open_captures == 0) {
        free_without_gil(ptr);
        return;
    }
    if (held_count == held_room) {
        void **grown = realloc((void *)held, (2 * held_room + 64) * sizeof *held);
        if (!grown)
            return; /* To lose the block is safe, and to free it is not. */
        held = grown;
        held_room = 2 * held_room + 64;
    }
    held[held_count++] = ptr;
}

static PyObject *capture_begin(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(nothing))
{
    open_captures++;
    capture_era++;
    return Py_NewRef(Py_None);
}

static PyObject *capture_tie(PyObject *Py_UNUSED(module), PyObject *handle)
{
    void *stream = PyLong_AsVoidPtr(handle);
    if (PyErr_Occurred())
        return NULL;
    for (size_t index = 0; index < held_count; index++) {
        weir_status status = weir_record_use(held[index], stream);
        if (status != WEIR_OK)
            return raise_error(status, weir_last_error());
    }
    return Py_NewRef(Py_None);
}

static PyObject *capture_end(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(nothing))
{
    open_captures--;
    capture_era++;
    while (open_captures == 0 && held_count > 0)
        free_without_gil(held[--held_count]);
    return Py_NewRef(Py_None);
}

int add_captures(PyObject *module)
{
    static PyMethodDef functions[] = {
        {"capture_begin", capture_begin, METH_NOARGS, NULL},
        {"capture_tie", capture_tie, METH_O, NULL},
        {"capture_end", capture_end, METH_NOARGS, NULL},
        {NULL, NULL, 0, NULL},
    };
    return PyModule_AddFunctions(module, functions);
}
