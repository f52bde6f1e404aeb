/* Gradient models, and gradients. */
#include "extension.h"

static void free_request(plait_grad_options *options) {
    PyMem_Free((void *)options->of);
    PyMem_Free((void *)options->wrt);
    PyMem_Free((void *)options->stop_gradient);
}

/* Reads (of, wrt, wrt_weights, forward, suffix, stop_gradient), which must outlive the options. */
static bool read_request(PyObject *request, plait_grad_options *options) {
    PyObject *of, *wrt, *stopped;
    int wrt_weights, forward;
    *options = (plait_grad_options){sizeof *options};
    if (!PyArg_Parse(request, "(OOppzO)", &of, &wrt, &wrt_weights, &forward, &options->suffix,
                     &stopped))
        return false;
    options->wrt_weights = wrt_weights;
    options->forward = forward;
    if ((options->of = py_to_names(of, &options->of_count)) &&
        (options->wrt = py_to_names(wrt, &options->wrt_count)) &&
        (options->stop_gradient = py_to_names(stopped, &options->stop_gradient_count)))
        return true;
    free_request(options);
    return false;
}

static PyObject *grad(PyObject *module, PyObject *args) {
    const plait_model *model;
    PyObject *request;
    plait_grad_options options;
    if (!PyArg_ParseTuple(args, "O&O", py_to_model, &model, &request) ||
        !read_request(request, &options))
        return NULL;
    plait_model *gradient;
    plait_error error;
    py_pause pause = {0};
    options.interrupt = py_pause_begin(&pause);
    plait_status status = plait_model_grad(model, &options, &gradient, &error);
    py_pause_end(&pause);
    free_request(&options);
    return status ? py_raise(&error) : py_from_model(gradient);
}

/* Gives the gradients or, if asked to verify them, the report. */
static PyObject *gradients(PyObject *module, PyObject *args) {
    const plait_model *model;
    PyObject *request;
    py_borrowed inputs = {0};
    int verify;
    plait_grad_options options;
    if (!PyArg_ParseTuple(args, "O&OO&p", py_to_model, &model, &request, py_borrow, &inputs,
                          &verify) ||
        !read_request(request, &options))
        return py_give_back(&inputs, NULL);
    plait_value *found = NULL;
    char *report = NULL;
    plait_error error;
    py_pause pause = {0};
    options.interrupt = py_pause_begin(&pause);
    plait_status status =
        verify ? plait_model_verify_grad(model, &options, inputs.value, &report, &error)
               : plait_model_gradients(model, &options, inputs.value, &found, &error);
    py_pause_end(&pause);
    free_request(&options);
    if (status) return py_give_back(&inputs, py_raise(&error));
    return py_give_back(&inputs, verify ? py_take_text(report) : py_from_value(found));
}

PyMethodDef py_gradient_functions[] = {
    {"grad", grad, METH_VARARGS},
    {"gradients", gradients, METH_VARARGS},
    {0},
};
