#include "cli/models.h"

#include <inttypes.h>
#include <limits.h>
#include <string.h>

const cli_option cli_limit_options[] = {
    {"max-memory", "SIZE", "Allocate no more than this, such as 2G; recompute values to fit"},
    {"timeout", "SECONDS", "Fail rather than take longer than this"},
    {0},
};

const cli_option cli_size_options[] = {
    {"dim", "NAME=SIZE", "Fix a named size of the inputs; may be repeated"},
    {0},
};

const cli_option cli_session_options[] = {
    {"device", "NAME", CLI_DEVICE_HELP},
    {"threads", "N", "Use N threads (default: one on each usable core)"},
    {"plain", NULL, "Run the graph node by node as written, with no optimisation"},
    {"no-winograd", NULL, "Sum convolutions and products directly: slower, and zeros stay exact"},
    {"precision", "TYPE", CLI_PRECISION_HELP},
    {0},
};

const plait_model *cli_load_model(const char *path) {
    plait_model *model;
    cli_check(plait_model_load(cli_context, path, &model, &cli_error));
    for (int i = 0; plait_model_warning(model, i); i++)
        cli_warn("%s", plait_model_warning(model, i));
    return cli_keep_model(model);
}

void cli_save_model(const plait_model *model, const char *path) {
    cli_poll();
    cli_check(plait_model_save(model, path, &cli_error));
    cli_note("wrote %s", path);
}

const char *cli_split_dim(const char *text, const char **out_name) {
    const char *equals = strrchr(text, '=');
    if (!equals || equals == text) cli_usage("--dim takes NAME=SIZE, not '%s'", text);
    *out_name = cli_format("%.*s", (int)(equals - text), text);
    return equals + 1;
}

static const plait_named_size *read_sizes(const cli_args *args, bool skips_ranges,
                                          size_t *out_count) {
    int count;
    const char *const *texts = cli_texts(args, "dim", &count);
    plait_named_size *sizes = cli_alloc((size_t)count, sizeof *sizes);
    *out_count = 0;
    for (int i = 0; i < count; i++) {
        const char *name, *size = cli_split_dim(texts[i], &name);
        if (!strstr(size, ".."))
            sizes[(*out_count)++] = (plait_named_size){name, cli_parse_int("dim", size, 0)};
        else if (!skips_ranges)
            cli_usage("--dim %s is a range, which only 'plait check' takes; give one size",
                      texts[i]);
    }
    return sizes;
}

const plait_named_size *cli_sizes(const cli_args *args, size_t *out_count) {
    return read_sizes(args, false, out_count);
}

const plait_named_size *cli_sizes_among_ranges(const cli_args *args, size_t *out_count) {
    return read_sizes(args, true, out_count);
}

int cli_threads(const cli_args *args) {
    int64_t threads = cli_int(args, "threads", 0, 0);
    return threads < INT_MAX ? (int)threads : INT_MAX;
}

const char *cli_device(const cli_args *args) {
    plait_device *device;
    plait_status status = plait_device_open(cli_text(args, "device", "cpu"), &device, &cli_error);
    if (status == PLAIT_INVALID_ARGUMENT) cli_usage("--device: %s", cli_error.message);
    cli_check(status);
    return plait_device_name(device);
}

plait_precision cli_precision(const cli_args *args) {
    return (plait_precision)cli_choice(args, "precision", "float32|tf32|bfloat16|float16",
                                       PLAIT_PRECISION_FLOAT32);
}

plait_session_options cli_session_options_of(const cli_args *args) {
    plait_session_options options = {
        sizeof options, .threads = cli_threads(args), .plain = cli_flag(args, "plain"),
        .no_winograd = cli_flag(args, "no-winograd"), .interrupt = cli_interrupt()};
    options.precision = cli_precision(args);
    options.device = cli_device(args);
    options.fixed_sizes = cli_sizes(args, &options.fixed_size_count);
    return options;
}

plait_session *cli_compile(const cli_args *args, const plait_model *model) {
    plait_session_options options = cli_session_options_of(args);
    plait_session *session;
    cli_check(plait_session_create(model, &options, &session, &cli_error));
    return cli_keep_session(session);
}

static const char *tensor_type_text(const plait_type *type) {
    const char *name = plait_dtype_name(plait_type_dtype(type)), *sizes = "";
    if (plait_type_rank(type) < 0) return cli_format("%s[...]", name);
    for (int axis = 0; axis < plait_type_rank(type); axis++) {
        const char *size = plait_type_size_name(type, axis);
        if (plait_type_size(type, axis) >= 0)
            size = cli_format("%" PRId64, plait_type_size(type, axis));
        sizes = cli_format("%s%s%s", sizes, axis ? ", " : "", size ? size : "?");
    }
    return cli_format("%s[%s]", name, sizes);
}

const char *cli_type_text(const plait_type *type) {
    const plait_type *element = plait_type_element(type);
    switch (plait_type_kind_of(type)) {
    case PLAIT_TYPE_TENSOR: return tensor_type_text(type);
    case PLAIT_TYPE_SEQUENCE: return cli_format("sequence of %s", cli_type_text(element));
    case PLAIT_TYPE_OPTIONAL: return cli_format("optional %s", cli_type_text(element));
    case PLAIT_TYPE_MAP:
        return cli_format("map from %s to %s", plait_dtype_name(plait_type_dtype(type)),
                          cli_type_text(element));
    default: return "?";
    }
}
