#include "train/trainer.h"

#include "base/memory.h"
#include "base/value_ops.h"
#include "ir/clone.h"
#include "ir/edit.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

static const pl_edge *input_at(const pl_trainer *t, int index) {
    return t->objective.training->graph->inputs[index];
}

/* Batches */

/* The tensor of that name, which the message calls `role`; NULL on failure. */
static const pl_value *find_array(pl_env *env, const pl_value *batch, const char *name,
                                  const char *role) {
    if (batch->kind != PLAIT_DICT) {
        pl_fail(env, PLAIT_INVALID_DATA, "the data must be arrays by name, not a %s",
                pl_kind_name(batch->kind));
        return NULL;
    }
    const pl_value *array = pl_dict_find(batch, pl_text_key(name));
    if (array && array->kind == PLAIT_TENSOR) return array;
    pl_label names = {""};
    for (size_t i = 0; i < batch->count; i++)
        if (batch->keys[i].text.data)
            pl_label_printf(&names, "%s'%s'", *names.text ? ", " : "", batch->keys[i].text.data);
    pl_fail(env, PLAIT_INVALID_DATA, "the data has no array for the %s '%s'; it has %s", role, name,
            *names.text ? names.text : "none");
    return NULL;
}

static const pl_value *find_target(pl_env *env, const pl_value *batch, const char *name) {
    const pl_value *target = find_array(env, batch, name, "target");
    if (!target || pl_require_numbers(env, &target->tensor)) return NULL;
    if (target->tensor.rank > 0 && target->tensor.dims[0] > 0) return target;
    pl_fail(env, PLAIT_INVALID_DATA, "the target '%s' is %s, and so has no samples", name,
            pl_tensor_label(&target->tensor).text);
    return NULL;
}

static plait_status check_classes(pl_env *env, const pl_trainer *t, const pl_tensor *target) {
    int64_t classes = t->objective.classes;
    for (int64_t i = 0, count = classes > 0 ? pl_tensor_count(target) : 0; i < count; i++) {
        double label = pl_tensor_float(target, i);
        if (label == PLAIT_IGNORED_CLASS ||
            (label >= 0 && label < (double)classes && label == floor(label)))
            continue;
        pl_fail(env, PLAIT_INVALID_DATA,
                "the target '%s' holds %g, and classes are numbered from 0", t->target, label);
        return classes < INT64_MAX ? pl_error_append(env, " to %" PRId64, classes - 1)
                                   : pl_status(env);
    }
    return PLAIT_OK;
}

static plait_status append_shared(pl_env *env, pl_value *list, const pl_value *array) {
    pl_value shared = pl_value_of(pl_tensor_share(&array->tensor));
    return pl_list_insert(env, list, list->count, &shared);
}

plait_status pl_trainer_arrange(pl_env *env, const pl_trainer *trainer, const pl_value *batch,
                                pl_samples *out_samples) {
    *out_samples = (pl_samples){{.kind = PLAIT_LIST}};
    const pl_value *target = find_target(env, batch, trainer->target);
    if (!target) return pl_status(env);
    PL_TRY(check_classes(env, trainer, &target->tensor));
    out_samples->count = target->tensor.dims[0];
    for (int i = 0; i < trainer->objective.data_count; i++) {
        const char *name = input_at(trainer, i)->name;
        const pl_value *array = find_array(env, batch, name, "input");
        if (!array) return pl_status(env);
        if (array->tensor.rank > 0 && array->tensor.dims[0] != out_samples->count)
            return pl_fail(env, PLAIT_INVALID_DATA,
                           "'%s' has %" PRId64 " samples, and the target '%s' has %" PRId64, name,
                           array->tensor.dims[0], trainer->target, out_samples->count);
        PL_TRY(append_shared(env, &out_samples->arrays, array));
    }
    return append_shared(env, &out_samples->arrays, target);
}

/* Samples [begin, end) of an array; a scalar serves them all. Floats take the float type that is
 * wanted, and integers the integer type. */
static plait_status take_samples(pl_env *env, const pl_value *array, const int64_t *order,
                                 int64_t begin, int64_t end, plait_dtype wanted, pl_value *out) {
    if (array->tensor.rank == 0)
        PL_TRY(pl_value_share(env, array, out));
    else if (order)
        PL_TRY(pl_value_index(env, array, 0, order + begin, end - begin, out));
    else
        PL_TRY(pl_value_sub(env, array, begin, end, out));
    plait_dtype given = array->tensor.dtype;
    if (given == wanted || !((pl_dtype_is_float(given) && pl_dtype_is_float(wanted)) ||
                             (pl_dtype_is_integer(given) && pl_dtype_is_integer(wanted))))
        return PLAIT_OK;
    pl_value taken;
    pl_value_move(&taken, out);
    pl_value_cast(env, &taken, wanted, out);
    pl_value_release(&taken);
    return pl_status(env);
}

/* Running */

/* The buffers for the inputs and outputs of one run. */
typedef struct run {
    pl_trainer *trainer;
    pl_session *session;
    const pl_samples *samples;
    const pl_value **inputs;
    pl_value *taken, *outputs;
    plait_metrics *metrics;
    pl_value *grads;
} run;

static plait_status gather_outputs(pl_env *env, run *r, double share) {
    r->metrics->loss += share * pl_tensor_float(&r->outputs[PL_OUTPUT_LOSS].tensor, 0);
    r->metrics->accuracy += share * pl_tensor_float(&r->outputs[PL_OUTPUT_ACCURACY].tensor, 0);
    for (size_t i = 0; r->grads && i < (size_t)r->trainer->objective.weight_count; i++) {
        pl_value *grad = &r->outputs[PL_OUTPUT_GRADIENTS + i];
        PL_TRY(i < r->grads->count ? pl_value_add(env, &r->grads->items[i], grad)
                                   : pl_list_insert(env, r->grads, i, grad));
    }
    return PLAIT_OK;
}

static plait_status run_batch(pl_env *env, run *r, int64_t begin, int64_t end) {
    const pl_objective *o = &r->trainer->objective;
    int target = o->data_count + o->weight_count;
    double share = (double)(end - begin) / (double)r->samples->count;
    pl_value share_input = pl_value_of((pl_tensor){.dtype = PLAIT_FLOAT64, .data = &share});
    for (int i = 0; i <= o->data_count && !pl_failed(env); i++) {
        int input = i < o->data_count ? i : target;
        r->inputs[input] = &r->taken[i];
        take_samples(env, &r->samples->arrays.items[i], r->samples->order, begin, end,
                     input_at(r->trainer, input)->type.dtype, &r->taken[i]);
    }
    for (int i = 0; i < o->weight_count; i++)
        r->inputs[o->data_count + i] = &r->trainer->optimizer.weights.items[i];
    r->inputs[target + 1] = &share_input;
    if (!pl_failed(env) && pl_session_run(env, r->session, r->inputs, NULL, r->outputs) == PLAIT_OK)
        gather_outputs(env, r, share);
    for (int i = 0; i <= o->data_count; i++)
        pl_value_release(&r->taken[i]);
    for (int i = 0; i < PL_OUTPUT_GRADIENTS + o->weight_count; i++)
        pl_value_release(&r->outputs[i]);
    return pl_status(env);
}

static plait_status compile(pl_env *env, const pl_trainer *t, const pl_model *model,
                            pl_session **session) {
    pl_session_options options = {.threads = t->optimizer.settings.threads,
                                  .thread_pool = t->optimizer.settings.thread_pool};
    return *session ? PLAIT_OK : pl_session_create(env, model, &options, session);
}

plait_status pl_trainer_measure(pl_env *env, pl_trainer *trainer, const pl_samples *samples,
                                int64_t batch_size, plait_metrics *out_metrics,
                                pl_value *out_grads) {
    const pl_objective *o = &trainer->objective;
    *out_metrics = (plait_metrics){0};
    if (out_grads) *out_grads = (pl_value){.kind = PLAIT_LIST};
    if (trainer->fixed_batch && samples->count % (batch_size = trainer->fixed_batch) != 0)
        return pl_fail(env, PLAIT_INVALID_DATA,
                       "the model takes exactly %" PRId64 " samples at a time, which does not "
                       "divide a batch of %" PRId64 "; fixing the model can free that size",
                       batch_size, samples->count);
    if (!out_grads) PL_TRY(compile(env, trainer, o->measuring, &trainer->measuring));
    run r = {trainer, out_grads ? trainer->training : trainer->measuring, samples,
             .metrics = out_metrics, .grads = out_grads};
    r.inputs = pl_alloc(env, (size_t)o->training->graph->input_count, sizeof(const pl_value *));
    r.taken = pl_alloc_zeroed(env, (size_t)o->data_count + 1, sizeof *r.taken);
    r.outputs =
        pl_alloc_zeroed(env, PL_OUTPUT_GRADIENTS + (size_t)o->weight_count, sizeof *r.outputs);
    for (int64_t begin = 0, end; begin < samples->count && !pl_failed(env); begin = end) {
        end = begin + pl_min(batch_size, samples->count - begin);
        run_batch(env, &r, begin, end);
    }
    pl_free(r.inputs);
    pl_free(r.taken);
    pl_free(r.outputs);
    return pl_status(env);
}

plait_status pl_trainer_step(pl_env *env, pl_trainer *trainer, const pl_value *grads) {
    return pl_optimizer_step(env, &trainer->optimizer, pl_session_threads(trainer->training),
                             grads);
}

plait_status pl_trainer_check_weights(pl_env *env, pl_trainer *trainer) {
    pl_optimizer *optimizer = &trainer->optimizer;
    pl_threads *threads = pl_session_threads(trainer->training);
    if (isfinite(pl_optimizer_norm(optimizer, threads, &optimizer->weights))) return PLAIT_OK;
    return pl_fail(env, PLAIT_INVALID_DATA,
                   "the weights have become NaN or infinite; try a lower learning rate");
}

/* Weights */

static plait_status copy_weights(pl_env *env, pl_trainer *t) {
    t->optimizer.weights.kind = PLAIT_DICT;
    for (int i = 0; i < t->objective.weight_count; i++) {
        const pl_edge *input = input_at(t, t->objective.data_count + i);
        pl_value copy,
            stored = pl_value_of(*pl_find_edge(t->objective.source, input->name)->initializer);
        PL_TRY(pl_value_cast(env, &stored, input->type.dtype, &copy));
        PL_TRY(pl_dict_append(env, &t->optimizer.weights, pl_text_key(input->name), &copy));
    }
    return PLAIT_OK;
}

plait_status pl_trainer_model(pl_env *env, const pl_trainer *trainer, pl_model **out_model) {
    const pl_value *weights = &trainer->optimizer.weights;
    PL_TRY(pl_model_clone(env, trainer->objective.source, out_model));
    for (size_t i = 0; i < weights->count; i++) {
        pl_edge *edge = pl_find_edge(*out_model, weights->keys[i].text.data);
        pl_value copy;
        PL_TRY(pl_value_cast(env, &weights->items[i], edge->initializer->dtype, &copy));
        pl_tensor *kept = pl_model_keep_tensor(env, *out_model, &copy.tensor);
        pl_value_release(&copy);
        if (!kept) return pl_status(env);
        edge->initializer = kept;
        pl_type_of_tensor(kept, &edge->type);
    }
    return PLAIT_OK;
}

/* Warnings */

plait_status pl_trainer_warn(pl_env *env, pl_trainer *trainer, const char *message) {
    const char *kept = pl_arena_string(env, &trainer->arena, message);
    if (!kept) return pl_status(env);
    PL_TRY(pl_arena_grow(env, &trainer->arena, &trainer->warnings, (size_t)trainer->warning_count,
                         sizeof kept));
    trainer->warnings[trainer->warning_count++] = kept;
    return PLAIT_OK;
}

/* Takes over the warnings from building the objective, but not those that the model already had. */
static plait_status adopt_warnings(pl_env *env, pl_trainer *t) {
    const pl_model *source = t->objective.source;
    for (int i = source->source->warning_count; i < source->warning_count; i++)
        PL_TRY(pl_trainer_warn(env, t, source->warnings[i]));
    return PLAIT_OK;
}

/* Life cycle */

static int64_t find_fixed_batch(const pl_trainer *t) {
    for (int i = 0; i < t->objective.data_count; i++) {
        const pl_type *type = &input_at(t, i)->type;
        if (pl_type_is_ranked(type) && type->rank > 0) return type->dims[0].n;
    }
    return 0;
}

static plait_status set_up(pl_env *env, const pl_model *model, const plait_trainer_options *options,
                           const pl_value *example, pl_trainer *t) {
    if (!options->target) return pl_fail(env, PLAIT_INVALID_ARGUMENT, "training needs a target");
    if ((unsigned)options->loss > PLAIT_LOSS_BCE)
        return pl_fail(env, PLAIT_INVALID_ARGUMENT, "there is no loss %d", (int)options->loss);
    if (!find_target(env, example, options->target)) return pl_status(env);
    PL_TRY(pl_make_objective(env, model, options, example, &t->objective));
    t->target = pl_arena_string(env, &t->arena, options->target);
    t->fixed_batch = find_fixed_batch(t);
    if (!t->target) return pl_status(env);
    PL_TRY(adopt_warnings(env, t));
    PL_TRY(copy_weights(env, t));
    PL_TRY(pl_optimizer_start(env, &t->optimizer, options));
    return compile(env, t, t->objective.training, &t->training);
}

plait_status pl_trainer_create(pl_env *env, const pl_model *model,
                               const plait_trainer_options *options, const pl_value *example,
                               pl_trainer **out_trainer) {
    *out_trainer = pl_alloc_zeroed(env, 1, sizeof **out_trainer);
    if (*out_trainer && set_up(env, model, options, example, *out_trainer)) {
        pl_trainer_destroy(*out_trainer);
        *out_trainer = NULL;
    }
    return pl_status(env);
}

void pl_trainer_destroy(pl_trainer *trainer) {
    if (!trainer) return;
    if (trainer->training) pl_session_destroy(trainer->training);
    if (trainer->measuring) pl_session_destroy(trainer->measuring);
    pl_optimizer_free(&trainer->optimizer);
    pl_objective_free(&trainer->objective);
    pl_arena_free(&trainer->arena);
    pl_free(trainer);
}
