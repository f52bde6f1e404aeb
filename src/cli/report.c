#include "cli/report.h"

#include "cli/terminal.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_WARNINGS_SHOWN = 10, MOST_UNKNOWNS_SHOWN = 16 };

/* The formula of each named part, and the same for those that the text has used so far. */
typedef struct legend {
    json_t *parts, *shown;
} legend;

static const char *text_at(const json_t *object, const char *key) {
    return json_string_value(json_object_get(object, key));
}

/* Notes the named parts in a formula that is to be shown, and returns it. */
static const char *use(const legend *names, const char *formula) {
    for (const char *at = formula; json_object_size(names->parts) > 0 && *at;) {
        int length = 0;
        while (isalnum((unsigned char)at[length]) || at[length] == '_')
            length++;
        const char *word = strncmp(at, "part", 4) == 0 ? cli_format("%.*s", length, at) : "";
        json_t *part = json_object_get(names->parts, word);
        if (part && !json_object_get(names->shown, word)) {
            if (json_object_set(names->shown, word, part)) cli_fail("out of memory");
            use(names, json_string_value(part));
        }
        at += length > 0 ? length : 1;
    }
    return formula;
}

static const char *type_text(const legend *names, const json_t *value) {
    const json_t *shape = json_object_get(value, "shape"),
                 *element = json_object_get(value, "element");
    if (!value) return "unknown";
    if (element) return cli_format("%s of %s", text_at(value, "type"), type_text(names, element));
    if (!json_is_array(shape)) return text_at(value, "type");
    return cli_format("%s[%s]", text_at(value, "type"), use(names, cli_sizes_text(shape, ", ")));
}

static void print_section(const char *title, const cli_table *table) {
    if (table->count == 0) return;
    printf("%s\n", cli_paint(stdout, CLI_BOLD, cli_escape(title)));
    cli_table_print(table, stdout);
}

static void add_value(const legend *names, cli_table *table, const json_t *values,
                      const char *name) {
    cli_table_row(table, (const char *[]){name, type_text(names, json_object_get(values, name))});
}

static void print_every_value(const legend *names, const char *title, json_t *values) {
    cli_table table = {"ll", .indent = 2};
    for (void *at = json_object_iter(values); at; at = json_object_iter_next(values, at))
        add_value(names, &table, values, json_object_iter_key(at));
    print_section(title, &table);
}

static void print_subgraphs(const legend *names, const json_t *subgraphs) {
    for (size_t i = 0; i < json_array_size(subgraphs); i++) {
        const json_t *each = json_array_get(subgraphs, i);
        const char *when = text_at(each, "when");
        print_every_value(
            names,
            cli_format("Values in the %s of '%s'%s", text_at(each, "attribute"),
                       text_at(each, "node"),
                       strcmp(when, "True") != 0 ? cli_format(", when %s", when) : ""),
            json_object_get(each, "values"));
    }
}

static void print_values(const legend *names, const plait_model *model, const json_t *values) {
    cli_table inputs = {"ll", .indent = 2}, outputs = inputs;
    for (int i = 0; i < plait_model_input_count(model); i++)
        if (!plait_model_input_has_default(model, i))
            add_value(names, &inputs, values, plait_model_input_name(model, i));
    for (int i = 0; i < plait_model_output_count(model); i++)
        add_value(names, &outputs, values, plait_model_output_name(model, i));
    print_section("Inputs", &inputs);
    print_section("Outputs", &outputs);
}

static void print_unknowns(const legend *names, json_t *unknowns, size_t most_shown) {
    cli_table table = {"lll", .indent = 2};
    void *at = json_object_iter(unknowns);
    for (size_t i = 0; at && i < most_shown; i++, at = json_object_iter_next(unknowns, at)) {
        const json_t *unknown = json_object_iter_value(at),
                     *most = json_object_get(unknown, "at_most");
        const char *bound =
            json_is_null(most) ? "" : cli_format("at most %s", use(names, cli_size_text(most)));
        cli_table_row(&table,
                      (const char *[]){json_object_iter_key(at),
                                       cli_format("from '%s'", text_at(unknown, "node")), bound});
    }
    print_section("Depend on data", &table);
    if (at)
        printf("  ... and %zu more, which --all shows\n", json_object_size(unknowns) - most_shown);
}

static void add_condition(const legend *names, cli_table *table, const json_t *condition) {
    json_t *sizes = json_object_get(condition, "fails_at");
    const char *example = "";
    for (void *at = json_object_iter(sizes); at; at = json_object_iter_next(sizes, at))
        example = cli_format("%s%s = %s", *example ? cli_format("%s, ", example) : "fails at ",
                             json_object_iter_key(at), cli_size_text(json_object_iter_value(at)));
    cli_table_row(table,
                  (const char *[]){use(names, text_at(condition, "condition")),
                                   cli_format("for '%s'", text_at(condition, "node")), example});
}

/* Prints a section for each run of conditions that have the same "when", or none. */
static void print_conditions(const legend *names, const json_t *conditions) {
    for (size_t i = 0; i < json_array_size(conditions);) {
        const json_t *when = json_object_get(json_array_get(conditions, i), "when");
        cli_table table = {"lll", .indent = 2};
        do
            add_condition(names, &table, json_array_get(conditions, i++));
        while (i < json_array_size(conditions) &&
               (!when || json_equal(when, json_object_get(json_array_get(conditions, i), "when"))));
        print_section(when ? cli_format("Requires, when %s", json_string_value(when)) : "Requires",
                      &table);
    }
}

static void print_ranges(json_t *ranges) {
    cli_table table = {"ll", .indent = 2};
    for (void *at = json_object_iter(ranges); at; at = json_object_iter_next(ranges, at)) {
        const json_t *range = json_object_iter_value(at), *step = json_object_get(range, "step");
        const char *sizes = cli_format(
            "%s = %s..%s%s", json_object_iter_key(at), cli_size_text(json_object_get(range, "low")),
            cli_size_text(json_object_get(range, "high")),
            json_integer_value(step) > 1 ? cli_format(":%s", cli_size_text(step)) : "");
        bool is_proved = json_is_true(json_object_get(range, "proved"));
        cli_table_row(&table, (const char *[]){sizes, is_proved ? "proved" : "not proved"});
    }
    print_section("Ranges", &table);
}

static void print_memory(const legend *names, const json_t *report, bool all) {
    const json_t *peaks = json_object_get(report, "peaks");
    size_t count = json_array_size(peaks), shown = all || count == 0 ? count : 1;
    cli_table table = {"ll", .indent = 2};
    for (size_t i = 0; i < shown; i++) {
        const char *bytes = use(names, text_at(json_array_get(peaks, i), "bytes"));
        const char *node = text_at(json_array_get(peaks, i), "node");
        char *end;
        double number = strtod(bytes, &end);
        if (!*end && number >= 1024) bytes = cli_format("%s (%s)", bytes, cli_bytes_text(number));
        cli_table_row(&table, (const char *[]){bytes, *node ? cli_format("at '%s'", node) : ""});
    }
    json_int_t omitted = json_integer_value(json_object_get(report, "peak_omits"));
    print_section(
        cli_format("Peak memory in bytes, besides the weights%s%s%s",
                   omitted ? cli_format(" and %s of unknown size", cli_plural(omitted, "value"))
                           : "",
                   json_is_true(json_object_get(report, "peak_rounded_up")) ? ", rounded up" : "",
                   shown > 1 ? ": the greatest of" : ""),
        &table);
    if (shown < count)
        printf("  ... or at other sizes %s, which --all shows\n",
               count == 2 ? "another" : cli_format("one of %zu others", count - 1));
}

static void print_legend(const legend *names) {
    cli_table table = {"l", .indent = 2};
    for (void *at = json_object_iter(names->parts); at;
         at = json_object_iter_next(names->parts, at))
        if (json_object_get(names->shown, json_object_iter_key(at)))
            cli_table_add(&table, cli_format("%s = %s", json_object_iter_key(at),
                                             json_string_value(json_object_iter_value(at))));
    print_section("Where", &table);
}

static void release_json(void *json) {
    json_decref(json);
}

/* Prints each clause of a message on a line of its own. */
static void print_findings(const json_t *findings, const char *kind, cli_style style, size_t most) {
    size_t count = json_array_size(findings);
    for (size_t i = 0; i < count && i < most; i++) {
        const json_t *finding = json_array_get(findings, i);
        const char *node = text_at(finding, "node"),
                   *line = cli_escape(text_at(finding, "message"));
        printf("%s%s:\n", cli_paint(stdout, style, kind),
               *node ? cli_format(" at '%s'", cli_escape(node)) : "");
        for (const char *end; (end = strstr(line, "; ")); line = end + 2)
            printf("  %.*s\n", (int)(end - line), line);
        printf("  %s\n", line);
        const char *dynamic = text_at(finding, "dynamic");
        if (dynamic) printf("  try plait fix --dynamic %s\n", cli_escape(dynamic));
    }
    if (count > most) printf("... and %zu more, which --all shows\n", count - most);
}

static const char *verdict_text(const json_t *report) {
    size_t errors = json_array_size(json_object_get(report, "errors"));
    if (json_is_true(json_object_get(report, "ok"))) return cli_paint(stdout, CLI_GREEN, "OK");
    return cli_paint(stdout, CLI_RED,
                     errors > 0 ? cli_plural((int64_t)errors, "error") : "Failed under --strict");
}

void cli_print_report(const plait_model *model, const json_t *report, bool all) {
    const legend *names = &(legend){json_object_get(report, "parts"), json_object()};
    cli_defer(release_json, names->shown);
    const json_t *warnings = json_object_get(report, "warnings");
    const json_t *subgraphs = json_object_get(report, "subgraphs");
    const json_t *always = json_object_get(report, "requires");
    const json_t *sometimes = json_object_get(report, "requires_if");
    json_t *values = json_object_get(report, "values");
    if (json_object_size(values) > 0) print_values(names, model, values);
    if (all) {
        print_every_value(names, "Values", values);
        print_subgraphs(names, subgraphs);
    }
    print_unknowns(names, json_object_get(report, "unknowns"),
                   all ? SIZE_MAX : MOST_UNKNOWNS_SHOWN);
    print_memory(names, report, all);
    print_conditions(names, always);
    print_conditions(names, sometimes);
    print_legend(names);
    print_ranges(json_object_get(report, "ranges"));
    print_findings(warnings, "warning", CLI_YELLOW, all ? SIZE_MAX : MOST_WARNINGS_SHOWN);
    print_findings(json_object_get(report, "errors"), "error", CLI_RED, SIZE_MAX);
    size_t value_count = json_object_size(values);
    for (size_t i = 0; i < json_array_size(subgraphs); i++)
        value_count += json_object_size(json_object_get(json_array_get(subgraphs, i), "values"));
    printf("%s: %s, %s, %s\n", verdict_text(report), cli_plural((int64_t)value_count, "value"),
           cli_plural((int64_t)(json_array_size(always) + json_array_size(sometimes)), "condition"),
           cli_plural((int64_t)json_array_size(warnings), "warning"));
}
