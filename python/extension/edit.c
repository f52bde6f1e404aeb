/* Simplifying, cutting and comparing models, and resolving reshapes. */
#include "extension.h"

static PyObject *simplify(PyObject *module, PyObject *args) {
    const plait_model *model;
    PyObject *sizes;
    int opset;
    plait_shape_options options = {sizeof options};
    if (!PyArg_ParseTuple(args, "O&Oi", py_to_model, &model, &sizes, &opset) ||
        !(options.fixed_sizes = py_to_sizes(sizes, &options.fixed_size_count)))
        return NULL;
    plait_model *simplified;
    char *changes;
    plait_error error;
    py_pause pause = {0};
    options.interrupt = py_pause_begin(&pause);
    plait_status status =
        plait_model_simplify_for(model, opset, &options, &simplified, &changes, &error);
    py_pause_end(&pause);
    PyMem_Free((void *)options.fixed_sizes);
    if (status) return py_raise(&error);
    PyObject *handle = py_from_model(simplified);
    if (handle) return Py_BuildValue("NN", handle, py_take_text(changes));
    plait_free(changes);
    return NULL;
}

static PyObject *cut(PyObject *module, PyObject *args) {
    const plait_model *model;
    PyObject *inputs, *outputs, *sizes, *result = NULL;
    if (!PyArg_ParseTuple(args, "O&OOO", py_to_model, &model, &inputs, &outputs, &sizes))
        return NULL;
    int from_count = 0, to_count = 0;
    const char **from = py_to_names(inputs, &from_count);
    const char **to = from ? py_to_names(outputs, &to_count) : NULL;
    plait_shape_options options = {sizeof options};
    if (to && (options.fixed_sizes = py_to_sizes(sizes, &options.fixed_size_count))) {
        plait_model *part;
        plait_error error;
        py_pause pause = {0};
        options.interrupt = py_pause_begin(&pause);
        plait_status status = plait_model_cut(model, from, (size_t)from_count, to, (size_t)to_count,
                                              &options, &part, &error);
        py_pause_end(&pause);
        result = status ? py_raise(&error) : py_from_model(part);
    }
    PyMem_Free((void *)options.fixed_sizes);
    PyMem_Free(from);
    PyMem_Free(to);
    return result;
}

static int to_model_or_null(PyObject *handle, void *out_model) {
    return handle == Py_None || py_to_model(handle, out_model);
}

static PyObject *compare(PyObject *module, PyObject *args) {
    const plait_model *a, *b = NULL;
    py_borrowed inputs = {0};
    PyObject *sizes;
    int outputs_only, no_winograd, precision;
    unsigned long long seed;
    plait_compare_options options = {sizeof options};
    if (!PyArg_ParseTuple(args, "O&O&O&OddppiKsi", py_to_model, &a, to_model_or_null, &b, py_borrow,
                          &inputs, &sizes, &options.rtol, &options.atol, &outputs_only,
                          &no_winograd, &options.threads, &seed, &options.device, &precision) ||
        !(options.fixed_sizes = py_to_sizes(sizes, &options.fixed_size_count)))
        return py_give_back(&inputs, NULL);
    options.outputs_only = outputs_only;
    options.no_winograd = no_winograd;
    options.precision = (plait_precision)precision;
    options.seed = seed;
    char *report;
    plait_error error;
    py_pause pause = {0};
    options.interrupt = py_pause_begin(&pause);
    plait_status status = plait_model_compare(a, b, inputs.value, &options, NULL, &report, &error);
    py_pause_end(&pause);
    PyMem_Free((void *)options.fixed_sizes);
    return py_give_back(&inputs, status ? py_raise(&error) : py_take_text(report));
}

static PyObject *resolve_reshape(PyObject *module, PyObject *args) {
    int dialect;
    const char *shape, *target;
    if (!PyArg_ParseTuple(args, "iss", &dialect, &shape, &target)) return NULL;
    char *json;
    plait_error error;
    return plait_resolve_symbolic(NULL, (plait_dialect)dialect, shape, target, &json, &error)
               ? py_raise(&error)
               : py_take_text(json);
}

PyMethodDef py_edit_functions[] = {
    {"simplify", simplify, METH_VARARGS},
    {"cut", cut, METH_VARARGS},
    {"compare", compare, METH_VARARGS},
    {"resolve_reshape", resolve_reshape, METH_VARARGS},
    {0},
};
