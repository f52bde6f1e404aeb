/* Loading, saving and describing models. */
#include "extension.h"

static const char handle_name[] = "plait.model";

static void release_model(PyObject *handle) {
    plait_model_release(PyCapsule_GetPointer(handle, handle_name));
}

PyObject *py_from_model(plait_model *model) {
    PyObject *handle = PyCapsule_New(model, handle_name, release_model);
    if (!handle) plait_model_release(model);
    return handle;
}

int py_to_model(PyObject *handle, void *out_model) {
    const plait_model *model = PyCapsule_GetPointer(handle, handle_name);
    *(const plait_model **)out_model = model;
    return model != NULL;
}

static PyObject *shape_of(const plait_type *type) {
    int rank = plait_type_rank(type);
    if (rank < 0) Py_RETURN_NONE;
    PyObject *shape = PyList_New(rank);
    for (int axis = 0; shape && axis < rank; axis++) {
        int64_t fixed = plait_type_size(type, axis);
        PyObject *size =
            fixed >= 0 ? PyLong_FromLongLong(fixed) : py_text(plait_type_size_name(type, axis));
        if (!size || PyList_SetItem(shape, axis, size) < 0) Py_CLEAR(shape);
    }
    return shape;
}

PyObject *py_from_type(const plait_type *type) {
    if (!type) Py_RETURN_NONE;
    return Py_BuildValue("iiNN", (int)plait_type_kind_of(type), (int)plait_type_dtype(type),
                         shape_of(type), py_from_type(plait_type_element(type)));
}

/* A converter for the format "O&", from bytes or None. */
static int to_path(PyObject *bytes, void *out_path) {
    *(const char **)out_path = NULL;
    return bytes == Py_None || PyArg_Parse(bytes, "y", out_path);
}

/* Loads from `path`, or else from `bytes`. With a budget the model gets a context of its own. */
static PyObject *load_within(const char *path, const Py_buffer *bytes, Py_ssize_t budget,
                             const plait_load_options *options) {
    plait_context *context = NULL;
    plait_model *model = NULL;
    plait_error error;
    if (budget > 0 && plait_context_create(NULL, (size_t)budget, &context, &error))
        return py_raise(&error);
    py_pause pause = {0};
    py_pause_begin(&pause);
    plait_status status = path ? plait_model_load_with(context, path, options, &model, &error)
                               : plait_model_parse_with(context, bytes->buf, (size_t)bytes->len,
                                                        options, &model, &error);
    py_pause_end(&pause);
    plait_context_release(context);
    return status ? py_raise(&error) : py_from_model(model);
}

/* Takes (a path or None, else the bytes, the budget, and the fields of plait_load_options). */
static PyObject *load(PyObject *module, PyObject *args) {
    const char *path;
    Py_buffer bytes;
    Py_ssize_t budget;
    plait_load_options options = {sizeof options};
    py_borrowed files = {0}, initializers = {0};
    PyObject *model = NULL;
    if (PyArg_ParseTuple(args, "O&y*nO&O&O&", to_path, &path, &bytes, &budget, to_path,
                         &options.data_folder, py_borrow, &files, py_borrow, &initializers)) {
        options.data_files = files.value;
        options.initializers = initializers.value;
        model = load_within(path, &bytes, budget, &options);
        PyBuffer_Release(&bytes);
    }
    return py_give_back(&files, py_give_back(&initializers, model));
}

PyObject *py_save_by(py_saver *saver, PyObject *args) {
    const plait_model *model;
    const char *path;
    if (!PyArg_ParseTuple(args, "O&y", py_to_model, &model, &path)) return NULL;
    plait_error error;
    py_pause pause = {0};
    py_pause_begin(&pause);
    plait_status status = saver(model, path, &error);
    py_pause_end(&pause);
    return status ? py_raise(&error) : Py_NewRef(Py_None);
}

static PyObject *save(PyObject *module, PyObject *args) {
    return py_save_by(plait_model_save, args);
}

static PyObject *serialize(PyObject *module, PyObject *handle) {
    const plait_model *model;
    if (!py_to_model(handle, &model)) return NULL;
    void *bytes;
    size_t size;
    plait_error error;
    if (plait_model_serialize(model, &bytes, &size, &error)) return py_raise(&error);
    PyObject *result = PyBytes_FromStringAndSize(bytes, (Py_ssize_t)size);
    plait_free(bytes);
    return result;
}

static PyObject *expose(PyObject *module, PyObject *args) {
    const plait_model *model;
    PyObject *wanted;
    if (!PyArg_ParseTuple(args, "O&O", py_to_model, &model, &wanted)) return NULL;
    int count;
    const char **names = py_to_names(wanted, &count);
    if (!names) return NULL;
    plait_model *exposed;
    plait_error error;
    plait_status status = plait_model_expose(model, names, count, &exposed, &error);
    PyMem_Free(names);
    return status ? py_raise(&error) : py_from_model(exposed);
}

static PyObject *metadata(PyObject *module, PyObject *handle) {
    const plait_model *model;
    if (!py_to_model(handle, &model)) return NULL;
    char *json;
    plait_error error;
    return plait_model_metadata(model, &json, &error) ? py_raise(&error) : py_take_text(json);
}

static PyObject *input_at(const plait_model *model, int index) {
    if (index == plait_model_input_count(model)) return NULL;
    return Py_BuildValue("NNN", py_text(plait_model_input_name(model, index)),
                         py_from_type(plait_model_input_type(model, index)),
                         PyBool_FromLong(plait_model_input_has_default(model, index)));
}

static PyObject *output_at(const plait_model *model, int index) {
    if (index == plait_model_output_count(model)) return NULL;
    return Py_BuildValue("NN", py_text(plait_model_output_name(model, index)),
                         py_from_type(plait_model_output_type(model, index)));
}

static PyObject *warning_at(const plait_model *model, int index) {
    const char *warning = plait_model_warning(model, index);
    return warning ? py_text(warning) : NULL;
}

static PyObject *data_file_at(const plait_model *model, int index) {
    const char *location = plait_model_data_file(model, index);
    return location ? PyBytes_FromString(location) : NULL;
}

/* A list of what `item_at` gives, up to its first NULL. */
static PyObject *list_of(PyObject *handle, PyObject *(*item_at)(const plait_model *, int)) {
    const plait_model *model;
    PyObject *item, *list = py_to_model(handle, &model) ? PyList_New(0) : NULL;
    for (int i = 0; !PyErr_Occurred() && (item = item_at(model, i)); i++) {
        PyList_Append(list, item);
        Py_DECREF(item);
    }
    if (PyErr_Occurred()) Py_CLEAR(list);
    return list;
}

static PyObject *inputs(PyObject *module, PyObject *handle) {
    return list_of(handle, input_at);
}

static PyObject *outputs(PyObject *module, PyObject *handle) {
    return list_of(handle, output_at);
}

static PyObject *warnings(PyObject *module, PyObject *handle) {
    return list_of(handle, warning_at);
}

static PyObject *data_files(PyObject *module, PyObject *handle) {
    return list_of(handle, data_file_at);
}

PyMethodDef py_model_functions[] = {
    {"load", load, METH_VARARGS},       {"save", save, METH_VARARGS},
    {"serialize", serialize, METH_O},   {"expose", expose, METH_VARARGS},
    {"metadata", metadata, METH_O},     {"inputs", inputs, METH_O},
    {"outputs", outputs, METH_O},       {"warnings", warnings, METH_O},
    {"data_files", data_files, METH_O}, {0},
};
