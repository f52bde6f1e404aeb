/* Pools of worker threads. */
#include "extension.h"

static const char handle_name[] = "plait.thread_pool";

static void release_pool(PyObject *handle) {
    plait_thread_pool_release(PyCapsule_GetPointer(handle, handle_name));
}

int py_to_thread_pool(PyObject *handle, void *out_pool) {
    plait_thread_pool **pool = out_pool;
    *pool = handle == Py_None ? NULL : PyCapsule_GetPointer(handle, handle_name);
    return handle == Py_None || *pool;
}

/* Gives (the handle, the size). */
static PyObject *thread_pool_create(PyObject *module, PyObject *args) {
    int threads;
    if (!PyArg_ParseTuple(args, "i", &threads)) return NULL;
    plait_thread_pool *pool;
    plait_error error;
    if (plait_thread_pool_create(NULL, threads, &pool, &error)) return py_raise(&error);
    PyObject *handle = PyCapsule_New(pool, handle_name, release_pool);
    if (handle) return Py_BuildValue("Ni", handle, plait_thread_pool_size(pool));
    plait_thread_pool_release(pool);
    return NULL;
}

PyMethodDef py_thread_pool_functions[] = {
    {"thread_pool_create", thread_pool_create, METH_VARARGS},
    {0},
};
