#include "cli/batches.h"

#include "cli/terminal.h"
#include "cli/values.h"

#include <string.h>

typedef struct batching {
    plait_session *session;
    const plait_model *model;
    plait_value *cut, *whole;  /* The inputs that have a batch axis, and the rest. */
    const plait_type *leading; /* The type of the first input that is cut. */
    int64_t total, size;
    const char *const *names; /* Of the outputs that are wanted. */
    int name_count;
} batching;

static void sort_inputs(batching *b, const plait_value *inputs) {
    for (int i = 0; i < plait_model_input_count(b->model); i++) {
        plait_key key = plait_text_key(plait_model_input_name(b->model, i));
        const plait_type *type = plait_model_input_type(b->model, i);
        const plait_value *value = plait_dict_find(inputs, key);
        if (!value) continue;
        bool is_whole = plait_tensor_rank(value) == 0 ||
                        plait_type_size(type, 0) == plait_tensor_dims(value)[0];
        if (!is_whole && plait_value_count(b->cut) == 0) b->leading = type;
        cli_put(is_whole ? b->whole : b->cut, key, value);
    }
}

/* A model with a fixed batch size gets its last batch filled up with copies of the last sample. */
static bool is_padded(const batching *b) {
    return plait_type_size(b->leading, 0) == b->size;
}

static plait_value *take_batch(const batching *b, int64_t begin) {
    plait_value *batch;
    int64_t left = b->total - begin;
    if (left >= b->size || !is_padded(b)) {
        cli_check(plait_value_sub(cli_context, b->cut, begin,
                                  left < b->size ? b->total : begin + b->size, &batch, &cli_error));
    } else {
        int64_t *rows = cli_alloc((size_t)b->size, sizeof *rows);
        for (int64_t i = 0; i < b->size; i++)
            rows[i] = i < left ? begin + i : b->total - 1;
        cli_check(plait_value_index(cli_context, b->cut, 0, rows, b->size, &batch, &cli_error));
    }
    for (size_t i = 0; i < plait_value_count(b->whole); i++)
        cli_put(batch, plait_dict_key(b->whole, i), plait_value_item(b->whole, i));
    return batch;
}

static int output_index(const batching *b, const char *name) {
    int index;
    cli_check(plait_model_find_output(b->model, name, &index, &cli_error));
    return index;
}

/* Computes the wanted outputs and no others, as a dictionary. */
static plait_value *run_batch(const batching *b, const plait_value *batch) {
    int input_count = plait_model_input_count(b->model);
    int output_count = plait_model_output_count(b->model);
    const plait_value **inputs = cli_alloc((size_t)input_count, sizeof(plait_value *));
    for (int i = 0; i < input_count; i++)
        inputs[i] = cli_find(batch, plait_model_input_name(b->model, i));
    plait_output *outputs = cli_alloc((size_t)output_count, sizeof *outputs);
    for (int i = 0; i < output_count; i++)
        outputs[i].mode = PLAIT_OUTPUT_SKIP;
    for (int i = 0; i < b->name_count; i++)
        outputs[output_index(b, b->names[i])].mode = PLAIT_OUTPUT_NEW;

    plait_run_options options = {sizeof options, .interrupt = cli_interrupt()};
    cli_check(plait_session_run_into(b->session, inputs, &options, outputs, &cli_error));
    plait_value *results = cli_empty(PLAIT_DICT);
    for (int i = 0; i < output_count; i++)
        if (outputs[i].value)
            cli_put(results, plait_text_key(plait_model_output_name(b->model, i)),
                    cli_keep_value(outputs[i].value));
    return results;
}

/* The axis of an output that inference ties to the inputs' batch axis; the first if none is. */
static int batch_axis(const batching *b, const char *output) {
    const plait_type *type = plait_session_output_type(b->session, output_index(b, output));
    const char *batch = plait_type_size_name(b->leading, 0);
    for (int axis = 0; batch && axis < plait_type_rank(type); axis++) {
        const char *name = plait_type_size_name(type, axis);
        if (name && strcmp(name, batch) == 0) return axis;
    }
    return 0;
}

/* How many samples an output holds: the items of a list, or the size of a tensor's axis. */
static int64_t sample_count(const plait_value *value, int axis) {
    if (plait_value_kind(value) == PLAIT_LIST) return (int64_t)plait_value_count(value);
    return axis < plait_tensor_rank(value) ? plait_tensor_dims(value)[axis] : -1;
}

static const plait_value *join_lists(const plait_value *const *parts, size_t count, int64_t total) {
    plait_value *joined = cli_empty(PLAIT_LIST);
    for (size_t k = 0; k < count; k++)
        for (size_t i = 0;
             i < plait_value_count(parts[k]) && (int64_t)plait_value_count(joined) < total; i++)
            cli_append(joined, plait_value_item(parts[k], i));
    return joined;
}

static const plait_value *join_output(const batching *b, const char *name,
                                      const plait_value *const *parts, size_t count) {
    int axis = batch_axis(b, name);
    for (size_t k = 0; k < count; k++) {
        int64_t left = b->total - (int64_t)k * b->size;
        if (sample_count(parts[k], axis) != (left < b->size && !is_padded(b) ? left : b->size))
            cli_fail("output '%s' is %s, which has no batch axis to join along: run without "
                     "--batch-size, or leave it out with --only",
                     name, cli_value_text(parts[k]));
    }
    if (plait_value_kind(parts[0]) == PLAIT_LIST) return join_lists(parts, count, b->total);
    plait_value *joined, *trimmed;
    cli_check_about(cli_format("output '%s'", name),
                    plait_value_join(cli_context, parts, count, axis, &joined, &cli_error));
    cli_keep_value(joined);
    if (!is_padded(b)) return joined;
    cli_check(plait_value_sub(cli_context, joined, 0, b->total, &trimmed, &cli_error));
    return cli_keep_value(trimmed);
}

plait_value *cli_run_batches(plait_session *session, const plait_value *inputs,
                             const char *const *names, int name_count, int64_t size) {
    batching b = {session,
                  plait_session_model(session),
                  cli_empty(PLAIT_DICT),
                  cli_empty(PLAIT_DICT),
                  .size = size,
                  .names = names,
                  .name_count = name_count};
    sort_inputs(&b, inputs);
    if (size > 0 && plait_value_count(b.cut) > 0)
        cli_check_about("cannot cut the inputs into batches",
                        plait_value_batch_size(b.cut, &b.total, &cli_error));
    bool at_once = b.total == 0 || (b.total <= size && !is_padded(&b));
    size_t count = at_once ? 1 : (size_t)((b.total - 1) / size + 1);

    plait_value **runs = cli_alloc(count, sizeof(plait_value *));
    for (size_t k = 0; k < count; k++) {
        plait_value *batch = at_once ? NULL : take_batch(&b, (int64_t)k * size);
        runs[k] = run_batch(&b, batch ? batch : inputs);
        plait_value_release(batch);
        cli_progress("running", (int64_t)k + 1, (int64_t)count);
    }
    cli_progress_end();

    plait_value *outputs = cli_empty(PLAIT_DICT);
    const plait_value **parts = cli_alloc(count, sizeof(plait_value *));
    for (int i = 0; i < name_count; i++) {
        const char *name = names[i];
        for (size_t k = 0; k < count; k++)
            parts[k] = cli_find(runs[k], name);
        cli_put(outputs, plait_text_key(name),
                at_once ? parts[0] : join_output(&b, name, parts, count));
    }
    return outputs;
}
