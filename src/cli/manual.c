/* The manual page and the shells' completions. */
#include "cli/help.h"

#include <string.h>

/* Prints one line of text under a roff macro, which may be "". */
static void print_roff(const char *macro, const char *text) {
    printf("%s\\&", macro);
    for (; *text; text++) {
        if (*text == '-')
            fputs("\\-", stdout);
        else if (*text == '\\')
            fputs("\\e", stdout);
        else if (*text == '\'' || *text == '"')
            fputs(*text == '"' ? "\\(dq" : "\\(aq", stdout);
        else
            putchar(*text);
    }
    putchar('\n');
}

static void print_manual_section(const cli_command *command) {
    print_roff(".SS ", cli_format("plait %s %s", command->name, command->operands));
    print_roff("", cli_format("%s.", command->summary));
    for (const char *line, *rest = command->description; (line = cli_next_line(&rest));)
        print_roff(".PP\n", line);
    /* The last option is always --help. */
    for (int i = 0; cli_option_at(command, i + 1); i++) {
        print_roff(".TP\n.B ", cli_option_synopsis(cli_option_at(command, i)));
        print_roff("", cli_option_at(command, i)->help);
    }
    puts(".PP\nExamples:\n.RS\n.EX");
    for (const char *line, *rest = command->examples; (line = cli_next_line(&rest));)
        print_roff("", line);
    puts(".EE\n.RE");
}

void cli_print_manual(void) {
    printf(".TH PLAIT 1 \"\" \"plait %s\"\n", plait_version());
    printf(".SH NAME\nplait \\- %s\n", cli_purpose);
    puts(".SH SYNOPSIS\n.B plait\n.I COMMAND\n.RI [ ARGUMENT ...]\n.SH COMMANDS");
    for (const cli_command *const *command = cli_commands; *command; command++)
        print_manual_section(*command);
    print_roff(".SH EXIT STATUS\n", cli_statuses);
    print_roff(".SH ENVIRONMENT\n.TP\n.B NO_COLOR\n", "Turns colour off.");
    print_roff(".TP\n.B PLAIT_ISA\n", "Forces one set of kernels: portable, avx2, avx512 or neon. "
                                      "After a comma, or alone, -avx2, -avx512, -vnni, -avxvnni, "
                                      "-neon and -dotprod each switch off a feature of the CPU.");
}

/* The words that an option's argument can be, with spaces between, or NULL if it is free. */
static const char *choices_of(const cli_option *option) {
    if (!option->argument || !strchr(option->argument, '|')) return NULL;
    char *choices = cli_format("%s", option->argument);
    for (char *bar; (bar = strchr(choices, '|'));)
        *bar = ' ';
    return choices;
}

/* Prints the arms of a `case` on "COMMAND PREVIOUS CURRENT" that sets $offered, for bash or zsh. */
static void print_case_arms(void) {
    const char *names = "";
    for (const cli_command *const *command = cli_commands; *command; command++) {
        const char *flags = "", *name = (*command)->name;
        const cli_option *option;
        for (int i = 0; (option = cli_option_at(*command, i)); i++) {
            flags = cli_format("%s --%s", flags, option->name);
            if (choices_of(option))
                printf("    '%s --%s '*) offered='%s' ;;\n", name, option->name,
                       choices_of(option));
        }
        printf("    '%s '*' -'*) offered='%s' ;;\n", name, flags + 1);
        names = cli_format("%s %s", names, name);
    }
    printf("    *' plait '* | *'/plait '* | 'help help '*) offered='%s' ;;\n", names + 1);
}

void cli_print_bash_completion(void) {
    puts("_plait() {\n    local offered=\n    case \"${COMP_WORDS[1]} $3 $2\" in");
    print_case_arms();
    puts("    esac\n    mapfile -t COMPREPLY < <(compgen -W \"$offered\" -- \"$2\")\n}");
    puts("complete -o default -F _plait plait");
}

void cli_print_zsh_completion(void) {
    puts("#compdef plait\nlocal offered=");
    puts("case \"$words[2] $words[CURRENT-1] $words[CURRENT]\" in");
    print_case_arms();
    puts("esac\nif [[ -n $offered ]]; then compadd -- ${=offered}; else _files; fi");
}

static void print_fish_description(const char *text) {
    fputs(" -d '", stdout);
    for (; *text; text++)
        printf("%s%c", *text == '\'' || *text == '\\' ? "\\" : "", *text);
    puts("'");
}

void cli_print_fish_completion(void) {
    for (const cli_command *const *command = cli_commands; *command; command++) {
        printf("complete -c plait -f -n __fish_use_subcommand -a %s", (*command)->name);
        print_fish_description((*command)->summary);
        const cli_option *option;
        for (int i = 0; (option = cli_option_at(*command, i)); i++) {
            printf("complete -c plait -n '__fish_seen_subcommand_from %s' -l %s%s",
                   (*command)->name, option->name, option->argument ? " -r" : "");
            if (choices_of(option)) printf(" -f -a '%s'", choices_of(option));
            print_fish_description(option->help);
        }
    }
}
