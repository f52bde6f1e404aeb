/* Checking, simplifying and fixing models. */
#include "extension.h"

static const char report_name[] = "plait.report";

/* A call into plait with shape options, during which other threads run. */
typedef struct shape_call {
    plait_shape_options options;
    py_pause pause;
    plait_error error;
} shape_call;

static bool begin(shape_call *call, PyObject *sizes) {
    *call = (shape_call){{sizeof call->options}};
    call->options.fixed_sizes = py_to_sizes(sizes, &call->options.fixed_size_count);
    if (call->options.fixed_sizes) call->options.interrupt = py_pause_begin(&call->pause);
    return call->options.fixed_sizes != NULL;
}

static bool end(shape_call *call, plait_status status) {
    py_pause_end(&call->pause);
    PyMem_Free((void *)call->options.fixed_sizes);
    if (status) py_raise(&call->error);
    return status == PLAIT_OK;
}

static void release_report(PyObject *handle) {
    plait_report_release(PyCapsule_GetPointer(handle, report_name));
}

static PyObject *check(PyObject *module, PyObject *args) {
    const plait_model *model;
    PyObject *sizes;
    shape_call call;
    plait_report *report;
    if (!PyArg_ParseTuple(args, "O&O", py_to_model, &model, &sizes) || !begin(&call, sizes) ||
        !end(&call, plait_model_check(model, &call.options, &report, &call.error)))
        return NULL;
    PyObject *handle = PyCapsule_New(report, report_name, release_report);
    if (!handle) plait_report_release(report);
    return handle;
}

static PyObject *report_text(PyObject *handle,
                             plait_status (*write)(const plait_report *, char **, plait_error *)) {
    const plait_report *report = PyCapsule_GetPointer(handle, report_name);
    char *text;
    plait_error error;
    if (!report) return NULL;
    return write(report, &text, &error) ? py_raise(&error) : py_take_text(text);
}

static PyObject *report_json(PyObject *module, PyObject *handle) {
    return report_text(handle, plait_report_json);
}

static PyObject *report_dot(PyObject *module, PyObject *handle) {
    return report_text(handle, plait_report_dot);
}

static PyObject *report_annotate(PyObject *module, PyObject *handle) {
    const plait_report *report = PyCapsule_GetPointer(handle, report_name);
    plait_model *model;
    plait_error error;
    if (!report) return NULL;
    return plait_report_annotate(report, &model, &error) ? py_raise(&error) : py_from_model(model);
}

static PyObject *simplify(PyObject *module, PyObject *args) {
    const plait_model *model;
    PyObject *sizes;
    shape_call call;
    plait_model *simplified;
    if (!PyArg_ParseTuple(args, "O&O", py_to_model, &model, &sizes) || !begin(&call, sizes) ||
        !end(&call, plait_model_simplify(model, &call.options, &simplified, &call.error)))
        return NULL;
    return py_from_model(simplified);
}

/* A tuple of the evidence, the frozen size and the tried one, for each axis. */
static PyObject *from_verifications(const plait_verification *shown, Py_ssize_t count) {
    PyObject *list = PyList_New(count);
    for (Py_ssize_t i = 0; list && i < count; i++) {
        PyObject *item =
            Py_BuildValue("sLL", plait_evidence_name(shown[i].evidence),
                          (long long)shown[i].frozen_size, (long long)shown[i].tried_size);
        if (!item || PyList_SetItem(list, i, item) < 0) Py_CLEAR(list);
    }
    return list;
}

static PyObject *fix(PyObject *module, PyObject *args) {
    const plait_model *model;
    PyObject *triples, *sizes;
    if (!PyArg_ParseTuple(args, "O&O!O", py_to_model, &model, &PyTuple_Type, &triples, &sizes))
        return NULL;
    Py_ssize_t count = PyTuple_Size(triples);
    plait_dynamic_axis *axes = PyMem_Calloc((size_t)count + 1, sizeof *axes);
    plait_verification *shown = PyMem_Calloc((size_t)count + 1, sizeof *shown);
    if (!axes || !shown) PyErr_NoMemory();
    for (Py_ssize_t i = 0; i < count && !PyErr_Occurred(); i++)
        PyArg_Parse(PyTuple_GetItem(triples, i), "(sis)", &axes[i].input, &axes[i].axis,
                    &axes[i].name);
    shape_call call;
    plait_model *fixed;
    bool done = !PyErr_Occurred() && begin(&call, sizes) &&
                end(&call, plait_model_fix_verified(model, axes, (size_t)count, &call.options,
                                                    &fixed, shown, &call.error));
    PyObject *result =
        done ? Py_BuildValue("NN", py_from_model(fixed), from_verifications(shown, count)) : NULL;
    PyMem_Free(axes);
    PyMem_Free(shown);
    return result;
}

PyMethodDef py_shapes_functions[] = {
    {"check", check, METH_VARARGS},
    {"report_json", report_json, METH_O},
    {"report_dot", report_dot, METH_O},
    {"report_annotate", report_annotate, METH_O},
    {"simplify", simplify, METH_VARARGS},
    {"fix", fix, METH_VARARGS},
    {0},
};
