/* plait_model_fix(), and what it says of its result. */
#include "api/boundary.h"
#include "api/shapes.h"
#include "base/memory.h"
#include "ir/edit.h"
#include "passes/check.h"
#include "passes/verify.h"
#include "tools/fix_sizes.h"

#include <string.h>

static plait_status find_axis(pl_env *env, const pl_model *model, const plait_dynamic_axis *wanted,
                              pl_input_axis *out_axis) {
    plait_error error;
    if (!wanted->input || !wanted->name || !*wanted->name)
        return pl_fail(env, PLAIT_INVALID_ARGUMENT, "a dynamic axis needs an input and a name");
    if (plait_model_find_input((const plait_model *)model, wanted->input, &out_axis->input, &error))
        return pl_fail(env, error.status, "%s", error.message);
    const pl_declared *declared = model->graph->inputs[out_axis->input]->declared;
    int rank = declared && declared->kind == PL_TYPE_TENSOR ? declared->rank : 0;
    if (wanted->axis < -rank || wanted->axis >= rank || rank < 0)
        return pl_fail(env, PLAIT_INVALID_DATA, "input '%s' is %s, which has no axis %d",
                       wanted->input, pl_declared_label(declared).text, wanted->axis);
    out_axis->axis = wanted->axis < 0 ? wanted->axis + rank : wanted->axis;
    return PLAIT_OK;
}

/* The axes that a call names, gathered into one size for each name. */
typedef struct request {
    int count;
    pl_wanted_size *sizes;
    pl_input_axis *axes;
} request;

static int find_size(const request *r, const char *name) {
    int index = 0;
    while (index < r->count && strcmp(r->sizes[index].name, name) != 0)
        index++;
    return index;
}

static plait_status read_request(pl_env *env, const pl_model *model,
                                 const plait_dynamic_axis *wanted, size_t count, request *r) {
    if (count == 0) return pl_fail(env, PLAIT_INVALID_ARGUMENT, "no axis is named to be freed");
    r->sizes = pl_alloc_zeroed(env, count, sizeof *r->sizes);
    r->axes = pl_alloc(env, count, 2 * sizeof *r->axes);
    PL_TRY(pl_status(env));
    pl_input_axis *found = r->axes + count, *next = r->axes;
    for (size_t i = 0; i < count; i++)
        PL_TRY(find_axis(env, model, &wanted[i], &found[i]));
    for (size_t first = 0; first < count; first++) {
        if (find_size(r, wanted[first].name) < r->count) continue;
        pl_wanted_size *size = &r->sizes[r->count++];
        *size = (pl_wanted_size){wanted[first].name, .axes = next};
        for (size_t i = first; i < count; i++) {
            if (strcmp(wanted[i].name, size->name) == 0)
                next[size->axis_count++] = found[i];
            else if (found[i].input == found[first].input && found[i].axis == found[first].axis)
                return pl_fail(env, PLAIT_INVALID_DATA,
                               "axis %d of input '%s' cannot be both '%s' and '%s'", found[i].axis,
                               wanted[i].input, size->name, wanted[i].name);
        }
        next += size->axis_count;
    }
    return PLAIT_OK;
}

/* Whether a condition limits a freed size, beyond asking that it is large enough. */
static bool limits_freed_size(const request *r, const pl_requirement *requirement) {
    for (int i = 0; i < requirement->fails_at.count; i++) {
        int index = find_size(r, requirement->fails_at.sizes[i].name);
        if (index < r->count && r->sizes[index].shown.evidence != PLAIT_EVIDENCE_RENAMED)
            return !strstr(requirement->condition, ">=") || strchr(requirement->condition, '%');
    }
    return false;
}

static void warn_of_idle_options(pl_env *env, const request *r, const pl_analysis_options *options,
                                 pl_model *model) {
    for (int i = 0; i < r->count; i++) {
        const pl_wanted_size *size = &r->sizes[i];
        const pl_fixed_size *fixed =
            pl_find_fixed_size(options->fixed, options->fixed_count, size->name);
        if (fixed && fixed->size != size->shown.frozen_size)
            pl_model_warn(env, model, "'%s' is being freed, so it is not held at %lld", size->name,
                          (long long)fixed->size);
    }
}

static plait_status declare_shapes(pl_env *env, const pl_model *freed, const request *r,
                                   const pl_analysis_options *options, pl_model **out_model) {
    pl_report report = {0};
    if (!pl_check(env, freed, &(pl_analysis_options){options->defaults_are_constant}, &report) &&
        !pl_report_annotate(env, &report, out_model))
        for (int i = 0; i < report.requirements.count; i++)
            if (limits_freed_size(r, &report.requirements.items[i]))
                pl_model_warn(env, *out_model, "the repaired model requires %s",
                              report.requirements.items[i].condition);
    pl_report_free(&report);
    if (!pl_failed(env)) warn_of_idle_options(env, r, options, *out_model);
    return pl_failed(env) ? pl_status(env) : pl_verify_writable(env, *out_model);
}

plait_status plait_model_fix_verified(const plait_model *model, const plait_dynamic_axis *axes,
                                      size_t axis_count, const plait_shape_options *options,
                                      plait_model **out_model, plait_verification *out_shown,
                                      plait_error *error) {
    pl_env env;
    pl_model *freed = pl_model_retain(pl_begin_with_model(&env, model)), *annotated = NULL;
    pl_analysis_options analysis = pl_read_shape_options(&env, freed, options);
    request r = {0};
    if (!pl_failed(&env) && !read_request(&env, freed, axes, axis_count, &r) &&
        !pl_free_sizes(&env, &freed, r.sizes, r.count, &analysis) &&
        !declare_shapes(&env, freed, &r, &analysis, &annotated))
        for (size_t i = 0; out_shown && i < axis_count; i++)
            out_shown[i] = r.sizes[find_size(&r, axes[i].name)].shown;
    pl_free(r.sizes);
    pl_free(r.axes);
    pl_model_release(freed);
    pl_free((void *)analysis.fixed);
    return pl_finish_model(&env, annotated, out_model, error);
}

plait_status plait_model_fix(const plait_model *model, const plait_dynamic_axis *axes,
                             size_t axis_count, const plait_shape_options *options,
                             plait_model **out_model, plait_error *error) {
    return plait_model_fix_verified(model, axes, axis_count, options, out_model, NULL, error);
}

const char *plait_evidence_name(plait_evidence evidence) {
    static const char *const names[] = {
        [PLAIT_EVIDENCE_RENAMED] = "renamed", [PLAIT_EVIDENCE_SHAPES] = "shapes",
        [PLAIT_EVIDENCE_CROP] = "crop",       [PLAIT_EVIDENCE_PREFIX] = "prefix",
        [PLAIT_EVIDENCE_PADDING] = "padding", [PLAIT_EVIDENCE_SAMPLES] = "samples"};
    return (unsigned)evidence < PL_COUNT(names) ? names[evidence] : NULL;
}
