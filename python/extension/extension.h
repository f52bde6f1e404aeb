/* What the files of the extension module plait._core share.
 *
 * The module is a thin layer over the public C API; the classes that users see are in Python. Its
 * functions follow Python's convention: they return NULL, or false, with an exception set. */
#ifndef PLAIT_PYTHON_EXTENSION_H
#define PLAIT_PYTHON_EXTENSION_H

#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include <plait/plait.h>

/* Each file has a table of functions, and a line in functions.inc. */
#define PY_FUNCTIONS(name) extern PyMethodDef py_##name##_functions[];
#include "functions.inc"
#undef PY_FUNCTIONS

/* plait.Error. Raised with only a message, it has the status of an invalid argument. */
extern PyObject *py_error;

/* Raises plait.Error, unless an exception is set already, such as the one that interrupted the
 * call. Returns NULL. */
PyObject *py_raise(const plait_error *error);

/* Raises plait.Error with a message, which it takes over, unless that is NULL. Returns NULL. */
PyObject *py_fail(plait_status status, PyObject *message);

/* Warns the user's code with a message, which it takes over. False if that raises. */
bool py_warn(PyObject *category, PyObject *message);

/* A str from text that need not be valid UTF-8; None from NULL. */
PyObject *py_text(const char *text);

/* A str from text that plait handed over, which is freed. */
PyObject *py_take_text(char *text);

/* A converter for the format "O&", from a model's handle to a `const plait_model *`. */
int py_to_model(PyObject *handle, void *out_model);

/* Likewise, from a pool's handle or None to a `plait_thread_pool *`. */
int py_to_thread_pool(PyObject *handle, void *out_pool);

/* Likewise, from a device's name to a `plait_device *`, which it opens. */
int py_to_device(PyObject *name, void *out_device);

/* Likewise, from a data set's handle or None to a `const plait_dataset *`. */
int py_to_dataset(PyObject *capsule, void *out_dataset);

/* A copy of a dictionary that shares nothing with it; NULL on failure. */
plait_value *py_copy_of(const plait_value *dict);

/* A handle that takes over `model`, even on failure. */
PyObject *py_from_model(plait_model *model);

/* Calls a function that writes a file of a model, on the arguments (handle, path). */
typedef plait_status py_saver(const plait_model *model, const char *path, plait_error *error);
PyObject *py_save_by(py_saver *saver, PyObject *args);

/* A type as (kind, dtype, shape or None, element or None). */
PyObject *py_from_type(const plait_type *type);

/* The text of a tuple of str, which must outlive the array; for PyMem_Free(). */
const char **py_to_names(PyObject *names, int *out_count);

/* The sizes in a tuple of (name, size) pairs, likewise. */
plait_named_size *py_to_sizes(PyObject *pairs, size_t *out_count);

/* A shape or its strides. */
typedef struct py_sizes {
    int rank;
    int64_t sizes[PLAIT_MAX_RANK];
} py_sizes;

/* Converters for the format "O&": from a tuple to a py_sizes, and from an int to a `void *`. */
int py_to_sizes_of_axes(PyObject *tuple, void *out_sizes);
int py_to_pointer(PyObject *number, void *out_pointer);

PyObject *py_from_sizes(const int64_t *sizes, int count);

/* Drops a reference to an object, on any thread and at any time. */
void py_let_go(void *object);

/* Prepares the conversion of values. Called once. */
bool py_values_init(void);

/* Makes a value from an array, a list, a dict or None. An array is also any object with
 * `__dlpack__`, or the handle of a tensor on a device, where it stays. `type`, which may be NULL,
 * says what plain Python numbers and lists stand for. The value borrows the memory of arrays, which
 * are added to the list `keep` so that they outlive it. */
plait_value *py_to_value(PyObject *object, const plait_type *type, PyObject *keep);

/* Another value over the same memory. */
plait_value *py_share(const plait_value *value);

/* The tensor of a handle, or NULL with no exception for any other object; and a new handle. */
const plait_value *py_device_tensor_in(PyObject *object);
PyObject *py_from_device_tensor(const plait_value *tensor);

/* Replaces the tensors that are on another device than `kept`, which may be NULL, by copies on the
 * host. */
bool py_fetch_all_but(plait_value *value, const plait_device *kept);

/* An argument as a value. py_borrow() is a converter for the format "O&", into one that is zeroed
 * but for its last two fields. py_give_back() frees that, filled or not, and passes `result` on. */
typedef struct py_borrowed {
    plait_value *value;
    PyObject *keep;
    /* Tensors on a device are copied to the host, unless they are on this one, or all stay. */
    plait_device *device;
    bool stays;
} py_borrowed;

int py_borrow(PyObject *object, void *out_borrowed);
PyObject *py_give_back(py_borrowed *borrowed, PyObject *result);

/* The Python form of `value`, whose memory its arrays and handles take over. It is released on
 * failure. */
PyObject *py_from_value(plait_value *value);

/* An array with the type and shape of a dense tensor of numbers, over the buffer of `memory`. */
PyObject *py_view_of(PyObject *memory, const plait_value *tensor);

/* The steps of a run, gathered without the interpreter's lock. It starts zeroed. */
typedef struct py_steps {
    plait_step *items;
    size_t count, capacity;
    bool is_incomplete;
} py_steps;

/* Has a run with these options gather its steps. */
void py_observe(plait_run_options *options, py_steps *steps);

/* Adds each step to a list as (name, operator, start, end, threads), and frees them. */
bool py_take_steps(py_steps *steps, PyObject *list);

/* A stretch of work during which other Python threads run, and which Ctrl-C can stop. */
typedef struct py_pause {
    PyThreadState *thread;
    PyObject *options; /* NULL, or an object whose attribute `terminate` stops the work. */
    double next_check;
} py_pause;

/* Releases the interpreter's lock, and returns the interrupt to give to plait. */
plait_interrupt py_pause_begin(py_pause *pause);
void py_pause_end(py_pause *pause);

#endif
