/* plait check */
#include "cli/contract.h"
#include "cli/models.h"
#include "cli/terminal.h"

#include <string.h>

enum { MOST_WARNINGS_SHOWN = 10, MOST_UNKNOWNS_SHOWN = 16 };

static const char *text_at(const json_t *object, const char *key) {
    return json_string_value(json_object_get(object, key));
}

/* A formula has to spell rounding to float32 out in Python. A reader does not need that. */
static const char *readable(const char *formula) {
    const char *text = "";
    for (const char *start; (start = strstr(formula, "(lambda x: ")) && strstr(start, "))(");
         formula = strstr(start, "))(") + 2)
        text = cli_format("%s%.*sfloat32", text, (int)(start - formula), formula);
    return *text ? cli_format("%s%s", text, formula) : formula;
}

static const char *type_text(const json_t *value) {
    const json_t *shape = json_object_get(value, "shape"),
                 *element = json_object_get(value, "element");
    if (!value) return "unknown";
    if (element) return cli_format("%s of %s", text_at(value, "type"), type_text(element));
    if (!json_is_array(shape)) return text_at(value, "type");
    return cli_format("%s[%s]", text_at(value, "type"), readable(cli_sizes_text(shape, ", ")));
}

static void print_section(const char *title, const cli_table *table) {
    if (table->count == 0) return;
    printf("%s\n", cli_paint(stdout, CLI_BOLD, cli_escape(title)));
    cli_table_print(table, stdout);
}

static void add_value(cli_table *table, const json_t *values, const char *name) {
    cli_table_row(table, (const char *[]){name, type_text(json_object_get(values, name))});
}

static void print_every_value(const char *title, json_t *values) {
    cli_table table = {"ll", .indent = 2};
    for (void *at = json_object_iter(values); at; at = json_object_iter_next(values, at))
        add_value(&table, values, json_object_iter_key(at));
    print_section(title, &table);
}

static void print_subgraphs(const json_t *subgraphs) {
    for (size_t i = 0; i < json_array_size(subgraphs); i++) {
        const json_t *each = json_array_get(subgraphs, i);
        const char *when = text_at(each, "when");
        print_every_value(
            cli_format("Values in the %s of '%s'%s", text_at(each, "attribute"),
                       text_at(each, "node"),
                       strcmp(when, "True") != 0 ? cli_format(", when %s", when) : ""),
            json_object_get(each, "values"));
    }
}

static void print_values(const plait_model *model, const json_t *values) {
    cli_table inputs = {"ll", .indent = 2}, outputs = inputs;
    for (int i = 0; i < plait_model_input_count(model); i++)
        if (!plait_model_input_has_default(model, i))
            add_value(&inputs, values, plait_model_input_name(model, i));
    for (int i = 0; i < plait_model_output_count(model); i++)
        add_value(&outputs, values, plait_model_output_name(model, i));
    print_section("Inputs", &inputs);
    print_section("Outputs", &outputs);
}

static void print_unknowns(json_t *unknowns, size_t most_shown) {
    cli_table table = {"lll", .indent = 2};
    void *at = json_object_iter(unknowns);
    for (size_t i = 0; at && i < most_shown; i++, at = json_object_iter_next(unknowns, at)) {
        const json_t *unknown = json_object_iter_value(at),
                     *most = json_object_get(unknown, "at_most");
        const char *bound =
            json_is_null(most) ? "" : cli_format("at most %s", readable(cli_size_text(most)));
        cli_table_row(&table,
                      (const char *[]){json_object_iter_key(at),
                                       cli_format("from '%s'", text_at(unknown, "node")), bound});
    }
    print_section("Depend on data", &table);
    if (at)
        printf("  ... and %zu more, which --all shows\n", json_object_size(unknowns) - most_shown);
}

static void add_condition(cli_table *table, const json_t *condition) {
    json_t *sizes = json_object_get(condition, "fails_at");
    const char *example = "";
    for (void *at = json_object_iter(sizes); at; at = json_object_iter_next(sizes, at))
        example = cli_format("%s%s = %s", *example ? cli_format("%s, ", example) : "fails at ",
                             json_object_iter_key(at), cli_size_text(json_object_iter_value(at)));
    cli_table_row(table,
                  (const char *[]){readable(text_at(condition, "condition")),
                                   cli_format("for '%s'", text_at(condition, "node")), example});
}

/* Prints a section for each run of conditions that have the same "when", or none. */
static void print_conditions(const json_t *conditions) {
    for (size_t i = 0; i < json_array_size(conditions);) {
        const json_t *when = json_object_get(json_array_get(conditions, i), "when");
        cli_table table = {"lll", .indent = 2};
        do
            add_condition(&table, json_array_get(conditions, i++));
        while (i < json_array_size(conditions) &&
               (!when || json_equal(when, json_object_get(json_array_get(conditions, i), "when"))));
        print_section(when ? cli_format("Requires, when %s", json_string_value(when)) : "Requires",
                      &table);
    }
}

/* Prints each clause of a message on a line of its own. */
static void print_findings(const json_t *findings, const char *kind, cli_style style, size_t most) {
    size_t count = json_array_size(findings);
    for (size_t i = 0; i < count && i < most; i++) {
        const json_t *finding = json_array_get(findings, i);
        const char *node = text_at(finding, "node"),
                   *line = cli_escape(text_at(finding, "message"));
        printf("%s%s:\n", cli_paint(stdout, style, kind),
               *node ? cli_format(" at '%s'", cli_escape(node)) : "");
        for (const char *end; (end = strstr(line, "; ")); line = end + 2)
            printf("  %.*s\n", (int)(end - line), line);
        printf("  %s\n", line);
        const char *dynamic = text_at(finding, "dynamic");
        if (dynamic) printf("  try plait fix --dynamic %s\n", cli_escape(dynamic));
    }
    if (count > most) printf("... and %zu more, which --all shows\n", count - most);
}

static const char *verdict_text(const json_t *report) {
    size_t errors = json_array_size(json_object_get(report, "errors"));
    if (json_is_true(json_object_get(report, "ok"))) return cli_paint(stdout, CLI_GREEN, "OK");
    return cli_paint(stdout, CLI_RED,
                     errors > 0 ? cli_plural((int64_t)errors, "error") : "Failed under --strict");
}

static void print_report(const plait_model *model, const json_t *report, bool all) {
    const json_t *warnings = json_object_get(report, "warnings");
    const json_t *subgraphs = json_object_get(report, "subgraphs");
    const json_t *always = json_object_get(report, "requires");
    const json_t *sometimes = json_object_get(report, "requires_if");
    json_t *values = json_object_get(report, "values");
    if (json_object_size(values) > 0) print_values(model, values);
    if (all) {
        print_every_value("Values", values);
        print_subgraphs(subgraphs);
    }
    print_unknowns(json_object_get(report, "unknowns"), all ? SIZE_MAX : MOST_UNKNOWNS_SHOWN);
    print_conditions(always);
    print_conditions(sometimes);
    print_findings(warnings, "warning", CLI_YELLOW, all ? SIZE_MAX : MOST_WARNINGS_SHOWN);
    print_findings(json_object_get(report, "errors"), "error", CLI_RED, SIZE_MAX);
    size_t value_count = json_object_size(values);
    for (size_t i = 0; i < json_array_size(subgraphs); i++)
        value_count += json_object_size(json_object_get(json_array_get(subgraphs, i), "values"));
    printf("%s: %s, %s, %s\n", verdict_text(report), cli_plural((int64_t)value_count, "value"),
           cli_plural((int64_t)(json_array_size(always) + json_array_size(sometimes)), "condition"),
           cli_plural((int64_t)json_array_size(warnings), "warning"));
}

/* A script that asked for JSON gets it even for a file that does not load. */
static _Noreturn void fail_in_json(void) {
    json_t *report =
        json_pack("{sb s{} s{} s{} s[] s[] s[] s[{ss ss}] s[]}", "ok", false, "symbols", "unknowns",
                  "values", "subgraphs", "requires", "requires_if", "errors", "node", "", "message",
                  cli_error.message, "warnings");
    if (json_dumpf(report, stdout, 0) == 0) printf("\n");
    json_decref(report);
    cli_fail("%s", cli_error.message);
}

static const plait_model *load(const cli_args *args) {
    /* A strict report holds the model's own warnings. */
    if (!cli_flag(args, "json") && !cli_flag(args, "strict"))
        return cli_load_model(args->operands[0]);
    plait_model *model;
    plait_status status = plait_model_load(cli_context, args->operands[0], &model, &cli_error);
    if (status != PLAIT_OK && cli_flag(args, "json")) fail_in_json();
    cli_check(status);
    return cli_keep_model(model);
}

static void release_report(void *report) {
    plait_report_release(report);
}

static void save_page(const plait_report *report, const char *path) {
    char *page;
    cli_check(plait_report_html(report, &page, &cli_error));
    cli_keep_text(page);
    cli_check(plait_file_write(cli_context, path, page, strlen(page), &cli_error));
    cli_note("wrote %s", path);
}

static int run_check(const cli_args *args) {
    bool as_json = cli_flag(args, "json"), as_dot = cli_flag(args, "dot");
    if (as_json && as_dot) cli_usage("--json and --dot both write to standard output; choose one");
    plait_shape_options options = {sizeof options, .interrupt = cli_interrupt()};
    options.fixed_sizes = cli_sizes(args, &options.fixed_size_count);
    const plait_model *model = load(args);
    plait_contract contract = cli_contract(args, model);
    plait_report *report;
    cli_check(plait_model_check_contract(model, &options, &contract, &report, &cli_error));
    cli_defer(release_report, report);

    char *text;
    cli_check((as_dot ? plait_report_dot : plait_report_json)(report, &text, &cli_error));
    cli_keep_text(text);
    if (as_json || as_dot)
        printf(as_json ? "%s\n" : "%s", text);
    else
        print_report(model, cli_parse_report(text), cli_flag(args, "all"));
    if (cli_text(args, "html", NULL)) save_page(report, cli_text(args, "html", NULL));
    if (cli_text(args, "output", NULL)) {
        plait_model *annotated;
        cli_check(plait_report_annotate(report, &annotated, &cli_error));
        cli_save_model(cli_keep_model(annotated), cli_text(args, "output", NULL));
    }
    return plait_report_ok(report) ? CLI_DONE : CLI_FAULT;
}

static const cli_option check_options[] = {
    {"json", NULL, "Print the report as JSON"},
    {"all", NULL, "List every value with its shape, in subgraphs too"},
    {"dot", NULL, "Print the graph for Graphviz, with shapes on the edges and faults in red"},
    {"html", "FILE", "Write a page that shows the graph, its shapes and the report"},
    {"output", "FILE", "Write the model with its shapes declared", 'o'},
    {0},
};

const cli_command cli_check_command = {
    "check",
    "Prove which input sizes a model accepts",
    "MODEL",
    1,
    1,
    .description =
        "Infers every shape as a formula in the inputs' sizes, without running the model. "
        "Each condition on those sizes comes with the node that needs it and a size that fails.\n"
        "The status is 1 if no input can run, if a size that is declared dynamic is forced to one "
        "value, or if the model breaks what --expect or --independent demands.",
    .examples = "plait check model.onnx\n"
                "plait check model.onnx --dim batch=1 --all\n"
                "plait check model.onnx --strict --independent batch --expect logits=batch,10\n"
                "plait check decoder.onnx --value use_cache_branch=true\n"
                "plait check model.onnx --dot | dot -Tsvg -o model.svg",
    .options = {check_options, cli_size_options, cli_contract_options, cli_limit_options},
    .run = run_check,
};
