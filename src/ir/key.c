#include "ir/key.h"

#include "ir/store.h"

#include <string.h>

/* A key holds those of its sources, so without a limit it could double with each step. */
enum { LONGEST_NESTED_KEY = 128 << 10 };

enum { BY_ELEMENTS, BY_KEY, BY_SERIAL };

void pl_key_int(pl_text *key, int64_t number) {
    pl_text_append(key, &number, sizeof number);
}

void pl_key_bytes(pl_text *key, const void *bytes, size_t size) {
    pl_key_int(key, (int64_t)size);
    if (size > 0) pl_text_append(key, bytes, size);
}

void pl_key_string(pl_text *key, const char *string) {
    pl_key_bytes(key, string, strlen(string));
}

static void spell_elements(pl_text *key, const pl_tensor *tensor) {
    pl_tensor dense;
    pl_key_int(key, BY_ELEMENTS);
    if (pl_tensor_dense(key->env, NULL, tensor, tensor->dtype, &dense)) return;
    pl_key_bytes(key, dense.data, pl_tensor_bytes(&dense));
    pl_tensor_release(&dense);
}

static void spell_view(pl_text *key, const pl_tensor *tensor) {
    pl_buffer *buffer = tensor->buffer;
    if (buffer && buffer->kind == PL_BUFFER_STORED &&
        pl_store_key_of(buffer).size <= LONGEST_NESTED_KEY) {
        pl_key_int(key, BY_KEY);
        pl_key_bytes(key, pl_store_key_of(buffer).data, pl_store_key_of(buffer).size);
    } else {
        pl_key_int(key, BY_SERIAL);
        pl_key_int(key, pl_buffer_serial(buffer));
    }
    pl_key_int(key, (int64_t)((uintptr_t)tensor->data - (uintptr_t)(buffer ? buffer->data : NULL)));
    for (int axis = 0; axis < tensor->rank; axis++)
        if (tensor->dims[axis] > 1) pl_key_int(key, tensor->strides[axis]);
}

void pl_key_constant(pl_text *key, const pl_tensor *tensor) {
    pl_key_int(key, tensor ? (int64_t)tensor->dtype : -1);
    if (!tensor) return;
    pl_key_bytes(key, tensor->dims, (size_t)tensor->rank * sizeof(int64_t));
    if (pl_tensor_count(tensor) <= PL_MOST_SPELT_ELEMENTS && tensor->dtype != PLAIT_STRING)
        spell_elements(key, tensor);
    else
        spell_view(key, tensor);
}

static bool spell_attr(pl_text *key, const pl_attr *attr) {
    size_t count = (size_t)attr->count;
    pl_key_string(key, attr->name);
    pl_key_int(key, attr->kind);
    switch (attr->kind) {
    case PL_ATTR_INT: pl_key_int(key, attr->i); return true;
    case PL_ATTR_FLOAT: pl_key_bytes(key, &attr->f, sizeof attr->f); return true;
    case PL_ATTR_STRING: pl_key_bytes(key, attr->s.data, attr->s.size); return true;
    case PL_ATTR_INTS: pl_key_bytes(key, attr->ints, count * sizeof(int64_t)); return true;
    case PL_ATTR_FLOATS: pl_key_bytes(key, attr->floats, count * sizeof(float)); return true;
    case PL_ATTR_TENSOR: pl_key_constant(key, attr->tensors); return true;
    default: return false;
    }
}

bool pl_key_attrs(pl_text *key, const pl_node *node) {
    pl_key_int(key, node->attr_count);
    for (int i = 0; i < node->attr_count; i++)
        if (!spell_attr(key, &node->attrs[i])) return false;
    return true;
}
