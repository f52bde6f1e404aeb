/* TensorProto and TypeProto. */
#include "io/onnx/writer.h"

enum { SMALLEST_EXTERNAL_TENSOR = 1024 };

/* The elements in row-major order: the tensor's own, unless it is strided. */
static const void *contiguous_elements(pl_writer *w, const pl_tensor *tensor) {
    if (pl_tensor_is_contiguous(tensor)) return tensor->data;
    pl_tensor copy = *tensor;
    pl_tensor_set_contiguous(&copy);
    copy.data = pl_arena_alloc(w->env, &w->scratch, pl_tensor_bytes(tensor), 1);
    if (copy.data) pl_tensor_copy(&copy, tensor);
    return copy.data;
}

static ProtobufCBinaryData pack_bits(pl_writer *w, const uint8_t *elements, int64_t count,
                                     plait_dtype dtype) {
    int bits = pl_dtype_bits(dtype);
    size_t size = pl_dtype_stored_size(dtype, count);
    uint8_t *bytes = pl_arena_alloc(w->env, &w->scratch, size, 1);
    for (int64_t i = 0; bytes && i < count; i++) {
        uint8_t *first = bytes + (i * bits >> 3);
        int placed = (elements[i] & ((1 << bits) - 1)) << (i * bits & 7);
        first[0] |= (uint8_t)placed;
        if (placed >> 8) first[1] |= (uint8_t)(placed >> 8);
    }
    return (ProtobufCBinaryData){size, bytes};
}

static plait_status write_strings(pl_writer *w, const plait_string *strings, size_t count,
                                  Pl__TensorProto *proto) {
    proto->n_string_data = count;
    proto->string_data = pl_arena_alloc(w->env, &w->scratch, count, sizeof *proto->string_data);
    for (size_t i = 0; proto->string_data && i < count; i++)
        proto->string_data[i] = (ProtobufCBinaryData){strings[i].size, (uint8_t *)strings[i].data};
    return pl_status(w->env);
}

plait_status pl_write_tensor(pl_writer *w, const pl_tensor *tensor, Pl__TensorProto *proto) {
    const void *elements = contiguous_elements(w, tensor);
    PL_TRY(pl_status(w->env));
    int64_t count = pl_tensor_count(tensor);
    proto->n_dims = (size_t)tensor->rank;
    proto->dims = (int64_t *)tensor->dims;
    proto->has_data_type = true;
    proto->data_type = (int32_t)tensor->dtype;
    if (tensor->dtype == PLAIT_STRING) return write_strings(w, elements, (size_t)count, proto);

    proto->has_raw_data = true;
    proto->raw_data = pl_dtype_bits(tensor->dtype) < 8
                          ? pack_bits(w, elements, count, tensor->dtype)
                          : (ProtobufCBinaryData){pl_tensor_bytes(tensor), (uint8_t *)elements};
    if (proto->raw_data.len < SMALLEST_EXTERNAL_TENSOR) return pl_status(w->env);
    PL_TRY(pl_arena_grow(w->env, &w->scratch, &w->weights, w->weight_count, sizeof *w->weights));
    w->weights[w->weight_count++] = (pl_weight){proto, tensor};
    return pl_status(w->env);
}

static Pl__TensorShapeProto__Dimension *write_dim(pl_writer *w, const pl_declared_dim *dim) {
    Pl__TensorShapeProto__Dimension *proto =
        pl_begin_message(w, &pl__tensor_shape_proto__dimension__descriptor, dim->extras);
    if (proto && dim->size >= 0) {
        proto->value_case = PL__TENSOR_SHAPE_PROTO__DIMENSION__VALUE_DIM_VALUE;
        proto->dim_value = dim->size;
    } else if (proto && dim->name) {
        proto->value_case = PL__TENSOR_SHAPE_PROTO__DIMENSION__VALUE_DIM_PARAM;
        proto->dim_param = (char *)dim->name;
    }
    return proto;
}

/* `shape` is what the extras hold, if anything. */
static Pl__TensorShapeProto *write_shape(pl_writer *w, const pl_declared *type,
                                         Pl__TensorShapeProto *shape) {
    if (type->rank < 0) return NULL;
    if (!shape) shape = pl_begin_message(w, &pl__tensor_shape_proto__descriptor, (plait_string){0});
    if (!shape || !(shape->dim = pl_pointer_list(w, (size_t)type->rank))) return NULL;
    shape->n_dim = (size_t)type->rank;
    for (int i = 0; i < type->rank; i++)
        shape->dim[i] = write_dim(w, &type->dims[i]);
    return shape;
}

/* Makes `which` the type's variant, keeping what the extras hold for it, and returns it. */
static void *choose_variant(pl_writer *w, Pl__TypeProto *proto, Pl__TypeProto__ValueCase which) {
    if (proto->value_case != which) {
        const ProtobufCFieldDescriptor *field =
            protobuf_c_message_descriptor_get_field(&pl__type_proto__descriptor, which);
        proto->value_case = which;
        /* The variants share one place. */
        proto->tensor_type = pl_begin_message(w, field->descriptor, (plait_string){0});
    }
    return proto->tensor_type;
}

static void write_tensor_type(pl_writer *w, const pl_declared *type, Pl__TypeProto *proto) {
    if (type->sparse && choose_variant(w, proto, PL__TYPE_PROTO__VALUE_SPARSE_TENSOR_TYPE)) {
        proto->sparse_tensor_type->has_elem_type = true;
        proto->sparse_tensor_type->elem_type = (int32_t)type->dtype;
        proto->sparse_tensor_type->shape = write_shape(w, type, proto->sparse_tensor_type->shape);
    } else if (choose_variant(w, proto, PL__TYPE_PROTO__VALUE_TENSOR_TYPE)) {
        proto->tensor_type->has_elem_type = true;
        proto->tensor_type->elem_type = (int32_t)type->dtype;
        proto->tensor_type->shape = write_shape(w, type, proto->tensor_type->shape);
    }
}

Pl__TypeProto *pl_write_type(pl_writer *w, const pl_declared *type) {
    Pl__TypeProto *element = type->element ? pl_write_type(w, type->element) : NULL;
    Pl__TypeProto *proto = pl_begin_message(w, &pl__type_proto__descriptor, type->extras);
    switch (proto ? type->kind : PL_TYPE_UNKNOWN) {
    case PL_TYPE_TENSOR: write_tensor_type(w, type, proto); break;
    case PL_TYPE_SEQUENCE:
        if (choose_variant(w, proto, PL__TYPE_PROTO__VALUE_SEQUENCE_TYPE))
            proto->sequence_type->elem_type = element;
        break;
    case PL_TYPE_OPTIONAL:
        if (choose_variant(w, proto, PL__TYPE_PROTO__VALUE_OPTIONAL_TYPE))
            proto->optional_type->elem_type = element;
        break;
    case PL_TYPE_MAP:
        if (!choose_variant(w, proto, PL__TYPE_PROTO__VALUE_MAP_TYPE)) break;
        proto->map_type->has_key_type = true;
        proto->map_type->key_type = (int32_t)type->dtype;
        proto->map_type->value_type = element;
        break;
    case PL_TYPE_UNKNOWN: break;
    }
    return pl_failed(w->env) ? NULL : proto;
}
