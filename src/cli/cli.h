/* The frame of the command: how a subcommand is declared, reads its options, and fails.
 *
 * The command is one short job, so a failure reports itself and exits, and what is kept with
 * cli_keep_*() or made by cli_alloc() and cli_format() lasts until the end. */
#ifndef PLAIT_CLI_CLI_H
#define PLAIT_CLI_CLI_H

#include <plait/plait.h>

#include <jansson.h>

#define CLI_PRINTF(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))

enum { CLI_DONE = 0, CLI_FAULT = 1, CLI_USAGE = 2 };

/* Lists of options end with {0}. */
typedef struct cli_option {
    const char *name;     /* Without the dashes. */
    const char *argument; /* Such as "FILE"; NULL for a flag. */
    const char *help;
    char letter; /* Of its short form, if it has one. */
} cli_option;

typedef struct cli_args cli_args;

enum { CLI_ANY_NUMBER = -1, CLI_MAX_GROUPS = 7 };

/* A subcommand is a file that defines `const cli_command cli_NAME_command`, and a line in
 * commands.inc. Its help, its manual page and its completions all come from this. */
typedef struct cli_command {
    const char *name, *summary;
    const char *operands; /* Such as "MODEL [INPUT...]". */
    int least_operands, most_operands;
    const char *description; /* Paragraphs, one to a line. */
    const char *examples;    /* Commands, one to a line. */
    const cli_option *options[CLI_MAX_GROUPS];
    int (*run)(const cli_args *args); /* Returns the exit status. */
} cli_command;

/* The subcommands, ending with NULL. */
extern const cli_command *const cli_commands[];

/* The subcommand of that name. Any other name is wrong usage. */
const cli_command *cli_find_command(const char *name);

/* Option number `index` of a subcommand, counted over its groups and --help; NULL past the last. */
const cli_option *cli_option_at(const cli_command *command, int index);

struct cli_args {
    const cli_command *command;
    int operand_count, given_count;
    const char **operands;
    struct cli_given *given;
};

/* Sorts the words after a subcommand's name into options and operands. */
cli_args cli_parse(const cli_command *command, int count, char *const *words);

/* The last value given for an option, or else the fallback. A bad number is wrong usage. */
bool cli_flag(const cli_args *args, const char *name);
const char *cli_text(const cli_args *args, const char *name, const char *fallback);
int64_t cli_int(const cli_args *args, const char *name, int64_t fallback, int64_t least);
double cli_number(const cli_args *args, const char *name, double fallback);

/* The position of an option's value among `choices`, which are written "a|b|c". */
int cli_choice(const cli_args *args, const char *name, const char *choices, int fallback);

/* Every value given for an option, in order. */
const char *const *cli_texts(const cli_args *args, const char *name, int *out_count);

/* The options from occurrence number `index` of `name` up to its next. Those ahead of the first go
 * with that. */
cli_args cli_section(const cli_args *args, const char *name, int index);

/* The value of an option that must be given. */
const char *cli_required(const cli_args *args, const char *name);

/* Reads all of `text`, which came with the option `name`, as a number. */
int64_t cli_parse_int(const char *name, const char *text, int64_t least);
double cli_parse_number(const char *name, const char *text);

/* "; did you mean 'NAME'?" with the nearest of `names` after `prefix`, or "" if none is near. */
const char *cli_suggest(const char *prefix, const char *typed, const char *const *names, int count);

/* The subcommand whose help cli_usage() points to, once that is known. */
extern const char *cli_command_name;

/* Report on standard error. The first two then exit, with CLI_FAULT and CLI_USAGE. */
_Noreturn void cli_fail(const char *format, ...) CLI_PRINTF(1);
_Noreturn void cli_usage(const char *format, ...) CLI_PRINTF(1);
void cli_warn(const char *format, ...) CLI_PRINTF(1);
void cli_note(const char *format, ...) CLI_PRINTF(1);

/* What calls into the library are given: cli_check(plait_model_save(model, path, &cli_error)). */
extern plait_error cli_error;
extern plait_context *cli_context;

/* Fail with cli_error unless the status is PLAIT_OK. The second puts "SUBJECT: " before it. */
void cli_check(plait_status status);
void cli_check_about(const char *subject, plait_status status);

/* Like cli_check(), but adds `hint`, unless it is NULL, to the message of PLAIT_INVALID_DATA. The
 * library's messages name no options, so this is how a command points to its own. */
void cli_check_with_hint(plait_status status, const char *hint);

/* Stops the library's work on Ctrl-C, or once the time of --timeout is spent. */
plait_interrupt cli_interrupt(void);

/* Exits if either has happened. For the command's own loops. */
void cli_poll(void);

/* The same for step number `step` of a loop whose steps are too short to poll on each. */
void cli_poll_at(int64_t step);

/* Seconds on the monotonic clock. */
double cli_now(void);

/* Zeroed memory, which counts against --max-memory if it is much; and formatted text. */
void *cli_alloc(size_t count, size_t size);
char *cli_format(const char *format, ...) CLI_PRINTF(1);

/* Have an object released at the end, and return it. */
plait_model *cli_keep_model(plait_model *model);
plait_session *cli_keep_session(plait_session *session);
plait_value *cli_keep_value(plait_value *value);
char *cli_keep_text(char *text_from_plait);
void cli_defer(void (*release)(void *object), void *object);

/* Releases early all that has been kept or made since cli_mark(), so that a loop does not grow.
 * What has been put in a list or a dictionary from before the mark stays. */
const void *cli_mark(void);
void cli_release_since(const void *mark);

/* Parses a report from the library. */
json_t *cli_parse_report(const char *json);

/* For main(): applies --max-memory and --timeout and catches Ctrl-C; cleans up and exits. */
void cli_start(const cli_args *args);
_Noreturn void cli_exit(int status);

#endif
