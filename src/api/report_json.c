#include "api/report_json.h"

#include "base/json.h"
#include "base/memory.h"
#include "shape/symbols.h"

typedef struct writer {
    pl_text *json;
    const pl_report *report;
    pl_legend *legend; /* NULL unless the report is brief. */
    pl_text formula;   /* The one being written. */
} writer;

static void key(writer *w, const char *name) {
    pl_json_key(w->json, name);
}

static void end_formula(writer *w) {
    pl_json_string(w->json, w->formula.data);
    w->formula.size = 0;
}

static void write_size(writer *w, pl_dim size) {
    if (pl_dim_is_concrete(size)) {
        pl_json_int(w->json, size.n);
        return;
    }
    pl_dim_print_briefly(&w->formula, w->legend, size);
    end_formula(w);
}

/* Values */

static void write_type(writer *w, const pl_type *type) {
    static const char *const kinds[] = {"unknown", "unknown", "sequence", "map", "optional"};
    pl_text *json = w->json;
    bool has_dtype = type->kind == PL_TYPE_TENSOR && type->dtype;
    pl_json_open(json, '{');
    pl_json_string(pl_json_key(json, "type"),
                   has_dtype ? pl_dtype_name(type->dtype) : kinds[type->kind]);
    if (pl_type_is_ranked(type)) {
        pl_json_open(pl_json_key(json, "shape"), '[');
        for (int axis = 0; axis < type->rank; axis++)
            write_size(w, type->dims[axis]);
        pl_json_close(json, ']');
    } else {
        pl_json_null(pl_json_key(json, "shape"));
    }
    if (type->kind == PL_TYPE_SEQUENCE) {
        key(w, "length");
        write_size(w, type->length);
    }
    if (type->element) {
        key(w, "element");
        write_type(w, type->element);
    }
    pl_json_close(json, '}');
}

/* The edges of the main graph are the source's, and have their types in the report. */
static void write_edges(writer *w, pl_edge *const *edges, int count) {
    for (int i = 0; i < count; i++) {
        if (!edges[i] || !*edges[i]->name) continue;
        const pl_type *type =
            edges[i]->graph->owner ? &edges[i]->type : pl_report_type(w->report, edges[i]->name);
        if (!type) continue;
        key(w, edges[i]->name);
        write_type(w, type);
    }
}

static void write_values(writer *w, const pl_graph *graph) {
    pl_json_open(pl_json_key(w->json, "values"), '{');
    write_edges(w, graph->inputs, graph->input_count);
    write_edges(w, graph->initializers, graph->initializer_count);
    for (const pl_node *node = graph->first; node; node = node->next)
        write_edges(w, node->outputs, node->output_count);
    pl_json_close(w->json, '}');
}

static void write_subgraphs(writer *w) {
    pl_text *json = w->json;
    pl_json_open(pl_json_key(json, "subgraphs"), '[');
    for (int i = 0; i < w->report->subgraph_count; i++) {
        const pl_reached_graph *reached = &w->report->subgraphs[i];
        pl_json_open(json, '{');
        pl_json_string(pl_json_key(json, "node"), pl_node_name(reached->graph->owner));
        pl_json_string(pl_json_key(json, "attribute"), reached->attribute);
        pl_json_string(pl_json_key(json, "when"), *reached->when ? reached->when : "True");
        write_values(w, reached->graph);
        pl_json_close(json, '}');
    }
    pl_json_close(json, ']');
}

/* Sizes */

static void write_symbols(pl_text *json, const pl_model *typed) {
    pl_json_open(pl_json_key(json, "symbols"), '{');
    for (int i = 0; typed && i < pl_symbol_count(typed->symbols); i++) {
        const pl_symbol *symbol = pl_symbol_at(typed->symbols, i);
        pl_json_open(pl_json_key(json, symbol->name), '[');
        pl_json_string(json, typed->graph->inputs[symbol->input]->name);
        pl_json_int(json, symbol->axis);
        pl_json_close(json, ']');
    }
    pl_json_close(json, '}');
}

static void write_unknowns(writer *w) {
    pl_text *json = w->json;
    pl_json_open(pl_json_key(json, "unknowns"), '{');
    for (int i = 0; i < w->report->unknown_count; i++) {
        const pl_unknown_size *unknown = &w->report->unknowns[i];
        pl_json_open(pl_json_key(json, pl_dim_label(unknown->size).text), '{');
        pl_json_string(pl_json_key(json, "node"), unknown->node);
        key(w, "at_most");
        if (unknown->is_bounded)
            write_size(w, unknown->most);
        else
            pl_json_null(json);
        pl_json_close(json, '}');
    }
    pl_json_close(json, '}');
}

static void write_ranges(pl_text *json, const pl_report *report) {
    pl_json_open(pl_json_key(json, "ranges"), '{');
    for (int i = 0; report->spans && i < pl_symbol_count(report->typed->symbols); i++) {
        if (report->spans[i].step == 0) continue;
        pl_json_open(pl_json_key(json, pl_symbol_at(report->typed->symbols, i)->name), '{');
        pl_json_int(pl_json_key(json, "low"), report->spans[i].low);
        pl_json_int(pl_json_key(json, "high"), report->spans[i].high);
        pl_json_int(pl_json_key(json, "step"), report->spans[i].step);
        pl_json_bool(pl_json_key(json, "proved"), pl_range_is_proved(report, i));
        pl_json_close(json, '}');
    }
    pl_json_close(json, '}');
}

/* Memory */

static void write_peak_bytes(writer *w, const pl_tally *memory) {
    int count = pl_peak_count(memory);
    for (int i = 0; i < count; i++) {
        pl_text_printf(&w->formula, "%s", i > 0 ? ", " : count > 1 ? "max(" : "");
        pl_peak_print(&w->formula, w->legend, memory, i);
    }
    pl_text_printf(&w->formula, "%s", count > 1 ? ")" : "");
    end_formula(w);
}

static void write_memory(writer *w) {
    pl_text *json = w->json;
    const pl_tally *memory = w->report->memory;
    key(w, "peak_bytes");
    if (memory)
        write_peak_bytes(w, memory);
    else
        pl_json_null(json);
    pl_json_open(pl_json_key(json, "peaks"), '[');
    for (int i = 0; memory && i < pl_peak_count(memory); i++) {
        pl_json_open(json, '{');
        pl_json_string(pl_json_key(json, "node"), pl_peak_moment(memory, i));
        key(w, "bytes");
        pl_peak_print(&w->formula, w->legend, memory, i);
        end_formula(w);
        pl_json_close(json, '}');
    }
    pl_json_close(json, ']');
    pl_json_int(pl_json_key(json, "peak_omits"), w->report->uncounted_count);
    pl_json_bool(pl_json_key(json, "peak_rounded_up"), memory && pl_peaks_are_rounded_up(memory));
}

/* Conditions and findings */

static void write_example(pl_text *json, pl_example example) {
    pl_json_open(pl_json_key(json, "fails_at"), '{');
    for (int i = 0; i < example.count; i++)
        pl_json_int(pl_json_key(json, example.sizes[i].name), example.sizes[i].size);
    pl_json_close(json, '}');
}

static void write_requirements(writer *w, const char *name, const pl_requirements *list) {
    pl_text *json = w->json;
    pl_json_open(pl_json_key(json, name), '[');
    for (int i = 0; i < list->count; i++) {
        const pl_requirement *each = &list->items[i];
        pl_json_open(json, '{');
        pl_json_string(pl_json_key(json, "condition"), w->legend ? each->brief : each->condition);
        pl_json_string(pl_json_key(json, "node"), each->node);
        if (each->when) pl_json_string(pl_json_key(json, "when"), each->when);
        write_example(json, each->fails_at);
        pl_json_close(json, '}');
    }
    pl_json_close(json, ']');
}

static void write_findings(pl_text *json, const char *name, const pl_findings *findings) {
    pl_json_open(pl_json_key(json, name), '[');
    for (int i = 0; i < findings->count; i++) {
        const pl_finding *each = &findings->items[i];
        pl_json_open(json, '{');
        pl_json_string(pl_json_key(json, "node"), each->node);
        pl_json_string(pl_json_key(json, "message"), each->message);
        if (each->dynamic) pl_json_string(pl_json_key(json, "dynamic"), each->dynamic);
        if (each->within) pl_json_string(pl_json_key(json, "within"), each->within);
        if (each->fails_at.count > 0) write_example(json, each->fails_at);
        pl_json_close(json, '}');
    }
    pl_json_close(json, ']');
}

/* The whole */

static void write_parts(pl_text *json, const pl_legend *legend) {
    pl_json_open(pl_json_key(json, "parts"), '{');
    for (int i = 0; i < legend->count; i++)
        pl_json_string(pl_json_key(json, legend->parts[i].name), legend->parts[i].formula);
    pl_json_close(json, '}');
}

void pl_write_report(pl_text *json, const pl_report *report, bool is_brief) {
    /* The report never changes, so its parts are named again here, in the same order. */
    pl_legend legend = {report->legend.symbols};
    for (int i = 0; is_brief && i < report->legend.count; i++)
        pl_legend_name(json->env, &legend, report->legend.parts[i].expr);
    writer w = {json, report, is_brief ? &legend : NULL, {.env = json->env}};
    pl_json_open(json, '{');
    pl_json_bool(pl_json_key(json, "ok"), pl_report_passes(report));
    write_symbols(json, report->typed);
    write_ranges(json, report);
    write_unknowns(&w);
    write_memory(&w);
    write_values(&w, report->source->graph);
    write_subgraphs(&w);
    write_requirements(&w, "requires", &report->requirements);
    write_requirements(&w, "requires_if", &report->requirements_if);
    write_findings(json, "errors", &report->errors);
    write_findings(json, "warnings", &report->warnings);
    if (is_brief) write_parts(json, &legend);
    pl_json_close(json, '}');
    pl_free(w.formula.data);
    pl_legend_free(&legend);
}
