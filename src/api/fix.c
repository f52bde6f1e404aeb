/* plait_model_fix(): one repair for each name, each verified before the next. */
#include "passes/fix.h"

#include "api/boundary.h"
#include "api/shapes.h"
#include "base/memory.h"
#include "ir/edit.h"
#include "passes/check.h"
#include "passes/verify.h"
#include "tools/fix_trial.h"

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

/* Replaces `*model` by one in which the size called `name` is free. */
static plait_status free_size(pl_env *env, pl_model **model, const char *name,
                              const pl_input_axis *axes, int count,
                              const pl_analysis_options *options) {
    pl_repair repair;
    if (pl_free_axis(env, *model, name, axes, count, &repair) == PLAIT_OK &&
        pl_try_repair(env, &repair, name, options) == PLAIT_OK) {
        pl_model_release(*model);
        *model = pl_model_retain(repair.freed);
    }
    pl_repair_free(&repair);
    return pl_error_prefix(env, "cannot free '%s'", name);
}

static plait_status free_sizes(pl_env *env, pl_model **model, const plait_dynamic_axis *wanted,
                               size_t count, const pl_analysis_options *options) {
    pl_input_axis *found = pl_alloc(env, count, 2 * sizeof *found);
    for (size_t i = 0; i < count && !pl_failed(env); i++)
        find_axis(env, *model, &wanted[i], &found[i]);
    for (size_t first = 0; first < count && !pl_failed(env); first++) {
        pl_input_axis *group = found + count;
        int size = 0;
        bool is_done = false;
        for (size_t i = 0; i < count; i++) {
            if (strcmp(wanted[i].name, wanted[first].name) != 0) continue;
            is_done |= i < first;
            group[size++] = found[i];
        }
        if (!is_done) free_size(env, model, wanted[first].name, group, size, options);
    }
    pl_free(found);
    return pl_status(env);
}

plait_status plait_model_fix(const plait_model *model, const plait_dynamic_axis *axes,
                             size_t axis_count, const plait_shape_options *options,
                             plait_model **out_model, plait_error *error) {
    pl_env env;
    pl_model *freed = pl_model_retain(pl_begin_with_model(&env, model)), *annotated = NULL;
    pl_analysis_options analysis = pl_read_shape_options(&env, freed, options);
    pl_report report = {0};
    if (axis_count == 0) pl_fail(&env, PLAIT_INVALID_ARGUMENT, "no axis is named to be freed");
    if (!pl_failed(&env) && free_sizes(&env, &freed, axes, axis_count, &analysis) == PLAIT_OK &&
        pl_check(&env, freed, &(pl_analysis_options){analysis.defaults_are_constant}, &report) ==
            PLAIT_OK)
        pl_report_annotate(&env, &report, &annotated);
    if (annotated) pl_verify_writable(&env, annotated);
    pl_report_free(&report);
    pl_model_release(freed);
    pl_free((void *)analysis.fixed);
    return pl_finish_model(&env, annotated, out_model, error);
}
