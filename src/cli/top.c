/* A classifier's answer: the best classes of each sample. */
#include "cli/results.h"

#include "cli/terminal.h"
#include "cli/values.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct candidate {
    int64_t index;
    double score;
    const char *label;
} candidate;

/* The first output that holds scores: a float tensor, or a list of maps from class to score. */
static const plait_value *find_scores(const plait_value *results) {
    for (size_t i = 0; i < plait_value_count(results); i++) {
        const plait_value *value = plait_value_item(results, i),
                          *first = plait_value_item(value, 0);
        if (first && plait_value_kind(first) == PLAIT_DICT) return value;
        if (plait_dtype_is_float(plait_tensor_dtype(value)) && plait_tensor_rank(value) > 0 &&
            plait_tensor_count(value) > 0)
            return value;
    }
    cli_fail("--top needs an output of scores, and the model gives none");
}

/* The size of the last axis, not counting those of size 1 that pooling leaves behind it. */
static int64_t class_count(const plait_value *scores) {
    if (plait_value_kind(scores) == PLAIT_LIST)
        return (int64_t)plait_value_count(plait_value_item(scores, 0));
    int axis = plait_tensor_rank(scores) - 1;
    while (axis > 1 && plait_tensor_dims(scores)[axis] == 1)
        axis--;
    return plait_tensor_dims(scores)[axis];
}

static const char **read_labels(const char *path, int64_t classes) {
    FILE *file = fopen(path, "r");
    if (!file) cli_fail("%s: %s", path, strerror(errno));
    const char **labels = cli_alloc((size_t)classes, sizeof *labels);
    char *line = NULL;
    int64_t count = 0;
    size_t capacity = 0;
    for (int64_t number = 0; getline(&line, &capacity, file) >= 0; number++) {
        const char *text = number == 0 && strncmp(line, "\xef\xbb\xbf", 3) == 0 ? line + 3 : line;
        int length = (int)strcspn(text, "\r\n");
        if (number < classes) labels[number] = cli_format("%.*s", length, text);
        if (length > 0) count = number + 1;
    }
    free(line);
    fclose(file);
    if (count != classes)
        cli_fail("%s has %s, but the model scores %" PRId64 " classes", path,
                 cli_plural(count, "label"), classes);
    return labels;
}

static candidate candidate_at(const plait_value *scores, int64_t sample, int64_t index,
                              int64_t classes) {
    if (plait_value_kind(scores) == PLAIT_TENSOR)
        return (candidate){index, plait_tensor_number(scores, sample * classes + index), ""};
    const plait_value *map = plait_value_item(scores, (size_t)sample);
    const plait_value *score = plait_value_item(map, (size_t)index);
    if (!score) return (candidate){index, NAN, ""};
    return (candidate){index, plait_tensor_number(score, 0), cli_key_text(map, (size_t)index)};
}

static int best_first(const void *left, const void *right) {
    const candidate *a = left, *b = right;
    if (isnan(a->score) != isnan(b->score)) return isnan(a->score) ? 1 : -1;
    if (a->score < b->score || a->score > b->score) return a->score < b->score ? 1 : -1;
    return a->index < b->index ? -1 : 1;
}

/* The sum by which a softmax divides, or 0 if the sorted scores are probabilities already. */
static double softmax_total(const candidate *sorted, int64_t classes) {
    double sum = 0, total = 0;
    for (int64_t i = 0; i < classes; i++) {
        sum += sorted[i].score;
        total += exp(sorted[i].score - sorted[0].score);
    }
    return sorted[classes - 1].score >= 0 && fabs(sum - 1) < 1e-2 ? 0 : total;
}

void cli_print_top(const plait_value *results, int64_t count, const char *labels_path) {
    const plait_value *scores = find_scores(results);
    int64_t classes = class_count(scores), samples = (int64_t)plait_value_count(scores);
    if (classes < 2) cli_fail("--top needs scores for at least two classes");
    if (plait_value_kind(scores) == PLAIT_TENSOR) samples = plait_tensor_count(scores) / classes;
    const char **labels = labels_path ? read_labels(labels_path, classes) : NULL;
    bool labelled = labels || plait_value_kind(scores) == PLAIT_LIST;

    cli_table table = {"rrlrr", .headed = true};
    cli_table_row(&table, (const char *[]){"sample", "class", labelled ? "label" : "", "score",
                                           "probability"});
    candidate *sorted = cli_alloc((size_t)classes, sizeof *sorted);
    for (int64_t sample = 0; sample < samples; sample++) {
        for (int64_t i = 0; i < classes; i++)
            sorted[i] = candidate_at(scores, sample, i, classes);
        qsort(sorted, (size_t)classes, sizeof *sorted, best_first);
        double total = softmax_total(sorted, classes);
        for (const candidate *c = sorted; c - sorted < count && c - sorted < classes; c++) {
            double share = total == 0 ? c->score : exp(c->score - sorted[0].score) / total;
            cli_table_add(&table, c == sorted ? cli_format("%" PRId64, sample) : "");
            cli_table_add(&table, cli_format("%" PRId64, c->index));
            cli_table_add(&table, labels ? labels[c->index] : c->label);
            cli_table_add(&table, cli_format("%.4f", c->score));
            cli_table_add(&table, cli_format("%.1f%%", 100 * share));
        }
    }
    cli_table_print(&table, stdout);
}
