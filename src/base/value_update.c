/* The operations that change a nested value. Each first does all that can fail, and then writes. */
#include "base/value_ops.h"

#include "base/convert.h"
#include "base/overlap.h"
#include "base/strided.h"
#include "base/value_map.h"

#include <string.h>

/* Gives a tensor that is read-only, or whose elements coincide, memory of its own. */
static plait_status make_writable(pl_env *env, pl_tensor *tensor) {
    if (pl_tensor_is_writable(tensor)) return PLAIT_OK;
    pl_tensor copy;
    PL_TRY(pl_tensor_clone(env, NULL, tensor, &copy));
    pl_tensor_release(tensor);
    *tensor = copy;
    return PLAIT_OK;
}

/* An empty destination has no shape of its own to keep. */
static bool is_vacant(const pl_value *value) {
    return value->kind == PLAIT_TENSOR ? pl_tensor_count(&value->tensor) == 0 : value->count == 0;
}

typedef struct staging {
    pl_update update;
    const pl_value *to;
} staging;

static plait_status stage_leaf(const pl_value_mapper *t, pl_value *const *leaves, pl_tensor *out) {
    const staging *s = t->user;
    pl_tensor *to = &leaves[0]->tensor;
    const pl_tensor *from = &leaves[1]->tensor;
    if (s->update == PL_UPDATE_ADD) {
        PL_TRY(pl_require_numbers(t->env, from));
        if (is_vacant(leaves[0]) && to->dtype == from->dtype)
            return pl_tensor_clone(t->env, NULL, from, out);
    }
    PL_TRY(pl_require_match(t->env, to, from));
    PL_TRY(make_writable(t->env, to));
    if (from->dtype == PLAIT_STRING || pl_may_overlap(s->to, leaves[1]))
        return pl_tensor_clone(t->env, NULL, from, out);
    *out = pl_tensor_share(from);
    return pl_status(t->env);
}

static plait_status clone_leaf(const pl_value_mapper *t, pl_value *const *leaves, pl_tensor *out) {
    return pl_tensor_clone(t->env, NULL, &leaves[0]->tensor, out);
}

static bool takes_all(pl_update update, const pl_value *to) {
    return update == PL_UPDATE_ADD && to->kind != PLAIT_TENSOR && is_vacant(to);
}

plait_status pl_value_stage(pl_env *env, pl_update update, pl_value *to, const pl_value *from,
                            pl_value *out_operand) {
    if (takes_all(update, to))
        return pl_map_values(&(pl_value_mapper){env, clone_leaf, NULL, 1}, &from, out_operand);
    staging s = {update, to};
    return pl_map_values(&(pl_value_mapper){env, stage_leaf, &s, 2}, (const pl_value *[]){to, from},
                         out_operand);
}

static void add_floats(void *user, char *const *data, const int64_t *steps, int64_t length) {
    for (int64_t i = 0; i < length; i++) {
        float sum, term;
        memcpy(&sum, data[0] + i * steps[0], sizeof sum);
        memcpy(&term, data[1] + i * steps[1], sizeof term);
        sum += term;
        memcpy(data[0] + i * steps[0], &sum, sizeof sum);
    }
}

/* Adds in float64, or for integers in 64 bits that wrap. */
static void add_widened(void *user, char *const *data, const int64_t *steps, int64_t length) {
    plait_dtype dtype = *(const plait_dtype *)user;
    plait_dtype wide = pl_dtype_is_float(dtype) ? PLAIT_FLOAT64 : PLAIT_UINT64;
    for (int64_t i = 0; i < length; i++) {
        union {
            double real;
            uint64_t integer;
        } sum, term;
        pl_convert(&sum, wide, data[0] + i * steps[0], dtype, 1);
        pl_convert(&term, wide, data[1] + i * steps[1], dtype, 1);
        if (wide == PLAIT_FLOAT64)
            sum.real += term.real;
        else
            sum.integer += term.integer;
        pl_convert(data[0] + i * steps[0], dtype, &sum, wide, 1);
    }
}

static plait_status commit_leaf(const pl_value_mapper *t, pl_value *const *leaves,
                                pl_tensor *unused) {
    pl_update update = *(const pl_update *)t->user;
    pl_tensor *to = &leaves[0]->tensor, *from = &leaves[1]->tensor;
    if (to->dtype == PLAIT_STRING || (update == PL_UPDATE_ADD && is_vacant(leaves[0]))) {
        pl_tensor_release(to);
        *to = pl_tensor_share(from);
    } else if (update == PL_UPDATE_WRITE) {
        pl_tensor_copy(to, from);
    } else {
        pl_strided_iter walk;
        pl_strided_init(&walk, (const pl_tensor *[]){to, from}, 2);
        pl_strided_visit(&walk, 0, walk.count,
                         to->dtype == PLAIT_FLOAT32 ? add_floats : add_widened, &to->dtype);
    }
    return PLAIT_OK;
}

static void replace(pl_value *to, pl_value *replacement) {
    pl_value_release(to);
    pl_value_move(to, replacement);
}

void pl_value_commit(pl_env *env, pl_update update, pl_value *to, pl_value *operand) {
    if (takes_all(update, to))
        replace(to, operand);
    else
        pl_map_values(&(pl_value_mapper){env, commit_leaf, &update, 2},
                      (const pl_value *[]){to, operand}, NULL);
}

static plait_status apply(pl_env *env, pl_update update, pl_value *to, const pl_value *from) {
    pl_value operand;
    PL_TRY(pl_value_stage(env, update, to, from, &operand));
    pl_value_commit(env, update, to, &operand);
    pl_value_release(&operand);
    return PLAIT_OK;
}

plait_status pl_value_add(pl_env *env, pl_value *to, const pl_value *from) {
    return apply(env, PL_UPDATE_ADD, to, from);
}

static plait_status resize_leaf(const pl_value_mapper *t, pl_value *const *leaves, pl_tensor *out) {
    const pl_tensor *model = &leaves[0]->tensor, *old = leaves[1] ? &leaves[1]->tensor : NULL;
    bool reusable = old && old->dtype == model->dtype && pl_tensor_is_writable(old);
    if (reusable && pl_tensor_same_shape(old, model)) {
        *out = pl_tensor_share(old);
        return PLAIT_OK;
    }
    PL_TRY(pl_tensor_describe(t->env, model->dtype, model->rank, model->dims, out));
    if (reusable && old->dtype != PLAIT_STRING && pl_buffer_is_exclusive(old->buffer) &&
        old->buffer->size >= pl_tensor_bytes(out)) {
        pl_buffer_retain(old->buffer);
        out->buffer = old->buffer;
        out->data = old->buffer->data;
        return PLAIT_OK;
    }
    PL_TRY(pl_tensor_allocate(t->env, NULL, out));
    if (out->dtype != PLAIT_STRING) memset(out->data, 0, pl_tensor_bytes(out));
    return PLAIT_OK;
}

/* The structure and shapes of `from`, over the buffers of `to` where those will do. */
static plait_status resized(pl_env *env, const pl_value *to, const pl_value *from, pl_value *out) {
    return pl_map_values(&(pl_value_mapper){env, resize_leaf, NULL, 2, .lenient = true},
                         (const pl_value *[]){from, to}, out);
}

plait_status pl_value_resize_as(pl_env *env, pl_value *to, const pl_value *from) {
    pl_value result;
    PL_TRY(resized(env, to, from, &result));
    replace(to, &result);
    return PLAIT_OK;
}

plait_status pl_value_copy(pl_env *env, pl_value *to, const pl_value *from) {
    pl_value result;
    PL_TRY(resized(env, to, from, &result));
    if (apply(env, PL_UPDATE_WRITE, &result, from) == PLAIT_OK) replace(to, &result);
    pl_value_release(&result);
    return pl_status(env);
}

static plait_status share_leaf(const pl_value_mapper *t, pl_value *const *leaves, pl_tensor *out) {
    *out = pl_tensor_share(&leaves[0]->tensor);
    return PLAIT_OK;
}

plait_status pl_value_set(pl_env *env, pl_value *to, const pl_value *from) {
    pl_value result;
    PL_TRY(pl_map_values(&(pl_value_mapper){env, share_leaf, NULL, 1}, &from, &result));
    replace(to, &result);
    return PLAIT_OK;
}

static plait_status accept_numbers(const pl_value_mapper *t, pl_value *const *leaves,
                                   pl_tensor *unused) {
    PL_TRY(pl_require_numbers(t->env, &leaves[0]->tensor));
    return make_writable(t->env, &leaves[0]->tensor);
}

static plait_status fill_leaf(const pl_value_mapper *t, pl_value *const *leaves,
                              pl_tensor *unused) {
    uint64_t element;
    pl_convert(&element, leaves[0]->tensor.dtype, t->user, PLAIT_FLOAT64, 1);
    pl_tensor_fill(&leaves[0]->tensor, &element);
    return PLAIT_OK;
}

plait_status pl_value_fill(pl_env *env, pl_value *to, double value) {
    const pl_value *root = to;
    PL_TRY(pl_map_values(&(pl_value_mapper){env, accept_numbers, NULL, 1}, &root, NULL));
    return pl_map_values(&(pl_value_mapper){env, fill_leaf, &value, 1}, &root, NULL);
}

static plait_status accept_floats(const pl_value_mapper *t, pl_value *const *leaves,
                                  pl_tensor *unused) {
    if (!pl_dtype_is_float(leaves[0]->tensor.dtype))
        return pl_fail(t->env, PLAIT_INVALID_DATA, "%s cannot hold normal draws",
                       pl_tensor_label(&leaves[0]->tensor).text);
    return make_writable(t->env, &leaves[0]->tensor);
}

static plait_status draw_leaf(const pl_value_mapper *t, pl_value *const *leaves,
                              pl_tensor *unused) {
    const pl_tensor *tensor = &leaves[0]->tensor;
    for (int64_t i = 0, count = pl_tensor_count(tensor); i < count; i++) {
        PL_TRY(pl_poll_at(t->env, i));
        double draw = pl_random_normal(t->user);
        pl_convert(pl_tensor_at(tensor, i), tensor->dtype, &draw, PLAIT_FLOAT64, 1);
    }
    return PLAIT_OK;
}

plait_status pl_value_normal(pl_env *env, pl_value *to, pl_random *random) {
    const pl_value *root = to;
    PL_TRY(pl_map_values(&(pl_value_mapper){env, accept_floats, NULL, 1}, &root, NULL));
    return pl_map_values(&(pl_value_mapper){env, draw_leaf, random, 1}, &root, NULL);
}
