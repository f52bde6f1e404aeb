/* There are three repairs. A size that is free already is renamed. A batch, whose positions are
 * independent, is freed by passes/fix.h, one at a time. Heights, widths and lengths are then freed
 * together by passes/stretch.h, since one Reshape may merge several. */
#include "tools/fix_sizes.h"

#include "base/memory.h"
#include "ir/clone.h"
#include "ir/edit.h"
#include "passes/stretch.h"
#include "shape/symbols.h"
#include "tools/fix_trial.h"
#include "tools/stretch_trial.h"

#include <inttypes.h>
#include <string.h>

typedef struct job {
    pl_env *env;
    pl_model *model;
    const pl_analysis_options *options;
    pl_fixed_size *others; /* Room for the options' sizes, and one more. */
    int count;
    pl_wanted_size *sizes;
    /* The sizes that are left for the last repair. */
    int pending_count;
    pl_wanted_size **pending;
    pl_frozen_size *frozen;
} job;

static const pl_edge *input_of(const pl_model *model, pl_input_axis at) {
    return model->graph->inputs[at.input];
}

static int64_t declared_size(const pl_model *model, pl_input_axis at) {
    return input_of(model, at)->declared->dims[at.axis].size;
}

static void replace_model(job *j, pl_model *model) {
    pl_model_release(j->model);
    j->model = pl_model_retain(model);
}

/* Names */

static bool is_called(const pl_edge *input, int axis, const char *name) {
    return input->declared->dims[axis].size < 0 &&
           strcmp(pl_input_size_name(input, axis).text, name) == 0;
}

static bool shares_name(const pl_model *model, const pl_wanted_size *size, const pl_edge *input,
                        int axis) {
    for (int i = 0; i < size->axis_count; i++) {
        pl_input_axis at = size->axes[i];
        if ((input == input_of(model, at) && axis == at.axis) ||
            (declared_size(model, at) < 0 &&
             is_called(input, axis, pl_input_size_name(input_of(model, at), at.axis).text)))
            return true;
    }
    return false;
}

/* Gives the size its name in `copy`, on its axes and on those that shared a name with them. */
static plait_status rename_size(job *j, const pl_wanted_size *size, pl_model *copy) {
    const char *name = pl_arena_string(j->env, &copy->arena, size->name);
    for (int i = 0; name && i < copy->graph->input_count; i++) {
        const pl_edge *input = j->model->graph->inputs[i];
        for (int axis = 0; input->declared && input->declared->kind == PL_TYPE_TENSOR &&
                           axis < input->declared->rank;
             axis++)
            if (shares_name(j->model, size, input, axis))
                PL_TRY(pl_declare_size(j->env, copy->graph->inputs[i], axis, -1, name));
    }
    return pl_status(j->env);
}

/* Whether an entry of the options is about one of the sizes that are being freed. */
static bool is_about(const job *j, const pl_wanted_size *size, const char *name) {
    bool found = strcmp(size->name, name) == 0;
    for (int i = 0; i < size->axis_count; i++)
        found |= is_called(input_of(j->model, size->axes[i]), size->axes[i].axis, name);
    return found;
}

/* The options, without the sizes that are not yet free. */
static pl_analysis_options other_sizes(const job *j) {
    pl_analysis_options options = *j->options;
    options.fixed = j->others;
    options.fixed_count = 0;
    for (int i = 0; i < j->options->fixed_count; i++) {
        bool is_other = true;
        for (int k = 0; k < j->count; k++)
            is_other &= j->sizes[k].shown.tried_size ||
                        !is_about(j, &j->sizes[k], j->options->fixed[i].name);
        if (is_other) j->others[options.fixed_count++] = j->options->fixed[i];
    }
    return options;
}

/* Which kind of size it is */

static bool is_named_batch(const char *name) {
    return strcasestr(name, "batch") || !strcasecmp(name, "n") || !strcasecmp(name, "b") ||
           !strcasecmp(name, "bs");
}

typedef enum role { BATCH, EITHER, LENGTH } role;

/* The first axis of an input is the batch, unless the input is a bare vector or has time first. */
static role role_of(const job *j, const pl_wanted_size *size) {
    enum { PICTURE_RANK = 4 };
    const pl_declared *declared = input_of(j->model, size->axes[0])->declared;
    if (strcasestr(size->name, "batch")) return BATCH;
    if (size->axes[0].axis > 0) return LENGTH;
    if (is_named_batch(size->name) || declared->rank >= PICTURE_RANK) return BATCH;
    const pl_declared_dim *next = declared->rank > 1 ? &declared->dims[1] : NULL;
    bool has_time_first = next && (next->size == 1 || (next->name && is_named_batch(next->name)));
    return !next || has_time_first ? LENGTH : EITHER;
}

/* What a size was frozen to */

enum { FREE = -1, UNCLEAR = -2 };

/* Whether the conditions hold at some other value, with another symbol making up for it or not. */
static bool has_rival(const pl_symbols *symbols, int symbol, int64_t *values) {
    enum { MOST_RIVALS = 4096 };
    int64_t found = values[symbol];
    bool has = false;
    for (int64_t size = 2; size <= MOST_RIVALS && !has; size++) {
        values[symbol] = size;
        has = size != found && pl_conditions_check(symbols, values) < 0;
        for (int i = 0; i < pl_symbol_count(symbols) && size != found && !has; i++) {
            int64_t kept = values[i];
            if (i == symbol || kept > INT32_MAX || found > INT32_MAX || kept * found % size)
                continue;
            values[i] = kept * found / size;
            has = pl_conditions_check(symbols, values) < 0;
            values[i] = kept;
        }
    }
    return has;
}

/* The one value that the graph leaves an axis that is declared dynamic, or FREE or UNCLEAR. */
static int64_t forced_size(job *j, pl_input_axis at) {
    pl_model *typed;
    int64_t size = FREE;
    if (pl_analyse(j->env, j->model, &(pl_analysis_options){j->options->defaults_are_constant},
                   &typed))
        return size;
    size_t count = (size_t)pl_symbol_count(typed->symbols);
    int64_t *values = pl_alloc(j->env, 2 * count, sizeof *values);
    int symbol = pl_dim_symbol(input_of(typed, at)->type.dims[at.axis]);
    pl_size_search search = {typed->symbols, values};
    if (values && !pl_require_no_fault(j->env, typed) && symbol >= 0) {
        if (!pl_find_telling_sizes(j->env, typed, values))
            size = UNCLEAR;
        else if (!pl_find_other_size(&search, symbol, 1, values + count) &&
                 !pl_find_other_size(&search, symbol, -1, values + count))
            size = values[symbol];
        if (size >= 0 && has_rival(typed->symbols, symbol, values)) size = UNCLEAR;
    }
    pl_free(values);
    pl_model_release(typed);
    return size;
}

static int64_t frozen_size(job *j, const pl_wanted_size *size, role kind) {
    int first = -1;
    for (int i = 0; i < size->axis_count; i++) {
        int64_t declared = declared_size(j->model, size->axes[i]);
        if (declared < 0) continue;
        if (first < 0) first = i;
        if (declared != declared_size(j->model, size->axes[first]))
            pl_fail(j->env, PLAIT_INVALID_DATA,
                    "'%s' cannot be both %" PRId64 ", as in input '%s', and %" PRId64
                    ", as in input '%s'",
                    size->name, declared_size(j->model, size->axes[first]),
                    input_of(j->model, size->axes[first])->name, declared,
                    input_of(j->model, size->axes[i])->name);
    }
    if (first >= 0) return declared_size(j->model, size->axes[first]);
    int64_t forced = FREE;
    for (int i = 0; i < size->axis_count && forced == FREE; i++)
        forced = forced_size(j, size->axes[i]);
    for (int i = 0; i < j->options->fixed_count && (forced != FREE || kind == LENGTH); i++)
        if (is_about(j, size, j->options->fixed[i].name)) forced = j->options->fixed[i].size;
    return forced;
}

/* The repairs */

static plait_status only_rename(job *j, pl_wanted_size *size) {
    pl_model *renamed;
    PL_TRY(pl_model_clone(j->env, j->model, &renamed));
    if (rename_size(j, size, renamed) == PLAIT_OK) replace_model(j, renamed);
    pl_model_release(renamed);
    size->shown = (plait_verification){PLAIT_EVIDENCE_RENAMED};
    return pl_status(j->env);
}

/* Whether the model, renamed, gives what its repair does, which is then not needed. */
static bool needs_no_repair(job *j, const pl_wanted_size *size, const pl_model *repaired,
                            int64_t tried) {
    pl_model *renamed;
    int count = other_sizes(j).fixed_count;
    j->others[count] = (pl_fixed_size){size->name, tried};
    if (pl_model_clone(j->env, j->model, &renamed)) return false;
    bool agree = !rename_size(j, size, renamed) &&
                 pl_models_agree(j->env, repaired, renamed, j->others, count + 1);
    pl_model_release(renamed);
    return agree;
}

static plait_status free_batch(job *j, pl_wanted_size *size, bool seems_free) {
    pl_analysis_options options = other_sizes(j);
    pl_repair repair;
    int64_t tried;
    if (!pl_free_axis(j->env, j->model, size->name, size->axes, size->axis_count, &repair) &&
        !pl_try_repair(j->env, &repair, size->name, &options, &tried)) {
        if (seems_free && needs_no_repair(j, size, repair.freed, tried)) {
            only_rename(j, size);
        } else {
            replace_model(j, repair.freed);
            size->shown = (plait_verification){PLAIT_EVIDENCE_SAMPLES, repair.frozen_size, tried};
        }
    }
    pl_repair_free(&repair);
    return pl_status(j->env);
}

static plait_status free_lengths(job *j) {
    pl_analysis_options options = other_sizes(j);
    plait_verification shown[PL_MOST_FREED_SIZES];
    pl_stretch stretch = {0};
    pl_model *renamed;
    PL_TRY(pl_model_clone(j->env, j->model, &renamed));
    for (int i = 0; i < j->pending_count; i++)
        rename_size(j, j->pending[i], renamed);
    if (!pl_failed(j->env) &&
        !pl_stretch_model(j->env, renamed, j->frozen, j->pending_count, &options, &stretch) &&
        !pl_try_stretch(j->env, &stretch, shown)) {
        replace_model(j, stretch.freed);
        for (int i = 0; i < j->pending_count; i++)
            j->pending[i]->shown = shown[i];
    }
    pl_stretch_free(&stretch);
    pl_model_release(renamed);
    return pl_status(j->env);
}

/* A size that may be a batch is tried as one first, as more can then be verified. */
static plait_status free_or_postpone(job *j, pl_wanted_size *size) {
    role kind = role_of(j, size);
    int64_t frozen = frozen_size(j, size, kind);
    PL_TRY(pl_status(j->env));
    if (frozen == FREE && kind == LENGTH) return only_rename(j, size);
    if (kind != LENGTH || frozen == 0 || frozen == 1) {
        pl_input_axis at = size->axes[0];
        bool is_renaming =
            frozen == FREE && !is_called(input_of(j->model, at), at.axis, size->name);
        if (!free_batch(j, size, frozen == FREE) ||
            !(is_renaming || (kind == EITHER && frozen > 1)))
            return pl_status(j->env);
        PL_TRY(pl_error_recover(j->env));
        if (is_renaming) return only_rename(j, size);
    }
    if (frozen == UNCLEAR)
        return pl_fail(j->env, PLAIT_INVALID_DATA,
                       "the graph ties it to a few values, so give the one that it was exported at "
                       "as a fixed size");
    j->frozen[j->pending_count] = (pl_frozen_size){size->name, frozen, kind == EITHER};
    j->pending[j->pending_count++] = size;
    return PLAIT_OK;
}

/* If the sizes cannot be freed as lengths, they may still be batches in an unusual place. A size
 * that was tried as a batch already is tried again, for that refusal's words. */
static plait_status free_pending(job *j) {
    if (j->pending_count == 0 || !free_lengths(j)) return PLAIT_OK;
    plait_error refusal = j->env->error;
    pl_label names = {""};
    PL_TRY(pl_error_recover(j->env));
    for (int i = 0; i < j->pending_count; i++) {
        pl_label_printf(&names, "%s'%s'",
                        i == 0                     ? ""
                        : i + 1 < j->pending_count ? ", "
                                                   : " and ",
                        j->pending[i]->name);
        if (!pl_failed(j->env)) free_batch(j, j->pending[i], false);
    }
    if (pl_failed(j->env) && pl_error_is_recoverable(j->env) && !j->frozen[0].may_be_batch)
        j->env->error = refusal;
    return pl_error_prefix(j->env, "cannot free %s", names.text);
}

/* Analysing refuses a fixed size that no input has. */
static void check_options(job *j) {
    pl_analysis_options options = other_sizes(j);
    pl_model *typed;
    if (options.fixed_count > 0 && !pl_analyse(j->env, j->model, &options, &typed))
        pl_model_release(typed);
}

plait_status pl_free_sizes(pl_env *env, pl_model **model, pl_wanted_size *sizes, int count,
                           const pl_analysis_options *options) {
    job j = {env, *model, options, .count = count, .sizes = sizes};
    j.others = pl_alloc(env, (size_t)options->fixed_count + 1, sizeof *j.others);
    j.pending = pl_alloc(env, (size_t)count, sizeof(pl_wanted_size *));
    j.frozen = pl_alloc(env, (size_t)count, sizeof *j.frozen);
    if (!pl_failed(env)) check_options(&j);
    for (int i = 0; i < count && !pl_failed(env); i++)
        if (free_or_postpone(&j, &sizes[i]))
            pl_error_prefix(env, "cannot free '%s'", sizes[i].name);
    if (!pl_failed(env)) free_pending(&j);
    pl_free(j.others);
    pl_free(j.pending);
    pl_free(j.frozen);
    *model = j.model;
    return pl_status(env);
}
