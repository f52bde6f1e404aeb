#include "cli/results.h"

#include "cli/terminal.h"
#include "cli/values.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <unistd.h>

enum { MOST_ROWS = 6, MOST_COLUMNS = 10, MOST_ITEMS = 4, LONGEST_STRING = 48 };

void cli_check_result_path(const char *path) {
    if (path && !cli_has_extension(path, ".npz|.npy|.json|.csv|.png"))
        cli_usage("cannot tell a format from '%s': use .npz, .npy, .json, .csv or .png", path);
    const char *slash = path ? strrchr(path, '/') : NULL;
    if (slash && access(cli_format("%.*s/", (int)(slash - path), path), F_OK) != 0)
        cli_fail("%s: cannot create the file: %s", path, strerror(errno));
}

/* The values that are black and white: 0 and 1 or 255 where the elements fit, or else their own
 * least and greatest. */
static void choose_levels(const plait_value *tensor, double *out_black, double *out_white) {
    double least = INFINITY, most = -INFINITY;
    for (int64_t i = 0, count = plait_tensor_count(tensor); i < count; i++) {
        cli_poll_at(i);
        least = fmin(least, plait_tensor_number(tensor, i));
        most = fmax(most, plait_tensor_number(tensor, i));
    }
    /* Networks that make pictures overshoot a little. */
    bool is_unit =
        least > -0.25 && most < 1.25 && !plait_dtype_is_integer(plait_tensor_dtype(tensor));
    bool is_bytes =
        plait_tensor_dtype(tensor) == PLAIT_UINT8 || (least > -64 && most > 64 && most < 320);
    *out_black = is_unit || is_bytes ? 0 : least;
    *out_white = is_unit ? 1 : is_bytes ? 255 : most;
    if (!is_unit && !is_bytes)
        cli_note("the picture runs from %g for black to %g for white", least, most);
}

/* A tensor of one picture, with its channels first, last or absent, as uint8[height, width, c]. */
static const plait_value *as_picture(const plait_value *tensor) {
    int rank = plait_tensor_rank(tensor);
    const int64_t *dims = plait_tensor_dims(tensor);
    for (; rank > 2 && dims[0] == 1; rank--)
        dims++;
    bool last = rank == 3 && dims[2] <= 4 && dims[0] != 3,
         first = rank == 3 && !last && dims[0] <= 4;
    if (rank != 2 && !last && !first) cli_fail("%s is not one picture", cli_value_text(tensor));
    int64_t channels = first ? dims[0] : last ? dims[2] : 1, area = dims[first] * dims[first + 1];
    plait_value *picture =
        cli_zeros(PLAIT_UINT8, 3, (int64_t[]){dims[first], dims[first + 1], channels});
    uint8_t *pixels = plait_tensor_data(picture);
    double black, white;
    choose_levels(tensor, &black, &white);
    for (int64_t i = 0; i < area * channels; i++) {
        cli_poll_at(i);
        double number = plait_tensor_number(tensor, first ? i % channels * area + i / channels : i);
        pixels[i] = (uint8_t)lround(fmin(fmax((number - black) / (white - black), 0), 1) * 255);
    }
    return picture;
}

void cli_save_results(const plait_value *results, const char *path) {
    const plait_value *saved = results;
    size_t count = plait_value_count(results);
    if (!cli_has_extension(path, ".npz|.json")) {
        if (count != 1)
            cli_fail("%s can hold one value, but there are %zu: use .npz or .json, or pick one "
                     "with --only",
                     path, count);
        saved = plait_value_item(results, 0);
    }
    if (cli_has_extension(path, ".png")) saved = as_picture(saved);
    plait_write_options options = {sizeof options, cli_interrupt()};
    cli_check(plait_value_write_with(cli_context, saved, path, &options, &cli_error));
    cli_note("wrote %s", path);
}

static const char *element_text(const plait_value *tensor, int64_t index) {
    union {
        plait_string string;
        int64_t signed_integer;
        uint64_t unsigned_integer;
        float floats[2];
        double doubles[2];
    } element;
    plait_dtype dtype = plait_tensor_dtype(tensor);
    memcpy(&element, plait_tensor_at(tensor, index), plait_dtype_size(dtype));
    switch (dtype) {
    case PLAIT_STRING: {
        bool is_cut = element.string.size > LONGEST_STRING;
        if (is_cut) element.string.size = LONGEST_STRING;
        return cli_format("\"%s%s\"", cli_escape_bytes(element.string), is_cut ? "..." : "");
    }
    case PLAIT_BOOL: return plait_tensor_number(tensor, index) != 0 ? "true" : "false";
    case PLAIT_INT64: return cli_format("%" PRId64, element.signed_integer);
    case PLAIT_UINT64: return cli_format("%" PRIu64, element.unsigned_integer);
    case PLAIT_COMPLEX64: return cli_format("%.4g%+.4gi", element.floats[0], element.floats[1]);
    case PLAIT_COMPLEX128: return cli_format("%.4g%+.4gi", element.doubles[0], element.doubles[1]);
    default:
        return cli_format(plait_dtype_is_float(dtype) ? "%.5g" : "%.0f",
                          plait_tensor_number(tensor, index));
    }
}

static const char *range_text(const plait_value *tensor) {
    plait_dtype dtype = plait_tensor_dtype(tensor);
    int64_t count = plait_tensor_count(tensor), missing = 0;
    if (count < 2 || !(plait_dtype_is_float(dtype) || plait_dtype_is_integer(dtype))) return "";
    double least = INFINITY, most = -INFINITY, sum = 0;
    for (int64_t i = 0; i < count; i++) {
        cli_poll_at(i);
        double number = plait_tensor_number(tensor, i);
        least = fmin(least, number);
        most = fmax(most, number);
        missing += isnan(number) != 0;
        if (!isnan(number)) sum += number;
    }
    const char *gaps = cli_paint(stdout, CLI_RED, cli_format("  %" PRId64 " NaN", missing));
    if (missing == count) return gaps;
    return cli_format("  min %.5g  max %.5g  mean %.5g%s", least, most,
                      sum / (double)(count - missing), missing ? gaps : "");
}

/* The position shown in slot `slot` of `slots`, when there are `count`; -1 for the gap. */
static int64_t shown_at(int64_t slot, int64_t slots, int64_t count) {
    if (count == slots || slot < slots / 2) return slot;
    return slot == slots / 2 ? -1 : count - slots + slot;
}

/* Prints a tensor as rows of its last axis, leaving out the middle ones. */
static void print_elements(const plait_value *tensor, int indent) {
    int rank = plait_tensor_rank(tensor);
    int64_t count = plait_tensor_count(tensor);
    if (count == 0) return;
    int64_t columns = rank ? plait_tensor_dims(tensor)[rank - 1] : 1, rows = count / columns;
    int64_t across = columns <= MOST_COLUMNS ? columns : 7, down = rows <= MOST_ROWS ? rows : 5;
    cli_table table = {memset(cli_alloc((size_t)across + 1, 1), 'r', (size_t)across),
                       .indent = indent};
    for (int64_t slot = 0; slot < across * down; slot++) {
        int64_t row = shown_at(slot / across, down, rows);
        int64_t column = shown_at(slot % across, across, columns);
        cli_table_add(&table,
                      row < 0 || column < 0 ? "..." : element_text(tensor, row * columns + column));
    }
    cli_table_print(&table, stdout);
}

static void print_value(const char *name, const plait_value *value, int indent) {
    printf("%*s%s  ", indent, "", cli_paint(stdout, CLI_BOLD, cli_escape(name)));
    if (indent > 0 && plait_value_kind(value) == PLAIT_TENSOR && plait_tensor_rank(value) == 0) {
        puts(element_text(value, 0));
        return;
    }
    printf("%s%s\n", cli_value_text(value), range_text(value));
    print_elements(value, indent + 2);
    bool keyed = plait_value_kind(value) == PLAIT_DICT;
    size_t count = plait_value_count(value), most = keyed ? MOST_COLUMNS : MOST_ITEMS;
    for (size_t i = 0; i < count && i < most; i++)
        print_value(keyed ? cli_key_text(value, i) : cli_format("[%zu]", i),
                    plait_value_item(value, i), indent + 2);
    if (count > most) printf("%*s  and %zu more\n", indent, "", count - most);
}

void cli_print_results(const plait_value *results) {
    for (size_t i = 0; i < plait_value_count(results); i++)
        print_value(cli_key_text(results, i), plait_value_item(results, i), 0);
}
