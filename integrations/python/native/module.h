/* module.h: what the parts of weir._native share. weir/_native.pyi describes the module as Python sees it.
 *
 * A call that can wait for a device drops the GIL, because a stream callback on that device may need it. */
#pragma once

#define Py_LIMITED_API 0x030A0000
#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include <weir/weir.h>

/* Raises weir.Error, and returns NULL. */
PyObject *raise_error(weir_status status, const char *cause);

/* Allocates `size` bytes, a Python integer, on `*stream` or, if `stream` is NULL, for every stream. Raises if false. */
bool allocate(weir_kind kind, int device, PyObject *size, void *const *stream, void **ptr);

/* As weir_free, but a graph that is being captured may go on using the block. Other threads may run meanwhile. */
void free_after_all_work(void *ptr);

/* Changes whenever a capture begins or ends. */
extern uint64_t capture_era;

/* Returns -1 on failure. */
int add_type(PyObject *module, PyType_Spec *spec);

/* Frees an instance of a heap type. */
void free_object(PyObject *object);

/* These add their types or functions to the module, and return -1 on failure. */
int add_block(PyObject *module);
int add_captures(PyObject *module);
int add_stream_allocator(PyObject *module);
