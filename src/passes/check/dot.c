/* Drawing a checked model for Graphviz: shapes on the edges, errors in red and warnings in orange.
 * Weights and constants are left out, but for those that a faulty node takes. */
#include "base/memory.h"
#include "passes/check.h"

typedef struct drawing {
    pl_text *text;
    const pl_report *report;
    pl_map errors, warnings; /* From a node's name to its finding. */
} drawing;

/* Appends text for a quoted label, in which "; " starts a new line. */
static void put_escaped(pl_text *text, const char *words) {
    for (const unsigned char *at = (const unsigned char *)words; *at; at++) {
        if (at[0] == ';' && at[1] == ' ') {
            pl_text_printf(text, "\\n");
            at++;
            continue;
        }
        if (*at == '"' || *at == '\\') pl_text_append(text, "\\", 1);
        bool is_c1 = at[0] == 0xc2 && at[1] >= 0x80 && at[1] < 0xa0; /* A C1 control code. */
        pl_text_append(text, is_c1 || *at < ' ' || *at == 0x7f ? (const void *)"?" : at, 1);
        at += is_c1;
    }
}

static void put_label(pl_text *text, const char *first, const char *second) {
    pl_text_printf(text, " [label=\"");
    put_escaped(text, first);
    if (*second) pl_text_printf(text, "\\n");
    put_escaped(text, second);
}

static bool is_constant(const pl_edge *edge) {
    return edge->producer ? pl_node_is(edge->producer, "Constant") : !pl_edge_is_input(edge);
}

static void draw_terminal(drawing *d, char kind, int id, const char *name, const char *shape) {
    pl_text_printf(d->text, "  %c%d", kind, id);
    put_label(d->text, name, "");
    pl_text_printf(d->text, "\", shape=%s];\n", shape);
}

static void draw_edge(drawing *d, const pl_edge *edge, char kind, int id, bool faulty) {
    bool from_node = edge->producer && !is_constant(edge);
    if (is_constant(edge)) draw_terminal(d, 'v', edge->id, edge->name, "note");
    pl_text_printf(d->text, "  %c%d -> %c%d", from_node ? 'n' : 'v',
                   from_node ? edge->producer->id : edge->id, kind, id);
    const pl_type *type = pl_report_type(d->report, edge->name);
    put_label(d->text, type ? pl_type_label(type).text : "unknown", "");
    pl_text_printf(d->text, "\"%s];\n", faulty ? ", color=red, fontcolor=red" : "");
}

static void draw_node(drawing *d, const pl_node *node) {
    const pl_finding *error = pl_map_get(&d->errors, pl_node_name(node));
    const pl_finding *finding = error ? error : pl_map_get(&d->warnings, pl_node_name(node));
    pl_text_printf(d->text, "  n%d", node->id);
    put_label(d->text, node->op_type, node->name);
    if (finding) {
        const char *colour = error ? "red" : "darkorange";
        pl_text_printf(d->text, "\\n");
        put_escaped(d->text, finding->message);
        pl_text_printf(d->text, "\", color=%s, fontcolor=%s, penwidth=2];\n", colour, colour);
    } else {
        pl_text_printf(d->text, "\"];\n");
    }
    pl_edges captures = {0};
    pl_node_captures(d->text->env, node, &captures);
    for (int i = 0; i < node->input_count + captures.count; i++) {
        const pl_edge *input =
            i < node->input_count ? pl_input(node, i) : captures.items[i - node->input_count];
        if (input && (error || !is_constant(input)))
            draw_edge(d, input, 'n', node->id, error != NULL);
    }
    pl_free(captures.items);
}

static void index_findings(pl_env *env, pl_map *map, const pl_findings *findings) {
    for (int i = findings->count - 1; i >= 0; i--) {
        pl_finding *finding = &findings->items[i];
        const char *drawn = finding->within ? finding->within : finding->node;
        if (*drawn) pl_map_put(env, map, drawn, finding);
    }
}

void pl_report_draw(pl_text *text, const pl_report *report) {
    const pl_graph *graph = report->source->graph;
    drawing d = {text, report};
    index_findings(text->env, &d.errors, &report->errors);
    index_findings(text->env, &d.warnings, &report->warnings);
    pl_text_printf(text, "digraph model {\n  node [shape=box, fontname=Helvetica];\n"
                         "  edge [fontname=Helvetica, fontsize=10];\n");
    for (int i = 0; i < graph->input_count; i++)
        draw_terminal(&d, 'v', graph->inputs[i]->id, graph->inputs[i]->name, "ellipse");
    for (const pl_node *node = graph->first; node; node = node->next)
        if (!pl_node_is(node, "Constant")) draw_node(&d, node);
    for (int i = 0; i < pl_graph_output_count(graph); i++) {
        draw_terminal(&d, 'o', i, graph->ports[i].name, "ellipse");
        draw_edge(&d, pl_graph_output(graph, i), 'o', i, false);
    }
    pl_text_printf(text, "}\n");
    pl_map_free(&d.errors);
    pl_map_free(&d.warnings);
}
