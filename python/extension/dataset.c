/* Data sets, and pictures as a model's inputs. */
#include "extension.h"

#include <string.h>

static const char handle_name[] = "plait.dataset";

typedef struct handle {
    plait_dataset *dataset;
    py_borrowed arrays;
    PyObject *next; /* Of batches: takes an epoch and an index, and gives a dict or None. */
} handle;

static void free_handle(handle *self) {
    plait_dataset_release(self->dataset);
    py_give_back(&self->arrays, NULL);
    Py_XDECREF(self->next);
    PyMem_Free(self);
}

static void release_capsule(PyObject *capsule) {
    free_handle(PyCapsule_GetPointer(capsule, handle_name));
}

int py_to_dataset(PyObject *capsule, void *out_dataset) {
    handle *self = capsule == Py_None ? NULL : PyCapsule_GetPointer(capsule, handle_name);
    *(const plait_dataset **)out_dataset = self ? self->dataset : NULL;
    return self || capsule == Py_None;
}

/* Takes over the handle, whose data set is NULL on failure. */
static PyObject *finish(handle *self, const plait_error *error) {
    PyObject *capsule =
        self->dataset ? PyCapsule_New(self, handle_name, release_capsule) : py_raise(error);
    if (!capsule) free_handle(self);
    return capsule;
}

static PyObject *dataset_of_arrays(PyObject *module, PyObject *arrays) {
    handle *self = PyMem_Calloc(1, sizeof *self);
    if (!self) return PyErr_NoMemory();
    plait_error error = {0};
    if (py_borrow(arrays, &self->arrays))
        plait_dataset_of_arrays(NULL, self->arrays.value, &self->dataset, &error);
    return finish(self, &error);
}

/* Batches */

plait_value *py_copy_of(const plait_value *dict) {
    plait_value *copy;
    plait_error error;
    if (!plait_value_create(NULL, PLAIT_DICT, &copy, &error) &&
        !plait_value_copy(NULL, copy, dict, &error))
        return copy;
    plait_value_release(copy);
    py_raise(&error);
    return NULL;
}

/* It runs on the trainer's thread. An exception stays set, to be raised once the run has stopped
 * and, as after any interruption, has written its checkpoint. */
static plait_status next_batch(void *user, int64_t epoch, int64_t index, plait_value **out_batch,
                               plait_error *error) {
    PyGILState_STATE state = PyGILState_Ensure();
    PyObject *arrays =
        PyObject_CallFunction(((handle *)user)->next, "LL", (long long)epoch, (long long)index);
    py_borrowed batch = {0};
    if (arrays && arrays != Py_None && py_borrow(arrays, &batch))
        *out_batch = py_copy_of(batch.value);
    py_give_back(&batch, NULL);
    Py_XDECREF(arrays);
    plait_status status = PyErr_Occurred() ? PLAIT_INTERRUPTED : PLAIT_OK;
    PyGILState_Release(state);
    return status;
}

static PyObject *dataset_of_batches(PyObject *module, PyObject *args) {
    PyObject *next;
    long long count;
    int is_indexed, is_repeatable;
    if (!PyArg_ParseTuple(args, "OLpp", &next, &count, &is_indexed, &is_repeatable)) return NULL;
    handle *self = PyMem_Calloc(1, sizeof *self);
    if (!self) return PyErr_NoMemory();
    self->next = Py_NewRef(next);
    plait_batch_source source = {sizeof source, next_batch,         self, count, is_indexed,
                                 is_repeatable, .same_thread = true};
    plait_error error;
    plait_dataset_of_batches(NULL, &source, &self->dataset, &error);
    return finish(self, &error);
}

/* Pictures */

static void read_channels(const char *bytes, Py_ssize_t size, double *numbers, int *count) {
    if (!bytes) return;
    *count = (int)Py_MIN(size / (Py_ssize_t)sizeof *numbers, PLAIT_MAX_CHANNELS + 1);
    memcpy(numbers, bytes, (size_t)Py_MIN(*count, PLAIT_MAX_CHANNELS) * sizeof *numbers);
}

/* Lays the PictureSettings of _core.pyi over those that the model keeps. */
static bool read_picture_options(PyObject *settings, const plait_model *model,
                                 plait_picture_options *o) {
    plait_error error;
    if (plait_model_picture_options(model, o, sizeof *o, &error)) return py_raise(&error) != NULL;
    long long width, height;
    int layout;
    PyObject *crop, *bgr, *scale;
    const char *mean, *std;
    Py_ssize_t mean_size, std_size;
    if (!PyArg_ParseTuple(settings, "(LL)OiOOz#z#", &width, &height, &crop, &layout, &bgr, &scale,
                          &mean, &mean_size, &std, &std_size))
        return false;
    if (width) o->width = width;
    if (height) o->height = height;
    if (layout) o->layout = (plait_layout)layout;
    if (bgr != Py_None) o->bgr = bgr == Py_True;
    o->has_scale |= scale != Py_None;
    read_channels(mean, mean_size, o->mean, &o->mean_count);
    read_channels(std, std_size, o->std, &o->std_count);
    return (crop == Py_None || PyArg_Parse(crop, "d", &o->crop)) &&
           (scale == Py_None || PyArg_Parse(scale, "d", &o->scale));
}

static PyObject *read_picture(PyObject *module, PyObject *args) {
    const char *path;
    const plait_model *model;
    int input;
    PyObject *settings;
    plait_picture_options options;
    if (!PyArg_ParseTuple(args, "yO&iO!", &path, py_to_model, &model, &input, &PyTuple_Type,
                          &settings) ||
        !read_picture_options(settings, model, &options))
        return NULL;
    plait_value *picture, *fitted = NULL;
    plait_error error;
    py_pause pause = {0};
    plait_read_options reading = {sizeof reading, .keep_depth = true};
    reading.interrupt = options.interrupt = py_pause_begin(&pause);
    if (plait_value_read_with(NULL, path, &reading, &picture, NULL, &error) == PLAIT_OK)
        plait_picture_fit(NULL, picture, plait_model_input_type(model, input), &options, &fitted,
                          &error);
    plait_value_release(picture);
    py_pause_end(&pause);
    return fitted ? py_from_value(fitted) : py_raise(&error);
}

/* Files */

static PyObject *open_paths(PyObject *tuple, plait_dataset_options *options) {
    int count = (int)PyTuple_Size(tuple);
    const char **paths = PyMem_Calloc((size_t)count + 1, sizeof *paths);
    handle *self = paths ? PyMem_Calloc(1, sizeof *self) : NULL;
    bool is_read = self != NULL;
    for (int i = 0; is_read && i < count; i++)
        is_read = PyArg_Parse(PyTuple_GetItem(tuple, i), "y", &paths[i]);
    plait_error error = {0};
    if (is_read) {
        py_pause pause = {0};
        options->interrupt = py_pause_begin(&pause);
        plait_dataset_open(NULL, paths, count, options, &self->dataset, &error);
        py_pause_end(&pause);
    }
    PyMem_Free((void *)paths);
    return self ? finish(self, &error) : PyErr_NoMemory();
}

static PyObject *dataset_open(PyObject *module, PyObject *args) {
    PyObject *paths, *model, *settings;
    plait_dataset_options options = {sizeof options};
    plait_picture_options picture;
    if (!PyArg_ParseTuple(args, "O!OOzO&i", &PyTuple_Type, &paths, &model, &settings,
                          &options.target, py_to_dataset, &options.like, &options.threads) ||
        (model != Py_None && !py_to_model(model, &options.model)))
        return NULL;
    if (options.model && settings != Py_None) {
        if (!read_picture_options(settings, options.model, &picture)) return NULL;
        options.picture = &picture;
    }
    return open_paths(paths, &options);
}

/* Gives the warning and the class with this number, each of which may be None. */
static PyObject *dataset_texts(PyObject *module, PyObject *args) {
    const plait_dataset *dataset;
    int index;
    if (!PyArg_ParseTuple(args, "O&i", py_to_dataset, &dataset, &index)) return NULL;
    return Py_BuildValue("NN", py_text(plait_dataset_warning(dataset, index)),
                         py_text(plait_dataset_class(dataset, index)));
}

static PyObject *dataset_example(PyObject *module, PyObject *capsule) {
    const plait_dataset *dataset;
    if (!py_to_dataset(capsule, &dataset)) return NULL;
    plait_value *copy = py_copy_of(plait_dataset_example(dataset));
    return copy ? py_from_value(copy) : NULL;
}

static PyObject *dataset_count(PyObject *module, PyObject *args) {
    const plait_dataset *dataset;
    PyObject *names;
    int key_count;
    if (!PyArg_ParseTuple(args, "O&O", py_to_dataset, &dataset, &names)) return NULL;
    const char **keys = py_to_names(names, &key_count);
    if (!keys) return NULL;
    int64_t count;
    plait_error error;
    plait_status status = plait_dataset_count(dataset, keys, key_count, &count, &error);
    PyMem_Free((void *)keys);
    return status ? py_raise(&error) : PyLong_FromLongLong(count);
}

/* The positions are the bytes of int64 numbers, which Python aligns. */
static PyObject *dataset_read(PyObject *module, PyObject *args) {
    const plait_dataset *dataset;
    PyObject *names;
    const void *positions;
    Py_ssize_t size;
    int key_count;
    if (!PyArg_ParseTuple(args, "O&Oy#", py_to_dataset, &dataset, &names, &positions, &size))
        return NULL;
    const char **keys = py_to_names(names, &key_count);
    if (!keys) return NULL;
    plait_value *batches;
    plait_error error;
    py_pause pause = {0};
    py_pause_begin(&pause);
    plait_status status = plait_dataset_read(dataset, keys, key_count, positions,
                                             size / (Py_ssize_t)sizeof(int64_t), &batches, &error);
    py_pause_end(&pause);
    PyMem_Free((void *)keys);
    return status ? py_raise(&error) : py_from_value(batches);
}

/* Models for pictures */

static PyObject *dataset_suits_head(PyObject *module, PyObject *args) {
    const plait_dataset *dataset;
    const plait_model *model;
    if (!PyArg_ParseTuple(args, "O&O&", py_to_dataset, &dataset, py_to_model, &model)) return NULL;
    return PyBool_FromLong(plait_dataset_suits_head(dataset, model));
}

static PyObject *dataset_annotate(PyObject *module, PyObject *args) {
    const plait_dataset *dataset;
    const plait_model *model;
    if (!PyArg_ParseTuple(args, "O&O&", py_to_dataset, &dataset, py_to_model, &model)) return NULL;
    plait_model *annotated;
    plait_error error;
    if (plait_dataset_annotate(dataset, model, &annotated, &error)) return py_raise(&error);
    return py_from_model(annotated);
}

static PyObject *picture_recipe(PyObject *module, PyObject *capsule) {
    const plait_model *model;
    if (!py_to_model(capsule, &model)) return NULL;
    plait_picture_recipe r;
    plait_picture_recipe_for(model, &r, sizeof r);
    return Py_BuildValue("LLdzd", (long long)r.epochs, (long long)r.batch_size, r.learning_rate,
                         r.head.weights, r.head.learning_rate);
}

PyMethodDef py_dataset_functions[] = {
    {"dataset_of_arrays", dataset_of_arrays, METH_O},
    {"dataset_of_batches", dataset_of_batches, METH_VARARGS},
    {"dataset_open", dataset_open, METH_VARARGS},
    {"dataset_texts", dataset_texts, METH_VARARGS},
    {"dataset_example", dataset_example, METH_O},
    {"dataset_count", dataset_count, METH_VARARGS},
    {"dataset_read", dataset_read, METH_VARARGS},
    {"dataset_suits_head", dataset_suits_head, METH_VARARGS},
    {"dataset_annotate", dataset_annotate, METH_VARARGS},
    {"picture_recipe", picture_recipe, METH_O},
    {"read_picture", read_picture, METH_VARARGS},
    {0},
};
