/* plait train */
#include "cli/adapters.h"
#include "cli/classifier.h"
#include "cli/datasets.h"
#include "cli/inputs.h"
#include "cli/losses.h"
#include "cli/models.h"
#include "cli/terminal.h"
#include "cli/values.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <unistd.h>

/* These leave the default in place unless the option is given. */
static void read_amount(const cli_args *args, const char *name, double *setting) {
    *setting = cli_number(args, name, *setting);
    if (*setting < 0) cli_usage("--%s cannot be negative", name);
}

static void read_share(const cli_args *args, const char *name, double *setting) {
    read_amount(args, name, setting);
    if (*setting >= 1) cli_usage("--%s must be under 1", name);
}

static const plait_rate *read_rates(const cli_args *args, int *out_count) {
    const char *const *texts = cli_texts(args, "lr-for", out_count);
    plait_rate *rates = cli_alloc((size_t)*out_count, sizeof *rates);
    for (int i = 0; i < *out_count; i++) {
        const char *equals = strrchr(texts[i], '=');
        if (!equals) cli_usage("--lr-for takes WEIGHT=RATE, not '%s'", texts[i]);
        rates[i] = (plait_rate){cli_format("%.*s", (int)(equals - texts[i]), texts[i]),
                                cli_parse_number("lr-for", equals + 1)};
        if (rates[i].learning_rate < 0) cli_usage("--lr-for cannot be negative");
    }
    return rates;
}

static void read_adamw_options(const cli_args *args, plait_trainer_options *options) {
    plait_trainer_options read = *options;
    read_share(args, "beta1", &read.beta1);
    read_share(args, "beta2", &read.beta2);
    read_amount(args, "eps", &read.epsilon);
    if (options->optimizer == PLAIT_ADAMW)
        *options = read;
    else if (cli_flag(args, "beta1") || cli_flag(args, "beta2") || cli_flag(args, "eps"))
        cli_warn("--beta1, --beta2 and --eps have no effect on --optimizer sgd");
}

static plait_trainer_options read_trainer_options(const cli_args *args) {
    plait_trainer_options options;
    plait_trainer_options_init(
        &options, sizeof options,
        (plait_optimizer)cli_choice(args, "optimizer", "adamw|sgd", PLAIT_ADAMW));
    options.terms = cli_read_losses(args, cli_has_one_folder(args), &options.term_count);
    options.rates = read_rates(args, &options.rate_count);
    read_amount(args, "lr", &options.learning_rate);
    read_amount(args, "weight-decay", &options.weight_decay);
    read_amount(args, "momentum", &options.momentum);
    read_adamw_options(args, &options);
    read_amount(args, "clip-norm", &options.clip_norm);
    options.threads = cli_threads(args);
    options.device = cli_device(args);
    options.precision = cli_precision(args);
    options.interrupt = cli_interrupt();
    options.wrt = cli_texts(args, "wrt", &options.wrt_count);
    options.stop_gradient = cli_texts(args, "stop-gradient", &options.stop_gradient_count);
    if (options.momentum > 0 && options.optimizer != PLAIT_SGD)
        cli_usage("--momentum needs --optimizer sgd");
    return options;
}

static const char *metrics_text(const char *prefix, plait_metrics metrics) {
    if (isnan(metrics.accuracy)) return cli_format("%sloss %.4g", prefix, metrics.loss);
    return cli_format("%sloss %.4g, %saccuracy %.1f%%", prefix, metrics.loss, prefix,
                      100 * metrics.accuracy);
}

/* What has been told of a run so far. */
typedef struct story {
    const plait_trainer *trainer;
    int shown; /* Of the warnings. */
    plait_progress last;
} story;

static void show_new_warnings(story *w) {
    for (const char *text; (text = plait_trainer_warning(w->trainer, w->shown)); w->shown++) {
        cli_progress_end();
        cli_warn("%s", text);
    }
}

static bool report(void *user, const plait_progress *p) {
    story *told = user;
    told->last = *p;
    show_new_warnings(told);
    char label[80];
    int length =
        snprintf(label, sizeof label, "epoch %" PRId64 ", loss %.3g", p->epoch, p->training.loss);
    if (!isnan(p->training.accuracy))
        snprintf(label + length, sizeof label - (size_t)length, ", %.1f%% right",
                 100 * p->training.accuracy);
    cli_progress(label, p->step, p->steps);
    if (p->step < p->steps) return false;
    cli_progress_end();
    fprintf(stderr, "epoch %" PRId64 "/%" PRId64 ": %s%s\n", p->epoch, p->epochs,
            metrics_text("", p->training),
            isnan(p->validation.loss)
                ? ""
                : cli_format("; %s", metrics_text("validation ", p->validation)));
    return false;
}

static plait_fit_options read_fit_options(const cli_args *args, const char *output) {
    plait_fit_options options;
    plait_fit_options_init(&options, sizeof options);
    options.epochs = cli_int(args, "epochs", options.epochs, 1);
    options.batch_size = cli_int(args, "batch-size", options.batch_size, 1);
    options.accumulate = cli_int(args, "accumulate", options.accumulate, 1);
    options.no_shuffle = cli_flag(args, "no-shuffle");
    options.seed = (uint64_t)cli_int(args, "seed", 0, 0);
    options.validation = cli_validation_share(args);
    options.checkpoint = cli_text(args, "checkpoint", cli_format("%s.checkpoint", output));
    options.checkpoint_steps = cli_int(args, "checkpoint-steps", options.checkpoint_steps, 1);
    options.resume = cli_flag(args, "resume");
    options.schedule = (plait_schedule)cli_choice(args, "schedule", "constant|cosine|linear", 0);
    options.warmup_steps = cli_int(args, "warmup", 0, 0);
    options.patience = cli_int(args, "patience", 0, 1);
    read_amount(args, "min-delta", &options.min_delta);
    options.report = report;
    return options;
}

static void release_trainer(void *trainer) {
    plait_trainer_release(trainer);
}

/* Without --of, the loss is of the model's only float output. */
static const char *hint_at_output(const plait_model *model, const plait_trainer_options *options) {
    int floats = 0;
    for (int i = 0; i < plait_model_output_count(model); i++)
        floats += plait_dtype_is_float(plait_type_dtype(plait_model_output_type(model, i)));
    for (int i = 0; i < options->term_count && floats != 1; i++)
        if (!options->terms[i].of && !options->terms[i].model)
            return "--of names the value that the loss is of";
    return NULL;
}

/* A model whose first input has a fixed batch size cannot take every number of samples. */
static const char *hint_at_batch(const plait_model *model) {
    for (int i = 0; i < plait_model_input_count(model); i++) {
        const plait_type *type = plait_model_input_type(model, i);
        if (plait_model_input_has_default(model, i) || plait_type_rank(type) < 1) continue;
        if (plait_type_size(type, 0) <= 1) return NULL;
        return cli_format("`plait fix --dynamic %s:0=batch` frees the batch size",
                          plait_model_input_name(model, i));
    }
    return NULL;
}

static plait_trainer *make_trainer(const plait_model *model, const plait_trainer_options *options,
                                   const plait_value *data) {
    plait_trainer *trainer;
    cli_check_with_hint(plait_trainer_create(model, options, data, &trainer, &cli_error),
                        hint_at_output(model, options));
    cli_defer(release_trainer, trainer);
    return trainer;
}

static void note_size(const plait_trainer *trainer) {
    const plait_value *weights = plait_trainer_weights(trainer);
    double elements = 0;
    for (size_t i = 0; i < plait_value_count(weights); i++)
        elements += (double)plait_tensor_count(plait_value_item(weights, i));
    cli_note("training %s weights in %s", cli_count_text(elements),
             cli_plural((int64_t)plait_value_count(weights), "tensor"));
}

static void note_best(const plait_progress *last) {
    if (last->best_epoch == 0) return;
    cli_note("%skept epoch %" PRId64 ", which had the best validation loss",
             last->epoch < last->epochs ? "stopped early, and " : "", last->best_epoch);
}

/* The model to train. A folder that turns out to have shards lacks the defaults of pictures. */
static const plait_model *prepare(const cli_args *args, const plait_model *model,
                                  const plait_dataset *data, plait_trainer_options *options,
                                  plait_fit_options *fit) {
    const char *output = cli_required(args, "output");
    fit->validation_data = cli_open_validation(args, model, options, data);
    if (fit->patience > 0 && fit->validation == 0 && !fit->validation_data)
        cli_usage("--patience needs --validation");
    if (plait_dataset_class(data, 0))
        return cli_prepare_classifier(args, model, data, output, options, fit);
    cli_warn_of_unused(args, cli_picture_options, "a picture");
    if (cli_has_one_folder(args))
        options->terms = cli_read_losses(args, false, &options->term_count);
    return cli_adapt(args, model, output);
}

static int run(const cli_args *args) {
    const char *output = cli_required(args, "output");
    plait_trainer_options trainer_options = read_trainer_options(args);
    plait_fit_options fit = read_fit_options(args, output);
    const plait_model *model = cli_load_model(args->operands[0]);
    const plait_dataset *data = cli_open_data(args, model, &trainer_options);
    model = prepare(args, model, data, &trainer_options, &fit);
    plait_trainer *trainer = make_trainer(model, &trainer_options, plait_dataset_example(data));
    story told = {trainer};
    fit.report_user = &told;
    show_new_warnings(&told);
    note_size(trainer);
    if (fit.resume && access(fit.checkpoint, F_OK) != 0)
        cli_note("there is no %s, so training starts from the beginning", fit.checkpoint);

    plait_status status = plait_trainer_fit_dataset(trainer, data, &fit, &cli_error);
    show_new_warnings(&told);
    if (status == PLAIT_INTERRUPTED)
        cli_fail("%s; --resume goes on from %s", cli_error.message, fit.checkpoint);
    cli_check_with_hint(status, hint_at_batch(model));
    note_best(&told.last);
    plait_model *trained;
    cli_check(plait_trainer_model(trainer, &trained, &cli_error));
    cli_save_adapted(args, cli_keep_model(trained), output);
    return CLI_DONE;
}

static const cli_option options[] = {
    {"output", "FILE", "Save the trained model, or as .safetensors its adapters; required", 'o'},
    {"wrt", "WEIGHT", "Train only this, by name or glob; may be repeated"},
    {"stop-gradient", "VALUE", "Let no gradient through this, by name or glob; may be repeated"},
    {"optimizer", "NAME", "adamw (the default) or sgd"},
    {"lr", "RATE", "The learning rate; 0.001"},
    {"lr-for", "WEIGHT=RATE", "Another rate for these, by name or glob; may be repeated"},
    {"schedule", "NAME", "Lower the rates to 0 over the run: cosine or linear"},
    {"warmup", "STEPS", "First raise them from 0 over this many steps"},
    {"weight-decay", "RATE", "0.01 for adamw, 0 for sgd"},
    {"momentum", "SHARE", "Of sgd; 0"},
    {"beta1", "SHARE", "Of adamw; 0.9"},
    {"beta2", "SHARE", "Of adamw; 0.999"},
    {"eps", "NUMBER", "Of adamw; 1e-8"},
    {"clip-norm", "NORM", "Scale the gradients down to at most this norm"},
    {"epochs", "N", "Passes over the data; 1, or 5 over pictures"},
    {"batch-size", "N", "Samples in a batch; 1, or 8 pictures"},
    {"accumulate", "N", "Batches in a step; 1"},
    {"no-shuffle", NULL, "Take the samples in order"},
    {"seed", "N", "Of the shuffling, dropout and fresh weights; 0"},
    {"validation", "SHARE|DATA", "Report on this share, which is held out, or on other data"},
    {"patience", "N", "Stop after N epochs with no better validation loss; keep the best"},
    {"min-delta", "LOSS", "The least fall that counts as better; 0"},
    {"checkpoint", "FILE", "Where to keep the state; by default OUT.onnx.checkpoint"},
    {"checkpoint-steps", "N", "Write it every N steps; by default as often as is cheap"},
    {"resume", NULL, "Go on from the checkpoint"},
    {"device", "NAME", CLI_DEVICE_HELP},
    {"precision", "TYPE", CLI_PRECISION_HELP},
    {"threads", "N", "Use N threads; by default one on each core"},
    {0},
};

const cli_command cli_train_command = {
    .name = "train",
    .summary = "Fine-tune a model",
    .operands = "MODEL DATA...",
    .least_operands = 2,
    .most_operands = CLI_ANY_NUMBER,
    .description =
        "DATA is .npz or safetensors files, folders of those, or globs. Each file has an array "
        "for each of the model's inputs and one for the target, with the samples along their "
        "first axis, and none need fit in memory. Or it is a CSV table with a column named after "
        "the target. --loss is required. The options have PyTorch's meanings and defaults. The "
        "result is an ordinary model with the same inputs and outputs.\n"
        "DATA may also be a folder with a folder of pictures for each class. Only -o is then "
        "required: the model gets a head for the classes, and keeps their names and the picture "
        "options for `plait run`.\n"
        "With several --loss, their weighted sum is minimised, and each takes the options "
        "of a loss that follow it. A model that was exported in training mode comes out "
        "ready for inference.\n"
        "After Ctrl-C or a crash, the same command with --resume gives the same result. "
        "Without --resume, an earlier checkpoint is kept as FILE.old-N.",
    .examples = "plait train net.onnx data.npz --loss cross-entropy --target label --epochs 10 "
                "--batch-size 32 -o trained.onnx\n"
                "plait train resnet.onnx pictures/ -o classifier.onnx\n"
                "plait train net.onnx data.npz --loss mse --target y --wrt 'head.*' -o tuned.onnx\n"
                "plait train lm.onnx text.npz --loss next-token --target input_ids --schedule "
                "cosine -o tuned.onnx",
    .options = {options, cli_loss_options, cli_adapter_options, cli_table_options,
                cli_picture_options, cli_limit_options},
    .run = run,
};
