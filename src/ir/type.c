#include "ir/type.h"

#include "base/memory.h"
#include "shape/prove.h"
#include "shape/symbols.h"

#include <inttypes.h>
#include <string.h>

pl_type pl_type_unknown(void) {
    return (pl_type){.rank = PL_UNKNOWN_RANK};
}

pl_type pl_type_tensor(plait_dtype dtype, int rank, const pl_dim *dims) {
    pl_type type = {.kind = PL_TYPE_TENSOR, .dtype = dtype, .rank = rank};
    for (int axis = 0; axis < rank; axis++)
        type.dims[axis] = dims[axis];
    return type;
}

void pl_type_of_tensor(const pl_tensor *tensor, pl_type *out_type) {
    memset(out_type, 0, offsetof(pl_type, dims));
    out_type->kind = PL_TYPE_TENSOR;
    out_type->dtype = tensor->dtype;
    out_type->rank = tensor->rank;
    out_type->data = tensor;
    for (int axis = 0; axis < tensor->rank; axis++)
        out_type->dims[axis] = pl_dim_of(tensor->dims[axis]);
}

pl_type pl_type_without_elements(const pl_type *type) {
    pl_type bare = *type;
    bare.data = NULL;
    bare.contents = NULL;
    bare.reals = NULL;
    bare.extremes = NULL;
    return bare;
}

int64_t pl_type_count(const pl_type *type) {
    if (!pl_type_is_ranked(type)) return -1;
    int64_t count = 1;
    for (int axis = 0; axis < type->rank; axis++)
        if (!pl_dim_is_concrete(type->dims[axis]) || type->dims[axis].n < 0 ||
            __builtin_mul_overflow(count, type->dims[axis].n, &count))
            return -1;
    return count;
}

bool pl_type_same_shape(const pl_type *a, const pl_type *b) {
    if (!pl_type_is_ranked(a) || !pl_type_is_ranked(b) || a->rank != b->rank) return false;
    for (int axis = 0; axis < a->rank; axis++)
        if (!pl_dim_same(a->dims[axis], b->dims[axis])) return false;
    return true;
}

/* Joining */

static pl_dim join_sizes(pl_algebra *algebra, pl_dim a, pl_dim b) {
    if (pl_dim_same(a, b) || pl_prove_eq(algebra, a, b)) return a;
    if (!pl_dim_upper_bound(algebra, a, &a) || !pl_dim_upper_bound(algebra, b, &b))
        return pl_dim_unknown(algebra);
    return pl_dim_unknown_up_to(algebra, pl_dim_max(algebra, a, b));
}

/* An optional and its content join as an optional: control flow lets one stand for the other. */
static const pl_type *element_at_level(const pl_type *type, pl_type_kind kind) {
    return type->kind == kind ? type->element : type;
}

static plait_status join_elements(pl_algebra *algebra, pl_arena *arena, const pl_type *a,
                                  const pl_type *b, pl_type *joined) {
    const pl_type *in_a = element_at_level(a, joined->kind),
                  *in_b = element_at_level(b, joined->kind);
    if (joined->kind == PL_TYPE_SEQUENCE) {
        joined->length = join_sizes(algebra, a->length, b->length);
        /* An empty sequence says nothing of its items' shapes. */
        if (pl_dim_is(a->length, 0)) in_a = in_b;
        if (pl_dim_is(b->length, 0)) in_b = in_a;
    }
    if (!in_a || !in_b) return PLAIT_OK;
    pl_type *element = pl_arena_alloc(algebra->env, arena, 1, sizeof *element);
    joined->element = element;
    return element ? pl_type_join(algebra, arena, in_a, in_b, element) : pl_status(algebra->env);
}

plait_status pl_type_join(pl_algebra *algebra, pl_arena *arena, const pl_type *a, const pl_type *b,
                          pl_type *out_type) {
    pl_type joined = pl_type_unknown();
    if (a->kind == PL_TYPE_UNKNOWN || b->kind == PL_TYPE_UNKNOWN) {
        *out_type = joined;
        return PLAIT_OK;
    }
    joined.kind = b->kind == PL_TYPE_OPTIONAL ? b->kind : a->kind;
    if (joined.kind != PL_TYPE_OPTIONAL) {
        if (a->kind != b->kind || (a->dtype && b->dtype && a->dtype != b->dtype))
            return pl_fail(algebra->env, PLAIT_INVALID_DATA, "the types %s and %s do not agree",
                           pl_type_label(a).text, pl_type_label(b).text);
        joined.dtype = a->dtype ? a->dtype : b->dtype;
    }
    if (joined.kind != PL_TYPE_TENSOR) {
        PL_TRY(join_elements(algebra, arena, a, b, &joined));
    } else if (a->rank == b->rank) {
        joined.rank = a->rank;
        for (int axis = 0; axis < a->rank; axis++)
            joined.dims[axis] = join_sizes(algebra, a->dims[axis], b->dims[axis]);
    }
    *out_type = joined;
    return pl_status(algebra->env);
}

/* Declaring */

static pl_declared_dim declare_size(pl_env *env, pl_arena *arena, pl_dim size) {
    if (pl_dim_is_concrete(size)) return (pl_declared_dim){size.n};
    pl_declared_dim declared = {-1};
    if (!pl_dim_is_static(size)) return declared;
    pl_text formula = {.env = env};
    pl_dim_print(&formula, size);
    if (formula.data) declared.name = pl_arena_string(env, arena, formula.data);
    pl_free(formula.data);
    return declared;
}

const pl_declared *pl_declare(pl_env *env, pl_arena *arena, const pl_type *type) {
    int rank = pl_type_is_ranked(type) ? type->rank : PL_UNKNOWN_RANK;
    pl_declared *declared = pl_arena_alloc(env, arena, 1, sizeof *declared);
    pl_declared_dim *dims = pl_arena_alloc(env, arena, (size_t)pl_max(rank, 0), sizeof *dims);
    if (!declared || !dims) return NULL;
    *declared = (pl_declared){.kind = type->kind, .dtype = type->dtype, .rank = rank, .dims = dims};
    for (int axis = 0; axis < rank; axis++)
        dims[axis] = declare_size(env, arena, type->dims[axis]);
    if (type->element) declared->element = pl_declare(env, arena, type->element);
    return pl_failed(env) ? NULL : declared;
}

/* Labels */

static pl_label compose_label(pl_type_kind kind, plait_dtype dtype, const char *shape,
                              const char *element) {
    pl_label label = {""};
    const char *name = dtype ? pl_dtype_name(dtype) : "tensor";
    switch (kind) {
    case PL_TYPE_TENSOR: pl_label_printf(&label, "%s%s", name, shape); break;
    case PL_TYPE_SEQUENCE: pl_label_printf(&label, "sequence of %s", element); break;
    case PL_TYPE_MAP: pl_label_printf(&label, "map from %s to %s", name, element); break;
    case PL_TYPE_OPTIONAL: pl_label_printf(&label, "optional %s", element); break;
    default: pl_label_printf(&label, "unknown"); break;
    }
    return label;
}

pl_label pl_type_label(const pl_type *type) {
    pl_label shape =
        pl_type_is_ranked(type) ? pl_dims_label(type->dims, type->rank) : (pl_label){"[...]"};
    pl_label element = type->element ? pl_type_label(type->element) : (pl_label){"unknown"};
    return compose_label(type->kind, type->dtype, shape.text, element.text);
}

pl_label pl_declared_label(const pl_declared *declared) {
    if (!declared) return (pl_label){"unknown"};
    pl_label shape = {"["};
    for (int axis = 0; declared->kind == PL_TYPE_TENSOR && axis < declared->rank; axis++) {
        const pl_declared_dim *dim = &declared->dims[axis];
        if (axis > 0) pl_label_printf(&shape, ", ");
        if (dim->size >= 0)
            pl_label_printf(&shape, "%" PRId64, dim->size);
        else
            pl_label_printf(&shape, "%s", dim->name ? dim->name : "?");
    }
    pl_label_printf(&shape, declared->rank < 0 ? "...]" : "]");
    return compose_label(declared->kind, declared->dtype, shape.text,
                         pl_declared_label(declared->element).text);
}
