/* TensorProto and SparseTensorProto, in each of the ways that they hold their elements. */
#include "io/onnx/reader.h"

#include <inttypes.h>
#include <string.h>

/* A smaller tensor is copied: kernels read biases and scales on every run, and want them aligned.
 */
enum { SMALLEST_MAPPED_TENSOR = 16 << 10 };

static plait_status describe(pl_env *env, int32_t dtype, const int64_t *dims, size_t rank,
                             pl_tensor *out_tensor) {
    if (!pl_dtype_is_valid(dtype))
        return pl_fail(env, dtype > 0 ? PLAIT_UNSUPPORTED : PLAIT_INVALID_MODEL,
                       "its element type, number %d, is unknown", dtype);
    if (rank > PLAIT_MAX_RANK)
        return pl_fail(env, PLAIT_LIMIT_EXCEEDED, "its rank is %zu, and the limit is %d", rank,
                       PLAIT_MAX_RANK);
    return pl_tensor_describe(env, (plait_dtype)dtype, (int)rank, dims, out_tensor);
}

/* The bytes that the elements take in `raw_data`. */
static size_t stored_size(const pl_tensor *tensor) {
    return pl_dtype_stored_size(tensor->dtype, pl_tensor_count(tensor));
}

/* Turns the stored bytes at the start of the tensor's own memory into its elements. */
static void decode_in_place(const pl_tensor *tensor) {
    uint8_t *bytes = tensor->data;
    int bits = pl_dtype_bits(tensor->dtype);
    int64_t count = pl_tensor_count(tensor);
    if (tensor->dtype == PLAIT_BOOL) {
        for (int64_t i = 0; i < count; i++)
            bytes[i] = bytes[i] != 0;
    } else if (bits < 8) {
        for (int64_t i = count - 1; i >= 0; i--) {
            const uint8_t *first = bytes + (i * bits >> 3);
            int shift = i * bits & 7, next = shift + bits > 8 ? first[1] : 0;
            bytes[i] = (first[0] | next << 8) >> shift & ((1 << bits) - 1);
        }
    }
}

/* `file` is the buffer that `data` lies in, or NULL. */
static plait_status adopt_bytes(pl_env *env, pl_buffer *file, const uint8_t *data,
                                pl_tensor *tensor) {
    size_t size = stored_size(tensor);
    if (file && file->kind == PL_BUFFER_MAPPED && size >= SMALLEST_MAPPED_TENSOR &&
        tensor->dtype != PLAIT_BOOL && pl_dtype_bits(tensor->dtype) >= 8) {
        pl_buffer_retain(file);
        tensor->buffer = file;
        tensor->data = (void *)data;
        return PLAIT_OK;
    }
    PL_TRY(pl_tensor_allocate(env, NULL, tensor));
    if (size > 0) memcpy(tensor->data, data, size);
    decode_in_place(tensor);
    return PLAIT_OK;
}

/* The type of a complex number's parts; any other type stands for itself. */
static plait_dtype real_type(plait_dtype dtype) {
    if (dtype == PLAIT_COMPLEX64) return PLAIT_FLOAT32;
    return dtype == PLAIT_COMPLEX128 ? PLAIT_FLOAT64 : dtype;
}

static plait_status read_payload(pl_reader *r, const pl_payload *payload, pl_tensor *tensor) {
    if (payload->stored_as && payload->stored_as != real_type(tensor->dtype))
        return pl_fail(r->env, PLAIT_INVALID_MODEL, "its type is %s, but its data is %s",
                       pl_dtype_name(tensor->dtype), pl_dtype_name(payload->stored_as));
    if (payload->size != stored_size(tensor))
        return pl_fail(r->env, PLAIT_INVALID_MODEL,
                       "its %s has %zu bytes, but the size of %s is %zu",
                       payload->stored_as ? "data" : "raw_data", payload->size,
                       pl_tensor_label(tensor).text, stored_size(tensor));
    return adopt_bytes(r->env, r->file, payload->data, tensor);
}

static plait_status read_external(pl_reader *r, const Pl__TensorProto *proto, pl_tensor *tensor) {
    pl_buffer *file = NULL;
    const uint8_t *data = NULL;
    PL_TRY(pl_find_external_data(r, proto, stored_size(tensor), &file, &data));
    return adopt_bytes(r->env, file, data, tensor);
}

static plait_status check_count(pl_env *env, const pl_tensor *tensor, size_t has, size_t needs) {
    if (has == needs) return PLAIT_OK;
    return pl_fail(env, PLAIT_INVALID_MODEL, "its data has %zu values, but the size of %s is %zu",
                   has, pl_tensor_label(tensor).text, needs);
}

static plait_status read_strings(pl_env *env, const Pl__TensorProto *proto, pl_tensor *tensor) {
    PL_TRY(check_count(env, tensor, proto->n_string_data, (size_t)pl_tensor_count(tensor)));
    PL_TRY(pl_tensor_allocate(env, NULL, tensor));
    plait_string *strings = tensor->data;
    for (size_t i = 0; i < proto->n_string_data; i++) {
        ProtobufCBinaryData text = proto->string_data[i];
        if (text.len > 0) strings[i] = (plait_string){(const char *)text.data, text.len};
    }
    return pl_tensor_own_strings(env, tensor);
}

typedef struct number_list {
    const void *items;
    size_t count, width;
} number_list;

static number_list list_for(const Pl__TensorProto *proto, plait_dtype dtype) {
    switch (dtype) {
    case PLAIT_FLOAT32: return (number_list){proto->float_data, proto->n_float_data, 4};
    case PLAIT_FLOAT64: return (number_list){proto->double_data, proto->n_double_data, 8};
    case PLAIT_INT64: return (number_list){proto->int64_data, proto->n_int64_data, 8};
    case PLAIT_UINT32:
    case PLAIT_UINT64: return (number_list){proto->uint64_data, proto->n_uint64_data, 8};
    default: return (number_list){proto->int32_data, proto->n_int32_data, 4};
    }
}

/* Unlike the narrower types, these are not packed in a typed list. */
static plait_status read_float6_list(pl_env *env, const Pl__TensorProto *proto, pl_tensor *tensor) {
    PL_TRY(check_count(env, tensor, proto->n_int32_data, (size_t)pl_tensor_count(tensor)));
    PL_TRY(pl_tensor_allocate(env, NULL, tensor));
    for (size_t i = 0; i < proto->n_int32_data; i++) {
        int32_t code = proto->int32_data[i];
        if (code < 0 || code >= 1 << 6)
            return pl_fail(env, PLAIT_INVALID_MODEL, "its value %zu is %d, which has over 6 bits",
                           i, code);
        ((uint8_t *)tensor->data)[i] = (uint8_t)code;
    }
    return PLAIT_OK;
}

/* Each number of a typed list holds, in its low bytes, what `raw_data` would. */
static plait_status read_list(pl_env *env, const Pl__TensorProto *proto, pl_tensor *tensor) {
    if (pl_dtype_in(tensor->dtype, PL_FLOAT6S)) return read_float6_list(env, proto, tensor);
    plait_dtype dtype = real_type(tensor->dtype);
    number_list list = list_for(proto, dtype);
    size_t width = pl_dtype_size(dtype);
    PL_TRY(check_count(env, tensor, list.count, stored_size(tensor) / width));
    PL_TRY(pl_tensor_allocate(env, NULL, tensor));
    for (size_t i = 0; i < list.count; i++)
        memcpy((char *)tensor->data + i * width, (const char *)list.items + i * list.width, width);
    decode_in_place(tensor);
    return PLAIT_OK;
}

static plait_status read_elements(pl_reader *r, const Pl__TensorProto *proto, pl_tensor *tensor) {
    if (proto->segment)
        return pl_fail(r->env, PLAIT_UNSUPPORTED, "tensors in segments are not supported");
    if (tensor->dtype == PLAIT_STRING) return read_strings(r->env, proto, tensor);
    if (proto->data_location == PL__TENSOR_PROTO__DATA_LOCATION__EXTERNAL)
        return read_external(r, proto, tensor);
    pl_payload payload = {0};
    if (proto->has_raw_data) memcpy(&payload, proto->raw_data.data, sizeof payload);
    return payload.size > 0 ? read_payload(r, &payload, tensor) : read_list(r->env, proto, tensor);
}

static void clear_elements(Pl__TensorProto *proto) {
    Pl__TensorProto rest = PL__TENSOR_PROTO__INIT;
    rest.base = proto->base;
    rest.name = proto->name;
    rest.has_doc_string = proto->has_doc_string;
    rest.doc_string = proto->doc_string;
    rest.n_metadata_props = proto->n_metadata_props;
    rest.metadata_props = proto->metadata_props;
    *proto = rest;
}

plait_status pl_read_tensor(pl_reader *r, Pl__TensorProto *proto, pl_tensor *out_tensor) {
    *out_tensor = (pl_tensor){0};
    PL_TRY(describe(r->env, proto->data_type, proto->dims, proto->n_dims, out_tensor));
    if (read_elements(r, proto, out_tensor) != PLAIT_OK) pl_tensor_release(out_tensor);
    clear_elements(proto);
    return pl_status(r->env);
}

plait_status pl_replace_tensor(pl_reader *r, Pl__TensorProto *proto, const pl_tensor *given,
                               pl_tensor *out_tensor) {
    pl_tensor declared = *out_tensor = (pl_tensor){0};
    PL_TRY(describe(r->env, proto->data_type, proto->dims, proto->n_dims, &declared));
    if (given->dtype != declared.dtype || !pl_tensor_same_shape(given, &declared))
        return pl_fail(r->env, PLAIT_INVALID_ARGUMENT, "it is %s, and cannot be replaced by %s",
                       pl_tensor_label(&declared).text, pl_tensor_label(given).text);
    clear_elements(proto);
    return pl_tensor_clone(r->env, NULL, given, out_tensor);
}

/* Where value number `entry` goes, from one flat index or from one for each axis; -1 if outside. */
static int64_t sparse_position(const pl_tensor *indices, int64_t entry, const pl_tensor *dense) {
    if (indices->rank == 1) {
        int64_t position = pl_tensor_int(indices, entry);
        return position < pl_tensor_count(dense) ? position : -1;
    }
    int64_t position = 0;
    for (int axis = 0; axis < dense->rank; axis++) {
        int64_t index = pl_tensor_int(indices, entry * dense->rank + axis);
        if (index < 0 || index >= dense->dims[axis]) return -1;
        position = position * dense->dims[axis] + index;
    }
    return position;
}

static plait_status scatter(pl_env *env, const pl_tensor *values, const pl_tensor *indices,
                            pl_tensor *dense) {
    int64_t count = pl_tensor_count(values);
    bool fits = indices->rank == 1 || (indices->rank == 2 && indices->dims[1] == dense->rank);
    if (count > 0 && !(fits && indices->dims[0] == count && pl_dtype_is_integer(indices->dtype)))
        return pl_fail(env, PLAIT_INVALID_MODEL, "its indices do not match its %" PRId64 " values",
                       count);
    PL_TRY(pl_tensor_allocate(env, NULL, dense));
    size_t width = pl_dtype_size(dense->dtype);
    if (dense->dtype != PLAIT_STRING) memset(dense->data, 0, pl_tensor_bytes(dense));
    for (int64_t i = 0; i < count; i++) {
        int64_t position = sparse_position(indices, i, dense);
        if (position < 0)
            return pl_fail(env, PLAIT_INVALID_MODEL,
                           "the index of value %" PRId64 " is out of bounds for %s", i,
                           pl_tensor_label(dense).text);
        memcpy(pl_tensor_at(dense, position), pl_tensor_at(values, i), width);
    }
    return pl_tensor_own_strings(env, dense);
}

plait_status pl_read_sparse_tensor(pl_reader *r, Pl__SparseTensorProto *proto,
                                   pl_tensor *out_tensor) {
    *out_tensor = (pl_tensor){0};
    if (!proto->values) return pl_fail(r->env, PLAIT_INVALID_MODEL, "it has no values");
    pl_tensor values, indices = {0};
    PL_TRY(pl_read_tensor(r, proto->values, &values));
    if (proto->indices) pl_read_tensor(r, proto->indices, &indices);
    if (!pl_failed(r->env)) describe(r->env, values.dtype, proto->dims, proto->n_dims, out_tensor);
    if (!pl_failed(r->env)) scatter(r->env, &values, &indices, out_tensor);
    if (pl_failed(r->env)) pl_tensor_release(out_tensor);
    pl_tensor_release(&values);
    pl_tensor_release(&indices);
    return pl_status(r->env);
}
