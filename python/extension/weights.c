/* A model's weights as arrays. */
#include "extension.h"

static PyObject *open_weights(PyObject *module, PyObject *args) {
    const plait_model *model;
    PyObject *names;
    const char **wrt = NULL;
    int count = 0;
    if (!PyArg_ParseTuple(args, "O&O", py_to_model, &model, &names) ||
        (names != Py_None && !(wrt = py_to_names(names, &count))))
        return NULL;
    plait_model *opened;
    plait_value *weights;
    plait_error error;
    py_pause pause = {0};
    py_pause_begin(&pause);
    plait_status status = plait_model_open_weights(model, wrt, count, &opened, &weights, &error);
    py_pause_end(&pause);
    PyMem_Free((void *)wrt);
    if (status) return py_raise(&error);
    return Py_BuildValue("NN", py_from_model(opened), py_from_value(weights));
}

static PyObject *with_weights(PyObject *module, PyObject *args) {
    const plait_model *model;
    py_borrowed weights = {0};
    if (!PyArg_ParseTuple(args, "O&O&", py_to_model, &model, py_borrow, &weights))
        return py_give_back(&weights, NULL);
    plait_model *changed;
    plait_error error;
    py_pause pause = {0};
    py_pause_begin(&pause);
    plait_status status = plait_model_with_weights(model, weights.value, &changed, &error);
    py_pause_end(&pause);
    return py_give_back(&weights, status ? py_raise(&error) : py_from_model(changed));
}

PyMethodDef py_weights_functions[] = {
    {"open_weights", open_weights, METH_VARARGS},
    {"with_weights", with_weights, METH_VARARGS},
    {0},
};
