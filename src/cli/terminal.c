#include "cli/terminal.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <wchar.h>
#include <wctype.h>

/* Reads one character, and returns its length in bytes, or 0 if it is unsafe to print. */
static size_t printable_length(const char *text, size_t size, wchar_t *out_character) {
    size_t length = mbrtowc(out_character, text, size, &(mbstate_t){0});
    if (length > size || !iswprint((wint_t)*out_character)) return 0;
    wchar_t c = *out_character;
    bool reorders_text = (c >= 0x202a && c <= 0x202e) || (c >= 0x2066 && c <= 0x2069);
    return reorders_text ? 0 : length;
}

const char *cli_escape_bytes(plait_string text) {
    char *escaped = cli_alloc(text.size + 1, 4), *end = escaped;
    for (size_t at = 0; at < text.size;) {
        wchar_t character;
        size_t length = printable_length(text.data + at, text.size - at, &character);
        if (length > 0)
            end = (char *)memcpy(end, text.data + at, length) + length;
        else if (text.data[at] == '\n')
            end = stpcpy(end, "\\n");
        else
            end += snprintf(end, 5, "\\x%02x", (unsigned char)text.data[at]);
        at += length ? length : 1;
    }
    return escaped;
}

const char *cli_escape(const char *text) {
    return cli_escape_bytes((plait_string){text, strlen(text)});
}

/* The columns that escaped text takes. */
static int width_of(const char *text) {
    int width = 0;
    wchar_t character;
    for (size_t length, left = strlen(text); (length = printable_length(text, left, &character));) {
        width += wcwidth(character);
        text += length;
        left -= length;
    }
    return width;
}

static bool is_terminal(FILE *stream) {
    const char *kind = getenv("TERM");
    return isatty(fileno(stream)) && !(kind && strcmp(kind, "dumb") == 0);
}

const char *cli_paint(FILE *stream, cli_style style, const char *text) {
    static const int codes[] = {
        [CLI_BOLD] = 1, [CLI_DIM] = 2, [CLI_RED] = 31, [CLI_GREEN] = 32, [CLI_YELLOW] = 33};
    const char *refusal = getenv("NO_COLOR");
    if (style == CLI_PLAIN || (refusal && *refusal) || !is_terminal(stream)) return text;
    return cli_format("\033[%dm%s\033[0m", codes[style], text);
}

/* Three significant figures and the fitting unit, where each unit is `step` of the one before. */
static const char *scaled(double value, double step, const char *const *units) {
    for (; value >= 999.5 && units[1]; units++)
        value /= step;
    return cli_format(value < 999.5 ? "%.3g%s" : "%.0f%s", value, *units);
}

const char *cli_count_text(double count) {
    return scaled(count, 1000, (const char *[]){"", " k", " M", " G", " T", NULL});
}

const char *cli_bytes_text(double bytes) {
    return scaled(bytes, 1024, (const char *[]){" B", " KiB", " MiB", " GiB", " TiB", NULL});
}

const char *cli_seconds_text(double seconds) {
    return scaled(seconds * 1e9, 1000, (const char *[]){" ns", " us", " ms", " s", NULL});
}

const char *cli_plural(int64_t count, const char *noun) {
    return cli_format("%" PRId64 " %s%s", count, noun, count == 1 ? "" : "s");
}

void cli_table_add(cli_table *table, const char *cell) {
    if (table->count == table->capacity) {
        table->capacity = 2 * table->capacity + 16;
        const char **cells = cli_alloc(table->capacity, sizeof *cells);
        if (table->count) memcpy(cells, table->cells, table->count * sizeof *cells);
        table->cells = cells;
    }
    table->cells[table->count++] = cli_escape(cell);
}

void cli_table_row(cli_table *table, const char *const *cells) {
    for (size_t i = 0; table->alignments[i]; i++)
        cli_table_add(table, cells[i]);
}

void cli_table_print(const cli_table *table, FILE *stream) {
    /* One very long name should not push every other row off the screen. */
    enum { WIDEST_ALIGNED = 60 };
    size_t columns = strlen(table->alignments);
    int *widths = table->widths ? table->widths : cli_alloc(columns, sizeof *widths);
    for (size_t i = 0; i < table->count; i++) {
        int width = width_of(table->cells[i]);
        if (width > widths[i % columns] && width <= WIDEST_ALIGNED) widths[i % columns] = width;
    }
    /* Spaces are owed until there is text to follow them, so no line ends in any. */
    int owed = 0;
    for (size_t i = 0; i < table->count; i++) {
        size_t column = i % columns;
        const char *cell = table->cells[i];
        int slack = width_of(cell) < widths[column] ? widths[column] - width_of(cell) : 0;
        bool to_right = table->alignments[column] == 'r';
        owed = (column == 0 ? table->indent : owed + 2) + (to_right ? slack : 0);
        if (*cell) {
            cli_style style = table->headed && i < columns ? CLI_BOLD : CLI_PLAIN;
            fprintf(stream, "%*s%s", owed, "", cli_paint(stream, style, cell));
            owed = 0;
        }
        if (!to_right) owed += slack;
        if (column == columns - 1) fputc('\n', stream);
        /* A write that waits for a pipe fails on Ctrl-C or at the deadline. */
        if (ferror(stream)) cli_poll();
    }
}

static struct {
    double start, next_draw;
    bool shown;
} bar;

void cli_progress(const char *label, int64_t done, int64_t total) {
    static const char filled[] = "==============================";
    const int width = sizeof filled - 1;
    double now = cli_now();
    if (bar.start == 0) {
        bar.start = now;
        bar.next_draw = now + 0.5;
    }
    if (now < bar.next_draw || done <= 0 || done > total) return;
    bar.next_draw = now + 0.1;
    if (!is_terminal(stderr)) return;
    double share = (double)done / (double)total;
    fflush(stdout);
    fprintf(stderr, "\r%.40s [%-*.*s] %3.0f%%, %.0f s left\033[K", label, width,
            (int)(share * width), filled, 100 * share, (now - bar.start) * (1 - share) / share);
    bar.shown = true;
}

void cli_progress_end(void) {
    if (bar.shown) fputs("\r\033[K", stderr);
    bar.shown = false;
    bar.start = 0;
}

const char *cli_size_text(const json_t *size) {
    if (json_is_null(size)) return "?";
    return json_is_string(size) ? json_string_value(size)
                                : cli_format("%" JSON_INTEGER_FORMAT, json_integer_value(size));
}

const char *cli_sizes_text(const json_t *sizes, const char *separator) {
    const char *text = "";
    for (size_t i = 0; i < json_array_size(sizes); i++)
        text =
            cli_format("%s%s%s", text, i ? separator : "", cli_size_text(json_array_get(sizes, i)));
    return text;
}
