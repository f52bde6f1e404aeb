#include "cli/losses.h"

#include "cli/models.h"
#include "cli/values.h"

#include <string.h>

const cli_option cli_loss_options[] = {
    {"loss", "NAME", "cross-entropy, mse, bce, own, next-token, ctc, or a FILE.onnx"},
    {"target", "NAME", "The array in DATA that the model should give"},
    {"of", "VALUE", "What the loss is of; by default the only float output"},
    {"loss-weight", "NUMBER", "Its weight among several losses; 1"},
    {"label-smoothing", "SHARE", "Of cross-entropy and next-token; 0"},
    {"class-weights", "A,B,...", "Of those: a weight for each class"},
    {"class-axis", "AXIS", "Of those and ctc: where the output has its classes"},
    {"mask", "NAME", "Of next-token: the array that is 0 at padding"},
    {"blank", "CLASS", "Of ctc: the class that stands for no label; 0"},
    {"input-lengths", "NAME", "Of ctc: the array with each sample's count of frames"},
    {"target-lengths", "NAME", "Of ctc: the array with each sample's count of labels"},
    {0},
};

static void read_class_weights(const char *text, plait_loss_term *term) {
    double *weights = cli_alloc(strlen(text) + 1, sizeof *weights);
    term->class_weights = weights;
    for (size_t length;; text += length + 1) {
        length = strcspn(text, ",");
        weights[term->class_weight_count++] =
            cli_parse_number("class-weights", cli_format("%.*s", (int)length, text));
        if (!text[length]) return;
    }
}

static int read_class_axis(const cli_args *args) {
    int64_t axis = cli_int(args, "class-axis", 0, -PLAIT_MAX_RANK);
    if (cli_flag(args, "class-axis") && (axis == 0 || axis >= PLAIT_MAX_RANK))
        cli_usage("--class-axis cannot be %s", cli_text(args, "class-axis", NULL));
    return (int)axis;
}

static plait_loss read_kind(const cli_args *args) {
    if (cli_has_extension(cli_text(args, "loss", ""), ".onnx")) return PLAIT_LOSS_MODEL;
    return (plait_loss)cli_choice(args, "loss",
                                  "cross-entropy|mse|bce|own|next-token|ctc|FILE.onnx", 0);
}

static void read_term(const cli_args *args, const char *usual_target, plait_loss_term *term) {
    plait_loss_term_init(term, sizeof *term, read_kind(args));
    bool needs_target = term->loss != PLAIT_LOSS_OWN && term->loss != PLAIT_LOSS_MODEL;
    term->target = cli_text(args, "target", needs_target ? usual_target : NULL);
    if (needs_target && !term->target) cli_required(args, "target");
    term->of = cli_text(args, "of", NULL);
    term->weight = cli_number(args, "loss-weight", term->weight);
    term->label_smoothing = cli_number(args, "label-smoothing", 0);
    if (cli_flag(args, "class-weights"))
        read_class_weights(cli_text(args, "class-weights", NULL), term);
    term->class_axis = read_class_axis(args);
    term->mask = cli_text(args, "mask", NULL);
    term->blank = cli_int(args, "blank", 0, 0);
    term->input_lengths = cli_text(args, "input-lengths", NULL);
    term->target_lengths = cli_text(args, "target-lengths", NULL);
    if (term->loss == PLAIT_LOSS_MODEL) term->model = cli_load_model(cli_text(args, "loss", NULL));
}

const plait_loss_term *cli_read_losses(const cli_args *args, bool of_pictures, int *out_count) {
    if (!of_pictures) cli_required(args, "loss");
    cli_texts(args, "loss", out_count);
    if (*out_count == 0) *out_count = 1;
    plait_loss_term *terms = cli_alloc((size_t)*out_count, sizeof *terms);
    for (int i = 0; i < *out_count; i++) {
        cli_args section = cli_section(args, "loss", i);
        read_term(&section, of_pictures ? "label" : NULL, &terms[i]);
    }
    return terms;
}

static void add_key(const char **keys, int *count, const char *key) {
    for (int i = 0; key && i < *count; i++)
        if (strcmp(keys[i], key) == 0) return;
    if (key) keys[(*count)++] = key;
}

const char *const *cli_loss_keys(const plait_loss_term *terms, int term_count, int *out_count) {
    enum { KEYS_OF_A_TERM = 4 };
    const char **keys = cli_alloc((size_t)term_count, KEYS_OF_A_TERM * sizeof *keys);
    *out_count = 0;
    for (const plait_loss_term *t = terms; t < terms + term_count; t++) {
        const char *own[KEYS_OF_A_TERM] = {t->target, t->mask, t->input_lengths, t->target_lengths};
        for (int i = 0; i < KEYS_OF_A_TERM; i++)
            add_key(keys, out_count, own[i]);
    }
    return keys;
}
