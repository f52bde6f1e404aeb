/* Bringing a value to the element type and rank that an input declares. */
#include "cli/inputs.h"

#include "cli/terminal.h"
#include "cli/values.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static bool is_real(plait_dtype dtype) {
    return plait_dtype_is_float(dtype) || plait_dtype_is_integer(dtype) || dtype == PLAIT_BOOL;
}

/* A float type may round a number, but an integer type must keep it. */
static bool survives(double before, double after, plait_dtype dtype) {
    if (!plait_dtype_is_float(dtype)) return before == after;
    if (!isfinite(before)) return isnan(before) ? isnan(after) : before == after;
    return fabs(after - before) <= fmax(0.25 * fabs(before), 0.25);
}

static const plait_value *convert(const char *name, const plait_value *tensor, plait_dtype dtype,
                                  bool quietly) {
    plait_dtype given = plait_tensor_dtype(tensor);
    if (given == dtype || !is_real(given) || !is_real(dtype)) return tensor;
    const plait_value *cast = cli_cast(tensor, dtype);
    for (int64_t i = 0, count = plait_tensor_count(tensor); i < count; i++) {
        cli_poll_at(i);
        double number = plait_tensor_number(tensor, i);
        if (!survives(number, plait_tensor_number(cast, i), dtype))
            cli_fail("input '%s' takes %s, which cannot hold %.15g (element %" PRId64 " of %s)",
                     name, plait_dtype_name(dtype), number, i, cli_value_text(tensor));
    }
    if (!quietly)
        cli_note("converted input '%s' from %s to %s", name, plait_dtype_name(given),
                 plait_dtype_name(dtype));
    return cast;
}

/* Whether the sizes from axis `first` on are among those that `type` allows. */
static bool allows(const plait_type *type, const int64_t *dims, int first) {
    for (int axis = first; axis < plait_type_rank(type); axis++)
        if (plait_type_size(type, axis) >= 0 && plait_type_size(type, axis) != dims[axis])
            return false;
    return true;
}

/* Puts axes of size 1 in front. */
static bool lead_with_ones(const plait_value *tensor, const plait_type *type, int64_t *out_dims) {
    int added = plait_type_rank(type) - plait_tensor_rank(tensor);
    if (added <= 0) return false;
    for (int axis = 0; axis < plait_type_rank(type); axis++)
        out_dims[axis] = axis < added ? 1 : plait_tensor_dims(tensor)[axis - added];
    return allows(type, out_dims, 0);
}

/* Reads a table as one sample to a row, or a single row or column as a run of samples. */
static bool fold_table(const plait_value *tensor, const plait_type *type, int64_t *out_dims) {
    int rank = plait_type_rank(type);
    int64_t count = plait_tensor_count(tensor), sample = 1;
    if (plait_tensor_rank(tensor) > 2) return false;
    if (rank == 0) return count == 1;
    for (int axis = 1; axis < rank; axis++) {
        out_dims[axis] = plait_type_size(type, axis);
        if (out_dims[axis] <= 0 || __builtin_mul_overflow(sample, out_dims[axis], &sample))
            return false;
    }
    int64_t rows = plait_tensor_rank(tensor) == 2 ? plait_tensor_dims(tensor)[0] : 1;
    bool is_vector = rows == 1 || rows == count;
    out_dims[0] = count / sample;
    return count == rows * sample || (is_vector && (sample == 1 || count == sample));
}

static const plait_value *fit_shape(const char *name, const plait_value *tensor,
                                    const plait_type *type, bool from_text) {
    int rank = plait_type_rank(type);
    if (rank < 0 || rank > PLAIT_MAX_RANK) return tensor;
    if (rank == plait_tensor_rank(tensor) && allows(type, plait_tensor_dims(tensor), 1))
        return tensor;
    int64_t dims[PLAIT_MAX_RANK];
    if (lead_with_ones(tensor, type, dims)) {
        const plait_value *batch = cli_reshape(tensor, rank, dims);
        cli_note("added a batch axis to input '%s', making it %s", name, cli_value_text(batch));
        return batch;
    }
    if (!from_text || !fold_table(tensor, type, dims)) return tensor;
    int64_t rows = plait_tensor_rank(tensor) == 2 ? plait_tensor_dims(tensor)[0] : 0;
    if (rank > 0 && rows > 0 && dims[0] != rows)
        cli_note("input '%s' takes %s as %s, and not a sample from each line", name,
                 cli_plural(rows, "row"), cli_plural(dims[0], "sample"));
    return cli_reshape(tensor, rank, dims);
}

/* JSON can write a map's integer keys only as text. */
static plait_key fit_key(plait_key key, const plait_type *type) {
    if (!key.text.data || !plait_dtype_is_integer(plait_type_dtype(type))) return key;
    char *end;
    int64_t number = strtoll(key.text.data, &end, 10);
    return *end || end == key.text.data ? key : (plait_key){.number = number};
}

/* Nested arrays in JSON cannot say that they mean a sequence. */
static const plait_value *unstack(const plait_value *tensor) {
    plait_value *list = cli_empty(PLAIT_LIST), *row;
    for (int64_t i = 0; i < plait_tensor_dims(tensor)[0]; i++) {
        cli_poll_at(i);
        cli_check(plait_value_sub(cli_context, tensor, i, i + 1, &row, &cli_error));
        cli_append(list, cli_reshape(cli_keep_value(row), plait_tensor_rank(tensor) - 1,
                                     plait_tensor_dims(tensor) + 1));
    }
    return list;
}

static const plait_value *fit_items(const char *name, const plait_value *container,
                                    const plait_type *type, bool from_text) {
    plait_value *fitted = cli_empty(plait_value_kind(container));
    for (size_t i = 0; i < plait_value_count(container); i++) {
        cli_poll_at((int64_t)i);
        const plait_value *item =
            cli_fit(name, plait_value_item(container, i), plait_type_element(type), from_text);
        if (plait_value_kind(container) == PLAIT_LIST)
            cli_append(fitted, item);
        else
            cli_put(fitted, fit_key(plait_dict_key(container, i), type), item);
    }
    return fitted;
}

const plait_value *cli_fit(const char *name, const plait_value *value, const plait_type *type,
                           bool from_text) {
    plait_kind kind = plait_value_kind(value);
    switch (plait_type_kind_of(type)) {
    case PLAIT_TYPE_OPTIONAL: return cli_fit(name, value, plait_type_element(type), from_text);
    case PLAIT_TYPE_SEQUENCE:
        if (plait_tensor_rank(value) > 0 && from_text)
            return fit_items(name, unstack(value), type, from_text);
        return kind == PLAIT_LIST ? fit_items(name, value, type, from_text) : value;
    case PLAIT_TYPE_MAP:
        return kind == PLAIT_DICT ? fit_items(name, value, type, from_text) : value;
    case PLAIT_TYPE_TENSOR:
        if (kind != PLAIT_TENSOR) return value;
        return fit_shape(name, convert(name, value, plait_type_dtype(type), from_text), type,
                         from_text);
    default: return value;
    }
}
