/* plait info */
#include "cli/models.h"
#include "cli/steps.h"
#include "cli/terminal.h"

#include <string.h>

/* Text for a report, which must be UTF-8. */
static json_t *json_text(const char *text) {
    json_t *string = json_string(text);
    return string ? string : json_string(cli_escape(text));
}

static json_t *shape_report(const plait_type *type) {
    if (plait_type_rank(type) < 0) return json_null();
    json_t *shape = json_array();
    for (int axis = 0; axis < plait_type_rank(type); axis++) {
        int64_t size = plait_type_size(type, axis);
        const char *name = plait_type_size_name(type, axis);
        json_array_append_new(shape, size >= 0 ? json_integer(size)
                                     : name    ? json_text(name)
                                               : json_null());
    }
    return shape;
}

static json_t *port_report(const char *name, const plait_type *type) {
    bool is_tensor = plait_type_kind_of(type) == PLAIT_TYPE_TENSOR;
    const char *type_name =
        is_tensor ? plait_dtype_name(plait_type_dtype(type)) : cli_type_text(type);
    return json_pack("{so so so}", "name", json_text(name), "type", json_text(type_name), "shape",
                     shape_report(type));
}

static void print_json(const plait_model *model, json_t *report) {
    json_t *inputs = json_array(), *defaults = json_array(), *outputs = json_array();
    for (int i = 0; i < plait_model_input_count(model); i++)
        json_array_append_new(
            plait_model_input_has_default(model, i) ? defaults : inputs,
            port_report(plait_model_input_name(model, i), plait_model_input_type(model, i)));
    for (int i = 0; i < plait_model_output_count(model); i++)
        json_array_append_new(outputs, port_report(plait_model_output_name(model, i),
                                                   plait_model_output_type(model, i)));
    json_object_set_new(report, "inputs", inputs);
    json_object_set_new(report, "inputs_with_defaults", defaults);
    json_object_set_new(report, "outputs", outputs);
    json_dumpf(report, stdout, JSON_INDENT(2) | JSON_ENSURE_ASCII);
    putchar('\n');
}

static const char *text_at(const json_t *report, const char *key) {
    return json_string_value(json_object_get(report, key));
}

static json_int_t count_at(const json_t *report, const char *key) {
    return json_integer_value(json_object_get(report, key));
}

static void print_section(const char *title, const cli_table *table) {
    if (table->count == 0) return;
    printf("\n%s\n", cli_paint(stdout, CLI_BOLD, title));
    cli_table_print(table, stdout);
}

static void add_fact(cli_table *table, const char *name, const char *value) {
    if (value && *value) cli_table_row(table, (const char *[]){name, value});
}

static void print_facts(const json_t *report) {
    cli_table table = {"ll"};
    const char *opsets = "", *domain, *producer = text_at(report, "producer");
    json_t *version, *weights = json_object_get(report, "weights");
    json_object_foreach(json_object_get(report, "opsets"), domain, version) {
        opsets = cli_format("%s%s %lld, ", opsets, domain, json_integer_value(version));
    }
    if (*producer)
        add_fact(&table, "Producer",
                 cli_format("%s %s", producer, text_at(report, "producer_version")));
    add_fact(&table, "Opsets", cli_format("%sIR %lld", opsets, count_at(report, "ir_version")));
    add_fact(&table, "Weights",
             cli_format("%s in %s, %s", cli_count_text((double)count_at(weights, "elements")),
                        cli_plural(count_at(weights, "tensors"), "tensor"),
                        cli_bytes_text((double)count_at(weights, "bytes"))));
    json_int_t flops = count_at(report, "flops");
    const char *formula = text_at(report, "flops");
    if (formula && strlen(formula) > 72)
        formula = "a long formula: see --json, or fix sizes with --dim";
    add_fact(&table, "FLOPs", flops ? cli_count_text((double)flops) : formula);
    cli_table_print(&table, stdout);
}

static void print_ports(const plait_model *model) {
    cli_table inputs = {"ll", .indent = 2}, outputs = inputs;
    int defaults = 0;
    for (int i = 0; i < plait_model_input_count(model); i++) {
        if (plait_model_input_has_default(model, i))
            defaults++;
        else
            add_fact(&inputs, plait_model_input_name(model, i),
                     cli_type_text(plait_model_input_type(model, i)));
    }
    if (defaults) add_fact(&inputs, "...", cli_format("and %d with defaults", defaults));
    for (int i = 0; i < plait_model_output_count(model); i++)
        add_fact(&outputs, plait_model_output_name(model, i),
                 cli_type_text(plait_model_output_type(model, i)));
    print_section("Inputs", &inputs);
    print_section("Outputs", &outputs);
}

static bool is_listed(const json_t *names, const char *name) {
    for (size_t i = 0; i < json_array_size(names); i++)
        if (strcmp(json_string_value(json_array_get(names, i)), name) == 0) return true;
    return false;
}

static void print_operators(const json_t *report) {
    cli_table table = {"lrl", .indent = 2};
    const char *name;
    json_t *count;
    json_object_foreach(json_object_get(report, "operators"), name, count) {
        bool lacking = is_listed(json_object_get(report, "unsupported"), name);
        cli_table_row(&table, (const char *[]){name, cli_format("%lld", json_integer_value(count)),
                                               lacking ? "unsupported" : ""});
    }
    print_section(cli_format("Operators (%s)", cli_plural(count_at(report, "nodes"), "node")),
                  &table);
}

static void print_properties(const json_t *report) {
    enum { LONGEST = 72 };
    cli_table table = {"ll", .indent = 2};
    const char *key;
    json_t *value;
    json_object_foreach(json_object_get(report, "properties"), key, value) {
        add_fact(&table, key,
                 cli_format("%.*s%s", LONGEST, json_string_value(value),
                            json_string_length(value) > LONGEST ? "..." : ""));
    }
    print_section("Metadata", &table);
}

static json_t *plan_report(const cli_args *args, const plait_model *model) {
    char *plan;
    cli_check(plait_session_plan(cli_compile(args, model), &plan, &cli_error));
    return cli_parse_report(cli_keep_text(plan));
}

static int info(const cli_args *args) {
    bool shows_plan = cli_flag(args, "plan");
    for (const cli_option *option = cli_session_options; option->name; option++)
        if (!shows_plan && cli_flag(args, option->name))
            cli_usage("--%s is for compiling the model: add --plan", option->name);
    plait_inspect_options options = {sizeof options, .interrupt = cli_interrupt()};
    options.fixed_sizes = cli_sizes(args, &options.fixed_size_count);
    const plait_model *model = cli_load_model(args->operands[0]);
    char *metadata, *summary;
    cli_check(plait_model_metadata(model, &metadata, &cli_error));
    json_t *report = cli_parse_report(cli_keep_text(metadata));
    cli_check(plait_model_summarize(model, &options, &summary, &cli_error));
    json_object_update(report, cli_parse_report(cli_keep_text(summary)));
    json_t *plan = shows_plan ? plan_report(args, model) : NULL;

    if (cli_flag(args, "json")) {
        if (plan) json_object_set(report, "steps", json_object_get(plan, "steps"));
        print_json(model, report);
        return CLI_DONE;
    }
    print_facts(report);
    print_ports(model);
    print_operators(report);
    print_properties(report);
    if (plan) cli_print_steps(plan, strcmp(cli_device(args), "cpu") != 0);
    if (text_at(report, "problem"))
        cli_warn("the model cannot run: %s", text_at(report, "problem"));
    return CLI_DONE;
}

static const cli_option options[] = {
    {"plan", NULL, "Compile the model, and list the steps that a run takes"},
    {"json", NULL, "Print the facts as JSON"},
    {0},
};

const cli_command cli_info_command = {
    .name = "info",
    .summary = "Describe a model",
    .operands = "MODEL",
    .least_operands = 1,
    .most_operands = 1,
    .description = "Lists the inputs, outputs, opsets, weights and operators, and marks those that "
                   "plait lacks. FLOPs are those of the main graph's matrix products and "
                   "convolutions, as a formula unless every size is fixed.",
    .examples = "plait info model.onnx\n"
                "plait info bert.onnx --dim batch=1 --dim sequence=128 --json\n"
                "plait info model.onnx --plan",
    .options = {options, cli_size_options, cli_session_options, cli_limit_options},
    .run = info,
};
