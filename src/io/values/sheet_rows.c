/* Telling a table's samples from its header, its titles and its comments. */
#include "io/values/sheet.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

/* Whether a cell is meant as a value, be it mistyped or missing, and not as a heading. */
static bool looks_like_value(const char *cell) {
    static const char *const gaps[] = {"na", "n/a", "#n/a", "null", "none", "?"};
    for (int i = 0; i < PL_COUNT(gaps); i++)
        if (strcasecmp(cell, gaps[i]) == 0) return true;
    /* A spreadsheet's errors, such as #DIV/0! and #NAME?, and its #### for a narrow column. */
    size_t length = strlen(cell);
    if (*cell == '#' && !strchr(cell, ' ') && length > 3 && strchr("!?#", cell[length - 1]))
        return true;
    return pl_cell_is_number(cell) ||
           (*cell && !cell[strspn(cell, "0123456789+-.,eE%$ ")] && strpbrk(cell, "0123456789"));
}

/* Whether a letter comes before any digit, as in "x1" but not in "1.5kg". */
static bool is_word(const char *cell) {
    while (*cell && !isalnum((unsigned char)*cell))
        cell++;
    return isalpha((unsigned char)*cell) && !looks_like_value(cell);
}

static size_t count_cells(const pl_table *table, const pl_row *row, bool (*test)(const char *)) {
    size_t count = 0;
    for (size_t column = 0; column < row->count; column++)
        count += test(pl_cell(table, row, column));
    return count;
}

static bool is_filled(const char *cell) {
    return *cell;
}

bool pl_is_comment(const pl_table *table, const pl_row *row) {
    const char *cell = pl_cell(table, row, 0);
    return *cell == '#' && !looks_like_value(cell);
}

/* The width of the table below a row, going by the middle of it. */
static size_t width_below(const pl_table *table, size_t row) {
    return table->rows[(row + table->row_count) / 2].count;
}

/* A title or a header has no values, or has words and is narrower than the table. */
static bool is_heading(const pl_table *table, size_t index) {
    const pl_row *row = &table->rows[index];
    /* An empty row in quotes may part two headings. */
    if (row->count == 0)
        return index + 1 < table->row_count && row[1].count > 0 && is_heading(table, index + 1);
    size_t values = count_cells(table, row, looks_like_value);
    return pl_is_comment(table, row) || (values < count_cells(table, row, is_filled) &&
                                         (values == 0 || row->count < width_below(table, index)));
}

/* Whether a heading has a place for each column, as a title has not. */
static bool spans_table(const pl_table *table, size_t index) {
    const pl_row *row = &table->rows[index];
    size_t width = width_below(table, index);
    return row->count >= width ||
           (row->count > 1 && row->width >= width && !count_cells(table, row, looks_like_value));
}

/* Whether the cells from `column` on are whole numbers that count up from `number`. */
static bool counts_up(const pl_table *table, const pl_row *row, size_t column, int64_t number) {
    for (size_t i = column; i < row->count; i++) {
        pl_label expected = {0};
        pl_label_printf(&expected, "%" PRId64, number++);
        if (strcmp(pl_cell(table, row, i), expected.text) != 0) return false;
    }
    return column < row->count;
}

static bool is_fraction(const char *cell) {
    return strpbrk(cell, ".,") != NULL;
}

typedef enum verdict { SAMPLE, LIKELY_SAMPLE, LIKELY_HEADER, HEADER } verdict;

/* Judges the first row that has values. pandas heads nameless columns 0, 1, 2..., after a blank if
 * it writes the index too; people head them with years. */
static verdict judge_first_values(const pl_table *table, size_t index) {
    const pl_row *row = &table->rows[index], *next = row + 1;
    if (index + 1 == table->row_count) return SAMPLE;
    if (!*pl_cell(table, row, 0) && *pl_cell(table, next, 0) && counts_up(table, row, 1, 0))
        return LIKELY_HEADER;
    bool above_fractions = row->count > 1 && count_cells(table, next, is_fraction) > 0;
    if (counts_up(table, row, 0, 0)) return above_fractions ? LIKELY_HEADER : LIKELY_SAMPLE;
    pl_number first;
    bool counts = above_fractions && pl_cell_number(pl_cell(table, row, 0), '.', &first) &&
                  first.is_integer && first.integer < INT32_MAX &&
                  counts_up(table, row, 0, first.integer);
    return counts || count_cells(table, row, is_word) > 0 ? LIKELY_SAMPLE : SAMPLE;
}

/* A lone word, or cells such as "1.5kg", could be a sample that is mistyped. */
static verdict judge_heading(const pl_table *table, const pl_row *row) {
    size_t words = count_cells(table, row, is_word);
    return words > 1 && words == count_cells(table, row, is_filled) && !pl_is_comment(table, row)
               ? HEADER
               : LIKELY_HEADER;
}

static void note_doubt(const pl_sheet *sheet, const pl_row *row, verdict guess) {
    if (sheet->options->header != PLAIT_HEADER_GUESS || guess == SAMPLE || guess == HEADER) return;
    bool is_header = guess == LIKELY_HEADER;
    pl_note(sheet->options, is_header ? PLAIT_HEADER_NO : PLAIT_HEADER_YES,
            "line %" PRId64 " could be a header or a sample, and is taken as a %s", row->line,
            is_header ? "header" : "sample");
}

static bool repeats_header(const pl_sheet *sheet, const pl_row *row) {
    if (row->count == 0 || row->count != sheet->header.count) return false;
    for (size_t i = 0; i < row->count; i++)
        if (strcmp(pl_cell(&sheet->table, row, i), pl_cell(&sheet->table, &sheet->header, i)) != 0)
            return false;
    return true;
}

static void note_total(const pl_sheet *sheet, const pl_row *row) {
    static const char *const words[] = {"total", "totals", "grand total", "sum"};
    for (int i = 0; i < PL_COUNT(words); i++)
        if (strcasecmp(pl_cell(&sheet->table, row, 0), words[i]) == 0)
            pl_note(sheet->options, PLAIT_HEADER_GUESS,
                    "line %" PRId64 " looks like a total, but is taken as a sample", row->line);
}

/* The kinds of row below the header that are not samples. */
enum { COMMENTS = 1, NARROW_COMMENTS = 2, REPEATED_HEADERS = 4 };

/* Leaves the rows from `start` on, without those of the kinds in `unwanted`. */
static void keep_samples(pl_sheet *sheet, size_t start, int unwanted) {
    pl_table *table = &sheet->table;
    pl_lines titles = {0}, comments = {0}, repeats = {0};
    size_t kept = 0;
    for (size_t i = 0; i < table->row_count && !pl_poll_at(sheet->env, (int64_t)i); i++) {
        const pl_row *row = &table->rows[i];
        bool may_be_comment = i < start || unwanted & COMMENTS ||
                              (unwanted & NARROW_COMMENTS && row->width < sheet->header.count);
        if (row->line == sheet->header.line) continue;
        if (may_be_comment && pl_is_comment(table, row))
            pl_lines_add(&comments, row->line);
        else if (i < start)
            pl_lines_add(&titles, row->line);
        else if (unwanted & REPEATED_HEADERS && repeats_header(sheet, row))
            pl_lines_add(&repeats, row->line);
        else
            table->rows[kept++] = *row;
    }
    table->row_count = kept;
    pl_lines_note(sheet->options, titles, "left out as a title");
    pl_lines_note(sheet->options, comments, "left out as a comment");
    pl_lines_note(sheet->options, repeats, "left out as a copy of the header");
}

/* Counts the headings at the top, and makes the last that spans the table its header. */
static size_t skip_headings(pl_sheet *sheet) {
    const pl_table *table = &sheet->table;
    size_t count = 0;
    for (; count < table->row_count && is_heading(table, count); count++) {
        if (pl_poll_at(sheet->env, (int64_t)count) != PLAIT_OK) break;
        if (spans_table(table, count)) sheet->header = table->rows[count];
    }
    return count;
}

/* Whether the first row with values, which lies below any headings, is the header after all. */
static bool is_header_of_values(const pl_sheet *sheet, size_t index) {
    const pl_table *table = &sheet->table;
    bool is_headed = sheet->header.line > 0;
    if (sheet->options->header == PLAIT_HEADER_YES) {
        if (pl_is_comment(table, &sheet->header))
            pl_note(sheet->options, PLAIT_HEADER_GUESS,
                    "line %" PRId64 ": the comment is taken as the header", sheet->header.line);
        return !is_headed;
    }
    verdict above = is_headed ? judge_heading(table, &sheet->header) : SAMPLE;
    verdict guess = above == HEADER ? SAMPLE : judge_first_values(table, index);
    /* A lone word or a comment may be just a title above a header of numbers. */
    if (is_headed && guess != LIKELY_HEADER)
        note_doubt(sheet, &sheet->header, above);
    else
        note_doubt(sheet, &table->rows[index], guess);
    return guess == LIKELY_HEADER;
}

void pl_sheet_keep_numbers(pl_sheet *sheet) {
    bool may_have_header = sheet->options->header != PLAIT_HEADER_NO;
    size_t start = may_have_header ? skip_headings(sheet) : 0;
    if (may_have_header && start < sheet->table.row_count && is_header_of_values(sheet, start)) {
        sheet->header = sheet->table.rows[start];
        /* A sample may well be equal to a header of numbers. */
        keep_samples(sheet, start + 1, COMMENTS);
    } else {
        keep_samples(sheet, start, COMMENTS | REPEATED_HEADERS);
    }
}

void pl_sheet_keep_text(pl_sheet *sheet) {
    const pl_table *table = &sheet->table;
    if (table->row_count > 1) note_doubt(sheet, &table->rows[0], LIKELY_SAMPLE);
    if (table->row_count == 0 || sheet->options->header != PLAIT_HEADER_YES) return;
    size_t titles = 0;
    while (titles + 1 < table->row_count && table->rows[titles].count == 1 &&
           width_below(table, titles) > 1)
        titles++;
    sheet->header = table->rows[titles];
    keep_samples(sheet, titles + 1, 0);
}

void pl_sheet_keep_named(pl_sheet *sheet, const pl_row *header) {
    sheet->header = *header;
    bool is_lone_text = false, starts_with_number = false;
    for (size_t i = 0; i < sheet->options->field_count; i++) {
        const plait_field *column = &sheet->options->fields[i];
        if (pl_find_column(sheet, header, column->name, 0) != 0) continue;
        starts_with_number = pl_expected_type(column->type)->dtype != PLAIT_STRING;
        is_lone_text = !starts_with_number && header->count == 1;
    }
    if (is_lone_text) note_doubt(sheet, header, LIKELY_HEADER);
    /* Text may start with '#', and a lone text may be its column's name. */
    int unwanted =
        (starts_with_number ? COMMENTS : NARROW_COMMENTS) | (is_lone_text ? 0 : REPEATED_HEADERS);
    keep_samples(sheet, (size_t)(header - sheet->table.rows) + 1, unwanted);
    if (sheet->table.row_count > 1)
        note_total(sheet, &sheet->table.rows[sheet->table.row_count - 1]);
}
