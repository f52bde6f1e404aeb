/* CSV as spreadsheets and people write it. The delimiter, the decimal mark and the lines above the
 * numbers are worked out from the text; what stays in doubt is an error, never a guess. */
#include "io/values/cells.h"

#include "base/memory.h"

#include <inttypes.h>
#include <string.h>

static const char *cell_at(const pl_table *table, size_t row, size_t column) {
    return column < table->rows[row].count ? table->cells[table->rows[row].first + column] : "";
}

static bool is_number(const char *cell) {
    pl_number number;
    return pl_cell_number(cell, '.', &number) || pl_cell_number(cell, ',', &number);
}

/* The columns that the model takes, or 0 if it leaves that open. */
static int64_t expected_columns(const pl_declared *expected) {
    int64_t columns = expected->kind == PL_TYPE_TENSOR && expected->rank >= 0;
    for (int axis = 1; columns && axis < expected->rank; axis++)
        if (expected->dims[axis].size < 0 ||
            __builtin_mul_overflow(columns, expected->dims[axis].size, &columns))
            return 0;
    return columns;
}

/* How well a delimiter explains some text: by the numbers that it sets free, less the cells with
 * digits that are none. Splitting "1,5" at its comma must not count double, so rows are counted. */
static int64_t score_delimiter(pl_env *env, plait_string text, char delimiter, int64_t wanted) {
    pl_table table;
    pl_table_split(env, text, delimiter, &table);
    pl_error_recover(env);
    int64_t score = 0;
    for (size_t row = 0; row < table.row_count; row++) {
        size_t numbers = 0, count = table.rows[row].count;
        for (size_t column = 0; column < count; column++)
            numbers += is_number(cell_at(&table, row, column));
        size_t others = count - numbers - (count > 1 && !*cell_at(&table, row, 0));
        if (numbers > 0) score += others > 0 ? 1 : 4 + (count > 1) + 2 * ((int64_t)count == wanted);
    }
    pl_table_free(&table);
    return score;
}

static char choose_delimiter(pl_env *env, plait_string text, const pl_declared *expected) {
    enum { SAMPLE_BYTES = 1 << 16 };
    /* A vector may come as a row or as a column. */
    int64_t wanted = expected->rank >= 2 ? expected_columns(expected) : 0, best_score = 0;
    text.size = (size_t)pl_min((int64_t)text.size, SAMPLE_BYTES);
    char best = ',';
    for (const char *delimiter = "\t;|, "; *delimiter; delimiter++) {
        int64_t score = score_delimiter(env, text, *delimiter, wanted);
        if (score > best_score) best = *delimiter;
        best_score = pl_max(best_score, score);
    }
    return best;
}

/* Whether a cell is meant as a value, be it mistyped or missing, and not as a heading. */
static bool looks_like_value(const char *cell) {
    static const char *const gaps[] = {"na", "n/a", "#n/a", "null", "none", "?"};
    for (int i = 0; i < PL_COUNT(gaps); i++)
        if (strcasecmp(cell, gaps[i]) == 0) return true;
    /* A spreadsheet's errors, such as #DIV/0! and #NAME?, and its #### for a narrow column. */
    size_t length = strlen(cell);
    if (*cell == '#' && !strchr(cell, ' ') && length > 3 && strchr("!?#", cell[length - 1]))
        return true;
    return is_number(cell) ||
           (*cell && !cell[strspn(cell, "0123456789+-.,eE%$ ")] && strpbrk(cell, "0123456789"));
}

static bool is_comment(const pl_table *table, size_t row) {
    return cell_at(table, row, 0)[0] == '#' && !looks_like_value(cell_at(table, row, 0));
}

/* A title or a header has no values, or has words and is narrower than the table. */
static bool is_heading(const pl_table *table, size_t row) {
    size_t values = 0, count = table->rows[row].count, empty = 0;
    for (size_t column = 0; column < count; column++) {
        values += looks_like_value(cell_at(table, row, column));
        empty += !*cell_at(table, row, column);
    }
    size_t width = table->rows[(row + table->row_count) / 2].count;
    return values == 0 || is_comment(table, row) || (values + empty < count && count < width);
}

/* pandas heads nameless columns 0, 1, 2..., after a blank if it writes the index too. Above whole
 * numbers, a row of those with no blank is more likely data. */
static bool is_numbered_header(const pl_table *table, size_t row) {
    size_t indexed = !*cell_at(table, row, 0);
    if (row + 1 == table->row_count) return false;
    bool above_fractions = false;
    for (size_t column = indexed; column < table->rows[row].count; column++) {
        pl_label position = {0};
        pl_label_printf(&position, "%zu", column - indexed);
        if (strcmp(cell_at(table, row, column), position.text) != 0) return false;
        above_fractions |= strpbrk(cell_at(table, row + 1, column), ".,") != NULL;
    }
    return indexed ? *cell_at(table, row + 1, 0) : above_fractions && table->rows[row].count > 1;
}

static bool same_cells(const pl_table *table, pl_row a, pl_row b) {
    for (size_t i = 0; i < a.count && a.count == b.count; i++)
        if (strcmp(table->cells[a.first + i], table->cells[b.first + i]) != 0) return false;
    return a.count == b.count;
}

/* Leaves just the rows of values, without an index column or empty columns on the left. */
static void keep_values(pl_table *table) {
    size_t start = 0, kept = 0, margin = SIZE_MAX;
    while (start < table->row_count && is_heading(table, start))
        start++;
    if (start < table->row_count && is_numbered_header(table, start)) start++;
    pl_row header = start ? table->rows[start - 1] : (pl_row){0};
    for (size_t row = start; row < table->row_count; row++) {
        if (is_comment(table, row) || same_cells(table, table->rows[row], header)) continue;
        size_t empty = 0;
        while (!*cell_at(table, row, empty))
            empty++;
        if (empty < margin) margin = empty;
        table->rows[kept++] = table->rows[row];
    }
    table->row_count = kept;
    bool indexed =
        kept && margin == 0 && header.count == table->rows[0].count && !*table->cells[header.first];
    for (size_t row = 0; row < kept; row++) {
        table->rows[row].first += margin + indexed;
        table->rows[row].count -= margin + indexed;
    }
}

/* The first cell that only one mark can read decides. Failing that, "1.234" has a decimal point,
 * and "1,234" a decimal comma if the delimiter is the semicolon that goes with those. */
static char choose_mark(pl_env *env, const pl_table *table, char delimiter) {
    const char *doubtful = NULL;
    int64_t line = 0;
    for (size_t row = 0; row < table->row_count; row++) {
        for (size_t column = 0; column < table->rows[row].count; column++) {
            const char *cell = cell_at(table, row, column);
            pl_number number;
            bool by_point = pl_cell_number(cell, '.', &number),
                 by_comma = pl_cell_number(cell, ',', &number);
            if (by_point != by_comma) return by_point ? '.' : ',';
            if (!by_point || doubtful || !strchr(cell, ',')) continue;
            doubtful = cell;
            line = table->rows[row].line;
        }
    }
    if (doubtful && delimiter != ';')
        pl_fail(env, PLAIT_INVALID_DATA,
                "line %" PRId64 ": the comma in '%s' could mark decimals or thousands; write the "
                "numbers without commas",
                line, doubtful);
    return doubtful ? ',' : '.';
}

static plait_status fail_on_cell(pl_env *env, int64_t line, size_t column, const char *cell) {
    if (!*cell)
        pl_fail(env, PLAIT_INVALID_DATA, "it is empty; write nan for a missing number");
    else if (is_number(cell))
        pl_fail(env, PLAIT_INVALID_DATA, "'%s' does not have the decimal mark of the other numbers",
                cell);
    else
        pl_fail(env, PLAIT_INVALID_DATA, "'%.80s' is not a number", cell);
    return pl_error_prefix(env, "line %" PRId64 ", column %zu", line, column + 1);
}

static plait_status create_for(pl_env *env, const pl_table *table, plait_dtype dtype,
                               pl_tensor *out) {
    if (table->row_count == 0)
        return pl_fail(env, PLAIT_INVALID_DATA, "the table has no rows of %s",
                       dtype == PLAIT_STRING ? "text" : "numbers");
    const pl_row *first = &table->rows[0];
    for (const pl_row *row = first; row < first + table->row_count; row++)
        if (row->count != first->count)
            return pl_fail(env, PLAIT_INVALID_DATA,
                           "line %" PRId64 " has %zu values, but line %" PRId64 " has %zu",
                           row->line, row->count, first->line, first->count);
    return pl_tensor_create(env, dtype, 2,
                            (int64_t[]){(int64_t)table->row_count, (int64_t)first->count}, out);
}

/* Stores the numbers in an int64 or float64 tensor. Stops, with no error, at one that needs the
 * second, and returns whether it got through. */
static bool store_numbers(pl_env *env, const pl_table *table, char mark, const pl_tensor *tensor) {
    for (size_t row = 0, i = 0; row < table->row_count; row++) {
        for (size_t column = 0; column < table->rows[row].count; column++, i++) {
            pl_number number;
            if (!pl_cell_number(cell_at(table, row, column), mark, &number)) {
                fail_on_cell(env, table->rows[row].line, column, cell_at(table, row, column));
                return false;
            }
            if (tensor->dtype == PLAIT_FLOAT64)
                ((double *)tensor->data)[i] = number.real;
            else if (number.is_integer)
                ((int64_t *)tensor->data)[i] = number.integer;
            else
                return false;
        }
    }
    return true;
}

static plait_status read_numbers(pl_env *env, pl_table *table, char delimiter, pl_tensor *out) {
    keep_values(table);
    char mark = choose_mark(env, table, delimiter);
    PL_TRY(pl_status(env));
    PL_TRY(create_for(env, table, PLAIT_INT64, out));
    if (store_numbers(env, table, mark, out) || pl_failed(env)) return pl_status(env);
    out->dtype = PLAIT_FLOAT64;
    store_numbers(env, table, mark, out);
    return pl_status(env);
}

/* Nothing tells a header from other text, so every row counts. */
static plait_status read_strings(pl_env *env, const pl_table *table, pl_tensor *out) {
    PL_TRY(create_for(env, table, PLAIT_STRING, out));
    for (size_t i = 0; i < table->cell_count; i++)
        ((plait_string *)out->data)[i] = (plait_string){table->cells[i], strlen(table->cells[i])};
    return pl_tensor_own_strings(env, out);
}

static char text_delimiter(const char *text, const pl_declared *expected) {
    if (expected_columns(expected) == 1) return '\n';
    char first = text[strcspn(text, "\t;,")];
    return first ? first : ',';
}

plait_status pl_read_csv(pl_env *env, plait_string file, const pl_declared *expected,
                         pl_nest *out_value) {
    pl_text text = {.env = env};
    pl_table table = {0};
    if (pl_decode_text(file, &text) == PLAIT_OK) {
        plait_string all = {text.data, text.size};
        bool of_text = expected->dtype == PLAIT_STRING;
        char delimiter =
            of_text ? text_delimiter(text.data, expected) : choose_delimiter(env, all, expected);
        out_value->kind = PLAIT_TENSOR;
        if (pl_table_split(env, all, delimiter, &table) == PLAIT_OK && of_text)
            read_strings(env, &table, &out_value->tensor);
        else if (!pl_failed(env))
            read_numbers(env, &table, delimiter, &out_value->tensor);
    }
    pl_table_free(&table);
    pl_free(text.data);
    return pl_status(env);
}
