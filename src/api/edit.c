/* Simplifying and cutting. */
#include "plait/edit.h"

#include "api/boundary.h"
#include "api/shapes.h"
#include "base/json.h"
#include "base/memory.h"
#include "passes/census.h"
#include "passes/cut.h"
#include "passes/simplify.h"

static void write_pair(pl_text *json, const char *key, int64_t before, int64_t after) {
    pl_json_open(pl_json_key(json, key), '[');
    pl_json_int(json, before);
    pl_json_int(json, after);
    pl_json_close(json, ']');
}

static int64_t count_of(const pl_census *census, const char *name) {
    const pl_census_entry *tally = pl_map_get(&census->by_name, name);
    return tally ? tally->count : 0;
}

static void write_counts(pl_text *json, const pl_census *before, const pl_census *after) {
    write_pair(json, "nodes", before->nodes, after->nodes);
    write_pair(json, "weight_bytes", before->bytes, after->bytes);
    pl_json_open(pl_json_key(json, "operators"), '{');
    for (size_t i = 0; i < before->tally_count; i++) {
        const pl_census_entry *old = before->tallies[i];
        int64_t count = count_of(after, old->name);
        if (count != old->count) write_pair(json, old->name, old->count, count);
    }
    for (size_t i = 0; i < after->tally_count; i++) {
        const pl_census_entry *added = after->tallies[i];
        if (count_of(before, added->name) == 0) write_pair(json, added->name, 0, added->count);
    }
    pl_json_close(json, '}');
}

static void write_changes(pl_text *json, const pl_model *source, const pl_model *result,
                          pl_folded folded) {
    pl_census before = {0}, after = {0};
    pl_json_open(json, '{');
    write_pair(json, "opset", pl_model_opset(source, ""), pl_model_opset(result, ""));
    if (!pl_take_census(json->env, source, &before) && !pl_take_census(json->env, result, &after))
        write_counts(json, &before, &after);
    pl_json_open(pl_json_key(json, "folded"), '{');
    pl_json_int(pl_json_key(json, "BatchNormalization"), folded.batch_norms);
    pl_json_int(pl_json_key(json, "Pad"), folded.pads);
    pl_json_close(json, '}');
    pl_json_close(json, '}');
    pl_census_free(&before);
    pl_census_free(&after);
}

plait_status plait_model_simplify_for(const plait_model *model, int opset,
                                      const plait_shape_options *options, plait_model **out_model,
                                      char **out_changes, plait_error *error) {
    pl_env env;
    const pl_model *source = pl_begin_with_model(&env, model);
    pl_analysis_options analysis = pl_read_shape_options(&env, source, options);
    pl_model *simplified = NULL;
    pl_folded folded = {0};
    pl_text changes = {.env = &env};
    if (!pl_failed(&env)) pl_simplify(&env, source, &analysis, opset, &simplified, &folded);
    if (simplified && out_changes) write_changes(&changes, source, simplified, folded);
    if (out_changes) pl_finish_text(&changes, out_changes, NULL);
    pl_free((void *)analysis.fixed);
    return pl_finish_model(&env, simplified, out_model, error);
}

plait_status plait_model_simplify(const plait_model *model, const plait_shape_options *options,
                                  plait_model **out_model, plait_error *error) {
    return plait_model_simplify_for(model, 0, options, out_model, NULL, error);
}

plait_status plait_model_cut(const plait_model *model, const char *const *from, size_t from_count,
                             const char *const *to, size_t to_count,
                             const plait_shape_options *options, plait_model **out_model,
                             plait_error *error) {
    pl_env env;
    const pl_model *source = pl_begin_with_model(&env, model);
    pl_analysis_options analysis = pl_read_shape_options(&env, source, options);
    pl_model *part = NULL;
    if (!pl_failed(&env))
        pl_cut(&env, source, (pl_value_names){from, from_count}, (pl_value_names){to, to_count},
               &analysis, &part);
    pl_free((void *)analysis.fixed);
    return pl_finish_model(&env, part, out_model, error);
}
