/* plait check */
#include "cli/contract.h"
#include "cli/models.h"
#include "cli/report.h"

#include <stdio.h>
#include <string.h>

/* A script that asked for JSON gets it even for a file that does not load. */
static _Noreturn void fail_in_json(void) {
    json_t *report =
        json_pack("{sb s{} s{} s{} sn s[] si sb s{} s[] s[] s[] s[{ss ss}] s[]}", "ok", false,
                  "symbols", "ranges", "unknowns", "peak_bytes", "peaks", "peak_omits", 0,
                  "peak_rounded_up", false, "values", "subgraphs", "requires", "requires_if",
                  "errors", "node", "", "message", cli_error.message, "warnings");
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
    options.fixed_sizes = cli_sizes_among_ranges(args, &options.fixed_size_count);
    const plait_model *model = load(args);
    plait_contract contract = cli_contract(args, model);
    plait_report *report;
    cli_check(plait_model_check_contract(model, &options, &contract, &report, &cli_error));
    cli_defer(release_report, report);

    char *text;
    cli_check((as_dot    ? plait_report_dot
               : as_json ? plait_report_json
                         : plait_report_brief_json)(report, &text, &cli_error));
    cli_keep_text(text);
    if (as_json || as_dot)
        printf(as_json ? "%s\n" : "%s", text);
    else
        cli_print_report(model, cli_parse_report(text), cli_flag(args, "all"));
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
        "The status is 1 if no input can run, if a size that is declared dynamic is frozen, "
        "or if the model breaks what a range, --expect or --independent demands.",
    .examples = "plait check model.onnx\n"
                "plait check model.onnx --dim batch=1 --all\n"
                "plait check model.onnx --dim batch=1..64 --dim height=32..2048:32\n"
                "plait check model.onnx --strict --independent batch --expect logits=batch,10\n"
                "plait check decoder.onnx --value use_cache_branch=true\n"
                "plait check model.onnx --dot | dot -Tsvg -o model.svg",
    .options = {check_options, cli_contract_options, cli_limit_options},
    .run = run_check,
};
