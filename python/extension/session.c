/* Compiling and running. A run stays in C from end to end, since small models take microseconds. */
#include "extension.h"

#include <string.h>

static const char handle_name[] = "plait.session";

static void release_session(PyObject *handle) {
    plait_session_release(PyCapsule_GetPointer(handle, handle_name));
}

static PyObject *compile(PyObject *module, PyObject *args) {
    const plait_model *model;
    int threads, plain, winograd, precision;
    const char *device;
    PyObject *pairs, *seed, *stop;
    plait_thread_pool *pool;
    if (!PyArg_ParseTuple(args, "O&ippOO&isOO", py_to_model, &model, &threads, &plain, &winograd,
                          &pairs, py_to_thread_pool, &pool, &precision, &device, &seed, &stop))
        return NULL;
    plait_session_options options = {sizeof options,      .threads = threads,
                                     .plain = plain,      .no_winograd = !winograd,
                                     .thread_pool = pool, .precision = (plait_precision)precision,
                                     .device = device,    .has_seed = seed != Py_None};
    if (options.has_seed) options.seed = PyLong_AsUnsignedLongLongMask(seed);
    if (PyErr_Occurred()) return NULL;
    plait_named_size *sizes = py_to_sizes(pairs, &options.fixed_size_count);
    if (!sizes) return NULL;
    options.fixed_sizes = sizes;

    plait_session *session;
    plait_error error;
    py_pause pause = {.options = stop};
    options.interrupt = py_pause_begin(&pause);
    plait_status status = plait_session_create(model, &options, &session, &error);
    py_pause_end(&pause);
    PyMem_Free(sizes);
    if (status) return py_raise(&error);
    PyObject *handle = PyCapsule_New(session, handle_name, release_session);
    if (!handle) plait_session_release(session);
    return handle;
}

static PyObject *output_type(PyObject *module, PyObject *args) {
    PyObject *handle;
    int index;
    if (!PyArg_ParseTuple(args, "Oi", &handle, &index)) return NULL;
    const plait_session *session = PyCapsule_GetPointer(handle, handle_name);
    return session ? py_from_type(plait_session_output_type(session, index)) : NULL;
}

static PyObject *cache(PyObject *module, PyObject *args) {
    PyObject *handle;
    int output;
    if (!PyArg_ParseTuple(args, "Oi", &handle, &output)) return NULL;
    const plait_session *session = PyCapsule_GetPointer(handle, handle_name);
    if (!session) return NULL;
    const plait_cache *found = plait_session_cache(session, output);
    if (!found) Py_RETURN_NONE;
    return Py_BuildValue("iiii", found->input, found->axis, (int)found->dtype, found->in_place);
}

static PyObject *plan(PyObject *module, PyObject *handle) {
    const plait_session *session = PyCapsule_GetPointer(handle, handle_name);
    if (!session) return NULL;
    char *json;
    plait_error error;
    return plait_session_plan(session, &json, &error) ? py_raise(&error) : py_take_text(json);
}

static PyObject *set_adapters(PyObject *module, PyObject *args) {
    PyObject *handle, *source;
    const plait_model *from = NULL;
    if (!PyArg_ParseTuple(args, "OO", &handle, &source)) return NULL;
    plait_session *session = PyCapsule_GetPointer(handle, handle_name);
    if (!session || (source != Py_None && !py_to_model(source, &from))) return NULL;
    plait_error error;
    if (plait_session_set_adapters(session, from, &error)) return py_raise(&error);
    Py_RETURN_NONE;
}

/* One call of run(). */
typedef struct call {
    plait_session *session;
    const plait_model *model;
    PyObject *input_positions, *output_positions; /* Dicts from names. */
    PyObject *keep;
    int input_count, output_count;
    plait_value **inputs;
    plait_output *outputs;
    PyObject **results; /* By output: the array that it is bound to, and later any result. */
    PyObject **donors;  /* By input: the array, if it is donated. */
    bool *donated;
    bool donates_any;
    bool *stays_on_device; /* By output, or NULL. */
    /* The caches that had to be copied: how many, and the first with its reason. */
    int copied_count, first_copied;
    const char *reason;
    PyObject *profile; /* None, or a list that gets the steps. */
} call;

typedef plait_status finder(const plait_model *, const char *, int *, plait_error *);

/* The position of an input or output, or -1. `find` words the error for a name that is wrong. */
static int position_of(const call *c, PyObject *positions, PyObject *name, finder *find) {
    PyObject *position = PyDict_GetItemWithError(positions, name);
    if (position) return (int)PyLong_AsLong(position);
    const char *text;
    if (PyErr_Occurred() || !PyArg_Parse(name, "s", &text)) return -1;
    int index;
    plait_error error;
    if (find(c->model, text, &index, &error) == PLAIT_OK) return index;
    py_raise(&error);
    return -1;
}

/* Turns the complaint about an object that is no value into a plait.Error that names the input. */
static void blame_input(PyObject *name) {
    if (!PyErr_ExceptionMatches(PyExc_Exception)) return;
    PyObject *type, *reason, *traceback;
    PyErr_Fetch(&type, &reason, &traceback);
    PyErr_NormalizeException(&type, &reason, &traceback);
    py_fail(PLAIT_INVALID_DATA, PyUnicode_FromFormat("input %R: %S", name, reason));
    Py_XDECREF(type);
    Py_XDECREF(reason);
    Py_XDECREF(traceback);
}

static bool read_inputs(call *c, PyObject *feeds) {
    PyObject *name, *object;
    for (Py_ssize_t cursor = 0; PyDict_Next(feeds, &cursor, &name, &object);) {
        int index = position_of(c, c->input_positions, name, plait_model_find_input);
        if (index < 0) return false;
        if (object == Py_None) continue;
        c->inputs[index] = py_to_value(object, plait_model_input_type(c->model, index), c->keep);
        if (c->inputs[index] &&
            py_fetch_all_but(c->inputs[index], plait_session_device(c->session)))
            continue;
        blame_input(name);
        return false;
    }
    return true;
}

/* The arrays have been checked, so they are wrapped and never converted. */
static bool bind_outputs(call *c, PyObject *arrays) {
    PyObject *name, *pair, *array, *result;
    for (Py_ssize_t cursor = 0; PyDict_Next(arrays, &cursor, &name, &pair);) {
        int index = position_of(c, c->output_positions, name, plait_model_find_output);
        if (index < 0 || !PyArg_ParseTuple(pair, "OO", &array, &result)) return false;
        c->outputs[index] = (plait_output){PLAIT_OUTPUT_BIND, py_to_value(array, NULL, c->keep)};
        if (!c->outputs[index].value) return false;
        c->results[index] = Py_NewRef(result);
    }
    return true;
}

static bool donate_inputs(call *c, PyObject *arrays) {
    PyObject *name, *array;
    for (Py_ssize_t cursor = 0; PyDict_Next(arrays, &cursor, &name, &array);) {
        int index = position_of(c, c->input_positions, name, plait_model_find_input);
        if (index < 0) return false;
        c->donors[index] = array;
        c->donates_any = c->donated[index] = true;
    }
    return true;
}

/* ONNX Runtime's own options have none. */
static double timeout_of(PyObject *run_options) {
    if (!PyObject_HasAttrString(run_options, "timeout")) return 0;
    PyObject *timeout = PyObject_GetAttrString(run_options, "timeout");
    double seconds = timeout ? PyFloat_AsDouble(timeout) : 0;
    Py_XDECREF(timeout);
    return seconds;
}

static void note_copy(void *user, int output, const char *reason) {
    call *c = user;
    if (c->copied_count++ > 0) return;
    c->first_copied = output;
    c->reason = reason;
}

/* False if the warning is an error. */
static bool warn_of_copies(const call *c) {
    if (c->copied_count == 0) return true;
    return py_warn(PyExc_RuntimeWarning,
                   PyUnicode_FromFormat("the cache '%s' was copied, since %s%s",
                                        plait_model_output_name(c->model, c->first_copied),
                                        c->reason,
                                        c->copied_count > 1 ? "; others were copied too" : ""));
}

static bool execute(call *c, PyObject *run_options) {
    plait_run_options options = {sizeof options, .donated = c->donates_any ? c->donated : NULL,
                                 .copied = note_copy, .copied_user = c,
                                 .stays_on_device = c->stays_on_device};
    plait_error error;
    py_pause pause = {.options = run_options == Py_None ? NULL : run_options};
    double timeout = pause.options ? timeout_of(run_options) : 0;
    if (PyErr_Occurred()) return false;
    py_steps steps = {0};
    if (c->profile != Py_None) py_observe(&options, &steps);
    options.interrupt = py_pause_begin(&pause);
    options.interrupt.timeout_seconds = timeout;
    plait_status status = plait_session_run_into(c->session, (const plait_value *const *)c->inputs,
                                                 &options, c->outputs, &error);
    py_pause_end(&pause);
    bool is_listed = py_take_steps(&steps, c->profile);
    if (status) py_raise(&error);
    return status == PLAIT_OK && is_listed && warn_of_copies(c);
}

/* The donated array whose memory `value` has taken over, or NULL. */
static PyObject *donor_of(const call *c, const plait_value *value) {
    for (int i = 0; c->donates_any && i < c->input_count; i++)
        if (c->donated[i] && plait_tensor_count(c->inputs[i]) > 0 && plait_tensor_data(value) &&
            plait_tensor_data(c->inputs[i]) == plait_tensor_data(value))
            return c->donors[i];
    return NULL;
}

/* A new reference to an output, which is converted the first time that it is asked for. */
static PyObject *result_at(call *c, int index) {
    if (c->results[index]) return Py_NewRef(c->results[index]);
    plait_value *value = c->outputs[index].value;
    PyObject *donor = donor_of(c, value);
    if (!donor) c->outputs[index].value = NULL;
    c->results[index] = donor ? py_view_of(donor, value) : py_from_value(value);
    return Py_XNewRef(c->results[index]);
}

/* A list of the positions of the named outputs. */
static PyObject *choose_outputs(const call *c, PyObject *names) {
    if (PyUnicode_Check(names))
        return PyErr_Format(py_error, "output names come in a list, such as [%R]", names);
    PyObject *chosen = PySequence_List(names);
    for (Py_ssize_t i = 0; chosen && i < PyList_Size(chosen); i++) {
        PyObject *name = PyList_GetItem(chosen, i);
        int index = position_of(c, c->output_positions, name, plait_model_find_output);
        PyObject *position = index < 0 ? NULL : PyLong_FromLong(index);
        if (!position || PyList_SetItem(chosen, i, position) < 0) Py_CLEAR(chosen);
    }
    return chosen;
}

static int position_at(PyObject *chosen, Py_ssize_t i) {
    return chosen ? (int)PyLong_AsLong(PyList_GetItem(chosen, i)) : (int)i;
}

static void skip_all_but(call *c, PyObject *chosen) {
    for (int i = 0; i < c->output_count; i++)
        c->outputs[i].mode = PLAIT_OUTPUT_SKIP;
    for (Py_ssize_t i = 0; i < PyList_Size(chosen); i++)
        c->outputs[position_at(chosen, i)].mode = PLAIT_OUTPUT_NEW;
}

/* The list of the chosen outputs, or of all if `chosen` is NULL. */
static PyObject *take_outputs(call *c, PyObject *chosen) {
    Py_ssize_t count = chosen ? PyList_Size(chosen) : c->output_count;
    PyObject *results = PyList_New(count);
    for (Py_ssize_t i = 0; results && i < count; i++) {
        PyObject *result = result_at(c, position_at(chosen, i));
        if (!result || PyList_SetItem(results, i, result) < 0) Py_CLEAR(results);
    }
    return results;
}

/* The arguments of run(). DONATE is None, or a dict from names to writable arrays. OUT is the same,
 * but pairs each with the object to return. STAYS says whether results stay on the device. PROFILE
 * is None, or a list to which the steps are added. */
enum {
    SESSION,
    INPUT_POSITIONS,
    OUTPUT_POSITIONS,
    NAMES,
    FEEDS,
    RUN_OPTIONS,
    OUT,
    DONATE,
    STAYS,
    PROFILE,
    ARITY
};

static PyObject *run_call(call *c, PyObject *const *args) {
    PyObject *chosen = args[NAMES] == Py_None ? NULL : choose_outputs(c, args[NAMES]);
    if (args[NAMES] != Py_None && !chosen) return NULL;
    if (chosen && PyList_Size(chosen) == 0) Py_CLEAR(chosen);
    if (chosen) skip_all_but(c, chosen);
    bool ran = read_inputs(c, args[FEEDS]) &&
               (args[OUT] == Py_None || bind_outputs(c, args[OUT])) &&
               (args[DONATE] == Py_None || donate_inputs(c, args[DONATE])) &&
               execute(c, args[RUN_OPTIONS]);
    PyObject *results = ran ? take_outputs(c, chosen) : NULL;
    Py_XDECREF(chosen);
    return results;
}

/* The arrays of a call are zeroed, and share one allocation that starts with `outputs`. */
static bool allocate_arrays(call *c, bool stays) {
    size_t inputs = (size_t)c->input_count, outputs = (size_t)c->output_count;
    c->outputs = PyMem_Calloc(1, outputs * (sizeof(plait_output) + sizeof(void *) + sizeof(bool)) +
                                     inputs * (2 * sizeof(void *) + sizeof(bool)));
    if (!c->outputs) return false;
    c->results = (PyObject **)(c->outputs + outputs);
    c->donors = c->results + outputs;
    c->inputs = (plait_value **)(c->donors + inputs);
    c->donated = (bool *)(c->inputs + inputs);
    if (stays) c->stays_on_device = memset(c->donated + inputs, true, outputs);
    return true;
}

static void free_arrays(call *c) {
    for (int i = 0; i < c->input_count; i++)
        plait_value_release(c->inputs[i]);
    for (int i = 0; i < c->output_count; i++) {
        plait_value_release(c->outputs[i].value);
        Py_XDECREF(c->results[i]);
    }
    PyMem_Free(c->outputs);
}

static PyObject *run(PyObject *module, PyObject *const *args, Py_ssize_t count) {
    if (count != ARITY) return PyErr_Format(PyExc_TypeError, "run() takes %d arguments", ARITY);
    if (!PyDict_Check(args[FEEDS])) return PyErr_Format(py_error, "inputs come in a dict, by name");
    call c = {.session = PyCapsule_GetPointer(args[SESSION], handle_name),
              .input_positions = args[INPUT_POSITIONS],
              .output_positions = args[OUTPUT_POSITIONS],
              .profile = args[PROFILE]};
    if (!c.session) return NULL;
    c.model = plait_session_model(c.session);
    c.input_count = plait_model_input_count(c.model);
    c.output_count = plait_model_output_count(c.model);
    if (!allocate_arrays(&c, args[STAYS] == Py_True)) return PyErr_NoMemory();
    c.keep = PyList_New(0);
    PyObject *results = c.keep ? run_call(&c, args) : NULL;
    free_arrays(&c);
    Py_XDECREF(c.keep);
    return results;
}

PyMethodDef py_session_functions[] = {
    {"compile", compile, METH_VARARGS},
    {"output_type", output_type, METH_VARARGS},
    {"cache", cache, METH_VARARGS},
    {"plan", plan, METH_O},
    {"set_adapters", set_adapters, METH_VARARGS},
    {"run", (PyCFunction)(void (*)(void))run, METH_FASTCALL},
    {0},
};
