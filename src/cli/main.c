#include "cli/cli.h"
#include "cli/help.h"

#include <locale.h>
#include <stdio.h>
#include <string.h>

#define CLI_COMMAND(name) extern const cli_command cli_##name##_command;
#include "cli/commands.inc"
#undef CLI_COMMAND

const cli_command *const cli_commands[] = {
#define CLI_COMMAND(name) &cli_##name##_command,
#include "cli/commands.inc"
#undef CLI_COMMAND
    NULL,
};

const cli_command *cli_find_command(const char *name) {
    const char *names[sizeof cli_commands / sizeof(void *)];
    int count = 0;
    for (; cli_commands[count]; count++) {
        names[count] = cli_commands[count]->name;
        if (strcmp(names[count], name) == 0) return cli_commands[count];
    }
    if (strstr(name, ".onnx")) cli_usage("a command comes first, as in: plait info %s", name);
    cli_usage("there is no command '%s'%s", name, cli_suggest("", name, names, count));
}

int main(int argc, char **argv) {
    /* Names in models are UTF-8 whatever the user's locale. */
    if (!setlocale(LC_CTYPE, "C.UTF-8")) setlocale(LC_CTYPE, "");
    if (argc < 2) {
        cli_print_overview(stderr);
        cli_exit(CLI_USAGE);
    }
    if (strcmp(argv[1], "--version") == 0 || strcmp(argv[1], "-V") == 0) {
        printf("plait %s\n", plait_version());
        cli_exit(CLI_DONE);
    }
    bool asks_help = strcmp(argv[1], "--help") == 0 || strcmp(argv[1], "-h") == 0;
    cli_args args = cli_parse(cli_find_command(asks_help ? "help" : argv[1]), argc - 2, argv + 2);
    if (cli_flag(&args, "help")) {
        cli_print_help(args.command);
        cli_exit(CLI_DONE);
    }
    cli_start(&args);
    cli_exit(args.command->run(&args));
}
