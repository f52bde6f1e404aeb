/* Gradient models, and gradients. */
#include "extension.h"

static void free_request(plait_grad_options *options) {
    PyMem_Free((void *)options->of);
    PyMem_Free((void *)options->wrt);
    PyMem_Free((void *)options->stop_gradient);
}

/* Reads (of, wrt, wrt_weights, forward, suffix, stop_gradient, device, precision), which must
 * outlive the options. */
static bool read_request(PyObject *request, plait_grad_options *options) {
    PyObject *of, *wrt, *stopped;
    int wrt_weights, forward, precision;
    *options = (plait_grad_options){sizeof *options};
    if (!PyArg_Parse(request, "(OOppzOsi)", &of, &wrt, &wrt_weights, &forward, &options->suffix,
                     &stopped, &options->device, &precision))
        return false;
    options->wrt_weights = wrt_weights;
    options->forward = forward;
    options->precision = (plait_precision)precision;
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

static PyObject *verify_grad(PyObject *module, PyObject *args) {
    const plait_model *model;
    PyObject *request;
    py_borrowed inputs = {0};
    plait_grad_options options;
    if (!PyArg_ParseTuple(args, "O&OO&", py_to_model, &model, &request, py_borrow, &inputs) ||
        !read_request(request, &options))
        return py_give_back(&inputs, NULL);
    char *report;
    plait_error error;
    py_pause pause = {0};
    options.interrupt = py_pause_begin(&pause);
    plait_status status = plait_model_verify_grad(model, &options, inputs.value, &report, &error);
    py_pause_end(&pause);
    free_request(&options);
    return py_give_back(&inputs, status ? py_raise(&error) : py_take_text(report));
}

/* Compiled derivatives */

static const char handle_name[] = "plait.derivative";

static void release_capsule(PyObject *capsule) {
    plait_derivative_release(PyCapsule_GetPointer(capsule, handle_name));
}

static int to_derivative(PyObject *capsule, void *out_derivative) {
    return (*(void **)out_derivative = PyCapsule_GetPointer(capsule, handle_name)) != NULL;
}

static PyObject *derivative_create(PyObject *module, PyObject *args) {
    const plait_model *model;
    int kind;
    PyObject *request;
    py_borrowed example = {.stays = true};
    plait_grad_options options;
    if (!PyArg_ParseTuple(args, "O&iOO&", py_to_model, &model, &kind, &request, py_borrow,
                          &example) ||
        !read_request(request, &options))
        return py_give_back(&example, NULL);
    plait_derivative *derivative;
    plait_error error;
    py_pause pause = {0};
    options.interrupt = py_pause_begin(&pause);
    plait_status status = plait_derivative_create(model, (plait_derivative_kind)kind, &options,
                                                  example.value, &derivative, &error);
    py_pause_end(&pause);
    free_request(&options);
    PyObject *capsule =
        status ? py_raise(&error) : PyCapsule_New(derivative, handle_name, release_capsule);
    if (!capsule) plait_derivative_release(derivative);
    return py_give_back(&example, capsule);
}

static PyObject *derivative_warning(PyObject *module, PyObject *args) {
    plait_derivative *derivative;
    int index;
    if (!PyArg_ParseTuple(args, "O&i", to_derivative, &derivative, &index)) return NULL;
    return py_text(plait_derivative_warning(derivative, index));
}

static PyObject *derivative_compute(PyObject *module, PyObject *args) {
    plait_derivative *derivative;
    py_borrowed inputs = {0};
    if (!PyArg_ParseTuple(args, "O&O&O&", to_derivative, &derivative, py_to_device, &inputs.device,
                          py_borrow, &inputs))
        return py_give_back(&inputs, NULL);
    plait_value *found;
    plait_error error;
    py_pause pause = {0};
    plait_interrupt interrupt = py_pause_begin(&pause);
    plait_status status =
        plait_derivative_compute(derivative, inputs.value, &interrupt, &found, &error);
    py_pause_end(&pause);
    return py_give_back(&inputs, status ? py_raise(&error) : py_from_value(found));
}

PyMethodDef py_gradient_functions[] = {
    {"grad", grad, METH_VARARGS},
    {"verify_grad", verify_grad, METH_VARARGS},
    {"derivative_create", derivative_create, METH_VARARGS},
    {"derivative_warning", derivative_warning, METH_VARARGS},
    {"derivative_compute", derivative_compute, METH_VARARGS},
    {0},
};
