#include "api/builder.h"

#include "api/boundary.h"
#include "base/memory.h"
#include "base/value_ops.h"
#include "ir/edit.h"
#include "ops/core/schema.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

static bool works(const plait_builder *b) {
    return b && !pl_failed(&b->env);
}

plait_builder *plait_builder_create(plait_context *context, int opset) {
    pl_env env;
    pl_env_init(&env, context);
    plait_builder *b = pl_alloc_zeroed(&env, 1, sizeof *b);
    if (!b) return NULL;
    pl_env_init(&b->env, context);
    if (pl_model_create(&b->env, &b->model) != PLAIT_OK) return b;
    if (opset == 0) opset = PL_WRITTEN_OPSET;
    b->graph = b->model->graph;
    b->graph->name = "main";
    b->model->info.ir_version = pl_oldest_ir_version(opset);
    b->model->info.producer_name = "plait";
    b->model->info.producer_version = plait_version();
    plait_builder_import(b, "", opset);
    return b;
}

void pl_builder_discard(plait_builder *builder) {
    if (!builder) return;
    pl_map_free(&builder->values);
    pl_model_release(builder->model);
    pl_free(builder);
}

void plait_builder_import(plait_builder *builder, const char *domain, int version) {
    if (!works(builder)) return;
    if (version < 1)
        pl_fail(&builder->env, PLAIT_INVALID_ARGUMENT, "there is no opset %d", version);
    else
        pl_model_set_opset(&builder->env, builder->model, domain, version);
}

/* The value of that name if it is in scope. A node's subgraphs cannot see its outputs. */
static pl_edge *visible(const plait_builder *b, const char *name) {
    pl_edge *edge = pl_map_get(&b->values, name);
    for (const pl_graph *graph = b->graph; edge && graph != edge->graph;
         graph = graph->owner->graph)
        if (!graph->owner || graph->owner == edge->producer) return NULL;
    return edge;
}

static pl_edge *look_up(plait_builder *b, const char *name) {
    pl_edge *edge = visible(b, name);
    if (!edge) pl_fail(&b->env, PLAIT_INVALID_MODEL, "'%s' is used before it is defined", name);
    return edge;
}

/* Puts a new value, which is NULL after a failure, in scope. */
static void define(plait_builder *b, pl_edge *edge) {
    if (!edge) return;
    const pl_edge *other = pl_map_get(&b->values, edge->name);
    if (!*edge->name)
        pl_fail(&b->env, PLAIT_INVALID_MODEL, "a value needs a name");
    else if (other && pl_graph_contains(other->graph, b->graph))
        pl_fail(&b->env, PLAIT_INVALID_MODEL, "'%s' is defined twice", edge->name);
    else
        pl_map_put(&b->env, &b->values, edge->name, edge);
}

static pl_declared_dim parse_size(plait_builder *b, const char *text, size_t length) {
    while (length > 0 && text[length - 1] == ' ')
        length--;
    if (length == 1 && text[0] == '?') return (pl_declared_dim){-1};
    if (length > 0 && text[0] != '-' && !isdigit((unsigned char)text[0]))
        return (pl_declared_dim){-1, pl_arena_text(&b->env, &b->model->arena, text, length)};
    char *end;
    errno = 0;
    int64_t size = strtoll(text, &end, 10);
    if (length == 0 || end != text + length || errno || size < 0)
        pl_fail(&b->env, PLAIT_INVALID_ARGUMENT, "'%.*s' is not a size, a name or ?", (int)length,
                text);
    return (pl_declared_dim){size};
}

static plait_status parse_shape(plait_builder *b, const char *shape, pl_declared *declared) {
    pl_declared_dim dims[PLAIT_MAX_RANK];
    declared->rank = 0;
    for (bool more = *shape; more; shape += more) {
        if (declared->rank == PLAIT_MAX_RANK)
            return pl_fail(&b->env, PLAIT_LIMIT_EXCEEDED, "the rank passes %d", PLAIT_MAX_RANK);
        shape += strspn(shape, " ");
        size_t length = strcspn(shape, ",");
        dims[declared->rank++] = parse_size(b, shape, length);
        shape += length;
        more = *shape == ',';
    }
    declared->dims =
        pl_arena_copy(&b->env, &b->model->arena, dims, (size_t)declared->rank, sizeof *dims);
    return pl_status(&b->env);
}

void plait_builder_input(plait_builder *builder, const char *name, plait_dtype dtype,
                         const char *shape) {
    if (!works(builder)) return;
    pl_env *env = &builder->env;
    pl_declared declared = {.kind = PL_TYPE_TENSOR, .dtype = dtype, .rank = PL_UNKNOWN_RANK};
    if (!pl_require_dtype(env, dtype) && shape) parse_shape(builder, shape, &declared);
    if (pl_error_prefix(env, "input '%s'", name)) return;
    pl_edge *input = pl_graph_add_input(env, builder->graph, name);
    if (input)
        input->declared = pl_arena_copy(env, &builder->model->arena, &declared, 1, sizeof declared);
    define(builder, input);
}

void plait_builder_constant(plait_builder *builder, const char *name, plait_dtype dtype, int rank,
                            const int64_t *dims, const void *data) {
    if (!works(builder)) return;
    pl_env *env = &builder->env;
    plait_value *value;
    plait_tensor_create(env->context, dtype, rank, dims, data, &value, &env->error);
    if (pl_error_prefix(env, "constant '%s'", name)) return;
    define(builder, pl_graph_add_initializer(env, builder->graph, name, &value->tensor));
    plait_value_release(value);
}

static pl_node *create_node(plait_builder *b, const char *op) {
    const char *colon = strrchr(op, ':');
    const char *domain =
        pl_arena_text(&b->env, &b->model->arena, op, colon ? (size_t)(colon - op) : 0);
    if (!domain) return NULL;
    if (strcmp(domain, "ai.onnx") == 0) domain = "";
    if (strcmp(domain, PL_FUSED_DOMAIN) == 0)
        pl_fail(&b->env, PLAIT_INVALID_MODEL, "the domain %s is private", domain);
    if (!pl_model_opset(b->model, domain))
        plait_builder_import(b, domain, (int)pl_max(pl_domain_newest(domain), 1));
    return pl_node_create(&b->env, b->graph, NULL, domain, colon ? colon + 1 : op,
                          pl_model_opset(b->model, domain));
}

void plait_builder_node(plait_builder *builder, const char *op, const char *const *inputs,
                        const char *const *outputs) {
    if (!works(builder)) return;
    pl_env *env = &builder->env;
    pl_node *node = create_node(builder, op);
    for (int i = 0; works(builder) && inputs && inputs[i]; i++)
        pl_node_set_input(env, node, i, *inputs[i] ? look_up(builder, inputs[i]) : NULL);
    for (int i = 0; works(builder) && outputs[i]; i++) {
        if (*outputs[i])
            define(builder, pl_node_add_output(env, node, outputs[i]));
        else
            pl_node_skip_output(env, node);
    }
    pl_error_prefix(env, "%s", op);
}

static void set(plait_builder *b, pl_attr attr) {
    if (!works(b)) return;
    if (b->graph->last)
        pl_node_set_attr(&b->env, b->graph->last, attr);
    else
        pl_fail(&b->env, PLAIT_INVALID_ARGUMENT, "attribute '%s' comes before any node", attr.name);
}

void plait_builder_set_int(plait_builder *builder, const char *name, int64_t value) {
    set(builder, pl_int_attr(name, value));
}

void plait_builder_set_float(plait_builder *builder, const char *name, float value) {
    set(builder, pl_float_attr(name, value));
}

void plait_builder_set_string(plait_builder *builder, const char *name, const char *value) {
    set(builder, pl_string_attr(name, value));
}

void plait_builder_set_ints(plait_builder *builder, const char *name, const int64_t *values,
                            size_t count) {
    set(builder, pl_ints_attr(name, values, (int64_t)count));
}

void plait_builder_set_floats(plait_builder *builder, const char *name, const float *values,
                              size_t count) {
    set(builder, pl_floats_attr(name, values, (int64_t)count));
}

void plait_builder_set_strings(plait_builder *builder, const char *name, const plait_string *values,
                               size_t count) {
    set(builder, (pl_attr){name, PL_ATTR_STRINGS, .count = (int64_t)count, .strings = values});
}

void plait_builder_set_tensor(plait_builder *builder, const char *name, const plait_value *value) {
    if (!works(builder) || pl_require_host(&builder->env, value)) return;
    if (value->kind != PLAIT_TENSOR)
        pl_fail(&builder->env, PLAIT_INVALID_ARGUMENT, "attribute '%s' is not a tensor", name);
    /* Without a buffer it counts as borrowed, and is copied. */
    pl_tensor borrowed = value->tensor;
    borrowed.buffer = NULL;
    set(builder, pl_tensor_attr(name, &borrowed));
}

void plait_builder_begin_graph(plait_builder *builder, const char *name) {
    if (!works(builder)) return;
    int depth = 1;
    for (const pl_graph *graph = builder->graph; graph->owner; graph = graph->owner->graph)
        depth++;
    if (depth >= PL_MAX_NESTING)
        pl_fail(&builder->env, PLAIT_LIMIT_EXCEEDED, "graphs are nested %d deep", PL_MAX_NESTING);
    pl_graph *inner = pl_graph_create(&builder->env, builder->model, name);
    set(builder, pl_graph_attr(name, &inner));
    if (works(builder)) builder->graph = inner;
}

void plait_builder_end_graph(plait_builder *builder) {
    if (!works(builder)) return;
    if (builder->graph->owner)
        builder->graph = builder->graph->owner->graph;
    else
        pl_fail(&builder->env, PLAIT_INVALID_ARGUMENT, "a graph is ended that was not begun");
}

void plait_builder_output(plait_builder *builder, const char *name) {
    pl_edge *edge = works(builder) ? look_up(builder, name) : NULL;
    if (edge) pl_graph_add_output(&builder->env, builder->graph, edge, name);
}

static plait_status declare_outputs(pl_env *env, pl_model *model) {
    pl_model *typed;
    if (pl_analyse_at(env, model, NULL, 0, &typed) != PLAIT_OK)
        return pl_status(env) == PLAIT_UNSUPPORTED ? pl_error_recover(env) : pl_status(env);
    for (int i = 0; i < pl_graph_output_count(model->graph); i++)
        model->graph->ports[i].declared =
            pl_declare(env, &model->arena, &pl_graph_output(typed->graph, i)->type);
    pl_model_release(typed);
    return pl_status(env);
}

plait_status plait_builder_finish(plait_builder *builder, plait_model **out_model,
                                  plait_error *error) {
    pl_env env;
    pl_env_init(&env, NULL);
    if (builder)
        env = builder->env;
    else
        pl_fail(&env, PLAIT_OUT_OF_MEMORY, "out of memory");
    if (works(builder) && builder->graph->owner)
        pl_fail(&env, PLAIT_INVALID_ARGUMENT, "the graph '%s' is not ended", builder->graph->name);
    pl_model *model = pl_failed(&env) ? NULL : pl_model_retain(builder->model);
    pl_builder_discard(builder);
    if (model) declare_outputs(&env, model);
    return pl_finish_model(&env, model, out_model, error);
}
