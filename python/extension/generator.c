/* Generators. The class in Python sees to it that one thread at a time uses each. Token ids come as
 * the bytes of int64 numbers, which Python aligns. */
#include "extension.h"

static const char handle_name[] = "plait.generator";

typedef struct handle {
    plait_generator *generator;
    py_pause pause; /* The generator's interrupt points here. */
} handle;

static void free_handle(handle *self) {
    if (self) plait_generator_release(self->generator);
    PyMem_Free(self);
}

static void release_capsule(PyObject *capsule) {
    free_handle(PyCapsule_GetPointer(capsule, handle_name));
}

static int to_handle(PyObject *capsule, void *out_handle) {
    return (*(handle **)out_handle = PyCapsule_GetPointer(capsule, handle_name)) != NULL;
}

/* The source is a model's handle, or the bytes of a path. */
static PyObject *create(PyObject *module, PyObject *args) {
    PyObject *source;
    int precision;
    long long chunk, max_length;
    plait_session_options session = {sizeof session};
    if (!PyArg_ParseTuple(args, "OiiO&sLL", &source, &session.threads, &precision,
                          py_to_thread_pool, &session.thread_pool, &session.device, &chunk,
                          &max_length))
        return NULL;
    session.precision = (plait_precision)precision;
    const plait_model *model = NULL;
    const char *path = NULL;
    if (PyBytes_Check(source) ? !PyArg_Parse(source, "y", &path) : !py_to_model(source, &model))
        return NULL;
    handle *self = PyMem_Calloc(1, sizeof *self);
    if (!self) return PyErr_NoMemory();
    plait_generator_options options = {sizeof options, &session, chunk, max_length};
    plait_error error;
    options.interrupt = py_pause_begin(&self->pause);
    plait_status status = path
                              ? plait_generator_load(NULL, path, &options, &self->generator, &error)
                              : plait_generator_create(model, &options, &self->generator, &error);
    py_pause_end(&self->pause);
    PyObject *capsule =
        status ? py_raise(&error) : PyCapsule_New(self, handle_name, release_capsule);
    if (!capsule) free_handle(self);
    return capsule;
}

static size_t count_of(Py_ssize_t bytes) {
    return (size_t)bytes / sizeof(int64_t);
}

static PyObject *start(PyObject *module, PyObject *args) {
    handle *self;
    const char *ids, *stop;
    Py_ssize_t id_bytes, stop_bytes;
    long long max_tokens, top_k;
    PyObject *seed, *source;
    int replace;
    plait_generate_options o = {sizeof o};
    if (!PyArg_ParseTuple(args, "O&y#LdLddOz#pO", to_handle, &self, &ids, &id_bytes, &max_tokens,
                          &o.temperature, &top_k, &o.top_p, &o.repetition_penalty, &seed, &stop,
                          &stop_bytes, &replace, &source))
        return NULL;
    o.max_tokens = max_tokens;
    o.top_k = top_k;
    o.has_seed = seed != Py_None;
    o.seed = o.has_seed ? PyLong_AsUnsignedLongLongMask(seed) : 0;
    o.stop_tokens = (const void *)stop;
    o.stop_token_count = count_of(stop_bytes);
    o.replace = replace;
    py_borrowed given = {0};
    if (PyErr_Occurred() || (source != Py_None && !py_borrow(source, &given))) return NULL;
    o.source = given.value;

    plait_error error;
    py_pause_begin(&self->pause);
    plait_status status =
        plait_generator_start(self->generator, (const void *)ids, count_of(id_bytes), &o, &error);
    py_pause_end(&self->pause);
    return py_give_back(&given, status ? py_raise(&error) : Py_NewRef(Py_None));
}

static PyObject *next(PyObject *module, PyObject *capsule) {
    handle *self;
    if (!to_handle(capsule, &self)) return NULL;
    int64_t token;
    plait_error error;
    py_pause_begin(&self->pause);
    plait_status status = plait_generator_next(self->generator, &token, &error);
    py_pause_end(&self->pause);
    if (status) return py_raise(&error);
    return token == PLAIT_NO_TOKEN ? Py_NewRef(Py_None) : PyLong_FromLongLong(token);
}

static PyObject *logits(PyObject *module, PyObject *args) {
    handle *self;
    const char *ids;
    Py_ssize_t bytes;
    Py_buffer out;
    if (!PyArg_ParseTuple(args, "O&y#w*", to_handle, &self, &ids, &bytes, &out)) return NULL;
    size_t row = (size_t)plait_generator_vocabulary(self->generator) * sizeof(float);
    plait_error error = {PLAIT_INVALID_ARGUMENT, "the logits need more room"};
    plait_status status = error.status;
    if ((size_t)out.len / row >= count_of(bytes)) {
        py_pause_begin(&self->pause);
        status = plait_generator_logits(self->generator, (const void *)ids, count_of(bytes),
                                        out.buf, &error);
        py_pause_end(&self->pause);
    }
    PyBuffer_Release(&out);
    return status ? py_raise(&error) : Py_NewRef(Py_None);
}

static PyObject *reset(PyObject *module, PyObject *capsule) {
    handle *self;
    if (!to_handle(capsule, &self)) return NULL;
    plait_generator_reset(self->generator);
    Py_RETURN_NONE;
}

static PyObject *bytes_of(const int64_t *ids, size_t count) {
    return PyBytes_FromStringAndSize((const char *)ids, (Py_ssize_t)(count * sizeof *ids));
}

static PyObject *tokens(PyObject *module, PyObject *capsule) {
    handle *self;
    if (!to_handle(capsule, &self)) return NULL;
    size_t count;
    const int64_t *ids = plait_generator_tokens(self->generator, &count);
    return bytes_of(ids, count);
}

/* The size of the vocabulary, the limit, and the stop tokens. */
static PyObject *facts(PyObject *module, PyObject *capsule) {
    handle *self;
    if (!to_handle(capsule, &self)) return NULL;
    size_t count;
    const int64_t *stop = plait_generator_stop_tokens(self->generator, &count);
    return Py_BuildValue("LLN", (long long)plait_generator_vocabulary(self->generator),
                         (long long)plait_generator_limit(self->generator), bytes_of(stop, count));
}

static PyObject *describe(PyObject *module, PyObject *capsule) {
    handle *self;
    if (!to_handle(capsule, &self)) return NULL;
    char *json;
    plait_error error;
    return plait_generator_describe(self->generator, &json, &error) ? py_raise(&error)
                                                                    : py_take_text(json);
}

PyMethodDef py_generator_functions[] = {
    {"generator", create, METH_VARARGS},
    {"generator_start", start, METH_VARARGS},
    {"generator_next", next, METH_O},
    {"generator_logits", logits, METH_VARARGS},
    {"generator_reset", reset, METH_O},
    {"generator_tokens", tokens, METH_O},
    {"generator_facts", facts, METH_O},
    {"generator_describe", describe, METH_O},
    {0},
};
