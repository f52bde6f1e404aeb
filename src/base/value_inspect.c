/* The operations that only look at nested values. */
#include "base/value_ops.h"

#include "base/value_map.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

plait_status pl_require_dtype(pl_env *env, plait_dtype dtype) {
    if (pl_dtype_is_valid(dtype)) return PLAIT_OK;
    return pl_fail(env, PLAIT_INVALID_ARGUMENT, "%d is not an element type", (int)dtype);
}

plait_status pl_require_numbers(pl_env *env, const pl_tensor *tensor) {
    if (pl_dtype_in(tensor->dtype, PL_NUMBERS)) return PLAIT_OK;
    return pl_fail(env, PLAIT_INVALID_DATA, "%s does not hold real numbers",
                   pl_tensor_label(tensor).text);
}

plait_status pl_require_match(pl_env *env, const pl_tensor *a, const pl_tensor *b) {
    if (a->dtype == b->dtype && pl_tensor_same_shape(a, b)) return PLAIT_OK;
    return pl_fail(env, PLAIT_INVALID_DATA, "the %s differ: %s and %s",
                   a->dtype == b->dtype ? "shapes" : "types", pl_tensor_label(a).text,
                   pl_tensor_label(b).text);
}

static plait_status sum_leaf(const pl_value_mapper *t, pl_value *const *leaves, pl_tensor *unused) {
    const pl_tensor *tensor = &leaves[0]->tensor;
    PL_TRY(pl_require_numbers(t->env, tensor));
    double *sum = t->user;
    for (int64_t i = 0, count = pl_tensor_count(tensor); i < count; i++)
        *sum += pl_tensor_float(tensor, i);
    return PLAIT_OK;
}

plait_status pl_value_sum(pl_env *env, const pl_value *value, double *out_sum) {
    double sum = 0;
    pl_map_values(&(pl_value_mapper){env, sum_leaf, &sum, 1}, &value, NULL);
    *out_sum = pl_failed(env) ? 0 : sum;
    return pl_status(env);
}

static plait_status batch_leaf(const pl_value_mapper *t, pl_value *const *leaves,
                               pl_tensor *unused) {
    const pl_tensor *tensor = &leaves[0]->tensor;
    PL_TRY(pl_require_axis(t->env, tensor, 0));
    int64_t *size = t->user;
    if (*size < 0) *size = tensor->dims[0];
    if (*size == tensor->dims[0]) return PLAIT_OK;
    return pl_fail(t->env, PLAIT_INVALID_DATA,
                   "the first size of %s is not %" PRId64 ", as in the tensors before it",
                   pl_tensor_label(tensor).text, *size);
}

plait_status pl_value_batch_size(pl_env *env, const pl_value *value, int64_t *out_size) {
    int64_t size = -1;
    pl_map_values(&(pl_value_mapper){env, batch_leaf, &size, 1}, &value, NULL);
    if (size < 0) pl_fail(env, PLAIT_INVALID_DATA, "there is no tensor to take a batch size from");
    *out_size = pl_failed(env) ? 0 : size;
    return pl_status(env);
}

typedef struct tolerance {
    double absolute, relative;
} tolerance;

static bool near(double a, double b, double gap, const tolerance *allowed) {
    if (!isfinite(a) || !isfinite(b)) return a == b || (isnan(a) && isnan(b));
    return gap <= allowed->absolute + allowed->relative * fabs(b);
}

/* The real or the imaginary part of one complex element. */
static double complex_part(const pl_tensor *tensor, int64_t index, size_t part) {
    pl_tensor half = {.dtype = tensor->dtype == PLAIT_COMPLEX64 ? PLAIT_FLOAT32 : PLAIT_FLOAT64};
    half.data = (char *)pl_tensor_at(tensor, index) + part * pl_dtype_size(half.dtype);
    return pl_tensor_float(&half, 0);
}

static bool elements_agree(const pl_tensor *a, const pl_tensor *b, int64_t index,
                           const tolerance *allowed) {
    const void *left = pl_tensor_at(a, index), *right = pl_tensor_at(b, index);
    if (a->dtype == PLAIT_STRING)
        return pl_string_compare(*(const plait_string *)left, *(const plait_string *)right) == 0;
    if (memcmp(left, right, pl_dtype_size(a->dtype)) == 0) return true;
    if (!pl_dtype_in(a->dtype, PL_NUMBERS)) {
        double x[] = {complex_part(a, index, 0), complex_part(a, index, 1)};
        double y[] = {complex_part(b, index, 0), complex_part(b, index, 1)};
        return near(x[0], y[0], fabs(x[0] - y[0]), allowed) &&
               near(x[1], y[1], fabs(x[1] - y[1]), allowed);
    }
    double x = pl_tensor_float(a, index), y = pl_tensor_float(b, index);
    /* Different 64-bit integers can round to one double. */
    bool wide_integers = pl_dtype_in(a->dtype, PL_I64 | PL_U64);
    return near(x, y, wide_integers ? fmax(fabs(x - y), 1) : fabs(x - y), allowed);
}

static pl_label element_label(const pl_tensor *tensor, int64_t index) {
    pl_label label = {0};
    if (tensor->dtype == PLAIT_STRING) {
        const plait_string *string = pl_tensor_at(tensor, index);
        pl_label_printf(&label, "'%.*s'", (int)pl_min((int64_t)string->size, 80), string->data);
    } else if (!pl_dtype_in(tensor->dtype, PL_NUMBERS)) {
        pl_label_printf(&label, "%g%+gi", complex_part(tensor, index, 0),
                        complex_part(tensor, index, 1));
    } else if (tensor->dtype == PLAIT_INT64) {
        pl_label_printf(&label, "%" PRId64, pl_tensor_int(tensor, index));
    } else {
        pl_label_printf(&label, "%.9g", pl_tensor_float(tensor, index));
    }
    return label;
}

static pl_label position_label(const pl_tensor *tensor, int64_t index) {
    int64_t position[PLAIT_MAX_RANK];
    for (int axis = tensor->rank; axis-- > 0; index /= tensor->dims[axis])
        position[axis] = index % tensor->dims[axis];
    return pl_ints_label(position, tensor->rank);
}

static plait_status compare_leaf(const pl_value_mapper *t, pl_value *const *leaves,
                                 pl_tensor *unused) {
    const pl_tensor *a = &leaves[0]->tensor, *b = &leaves[1]->tensor;
    PL_TRY(pl_require_match(t->env, a, b));
    int64_t count = pl_tensor_count(a), differing = 0, first = 0;
    for (int64_t i = 0; i < count; i++)
        if (!elements_agree(a, b, i, t->user) && differing++ == 0) first = i;
    if (differing == 0) return PLAIT_OK;
    return pl_fail(t->env, PLAIT_INVALID_DATA,
                   "%" PRId64 " of %" PRId64 " elements differ, first at %s: %s and %s", differing,
                   count, position_label(a, first).text, element_label(a, first).text,
                   element_label(b, first).text);
}

plait_status pl_value_compare(pl_env *env, const pl_value *a, const pl_value *b, double absolute,
                              double relative) {
    tolerance allowed = {absolute, relative};
    return pl_map_values(&(pl_value_mapper){env, compare_leaf, &allowed, 2},
                         (const pl_value *[]){a, b}, NULL);
}
