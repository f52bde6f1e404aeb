#include "base/json.h"
#include "generate/generator.h"
#include "generate/source.h"

static void describe_inputs(pl_text *json, const pl_signature *signature) {
    pl_json_open(json, '{');
    for (const pl_model_feed *feed = signature->feeds; feed < signature->feeds + signature->count;
         feed++)
        if (feed->role != PL_ROLE_DEFAULT && feed->role != PL_ROLE_ROWS)
            pl_json_string(pl_json_key(json, feed->name), pl_role_name(feed->role));
    pl_json_close(json, '}');
}

/* What is swapped is made anew, which is a copy unless it is a state with no positions. */
static void describe_copies(pl_text *json, const pl_generator *g) {
    pl_json_open(json, '[');
    for (const pl_kept *kept = g->past.items; kept < g->past.items + g->past.count; kept++)
        if (g->stages[PL_DECODER].was_copied[kept->outputs[PL_DECODER]] ||
            (kept->renewal == PL_RENEW_BY_SWAPPING && kept->feed->axis >= 0))
            pl_json_string(json, kept->feed->name);
    pl_json_close(json, ']');
}

void pl_generator_describe(pl_text *json, const pl_generator *g) {
    pl_json_open(json, '{');
    describe_inputs(pl_json_key(json, "inputs"), &g->stages[PL_DECODER].signature);
    pl_json_bool(pl_json_key(json, "has_encoder"), pl_main_source(g->stages) != NULL);
    pl_json_int(pl_json_key(json, "chunk"), g->reach.goes_on_with_many ? g->chunk : 1);
    pl_json_int(pl_json_key(json, "cached"), g->past.length);
    pl_json_int(pl_json_key(json, "computed"), g->computed);
    pl_json_int(pl_json_key(json, "cache_bytes"), (int64_t)pl_past_bytes(&g->past));
    describe_copies(pl_json_key(json, "copied"), g);
    pl_json_close(json, '}');
}
