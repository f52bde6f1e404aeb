/* From the command line to named values. */
#include "cli/inputs.h"

#include "cli/models.h"
#include "cli/terminal.h"
#include "cli/values.h"

#include <string.h>
#include <unistd.h>

#define TEXTS ".json|.csv|.tsv|.txt"
#define PICTURES ".png|.jpg|.jpeg|.bmp|.webp|.tif|.tiff|.jp2|.pbm|.pgm|.ppm|.pnm"

const cli_option cli_random_options[] = {
    {"random", NULL, "Make up the inputs that are not given"},
    {"seed", "N", "Seed the made-up inputs (default: 0)"},
    {0},
};

typedef struct reader {
    const cli_args *args;
    const plait_model *model;
    int sole; /* The input that a bare file is for, or -1. */
    plait_value *inputs;
    plait_value **parts; /* For each input, a list of what bare files give it, to be joined. */
    const char **unused; /* The names of arrays that are no input's. */
    int unused_count;
    const char *named_table; /* The last that was read by the names of its columns. */
    bool has_table, has_picture;
} reader;

static bool is_required(const plait_model *model, int index) {
    return !plait_model_input_has_default(model, index) &&
           plait_type_kind_of(plait_model_input_type(model, index)) != PLAIT_TYPE_OPTIONAL;
}

/* The position of the only input that must be given, or of the only input; or else -1. */
static int sole_input(const plait_model *model) {
    int sole = plait_model_input_count(model) == 1 ? 0 : -1, required = 0;
    for (int i = 0; i < plait_model_input_count(model); i++) {
        if (!is_required(model, i)) continue;
        sole = i;
        required++;
    }
    return required > 1 ? -1 : sole;
}

/* The inputs as names to look for in a file, with room for one more. */
static plait_field *list_fields(const plait_model *model) {
    plait_field *fields = cli_alloc((size_t)plait_model_input_count(model) + 1, sizeof *fields);
    for (int i = 0; i < plait_model_input_count(model); i++)
        fields[i] =
            (plait_field){plait_model_input_name(model, i), plait_model_input_type(model, i)};
    return fields;
}

static cli_file read_file(reader *r, const char *path, plait_read_options wanted) {
    cli_file file = cli_read_file(r->args, path, wanted);
    r->has_table |= file.content == PLAIT_CONTENT_TABLE;
    r->has_picture |= file.content == PLAIT_CONTENT_PICTURE;
    return file;
}

static const plait_value *fit(const reader *r, int index, const plait_value *value,
                              plait_content content) {
    const plait_type *type = plait_model_input_type(r->model, index);
    if (content == PLAIT_CONTENT_PICTURE) return cli_fit_picture(r->args, value, r->model, index);
    return cli_fit(plait_model_input_name(r->model, index), value, type,
                   content != PLAIT_CONTENT_ARRAYS);
}

static void give(reader *r, int index, const plait_value *value) {
    cli_put(r->inputs, plait_text_key(plait_model_input_name(r->model, index)), value);
}

/* Gives an input a value in place of any that earlier operands gave it. */
static void override(reader *r, int index, const plait_value *value) {
    give(r, index, value);
    r->parts[index] = cli_empty(PLAIT_LIST);
}

static bool takes_dictionary(const plait_model *model, int index) {
    return plait_type_kind_of(plait_model_input_type(model, index)) == PLAIT_TYPE_MAP;
}

/* The array in a file of several that is meant for an input. */
static const plait_value *pick_array(const plait_value *arrays, const char *name,
                                     const char *path) {
    const plait_value *named = cli_find(arrays, name);
    if (!named && plait_value_count(arrays) != 1)
        cli_fail("%s has %s, and none is called '%s'", path,
                 cli_plural((int64_t)plait_value_count(arrays), "array"), name);
    return named ? named : plait_value_item(arrays, 0);
}

static const plait_value *read_literal(const char *name, const char *text, const plait_type *type) {
    plait_value *value;
    if (plait_type_dtype(type) == PLAIT_STRING && !strchr("[{\"", text[0] ? text[0] : ' '))
        cli_check(plait_tensor_create(cli_context, PLAIT_STRING, 0, NULL,
                                      &(plait_string){text, strlen(text)}, &value, &cli_error));
    else
        cli_check_about(cli_format("input '%s'", name),
                        plait_value_parse(cli_context, text, type, &value, &cli_error));
    return cli_fit(name, cli_keep_value(value), type, true);
}

static bool is_literal(const char *text, const plait_type *type) {
    if (access(text, F_OK) == 0 || strcmp(text, "-") == 0) return false;
    if (cli_has_extension(text, ".npy|.npz|.pb|.safetensors|" TEXTS "|" PICTURES)) return false;
    return plait_type_dtype(type) == PLAIT_STRING || strchr("[{\"-0123456789", text[0]) ||
           strcmp(text, "true") == 0 || strcmp(text, "false") == 0 || strcmp(text, "null") == 0;
}

static void read_named(reader *r, const char *operand) {
    /* A name may itself hold an equals sign. */
    const char *equals = strchr(operand, '='), *name = NULL;
    int index = 0;
    for (const char *at = equals; at && !name; at = strchr(at + 1, '=')) {
        const char *candidate = cli_format("%.*s", (int)(at - operand), operand);
        if (plait_model_find_input(r->model, candidate, &index, NULL) == PLAIT_OK) name = candidate;
    }
    if (!name) name = cli_format("%.*s", (int)(equals - operand), operand);
    cli_check(plait_model_find_input(r->model, name, &index, &cli_error));

    const char *source = operand + strlen(name) + 1;
    const plait_type *type = plait_model_input_type(r->model, index);
    if (!*source && plait_type_dtype(type) != PLAIT_STRING)
        cli_usage("%s needs a file or a value", operand);
    if (is_literal(source, type)) {
        override(r, index, read_literal(name, source, type));
        return;
    }
    plait_read_options wanted = {
        .expected = type, .fields = &(plait_field){name, type}, .field_count = type != NULL};
    cli_file file = read_file(r, source, wanted);
    if (plait_value_kind(file.value) == PLAIT_DICT && !takes_dictionary(r->model, index))
        file.value = pick_array(file.value, name, source);
    override(r, index, fit(r, index, file.value, file.content));
}

/* Takes the arrays or columns that are named after inputs, and returns how many there are. */
static size_t take_by_name(reader *r, cli_file file) {
    size_t taken = 0;
    for (size_t i = 0; i < plait_value_count(file.value); i++) {
        int index;
        const char *name = cli_key_text(file.value, i);
        if (plait_model_find_input(r->model, name, &index, NULL)) continue;
        const plait_value *value = fit(r, index, plait_value_item(file.value, i), file.content);
        taken++;
        if (cli_has_columns(file)) {
            cli_append(r->parts[index], value);
            continue;
        }
        if (cli_find(r->inputs, name) || plait_value_count(r->parts[index]) > 0)
            cli_note("%s overrides the '%s' of an earlier operand", file.path, name);
        override(r, index, value);
    }
    return taken;
}

static void note_unused(reader *r, const plait_value *arrays) {
    const char **names =
        cli_alloc((size_t)r->unused_count + plait_value_count(arrays), sizeof(char *));
    if (r->unused_count) memcpy(names, r->unused, (size_t)r->unused_count * sizeof *names);
    for (size_t i = 0; i < plait_value_count(arrays); i++)
        if (!cli_find(r->inputs, cli_key_text(arrays, i)))
            names[r->unused_count++] = cli_key_text(arrays, i);
    r->unused = names;
}

/* Whether a file's only array has a name that nobody chose. */
static bool is_unnamed(const plait_value *arrays) {
    return plait_value_count(arrays) == 1 && strcmp(cli_key_text(arrays, 0), "arr_0") == 0;
}

static _Noreturn void fail_on_bare(const reader *r, cli_file file) {
    if (plait_model_input_count(r->model) == 0)
        cli_fail("%s: the model takes no inputs", file.path);
    cli_fail("the model has several inputs, so say which one %s is for, as in %s=%s%s", file.path,
             plait_model_input_name(r->model, 0), file.path,
             file.content == PLAIT_CONTENT_TABLE ? ", or name its columns after them" : "");
}

/* Takes what a file holds by name, and returns the rest, which is for the only input; or NULL. */
static const plait_value *take_named(reader *r, cli_file file) {
    if (plait_value_kind(file.value) != PLAIT_DICT) return file.value;
    size_t taken = take_by_name(r, file);
    if (cli_has_columns(file)) {
        if (taken == 0) fail_on_bare(r, file);
        r->named_table = file.path;
        return NULL;
    }
    if (taken == 0 && r->sole >= 0 && takes_dictionary(r->model, r->sole)) return file.value;
    if (taken == 0 && r->sole >= 0 && is_unnamed(file.value))
        return plait_value_item(file.value, 0);
    note_unused(r, file.value);
    return NULL;
}

static void read_bare(reader *r, const char *path) {
    const void *mark = cli_mark();
    plait_read_options wanted = {.expected = plait_model_input_type(r->model, r->sole),
                                 .fields = list_fields(r->model)};
    /* An only input with no declared type takes a table whole. */
    if (r->sole < 0 || wanted.expected)
        wanted.field_count = (size_t)plait_model_input_count(r->model);
    cli_file file = read_file(r, path, wanted);
    const plait_value *value = take_named(r, file);
    if (!value) return;
    if (r->sole < 0) fail_on_bare(r, file);
    cli_append(r->parts[r->sole], fit(r, r->sole, value, file.content));
    /* A photo is far larger than what the model takes of it. */
    if (file.content == PLAIT_CONTENT_PICTURE) cli_release_since(mark);
}

static void join_parts(reader *r, int index) {
    size_t count = plait_value_count(r->parts[index]);
    if (count == 0) return;
    const plait_value **parts = cli_alloc(count, sizeof(plait_value *));
    for (size_t i = 0; i < count; i++)
        parts[i] = plait_value_item(r->parts[index], i);
    plait_value *batch = NULL;
    if (count > 1)
        cli_check_about("the files do not make a batch",
                        plait_value_join(cli_context, parts, count, 0, &batch, &cli_error));
    give(r, index, batch ? cli_keep_value(batch) : parts[0]);
}

/* Fails on the first of a model's required inputs that a table should have had a column for. */
static void require_columns(const plait_model *model, const plait_value *inputs, const char *path) {
    for (int i = 0; i < plait_model_input_count(model); i++) {
        const char *name = plait_model_input_name(model, i);
        if (is_required(model, i) && !cli_find(inputs, name))
            cli_fail("input '%s' (%s) is missing, and %s has no column for it", name,
                     cli_type_text(plait_model_input_type(model, i)), path);
    }
}

/* An array that is left over is most likely a missing input under a wrong name. */
static void report_unused(const reader *r) {
    enum { MOST_LISTED = 5 };
    for (int i = 0; i < plait_model_input_count(r->model); i++) {
        const char *name = plait_model_input_name(r->model, i);
        if (!is_required(r->model, i) || cli_find(r->inputs, name)) continue;
        for (int k = 0; k < r->unused_count; k++)
            if (plait_spelling_distance(r->unused[k], name) >= 0 && !cli_flag(r->args, "random"))
                cli_fail("the model has no input '%s'%s", r->unused[k],
                         cli_suggest("", r->unused[k], &name, 1));
    }
    const char *names = "";
    for (int i = 0; i < r->unused_count && i < MOST_LISTED; i++)
        names = cli_format("%s%s'%s'", names, i ? ", " : "", r->unused[i]);
    if (r->unused_count > 0)
        cli_note("left out %s%s, which the model has no input for", names,
                 r->unused_count > MOST_LISTED ? " and more" : "");
}

plait_value *cli_given_inputs(const cli_args *args, const plait_model *model) {
    return cli_given_inputs_of(args, model, model);
}

plait_value *cli_given_inputs_of(const cli_args *args, const plait_model *model,
                                 const plait_model *original) {
    reader r = {args, model, sole_input(original), cli_empty(PLAIT_DICT)};
    int count = plait_model_input_count(model);
    r.parts = cli_alloc((size_t)count, sizeof(plait_value *));
    for (int i = 0; i < count; i++)
        r.parts[i] = cli_empty(PLAIT_LIST);
    if (r.sole >= 0)
        cli_check(plait_model_find_input(model, plait_model_input_name(original, r.sole), &r.sole,
                                         &cli_error));
    for (int i = 1; i < args->operand_count; i++) {
        const char *operand = args->operands[i];
        if (strchr(operand, '=') && access(operand, F_OK) != 0)
            read_named(&r, operand);
        else
            read_bare(&r, operand);
    }
    for (int i = 0; i < count; i++)
        join_parts(&r, i);
    report_unused(&r);
    if (r.named_table && !cli_flag(args, "random"))
        require_columns(original, r.inputs, r.named_table);
    if (!r.has_table) cli_warn_of_unused(args, cli_table_options, "a table");
    if (!r.has_picture) cli_warn_of_unused(args, cli_picture_options, "a picture");
    return r.inputs;
}

const plait_value *cli_read_samples(const cli_args *args, const char *path,
                                    const plait_model *model, const char *const *targets,
                                    int target_count) {
    int sole = sole_input(model), count = plait_model_input_count(model), index;
    plait_field *fields = cli_alloc((size_t)count + (size_t)target_count, sizeof *fields);
    memcpy(fields, list_fields(model), (size_t)count * sizeof *fields);
    for (int i = 0; i < target_count; i++)
        fields[count + i] = (plait_field){targets[i]};
    plait_read_options wanted = {.expected = plait_model_input_type(model, sole),
                                 .fields = fields,
                                 .field_count = (size_t)count + (size_t)target_count,
                                 .rest = plait_model_input_name(model, sole)};
    cli_file file = cli_read_file(args, path, wanted);
    if (file.content != PLAIT_CONTENT_TABLE) {
        cli_warn_of_unused(args, cli_table_options, "a table");
        return file.value;
    }
    for (int i = 0; i < target_count; i++)
        if (!cli_find(file.value, targets[i]))
            cli_fail("%s has no header with a column '%s' for the target", file.path, targets[i]);
    require_columns(model, file.value, file.path);
    plait_value *samples = cli_empty(PLAIT_DICT);
    for (size_t i = 0; i < plait_value_count(file.value); i++) {
        const char *name = cli_key_text(file.value, i);
        const plait_value *value = plait_value_item(file.value, i);
        if (plait_model_find_input(model, name, &index, NULL) == PLAIT_OK)
            value = cli_fit(name, value, plait_model_input_type(model, index), true);
        else
            value = cli_reshape(value, 1, plait_tensor_dims(value));
        cli_put(samples, plait_text_key(name), value);
    }
    return samples;
}

static void add_random_inputs(const cli_args *args, const plait_model *model, plait_value *inputs) {
    enum { MOST_LISTED = 4 };
    plait_inspect_options options = {sizeof options, .seed = (uint64_t)cli_int(args, "seed", 0, 0),
                                     .interrupt = cli_interrupt()};
    options.fixed_sizes = cli_sizes(args, &options.fixed_size_count);
    size_t given = plait_value_count(inputs), count;
    cli_check(plait_model_invent_inputs(model, &options, inputs, &cli_error));
    const char *made = "";
    for (count = 0; given + count < plait_value_count(inputs) && count < MOST_LISTED; count++)
        made = cli_format("%s%s%s %s", made, count ? ", " : "", cli_key_text(inputs, given + count),
                          cli_value_text(plait_value_item(inputs, given + count)));
    cli_note("made up %s%s", made, given + count < plait_value_count(inputs) ? " and more" : "");
}

void cli_complete_inputs(const cli_args *args, const plait_model *model, plait_value *inputs,
                         bool at_random) {
    for (int i = 0; i < plait_model_input_count(model); i++) {
        const char *name = plait_model_input_name(model, i);
        if (!is_required(model, i) || cli_find(inputs, name)) continue;
        if (!at_random)
            cli_fail("input '%s' (%s) is missing: give %s=FILE, or use --random", name,
                     cli_type_text(plait_model_input_type(model, i)), name);
        add_random_inputs(args, model, inputs);
    }
}

plait_value *cli_read_inputs(const cli_args *args, const plait_model *model) {
    plait_value *inputs = cli_given_inputs(args, model);
    cli_complete_inputs(args, model, inputs, cli_flag(args, "random"));
    return inputs;
}
