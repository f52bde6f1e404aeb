#include "passes/adapters/sites.h"

#include "base/memory.h"
#include "ir/edit.h"
#include "passes/autodiff/weights.h"
#include "passes/match.h"

#include <string.h>

/* Names */

bool pl_name_ends_in(const char *name, const char *ending) {
    size_t length = strlen(name), size = strlen(ending);
    return size <= length && strcmp(name + length - size, ending) == 0;
}

static bool is_stored_as(const pl_edge *edge, const char *ending) {
    return edge && edge->initializer && !edge->graph->owner && !pl_edge_is_input(edge) &&
           pl_dtype_is_float(edge->initializer->dtype) && pl_name_ends_in(edge->name, ending);
}

static bool is_matrix(const pl_edge *edge, const char *ending) {
    return is_stored_as(edge, ending) && edge->initializer->rank == 2 &&
           (edge->initializer->dtype == PLAIT_FLOAT32 || edge->initializer->dtype == PLAIT_FLOAT64);
}

bool pl_is_adapter_weight(const pl_edge *edge) {
    return is_matrix(edge, PL_LORA_A) || is_matrix(edge, PL_LORA_B);
}

bool pl_has_adapters(const pl_model *model) {
    for (int i = 0; i < model->graph->initializer_count; i++)
        if (pl_is_adapter_weight(model->graph->initializers[i])) return true;
    return false;
}

pl_new_head pl_find_new_head(const pl_model *model) {
    pl_new_head head = {0};
    for (int i = 0; i < model->graph->initializer_count; i++) {
        pl_edge *edge = model->graph->initializers[i];
        if (is_stored_as(edge, PL_HEAD_WEIGHT)) head.weight = edge;
        if (is_stored_as(edge, PL_HEAD_BIAS)) head.bias = edge;
    }
    return head.weight && head.bias ? head : (pl_new_head){0};
}

plait_status pl_find_default_weights(pl_env *env, const pl_model *typed, pl_edge_set *weights) {
    if (!pl_has_adapters(typed)) return pl_find_weights(env, typed, weights);
    for (int i = 0; i < typed->graph->initializer_count; i++)
        if (pl_is_adapter_weight(typed->graph->initializers[i]))
            pl_edge_set_add(env, weights, typed->graph->initializers[i]);
    pl_new_head head = pl_find_new_head(typed);
    pl_edge_set_add(env, weights, head.weight);
    pl_edge_set_add(env, weights, head.bias);
    return pl_status(env);
}

/* Sites */

static pl_edge *ahead_of(pl_edge *edge, const char *op_type) {
    return pl_made_by(edge, op_type) ? pl_input(edge->producer, 0) : edge;
}

static bool is_number(const pl_edge *edge) {
    return edge && edge->initializer && edge->initializer->rank == 0 &&
           pl_dtype_is_float(edge->initializer->dtype);
}

bool pl_match_lora(pl_node *node, pl_lora_site *out_site) {
    if (!pl_node_is(node, "Add") || !pl_input(node, 0) || !pl_output(node, 0)) return false;
    const pl_node *up =
        pl_made_by(ahead_of(ahead_of(pl_input(node, 1), "Cast"), "Transpose"), "MatMul");
    if (!up || !is_matrix(pl_input(up, 1), PL_LORA_B)) return false;
    pl_edge *low = pl_input(up, 0);
    const pl_node *scaling = pl_made_by(low, "Mul");
    if (scaling && !is_number(pl_input(scaling, 1))) return false;
    const pl_node *down = pl_made_by(low = ahead_of(low, "Mul"), "MatMul");
    *out_site = (pl_lora_site){node, down ? pl_input(down, 1) : low, pl_input(up, 1),
                               scaling ? pl_tensor_float(pl_input(scaling, 1)->initializer, 0) : 1,
                               .is_within = !down};
    if (!is_matrix(out_site->a, PL_LORA_A)) return false;
    const pl_tensor *a = out_site->a->initializer, *b = out_site->b->initializer;
    return a->dtype == b->dtype && a->dims[1] == b->dims[0];
}

pl_label pl_lora_layer(const pl_lora_site *site) {
    pl_label layer = {""};
    size_t size = strlen(site->a->name) - strlen(PL_LORA_A);
    pl_label_printf(&layer, "%.*s", (int)pl_min((int64_t)size, sizeof layer.text), site->a->name);
    return layer;
}

pl_edge *pl_detach_lora(const pl_lora_site *site) {
    pl_edge *base = pl_input(site->sum, 0), *sum = site->sum->outputs[0];
    bool gives_name_back = !site->is_within && base->producer && pl_sole_user(base) == site->sum;
    if (gives_name_back)
        pl_edge_swap_producers(sum, base);
    else
        pl_edge_replace(sum, base);
    pl_node_remove(site->sum);
    return gives_name_back ? sum : base;
}

typedef struct lister {
    pl_env *env;
    pl_lora_sites *sites;
} lister;

static plait_status list_graph(void *user, pl_graph *graph) {
    const lister *self = user;
    pl_lora_sites *sites = self->sites;
    pl_lora_site site;
    for (pl_node *node = graph->first; node; node = node->next) {
        if (!pl_match_lora(node, &site)) continue;
        PL_TRY(pl_reserve(self->env, &sites->items, &sites->capacity, (size_t)sites->count + 1,
                          sizeof site));
        sites->items[sites->count++] = site;
    }
    return PLAIT_OK;
}

plait_status pl_list_sites(pl_env *env, const pl_model *model, pl_lora_sites *sites) {
    return pl_visit_graphs(model->graph, list_graph, &(lister){env, sites});
}

plait_status pl_list_adapters(pl_env *env, const pl_model *model, pl_lora_sites *sites) {
    PL_TRY(pl_list_sites(env, model, sites));
    pl_edge_set seen = {0};
    int kept = 0;
    for (int i = 0; i < sites->count; i++) {
        pl_lora_site site = sites->items[i];
        if (!pl_edge_set_has(&seen, site.a) && !pl_edge_set_has(&seen, site.b))
            sites->items[kept++] = site;
        pl_edge_set_add(env, &seen, site.a);
        pl_edge_set_add(env, &seen, site.b);
    }
    sites->count = kept;
    pl_edge_set_free(&seen);
    return pl_status(env);
}
