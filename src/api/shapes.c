#include "api/shapes.h"

#include "api/boundary.h"
#include "base/json.h"
#include "base/memory.h"
#include "shape/symbols.h"

pl_analysis_options pl_read_shape_options(pl_env *env, const pl_model *model,
                                          const plait_shape_options *given) {
    plait_shape_options options;
    if (pl_read_options(env, given, &options, sizeof options)) return (pl_analysis_options){0};
    pl_env_watch(env, &options.interrupt);
    return (pl_analysis_options){
        /* Before IR version 4, every weight had to be listed as an input. */
        .defaults_are_constant = model->info.ir_version < 4,
        .fixed_count = (int)options.fixed_size_count,
        .fixed = pl_read_sizes(env, options.fixed_sizes, options.fixed_size_count),
    };
}

void pl_json_size(pl_text *json, pl_dim size) {
    if (pl_dim_is_concrete(size)) {
        pl_json_int(json, size.n);
        return;
    }
    pl_text formula = {.env = json->env};
    pl_dim_print(&formula, size);
    pl_json_string(json, formula.data);
    pl_free(formula.data);
}
