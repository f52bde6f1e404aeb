/* plait simplify */
#include "cli/models.h"
#include "cli/terminal.h"

#include <limits.h>

static void add_pair(cli_table *table, const char *name, const json_t *pair) {
    cli_table_row(table, (const char *[]){name, cli_size_text(json_array_get(pair, 0)),
                                          cli_size_text(json_array_get(pair, 1))});
}

static void print_changes(json_t *changes) {
    cli_table table = {"lrr", .headed = true};
    const json_t *bytes = json_object_get(changes, "weight_bytes");
    const char *name;
    json_t *item;
    cli_table_row(&table, (const char *[]){"", "before", "after"});
    add_pair(&table, "opset", json_object_get(changes, "opset"));
    cli_table_row(&table,
                  (const char *[]){"weights",
                                   cli_bytes_text(json_number_value(json_array_get(bytes, 0))),
                                   cli_bytes_text(json_number_value(json_array_get(bytes, 1)))});
    add_pair(&table, "nodes", json_object_get(changes, "nodes"));
    json_object_foreach(json_object_get(changes, "operators"), name, item) {
        add_pair(&table, cli_format("  %s", name), item);
    }
    cli_table_print(&table, stdout);
    json_object_foreach(json_object_get(changes, "folded"), name, item) {
        if (json_integer_value(item) > 0)
            printf("folded %s into convolutions\n",
                   cli_plural(json_integer_value(item), cli_format("%s node", name)));
    }
}

static int run_simplify(const cli_args *args) {
    const char *path = cli_required(args, "output");
    int64_t opset = cli_int(args, "opset", 0, 1);
    plait_shape_options options = {sizeof options, .interrupt = cli_interrupt()};
    options.fixed_sizes = cli_sizes(args, &options.fixed_size_count);
    plait_model *simplified;
    char *changes;
    cli_check(plait_model_simplify_for(cli_load_model(args->operands[0]),
                                       opset < INT_MAX ? (int)opset : INT_MAX, &options,
                                       &simplified, &changes, &cli_error));
    cli_keep_model(simplified);
    cli_keep_text(changes);
    for (int i = 0; plait_model_warning(simplified, i); i++)
        cli_warn("%s", plait_model_warning(simplified, i));
    cli_save_model(simplified, path);
    if (cli_flag(args, "json"))
        printf("%s\n", changes);
    else
        print_changes(cli_parse_report(changes));
    return CLI_DONE;
}

static const cli_option simplify_options[] = {
    {"output", "FILE", "Where to write the simplified model", 'o'},
    {"opset", "N", "Write this opset, from 11 on (default: 21, or what the model needs)"},
    {"json", NULL, "Print what changed as JSON"},
    {0},
};

const cli_command cli_simplify_command = {
    "simplify",
    "Fold constants and write standard ONNX, at any opset",
    "MODEL",
    1,
    1,
    .description =
        "Folds constants, folds BatchNormalization and Pad into convolutions, replaces shape "
        "arithmetic by constant targets where that is exact, removes dead and duplicate nodes, and "
        "lowers operators that are not standard. Quantised weights and unknown operators stay as "
        "they are. The outputs do not change.\n"
        "If the opset cannot express the model, the status is 1, and the message names the nodes.",
    .examples = "plait simplify model.onnx -o small.onnx\n"
                "plait simplify model.onnx --opset 11 --dim batch=1 -o old.onnx",
    .options = {simplify_options, cli_size_options, cli_limit_options},
    .run = run_simplify,
};
