/* plait test */
#include "cli/models.h"
#include "cli/terminal.h"
#include "cli/values.h"

#include <dirent.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum { DEEPEST_SEARCH = 4 };

typedef struct tester {
    plait_session_options options;
    plait_tolerance tolerance;
    int passed, failed;
} tester;

static bool is_folder(const char *path) {
    struct stat facts;
    return stat(path, &facts) == 0 && S_ISDIR(facts.st_mode);
}

static bool exists(const char *path) {
    struct stat facts;
    return stat(path, &facts) == 0;
}

/* The paths of the visible entries of a folder whose names have a prefix, in order, then NULL. */
static const char **list_folder(const char *folder, const char *prefix) {
    struct dirent **entries = NULL;
    int count = scandir(folder, &entries, NULL, alphasort), kept = 0;
    const char **paths = cli_alloc(count < 0 ? 1 : (size_t)count + 1, sizeof *paths);
    const char *slash = folder[strlen(folder) - 1] == '/' ? "" : "/";
    for (int i = 0; i < count; i++) {
        const char *name = entries[i]->d_name;
        if (name[0] != '.' && strncmp(name, prefix, strlen(prefix)) == 0)
            paths[kept++] = cli_format("%s%s%s", folder, slash, name);
        free(entries[i]);
    }
    free(entries);
    return paths;
}

/* model.onnx, or else the first model beside the folder's test data; NULL if there is none. */
static const char *find_model(const char *folder) {
    const char *usual = cli_format("%s/model.onnx", folder);
    if (exists(usual)) return usual;
    if (!*list_folder(folder, "test_data_set_")) return NULL;
    for (const char **path = list_folder(folder, ""); *path; path++)
        if (cli_has_extension(*path, ".onnx")) return *path;
    return usual;
}

/* The functions below return why the test fails, or NULL. */
static const char *reason_for(plait_status status) {
    cli_poll();
    return status == PLAIT_OK ? NULL : cli_format("%s", cli_error.message);
}

static const char *read_into(plait_value *dict, const char *name, const char *path,
                             const plait_type *type) {
    plait_value *value;
    plait_status status = plait_value_read(cli_context, path, type, &value, &cli_error);
    if (!status)
        status = plait_dict_set(cli_context, dict, plait_text_key(name), value, &cli_error);
    return reason_for(status);
}

/* The files go to the inputs with no default, in order, and any more to those with one. */
static const char *read_inputs(const plait_model *model, const char *set, plait_value *inputs) {
    int count = plait_model_input_count(model), files = 0;
    while (exists(cli_format("%s/input_%d.pb", set, files)))
        files++;
    if (files > count)
        return cli_format("there are %d input files for %s", files, cli_plural(count, "input"));
    for (int turn = 0, next = 0; turn < 2 * count && next < files; turn++) {
        int i = turn % count;
        if (files < count && plait_model_input_has_default(model, i) != (turn >= count)) continue;
        const char *reason =
            read_into(inputs, plait_model_input_name(model, i),
                      cli_format("%s/input_%d.pb", set, next++), plait_model_input_type(model, i));
        if (reason) return reason;
    }
    return NULL;
}

static const char *read_outputs(const plait_session *session, const char *set,
                                plait_value *outputs) {
    const plait_model *model = plait_session_model(session);
    int count = plait_model_output_count(model);
    for (int i = 0; i < count; i++) {
        const plait_type *type = plait_model_output_type(model, i);
        if (plait_type_kind_of(type) == PLAIT_TYPE_UNKNOWN)
            type = plait_session_output_type(session, i);
        const char *reason = read_into(outputs, plait_model_output_name(model, i),
                                       cli_format("%s/output_%d.pb", set, i), type);
        if (reason) return reason;
    }
    if (!exists(cli_format("%s/output_%d.pb", set, count))) return NULL;
    return cli_format("there are more output files than the model's %s",
                      cli_plural(count, "output"));
}

static const char *try_data_set(const tester *t, plait_session *session, const char *set) {
    plait_value *inputs = cli_empty(PLAIT_DICT), *expected = cli_empty(PLAIT_DICT), *actual = NULL;
    plait_run_options options = {sizeof options, .interrupt = cli_interrupt()};
    const char *reason = read_inputs(plait_session_model(session), set, inputs);
    if (!reason) reason = read_outputs(session, set, expected);
    if (!reason)
        reason =
            reason_for(plait_session_run_named(session, inputs, &options, &actual, &cli_error));
    if (!reason && !plait_value_equal(actual, expected, &t->tolerance, &cli_error))
        reason = cli_format("computed and expected outputs disagree: %s", cli_error.message);
    plait_value_release(actual);
    /* Many large tests in a row should not pile up. */
    cli_check(plait_value_set(cli_context, inputs, cli_empty(PLAIT_NONE), &cli_error));
    cli_check(plait_value_set(cli_context, expected, cli_empty(PLAIT_NONE), &cli_error));
    return reason ? cli_format("%s: %s", strrchr(set, '/') + 1, reason) : NULL;
}

static const char *try_folder(const tester *t, const char *folder, const char *path) {
    const char **sets = list_folder(folder, "test_data_set_");
    if (!*sets) return "there is no test_data_set_* folder";
    plait_model *model;
    plait_session *session = NULL;
    plait_status status = plait_model_load(cli_context, path, &model, &cli_error);
    if (!status) status = plait_session_create(model, &t->options, &session, &cli_error);
    const char *reason = reason_for(status);
    for (; *sets && !reason; sets++)
        reason = try_data_set(t, session, *sets);
    plait_session_release(session);
    plait_model_release(model);
    return reason;
}

static void record(tester *t, const char *folder, const char *reason) {
    printf("%s  %s\n",
           reason ? cli_paint(stdout, CLI_RED, "FAIL") : cli_paint(stdout, CLI_GREEN, "ok  "),
           cli_escape(folder));
    if (reason) printf("      %s\n", cli_escape(reason));
    *(reason ? &t->failed : &t->passed) += 1;
}

static void search(tester *t, const char *folder, int depth) {
    const char *model = find_model(folder);
    if (model) record(t, folder, try_folder(t, folder, model));
    if (model || depth == DEEPEST_SEARCH) return;
    for (const char **path = list_folder(folder, ""); *path; path++)
        if (is_folder(*path)) search(t, *path, depth + 1);
}

static int test(const cli_args *args) {
    tester t = {cli_session_options_of(args),
                {cli_number(args, "atol", 1e-7), cli_number(args, "rtol", 1e-3)}};
    for (int i = 0; i < args->operand_count; i++) {
        const char *folder = args->operands[i];
        int before = t.passed + t.failed;
        if (is_folder(folder)) search(&t, folder, 0);
        if (t.passed + t.failed == before)
            record(&t, folder,
                   is_folder(folder) ? "there is no model.onnx in or below it"
                                     : "it is not a folder");
    }
    printf("%d passed, %d failed\n", t.passed, t.failed);
    return t.failed ? CLI_FAULT : CLI_DONE;
}

static const cli_option options[] = {
    {"rtol", "X", "Allow an error of X times the expected value (default: 1e-3)"},
    {"atol", "X", "Allow an error of X on top of that (default: 1e-7)"},
    {0},
};

const cli_command cli_test_command = {
    .name = "test",
    .summary = "Run folders of ONNX test data",
    .operands = "FOLDER...",
    .least_operands = 1,
    .most_operands = CLI_ANY_NUMBER,
    .description = "A test is a folder with model.onnx and test_data_set_*/, which hold input_N.pb "
                   "and output_N.pb. Any other folder is searched for tests.",
    .examples = "plait test onnx/backend/test/data/node/test_conv*\n"
                "plait test resnet50 --atol 1e-5",
    .options = {options, cli_session_options, cli_limit_options},
    .run = test,
};
