/* DLPack's capsules, opened and made. plait._dlpack gives their numbers a meaning. */
#include "extension.h"

#include <stdlib.h>

/* The structures of DLPack 1, whose header the systems that plait is built on do not have yet. */

typedef struct dl_tensor {
    void *data;
    int32_t device_type, device_id;
    int32_t rank;
    uint8_t code, bits;
    uint16_t lanes;
    int64_t *dims, *strides;
    uint64_t byte_offset;
} dl_tensor;

typedef struct dl_legacy {
    dl_tensor tensor;
    void *manager;
    void (*deleter)(struct dl_legacy *self);
} dl_legacy;

typedef struct dl_versioned {
    uint32_t major, minor;
    void *manager;
    void (*deleter)(struct dl_versioned *self);
    uint64_t flags;
    dl_tensor tensor;
} dl_versioned;

enum { MAJOR_VERSION = 1, MINOR_VERSION = 1 };

/* A consumer renames a capsule, to say that it will call the deleter itself. */
static const char legacy_name[] = "dltensor", used_legacy_name[] = "used_dltensor";
static const char versioned_name[] = "dltensor_versioned";
static const char used_versioned_name[] = "used_dltensor_versioned";

/* A deleter may run Python code, and an exception may be on its way. */
static void delete_unless_used(PyObject *capsule) {
    PyObject *type, *reason, *traceback;
    PyErr_Fetch(&type, &reason, &traceback);
    if (PyCapsule_IsValid(capsule, legacy_name)) {
        dl_legacy *legacy = PyCapsule_GetPointer(capsule, legacy_name);
        if (legacy->deleter) legacy->deleter(legacy);
    } else if (PyCapsule_IsValid(capsule, versioned_name)) {
        dl_versioned *versioned = PyCapsule_GetPointer(capsule, versioned_name);
        if (versioned->deleter) versioned->deleter(versioned);
    }
    PyErr_Restore(type, reason, traceback);
}

/* Giving */

typedef struct gift {
    dl_legacy legacy;
    dl_versioned versioned;
    py_sizes dims, strides;
    PyObject *owner;
} gift;

static void free_gift(gift *self) {
    py_let_go(self->owner);
    free(self);
}

static void delete_legacy(dl_legacy *self) {
    free_gift(self->manager);
}

static void delete_versioned(dl_versioned *self) {
    free_gift(self->manager);
}

/* Takes (the owner of the memory, whether to be versioned, the fields of a plait._dlpack.Layout).
 */
static PyObject *dlpack_give(PyObject *module, PyObject *args) {
    gift made = {0};
    dl_tensor tensor = {0};
    int is_versioned;
    unsigned long long offset, flags;
    if (!PyArg_ParseTuple(args, "Op((ii)(bbH)O&O&O&KK)", &made.owner, &is_versioned,
                          &tensor.device_type, &tensor.device_id, &tensor.code, &tensor.bits,
                          &tensor.lanes, py_to_sizes_of_axes, &made.dims, py_to_sizes_of_axes,
                          &made.strides, py_to_pointer, &tensor.data, &offset, &flags))
        return NULL;
    gift *self = malloc(sizeof *self); /* It may be freed without the interpreter's lock. */
    if (!self) return PyErr_NoMemory();
    *self = made;
    Py_INCREF(self->owner);
    tensor.rank = self->dims.rank;
    tensor.dims = self->dims.sizes;
    tensor.strides = self->strides.sizes;
    tensor.byte_offset = offset;
    self->legacy = (dl_legacy){tensor, self, delete_legacy};
    self->versioned =
        (dl_versioned){MAJOR_VERSION, MINOR_VERSION, self, delete_versioned, flags, tensor};
    PyObject *capsule = is_versioned
                            ? PyCapsule_New(&self->versioned, versioned_name, delete_unless_used)
                            : PyCapsule_New(&self->legacy, legacy_name, delete_unless_used);
    if (!capsule) free_gift(self);
    return capsule;
}

/* Taking */

/* Marks a capsule as used, and gives a private one that will call its deleter. */
static PyObject *take_over(PyObject *capsule, const char *name, const char *used_name) {
    PyObject *owner = PyCapsule_New(PyCapsule_GetPointer(capsule, name), name, delete_unless_used);
    if (owner) PyCapsule_SetName(capsule, used_name);
    return owner;
}

/* Takes over `owner`. */
static PyObject *describe(PyObject *owner, const dl_tensor *t, uint64_t flags, const gift *own) {
    if (!owner) return NULL;
    if (own) {
        PyObject *result = Py_BuildValue("OO", own->owner, Py_None);
        Py_DECREF(owner);
        return result;
    }
    if (t->rank < 0 || (t->rank > 0 && !t->dims)) {
        Py_DECREF(owner);
        return PyErr_Format(PyExc_BufferError, "the DLPack tensor has no shape");
    }
    return Py_BuildValue(
        "N((ii)(iii)NNNKK)", owner, t->device_type, t->device_id, t->code, t->bits, t->lanes,
        py_from_sizes(t->dims, t->rank), py_from_sizes(t->strides, t->strides ? t->rank : 0),
        PyLong_FromVoidPtr(t->data), (unsigned long long)t->byte_offset, (unsigned long long)flags);
}

/* Gives (the owner of the memory, the fields of a Layout); for plait's own, (its owner, None). */
static PyObject *dlpack_take(PyObject *module, PyObject *capsule) {
    if (PyCapsule_IsValid(capsule, legacy_name)) {
        const dl_legacy *legacy = PyCapsule_GetPointer(capsule, legacy_name);
        return describe(take_over(capsule, legacy_name, used_legacy_name), &legacy->tensor, 0,
                        legacy->deleter == delete_legacy ? legacy->manager : NULL);
    }
    if (!PyCapsule_IsValid(capsule, versioned_name))
        return PyErr_Format(PyExc_BufferError, "%R is not an unused DLPack capsule", capsule);
    const dl_versioned *versioned = PyCapsule_GetPointer(capsule, versioned_name);
    if (versioned->major != MAJOR_VERSION)
        return PyErr_Format(PyExc_BufferError, "plait reads DLPack %d, not %u", MAJOR_VERSION,
                            (unsigned)versioned->major);
    return describe(take_over(capsule, versioned_name, used_versioned_name), &versioned->tensor,
                    versioned->flags,
                    versioned->deleter == delete_versioned ? versioned->manager : NULL);
}

PyMethodDef py_dlpack_functions[] = {
    {"dlpack_give", dlpack_give, METH_VARARGS},
    {"dlpack_take", dlpack_take, METH_O},
    {0},
};
