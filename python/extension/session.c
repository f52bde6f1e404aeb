/* Compiling and running. A run stays in C from end to end, since small models take microseconds. */
#include "extension.h"

static const char handle_name[] = "plait.session";

static void release_session(PyObject *handle) {
    plait_session_release(PyCapsule_GetPointer(handle, handle_name));
}

static PyObject *compile(PyObject *module, PyObject *args) {
    const plait_model *model;
    int threads, plain, winograd;
    PyObject *pairs;
    if (!PyArg_ParseTuple(args, "O&ippO", py_to_model, &model, &threads, &plain, &winograd, &pairs))
        return NULL;
    plait_session_options options = {sizeof options, .threads = threads, .plain = plain,
                                     .no_winograd = !winograd};
    plait_named_size *sizes = py_to_sizes(pairs, &options.fixed_size_count);
    if (!sizes) return NULL;
    options.fixed_sizes = sizes;

    plait_session *session;
    plait_error error;
    py_pause pause = {0};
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

/* One call of run(). */
typedef struct call {
    plait_session *session;
    const plait_model *model;
    PyObject *input_positions, *output_positions; /* Dicts from names. */
    PyObject *keep;
    plait_value **inputs, **outputs;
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
    PyErr_Format(py_error, "input %R: %S", name, reason);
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
        if (c->inputs[index]) continue;
        blame_input(name);
        return false;
    }
    return true;
}

static double timeout_of(PyObject *run_options) {
    PyObject *timeout = PyObject_GetAttrString(run_options, "timeout");
    double seconds = timeout ? PyFloat_AsDouble(timeout) : 0;
    Py_XDECREF(timeout);
    return seconds;
}

static bool execute(call *c, PyObject *run_options) {
    plait_run_options options = {sizeof options};
    plait_error error;
    py_pause pause = {.options = run_options == Py_None ? NULL : run_options};
    double timeout = pause.options ? timeout_of(run_options) : 0;
    if (PyErr_Occurred()) return false;
    options.interrupt = py_pause_begin(&pause);
    options.interrupt.timeout_seconds = timeout;
    plait_status status = plait_session_run(c->session, (const plait_value *const *)c->inputs,
                                            &options, c->outputs, &error);
    py_pause_end(&pause);
    if (status) py_raise(&error);
    return status == PLAIT_OK;
}

static PyObject *take_outputs(call *c) {
    int count = plait_model_output_count(c->model);
    PyObject *results = PyList_New(count);
    for (int i = 0; results && i < count; i++) {
        PyObject *result = py_from_value(c->outputs[i]);
        c->outputs[i] = NULL;
        if (!result || PyList_SetItem(results, i, result) < 0) Py_CLEAR(results);
    }
    return results;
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

static PyObject *run_call(call *c, PyObject *names, PyObject *feeds, PyObject *run_options) {
    PyObject *chosen = names == Py_None ? NULL : choose_outputs(c, names);
    if (names != Py_None && !chosen) return NULL;
    PyObject *results = read_inputs(c, feeds) && execute(c, run_options) ? take_outputs(c) : NULL;
    if (!results || !chosen || PyList_Size(chosen) == 0) {
        Py_XDECREF(chosen);
        return results;
    }
    for (Py_ssize_t i = 0; i < PyList_Size(chosen); i++) {
        PyObject *result = PyList_GetItem(results, PyLong_AsLong(PyList_GetItem(chosen, i)));
        PyList_SetItem(chosen, i, Py_NewRef(result));
    }
    Py_DECREF(results);
    return chosen;
}

/* run(session, input_positions, output_positions, names, feeds, run_options) */
static PyObject *run(PyObject *module, PyObject *const *args, Py_ssize_t count) {
    if (count != 6) return PyErr_Format(PyExc_TypeError, "run() takes 6 arguments");
    if (!PyDict_Check(args[4])) return PyErr_Format(py_error, "inputs come in a dict, by name");
    call c = {.session = PyCapsule_GetPointer(args[0], handle_name),
              .input_positions = args[1],
              .output_positions = args[2]};
    if (!c.session || !(c.keep = PyList_New(0))) return NULL;
    c.model = plait_session_model(c.session);
    int input_count = plait_model_input_count(c.model);
    int total = input_count + plait_model_output_count(c.model);
    c.inputs = PyMem_Calloc((size_t)total, sizeof(plait_value *));
    c.outputs = c.inputs ? c.inputs + input_count : NULL;

    PyObject *results = c.inputs ? run_call(&c, args[3], args[4], args[5]) : PyErr_NoMemory();
    for (int i = 0; c.inputs && i < total; i++)
        plait_value_release(c.inputs[i]);
    PyMem_Free(c.inputs);
    Py_DECREF(c.keep);
    return results;
}

PyMethodDef py_session_functions[] = {
    {"compile", compile, METH_VARARGS},
    {"output_type", output_type, METH_VARARGS},
    {"run", (PyCFunction)(void (*)(void))run, METH_FASTCALL},
    {0},
};
