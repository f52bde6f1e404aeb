/* Adding adapters into the weights that they stand beside. */
#include "passes/adapters.h"

#include "base/memory.h"
#include "ops/core/formula.h"
#include "passes/adapters/products.h"
#include "passes/adapters/sites.h"
#include "passes/adapters/splice.h"
#include "passes/clean.h"

/* A layer's merged weights, which its other calls take too. */
typedef struct merged {
    pl_edge *weights;
    pl_edge *stored; /* The initializer whose place they take, if the product read that itself. */
} merged;

typedef struct merger {
    pl_env *env;
    merged *layers; /* By the id of A, twice: for weights that are transposed, and that are not. */
    int decoded_count;
} merger;

static pl_edge *emit_sum(pl_builder *b, const pl_product_match *m, const pl_lora_site *site) {
    pl_edge *base = pl_emit_weights(b, m), *down = pl_emit_tensor(b, site->a->initializer);
    pl_edge *change =
        pl_matmul(b, pl_scale(b, down, site->scale), pl_emit_tensor(b, site->b->initializer));
    if (!pl_failed(b->env) && !pl_type_same_shape(&base->type, &change->type))
        return pl_emit_fail(b, PLAIT_INVALID_MODEL, "it does not fit its layer");
    pl_edge *sum = pl_cast_like(b, pl_add(b, pl_cast_like(b, base, change), change), base);
    return m->is_n_by_k ? pl_swap_last_axes(b, sum) : sum;
}

static plait_status evaluate(pl_env *env, pl_model *scratch, pl_tensor *out_tensor) {
    PL_TRY(pl_remove_dead(env, scratch));
    PL_TRY(pl_fold_constants(env, scratch, SIZE_MAX));
    const pl_tensor *sum = pl_constant(pl_graph_output(scratch->graph, 0));
    if (!sum) return pl_fail(env, PLAIT_INVALID_MODEL, "its layer's weights cannot be computed");
    return pl_tensor_clone(env, NULL, sum, out_tensor);
}

static pl_edge *store_sum(const pl_splicer *at, const pl_product_match *m,
                          const pl_lora_site *site) {
    pl_model *scratch = NULL;
    pl_builder b;
    pl_tensor sum = {0};
    if (pl_begin_scratch(at->env, &scratch, &b) == PLAIT_OK)
        pl_add_result(&b, emit_sum(&b, m, site));
    if (!pl_failed(at->env)) evaluate(at->env, scratch, &sum);
    pl_model_release(scratch);
    pl_edge *weights = pl_splice_tensor(at, m->is_n_by_k ? ".merged.weight" : ".merged", &sum);
    pl_tensor_release(&sum);
    return weights;
}

static void replace_product(const pl_splicer *at, const pl_product_match *m, pl_edge *weights) {
    pl_edge *y = pl_splice(at, "MatMul", PL_EDGES(m->x, weights), PL_NO_ATTRS);
    if (!y) return;
    if (*m->node->name) y->producer->name = m->node->name;
    y->producer->extras = m->node->extras;
    if (m->bias && !(y = pl_splice_arithmetic(at, "Add", y, m->bias))) return;
    pl_edge_swap_producers(m->y, y);
}

static plait_status merge_site(merger *self, const pl_lora_site *site, const char *layer) {
    pl_node *user = pl_sole_user(site->is_within ? site->sum->outputs[0] : pl_input(site->sum, 0));
    const pl_edge *base = pl_detach_lora(site);
    pl_product_match m;
    if (!user || !pl_match_product(site->is_within ? user : base->producer, &m) ||
        (m.is_hidden && !site->is_within))
        return pl_fail(self->env, PLAIT_UNSUPPORTED,
                       "its layer has been rewritten since it was added");
    pl_splicer at = {self->env, m.y->graph, m.y->producer, layer};
    pl_edge *old = pl_input(m.node, 1);
    merged *made = &self->layers[2 * site->a->id + m.is_n_by_k];
    if (!made->weights) {
        plait_dtype dtype = pl_stored_tensor(pl_formula_root(old))->dtype;
        self->decoded_count += !pl_dtype_is_float(dtype) || pl_dtype_bits(dtype) < 16;
        *made = (merged){store_sum(&at, &m, site),
                         m.form == PL_WEIGHTS_FLOAT && old->initializer ? old : NULL};
    }
    PL_TRY(pl_status(self->env));
    if (m.form == PL_WEIGHTS_FLOAT) return pl_node_set_input(self->env, m.node, 1, made->weights);
    replace_product(&at, &m, made->weights);
    return pl_status(self->env);
}

/* Where nothing else reads the old weights, the new ones take their name. */
static plait_status succeed(pl_env *env, const merged *made) {
    pl_edge *old = made->stored;
    if (!old || old->uses || !*old->name || old->graph->owner) return PLAIT_OK;
    made->weights->name = old->name;
    made->weights->declared = old->declared;
    made->weights->extras = old->extras;
    old->name = "";
    return pl_edge_is_input(old) ? pl_graph_demote_input(env, old) : PLAIT_OK;
}

static plait_status merge_all(merger *self, pl_model *model, const pl_lora_sites *sites) {
    pl_env *env = self->env;
    size_t count = 2 * (size_t)model->edge_count;
    if (sites->count == 0) return pl_fail(env, PLAIT_INVALID_DATA, "the model has no adapters");
    if (!(self->layers = pl_alloc_zeroed(env, count, sizeof *self->layers))) return pl_status(env);
    for (int i = 0; i < sites->count; i++) {
        pl_label layer = pl_lora_layer(&sites->items[i]);
        if (merge_site(self, &sites->items[i], layer.text))
            return pl_error_prefix(env, "merging the adapter of '%s'", layer.text);
    }
    for (size_t i = 0; i < count; i++)
        PL_TRY(succeed(env, &self->layers[i]));
    pl_graph_remove_dead(model->graph);
    if (self->decoded_count == 0) return PLAIT_OK;
    return pl_model_warn(env, model,
                         "merging has turned the compressed weights of %d layer%s into floats, "
                         "since rounding them again would lose much of what the adapters learnt",
                         self->decoded_count, self->decoded_count == 1 ? "" : "s");
}

plait_status pl_merge_lora(pl_env *env, pl_model *model) {
    pl_lora_sites sites = {0};
    merger self = {env};
    if (pl_list_sites(env, model, &sites) == PLAIT_OK) merge_all(&self, model, &sites);
    pl_free(self.layers);
    pl_free(sites.items);
    return pl_status(env);
}
