#include "cli/help.h"

#include "cli/terminal.h"

#include <string.h>

const char cli_purpose[] = "runs, checks and differentiates ONNX models";
const char cli_statuses[] = "0 done; 1 the model or data is at fault; 2 wrong usage.";

const char *cli_next_line(const char **text) {
    if (!*text || !**text) return NULL;
    size_t length = strcspn(*text, "\n");
    const char *line = cli_format("%.*s", (int)length, *text);
    *text += length + ((*text)[length] == '\n');
    return line;
}

const char *cli_option_synopsis(const cli_option *option) {
    return cli_format("%s--%s%s%s", option->letter ? cli_format("-%c, ", option->letter) : "",
                      option->name, option->argument ? " " : "",
                      option->argument ? option->argument : "");
}

/* Prints words up to the right margin, on from column `indent`, where later lines start too. */
static void print_wrapped(const char *text, int indent) {
    enum { MARGIN = 80 };
    for (int column = indent; *text; text += strspn(text, " ")) {
        int length = (int)strcspn(text, " ");
        if (column > indent && column + 1 + length > MARGIN)
            column = printf("\n%*s", indent, "") - 1;
        column += printf("%s%.*s", column > indent ? " " : "", length, text);
        text += length;
    }
    putchar('\n');
}

void cli_print_overview(FILE *stream) {
    fprintf(stream, "plait %s.\n\n%s plait COMMAND [ARGUMENT...]\n\n%s\n", cli_purpose,
            cli_paint(stream, CLI_BOLD, "Usage:"), cli_paint(stream, CLI_BOLD, "Commands:"));
    cli_table table = {"ll", .indent = 2};
    for (const cli_command *const *command = cli_commands; *command; command++)
        cli_table_row(&table, (const char *[]){(*command)->name, (*command)->summary});
    cli_table_print(&table, stream);
    fprintf(stream,
            "\n'plait COMMAND --help' has options and examples; 'plait --version' the version.\n");
    fprintf(stream, "Exit status: %s\n", cli_statuses);
}

static void print_options(const cli_command *command) {
    enum { HELP_COLUMN = 26 };
    printf("\n%s\n", cli_paint(stdout, CLI_BOLD, "Options:"));
    const cli_option *option;
    for (int i = 0; (option = cli_option_at(command, i)); i++) {
        int column = printf("  %s", cli_option_synopsis(option));
        if (column + 2 > HELP_COLUMN) column = printf("\n") - 1;
        printf("%*s", HELP_COLUMN - column, "");
        print_wrapped(option->help, HELP_COLUMN);
    }
}

void cli_print_help(const cli_command *command) {
    printf("%s.\n\n%s plait %s %s%s[OPTION...]\n", command->summary,
           cli_paint(stdout, CLI_BOLD, "Usage:"), command->name, command->operands,
           *command->operands ? " " : "");
    for (const char *line, *rest = command->description; (line = cli_next_line(&rest));) {
        putchar('\n');
        print_wrapped(line, 0);
    }
    print_options(command);
    printf("\n%s\n", cli_paint(stdout, CLI_BOLD, "Examples:"));
    for (const char *line, *rest = command->examples; (line = cli_next_line(&rest));)
        printf("  %s\n", line);
}

static int help(const cli_args *args) {
    static void (*const completions[])(void) = {cli_print_bash_completion, cli_print_zsh_completion,
                                                cli_print_fish_completion};
    if (cli_flag(args, "completion"))
        completions[cli_choice(args, "completion", "bash|zsh|fish", 0)]();
    else if (cli_flag(args, "man"))
        cli_print_manual();
    else if (args->operand_count > 0)
        cli_print_help(cli_find_command(args->operands[0]));
    else
        cli_print_overview(stdout);
    return CLI_DONE;
}

static const cli_option options[] = {
    {"man", NULL, "Print the manual page, in roff"},
    {"completion", "bash|zsh|fish", "Print the script that completes plait's arguments"},
    {0},
};

const cli_command cli_help_command = {
    .name = "help",
    .summary = "Explain a command",
    .operands = "[COMMAND]",
    .most_operands = 1,
    .examples = "plait help run\n"
                "source <(plait help --completion bash)",
    .options = {options},
    .run = help,
};
