/* The module itself, its errors, and conversions of text and numbers. */
#include "extension.h"

#include <string.h>

PyObject *py_error;

PyObject *py_fail(plait_status status, PyObject *message) {
    PyObject *args = Py_BuildValue("(N)", message);
    PyObject *keywords = args ? Py_BuildValue("{si}", "status", (int)status) : NULL;
    PyObject *error = keywords ? PyObject_Call(py_error, args, keywords) : NULL;
    if (error) PyErr_SetObject(py_error, error);
    Py_XDECREF(error);
    Py_XDECREF(keywords);
    Py_XDECREF(args);
    return NULL;
}

PyObject *py_raise(const plait_error *error) {
    if (PyErr_Occurred()) return NULL;
    const char *text = error->message;
    PyObject *message = PyUnicode_DecodeUTF8(text, (Py_ssize_t)strlen(text), "backslashreplace");
    return py_fail(error->status, message);
}

bool py_warn(PyObject *category, PyObject *message) {
    PyObject *module = message ? PyImport_ImportModule("plait._warnings") : NULL;
    PyObject *done = module ? PyObject_CallMethod(module, "warn", "OO", message, category) : NULL;
    Py_XDECREF(done);
    Py_XDECREF(module);
    Py_XDECREF(message);
    return done != NULL;
}

PyObject *py_text(const char *text) {
    if (!text) Py_RETURN_NONE;
    return PyUnicode_DecodeUTF8(text, (Py_ssize_t)strlen(text), "surrogateescape");
}

PyObject *py_take_text(char *text) {
    PyObject *result = py_text(text);
    plait_free(text);
    return result;
}

/* Room for an item of `size` bytes for each item of a tuple. */
static void *allocate_for(PyObject *tuple, size_t size) {
    Py_ssize_t count = PyTuple_Size(tuple);
    if (count < 0) return NULL;
    void *items = PyMem_Calloc((size_t)count, size);
    return items ? items : PyErr_NoMemory();
}

const char **py_to_names(PyObject *names, int *out_count) {
    const char **texts = allocate_for(names, sizeof *texts);
    for (*out_count = 0; texts && *out_count < PyTuple_Size(names); ++*out_count) {
        if (PyArg_Parse(PyTuple_GetItem(names, *out_count), "s", &texts[*out_count])) continue;
        PyMem_Free(texts);
        return NULL;
    }
    return texts;
}

plait_named_size *py_to_sizes(PyObject *pairs, size_t *out_count) {
    plait_named_size *sizes = allocate_for(pairs, sizeof *sizes);
    *out_count = sizes ? (size_t)PyTuple_Size(pairs) : 0;
    for (size_t i = 0; i < *out_count; i++) {
        long long size;
        PyObject *pair = PyTuple_GetItem(pairs, (Py_ssize_t)i), *given;
        if (PyArg_Parse(pair, "(sO)", &sizes[i].name, &given) && PyRange_Check(given))
            PyErr_Format(PyExc_TypeError, "%s is given a range, which only check() takes",
                         sizes[i].name);
        if (PyErr_Occurred() || !PyArg_Parse(pair, "(sL)", &sizes[i].name, &size)) {
            PyMem_Free(sizes);
            return NULL;
        }
        sizes[i].size = size;
    }
    return sizes;
}

int py_to_sizes_of_axes(PyObject *tuple, void *out_sizes) {
    py_sizes *out = out_sizes;
    Py_ssize_t rank = PyTuple_Size(tuple);
    if (rank > PLAIT_MAX_RANK)
        py_fail(PLAIT_LIMIT_EXCEEDED, PyUnicode_FromFormat("a tensor has at most %d axes, not %zd",
                                                           PLAIT_MAX_RANK, rank));
    for (out->rank = 0; out->rank < rank && !PyErr_Occurred(); out->rank++)
        out->sizes[out->rank] = PyLong_AsLongLong(PyTuple_GetItem(tuple, out->rank));
    return !PyErr_Occurred();
}

int py_to_pointer(PyObject *number, void *out_pointer) {
    *(void **)out_pointer = PyLong_AsVoidPtr(number);
    return !PyErr_Occurred();
}

PyObject *py_from_sizes(const int64_t *sizes, int count) {
    PyObject *tuple = PyTuple_New(count);
    for (int i = 0; tuple && i < count; i++) {
        PyObject *size = PyLong_FromLongLong(sizes[i]);
        if (!size || PyTuple_SetItem(tuple, i, size) < 0) Py_CLEAR(tuple);
    }
    return tuple;
}

void py_let_go(void *object) {
    if (!Py_IsInitialized()) return;
    PyGILState_STATE state = PyGILState_Ensure();
    Py_DECREF((PyObject *)object);
    PyGILState_Release(state);
}

static bool fill_module(PyObject *module) {
    PyMethodDef *const tables[] = {
#define PY_FUNCTIONS(name) py_##name##_functions,
#include "functions.inc"
#undef PY_FUNCTIONS
        NULL,
    };
    for (PyMethodDef *const *table = tables; *table; table++)
        if (PyModule_AddFunctions(module, *table) < 0) return false;
    PyObject *errors = PyImport_ImportModule("plait._errors");
    py_error = errors ? PyObject_GetAttrString(errors, "Error") : NULL;
    Py_XDECREF(errors);
    return py_error && PyModule_AddObjectRef(module, "Error", py_error) == 0 &&
           PyModule_AddStringConstant(module, "version", plait_version()) == 0 && py_values_init();
}

PyMODINIT_FUNC PyInit__core(void);

PyMODINIT_FUNC PyInit__core(void) {
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "plait._core", .m_size = -1};
    PyObject *module = PyModule_Create(&definition);
    if (module && !fill_module(module)) Py_CLEAR(module);
    return module;
}
