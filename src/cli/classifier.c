#include "cli/classifier.h"

#include "cli/adapters.h"
#include "cli/inputs.h"
#include "cli/models.h"
#include "cli/terminal.h"
#include "cli/values.h"

static int count_classes(const plait_dataset *pictures) {
    enum { MOST_LISTED = 8 };
    const char *names = "";
    int count = 0;
    for (const char *name; (name = plait_dataset_class(pictures, count)); count++)
        if (count < MOST_LISTED) names = cli_format("%s%s%s", names, count ? ", " : "", name);
    int64_t samples;
    cli_check(plait_dataset_count(pictures, NULL, 0, &samples, &cli_error));
    cli_note("found %s in %d classes: %s%s", cli_plural(samples, "picture"), count, names,
             count > MOST_LISTED ? " and more" : "");
    return count;
}

/* An ONNX file does not say how its pictures were normalised, but a head of 1000 suggests it. */
static void hint_at_normalising(const cli_args *args, const plait_model *model) {
    const plait_type *scores = plait_model_output_type(model, 0);
    plait_picture_options o = cli_picture_options_of(args, model);
    if (plait_type_size(scores, 1) == 1000 && !o.has_scale && !o.mean_count && !o.std_count)
        cli_note("pixels run from 0 to 1; most ImageNet models do best with "
                 "--mean 0.485,0.456,0.406 --std 0.229,0.224,0.225");
}

static const plait_model *give_head(const plait_model *model, int classes, uint64_t seed) {
    plait_model *headed;
    cli_check(plait_model_with_head(model, classes, seed, &headed, &cli_error));
    cli_note("gave the model a new head for them");
    return cli_keep_model(headed);
}

const plait_model *cli_prepare_classifier(const cli_args *args, const plait_model *model,
                                          const plait_dataset *pictures, const char *output,
                                          plait_trainer_options *options, plait_fit_options *fit) {
    int classes = count_classes(pictures);
    if (cli_int(args, "classes", classes, 1) != classes)
        cli_fail("--classes is %s, and %s has %d", cli_text(args, "classes", NULL),
                 args->operands[1], classes);
    hint_at_normalising(args, model);
    bool is_classifier = options->terms->loss == PLAIT_LOSS_CROSS_ENTROPY && !options->terms->of;
    bool brings_head = cli_flag(args, "classes") || cli_flag(args, "adapters");
    if (is_classifier && !brings_head && !plait_dataset_suits_head(pictures, model))
        model = give_head(model, classes, fit->seed);
    plait_model *annotated;
    cli_check(
        plait_dataset_annotate(pictures, cli_adapt(args, model, output), &annotated, &cli_error));
    cli_keep_model(annotated);
    if (cli_has_extension(output, ".safetensors"))
        cli_warn("%s will not keep the names of the classes, nor how pictures are prepared",
                 output);

    plait_picture_recipe usual;
    plait_picture_recipe_for(annotated, &usual, sizeof usual);
    if (!cli_flag(args, "epochs")) fit->epochs = usual.epochs;
    if (!cli_flag(args, "batch-size")) fit->batch_size = usual.batch_size;
    if (usual.head.weights && !cli_flag(args, "lr") && !cli_flag(args, "lr-for") &&
        !cli_flag(args, "wrt") && options->optimizer == PLAIT_ADAMW) {
        plait_rate *head = cli_alloc(1, sizeof *head);
        *head = usual.head;
        options->learning_rate = usual.learning_rate;
        options->rates = head;
        options->rate_count = 1;
        cli_note("the learning rate is %g for the head, and %g for the rest", head->learning_rate,
                 usual.learning_rate);
    }
    return annotated;
}
