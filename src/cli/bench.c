/* plait bench */
#include "cli/devices.h"
#include "cli/inputs.h"
#include "cli/models.h"
#include "cli/profile.h"
#include "cli/terminal.h"
#include "cli/values.h"

#include <stdlib.h>

enum { LEAST_RUNS = 5, MOST_RUNS = 1000000 };

typedef struct bench {
    plait_session *session;
    const plait_value **inputs;
    plait_value **outputs;
    plait_run_options options;
} bench;

static double time_run(const bench *b) {
    double start = cli_now();
    cli_check(plait_session_run(b->session, b->inputs, &b->options, b->outputs, &cli_error));
    double seconds = cli_now() - start;
    for (int i = 0; i < plait_model_output_count(plait_session_model(b->session)); i++)
        plait_value_release(b->outputs[i]);
    cli_poll();
    return seconds;
}

/* Warms up for a tenth of the time, and returns how many runs fit in the rest. */
static int64_t warm_up(const bench *b, double seconds) {
    double spent = 0, last;
    do {
        spent += last = time_run(b);
    } while (spent < seconds / 10);
    double runs = seconds / last;
    return runs < LEAST_RUNS ? LEAST_RUNS : runs > MOST_RUNS ? MOST_RUNS : (int64_t)runs;
}

static int ascending(const void *left, const void *right) {
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

/* The sorted times of `runs` runs. */
static double *time_runs(const bench *b, int64_t runs, const char *label) {
    double *times = cli_alloc((size_t)runs, sizeof *times);
    for (int64_t i = 0; i < runs; i++) {
        times[i] = time_run(b);
        cli_progress(label, i + 1, runs);
    }
    cli_progress_end();
    qsort(times, (size_t)runs, sizeof *times, ascending);
    return times;
}

static void add_time(cli_table *table, const char *name, double seconds) {
    cli_table_row(table, (const char *[]){name, cli_seconds_text(seconds)});
}

static void profile(const cli_args *args, bench *b, int64_t runs) {
    cli_profile *steps = cli_profile_attach(&b->options);
    for (int64_t i = 0; i < runs; i++) {
        cli_profile_next_run(steps);
        time_run(b);
        cli_progress("profiling", i + 1, runs);
    }
    cli_progress_end();
    if (cli_flag(args, "profile")) cli_profile_print(steps);
    if (cli_flag(args, "trace")) cli_profile_save(steps, cli_text(args, "trace", NULL));
}

/* Gives each past the type that the session would keep it in. */
static void narrow_caches(bench *b, const plait_model *model) {
    int count = 0;
    for (int i = 0; i < plait_model_output_count(model); i++) {
        const plait_cache *cache = plait_session_cache(b->session, i);
        const plait_value *past = cache ? b->inputs[cache->input] : NULL;
        if (!past || plait_tensor_dtype(past) != PLAIT_FLOAT32 ||
            plait_dtype_size(cache->dtype) != 2)
            continue;
        plait_value *narrow;
        cli_check(plait_value_cast(cli_context, past, cache->dtype, &narrow, &cli_error));
        b->inputs[cache->input] = cli_keep_value(narrow);
        count++;
    }
    if (count > 0) cli_note("%s kept in 16 bits", cli_plural(count, "cache"));
}

static int run(const cli_args *args) {
    int64_t runs = cli_int(args, "runs", 0, 1);
    double seconds = cli_number(args, "seconds", 1), start = cli_now();
    const plait_model *model = cli_load_model(args->operands[0]);
    bench b = {cli_compile(args, model),
               .options = {sizeof b.options, .interrupt = cli_interrupt()}};
    cli_table table = {"lr"};
    add_time(&table, "load and compile", cli_now() - start);

    plait_value *inputs = cli_given_inputs(args, model);
    cli_complete_inputs(args, model, inputs, true);
    b.inputs = cli_alloc((size_t)plait_model_input_count(model), sizeof(plait_value *));
    b.outputs = cli_alloc((size_t)plait_model_output_count(model), sizeof(plait_value *));
    for (int i = 0; i < plait_model_input_count(model); i++)
        b.inputs[i] = cli_find(inputs, plait_model_input_name(model, i));
    narrow_caches(&b, model);

    add_time(&table, "first run", time_run(&b));
    if (runs == 0) runs = warm_up(&b, seconds);
    cli_counts counts = cli_count_on(plait_session_device(b.session));
    const double *times = time_runs(&b, runs, "timing");
    add_time(&table, "fastest", times[0]);
    add_time(&table, cli_format("median of %s", cli_plural(runs, "run")), times[runs / 2]);
    add_time(&table, "90th percentile", times[runs * 9 / 10]);
    cli_table_print(&table, stdout);
    cli_print_counts_since(&counts, runs);
    if (cli_flag(args, "profile") || cli_flag(args, "trace")) profile(args, &b, (runs + 1) / 2);
    return CLI_DONE;
}

static const cli_option options[] = {
    {"profile", NULL, "Also list the time of each operator, and the slowest steps"},
    {"trace", "FILE.json", "Save the steps of one run as a Chrome trace, for Perfetto"},
    {"seconds", "X", "Time runs for about X seconds (default: 1)"},
    {"runs", "N", "Time exactly N runs"},
    {0},
};

const cli_command cli_bench_command = {
    .name = "bench",
    .summary = "Time a model",
    .operands = "MODEL [INPUT...]",
    .least_operands = 1,
    .most_operands = CLI_ANY_NUMBER,
    .description = CLI_INPUT_HELP " Those not given are made up.",
    .examples = "plait bench model.onnx --threads 1\n"
                "plait bench bert.onnx --dim sequence=128 --profile",
    .options = {options, cli_random_options, cli_size_options, cli_session_options,
                cli_table_options, cli_picture_options, cli_limit_options},
    .run = run,
};
