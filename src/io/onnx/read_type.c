/* TypeProto. */
#include "io/onnx/reader.h"

static plait_status read_dtype(pl_env *env, int32_t number, pl_declared *type) {
    if (number != PLAIT_UNDEFINED && !pl_dtype_is_valid(number))
        return pl_fail(env, PLAIT_UNSUPPORTED, "its element type, number %d, is unknown", number);
    type->dtype = (plait_dtype)number;
    return PLAIT_OK;
}

/* A negative number or an empty name is an exporter's way to say "unknown". It stays an extra. */
static pl_declared_dim read_dim(pl_reader *r, Pl__TensorShapeProto__Dimension *proto) {
    pl_declared_dim dim = {.size = -1};
    if (proto->value_case == PL__TENSOR_SHAPE_PROTO__DIMENSION__VALUE_DIM_VALUE)
        dim.size = pl_max(proto->dim_value, -1);
    if (proto->value_case == PL__TENSOR_SHAPE_PROTO__DIMENSION__VALUE_DIM_PARAM &&
        *proto->dim_param)
        dim.name = pl_arena_string(r->env, &r->model->arena, proto->dim_param);
    if (dim.size >= 0 || dim.name)
        proto->value_case = PL__TENSOR_SHAPE_PROTO__DIMENSION__VALUE__NOT_SET;
    dim.extras = pl_take_extras(r, proto);
    return dim;
}

static plait_status read_tensor_type(pl_reader *r, int32_t dtype, Pl__TensorShapeProto *shape,
                                     pl_declared *type) {
    type->kind = PL_TYPE_TENSOR;
    PL_TRY(read_dtype(r->env, dtype, type));
    if (!shape) return PLAIT_OK;
    if (shape->n_dim > PLAIT_MAX_RANK)
        return pl_fail(r->env, PLAIT_LIMIT_EXCEEDED, "its rank is %zu, and the limit is %d",
                       shape->n_dim, PLAIT_MAX_RANK);
    pl_declared_dim *dims = pl_arena_alloc(r->env, &r->model->arena, shape->n_dim, sizeof *dims);
    if (!dims) return pl_status(r->env);
    for (size_t i = 0; i < shape->n_dim; i++)
        dims[i] = read_dim(r, shape->dim[i]);
    type->rank = (int)shape->n_dim;
    type->dims = dims;
    shape->n_dim = 0;
    return pl_status(r->env);
}

static plait_status read_nested(pl_reader *r, Pl__TypeProto *proto, int depth, pl_declared *type);

/* A container always gets an element type, even if that is unknown. */
static plait_status read_container(pl_reader *r, pl_type_kind kind, Pl__TypeProto **field,
                                   int depth, pl_declared *type) {
    if (depth == PL_MAX_NESTING)
        return pl_fail(r->env, PLAIT_LIMIT_EXCEEDED, "its type is nested more than %d deep", depth);
    pl_declared *element = pl_arena_alloc(r->env, &r->model->arena, 1, sizeof *element);
    if (!element) return pl_status(r->env);
    element->rank = PL_UNKNOWN_RANK;
    type->kind = kind;
    type->element = element;
    Pl__TypeProto *proto = *field;
    *field = NULL;
    return proto ? read_nested(r, proto, depth + 1, element) : PLAIT_OK;
}

static plait_status read_variant(pl_reader *r, Pl__TypeProto *proto, int depth, pl_declared *type) {
    switch (proto->value_case) {
    case PL__TYPE_PROTO__VALUE_TENSOR_TYPE:
        return read_tensor_type(r, proto->tensor_type->elem_type, proto->tensor_type->shape, type);
    case PL__TYPE_PROTO__VALUE_SPARSE_TENSOR_TYPE:
        type->sparse = true;
        return read_tensor_type(r, proto->sparse_tensor_type->elem_type,
                                proto->sparse_tensor_type->shape, type);
    case PL__TYPE_PROTO__VALUE_SEQUENCE_TYPE:
        return read_container(r, PL_TYPE_SEQUENCE, &proto->sequence_type->elem_type, depth, type);
    case PL__TYPE_PROTO__VALUE_OPTIONAL_TYPE:
        return read_container(r, PL_TYPE_OPTIONAL, &proto->optional_type->elem_type, depth, type);
    case PL__TYPE_PROTO__VALUE_MAP_TYPE:
        PL_TRY(read_dtype(r->env, proto->map_type->key_type, type));
        return read_container(r, PL_TYPE_MAP, &proto->map_type->value_type, depth, type);
    default: return PLAIT_OK;
    }
}

static plait_status read_nested(pl_reader *r, Pl__TypeProto *proto, int depth, pl_declared *type) {
    *type = (pl_declared){.rank = PL_UNKNOWN_RANK};
    PL_TRY(read_variant(r, proto, depth, type));
    type->extras = pl_take_extras(r, proto);
    return pl_status(r->env);
}

plait_status pl_read_type(pl_reader *r, Pl__TypeProto *proto, pl_declared *out_type) {
    return read_nested(r, proto, 0, out_type);
}
