/* The times of a run's steps, for a profile. */
#include "extension.h"

#include <stdlib.h>

static void add_step(void *user, const plait_step *step) {
    py_steps *steps = user;
    if (steps->count == steps->capacity) {
        size_t capacity = 2 * steps->capacity + 256;
        plait_step *items = realloc(steps->items, capacity * sizeof *items);
        steps->is_incomplete |= !items;
        if (!items) return;
        steps->items = items;
        steps->capacity = capacity;
    }
    steps->items[steps->count++] = *step;
}

void py_observe(plait_run_options *options, py_steps *steps) {
    options->observe = add_step;
    options->observe_user = steps;
}

bool py_take_steps(py_steps *steps, PyObject *list) {
    if (steps->is_incomplete) PyErr_NoMemory();
    for (size_t i = 0; i < steps->count && !PyErr_Occurred(); i++) {
        const plait_step *step = &steps->items[i];
        PyObject *item = Py_BuildValue("NNddd", py_text(step->name), py_text(step->op_type),
                                       step->start, step->end, step->threads);
        if (item) PyList_Append(list, item);
        Py_XDECREF(item);
    }
    free(steps->items);
    return !PyErr_Occurred();
}
