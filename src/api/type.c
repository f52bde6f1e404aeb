/* A public type is a pl_declared under another name. */
#include "plait/model.h"

#include "ir/type.h"

static const pl_declared *declared(const plait_type *type) {
    static const pl_declared unknown = {.rank = PL_UNKNOWN_RANK};
    return type ? (const pl_declared *)type : &unknown;
}

plait_type_kind plait_type_kind_of(const plait_type *type) {
    switch (declared(type)->kind) {
    case PL_TYPE_TENSOR: return PLAIT_TYPE_TENSOR;
    case PL_TYPE_SEQUENCE: return PLAIT_TYPE_SEQUENCE;
    case PL_TYPE_MAP: return PLAIT_TYPE_MAP;
    case PL_TYPE_OPTIONAL: return PLAIT_TYPE_OPTIONAL;
    default: return PLAIT_TYPE_UNKNOWN;
    }
}

plait_dtype plait_type_dtype(const plait_type *type) {
    return declared(type)->dtype;
}

int plait_type_rank(const plait_type *type) {
    return declared(type)->kind == PL_TYPE_TENSOR ? declared(type)->rank : PL_UNKNOWN_RANK;
}

int64_t plait_type_size(const plait_type *type, int axis) {
    if (axis < 0 || axis >= plait_type_rank(type)) return -1;
    return pl_max(declared(type)->dims[axis].size, -1);
}

const char *plait_type_size_name(const plait_type *type, int axis) {
    return axis >= 0 && axis < plait_type_rank(type) ? declared(type)->dims[axis].name : NULL;
}

const plait_type *plait_type_element(const plait_type *type) {
    return (const plait_type *)declared(type)->element;
}
