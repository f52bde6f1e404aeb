/* Adapters and new heads. */
#include "extension.h"

static PyObject *add_lora(PyObject *module, PyObject *args) {
    const plait_model *model;
    long long rank;
    unsigned long long seed;
    PyObject *to;
    plait_lora_options options = {sizeof options};
    if (!PyArg_ParseTuple(args, "O&LdOK", py_to_model, &model, &rank, &options.alpha, &to, &seed) ||
        !(options.to = py_to_names(to, &options.to_count)))
        return NULL;
    options.rank = rank;
    options.seed = seed;
    plait_model *adapted;
    plait_error error;
    py_pause pause = {0};
    options.interrupt = py_pause_begin(&pause);
    plait_status status = plait_model_add_lora(model, &options, &adapted, &error);
    py_pause_end(&pause);
    PyMem_Free((void *)options.to);
    return status ? py_raise(&error) : py_from_model(adapted);
}

static PyObject *merge_lora(PyObject *module, PyObject *handle) {
    const plait_model *model;
    if (!py_to_model(handle, &model)) return NULL;
    plait_model *merged;
    plait_error error;
    py_pause pause = {0};
    plait_interrupt interrupt = py_pause_begin(&pause);
    plait_status status = plait_model_merge_lora(model, &interrupt, &merged, &error);
    py_pause_end(&pause);
    return status ? py_raise(&error) : py_from_model(merged);
}

static PyObject *with_head(PyObject *module, PyObject *args) {
    const plait_model *model;
    long long classes;
    unsigned long long seed;
    if (!PyArg_ParseTuple(args, "O&LK", py_to_model, &model, &classes, &seed)) return NULL;
    plait_model *headed;
    plait_error error;
    py_pause pause = {0};
    py_pause_begin(&pause);
    plait_status status = plait_model_with_head(model, classes, seed, &headed, &error);
    py_pause_end(&pause);
    return status ? py_raise(&error) : py_from_model(headed);
}

static PyObject *adapters(PyObject *module, PyObject *handle) {
    const plait_model *model;
    if (!py_to_model(handle, &model)) return NULL;
    char *json;
    plait_error error;
    return plait_model_adapters(model, &json, &error) ? py_raise(&error) : py_take_text(json);
}

static PyObject *save_adapters(PyObject *module, PyObject *args) {
    return py_save_by(plait_model_save_adapters, args);
}

static PyObject *load_adapters(PyObject *module, PyObject *args) {
    const plait_model *model;
    const char *path;
    if (!PyArg_ParseTuple(args, "O&y", py_to_model, &model, &path)) return NULL;
    plait_model *adapted;
    plait_error error;
    py_pause pause = {0};
    py_pause_begin(&pause);
    plait_status status = plait_model_load_adapters(model, path, &adapted, &error);
    py_pause_end(&pause);
    return status ? py_raise(&error) : py_from_model(adapted);
}

PyMethodDef py_adapters_functions[] = {
    {"add_lora", add_lora, METH_VARARGS},
    {"merge_lora", merge_lora, METH_O},
    {"with_head", with_head, METH_VARARGS},
    {"adapters", adapters, METH_O},
    {"save_adapters", save_adapters, METH_VARARGS},
    {"load_adapters", load_adapters, METH_VARARGS},
    {0},
};
