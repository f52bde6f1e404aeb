/* The model goes into the page as JSON, for the scripts beside this file. Values are listed once,
 * by their ids, to which the graphs refer. */
#include "viewer/page.h"

#include "base/json.h"
#include "base/memory.h"
#include "ops/core/op.h"
#include "passes/modules.h"

#include <string.h>

static const unsigned char page[] = {
#include "viewer_page.inc"
};
static const char model_mark[] = "@model@";

enum { MOST_LISTED = 16 };

/* What a value depends on. The viewer hides constants, and by default sizes too. */
typedef enum kind { CONSTANT, SIZE, DATA } kind;
static const char *const kind_names[] = {"constant", "size", "data"};

typedef struct writer {
    pl_text *json;
    const pl_report *report;
    pl_map inner; /* The typed values of subgraphs, by the address of their names. */
    struct {
        const pl_edge *edge;
        kind kind;
    } * values; /* By id. */
} writer;

/* Types. Two subgraphs may use one name, but a typed copy shares each name's text with its source.
 */

static void index_edges(writer *w, pl_edge *const *edges, int count) {
    for (int i = 0; i < count; i++)
        if (edges[i] && *edges[i]->name)
            pl_map_store(w->json->env, &w->inner, &edges[i]->name, sizeof(char *), edges[i]);
}

static void index_subgraphs(writer *w) {
    for (int i = 0; i < w->report->subgraph_count; i++) {
        const pl_graph *graph = w->report->subgraphs[i].graph;
        index_edges(w, graph->inputs, graph->input_count);
        index_edges(w, graph->initializers, graph->initializer_count);
        for (const pl_node *node = graph->first; node; node = node->next)
            index_edges(w, node->outputs, node->output_count);
    }
}

/* The type of a value of the source; NULL if none was inferred. */
static const pl_type *type_of(const writer *w, const pl_edge *edge) {
    if (!edge->graph->owner) return pl_report_type(w->report, edge->name);
    const pl_edge *typed = pl_map_find(&w->inner, &edge->name, sizeof(char *));
    return typed ? &typed->type : NULL;
}

/* Nodes */

static bool is_short_list(const writer *w, const pl_edge *edge) {
    const pl_type *type = edge ? type_of(w, edge) : NULL;
    int64_t count = type ? pl_type_count(type) : -1;
    return !edge || (count >= 0 && count <= PL_MAX_CONTENTS);
}

static kind kind_of(const writer *w, const pl_node *node) {
    unsigned flags = pl_op_of(node)->flags;
    if (flags & PL_OP_RANDOM || pl_node_subgraph(node, 0)) return DATA;
    kind found = CONSTANT;
    for (int i = 0; i < node->input_count; i++)
        if (pl_input(node, i) && w->values[pl_input(node, i)->id].kind > found)
            found = w->values[pl_input(node, i)->id].kind;
    if (found == DATA && flags & PL_OP_READS_SHAPE) found = SIZE;
    for (int i = 0; found == SIZE && i < node->output_count; i++)
        if (!is_short_list(w, node->outputs[i])) return DATA;
    return found;
}

static void write_id(pl_text *json, const pl_edge *edge) {
    if (edge)
        pl_json_int(json, edge->id);
    else
        pl_json_null(json);
}

static void write_ids(writer *w, const char *key, pl_edge *const *edges, int count) {
    pl_json_open(pl_json_key(w->json, key), '[');
    for (int i = 0; i < count; i++)
        write_id(w->json, edges[i]);
    pl_json_close(w->json, ']');
}

static void define(writer *w, pl_edge *const *edges, int count, kind of_all) {
    for (int i = 0; i < count; i++) {
        if (!edges[i]) continue;
        w->values[edges[i]->id].edge = edges[i];
        w->values[edges[i]->id].kind = edges[i]->initializer ? CONSTANT : of_all;
    }
}

static pl_label attribute_label(const pl_attr *attr) {
    pl_label label = {""};
    if (attr->kind == PL_ATTR_INT) pl_label_printf(&label, "%lld", (long long)attr->i);
    if (attr->kind == PL_ATTR_FLOAT) pl_label_printf(&label, "%g", (double)attr->f);
    if (attr->kind == PL_ATTR_STRING) pl_label_printf(&label, "%s", attr->s.data);
    if (attr->kind == PL_ATTR_TENSOR) return pl_tensor_label(attr->tensors);
    if (attr->kind == PL_ATTR_INTS && attr->count <= MOST_LISTED)
        return pl_ints_label(attr->ints, attr->count);
    if (!*label.text && attr->kind != PL_ATTR_STRING)
        pl_label_printf(&label, "a list of %lld", (long long)attr->count);
    return label;
}

static void write_attributes(pl_text *json, const pl_node *node) {
    pl_json_open(pl_json_key(json, "attributes"), '[');
    for (int i = 0; i < node->attr_count; i++) {
        if (pl_attr_graph_count(&node->attrs[i]) > 0) continue;
        pl_json_open(json, '[');
        pl_json_string(json, node->attrs[i].name);
        pl_json_string(json, attribute_label(&node->attrs[i]).text);
        pl_json_close(json, ']');
    }
    pl_json_close(json, ']');
}

static void write_graph(writer *w, const pl_graph *graph, const char *name);

static void write_subgraphs(writer *w, const pl_node *node) {
    pl_edges captures = {0};
    pl_node_captures(w->json->env, node, &captures);
    write_ids(w, "captures", captures.items, captures.count);
    pl_free(captures.items);
    pl_json_open(pl_json_key(w->json, "graphs"), '[');
    for (int i = 0; i < node->attr_count; i++)
        for (int64_t j = 0; j < pl_attr_graph_count(&node->attrs[i]); j++)
            write_graph(w, node->attrs[i].graphs[j], node->attrs[i].name);
    pl_json_close(w->json, ']');
}

static void write_node(writer *w, const pl_node *node) {
    pl_text *json = w->json;
    kind found = kind_of(w, node);
    define(w, node->outputs, node->output_count, found);
    pl_json_open(json, '{');
    pl_json_string(pl_json_key(json, "name"), pl_node_name(node));
    pl_json_string(pl_json_key(json, "op"), node->op_type);
    pl_json_string(pl_json_key(json, "kind"), kind_names[found]);
    pl_json_string(pl_json_key(json, "scope"), pl_module_of(node).text);
    pl_json_open(pl_json_key(json, "inputs"), '[');
    for (int i = 0; i < node->input_count; i++)
        write_id(json, pl_input(node, i));
    pl_json_close(json, ']');
    write_ids(w, "outputs", node->outputs, node->output_count);
    write_attributes(json, node);
    write_subgraphs(w, node);
    pl_json_close(json, '}');
}

/* Graphs and values */

static void write_graph(writer *w, const pl_graph *graph, const char *name) {
    pl_text *json = w->json;
    define(w, graph->inputs, graph->input_count, DATA);
    define(w, graph->initializers, graph->initializer_count, CONSTANT);
    pl_json_open(json, '{');
    pl_json_string(pl_json_key(json, "name"), name);
    write_ids(w, "inputs", graph->inputs, graph->input_count);
    pl_json_open(pl_json_key(json, "nodes"), '[');
    for (const pl_node *node = graph->first; node; node = node->next)
        write_node(w, node);
    pl_json_close(json, ']');
    pl_json_open(pl_json_key(json, "outputs"), '[');
    for (int i = 0; i < pl_graph_output_count(graph); i++) {
        pl_json_open(json, '{');
        pl_json_string(pl_json_key(json, "name"), graph->ports[i].name);
        write_id(pl_json_key(json, "value"), pl_graph_output(graph, i));
        pl_json_close(json, '}');
    }
    pl_json_close(json, ']');
    pl_json_close(json, '}');
}

static void write_value(writer *w, const pl_edge *edge, kind found) {
    const pl_type *type = type_of(w, edge);
    pl_json_open(w->json, '{');
    pl_json_string(pl_json_key(w->json, "name"), edge->name);
    pl_json_string(pl_json_key(w->json, "type"), type ? pl_type_label(type).text : "unknown");
    pl_json_string(pl_json_key(w->json, "kind"), kind_names[found]);
    pl_json_close(w->json, '}');
}

/* Where the model lay is nothing for whoever gets the page. */
static const char *title_of(const pl_model *model) {
    const char *path = model->info.path ? model->info.path : "", *slash = strrchr(path, '/');
    if (*path) return slash ? slash + 1 : path;
    return *model->graph->name ? model->graph->name : "model";
}

static void write_model(pl_text *json, const pl_report *report, const char *report_json) {
    const pl_model *model = report->source;
    writer w = {json, report};
    w.values = pl_alloc_zeroed(json->env, (size_t)model->edge_count, sizeof *w.values);
    if (!w.values) return;
    index_subgraphs(&w);
    pl_json_open(json, '{');
    pl_json_string(pl_json_key(json, "title"), title_of(model));
    pl_json_literal(pl_json_key(json, "report"), report_json);
    pl_json_key(json, "graph");
    write_graph(&w, model->graph, "");
    pl_json_open(pl_json_key(json, "values"), '[');
    for (int id = 0; id < model->edge_count; id++) {
        if (w.values[id].edge)
            write_value(&w, w.values[id].edge, w.values[id].kind);
        else
            pl_json_null(json);
    }
    pl_json_close(json, ']');
    pl_json_close(json, '}');
    pl_map_free(&w.inner);
    pl_free(w.values);
}

/* Only a "<" can end a script element or start a comment in it, and in JSON it stands in strings
 * alone, where it has an escape. */
static void append_for_script(pl_text *html, const char *json) {
    for (const char *bracket; (bracket = strchr(json, '<')); json = bracket + 1) {
        pl_text_append(html, json, (size_t)(bracket - json));
        pl_text_printf(html, "\\u003c");
    }
    pl_text_append(html, json, strlen(json));
}

void pl_write_page(pl_text *html, const pl_report *report, const char *report_json) {
    const char *head = (const char *)page, *mark = strstr(head, model_mark);
    const char *tail = mark + strlen(model_mark);
    pl_text json = {.env = html->env};
    write_model(&json, report, report_json);
    pl_text_append(html, head, (size_t)(mark - head));
    if (!pl_failed(html->env)) append_for_script(html, json.data);
    pl_text_append(html, tail, strlen(tail));
    pl_free(json.data);
}
