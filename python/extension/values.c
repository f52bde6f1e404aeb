/* Python objects to values and back, without copying elements.
 *
 * Arrays cross through the buffer protocol, so numpy's headers are not needed. What is rare or
 * fiddly is left to plait._arrays, and other libraries' arrays to plait._ort_value. */
#include "extension.h"

#include <string.h>

static struct {
    PyObject *ndarray;      /* numpy.ndarray */
    PyObject *helpers;      /* plait._arrays */
    PyObject *dtype_of;     /* From the number of an element type to numpy's dtype. */
    PyObject *number_of;    /* The reverse, for the types that can be read in place. */
    PyObject *dtype_name;   /* "dtype" */
    PyObject *dlpack_name;  /* "__dlpack__" */
    PyTypeObject *elements; /* The type of py_elements. */
} shared;

/* The memory behind an array: a tensor within the value that `owner` keeps alive. */
typedef struct py_elements {
    PyObject base;
    PyObject *owner;
    const plait_value *tensor;
} py_elements;

static int get_elements(PyObject *self, Py_buffer *view, int flags) {
    const plait_value *tensor = ((py_elements *)self)->tensor;
    size_t size = (size_t)plait_tensor_count(tensor) * plait_dtype_size(plait_tensor_dtype(tensor));
    return PyBuffer_FillInfo(view, self, plait_tensor_data(tensor), (Py_ssize_t)size, 0, flags);
}

static void free_elements(PyObject *self) {
    Py_DECREF(((py_elements *)self)->owner);
    PyObject_Free(self);
    Py_DECREF(shared.elements);
}

bool py_values_init(void) {
    static PyType_Slot slots[] = {
        {Py_bf_getbuffer, get_elements}, {Py_tp_dealloc, free_elements}, {0}};
    static PyType_Spec spec = {"plait._core.Elements", sizeof(py_elements), 0,
                               Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION, slots};
    return (shared.elements = (PyTypeObject *)PyType_FromSpec(&spec)) &&
           (shared.helpers = PyImport_ImportModule("plait._arrays")) &&
           (shared.ndarray = PyObject_GetAttrString(shared.helpers, "ndarray")) &&
           (shared.dtype_of = PyObject_GetAttrString(shared.helpers, "DTYPE_OF")) &&
           (shared.number_of = PyObject_GetAttrString(shared.helpers, "NUMBER_OF")) &&
           (shared.dlpack_name = PyUnicode_InternFromString("__dlpack__")) &&
           (shared.dtype_name = PyUnicode_InternFromString("dtype"));
}

/* The element type of an array that can be read in place, or PLAIT_UNDEFINED. */
static plait_dtype dtype_in_place(PyObject *array) {
    PyObject *dtype = PyObject_GetAttr(array, shared.dtype_name);
    PyObject *number = dtype ? PyDict_GetItemWithError(shared.number_of, dtype) : NULL;
    Py_XDECREF(dtype);
    return number ? (plait_dtype)PyLong_AsLong(number) : PLAIT_UNDEFINED;
}

/* A tensor over an array's memory. NULL with no exception if its type or layout rules that out. */
static plait_value *wrap_array(PyObject *array, PyObject *keep) {
    plait_dtype dtype = dtype_in_place(array);
    Py_buffer view;
    if (!dtype || PyObject_GetBuffer(array, &view, PyBUF_STRIDES) < 0) return NULL;
    int64_t dims[PyBUF_MAX_NDIM], strides[PyBUF_MAX_NDIM];
    bool whole_steps = true;
    for (int axis = 0; axis < view.ndim; axis++) {
        dims[axis] = view.shape[axis];
        strides[axis] = view.strides[axis] / view.itemsize;
        whole_steps = whole_steps && view.strides[axis] % view.itemsize == 0;
    }
    plait_value *value = NULL;
    plait_error error;
    if (whole_steps && PyList_Append(keep, array) == 0 &&
        plait_tensor_wrap(NULL, dtype, view.ndim, dims, strides, view.buf, &value, &error))
        py_raise(&error);
    PyBuffer_Release(&view);
    return value;
}

/* The bytes of a str or bytes. They last as long as the object and `keep`. */
static bool to_string(PyObject *object, PyObject *keep, plait_string *out_string) {
    Py_ssize_t size = 0;
    const char *data = PyUnicode_Check(object) ? PyUnicode_AsUTF8AndSize(object, &size) : NULL;
    if (!data) {
        PyErr_Clear();
        PyObject *bytes = PyObject_CallMethod(shared.helpers, "encode", "(O)", object);
        if (bytes && PyList_Append(keep, bytes) == 0) {
            data = PyBytes_AsString(bytes);
            size = PyBytes_Size(bytes);
        }
        Py_XDECREF(bytes);
    }
    *out_string = (plait_string){data, (size_t)size};
    return data != NULL;
}

/* A tensor from (shape, list of strings). */
static plait_value *to_strings(PyObject *shape_and_items, PyObject *keep) {
    PyObject *shape, *items;
    if (!PyArg_ParseTuple(shape_and_items, "OO", &shape, &items)) return NULL;
    int64_t dims[PyBUF_MAX_NDIM];
    int rank = (int)PyTuple_Size(shape);
    for (int axis = 0; axis < rank; axis++)
        dims[axis] = PyLong_AsLongLong(PyTuple_GetItem(shape, axis));
    Py_ssize_t count = PyList_Size(items), done = 0;
    plait_string *strings = PyMem_Calloc((size_t)count, sizeof *strings);
    if (!strings) return (plait_value *)PyErr_NoMemory();
    while (done < count && to_string(PyList_GetItem(items, done), keep, &strings[done]))
        done++;
    plait_value *value = NULL;
    plait_error error;
    if (done == count &&
        plait_tensor_create(NULL, PLAIT_STRING, rank, dims, strings, &value, &error))
        py_raise(&error);
    PyMem_Free(strings);
    return value;
}

static plait_value *to_tensor(PyObject *object, plait_dtype wanted, PyObject *keep) {
    plait_value *value = NULL;
    if (PyObject_TypeCheck(object, (PyTypeObject *)shared.ndarray))
        value = wrap_array(object, keep);
    if (value || PyErr_Occurred()) return value;
    PyObject *usable = PyObject_CallMethod(shared.helpers, "usable", "Oi", object, (int)wanted);
    if (!usable) return NULL;
    value = PyTuple_Check(usable) ? to_strings(usable, keep) : wrap_array(usable, keep);
    Py_DECREF(usable);
    return value;
}

static bool to_key(PyObject *object, plait_key *out_key) {
    *out_key = (plait_key){0};
    if (!PyUnicode_Check(object)) {
        out_key->number = PyLong_AsLongLong(object);
        return !PyErr_Occurred();
    }
    Py_ssize_t size = 0;
    out_key->text.data = PyUnicode_AsUTF8AndSize(object, &size);
    out_key->text.size = (size_t)size;
    return out_key->text.data != NULL;
}

/* Adds an item to a list, or a (key, item) pair to a dictionary. */
static bool add_entry(plait_value *container, PyObject *entry, const plait_type *type,
                      PyObject *keep) {
    bool keyed = plait_value_kind(container) == PLAIT_DICT;
    plait_key key = {0};
    if (keyed && !to_key(PyTuple_GetItem(entry, 0), &key)) return false;
    plait_value *item = py_to_value(keyed ? PyTuple_GetItem(entry, 1) : entry, type, keep);
    if (!item) return false;
    plait_error error;
    plait_status status = keyed ? plait_dict_append(NULL, container, key, item, &error)
                                : plait_list_append(NULL, container, item, &error);
    if (status) py_raise(&error);
    return status == PLAIT_OK;
}

static plait_value *to_empty(plait_kind kind) {
    plait_value *value;
    plait_error error;
    if (plait_value_create(NULL, kind, &value, &error)) py_raise(&error);
    return value;
}

static plait_value *to_container(PyObject *object, const plait_type *element, PyObject *keep) {
    if (Py_EnterRecursiveCall(" in a nested value")) return NULL;
    bool keyed = PyDict_Check(object);
    PyObject *entries = keyed ? PyDict_Items(object) : PySequence_List(object);
    plait_value *container = entries ? to_empty(keyed ? PLAIT_DICT : PLAIT_LIST) : NULL;
    for (Py_ssize_t i = 0; container && i < PyList_Size(entries); i++) {
        if (add_entry(container, PyList_GetItem(entries, i), element, keep)) continue;
        plait_value_release(container);
        container = NULL;
    }
    Py_XDECREF(entries);
    Py_LeaveRecursiveCall();
    return container;
}

static plait_value *to_shared(PyObject *producer, const plait_type *type, PyObject *keep) {
    PyObject *module = PyImport_ImportModule("plait._ort_value");
    PyObject *content = module ? PyObject_CallMethod(module, "readable", "(O)", producer) : NULL;
    plait_value *value = content ? py_to_value(content, type, keep) : NULL;
    Py_XDECREF(content);
    Py_XDECREF(module);
    return value;
}

plait_value *py_to_value(PyObject *object, const plait_type *type, PyObject *keep) {
    if (object == Py_None) return to_empty(PLAIT_NONE);
    if (!PyObject_TypeCheck(object, (PyTypeObject *)shared.ndarray)) {
        if (py_device_tensor_in(object)) return py_share(py_device_tensor_in(object));
        if (PyObject_HasAttr(object, shared.dlpack_name)) return to_shared(object, type, keep);
    }
    while (plait_type_kind_of(type) == PLAIT_TYPE_OPTIONAL)
        type = plait_type_element(type);
    bool wants_tensor = plait_type_kind_of(type) == PLAIT_TYPE_TENSOR;
    if (PyDict_Check(object) || (!wants_tensor && (PyList_Check(object) || PyTuple_Check(object))))
        return to_container(object, plait_type_element(type), keep);
    return to_tensor(object, wants_tensor ? plait_type_dtype(type) : PLAIT_UNDEFINED, keep);
}

static PyObject *from_string(plait_string string) {
    return PyUnicode_DecodeUTF8(string.data, (Py_ssize_t)string.size, "surrogateescape");
}

/* A classifier's labels repeat, so strings that were made lately are kept by a hash of their ends.
 */
typedef struct recent_strings {
    plait_string texts[UINT8_MAX + 1];
    PyObject *objects[UINT8_MAX + 1]; /* Borrowed. */
} recent_strings;

static PyObject *from_recent_string(recent_strings *recent, plait_string text) {
    if (text.size < 2) return from_string(text); /* Python keeps those itself. */
    const uint8_t *first = (const uint8_t *)text.data, *last = first + text.size - 1;
    uint8_t slot = (uint8_t)(*last + 11 * last[-1] + 59 * *first + 101 * text.size);
    plait_string known = recent->texts[slot];
    if (known.size == text.size && memcmp(known.data, text.data, text.size) == 0)
        return Py_NewRef(recent->objects[slot]);
    recent->texts[slot] = text;
    return recent->objects[slot] = from_string(text);
}

static PyObject *from_strings(const plait_value *tensor, PyObject *shape) {
    recent_strings recent = {0};
    const plait_string *strings = plait_tensor_data(tensor);
    Py_ssize_t count = plait_tensor_count(tensor);
    PyObject *items = PyList_New(count);
    for (Py_ssize_t i = 0; items && i < count; i++) {
        PyObject *item = from_recent_string(&recent, strings[i]);
        if (!item || PyList_SetItem(items, i, item) < 0) Py_CLEAR(items);
    }
    return items ? PyObject_CallMethod(shared.helpers, "strings", "NO", items, shape) : NULL;
}

static PyObject *shape_of(const plait_value *tensor) {
    return py_from_sizes(plait_tensor_dims(tensor), plait_tensor_rank(tensor));
}

PyObject *py_view_of(PyObject *memory, const plait_value *tensor) {
    PyObject *shape = shape_of(tensor);
    if (!shape) return NULL;
    PyObject *dtype = PyList_GetItem(shared.dtype_of, plait_tensor_dtype(tensor));
    PyObject *array = PyObject_CallFunctionObjArgs(shared.ndarray, shape, dtype, memory, NULL);
    Py_DECREF(shape);
    return array;
}

static PyObject *from_numbers(const plait_value *tensor, PyObject *owner) {
    py_elements *elements = PyObject_New(py_elements, shared.elements);
    if (!elements) return NULL;
    elements->owner = Py_NewRef(owner);
    elements->tensor = tensor;
    PyObject *array = py_view_of((PyObject *)elements, tensor);
    Py_DECREF((PyObject *)elements);
    return array;
}

static PyObject *from_tensor(const plait_value *tensor, PyObject *owner) {
    if (plait_tensor_dtype(tensor) != PLAIT_STRING) return from_numbers(tensor, owner);
    PyObject *shape = shape_of(tensor);
    PyObject *array = shape ? from_strings(tensor, shape) : NULL;
    Py_XDECREF(shape);
    return array;
}

static PyObject *from_nest(const plait_value *value, PyObject *owner);

/* As in ONNX Runtime, a map's scalars are plain Python objects. */
static PyObject *from_map_item(const plait_value *item, PyObject *owner) {
    if (plait_value_kind(item) != PLAIT_TENSOR || plait_tensor_rank(item) > 0)
        return from_nest(item, owner);
    if (plait_tensor_dtype(item) == PLAIT_FLOAT32) {
        float number;
        memcpy(&number, plait_tensor_data(item), sizeof number);
        return PyFloat_FromDouble(number);
    }
    if (plait_dtype_is_float(plait_tensor_dtype(item)))
        return PyFloat_FromDouble(plait_tensor_number(item, 0));
    PyObject *array = from_tensor(item, owner);
    PyObject *scalar = array ? PyObject_CallMethod(array, "item", NULL) : NULL;
    Py_XDECREF(array);
    return scalar;
}

static PyObject *names_of(const plait_value *dict) {
    PyObject *names = PyTuple_New((Py_ssize_t)plait_value_count(dict));
    for (size_t i = 0; names && i < plait_value_count(dict); i++) {
        plait_key key = plait_dict_key(dict, i);
        PyObject *name = key.text.data ? from_string(key.text) : PyLong_FromLongLong(key.number);
        if (!name || PyTuple_SetItem(names, (Py_ssize_t)i, name) < 0) Py_CLEAR(names);
    }
    return names;
}

/* Whether two dictionaries are sure to have the same keys, as those of one ZipMap do. */
static bool share_keys(const plait_value *a, const plait_value *b) {
    size_t count = plait_value_count(a);
    if (count != plait_value_count(b)) return false;
    for (size_t i = 0; i < count; i++) {
        plait_key x = plait_dict_key(a, i), y = plait_dict_key(b, i);
        if (x.text.data != y.text.data || x.number != y.number) return false;
    }
    return true;
}

/* Python's keys for a dictionary, which are kept for those after it that have the same. */
typedef struct key_cache {
    const plait_value *dict;
    PyObject *names;
} key_cache;

static PyObject *from_dict(const plait_value *value, PyObject *owner, key_cache *keys) {
    if (!keys->names || !share_keys(keys->dict, value)) {
        Py_XDECREF(keys->names);
        *keys = (key_cache){value, names_of(value)};
    }
    PyObject *dict = keys->names ? PyDict_New() : NULL;
    for (size_t i = 0, count = plait_value_count(value); dict && i < count; i++) {
        PyObject *item = from_map_item(plait_value_item(value, i), owner);
        if (!item || PyDict_SetItem(dict, PyTuple_GetItem(keys->names, (Py_ssize_t)i), item) < 0)
            Py_CLEAR(dict);
        Py_XDECREF(item);
    }
    return dict;
}

static PyObject *from_list(const plait_value *value, PyObject *owner, key_cache *keys) {
    PyObject *list = PyList_New((Py_ssize_t)plait_value_count(value));
    for (size_t i = 0; list && i < plait_value_count(value); i++) {
        const plait_value *each = plait_value_item(value, i);
        PyObject *item = plait_value_kind(each) == PLAIT_DICT ? from_dict(each, owner, keys)
                                                              : from_nest(each, owner);
        if (!item || PyList_SetItem(list, (Py_ssize_t)i, item) < 0) Py_CLEAR(list);
    }
    return list;
}

static PyObject *from_nest(const plait_value *value, PyObject *owner) {
    plait_kind kind = plait_value_kind(value);
    if (kind == PLAIT_NONE) Py_RETURN_NONE;
    if (kind == PLAIT_TENSOR) return from_tensor(value, owner);
    if (kind == PLAIT_DEVICE_TENSOR) return py_from_device_tensor(value);
    key_cache keys = {0};
    PyObject *object = (kind == PLAIT_LIST ? from_list : from_dict)(value, owner, &keys);
    Py_XDECREF(keys.names);
    return object;
}

static void release_owner(PyObject *owner) {
    plait_value_release(PyCapsule_GetPointer(owner, NULL));
}

PyObject *py_from_value(plait_value *value) {
    PyObject *owner = PyCapsule_New(value, NULL, release_owner);
    if (!owner) {
        plait_value_release(value);
        return NULL;
    }
    PyObject *object = from_nest(value, owner);
    Py_DECREF(owner);
    return object;
}
