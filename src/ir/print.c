/* A listing of a graph, for people and for tests. */
#include "ir/ir.h"

#include <inttypes.h>

static void print_graph(pl_text *text, const pl_graph *graph, int indent);

static void print_value(pl_text *text, const pl_edge *edge, bool with_type) {
    if (!edge)
        pl_text_printf(text, "_");
    else if (*edge->name)
        pl_text_printf(text, "%s", edge->name);
    else
        pl_text_printf(text, "%%%d", edge->id);
    if (edge && with_type) pl_text_printf(text, ": %s", pl_type_label(&edge->type).text);
}

static void print_definitions(pl_text *text, pl_edge *const *edges, int count) {
    for (int i = 0; i < count; i++) {
        if (i > 0) pl_text_printf(text, ", ");
        print_value(text, edges[i], true);
    }
}

static void print_inputs(pl_text *text, const pl_node *node) {
    for (int i = 0; i < node->input_count; i++) {
        if (i > 0) pl_text_printf(text, ", ");
        const pl_edge *input = pl_input(node, i);
        print_value(text, input, input && input->initializer);
    }
}

static void print_attr(pl_text *text, const pl_attr *attr, int indent) {
    pl_text_printf(text, " %s=", attr->name);
    switch (attr->reference ? PL_ATTR_NONE : attr->kind) {
    case PL_ATTR_INT: pl_text_printf(text, "%" PRId64, attr->i); break;
    case PL_ATTR_FLOAT: pl_text_printf(text, "%g", attr->f); break;
    case PL_ATTR_STRING: pl_text_printf(text, "\"%s\"", attr->s.data); break;
    case PL_ATTR_INTS:
        pl_text_printf(text, "%s", pl_ints_label(attr->ints, attr->count).text);
        break;
    case PL_ATTR_GRAPH: print_graph(text, attr->graphs[0], indent); break;
    default: pl_text_printf(text, "..."); break;
    }
}

static void print_graph(pl_text *text, const pl_graph *graph, int indent) {
    pl_text_printf(text, "(");
    print_definitions(text, graph->inputs, graph->input_count);
    pl_text_printf(text, ") {\n");
    for (const pl_node *node = graph->first; node; node = node->next) {
        pl_text_printf(text, "%*s", indent + 2, "");
        print_definitions(text, node->outputs, node->output_count);
        pl_text_printf(text, " = %s(", node->op_type);
        print_inputs(text, node);
        pl_text_printf(text, ")");
        for (int i = 0; i < node->attr_count; i++)
            print_attr(text, &node->attrs[i], indent + 2);
        pl_text_printf(text, "\n");
    }
    pl_text_printf(text, "%*sreturn ", indent + 2, "");
    print_inputs(text, graph->results);
    pl_text_printf(text, "\n%*s}", indent, "");
}

void pl_graph_print(pl_text *text, const pl_graph *graph) {
    print_graph(text, graph, 0);
    pl_text_printf(text, "\n");
}
