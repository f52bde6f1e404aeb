/* Values that stand for an argument during one call. */
#include "extension.h"

int py_borrow(PyObject *object, void *out_borrowed) {
    py_borrowed *borrowed = out_borrowed;
    if (!(borrowed->keep = PyList_New(0))) return 0;
    if (!(borrowed->value = py_to_value(object, NULL, borrowed->keep))) Py_CLEAR(borrowed->keep);
    if (!borrowed->value) return 0;
    if (borrowed->stays || py_fetch_all_but(borrowed->value, borrowed->device)) return 1;
    py_give_back(borrowed, NULL);
    *borrowed = (py_borrowed){0};
    return 0;
}

PyObject *py_give_back(py_borrowed *borrowed, PyObject *result) {
    plait_value_release(borrowed->value);
    Py_XDECREF(borrowed->keep);
    return result;
}
