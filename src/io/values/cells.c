#include "io/values/cells.h"

#include "base/memory.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

void pl_lines_add(pl_lines *lines, int64_t line) {
    if (lines->count++ == 0) lines->first = line;
}

void pl_lines_note(const plait_read_options *options, pl_lines lines, const char *what) {
    if (lines.count == 0) return;
    pl_label more = {0};
    if (lines.count > 1) pl_label_printf(&more, " and %" PRId64 " more", lines.count - 1);
    pl_note(options, PLAIT_HEADER_GUESS, "line %" PRId64 "%s: %s", lines.first, more.text, what);
}

typedef struct splitter {
    pl_env *env;
    const char *at, *end;
    char *to;
    char delimiter;
    int64_t line;
    bool quoted, escaped; /* Of the last cell, and of any in the row. */
    pl_lines blank;       /* So far, including any that may turn out to end the file. */
} splitter;

/* The length of the blank at `at`: a space, a tab, a no-break space or a stray byte order mark. */
static size_t blank_length(const char *at, const char *end) {
    static const char *const blanks[] = {
        " ", "\t", "\xc2\xa0", "\xe2\x80\xaf", "\xe2\x80\x89", "\xe2\x80\x8b", "\xef\xbb\xbf"};
    if (at == end || isgraph((unsigned char)*at)) return 0;
    for (int i = 0; i < PL_COUNT(blanks); i++)
        if (pl_string_has_at((plait_string){at, (size_t)(end - at)}, 0, blanks[i]))
            return strlen(blanks[i]);
    return 0;
}

static bool at_line_end(const splitter *s) {
    return s->at == s->end || *s->at == '\n' || *s->at == '\r';
}

static bool at_cell_end(const splitter *s) {
    return at_line_end(s) || *s->at == s->delimiter;
}

/* Stops at a delimiter, unless that is a space and `over_spaces` is set. */
static void skip_blanks(splitter *s, bool over_spaces) {
    for (size_t blank; (blank = blank_length(s->at, s->end)); s->at += blank)
        if (*s->at == s->delimiter && !(over_spaces && *s->at == ' ')) return;
}

/* Copies what is between quotes, and returns whether they are closed. */
static bool copy_quoted(splitter *s) {
    for (s->at++; s->at < s->end; s->at++) {
        if (*s->at == '"' && (++s->at == s->end || *s->at != '"')) return true;
        s->line += *s->at == '\r' || (*s->at == '\n' && s->at[-1] != '\r');
        *s->to++ = *s->at;
    }
    return false;
}

static void take_off_apostrophe(splitter *s, char *cell) {
    if (s->to == cell || *cell != '\'') return;
    plait_string rest = {cell + 1, (size_t)(s->to - cell - 1)};
    if (!pl_needs_apostrophe(rest)) return;
    memmove(cell, rest.data, rest.size);
    s->to--;
    s->escaped = true;
}

/* Quotes that enclose only the start of a cell are part of its text: then this copies nothing. If
 * they also span lines, they are stray ones that would merge rows. */
static plait_status copy_if_quoted(splitter *s) {
    s->quoted = false;
    if (s->at == s->end || *s->at != '"') return PLAIT_OK;
    splitter start = *s;
    if (!copy_quoted(s))
        return pl_fail(s->env, PLAIT_INVALID_DATA, "line %" PRId64 ": a quote is never closed",
                       start.line);
    skip_blanks(s, false);
    s->quoted = at_cell_end(s);
    if (s->quoted)
        take_off_apostrophe(s, start.to);
    else if (s->line == start.line)
        *s = start;
    else
        return pl_fail(s->env, PLAIT_INVALID_DATA,
                       "line %" PRId64
                       ": a quote is not closed until the middle of a cell on line %" PRId64,
                       start.line, s->line);
    return PLAIT_OK;
}

/* Copies a cell, and stops at its delimiter or the end of its line. */
static plait_status copy_cell(splitter *s) {
    skip_blanks(s, true);
    PL_TRY(copy_if_quoted(s));
    char *kept = s->to;
    while (!at_cell_end(s)) {
        size_t blank = blank_length(s->at, s->end), length = blank ? blank : 1;
        memcpy(s->to, s->at, length);
        s->at += length;
        s->to += length;
        if (!blank) kept = s->to;
    }
    *kept = '\0';
    s->to = kept + 1;
    return PLAIT_OK;
}

static plait_status add_row(splitter *s, pl_table *table, pl_row row) {
    table->cell_count = row.first + row.count;
    if (row.count == 0 && row.quoted == 0) {
        pl_lines_add(row.width > 1 ? &table->empty : &s->blank, row.line);
        return PLAIT_OK;
    }
    table->blank = s->blank;
    if (s->line > row.line) pl_lines_add(&table->joined, row.line);
    if (s->escaped) pl_lines_add(&table->escaped, row.line);
    PL_TRY(
        pl_reserve(s->env, &table->rows, &table->row_capacity, table->row_count + 1, sizeof row));
    table->rows[table->row_count++] = row;
    return PLAIT_OK;
}

static plait_status split_row(splitter *s, pl_table *table) {
    pl_row row = {table->cell_count, .line = s->line};
    s->escaped = false;
    for (bool more = true; more; s->at += more) {
        const char *cell = s->to;
        PL_TRY(pl_poll_at(s->env, s->line + (int64_t)row.width));
        PL_TRY(copy_cell(s));
        PL_TRY(pl_reserve(s->env, &table->cells, &table->cell_capacity, table->cell_count + 1,
                          sizeof cell));
        table->cells[table->cell_count++] = cell;
        row.width++;
        if (*cell) row.count = row.width;
        if (s->quoted) row.quoted = row.width;
        more = !at_line_end(s);
    }
    return add_row(s, table, row);
}

char pl_declared_delimiter(plait_string text) {
    bool declares = pl_string_has_at(text, 0, "sep=") &&
                    (pl_string_has_at(text, 5, "\n") || pl_string_has_at(text, 5, "\r"));
    return declares ? text.data[4] : 0;
}

static void next_line(splitter *s) {
    if (s->end - s->at >= 2 && s->at[0] == '\r' && s->at[1] == '\n') s->at++;
    s->at += s->at < s->end;
    s->line++;
}

plait_status pl_table_split(pl_env *env, plait_string text, char delimiter, pl_table *out_table) {
    /* Each cell's NUL takes the place of what ended it. */
    *out_table = (pl_table){.characters = pl_alloc(env, text.size + 1, 1)};
    splitter s = {env, text.data, text.data + text.size, out_table->characters, delimiter, 1};
    if (pl_declared_delimiter(text)) {
        s.at += strlen("sep=;");
        next_line(&s);
    }
    for (; s.at < s.end && !pl_failed(env); next_line(&s))
        split_row(&s, out_table);
    return pl_status(env);
}

void pl_table_free(pl_table *table) {
    pl_free(table->characters);
    pl_free(table->cells);
    pl_free(table->rows);
}

/* The length of the separator at `at`, if exactly three digits follow it. */
static size_t separator_length(const char *at, char mark) {
    size_t length =
        *at == (mark == '.' ? ',' : '.') || *at == '\'' ? 1 : blank_length(at, at + strlen(at));
    return length && strspn(at + length, "0123456789") == 3 ? length : 0;
}

bool pl_cell_number(const char *cell, char mark, pl_number *out_number) {
    if (strcasecmp(cell, "true") == 0) cell = "1";
    if (strcasecmp(cell, "false") == 0) cell = "0";
    char plain[128], *to = plain;
    if (strlen(cell) >= sizeof plain) return false;
    bool typeset_minus = strncmp(cell, "\xe2\x88\x92", 3) == 0;
    if (typeset_minus || *cell == '-' || *cell == '+') {
        *to++ = typeset_minus ? '-' : *cell;
        cell += typeset_minus ? 3 : 1;
    }
    size_t digits = strspn(cell, "0123456789");
    bool may_group = digits >= 1 && digits <= 3 && *cell != '0';
    for (; *cell; cell++) {
        if (may_group && !isdigit((unsigned char)*cell)) {
            size_t separator = separator_length(cell, mark);
            may_group = separator > 0;
            cell += separator;
        }
        if (*cell == '.' && mark != '.') return false;
        *to++ = *cell == mark ? '.' : *cell;
    }
    *to = '\0';
    return pl_parse_number(plain, out_number);
}

bool pl_cell_is_number(const char *cell) {
    pl_number number;
    return pl_cell_number(cell, '.', &number) || pl_cell_number(cell, ',', &number);
}
