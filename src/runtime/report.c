#include "runtime/report.h"

#include "base/json.h"
#include "device/device.h"
#include "ops/core/op.h"

#include <math.h>

/* JSON has no numbers for NaN and the infinities. */
static void write_float(pl_text *json, double value) {
    if (isfinite(value))
        pl_json_float(json, value);
    else
        pl_json_string(json, isnan(value) ? "nan" : value < 0 ? "-inf" : "inf");
}

/* Operands */

/* A packed weight has given its elements back. */
static void write_scalar(pl_text *json, const pl_tensor *constant) {
    if (!constant || !constant->data || pl_tensor_count(constant) != 1) return;
    if (pl_dtype_is_float(constant->dtype) || constant->dtype == PLAIT_UINT64)
        write_float(pl_json_key(json, "value"), pl_tensor_float(constant, 0));
    else if (pl_dtype_in(constant->dtype, PL_NUMBERS))
        pl_json_int(pl_json_key(json, "value"), pl_tensor_int(constant, 0));
}

static void write_operand(pl_text *json, const pl_edge *edge) {
    if (!edge) {
        pl_json_null(json);
        return;
    }
    pl_label number = {""};
    pl_label_printf(&number, "%%%d", edge->id);
    pl_json_open(json, '{');
    pl_json_string(pl_json_key(json, "name"), *edge->name ? edge->name : number.text);
    pl_json_string(pl_json_key(json, "type"), pl_type_label(&edge->type).text);
    pl_json_bool(pl_json_key(json, "constant"), !edge->producer && pl_constant(edge));
    if (pl_constant(edge) == edge->initializer) write_scalar(json, edge->initializer);
    pl_json_close(json, '}');
}

static void write_definitions(pl_text *json, pl_edge *const *edges, int count) {
    pl_json_open(json, '[');
    for (int i = 0; i < count; i++)
        write_operand(json, edges[i]);
    pl_json_close(json, ']');
}

static void write_uses(pl_text *json, const pl_node *node) {
    pl_json_open(json, '[');
    for (int i = 0; i < node->input_count; i++)
        write_operand(json, pl_input(node, i));
    pl_json_close(json, ']');
}

/* Attributes */

static void write_item(pl_text *json, const pl_attr *attr, int64_t i) {
    switch (attr->kind) {
    case PL_ATTR_INT: pl_json_int(json, attr->i); break;
    case PL_ATTR_INTS: pl_json_int(json, attr->ints[i]); break;
    case PL_ATTR_FLOAT: write_float(json, attr->f); break;
    case PL_ATTR_FLOATS: write_float(json, attr->floats[i]); break;
    case PL_ATTR_STRING: pl_json_bytes(json, attr->s); break;
    case PL_ATTR_STRINGS: pl_json_bytes(json, attr->strings[i]); break;
    case PL_ATTR_TENSOR:
    case PL_ATTR_TENSORS: pl_json_string(json, pl_tensor_label(&attr->tensors[i]).text); break;
    case PL_ATTR_TYPE:
    case PL_ATTR_TYPES: pl_json_string(json, pl_declared_label(&attr->types[i]).text); break;
    case PL_ATTR_GRAPH:
    case PL_ATTR_GRAPHS: pl_report_steps(json, attr->graphs[i]); break;
    default: pl_json_null(json); break;
    }
}

static bool is_list(pl_attr_kind kind) {
    return (kind >= PL_ATTR_FLOATS && kind <= PL_ATTR_GRAPHS) || kind == PL_ATTR_TYPES;
}

static void write_attr(pl_text *json, const pl_attr *attr) {
    if (!is_list(attr->kind)) {
        write_item(json, attr, 0);
        return;
    }
    pl_json_open(json, '[');
    for (int64_t i = 0; i < attr->count; i++)
        write_item(json, attr, i);
    pl_json_close(json, ']');
}

/* Writes either the attributes that hold graphs, or the others. */
static void write_attrs(pl_text *json, const pl_node *node, bool graphs) {
    pl_json_open(json, '{');
    for (int i = 0; i < node->attr_count; i++)
        if ((pl_attr_graph_count(&node->attrs[i]) > 0) == graphs)
            write_attr(pl_json_key(json, node->attrs[i].name), &node->attrs[i]);
    pl_json_close(json, '}');
}

/* Steps */

static const char *device_of(const pl_node *node) {
    const pl_edge *output = pl_output(node, 0);
    bool is_view = node->op->flags & PL_OP_VIEW && node->op->moves;
    bool computes_sizes = output && output->type.contents;
    if (is_view || computes_sizes || pl_node_subgraph(node, 0)) return "none";
    const pl_device *device = node->graph->model->device;
    if (!device) return "cpu";
    if (pl_op_follows_inputs(node->op) || node->place == PL_PLACE_HOST_SIZES) return "none";
    return node->place == PL_PLACE_DEVICE ? pl_device_kind(device) : "cpu";
}

static void write_step(pl_text *json, const pl_node *node) {
    pl_json_open(json, '{');
    pl_json_string(pl_json_key(json, "operator"), node->op_type);
    pl_json_string(pl_json_key(json, "node"), pl_node_name(node));
    pl_json_string(pl_json_key(json, "device"), device_of(node));
    write_uses(pl_json_key(json, "inputs"), node);
    write_definitions(pl_json_key(json, "outputs"), node->outputs, node->output_count);
    write_attrs(pl_json_key(json, "attributes"), node, false);
    write_attrs(pl_json_key(json, "subgraphs"), node, true);
    pl_json_close(json, '}');
}

void pl_report_steps(pl_text *json, const pl_graph *graph) {
    pl_json_open(json, '{');
    write_definitions(pl_json_key(json, "inputs"), graph->inputs, graph->input_count);
    pl_json_open(pl_json_key(json, "steps"), '[');
    for (const pl_node *node = graph->first; node; node = node->next)
        write_step(json, node);
    pl_json_close(json, ']');
    write_uses(pl_json_key(json, "outputs"), graph->results);
    pl_json_close(json, '}');
}
