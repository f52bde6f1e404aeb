/* Devices, by name. */
#include "extension.h"

int py_to_device(PyObject *name, void *out_device) {
    const char *text;
    if (!PyArg_Parse(name, "s", &text)) return false;
    plait_error error;
    PyThreadState *thread = PyEval_SaveThread(); /* A driver may take seconds to start. */
    plait_status status = plait_device_open(text, out_device, &error);
    PyEval_RestoreThread(thread);
    if (status) py_raise(&error);
    return status == PLAIT_OK;
}

/* Gives (its name, how many devices it has), or None past the last driver. */
static PyObject *driver(PyObject *module, PyObject *args) {
    int index, count;
    if (!PyArg_ParseTuple(args, "i", &index)) return NULL;
    if (!plait_driver_name(index)) Py_RETURN_NONE;
    PyThreadState *thread = PyEval_SaveThread();
    plait_driver_count_devices(index, &count, NULL);
    PyEval_RestoreThread(thread);
    return Py_BuildValue("si", plait_driver_name(index), count);
}

/* Gives the fields of a plait.Device. */
static PyObject *device_facts(PyObject *module, PyObject *name) {
    plait_device *device;
    if (!py_to_device(name, &device)) return NULL;
    if (!device) return PyErr_Format(py_error, "the CPU is not among the devices");
    plait_device_facts facts;
    plait_device_describe(device, &facts, sizeof facts);
    return Py_BuildValue("sNKiNNN", plait_device_name(device), py_text(facts.model),
                         (unsigned long long)facts.memory, facts.compute_units,
                         PyBool_FromLong(facts.is_gpu), PyBool_FromLong(facts.has_float64),
                         PyBool_FromLong(facts.has_tensor_cores));
}

static PyObject *device_counters(PyObject *module, PyObject *name) {
    plait_device *device;
    PyObject *counts = py_to_device(name, &device) ? PyDict_New() : NULL;
    for (plait_counter each = 0; counts && plait_counter_name(each); each++) {
        PyObject *count = PyLong_FromLongLong(plait_device_count(device, each));
        if (!count || PyDict_SetItemString(counts, plait_counter_name(each), count) < 0)
            Py_CLEAR(counts);
        Py_XDECREF(count);
    }
    return counts;
}

PyMethodDef py_device_functions[] = {
    {"driver", driver, METH_VARARGS},
    {"device_facts", device_facts, METH_O},
    {"device_counters", device_counters, METH_O},
    {0},
};
