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
enum { FORMAT_VERSION = 2, IR_VERSION = 10 };

enum { FINGERPRINT, OPTIMIZER_STEPS, EPOCH, STEP, COUNTER_COUNT };
enum { BEST_EPOCH, JUDGED_EPOCH, BEST_EPOCH_COUNT };
enum { LOSS_SUM, ACCURACY_SUM, SUM_COUNT }; /* In version 1, in place of the tallies. */

/* A tensor of the file, as a view of where it is in memory. */
typedef struct entry {
    const char *name;
    pl_tensor tensor;
} entry;

/* The file's tensors, in order. */
typedef struct contents {
    pl_env *env;
    pl_arena arena;
    entry *entries;
    int count;
    int required; /* The entries ahead of those of early stopping. */
    int64_t counters[COUNTER_COUNT], best_epochs[BEST_EPOCH_COUNT];
    double sums[SUM_COUNT];
} contents;

static void add_entry(contents *c, const char *group, const char *name, pl_tensor tensor) {
    name = pl_arena_printf(c->env, &c->arena, "%s%s", group, name);
    if (name && !pl_arena_grow(c->env, &c->arena, &c->entries, (size_t)c->count, sizeof(entry)))
        c->entries[c->count++] = (entry){name, tensor};
}

static void add_vector(contents *c, const char *name, plait_dtype dtype, void *elements,
                       int64_t count) {
    add_entry(c, "", name, (pl_tensor){dtype, 1, elements, .dims = {count}, .strides = {1}});
}

static void add_group(contents *c, const char *group, const pl_value *tensors) {
    for (size_t i = 0; i < tensors->count; i++)
        add_entry(c, group, tensors->keys[i].text.data, tensors->items[i].tensor);
}

static plait_status list_entries(contents *c, int64_t version, const pl_trainer *trainer,
                                 pl_training_position *place) {
    const int64_t fields = sizeof(pl_tally) / sizeof(double);
    add_vector(c, "counters", PLAIT_INT64, c->counters, COUNTER_COUNT);
    if (version == 1)
        add_vector(c, "sums", PLAIT_FLOAT64, c->sums, SUM_COUNT);
    else
        add_entry(c, "", "tallies",
                  (pl_tensor){PLAIT_FLOAT64, 2, &place->tallies,
                              .dims = {trainer->objective.terms.count, fields},
                              .strides = {fields, 1}});
    add_group(c, "weight/", &trainer->optimizer.weights);
    add_group(c, "first/", &trainer->optimizer.first);
    add_group(c, "second/", &trainer->optimizer.second);
    if (version > 1) add_group(c, "statistic/", &trainer->statistics.current);
    if (place->has_stream)
        add_vector(c, "stream", PLAIT_INT64, &place->stream,
                   sizeof place->stream / sizeof(int64_t));
    c->required = c->count;
    if (place->best.weights.count == 0) return pl_status(c->env);
    add_vector(c, "best_epochs", PLAIT_INT64, c->best_epochs, BEST_EPOCH_COUNT);
    add_vector(c, "best_loss", PLAIT_FLOAT64, &place->best.loss, 1);
    add_group(c, "best/weight/", &place->best.weights);
    add_group(c, "best/statistic/", &place->best.statistics);
    return pl_status(c->env);
}

/* Saving */

static plait_status fill_model(const contents *c, pl_model *model) {
    model->info.ir_version = IR_VERSION;
    model->info.producer_name = "plait";
    model->info.domain = model->graph->name = format_name;
    model->info.model_version = FORMAT_VERSION;
    for (int i = 0; i < c->count; i++)
        if (!pl_graph_add_initializer(c->env, model->graph, c->entries[i].name,
                                      &c->entries[i].tensor))
            return pl_status(c->env);
    return pl_model_set_opset(c->env, model, "", PL_WRITTEN_OPSET);
}

/* Notes that the file now at `path` is the trainer's own, and so may be replaced. */
static void claim(pl_trainer *trainer, const char *path) {
    if (!pl_os_path_facts(path, &trainer->checkpoint)) trainer->checkpoint = (pl_file_facts){0};
}

plait_status pl_checkpoint_save(pl_env *env, const char *path, pl_trainer *trainer,
                                pl_training_position *place) {
    contents c = {env,
                  .counters = {(int64_t)place->fingerprint, trainer->optimizer.steps, place->epoch,
                               place->step},
                  .best_epochs = {place->best.epoch, place->best.judged}};
    pl_model *model = NULL;
    PL_TRY(pl_resident_fetch(env, trainer->resident, PL_STATE_WHOLE));
    if (!list_entries(&c, FORMAT_VERSION, trainer, place) && !pl_model_create(env, &model) &&
        !fill_model(&c, model) && !pl_onnx_save(env, model, path))
        claim(trainer, path);
    pl_model_release(model);
    pl_arena_free(&c.arena);
    return pl_status(env);
}

/* Loading */

static plait_status check_format(pl_env *env, const pl_model *model) {
    if (strcmp(model->info.domain, format_name) != 0)
        return pl_fail(env, PLAIT_INVALID_DATA, "it is not a checkpoint");
    if (model->info.model_version >= 1 && model->info.model_version <= FORMAT_VERSION)
        return PLAIT_OK;
    return pl_fail(env, PLAIT_UNSUPPORTED,
                   "it is a checkpoint of version %" PRId64 ", and plait reads versions 1 to %d",
                   model->info.model_version, FORMAT_VERSION);
}

/* Early stopping may be turned on or off on resuming, so only what both sides have is read. */
static bool agree_on_entries(contents *c, const pl_graph *graph) {
    int stored_count = graph->initializer_count;
    if (stored_count < c->required) return false;
    bool has_best = stored_count > c->required;
    if (has_best && strcmp(graph->initializers[c->required]->name, "best_epochs") != 0)
        return false;
    if (!has_best) c->count = c->required;
    if (c->count > c->required && c->count != stored_count) return false;
    for (int i = 0; i < c->count; i++) {
        const pl_tensor *stored = graph->initializers[i]->initializer, *own = &c->entries[i].tensor;
        if (stored->dtype != own->dtype || !pl_tensor_same_shape(stored, own)) return false;
    }
    return true;
}

static bool has_sound_counts(const pl_tensor *counts, int first) {
    for (int64_t i = first; i < pl_tensor_count(counts); i++)
        if (pl_tensor_int(counts, i) < 0 || pl_tensor_int(counts, i) > INT64_MAX / 2) return false;
    return true;
}

static plait_status check_contents(contents *c, const pl_graph *graph, uint64_t fingerprint) {
    const pl_tensor *counters =
        agree_on_entries(c, graph) ? graph->initializers[0]->initializer : NULL;
    if (!counters || (uint64_t)pl_tensor_int(counters, FINGERPRINT) != fingerprint)
        return pl_fail(c->env, PLAIT_INVALID_DATA,
                       "it comes from a run with another model, other data or other settings");
    if (has_sound_counts(counters, OPTIMIZER_STEPS) &&
        (c->count == c->required ||
         has_sound_counts(graph->initializers[c->required]->initializer, 0)))
        return PLAIT_OK;
    return pl_fail(c->env, PLAIT_INVALID_DATA, "it is damaged");
}

static plait_status restore(contents *c, const pl_model *model, pl_trainer *trainer,
                            pl_training_position *place) {
    int64_t version = model->info.model_version;
    PL_TRY(check_format(c->env, model));
    PL_TRY(list_entries(c, version, trainer, place));
    PL_TRY(check_contents(c, model->graph, place->fingerprint));
    for (int i = 0; i < c->count; i++)
        pl_tensor_copy(&c->entries[i].tensor, model->graph->initializers[i]->initializer);
    pl_trainer_abandon_step(trainer);
    PL_TRY(pl_resident_send(c->env, trainer->resident, PL_STATE_WHOLE));
    trainer->optimizer.steps = c->counters[OPTIMIZER_STEPS];
    place->epoch = c->counters[EPOCH];
    place->step = c->counters[STEP];
    place->best.epoch = c->best_epochs[BEST_EPOCH];
    place->best.judged = c->best_epochs[JUDGED_EPOCH];
    place->stream.steps = pl_max(pl_min(place->stream.steps, INT64_MAX / 2), 0);
    place->counts_samples = version == 1;
    if (version == 1)
        place->tallies.of[0] =
            (pl_tally){.loss = c->sums[LOSS_SUM], .right = c->sums[ACCURACY_SUM]};
    return pl_mappings_verify(c->env, model->info.mappings);
}

plait_status pl_checkpoint_load(pl_env *env, const char *path, pl_trainer *trainer,
                                pl_training_position *place) {
    pl_model *model;
    if (pl_onnx_load(env, path, &model)) return pl_error_prefix(env, "cannot resume");
    contents c = {env};
    if (restore(&c, model, trainer, place) == PLAIT_OK) claim(trainer, path);
    pl_arena_free(&c.arena);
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
    PL_TRY(keep_as(env, scratch, path, new_path));
    return pl_warn(env, &trainer->warnings, "%s was there before this run, and is kept as %s", path,
                   new_path);
}

plait_status pl_checkpoint_make_way(pl_env *env, const char *path, pl_trainer *trainer) {
    if (!is_worth_keeping(trainer, path)) return PLAIT_OK;
    pl_arena scratch = {0};
    set_aside(env, &scratch, path, trainer);
    pl_arena_free(&scratch);
    return pl_error_prefix(env, "cannot keep the earlier %s", path);
}
