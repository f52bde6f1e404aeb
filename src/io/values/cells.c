#include "io/values/cells.h"

#include "base/memory.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

typedef struct splitter {
    pl_env *env;
    const char *at, *end;
    char *to;
    char delimiter;
    int64_t line;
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

static plait_status copy_quoted(splitter *s) {
    int64_t opened = s->line;
    for (s->at++; s->at < s->end; s->at++) {
        if (*s->at == '"' && (++s->at == s->end || *s->at != '"')) return PLAIT_OK;
        s->line += *s->at == '\n';
        *s->to++ = *s->at;
    }
    return pl_fail(s->env, PLAIT_INVALID_DATA, "line %" PRId64 ": a quote is never closed", opened);
}

/* Copies a cell, and stops at its delimiter or the end of its line. */
static plait_status copy_cell(splitter *s) {
    for (size_t blank;
         (blank = blank_length(s->at, s->end)) && (*s->at != s->delimiter || *s->at == ' ');)
        s->at += blank;
    if (s->at < s->end && *s->at == '"') PL_TRY(copy_quoted(s));
    char *kept = s->to;
    while (!at_line_end(s) && *s->at != s->delimiter) {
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

static plait_status split_row(splitter *s, pl_table *table) {
    pl_row row = {table->cell_count, 0, s->line};
    for (bool more = true; more; s->at += more) {
        const char *cell = s->to;
        PL_TRY(copy_cell(s));
        PL_TRY(pl_reserve(s->env, &table->cells, &table->cell_capacity, table->cell_count + 1,
                          sizeof cell));
        table->cells[table->cell_count++] = cell;
        if (*cell) row.count = table->cell_count - row.first;
        more = !at_line_end(s);
    }
    table->cell_count = row.first + row.count;
    if (row.count == 0) return PLAIT_OK;
    PL_TRY(
        pl_reserve(s->env, &table->rows, &table->row_capacity, table->row_count + 1, sizeof row));
    table->rows[table->row_count++] = row;
    return PLAIT_OK;
}

plait_status pl_table_split(pl_env *env, plait_string text, char delimiter, pl_table *out_table) {
    /* Each cell's NUL takes the place of what ended it. */
    *out_table = (pl_table){.characters = pl_alloc(env, text.size + 1, 1)};
    splitter s = {env, text.data, text.data + text.size, out_table->characters, delimiter, 1};
    for (; s.at < s.end && !pl_failed(env); s.line++) {
        split_row(&s, out_table);
        if (s.end - s.at >= 2 && s.at[0] == '\r' && s.at[1] == '\n') s.at++;
        s.at += s.at < s.end;
    }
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
