/* Working without the interpreter's lock, while staying open to Ctrl-C. */
#include "extension.h"

#include <time.h>

/* Taking the lock can mean waiting for another thread, so it is done only this often. */
static const double seconds_between_checks = 0.1;

static double rough_time(void) {
    struct timespec now;
#ifdef CLOCK_MONOTONIC_COARSE
    clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
#else
    clock_gettime(CLOCK_MONOTONIC, &now);
#endif
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static bool asked_to_stop(PyObject *options) {
    if (PyErr_Occurred() || PyErr_CheckSignals() < 0) return true;
    if (!options) return false;
    PyObject *terminate = PyObject_GetAttrString(options, "terminate");
    bool stop = !terminate || PyObject_IsTrue(terminate) != 0;
    Py_XDECREF(terminate);
    return stop;
}

static bool cancelled(void *user) {
    py_pause *pause = user;
    if (rough_time() < pause->next_check) return false;
    py_pause_end(pause);
    bool stop = asked_to_stop(pause->options);
    py_pause_begin(pause);
    return stop;
}

plait_interrupt py_pause_begin(py_pause *pause) {
    pause->next_check = rough_time() + seconds_between_checks;
    pause->thread = PyEval_SaveThread();
    return (plait_interrupt){.cancelled = cancelled, .user = pause};
}

void py_pause_end(py_pause *pause) {
    PyEval_RestoreThread(pause->thread);
}
