/* A checkpoint is an ONNX model with nothing but initializers, so it needs no reader or writer of
 * its own, and can be as large as a model. */
#include "train/checkpoint.h"

#include "base/mapping.h"
#include "base/os.h"
#include "io/onnx.h"
#include "ir/edit.h"
#include "ops/core/schema.h"

#include <inttypes.h>
#include <string.h>

static const char format_name[] = "ai.plait.checkpoint";
enum { FORMAT_VERSION = 1, IR_VERSION = 10 };

enum { FINGERPRINT, OPTIMIZER_STEPS, EPOCH, STEP, COUNTER_COUNT };
enum { LOSS_SUM, ACCURACY_SUM, SUM_COUNT };

/* The file's tensors, in order, as views of where they are in memory. */
typedef struct contents {
    const pl_optimizer *optimizer;
    int64_t counters[COUNTER_COUNT];
    double sums[SUM_COUNT];
} contents;

typedef struct entry {
    const char *group, *name;
    pl_tensor tensor;
} entry;

static pl_tensor vector_over(plait_dtype dtype, void *elements, int64_t count) {
    return (pl_tensor){dtype, 1, elements, .dims = {count}, .strides = {1}};
}

/* Tensor number `index`; past the last, one without a name. */
static entry entry_at(contents *c, size_t index) {
    static const char *const group_names[] = {"weight/", "first/", "second/"};
    const pl_value *groups[] = {&c->optimizer->weights, &c->optimizer->first,
                                &c->optimizer->second};
    if (index == 0)
        return (entry){"", "counters", vector_over(PLAIT_INT64, c->counters, COUNTER_COUNT)};
    if (index == 1) return (entry){"", "sums", vector_over(PLAIT_FLOAT64, c->sums, SUM_COUNT)};
    index -= 2;
    for (int i = 0; i < PL_COUNT(groups); index -= groups[i++]->count)
        if (index < groups[i]->count)
            return (entry){group_names[i], groups[i]->keys[index].text.data,
                           groups[i]->items[index].tensor};
    return (entry){0};
}

static plait_status fill_model(pl_env *env, contents *c, pl_model *model) {
    model->info.ir_version = IR_VERSION;
    model->info.producer_name = "plait";
    model->info.domain = model->graph->name = format_name;
    model->info.model_version = FORMAT_VERSION;
    entry e;
    for (size_t i = 0; (e = entry_at(c, i)).name; i++) {
        const char *name = pl_arena_printf(env, &model->arena, "%s%s", e.group, e.name);
        if (!name || !pl_graph_add_initializer(env, model->graph, name, &e.tensor))
            return pl_status(env);
    }
    return pl_model_set_opset(env, model, "", PL_WRITTEN_OPSET);
}

/* Notes that the file now at `path` is the trainer's own, and so may be replaced. */
static void claim(pl_trainer *trainer, const char *path) {
    if (!pl_os_path_facts(path, &trainer->checkpoint)) trainer->checkpoint = (pl_file_facts){0};
}

plait_status pl_checkpoint_save(pl_env *env, const char *path, pl_trainer *trainer,
                                const pl_training_position *place) {
    const pl_optimizer *optimizer = &trainer->optimizer;
    contents c = {optimizer,
                  {(int64_t)place->fingerprint, optimizer->steps, place->epoch, place->step},
                  {place->sums.loss, place->sums.accuracy}};
    pl_model *model;
    PL_TRY(pl_model_create(env, &model));
    if (!fill_model(env, &c, model) && !pl_onnx_save(env, model, path)) claim(trainer, path);
    pl_model_release(model);
    return pl_status(env);
}

static bool has_same_tensors(contents *c, const pl_graph *graph) {
    for (int i = 0; i < graph->initializer_count; i++) {
        const pl_tensor *stored = graph->initializers[i]->initializer;
        entry e = entry_at(c, (size_t)i);
        if (!e.name || stored->dtype != e.tensor.dtype || !pl_tensor_same_shape(stored, &e.tensor))
            return false;
    }
    return !entry_at(c, (size_t)graph->initializer_count).name;
}

static plait_status check_model(pl_env *env, contents *c, const pl_model *model,
                                uint64_t fingerprint) {
    if (strcmp(model->info.domain, format_name) != 0)
        return pl_fail(env, PLAIT_INVALID_DATA, "it is not a checkpoint");
    if (model->info.model_version != FORMAT_VERSION)
        return pl_fail(env, PLAIT_UNSUPPORTED,
                       "it is a checkpoint of version %" PRId64 ", and plait reads version %d",
                       model->info.model_version, FORMAT_VERSION);
    const pl_tensor *counters =
        has_same_tensors(c, model->graph) ? model->graph->initializers[0]->initializer : NULL;
    if (!counters || (uint64_t)pl_tensor_int(counters, FINGERPRINT) != fingerprint)
        return pl_fail(env, PLAIT_INVALID_DATA,
                       "it comes from a run with another model, other data or other settings");
    for (int i = OPTIMIZER_STEPS; i < COUNTER_COUNT; i++)
        if (pl_tensor_int(counters, i) < 0 || pl_tensor_int(counters, i) > INT64_MAX / 2)
            return pl_fail(env, PLAIT_INVALID_DATA, "it is damaged");
    return PLAIT_OK;
}

plait_status pl_checkpoint_load(pl_env *env, const char *path, pl_trainer *trainer,
                                pl_training_position *place) {
    pl_optimizer *optimizer = &trainer->optimizer;
    contents c = {optimizer};
    pl_model *model;
    if (pl_onnx_load(env, path, &model)) return pl_error_prefix(env, "cannot resume");
    if (check_model(env, &c, model, place->fingerprint) == PLAIT_OK) {
        for (int i = 0; i < model->graph->initializer_count; i++) {
            entry e = entry_at(&c, (size_t)i);
            pl_tensor_copy(&e.tensor, model->graph->initializers[i]->initializer);
        }
        optimizer->steps = c.counters[OPTIMIZER_STEPS];
        place->epoch = c.counters[EPOCH];
        place->step = c.counters[STEP];
        place->sums = (plait_metrics){c.sums[LOSS_SUM], c.sums[ACCURACY_SUM]};
        if (pl_mappings_verify(env, model->info.mappings) == PLAIT_OK) claim(trainer, path);
    }
    pl_model_release(model);
    return pl_error_prefix(env, "cannot resume from %s", path);
}

/* Other runs' files */

static bool is_worth_keeping(const pl_trainer *trainer, const char *path) {
    pl_file_facts file;
    if (!pl_os_path_facts(path, &file) || file.kind != PL_FILE_REGULAR || file.size == 0)
        return false;
    return !pl_file_is_same(&file, &trainer->checkpoint);
}

/* A checkpoint past 2 GiB names its file of weights, which the next one would replace. */
static plait_status copy_with_weights(pl_env *env, const char *path, const char *new_path) {
    pl_model *model;
    if (pl_onnx_load(env, path, &model) == PLAIT_OK) pl_onnx_save(env, model, new_path);
    pl_model_release(model);
    return pl_status(env);
}

static plait_status keep_as(pl_env *env, pl_arena *scratch, const char *path,
                            const char *new_path) {
    const char *weights = pl_arena_printf(env, scratch, "%s.data", path);
    if (!weights) return pl_status(env);
    pl_file_facts facts;
    if (pl_os_path_facts(weights, &facts)) return copy_with_weights(env, path, new_path);
    /* With a hard link, where there are any, `path` holds a whole file at every moment. */
    if (pl_os_link(path, new_path) || pl_os_rename(path, new_path)) return PLAIT_OK;
    return pl_fail_errno(env, "cannot rename it");
}

static const char *first_free_name(pl_env *env, pl_arena *scratch, const char *path) {
    pl_file_facts facts;
    for (int number = 1;; number++) {
        const char *name = pl_arena_printf(env, scratch, "%s.old-%d", path, number);
        if (!name || !pl_os_entry_facts(name, &facts)) return name;
    }
}

static plait_status set_aside(pl_env *env, pl_arena *scratch, const char *path,
                              pl_trainer *trainer) {
    /* Saving writes through a link, so it is the file behind one that is in the way. */
    char resolved[PL_PATH_SIZE];
    pl_file_facts facts;
    if (pl_os_entry_facts(path, &facts) && facts.kind == PL_FILE_LINK &&
        pl_os_real_path(path, resolved))
        path = resolved;
    const char *new_path = first_free_name(env, scratch, path);
    if (!new_path) return pl_status(env);
    const char *warning = pl_arena_printf(
        env, scratch, "%s was there before this run, and is kept as %s", path, new_path);
    if (!warning) return pl_status(env);
    PL_TRY(keep_as(env, scratch, path, new_path));
    return pl_trainer_warn(env, trainer, warning);
}

plait_status pl_checkpoint_make_way(pl_env *env, const char *path, pl_trainer *trainer) {
    if (!is_worth_keeping(trainer, path)) return PLAIT_OK;
    pl_arena scratch = {0};
    set_aside(env, &scratch, path, trainer);
    pl_arena_free(&scratch);
    return pl_error_prefix(env, "cannot keep the earlier %s", path);
}
