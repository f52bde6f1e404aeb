#include "cli/steps.h"

#include "cli/terminal.h"

#include <string.h>

/* Enough for any fused program, but not for the tables of a forest. */
enum { MOST_ITEMS = 64 };

static const char *text_of(const json_t *string) {
    return cli_escape_bytes((plait_string){json_string_value(string), json_string_length(string)});
}

static const char *text_at(const json_t *object, const char *key) {
    return text_of(json_object_get(object, key));
}

static void print_literal(const json_t *value) {
    if (json_is_string(value)) {
        fputs(text_of(value), stdout);
    } else if (json_is_integer(value)) {
        printf("%lld", json_integer_value(value));
    } else if (json_is_real(value)) {
        printf("%g", json_real_value(value));
    } else {
        size_t count = json_array_size(value);
        putchar('[');
        for (size_t i = 0; i < count && i < MOST_ITEMS; i++) {
            if (i > 0) fputs(", ", stdout);
            print_literal(json_array_get(value, i));
        }
        if (count > MOST_ITEMS) printf(", and %zu more", count - MOST_ITEMS);
        putchar(']');
    }
}

/* A value's type is shown where it is defined, and a constant has no such line. */
static void print_operand(const json_t *operand, bool is_definition) {
    if (json_is_null(operand))
        putchar('_');
    else if (!is_definition && json_object_get(operand, "value"))
        print_literal(json_object_get(operand, "value"));
    else if (is_definition || json_is_true(json_object_get(operand, "constant")))
        printf("%s: %s", text_at(operand, "name"), text_at(operand, "type"));
    else
        fputs(text_at(operand, "name"), stdout);
}

static void print_operands(const json_t *operands, bool are_definitions) {
    for (size_t i = 0; i < json_array_size(operands); i++) {
        if (i > 0) fputs(", ", stdout);
        print_operand(json_array_get(operands, i), are_definitions);
    }
}

static void print_graph(const json_t *graph, int indent, bool has_device);

static void print_step(const json_t *step, int indent, bool has_device) {
    printf("%*s", indent, "");
    print_operands(json_object_get(step, "outputs"), true);
    printf(" = %s(", cli_paint(stdout, CLI_BOLD, text_at(step, "operator")));
    print_operands(json_object_get(step, "inputs"), false);
    putchar(')');
    const char *name;
    json_t *value;
    json_object_foreach(json_object_get(step, "attributes"), name, value) {
        printf(" %s=", cli_escape(name));
        print_literal(value);
    }
    const char *device = text_at(step, "device"), *remark = text_at(step, "node");
    if (has_device && strcmp(device, "none") != 0) remark = cli_format("%s, on %s", remark, device);
    printf("  %s\n", cli_paint(stdout, CLI_DIM, cli_format("# %s", remark)));
    json_object_foreach(json_object_get(step, "subgraphs"), name, value) {
        printf("%*s%s(", indent + 2, "", cli_escape(name));
        print_operands(json_object_get(value, "inputs"), true);
        puts("):");
        print_graph(value, indent + 4, has_device);
    }
}

static void print_graph(const json_t *graph, int indent, bool has_device) {
    const json_t *steps = json_object_get(graph, "steps");
    for (size_t i = 0; i < json_array_size(steps); i++)
        print_step(json_array_get(steps, i), indent, has_device);
    printf("%*sreturn ", indent, "");
    print_operands(json_object_get(graph, "outputs"), false);
    putchar('\n');
}

void cli_print_steps(const json_t *plan, bool has_device) {
    size_t count = json_array_size(json_object_get(plan, "steps"));
    printf("\n%s\n", cli_paint(stdout, CLI_BOLD, cli_format("Steps (%zu)", count)));
    print_graph(plan, 2, has_device);
}
