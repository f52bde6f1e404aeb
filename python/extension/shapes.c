/* Checking and fixing models. */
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

/* A dictionary of the values in a dict, each read as the input of its name. */
static plait_value *to_known_inputs(const plait_model *model, PyObject *values, PyObject *keep) {
    plait_value *inputs;
    plait_error error;
    if (plait_value_create(NULL, PLAIT_DICT, &inputs, &error)) return (void *)py_raise(&error);
    PyObject *key, *object;
    for (Py_ssize_t cursor = 0; !PyErr_Occurred() && PyDict_Next(values, &cursor, &key, &object);) {
        const char *name;
        int index;
        if (!PyArg_Parse(key, "s", &name)) break;
        plait_status status = plait_model_find_input(model, name, &index, &error);
        plait_value *value =
            status ? NULL : py_to_value(object, plait_model_input_type(model, index), keep);
        if (value) status = plait_dict_set(NULL, inputs, plait_text_key(name), value, &error);
        if (status) py_raise(&error);
    }
    if (!PyErr_Occurred()) return inputs;
    plait_value_release(inputs);
    return NULL;
}

/* The shapes in a tuple of (value, sizes) pairs, which must outlive them; for PyMem_Free(). */
static plait_expected_shape *to_expected_shapes(PyObject *pairs, size_t *out_count) {
    Py_ssize_t count = PyTuple_Size(pairs);
    plait_expected_shape *shapes = PyMem_Calloc((size_t)count + 1, sizeof *shapes);
    if (!shapes) return (void *)PyErr_NoMemory();
    for (Py_ssize_t i = 0; i < count && !PyErr_Occurred(); i++)
        PyArg_Parse(PyTuple_GetItem(pairs, i), "(ss)", &shapes[i].value, &shapes[i].sizes);
    *out_count = (size_t)count;
    return shapes;
}

/* The same for (name, low, high, step) tuples. */
static plait_size_range *to_ranges(PyObject *tuples, size_t *out_count) {
    Py_ssize_t count = PyTuple_Size(tuples);
    plait_size_range *ranges = PyMem_Calloc((size_t)count + 1, sizeof *ranges);
    if (!ranges) return (void *)PyErr_NoMemory();
    for (Py_ssize_t i = 0; i < count; i++) {
        const char *name;
        long long low, high, step;
        if (!PyArg_Parse(PyTuple_GetItem(tuples, i), "(sLLL)", &name, &low, &high, &step)) break;
        ranges[i] = (plait_size_range){name, low, high, step};
    }
    *out_count = (size_t)count;
    return ranges;
}

static PyObject *check_under(const plait_model *model, PyObject *sizes,
                             const plait_contract *contract) {
    shape_call call;
    plait_report *report;
    if (!begin(&call, sizes) ||
        !end(&call,
             plait_model_check_contract(model, &call.options, contract, &report, &call.error)))
        return NULL;
    PyObject *handle = PyCapsule_New(report, report_name, release_report);
    if (!handle) plait_report_release(report);
    return handle;
}

static PyObject *check(PyObject *module, PyObject *args) {
    const plait_model *model;
    PyObject *sizes, *ranges, *values, *shapes, *independent;
    int assume_declared, strict, name_count = 0;
    if (!PyArg_ParseTuple(args, "O&OO!O!O!O!pp", py_to_model, &model, &sizes, &PyTuple_Type,
                          &ranges, &PyDict_Type, &values, &PyTuple_Type, &shapes, &PyTuple_Type,
                          &independent, &assume_declared, &strict))
        return NULL;
    plait_contract contract = {sizeof contract, .assume_declared = assume_declared,
                               .strict = strict};
    py_borrowed known = {.keep = PyList_New(0)};
    if (known.keep)
        contract.known_inputs = known.value = to_known_inputs(model, values, known.keep);
    if (!PyErr_Occurred())
        contract.expected_shapes = to_expected_shapes(shapes, &contract.expected_shape_count);
    if (!PyErr_Occurred()) contract.independent_sizes = py_to_names(independent, &name_count);
    contract.independent_size_count = (size_t)name_count;
    if (!PyErr_Occurred()) contract.ranges = to_ranges(ranges, &contract.range_count);
    PyObject *handle = PyErr_Occurred() ? NULL : check_under(model, sizes, &contract);
    PyMem_Free((void *)contract.expected_shapes);
    PyMem_Free((void *)contract.independent_sizes);
    PyMem_Free((void *)contract.ranges);
    return py_give_back(&known, handle);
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

static PyObject *report_brief_json(PyObject *module, PyObject *handle) {
    return report_text(handle, plait_report_brief_json);
}

static PyObject *report_dot(PyObject *module, PyObject *handle) {
    return report_text(handle, plait_report_dot);
}

static PyObject *report_html(PyObject *module, PyObject *handle) {
    return report_text(handle, plait_report_html);
}

static PyObject *report_annotate(PyObject *module, PyObject *handle) {
    const plait_report *report = PyCapsule_GetPointer(handle, report_name);
    plait_model *model;
    plait_error error;
    if (!report) return NULL;
    return plait_report_annotate(report, &model, &error) ? py_raise(&error) : py_from_model(model);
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
    {"report_brief_json", report_brief_json, METH_O},
    {"report_dot", report_dot, METH_O},
    {"report_html", report_html, METH_O},
    {"report_annotate", report_annotate, METH_O},
    {"fix", fix, METH_VARARGS},
    {0},
};
