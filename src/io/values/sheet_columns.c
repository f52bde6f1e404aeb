/* Finding a table's columns: the delimiter between them, and their names. */
#include "io/values/sheet.h"

#include <ctype.h>
#include <string.h>

enum { SAMPLE_BYTES = 1 << 16, MOST_TITLES = 32 };

int64_t pl_expected_columns(const pl_declared *expected) {
    int64_t columns = expected->kind == PL_TYPE_TENSOR && expected->rank >= 0;
    for (int axis = 1; columns && axis < expected->rank; axis++)
        if (expected->dims[axis].size < 0 ||
            __builtin_mul_overflow(columns, expected->dims[axis].size, &columns))
            return 0;
    return columns;
}

/* Exporters make identifiers of names, so the column "Home port" is the input "home_port". */
static int normalise(char character) {
    unsigned char byte = (unsigned char)character;
    return byte == ' ' || ispunct(byte) ? '_' : tolower(byte);
}

static bool is_like(const char *cell, const char *name) {
    for (; *cell && normalise(*cell) == normalise(*name); cell++)
        name++;
    return !*cell && !*name;
}

static bool is_wanted(const plait_read_options *options, const char *cell) {
    for (size_t i = 0; i < options->field_count; i++)
        if (strcmp(options->fields[i].name, cell) == 0) return true;
    return false;
}

/* numpy writes its header as a comment. */
static const char *name_at(const pl_sheet *sheet, const pl_row *header, size_t column) {
    const char *cell = pl_cell(&sheet->table, header, column);
    return column == 0 && strncmp(cell, "# ", 2) == 0 ? cell + 2 : cell;
}

size_t pl_find_column(const pl_sheet *sheet, const pl_row *header, const char *name, size_t from) {
    bool has_exact = false;
    size_t alike = SIZE_MAX;
    for (size_t column = 0; column < header->count; column++) {
        const char *cell = name_at(sheet, header, column);
        if (!is_like(cell, name)) continue;
        bool is_exact = strcmp(cell, name) == 0;
        has_exact |= is_exact;
        if (column < from) continue;
        if (is_exact) return column;
        if (alike == SIZE_MAX && !is_wanted(sheet->options, cell)) alike = column;
    }
    return has_exact ? SIZE_MAX : alike;
}

static size_t count_matches(const pl_sheet *sheet, const pl_row *row) {
    size_t matches = 0;
    for (size_t i = 0; i < sheet->options->field_count && pl_poll(sheet->env) == PLAIT_OK; i++) {
        const char *name = sheet->options->fields[i].name;
        /* Inputs may be called "0" and "1", which samples are too. */
        if (sheet->options->header == PLAIT_HEADER_YES || !pl_cell_is_number(name))
            matches += pl_find_column(sheet, row, name, 0) != SIZE_MAX;
    }
    return matches;
}

const pl_row *pl_find_named_header(const pl_sheet *sheet, size_t *out_matches) {
    const pl_table *table = &sheet->table;
    const pl_row *best = NULL;
    size_t widest_above = 0;
    *out_matches = 0;
    for (size_t i = 0; i < table->row_count && i < MOST_TITLES; i++) {
        const pl_row *row = &table->rows[i], *next = i + 1 < table->row_count ? row + 1 : row;
        size_t matches = count_matches(sheet, row);
        /* A single name could be a word in a title or a sample, unless it is placed as a header. */
        bool is_placed =
            row->count > widest_above && next->count <= row->count && next->width >= row->count;
        if (matches > *out_matches && (matches > 1 || is_placed)) {
            best = row;
            *out_matches = matches;
        }
        if (*out_matches == sheet->options->field_count) break;
        if (!pl_is_comment(table, row) && row->count > widest_above) widest_above = row->count;
    }
    return best;
}

/* How well a delimiter explains the table that it gives; 0 for not at all. */
typedef int64_t scorer(const pl_sheet *trial);

static int64_t score_names(const pl_sheet *trial) {
    size_t matches;
    const pl_row *header = pl_find_named_header(trial, &matches);
    /* A header of one cell shows no delimiter, so its rows are not cut at any. */
    if (!header || (header->width == 1) != (trial->delimiter == '\n')) return 0;
    return (int64_t)matches;
}

/* Splitting "1,5" at its comma must not count double, so rows are counted and not numbers. */
static int64_t score_numbers(const pl_sheet *trial) {
    const pl_table *table = &trial->table;
    const pl_declared *expected = pl_expected_type(trial->options->expected);
    /* A vector may come as a row or as a column. */
    int64_t wanted = expected->rank >= 2 ? pl_expected_columns(expected) : 0, score = 0;
    for (size_t i = 0; i < table->row_count; i++) {
        const pl_row *row = &table->rows[i];
        size_t numbers = 0, count = row->count;
        for (size_t column = 0; column < count && !pl_poll_at(trial->env, (int64_t)column);
             column++)
            numbers += pl_cell_is_number(pl_cell(table, row, column));
        size_t others = count - numbers - (count > 1 && !*pl_cell(table, row, 0));
        if (numbers > 0) score += others > 0 ? 1 : 4 + (count > 1) + 2 * ((int64_t)count == wanted);
    }
    return score;
}

/* Rows count if they are as wide as the middle one, and double if as wide as is expected. */
static int64_t score_text(const pl_sheet *trial) {
    const pl_table *table = &trial->table;
    int64_t wanted = pl_expected_columns(pl_expected_type(trial->options->expected)), score = 0;
    for (size_t i = 0; i < table->row_count; i++) {
        size_t width = table->rows[i].width;
        if (width > 1 && width == table->rows[table->row_count / 2].width)
            score += 1 + ((int64_t)width == wanted);
    }
    return score;
}

/* The whole lines that start within the first bytes of a text, which ends in a NUL. */
static plait_string sample_of(plait_string text) {
    if (text.size > SAMPLE_BYTES)
        text.size = SAMPLE_BYTES + strcspn(text.data + SAMPLE_BYTES, "\r\n");
    return text;
}

/* The first of the best delimiters, or 0 if none explains anything. */
static char best_delimiter(const pl_sheet *sheet, plait_string text, const char *delimiters,
                           scorer *score) {
    char declared[] = {pl_declared_delimiter(text), '\n', '\0'}, best = 0;
    int64_t best_score = 0;
    for (const char *at = *declared ? declared : delimiters; *at && !pl_failed(sheet->env); at++) {
        pl_sheet trial = {sheet->env, sheet->options, .delimiter = *at};
        pl_table_split(sheet->env, sample_of(text), *at, &trial.table);
        int64_t points = pl_error_recover(sheet->env) == PLAIT_OK ? score(&trial) : 0;
        pl_table_free(&trial.table);
        if (points > best_score) best = *at;
        best_score = pl_max(best_score, points);
    }
    return best;
}

bool pl_sheet_choose_by_names(pl_sheet *sheet, plait_string text) {
    const plait_read_options *options = sheet->options;
    if (options->field_count == 0 || options->header == PLAIT_HEADER_NO) return false;
    bool has_text = false;
    for (size_t i = 0; i < options->field_count; i++)
        has_text |= pl_expected_type(options->fields[i].type)->dtype == PLAIT_STRING;
    sheet->delimiter = best_delimiter(sheet, text, has_text ? "\t;|,\n" : "\t;|,\n ", score_names);
    return sheet->delimiter != 0;
}

void pl_sheet_choose_by_cells(pl_sheet *sheet, plait_string text) {
    const pl_declared *expected = pl_expected_type(sheet->options->expected);
    char best = pl_declared_delimiter(text);
    if (!best && expected->dtype != PLAIT_STRING)
        best = best_delimiter(sheet, text, "\t;|, ", score_numbers);
    else if (!best && pl_expected_columns(expected) == 1)
        best = '\n';
    else if (!best)
        best = best_delimiter(sheet, text, "\t,;|", score_text);
    sheet->delimiter = best ? best : ',';
}
