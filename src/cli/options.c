/* Parsing the command line against a subcommand's table of options. */
#include "cli/cli.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

struct cli_given {
    const char *name, *value;
};

const cli_option *cli_option_at(const cli_command *command, int index) {
    static const cli_option help = {"help", NULL, "Show this help", 'h'};
    for (int group = 0; group < CLI_MAX_GROUPS && command->options[group]; group++)
        for (const cli_option *option = command->options[group]; option->name; option++)
            if (index-- == 0) return option;
    return index == 0 ? &help : NULL;
}

const char *cli_suggest(const char *prefix, const char *typed, const char *const *names,
                        int count) {
    const char *best = NULL;
    for (int i = 0, least = 0; i < count; i++) {
        int distance = plait_spelling_distance(typed, names[i]);
        if (distance < 0 || (best && distance >= least)) continue;
        best = names[i];
        least = distance;
    }
    return best ? cli_format("; did you mean '%s%s'?", prefix, best) : "";
}

/* The option written "--name" or "-n". */
static const cli_option *find_option(const cli_command *command, const char *written) {
    const cli_option *option;
    int count = 0;
    for (; (option = cli_option_at(command, count)); count++)
        if (written[1] == '-' ? strcmp(option->name, written + 2) == 0
                              : option->letter == written[1] && !written[2])
            return option;
    const char **names = cli_alloc((size_t)count, sizeof *names);
    for (int i = 0; i < count; i++)
        names[i] = cli_option_at(command, i)->name;
    cli_usage("'plait %s' has no option %s%s", command->name, written,
              cli_suggest("--", written + strspn(written, "-"), names, count));
}

/* A negative number, such as a reshape target, is an operand. */
static bool is_option(const char *word) {
    return word[0] == '-' && word[1] && !isdigit((unsigned char)word[1]);
}

/* Reads the option at words[0], and returns how many words it takes. */
static int read_option(cli_args *args, int count, char *const *words) {
    const char *word = words[0];
    size_t length = word[1] == '-' ? strcspn(word, "=") : 2;
    const cli_option *option = find_option(args->command, cli_format("%.*s", (int)length, word));
    const char *attached = word[length] ? word + length + (word[length] == '=') : NULL;
    if (attached && !option->argument) cli_usage("--%s takes no value", option->name);
    bool takes_next = option->argument && !attached;
    if (takes_next && (count < 2 || strncmp(words[1], "--", 2) == 0))
        cli_usage("--%s needs a value: %s", option->name, option->argument);
    const char *value = takes_next ? words[1] : attached;
    args->given[args->given_count++] = (struct cli_given){option->name, value ? value : ""};
    return 1 + takes_next;
}

static void check_operands(const cli_args *args) {
    const cli_command *command = args->command;
    if (args->operand_count < command->least_operands)
        cli_usage("usage: plait %s %s", command->name, command->operands);
    if (command->most_operands != CLI_ANY_NUMBER && args->operand_count > command->most_operands)
        cli_usage("'%s' is one argument too many for: plait %s %s",
                  args->operands[command->most_operands], command->name, command->operands);
}

cli_args cli_parse(const cli_command *command, int count, char *const *words) {
    cli_command_name = command->name;
    cli_args args = {.command = command,
                     .operands = cli_alloc((size_t)count, sizeof(char *)),
                     .given = cli_alloc((size_t)count, sizeof(struct cli_given))};
    bool only_operands = false;
    for (int i = 0; i < count;) {
        if (only_operands || !is_option(words[i])) {
            args.operands[args.operand_count++] = words[i++];
        } else if (strcmp(words[i], "--") == 0) {
            only_operands = true;
            i++;
        } else {
            i += read_option(&args, count - i, words + i);
        }
    }
    if (!cli_flag(&args, "help")) check_operands(&args);
    return args;
}

const char *cli_text(const cli_args *args, const char *name, const char *fallback) {
    for (int i = args->given_count; i-- > 0;)
        if (strcmp(args->given[i].name, name) == 0) return args->given[i].value;
    return fallback;
}

const char *const *cli_texts(const cli_args *args, const char *name, int *out_count) {
    const char **values = cli_alloc((size_t)args->given_count, sizeof *values);
    *out_count = 0;
    for (int i = 0; i < args->given_count; i++)
        if (strcmp(args->given[i].name, name) == 0) values[(*out_count)++] = args->given[i].value;
    return values;
}

cli_args cli_section(const cli_args *args, const char *name, int index) {
    int begin = 0, end = 0;
    for (int seen = 0; end < args->given_count; end++) {
        if (strcmp(args->given[end].name, name) != 0) continue;
        if (seen > index) break;
        if (seen++ > 0) begin = end;
    }
    cli_args section = *args;
    section.given += begin;
    section.given_count = end - begin;
    return section;
}

bool cli_flag(const cli_args *args, const char *name) {
    return cli_text(args, name, NULL) != NULL;
}

const char *cli_required(const cli_args *args, const char *name) {
    const char *value = cli_text(args, name, NULL);
    if (value) return value;
    const cli_option *option = find_option(args->command, cli_format("--%s", name));
    const char *written =
        option->letter ? cli_format("%c", option->letter) : cli_format("-%s", name);
    cli_usage("'plait %s' needs -%s %s", args->command->name, written, option->argument);
}

int64_t cli_parse_int(const char *name, const char *text, int64_t least) {
    char *end;
    errno = 0;
    int64_t value = strtoll(text, &end, 10);
    if (end == text || *end || errno) cli_usage("--%s takes a whole number, not '%s'", name, text);
    if (value < least) cli_usage("--%s must be at least %" PRId64, name, least);
    return value;
}

double cli_parse_number(const char *name, const char *text) {
    char *end;
    double value = strtod(text, &end);
    if (end == text || *end || !isfinite(value))
        cli_usage("--%s takes a number, not '%s'", name, text);
    return value;
}

int64_t cli_int(const cli_args *args, const char *name, int64_t fallback, int64_t least) {
    const char *text = cli_text(args, name, NULL);
    return text ? cli_parse_int(name, text, least) : fallback;
}

double cli_number(const cli_args *args, const char *name, double fallback) {
    const char *text = cli_text(args, name, NULL);
    return text ? cli_parse_number(name, text) : fallback;
}

int cli_choice(const cli_args *args, const char *name, const char *choices, int fallback) {
    const char *text = cli_text(args, name, NULL);
    if (!text) return fallback;
    int position = 0;
    for (const char *choice = choices; *choice; position++) {
        size_t length = strcspn(choice, "|");
        if (strlen(text) == length && strncmp(text, choice, length) == 0) return position;
        choice += length + (choice[length] == '|');
    }
    cli_usage("--%s takes %s, not '%s'", name, choices, text);
}
