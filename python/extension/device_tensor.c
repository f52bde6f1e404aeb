/* Tensors on a device, as handles that plait.OrtValue wraps. */
#include "extension.h"

static const char handle_name[] = "plait.device_tensor";

static void release_tensor(PyObject *handle) {
    plait_value_release(PyCapsule_GetPointer(handle, handle_name));
}

plait_value *py_share(const plait_value *value) {
    plait_value *shared;
    plait_error error;
    if (!plait_value_create(NULL, PLAIT_NONE, &shared, &error) &&
        !plait_value_set(NULL, shared, value, &error))
        return shared;
    plait_value_release(shared);
    return (plait_value *)py_raise(&error);
}

const plait_value *py_device_tensor_in(PyObject *object) {
    return PyCapsule_IsValid(object, handle_name) ? PyCapsule_GetPointer(object, handle_name)
                                                  : NULL;
}

PyObject *py_from_device_tensor(const plait_value *tensor) {
    plait_value *shared = py_share(tensor);
    PyObject *handle = shared ? PyCapsule_New(shared, handle_name, release_tensor) : NULL;
    if (!handle) plait_value_release(shared);
    return handle;
}

bool py_fetch_all_but(plait_value *value, const plait_device *kept) {
    for (size_t i = 0; i < plait_value_count(value); i++)
        if (!py_fetch_all_but(plait_value_item(value, i), kept)) return false;
    if (!plait_tensor_device(value) || plait_tensor_device(value) == kept) return true;
    plait_value *copy;
    plait_error error;
    bool is_done = !plait_value_copy_to(NULL, value, NULL, &copy, &error) &&
                   !plait_value_set(NULL, value, copy, &error);
    plait_value_release(copy);
    if (!is_done) py_raise(&error);
    return is_done;
}

static int to_tensor(PyObject *handle, void *out_tensor) {
    return (*(void **)out_tensor = PyCapsule_GetPointer(handle, handle_name)) != NULL;
}

/* Gives the fields of a plait._dlpack.Place. */
static PyObject *tensor_place(PyObject *module, PyObject *handle) {
    const plait_value *tensor;
    if (!to_tensor(handle, &tensor)) return NULL;
    plait_device_address address = plait_tensor_address(tensor);
    int rank = plait_tensor_rank(tensor);
    return Py_BuildValue("siNNNK", plait_device_name(plait_tensor_device(tensor)),
                         (int)plait_tensor_dtype(tensor),
                         py_from_sizes(plait_tensor_dims(tensor), rank),
                         py_from_sizes(plait_tensor_strides(tensor), rank),
                         PyLong_FromVoidPtr(address.handle), (unsigned long long)address.offset);
}

/* Takes (the owner of the memory, the fields of a Place), where no strides mean row-major. */
static PyObject *tensor_adopt(PyObject *module, PyObject *args) {
    PyObject *owner;
    plait_device *device;
    int dtype;
    py_sizes dims, strides;
    void *handle;
    unsigned long long offset;
    if (!PyArg_ParseTuple(args, "O(O&iO&O&O&K)", &owner, py_to_device, &device, &dtype,
                          py_to_sizes_of_axes, &dims, py_to_sizes_of_axes, &strides, py_to_pointer,
                          &handle, &offset))
        return NULL;
    plait_value *tensor;
    plait_error error;
    plait_status status = plait_tensor_adopt_on(
        NULL, device, (plait_dtype)dtype, dims.rank, dims.sizes,
        strides.rank == dims.rank ? strides.sizes : NULL, (plait_device_address){handle, offset},
        py_let_go, Py_NewRef(owner), &tensor, &error);
    return status ? py_raise(&error) : py_from_value(tensor);
}

static PyObject *tensor_zeros(PyObject *module, PyObject *args) {
    plait_device *device;
    int dtype;
    py_sizes dims;
    if (!PyArg_ParseTuple(args, "O&iO&", py_to_device, &device, &dtype, py_to_sizes_of_axes, &dims))
        return NULL;
    plait_value *tensor;
    plait_error error;
    PyThreadState *thread = PyEval_SaveThread();
    plait_status status = plait_tensor_create_on(NULL, device, (plait_dtype)dtype, dims.rank,
                                                 dims.sizes, NULL, &tensor, &error);
    PyEval_RestoreThread(thread);
    return status ? py_raise(&error) : py_from_value(tensor);
}

static PyObject *tensor_slice(PyObject *module, PyObject *args) {
    const plait_value *tensor;
    int axis;
    long long begin, end;
    if (!PyArg_ParseTuple(args, "O&iLL", to_tensor, &tensor, &axis, &begin, &end)) return NULL;
    plait_value *part;
    plait_error error;
    if (plait_tensor_slice(NULL, tensor, axis, begin, end, &part, &error)) return py_raise(&error);
    return py_from_value(part);
}

static PyObject *copy_to(PyObject *module, PyObject *args) {
    py_borrowed source = {.stays = true};
    plait_device *device;
    if (!PyArg_ParseTuple(args, "O&O&", py_borrow, &source, py_to_device, &device))
        return py_give_back(&source, NULL);
    plait_value *copy;
    plait_error error;
    PyThreadState *thread = PyEval_SaveThread();
    plait_status status = plait_value_copy_to(NULL, source.value, device, &copy, &error);
    PyEval_RestoreThread(thread);
    return py_give_back(&source, status ? py_raise(&error) : py_from_value(copy));
}

static PyObject *transfer(PyObject *module, PyObject *args) {
    py_borrowed to = {.stays = true}, from = to;
    if (!PyArg_ParseTuple(args, "O&O&", py_borrow, &to, py_borrow, &from))
        return py_give_back(&to, py_give_back(&from, NULL));
    plait_error error;
    PyThreadState *thread = PyEval_SaveThread();
    plait_status status = plait_tensor_transfer(NULL, to.value, from.value, &error);
    PyEval_RestoreThread(thread);
    return py_give_back(&to, py_give_back(&from, status ? py_raise(&error) : Py_NewRef(Py_None)));
}

PyMethodDef py_device_tensor_functions[] = {
    {"tensor_place", tensor_place, METH_O},
    {"tensor_adopt", tensor_adopt, METH_VARARGS},
    {"tensor_zeros", tensor_zeros, METH_VARARGS},
    {"tensor_slice", tensor_slice, METH_VARARGS},
    {"copy_to", copy_to, METH_VARARGS},
    {"transfer", transfer, METH_VARARGS},
    {0},
};
