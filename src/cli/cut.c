/* plait cut */
#include "cli/models.h"
#include "cli/terminal.h"

static void print_ends(const plait_model *part) {
    cli_table table = {"lll"};
    for (int i = 0; i < plait_model_input_count(part); i++)
        if (!plait_model_input_has_default(part, i))
            cli_table_row(&table, (const char *[]){"input", plait_model_input_name(part, i),
                                                   cli_type_text(plait_model_input_type(part, i))});
    for (int i = 0; i < plait_model_output_count(part); i++)
        cli_table_row(&table, (const char *[]){"output", plait_model_output_name(part, i),
                                               cli_type_text(plait_model_output_type(part, i))});
    cli_table_print(&table, stdout);
}

static int run_cut(const cli_args *args) {
    const char *path = cli_required(args, "output");
    int from_count, to_count;
    const char *const *from = cli_texts(args, "from", &from_count);
    const char *const *to = cli_texts(args, "to", &to_count);
    if (from_count + to_count == 0) cli_usage("say where to cut, with --from or --to");
    plait_shape_options options = {sizeof options, .interrupt = cli_interrupt()};
    options.fixed_sizes = cli_sizes(args, &options.fixed_size_count);
    plait_model *part;
    cli_check(plait_model_cut(cli_load_model(args->operands[0]), from, (size_t)from_count, to,
                              (size_t)to_count, &options, &part, &cli_error));
    cli_keep_model(part);
    for (int i = 0; plait_model_warning(part, i); i++)
        cli_warn("%s", plait_model_warning(part, i));
    cli_save_model(part, path);
    print_ends(part);
    return CLI_DONE;
}

static const cli_option cut_options[] = {
    {"from", "VALUE", "A value that becomes an input; may be repeated"},
    {"to", "VALUE", "A value that becomes an output; may be repeated"},
    {"output", "FILE", "Where to write the part", 'o'},
    {0},
};

const cli_command cli_cut_command = {
    .name = "cut",
    .summary = "Write the part of a model between some values",
    .operands = "MODEL",
    .least_operands = 1,
    .most_operands = 1,
    .description = "Keeps the nodes as they are, and declares the inferred shapes. Inputs that the "
                   "part still needs stay, with a warning. Without --to, the outputs are those of "
                   "the model that depend on --from.\n"
                   "`plait check MODEL --all` lists the values.",
    .examples = "plait cut model.onnx --to features -o backbone.onnx\n"
                "plait cut model.onnx --from features -o head.onnx",
    .options = {cut_options, cli_size_options, cli_limit_options},
    .run = run_cut,
};
