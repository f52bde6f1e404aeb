#include "cli/files.h"

#include <string.h>

const cli_option cli_table_options[] = {
    {"header", "yes|no", "Whether a table's first row names its columns (default: a guess)"},
    {0},
};

static void print_note(void *user, const char *message, plait_header otherwise) {
    static const char *const advice[] = {
        [PLAIT_HEADER_GUESS] = "",
        [PLAIT_HEADER_YES] = "; if it is a header, use --header yes",
        [PLAIT_HEADER_NO] = "; if it is a sample, use --header no",
    };
    const cli_file *file = user;
    cli_note("%s: %s%s", file->path, message, advice[otherwise]);
}

cli_file cli_read_file(const cli_args *args, const char *path, plait_read_options wanted) {
    cli_file file = {strcmp(path, "-") == 0 ? "/dev/stdin" : path};
    plait_read_options options = wanted;
    options.size = sizeof options;
    if (cli_flag(args, "header"))
        options.header =
            cli_choice(args, "header", "no|yes", 0) ? PLAIT_HEADER_YES : PLAIT_HEADER_NO;
    options.keep_depth = true;
    options.note = print_note;
    options.user = &file;
    options.interrupt = cli_interrupt();
    plait_value *value;
    cli_check(
        plait_value_read_with(cli_context, file.path, &options, &value, &file.content, &cli_error));
    file.value = cli_keep_value(value);
    return file;
}

bool cli_has_columns(cli_file file) {
    return file.content == PLAIT_CONTENT_TABLE && plait_value_kind(file.value) == PLAIT_DICT;
}

void cli_warn_of_unused(const cli_args *args, const cli_option *options, const char *kind) {
    for (const cli_option *option = options; option->name; option++)
        if (cli_flag(args, option->name))
            cli_warn("--%s has no effect, since no input is %s", option->name, kind);
}
