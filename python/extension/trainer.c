/* Trainers. The class in Python sees to it that one thread at a time uses each. */
#include "extension.h"

#include <string.h>

static const char handle_name[] = "plait.trainer";

typedef struct handle {
    plait_trainer *trainer;
    py_pause pause; /* The trainer's interrupt points here. */
} handle;

static void free_handle(handle *self) {
    if (self) plait_trainer_release(self->trainer);
    PyMem_Free(self);
}

static void release_capsule(PyObject *capsule) {
    free_handle(PyCapsule_GetPointer(capsule, handle_name));
}

static int to_handle(PyObject *capsule, void *out_handle) {
    return (*(handle **)out_handle = PyCapsule_GetPointer(capsule, handle_name)) != NULL;
}

static PyObject *create_handle(const plait_model *model, plait_trainer_options *options,
                               const plait_value *example) {
    handle *self = PyMem_Calloc(1, sizeof *self);
    if (!self) return PyErr_NoMemory();
    plait_error error;
    options->interrupt = py_pause_begin(&self->pause);
    plait_status status = plait_trainer_create(model, options, example, &self->trainer, &error);
    py_pause_end(&self->pause);
    PyObject *capsule =
        status ? py_raise(&error) : PyCapsule_New(self, handle_name, release_capsule);
    if (!capsule) free_handle(self);
    return capsule;
}

/* A converter for the format "O&", to a double whose default None leaves in place. */
static int to_setting(PyObject *number, void *setting) {
    return number == Py_None || PyArg_Parse(number, "d", setting);
}

/* Reads the fields of a plait_loss_term in order, with the class weights as the bytes of
 * float64 numbers, which Python aligns. */
static bool read_term(PyObject *fields, plait_loss_term *t) {
    int loss;
    long long blank;
    const char *weights;
    Py_ssize_t bytes;
    PyObject *model;
    plait_loss_term_init(t, sizeof *t, PLAIT_LOSS_OWN);
    if (!PyArg_Parse(fields, "(izzddz#izLzzO)", &loss, &t->target, &t->of, &t->weight,
                     &t->label_smoothing, &weights, &bytes, &t->class_axis, &t->mask, &blank,
                     &t->input_lengths, &t->target_lengths, &model))
        return false;
    t->loss = (plait_loss)loss;
    t->blank = blank;
    t->class_weights = (const void *)weights;
    t->class_weight_count = bytes / (Py_ssize_t)sizeof(double);
    return model == Py_None || py_to_model(model, &t->model);
}

static bool read_terms(PyObject *tuple, plait_trainer_options *o) {
    plait_loss_term *terms = PyMem_Calloc((size_t)PyTuple_Size(tuple) + 1, sizeof *terms);
    if (!(o->terms = terms)) return PyErr_NoMemory() != NULL;
    for (; o->term_count < PyTuple_Size(tuple); o->term_count++)
        if (!read_term(PyTuple_GetItem(tuple, o->term_count), &terms[o->term_count])) return false;
    return true;
}

static bool read_rates(PyObject *tuple, plait_trainer_options *o) {
    plait_rate *rates = PyMem_Calloc((size_t)PyTuple_Size(tuple) + 1, sizeof *rates);
    if (!(o->rates = rates)) return PyErr_NoMemory() != NULL;
    for (; o->rate_count < PyTuple_Size(tuple); o->rate_count++, rates++)
        if (!PyArg_Parse(PyTuple_GetItem(tuple, o->rate_count), "(sd)", &rates->weights,
                         &rates->learning_rate))
            return false;
    return true;
}

/* Reads the TrainerSettings of _core.pyi, which must outlive the options. */
static bool read_settings(PyObject *settings, plait_trainer_options *o) {
    PyObject *terms, *wrt, *stopped, *rates;
    int schedule, precision;
    long long warmup, total;
    if (!PyArg_ParseTuple(settings, "O!OOO!(O&O&O&O&O&O&O&)(iLL)iO&si", &PyTuple_Type, &terms, &wrt,
                          &stopped, &PyTuple_Type, &rates, to_setting, &o->learning_rate,
                          to_setting, &o->weight_decay, to_setting, &o->momentum, to_setting,
                          &o->beta1, to_setting, &o->beta2, to_setting, &o->epsilon, to_setting,
                          &o->clip_norm, &schedule, &warmup, &total, &o->threads, py_to_thread_pool,
                          &o->thread_pool, &o->device, &precision))
        return false;
    o->schedule = (plait_schedule)schedule;
    o->precision = (plait_precision)precision;
    o->warmup_steps = warmup;
    o->total_steps = total;
    return read_terms(terms, o) && read_rates(rates, o) &&
           (o->wrt = py_to_names(wrt, &o->wrt_count)) &&
           (o->stop_gradient = py_to_names(stopped, &o->stop_gradient_count));
}

static PyObject *trainer_create(PyObject *module, PyObject *args) {
    int optimizer;
    PyObject *settings;
    const plait_model *model;
    py_borrowed example = {0};
    if (!PyArg_ParseTuple(args, "O&O&iO!", py_to_model, &model, py_borrow, &example, &optimizer,
                          &PyTuple_Type, &settings))
        return py_give_back(&example, NULL);
    plait_trainer_options o;
    plait_trainer_options_init(&o, sizeof o, (plait_optimizer)optimizer);
    PyObject *result = read_settings(settings, &o) ? create_handle(model, &o, example.value) : NULL;
    PyMem_Free((void *)o.terms);
    PyMem_Free((void *)o.rates);
    PyMem_Free((void *)o.wrt);
    PyMem_Free((void *)o.stop_gradient);
    return py_give_back(&example, result);
}

/* Gives the learning rate, and the one of the last step. */
static PyObject *trainer_rates(PyObject *module, PyObject *capsule) {
    handle *self;
    if (!to_handle(capsule, &self)) return NULL;
    return Py_BuildValue("dd", plait_trainer_learning_rate(self->trainer),
                         plait_trainer_last_learning_rate(self->trainer));
}

static PyObject *trainer_set_rate(PyObject *module, PyObject *args) {
    handle *self;
    double rate;
    plait_error error;
    if (!PyArg_ParseTuple(args, "O&d", to_handle, &self, &rate)) return NULL;
    if (plait_trainer_set_learning_rate(self->trainer, rate, &error)) return py_raise(&error);
    Py_RETURN_NONE;
}

static PyObject *trainer_warning(PyObject *module, PyObject *args) {
    handle *self;
    int index;
    if (!PyArg_ParseTuple(args, "O&i", to_handle, &self, &index)) return NULL;
    return py_text(plait_trainer_warning(self->trainer, index));
}

static PyObject *copy_state(PyObject *capsule, const plait_value *(*part)(const plait_trainer *)) {
    handle *self;
    plait_error error;
    if (!to_handle(capsule, &self)) return NULL;
    if (plait_trainer_fetch(self->trainer, &error)) return py_raise(&error);
    plait_value *copy = py_copy_of(part(self->trainer));
    return copy ? py_from_value(copy) : NULL;
}

static PyObject *trainer_weights(PyObject *module, PyObject *capsule) {
    return copy_state(capsule, plait_trainer_weights);
}

static PyObject *trainer_statistics(PyObject *module, PyObject *capsule) {
    return copy_state(capsule, plait_trainer_statistics);
}

static PyObject *trainer_keys(PyObject *module, PyObject *capsule) {
    handle *self;
    PyObject *keys = to_handle(capsule, &self) ? PyList_New(0) : NULL;
    for (int i = 0; keys && plait_trainer_key(self->trainer, i); i++) {
        PyObject *key = py_text(plait_trainer_key(self->trainer, i));
        if (!key || PyList_Append(keys, key) < 0) Py_CLEAR(keys);
        Py_XDECREF(key);
    }
    return keys;
}

static PyObject *trainer_set_seed(PyObject *module, PyObject *args) {
    handle *self;
    unsigned long long seed;
    if (!PyArg_ParseTuple(args, "O&K", to_handle, &self, &seed)) return NULL;
    plait_trainer_set_seed(self->trainer, seed);
    Py_RETURN_NONE;
}

static PyObject *trainer_model(PyObject *module, PyObject *capsule) {
    handle *self;
    plait_model *model;
    plait_error error;
    if (!to_handle(capsule, &self)) return NULL;
    py_pause_begin(&self->pause);
    plait_status status = plait_trainer_model(self->trainer, &model, &error);
    py_pause_end(&self->pause);
    return status ? py_raise(&error) : py_from_model(model);
}

/* Gives the bytes of a float64 for each term that a trainer may have. */
static PyObject *trainer_counts(PyObject *module, PyObject *args) {
    handle *self;
    py_borrowed batch = {0};
    if (!PyArg_ParseTuple(args, "O&O&", to_handle, &self, py_borrow, &batch)) return NULL;
    double counts[PLAIT_MAX_LOSS_TERMS] = {0};
    plait_error error;
    py_pause_begin(&self->pause);
    plait_status status = plait_trainer_counts(self->trainer, batch.value, counts, &error);
    py_pause_end(&self->pause);
    return py_give_back(&batch, status ? py_raise(&error)
                                       : PyBytes_FromStringAndSize((char *)counts, sizeof counts));
}

/* Gives (loss, accuracy, the gradients or None). Any totals are the bytes of a float64 for each
 * term. */
static PyObject *trainer_measure(PyObject *module, PyObject *args) {
    handle *self;
    py_borrowed batch = {0};
    int with_gradients;
    const char *bytes;
    Py_ssize_t size;
    if (!PyArg_ParseTuple(args, "O&O&pz#", to_handle, &self, py_borrow, &batch, &with_gradients,
                          &bytes, &size))
        return py_give_back(&batch, NULL);
    double totals[PLAIT_MAX_LOSS_TERMS] = {0};
    if (bytes) memcpy(totals, bytes, Py_MIN((size_t)size, sizeof totals));
    plait_value *grads = NULL;
    plait_metrics metrics;
    plait_error error;
    py_pause_begin(&self->pause);
    plait_status status =
        with_gradients
            ? plait_trainer_partial_gradients(self->trainer, batch.value, bytes ? totals : NULL,
                                              &grads, &metrics, &error)
            : plait_trainer_evaluate(self->trainer, batch.value, &metrics, &error);
    py_pause_end(&self->pause);
    if (status) return py_give_back(&batch, py_raise(&error));
    return py_give_back(&batch, Py_BuildValue("ddN", metrics.loss, metrics.accuracy,
                                              grads ? py_from_value(grads) : Py_NewRef(Py_None)));
}

/* Gives (loss, accuracy). */
static PyObject *trainer_step(PyObject *module, PyObject *args) {
    handle *self;
    py_borrowed batch = {0};
    if (!PyArg_ParseTuple(args, "O&O&", to_handle, &self, py_borrow, &batch)) return NULL;
    plait_metrics metrics;
    plait_error error;
    py_pause_begin(&self->pause);
    plait_status status = plait_trainer_step(self->trainer, batch.value, &metrics, &error);
    py_pause_end(&self->pause);
    return py_give_back(&batch, status ? py_raise(&error)
                                       : Py_BuildValue("dd", metrics.loss, metrics.accuracy));
}

static PyObject *trainer_evaluate(PyObject *module, PyObject *args) {
    handle *self;
    const plait_dataset *data;
    long long batch_size;
    if (!PyArg_ParseTuple(args, "O&O&L", to_handle, &self, py_to_dataset, &data, &batch_size))
        return NULL;
    plait_metrics metrics;
    plait_error error;
    py_pause_begin(&self->pause);
    plait_status status =
        plait_trainer_evaluate_dataset(self->trainer, data, batch_size, &metrics, &error);
    py_pause_end(&self->pause);
    return status ? py_raise(&error) : Py_BuildValue("dd", metrics.loss, metrics.accuracy);
}

static PyObject *trainer_apply(PyObject *module, PyObject *args) {
    handle *self;
    py_borrowed grads = {0};
    if (!PyArg_ParseTuple(args, "O&O&", to_handle, &self, py_borrow, &grads)) return NULL;
    plait_error error;
    py_pause_begin(&self->pause);
    plait_status status = plait_trainer_apply(self->trainer, grads.value, &error);
    py_pause_end(&self->pause);
    return py_give_back(&grads, status ? py_raise(&error) : Py_NewRef(Py_None));
}

typedef struct reporter {
    handle *self;
    PyObject *callback;
} reporter;

/* An exception in the callback stops the training, and is raised afterwards. */
static bool report(void *user, const plait_progress *p) {
    reporter *r = user;
    py_pause_end(&r->self->pause);
    PyObject *answer =
        PyObject_CallFunction(r->callback, "LLLLdddd", (long long)p->epoch, (long long)p->epochs,
                              (long long)p->step, (long long)p->steps, p->training.loss,
                              p->training.accuracy, p->validation.loss, p->validation.accuracy);
    bool stop = !answer || answer == Py_True;
    Py_XDECREF(answer);
    py_pause_begin(&r->self->pause);
    return stop;
}

static PyObject *trainer_fit(PyObject *module, PyObject *args) {
    reporter r;
    const plait_dataset *data, *validation_data;
    long long epochs, batch_size, accumulate, checkpoint_steps, warmup, patience;
    unsigned long long seed;
    int shuffle, resume, schedule;
    double validation, min_delta;
    const char *checkpoint;
    if (!PyArg_ParseTuple(args, "O&O&O&LLLpKdyLpiLLdO", to_handle, &r.self, py_to_dataset, &data,
                          py_to_dataset, &validation_data, &epochs, &batch_size, &accumulate,
                          &shuffle, &seed, &validation, &checkpoint, &checkpoint_steps, &resume,
                          &schedule, &warmup, &patience, &min_delta, &r.callback))
        return NULL;
    plait_fit_options options = {sizeof options,
                                 .epochs = epochs,
                                 .batch_size = batch_size,
                                 .accumulate = accumulate,
                                 .no_shuffle = !shuffle,
                                 .seed = seed,
                                 .validation = validation,
                                 .checkpoint = *checkpoint ? checkpoint : NULL,
                                 .checkpoint_steps = checkpoint_steps,
                                 .resume = resume,
                                 .report = r.callback == Py_None ? NULL : report,
                                 .report_user = &r,
                                 .schedule = (plait_schedule)schedule,
                                 .warmup_steps = warmup,
                                 .patience = patience,
                                 .min_delta = min_delta,
                                 .validation_data = validation_data};
    plait_error error;
    py_pause_begin(&r.self->pause);
    plait_status status = plait_trainer_fit_dataset(r.self->trainer, data, &options, &error);
    py_pause_end(&r.self->pause);
    return status || PyErr_Occurred() ? py_raise(&error) : Py_NewRef(Py_None);
}

static PyObject *shuffle(PyObject *module, PyObject *args) {
    unsigned long long seed;
    long long epoch;
    Py_buffer positions;
    if (!PyArg_ParseTuple(args, "KLw*", &seed, &epoch, &positions)) return NULL;
    plait_shuffle(seed, epoch, positions.buf, positions.len / (Py_ssize_t)sizeof(int64_t));
    PyBuffer_Release(&positions);
    Py_RETURN_NONE;
}

PyMethodDef py_trainer_functions[] = {
    {"trainer_create", trainer_create, METH_VARARGS},
    {"trainer_rates", trainer_rates, METH_O},
    {"trainer_set_rate", trainer_set_rate, METH_VARARGS},
    {"trainer_warning", trainer_warning, METH_VARARGS},
    {"trainer_weights", trainer_weights, METH_O},
    {"trainer_statistics", trainer_statistics, METH_O},
    {"trainer_keys", trainer_keys, METH_O},
    {"trainer_set_seed", trainer_set_seed, METH_VARARGS},
    {"trainer_evaluate", trainer_evaluate, METH_VARARGS},
    {"trainer_model", trainer_model, METH_O},
    {"trainer_counts", trainer_counts, METH_VARARGS},
    {"trainer_measure", trainer_measure, METH_VARARGS},
    {"trainer_step", trainer_step, METH_VARARGS},
    {"trainer_apply", trainer_apply, METH_VARARGS},
    {"trainer_fit", trainer_fit, METH_VARARGS},
    {"shuffle", shuffle, METH_VARARGS},
    {0},
};
