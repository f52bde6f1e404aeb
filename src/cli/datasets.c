#include "cli/datasets.h"

#include "cli/inputs.h"
#include "cli/losses.h"
#include "cli/models.h"
#include "cli/values.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

static bool is_folder(const char *path) {
    struct stat facts;
    return stat(path, &facts) == 0 && S_ISDIR(facts.st_mode);
}

/* A table, JSON or a pipe can only be read whole. */
static bool is_read_whole(const char *path) {
    struct stat facts;
    if (stat(path, &facts) != 0) return !strpbrk(path, "*?[");
    if (S_ISDIR(facts.st_mode)) return false;
    return !S_ISREG(facts.st_mode) || !cli_has_extension(path, ".npz|.safetensors");
}

static void release_dataset(void *dataset) {
    plait_dataset_release(dataset);
}

static const plait_dataset *keep(plait_dataset *dataset) {
    cli_defer(release_dataset, dataset);
    for (int i = 0; plait_dataset_warning(dataset, i); i++)
        cli_warn("%s", plait_dataset_warning(dataset, i));
    return dataset;
}

static const plait_dataset *read_whole(const cli_args *args, const plait_model *model,
                                       const plait_trainer_options *options, const char *path) {
    int count;
    const char *const *keys = cli_loss_keys(options->terms, options->term_count, &count);
    plait_dataset *dataset;
    cli_check_about(path, plait_dataset_of_arrays(cli_context,
                                                  cli_read_samples(args, path, model, keys, count),
                                                  &dataset, &cli_error));
    return keep(dataset);
}

static const plait_dataset *open_paths(const cli_args *args, const plait_model *model,
                                       const char *target, const char *const *paths, int count,
                                       const plait_dataset *like) {
    plait_dataset_options options = {sizeof options, model, .target = target,
                                     .threads = cli_threads(args), .interrupt = cli_interrupt()};
    plait_picture_options picture;
    if (like && plait_dataset_class(like, 0)) {
        options.like = like;
    } else if (is_folder(paths[0])) {
        picture = cli_picture_options_of(args, model);
        options.picture = &picture;
    }
    plait_dataset *dataset;
    cli_check_pictures(
        plait_dataset_open(cli_context, paths, count, &options, &dataset, &cli_error));
    return keep(dataset);
}

bool cli_has_one_folder(const cli_args *args) {
    return args->operand_count == 2 && is_folder(args->operands[1]);
}

const plait_dataset *cli_open_data(const cli_args *args, const plait_model *model,
                                   const plait_trainer_options *options) {
    const char *const *paths = args->operands + 1;
    int count = args->operand_count - 1;
    if (count == 1 && is_read_whole(*paths)) return read_whole(args, model, options, *paths);
    cli_warn_of_unused(args, cli_table_options, "a table");
    return open_paths(args, model, cli_text(args, "target", NULL), paths, count, NULL);
}

static bool is_number(const char *text) {
    char *end;
    strtod(text, &end);
    return !*end;
}

double cli_validation_share(const cli_args *args) {
    const char *text = cli_text(args, "validation", "0");
    struct stat facts;
    if (!is_number(text) && (stat(text, &facts) == 0 || strpbrk(text, "*?["))) return 0;
    if (!is_number(text))
        cli_usage("--validation takes a share or data, and there is no file '%s'", text);
    double share = cli_parse_number("validation", text);
    if (share < 0) cli_usage("--validation cannot be negative");
    if (share >= 1) cli_usage("--validation must be under 1");
    return share;
}

const plait_dataset *cli_open_validation(const cli_args *args, const plait_model *model,
                                         const plait_trainer_options *options,
                                         const plait_dataset *data) {
    int given, count = 0;
    const char *const *texts = cli_texts(args, "validation", &given);
    for (int i = 0; i < given; i++)
        count += !is_number(texts[i]);
    if (count == 0) return NULL;
    if (count < given) cli_usage("--validation takes a share or data, not both");
    if (count == 1 && is_read_whole(*texts)) return read_whole(args, model, options, *texts);
    const plait_dataset *held_out = open_paths(args, model, NULL, texts, count, data);
    if (plait_dataset_class(held_out, 0) && !plait_dataset_class(data, 0))
        cli_fail("%s has pictures, which can validate only a run on pictures", *texts);
    return held_out;
}
