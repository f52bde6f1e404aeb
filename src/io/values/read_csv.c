/* CSV as spreadsheets and people write it: from the samples of a sheet to tensors. */
#include "io/values/sheet.h"

#include "base/memory.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

/* Columns of a sheet, in the order that they are wanted. */
typedef struct selection {
    size_t *columns, count;
} selection;

static void note_mark(const pl_sheet *sheet, int64_t line, const char *cell, char mark) {
    pl_note(sheet->options, PLAIT_HEADER_GUESS,
            "line %" PRId64 ": the %s in '%s' is taken as a decimal mark", line,
            mark == ',' ? "comma" : "point", cell);
}

/* Where no cell decides, "1.234" has a decimal point, and "1,234" a decimal comma if the delimiter
 * is the semicolon that goes with those. */
static char guess_mark(const pl_sheet *sheet, int64_t line, const char *cell) {
    char mark = strchr(cell, ',') ? ',' : '.';
    if (sheet->delimiter == ';')
        note_mark(sheet, line, cell, mark);
    else if (mark == ',')
        pl_fail(sheet->env, PLAIT_INVALID_DATA,
                "line %" PRId64 ": the comma in '%s' could mark decimals or thousands; write the "
                "numbers without commas",
                line, cell);
    return mark;
}

/* The first cell that only one mark can read decides. */
static char choose_mark(const pl_sheet *sheet, selection numbers) {
    const pl_table *table = &sheet->table;
    const char *doubtful = "";
    int64_t line = 0;
    for (size_t i = 0; i < table->row_count * numbers.count; i++) {
        if (pl_poll_at(sheet->env, (int64_t)i) != PLAIT_OK) return '.';
        const pl_row *row = &table->rows[i / numbers.count];
        const char *cell = pl_cell(table, row, numbers.columns[i % numbers.count]);
        if (!strpbrk(cell, ".,")) continue;
        pl_number number;
        bool by_point = pl_cell_number(cell, '.', &number),
             by_comma = pl_cell_number(cell, ',', &number);
        /* Alone on its line, "1,5" could as well be two numbers. */
        if (by_comma && !by_point && row->width == 1 && !row->quoted)
            note_mark(sheet, row->line, cell, ',');
        if (by_point != by_comma) return by_point ? '.' : ',';
        if (!by_point || strchr(doubtful, ',') || (*doubtful && !strchr(cell, ','))) continue;
        doubtful = cell;
        line = row->line;
    }
    return *doubtful ? guess_mark(sheet, line, doubtful) : '.';
}

static plait_status fail_on_cell(pl_env *env, int64_t line, size_t column, const char *cell) {
    if (!*cell)
        pl_fail(env, PLAIT_INVALID_DATA, "it is empty; write nan for a missing number");
    else if (pl_cell_is_number(cell))
        pl_fail(env, PLAIT_INVALID_DATA, "'%s' does not have the decimal mark of the other numbers",
                cell);
    else
        pl_fail(env, PLAIT_INVALID_DATA, "'%.80s' is not a number", cell);
    return pl_error_prefix(env, "line %" PRId64 ", column %zu", line, column + 1);
}

/* Stores the numbers in an int64 or float64 tensor. Stops, with no error, at one that needs the
 * second, and returns whether it got through. Empty cells are NaN if `gaps` can list them. */
static bool store_numbers(const pl_sheet *sheet, selection from, char mark, pl_lines *gaps,
                          const pl_tensor *tensor) {
    const pl_table *table = &sheet->table;
    for (size_t i = 0; i < table->row_count * from.count; i++) {
        if (pl_poll_at(sheet->env, (int64_t)i) != PLAIT_OK) return false;
        const pl_row *row = &table->rows[i / from.count];
        size_t column = from.columns[i % from.count];
        const char *cell = pl_cell(table, row, column);
        pl_number number = {.real = NAN};
        if ((*cell || !gaps) && !pl_cell_number(cell, mark, &number)) {
            fail_on_cell(sheet->env, row->line, column, cell);
            return false;
        }
        if (tensor->dtype == PLAIT_FLOAT64)
            ((double *)tensor->data)[i] = number.real;
        else if (number.is_integer)
            ((int64_t *)tensor->data)[i] = number.integer;
        else
            return false;
        if (!*cell) pl_lines_add(gaps, row->line);
    }
    return true;
}

static plait_status store_text(const pl_sheet *sheet, selection from, pl_tensor *tensor) {
    const pl_table *table = &sheet->table;
    for (size_t i = 0; i < table->row_count * from.count; i++) {
        PL_TRY(pl_poll_at(sheet->env, (int64_t)i));
        const char *cell =
            pl_cell(table, &table->rows[i / from.count], from.columns[i % from.count]);
        ((plait_string *)tensor->data)[i] = (plait_string){cell, strlen(cell)};
    }
    return pl_tensor_own_strings(sheet->env, tensor);
}

static bool is_text(const plait_type *type) {
    return pl_expected_type(type)->dtype == PLAIT_STRING;
}

static plait_status read_matrix(const pl_sheet *sheet, selection from, const plait_type *type,
                                char mark, pl_lines *gaps, pl_value *out) {
    int64_t dims[] = {(int64_t)sheet->table.row_count, (int64_t)from.count};
    PL_TRY(pl_status(sheet->env));
    out->kind = PLAIT_TENSOR;
    PL_TRY(pl_tensor_create(sheet->env, is_text(type) ? PLAIT_STRING : PLAIT_INT64, 2, dims,
                            &out->tensor));
    if (is_text(type)) return store_text(sheet, from, &out->tensor);
    if (store_numbers(sheet, from, mark, gaps, &out->tensor)) return PLAIT_OK;
    PL_TRY(pl_status(sheet->env));
    out->tensor.dtype = PLAIT_FLOAT64;
    store_numbers(sheet, from, mark, gaps, &out->tensor);
    return pl_status(sheet->env);
}

/* Demands that each sample has `width` cells, as line `line` has, and then only empty ones. */
static plait_status require_width(const pl_sheet *sheet, size_t width, int64_t line) {
    for (size_t i = 0; i < sheet->table.row_count; i++) {
        const pl_row *row = &sheet->table.rows[i];
        if (row->count <= width && row->width >= width) continue;
        return pl_fail(sheet->env, PLAIT_INVALID_DATA,
                       "line %" PRId64 " has %zu values, but line %" PRId64
                       " has %zu; it starts with '%.40s'",
                       row->line, row->count > width ? row->count : row->width, line, width,
                       pl_cell(&sheet->table, row, 0));
    }
    return PLAIT_OK;
}

static plait_status require_samples(const pl_sheet *sheet, const char *kind) {
    PL_TRY(pl_status(sheet->env));
    if (sheet->table.row_count > 0) return PLAIT_OK;
    return pl_fail(sheet->env, PLAIT_INVALID_DATA, "the table has no rows of %s", kind);
}

/* Spreadsheets leave empty columns on the right. One counts if it has a name, or if it holds text
 * that is quoted or expected. */
static size_t width_of(const pl_sheet *sheet, bool of_text) {
    const pl_table *table = &sheet->table;
    int64_t width = (int64_t)sheet->header.count;
    if (of_text)
        width = pl_max(width, pl_expected_columns(pl_expected_type(sheet->options->expected)));
    if (width > (int64_t)table->rows[0].width) width = 0;
    for (size_t i = 0; i < table->row_count; i++) {
        const pl_row *row = &table->rows[i];
        width = pl_max(width, pl_max((int64_t)row->count, of_text ? (int64_t)row->quoted : 0));
    }
    return (size_t)pl_clamp(width, 1, (int64_t)table->rows[0].width);
}

static size_t count_leading_gaps(const pl_table *table, const pl_row *row) {
    size_t column = 0;
    while (column < row->count && !*pl_cell(table, row, column))
        column++;
    return column;
}

/* The columns on the left that hold no values: a margin beside numbers, and pandas' index. */
static size_t margin_of(const pl_sheet *sheet, size_t width, bool of_text) {
    const pl_table *table = &sheet->table;
    bool is_headed = sheet->header.count == width;
    size_t nameless = is_headed ? count_leading_gaps(table, &sheet->header) : width - 1;
    size_t margin = of_text ? 0 : nameless;
    for (size_t i = 0; i < table->row_count && margin > 0; i++)
        margin =
            (size_t)pl_min((int64_t)margin, (int64_t)count_leading_gaps(table, &table->rows[i]));
    if (!is_headed || nameless == margin) return margin;
    pl_note(sheet->options, PLAIT_HEADER_GUESS,
            "column %zu has no name, and is left out as an index", margin + 1);
    return margin + 1;
}

/* Names suggest that the order of the columns does not matter, but here it does. */
static void note_order(const pl_sheet *sheet, selection all) {
    if (sheet->header.count == 0 || all.count < 2 || sheet->options->header == PLAIT_HEADER_YES)
        return;
    pl_label names = {0};
    for (size_t i = 0; i < all.count; i++)
        pl_label_printf(&names, "%s%s", i ? ", " : "",
                        pl_cell(&sheet->table, &sheet->header, all.columns[i]));
    pl_note(sheet->options, PLAIT_HEADER_GUESS, "the columns are taken in their order: %s",
            names.text);
}

static plait_status read_by_position(pl_sheet *sheet, pl_value *out) {
    const plait_type *type = sheet->options->expected;
    bool of_text = is_text(type);
    if (of_text)
        pl_sheet_keep_text(sheet);
    else
        pl_sheet_keep_numbers(sheet);
    PL_TRY(require_samples(sheet, of_text ? "text" : "numbers"));
    size_t width = width_of(sheet, of_text);
    PL_TRY(require_width(sheet, width, sheet->table.rows[0].line));
    selection all = {pl_alloc(sheet->env, width, sizeof(size_t))};
    PL_TRY(pl_status(sheet->env));
    for (size_t column = margin_of(sheet, width, of_text); column < width; column++)
        all.columns[all.count++] = column;
    note_order(sheet, all);
    read_matrix(sheet, all, type, of_text ? '.' : choose_mark(sheet, all), NULL, out);
    pl_free(all.columns);
    return pl_status(sheet->env);
}

/* The columns of a sheet that is read by name. */
typedef struct shares {
    const plait_field **owners; /* Of each column; NULL where none has its name. */
    selection others;           /* Those that no name claims, without an index. */
    selection numbers;          /* All that are read as numbers. */
    bool has_rest;              /* Whether the others are read. */
} shares;

static plait_status find_owners(const pl_sheet *sheet, shares *s) {
    const plait_read_options *options = sheet->options;
    s->has_rest = options->rest != NULL;
    for (size_t i = 0; i < options->field_count; i++) {
        const char *name = options->fields[i].name;
        size_t column = pl_find_column(sheet, &sheet->header, name, 0);
        if (column == SIZE_MAX) continue;
        if (pl_find_column(sheet, &sheet->header, name, column + 1) != SIZE_MAX)
            return pl_fail(sheet->env, PLAIT_INVALID_DATA,
                           "line %" PRId64 ": two columns are called '%s'", sheet->header.line,
                           name);
        if (!s->owners[column]) s->owners[column] = &options->fields[i];
        if (options->rest && strcmp(options->rest, name) == 0) s->has_rest = false;
    }
    return PLAIT_OK;
}

static void share_out(const pl_sheet *sheet, shares *s) {
    pl_label unused = {0};
    for (size_t column = 0; column < sheet->header.count; column++) {
        const plait_field *owner = s->owners[column];
        const char *name = pl_cell(&sheet->table, &sheet->header, column);
        bool is_rest = !owner && s->has_rest && *name;
        if (is_rest) s->others.columns[s->others.count++] = column;
        if (!owner && !is_rest)
            pl_label_printf(&unused, "%scolumn %zu ('%.40s')", *unused.text ? ", " : "", column + 1,
                            name);
        else if (!is_text(owner ? owner->type : sheet->options->expected))
            s->numbers.columns[s->numbers.count++] = column;
    }
    if (*unused.text)
        pl_note(sheet->options, PLAIT_HEADER_GUESS, "left out, as nothing takes them: %s",
                unused.text);
}

static plait_status add_matrix(const pl_sheet *sheet, const plait_field *wanted, selection from,
                               char mark, pl_value *dict) {
    /* pandas writes NaN as an empty cell. Under a header, such a cell cannot be a mistake in the
     * layout. */
    bool takes_nan = pl_dtype_is_float(pl_expected_type(wanted->type)->dtype);
    pl_lines gaps = {0};
    pl_value matrix = {0};
    if (read_matrix(sheet, from, wanted->type, mark, takes_nan ? &gaps : NULL, &matrix) == PLAIT_OK)
        pl_dict_append(sheet->env, dict, pl_text_key(wanted->name), &matrix);
    pl_value_release(&matrix);
    pl_label what = {0};
    pl_label_printf(&what, "an empty cell is NaN in '%s'", wanted->name);
    pl_lines_note(sheet->options, gaps, what.text);
    return pl_status(sheet->env);
}

static plait_status read_shares(const pl_sheet *sheet, shares *s, pl_value *dict) {
    PL_TRY(find_owners(sheet, s));
    share_out(sheet, s);
    char mark = choose_mark(sheet, s->numbers);
    for (size_t column = 0; column < sheet->header.count; column++)
        if (s->owners[column])
            PL_TRY(add_matrix(sheet, s->owners[column], (selection){&column, 1}, mark, dict));
    if (s->others.count == 0) return pl_status(sheet->env);
    plait_field rest = {sheet->options->rest, sheet->options->expected};
    return add_matrix(sheet, &rest, s->others, mark, dict);
}

static plait_status read_by_name(pl_sheet *sheet, pl_value *dict) {
    pl_env *env = sheet->env;
    size_t matches;
    const pl_row *header = pl_find_named_header(sheet, &matches);
    dict->kind = PLAIT_DICT;
    if (!header) return pl_status(env);
    pl_sheet_keep_named(sheet, header);
    size_t width = sheet->header.count;
    PL_TRY(require_samples(sheet, "values"));
    PL_TRY(require_width(sheet, width, sheet->header.line));
    shares s = {pl_alloc_zeroed(env, width, sizeof(plait_field *)),
                {pl_alloc(env, width, sizeof(size_t))},
                {pl_alloc(env, width, sizeof(size_t))}};
    if (!pl_failed(env)) read_shares(sheet, &s, dict);
    pl_free(s.owners);
    pl_free(s.others.columns);
    pl_free(s.numbers.columns);
    return pl_status(env);
}

static plait_status split(pl_sheet *sheet, plait_string text) {
    const pl_table *table = &sheet->table;
    PL_TRY(pl_table_split(sheet->env, text, sheet->delimiter, &sheet->table));
    pl_lines_note(sheet->options, table->blank, "left out as blank");
    pl_lines_note(sheet->options, table->empty,
                  "left out, as all the cells are empty; write nan or \"\" for a missing value");
    pl_lines_note(sheet->options, table->joined, "a cell in quotes goes on over the next line");
    pl_lines_note(sheet->options, table->escaped,
                  "dropped the apostrophe that keeps text from being a formula");
    return PLAIT_OK;
}

/* Whether a field takes a single column. If the whole table could go to it instead, a dynamic size
 * means that it wants all the columns. */
static bool takes_one_column(const plait_field *field, const plait_read_options *options) {
    const pl_declared *type = pl_expected_type(field->type);
    if (!field->type) return true;
    if (type->kind != PL_TYPE_TENSOR || (type->rank < 0 && options->expected)) return false;
    for (int axis = 1; axis < type->rank; axis++)
        if (type->dims[axis].size != 1 && (type->dims[axis].size >= 0 || options->expected))
            return false;
    return true;
}

static plait_status read_sheet(pl_sheet *sheet, plait_string text, bool needs_names,
                               pl_value *out_value) {
    if (pl_sheet_choose_by_names(sheet, text)) {
        PL_TRY(split(sheet, text));
        return read_by_name(sheet, out_value);
    }
    if (needs_names) {
        out_value->kind = PLAIT_DICT;
        return pl_status(sheet->env);
    }
    pl_sheet_choose_by_cells(sheet, text);
    PL_TRY(split(sheet, text));
    return read_by_position(sheet, out_value);
}

plait_status pl_read_csv(pl_env *env, plait_string file, const plait_read_options *options,
                         pl_value *out_value) {
    plait_field *columns = pl_alloc(env, options->field_count, sizeof *columns);
    PL_TRY(pl_status(env));
    plait_read_options narrowed = *options;
    narrowed.fields = columns;
    narrowed.field_count = 0;
    for (size_t i = 0; i < options->field_count; i++)
        if (takes_one_column(&options->fields[i], options))
            columns[narrowed.field_count++] = options->fields[i];

    pl_text text = {.env = env};
    pl_sheet sheet = {env, &narrowed};
    if (pl_decode_text(file, options, &text) == PLAIT_OK)
        read_sheet(&sheet, (plait_string){text.data, text.size},
                   options->field_count > 0 && !options->expected, out_value);
    pl_table_free(&sheet.table);
    pl_free(text.data);
    pl_free(columns);
    return pl_status(env);
}
