#include "runtime/inputs.h"

#include "base/memory.h"
#include "shape/symbols.h"

#include <inttypes.h>
#include <string.h>

/* Checking */

static pl_label label_of(const pl_value *value) {
    pl_label label = {""};
    if (value->kind == PLAIT_TENSOR) return pl_tensor_label(&value->tensor);
    pl_label_printf(&label, "%s%s", value->kind == PLAIT_NONE ? "" : "a ",
                    pl_kind_name(value->kind));
    if (value->count > 0) pl_label_printf(&label, " of %s", label_of(&value->items[0]).text);
    return label;
}

static bool keys_suit(const pl_value *dict, plait_dtype dtype) {
    for (size_t i = 0; i < dict->count; i++)
        if ((dict->keys[i].text.data != NULL) != (dtype == PLAIT_STRING)) return false;
    return true;
}

static bool types_suit(const pl_declared *declared, const pl_value *value) {
    if (!declared) return true;
    switch (declared->kind) {
    case PL_TYPE_TENSOR:
        return value->kind == PLAIT_TENSOR &&
               (!declared->dtype || value->tensor.dtype == declared->dtype);
    case PL_TYPE_OPTIONAL: return value->kind == PLAIT_NONE || types_suit(declared->element, value);
    case PL_TYPE_SEQUENCE:
        if (value->kind != PLAIT_LIST) return false;
        break;
    case PL_TYPE_MAP:
        if (value->kind != PLAIT_DICT || !keys_suit(value, declared->dtype)) return false;
        break;
    default: return true;
    }
    for (size_t i = 0; i < value->count; i++)
        if (!types_suit(declared->element, &value->items[i])) return false;
    return true;
}

static int64_t required_size(const pl_edge *input, int axis, const pl_session_options *options) {
    const pl_declared_dim *dim = &input->declared->dims[axis];
    if (dim->size >= 0 || options->fixed_count == 0) return dim->size;
    const pl_fixed_size *fixed = pl_find_fixed_size(options->fixed, options->fixed_count,
                                                    pl_input_size_name(input, axis).text);
    return fixed ? fixed->size : -1;
}

static plait_status refuse(pl_env *env, const pl_edge *input, const pl_value *value) {
    return pl_fail(env, PLAIT_INVALID_DATA, "input '%s' is %s, but the model needs %s", input->name,
                   label_of(value).text, pl_declared_label(input->declared).text);
}

static plait_status check_input(pl_env *env, const pl_edge *input, const pl_value *value,
                                const pl_session_options *options) {
    const pl_declared *declared = input->declared;
    if (!value) {
        if (input->initializer || (declared && declared->kind == PL_TYPE_OPTIONAL)) return PLAIT_OK;
        return pl_fail(env, PLAIT_INVALID_DATA, "input '%s' is missing: the model needs %s",
                       input->name, pl_declared_label(declared).text);
    }
    if (!types_suit(declared, value)) {
        refuse(env, input, value);
        return pl_error_append(env, ": the types differ");
    }
    if (!declared || declared->kind != PL_TYPE_TENSOR || declared->rank < 0) return PLAIT_OK;
    if (value->tensor.rank != declared->rank) {
        refuse(env, input, value);
        return pl_error_append(env, ": its shape has rank %d, not %d", value->tensor.rank,
                               declared->rank);
    }
    for (int axis = 0; axis < declared->rank; axis++) {
        int64_t size = required_size(input, axis, options);
        if (size < 0 || size == value->tensor.dims[axis]) continue;
        refuse(env, input, value);
        return pl_error_append(env, ": axis %d of its shape has size %" PRId64 ", not %" PRId64,
                               axis, value->tensor.dims[axis], size);
    }
    return PLAIT_OK;
}

/* The model says float32, so the error has to say where the other type comes from. */
static plait_status check_narrow_input(pl_env *env, const pl_edge *input, const pl_value *value,
                                       plait_dtype dtype, const pl_session_options *options) {
    pl_edge narrow = *input;
    pl_declared declared = *input->declared;
    declared.dtype = dtype;
    narrow.declared = &declared;
    if (check_input(env, &narrow, value, options) && value && !types_suit(&declared, value))
        pl_error_append(env, ", and either all of its caches are %s or none", pl_dtype_name(dtype));
    return pl_status(env);
}

plait_status pl_check_inputs(pl_env *env, const pl_graph *graph, const pl_value *const *inputs,
                             const plait_dtype *dtypes, const pl_session_options *options) {
    for (int i = 0; i < graph->input_count; i++)
        PL_TRY(dtypes && dtypes[i]
                   ? check_narrow_input(env, graph->inputs[i], inputs[i], dtypes[i], options)
                   : check_input(env, graph->inputs[i], inputs[i], options));
    return PLAIT_OK;
}

/* Binding */

static bool bind_tensor(const pl_type *type, const pl_tensor *tensor, int64_t *values) {
    if (type->rank < 0) return true;
    if (type->rank != tensor->rank || (type->dtype && type->dtype != tensor->dtype)) return false;
    for (int axis = 0; axis < type->rank; axis++) {
        int64_t size = tensor->dims[axis];
        int symbol = pl_dim_symbol(type->dims[axis]);
        if (symbol >= 0 && values[symbol] < 0) values[symbol] = size;
        if (symbol >= 0 ? values[symbol] != size
                        : pl_dim_is_concrete(type->dims[axis]) && type->dims[axis].n != size)
            return false;
    }
    return true;
}

static bool bind_value(const pl_type *type, const pl_value *value, int64_t *values) {
    if (!type) return true;
    if (type->kind == PL_TYPE_OPTIONAL)
        return value->kind == PLAIT_NONE || bind_value(type->element, value, values);
    for (size_t i = 0; i < value->count; i++)
        if (!bind_value(type->element, &value->items[i], values)) return false;
    return value->kind != PLAIT_TENSOR || bind_tensor(type, &value->tensor, values);
}

bool pl_bind_symbols(const pl_model *typed, const pl_value *const *inputs, int64_t *out_values) {
    memset(out_values, -1, (size_t)pl_symbol_count(typed->symbols) * sizeof *out_values);
    for (int i = 0; i < typed->graph->input_count; i++) {
        const pl_edge *input = typed->graph->inputs[i];
        bool binds = true;
        if (pl_constant(input))
            binds = !inputs[i];
        else if (inputs[i])
            binds = bind_value(&input->type, inputs[i], out_values);
        else if (input->initializer)
            binds = bind_tensor(&input->type, input->initializer, out_values);
        if (!binds) return false;
    }
    return true;
}

/* Blaming */

plait_status pl_blame_condition(pl_env *env, const pl_model *typed, int condition,
                                const int64_t *values) {
    pl_text words = {.env = env};
    const char *node = pl_condition_print(&words, typed->symbols, condition);
    if (!words.data) return pl_status(env);
    pl_label sizes = {""};
    for (int i = 0; i < pl_symbol_count(typed->symbols); i++) {
        const char *name = pl_symbol_at(typed->symbols, i)->name;
        if (pl_condition_mentions(typed->symbols, condition, i))
            pl_label_printf(&sizes, "%s%s = %" PRId64, *sizes.text ? ", " : "", name, values[i]);
    }
    pl_error_prefix(env, "the model requires %s (for node '%s'), but %s", words.data, node,
                    sizes.text);
    pl_free(words.data);
    return pl_status(env);
}
