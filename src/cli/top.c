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
} candidate;

/* The first output that holds scores: a float tensor, or a list of maps from class to score; or
 * NULL. */
static const plait_value *find_scores(const plait_value *results) {
    for (size_t i = 0; i < plait_value_count(results); i++) {
        const plait_value *value = plait_value_item(results, i),
                          *first = plait_value_item(value, 0);
        if (first && plait_value_kind(first) == PLAIT_DICT) return value;
        if (plait_dtype_is_float(plait_tensor_dtype(value)) && plait_tensor_rank(value) > 0 &&
            plait_tensor_count(value) > 0)
            return value;
    }
    return NULL;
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
    bool has_nul = false;
    for (int64_t number = 0, size; (size = getline(&line, &capacity, file)) >= 0; number++) {
        has_nul |= (int64_t)strlen(line) < size;
        cli_poll_at(number);
        const char *text = number == 0 && strncmp(line, "\xef\xbb\xbf", 3) == 0 ? line + 3 : line;
        int length = (int)strcspn(text, "\r\n");
        if (number < classes) labels[number] = cli_format("%.*s", length, text);
        if (length > 0) count = number + 1;
    }
    free(line);
    fclose(file);
    cli_poll();
    if (has_nul) cli_fail("%s is not UTF-8 text; save it as that", path);
    if (count != classes)
        cli_fail("%s has %s, but the model scores %" PRId64 " classes", path,
                 cli_plural(count, "label"), classes);
    return labels;
}

/* The names that the model keeps from its training on pictures; NULL unless there are that many. */
static const char **kept_labels(const plait_model *model, int64_t classes) {
    char *metadata;
    cli_check(plait_model_metadata(model, &metadata, &cli_error));
    const json_t *kept = json_object_get(cli_parse_report(cli_keep_text(metadata)), "properties");
    const char *text = json_string_value(json_object_get(kept, "plait.classes"));
    json_t *names = text ? json_loads(text, 0, NULL) : NULL;
    const char **labels = NULL;
    if ((int64_t)json_array_size(names) == classes)
        labels = cli_alloc((size_t)classes, sizeof *labels);
    for (size_t i = 0; labels && i < (size_t)classes; i++) {
        const char *name = json_string_value(json_array_get(names, i));
        labels[i] = cli_format("%s", name ? name : "");
    }
    json_decref(names);
    return labels;
}

bool cli_has_class_names(const plait_model *model, const plait_value *results) {
    const plait_value *scores = find_scores(results);
    return scores && class_count(scores) > 1 && kept_labels(model, class_count(scores));
}

/* The scores of all the samples, and room for the best of one. */
typedef struct ranking {
    const plait_value *scores;
    const char **labels;
    int64_t samples, classes, shown;
    candidate *best;
} ranking;

static double score_at(const ranking *r, int64_t sample, int64_t index) {
    cli_poll_at(sample * r->classes + index);
    if (plait_value_kind(r->scores) == PLAIT_TENSOR)
        return plait_tensor_number(r->scores, sample * r->classes + index);
    const plait_value *score =
        plait_value_item(plait_value_item(r->scores, (size_t)sample), (size_t)index);
    return score ? plait_tensor_number(score, 0) : NAN;
}

static const char *label_at(const ranking *r, int64_t sample, int64_t index) {
    if (r->labels) return r->labels[index];
    const plait_value *map = plait_value_item(r->scores, (size_t)sample);
    return map && (size_t)index < plait_value_count(map) ? cli_key_text(map, (size_t)index) : "";
}

static bool is_worse(candidate a, candidate b) {
    if (isnan(a.score) != isnan(b.score)) return isnan(a.score);
    return a.score < b.score || (!(a.score > b.score) && a.index > b.index);
}

/* Puts `added` at position `at` of a heap, or below it. The worst is at the root. */
static void sift_down(candidate *heap, int64_t count, int64_t at, candidate added) {
    for (int64_t child; (child = 2 * at + 1) < count; at = child) {
        child += child + 1 < count && is_worse(heap[child + 1], heap[child]);
        if (!is_worse(heap[child], added)) break;
        heap[at] = heap[child];
    }
    heap[at] = added;
}

/* Sorts the best classes of a sample. Unlike qsort(), a heap needs no room for the others, and can
 * be stopped. */
static void find_best(const ranking *r, int64_t sample) {
    for (int64_t i = r->shown; i-- > 0;)
        sift_down(r->best, r->shown, i, (candidate){i, score_at(r, sample, i)});
    for (int64_t i = r->shown; i < r->classes; i++) {
        candidate next = {i, score_at(r, sample, i)};
        if (is_worse(r->best[0], next)) sift_down(r->best, r->shown, 0, next);
    }
    for (int64_t left = r->shown - 1; left > 0; left--) {
        cli_poll_at(left);
        candidate worst = r->best[0];
        sift_down(r->best, left, 0, r->best[left]);
        r->best[left] = worst;
    }
}

/* The sum by which a softmax divides, or 0 if the scores are probabilities already. */
static double softmax_total(const ranking *r, int64_t sample) {
    double sum = 0, total = 0, least = INFINITY;
    for (int64_t i = 0; i < r->classes; i++) {
        double score = score_at(r, sample, i);
        least = fmin(least, score);
        sum += score;
        total += exp(score - r->best[0].score);
    }
    return least >= 0 && fabs(sum - 1) < 1e-2 ? 0 : total;
}

static int digits_of(int64_t number) {
    return snprintf(NULL, 0, "%" PRId64, number);
}

/* Prints a page at a time, so that memory does not grow with the samples. */
static void print_ranking(const ranking *r) {
    enum { PAGE_CELLS = 5 * 512 };
    int widths[5] = {digits_of(r->samples - 1), digits_of(r->classes - 1)};
    bool labelled = r->labels || plait_value_kind(r->scores) == PLAIT_LIST;
    const void *mark = cli_mark();
    cli_table page = {"rrlrr", .headed = true, .widths = widths};
    cli_table_row(&page, (const char *[]){"sample", "class", labelled ? "label" : "", "score",
                                          "probability"});
    for (int64_t sample = 0; sample < r->samples; sample++) {
        find_best(r, sample);
        double total = softmax_total(r, sample);
        for (const candidate *c = r->best; c < r->best + r->shown; c++) {
            double share = total == 0 ? c->score : exp(c->score - r->best[0].score) / total;
            cli_table_add(&page, c == r->best ? cli_format("%" PRId64, sample) : "");
            cli_table_add(&page, cli_format("%" PRId64, c->index));
            cli_table_add(&page, label_at(r, sample, c->index));
            cli_table_add(&page, cli_format("%.4f", c->score));
            cli_table_add(&page, cli_format("%.1f%%", 100 * share));
            if (page.count < PAGE_CELLS) continue;
            cli_table_print(&page, stdout);
            cli_release_since(mark);
            cli_poll();
            page = (cli_table){page.alignments, .widths = widths};
        }
    }
    cli_table_print(&page, stdout);
}

void cli_print_top(const plait_model *model, const plait_value *results, int64_t count,
                   const char *labels_path) {
    ranking r = {find_scores(results)};
    if (!r.scores) cli_fail("--top needs an output of scores, and the model gives none");
    r.classes = class_count(r.scores);
    if (r.classes < 2) cli_fail("--top needs scores for at least two classes");
    r.samples = plait_value_kind(r.scores) == PLAIT_TENSOR
                    ? plait_tensor_count(r.scores) / r.classes
                    : (int64_t)plait_value_count(r.scores);
    r.labels = labels_path ? read_labels(labels_path, r.classes) : kept_labels(model, r.classes);
    r.shown = count < r.classes ? count : r.classes;
    r.best = cli_alloc((size_t)r.shown, sizeof *r.best);
    print_ranking(&r);
}
