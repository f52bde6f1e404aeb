/* Linear models, and support vector machines, of which they are the simplest kind. */
#include "kernels/elementwise.h"
#include "kernels/similarity.h"
#include "ops/ml/predictor.h"

#include <math.h>
#include <string.h>

typedef enum kernel_kind { LINEAR, POLYNOMIAL, RADIAL, SIGMOID } kernel_kind;

/* What a node's attributes say about its size. */
typedef struct layout {
    int64_t vectors; /* 0 for a model that is linear in the features themselves. */
    int64_t classes; /* 0 for a regressor. */
    int64_t sums;    /* Decision values: one for each target, class, or pair of classes. */
    int64_t features, width;
    bool has_chances; /* Whether pairs' decisions become the classes' probabilities. */
    const char *fault;
} layout;

typedef struct machine {
    layout size;
    pl_similarity vectors;
    /* What is left to do to its results. A power is to `degree`. */
    pl_function_kind function;
    float degree;
    bool one_class;
    pl_floats intercepts;
    const float *coefficients, *chance_slopes, *chance_offsets;
    const int64_t *class_sizes;
} machine;

static int64_t count_of(const pl_node *node, const char *name) {
    return pl_attr_floats(node, name).count;
}

static bool is_svm(const pl_node *node) {
    return strncmp(node->op->name, "SVM", 3) == 0;
}

static int kernel_of(const pl_node *node) {
    return pl_attr_choice(node, "kernel_type",
                          (const char *[]){"LINEAR", "POLY", "RBF", "SIGMOID", NULL});
}

/* The number of support vectors, or -1 if the counts make no sense. */
static int64_t count_vectors(const pl_node *node) {
    pl_ints sizes = pl_attr_ints(node, "vectors_per_class");
    int64_t total = pl_attr_int(node, "n_supports", 0);
    for (int64_t i = 0; i < sizes.count; i++)
        if (sizes.items[i] < 0 || __builtin_add_overflow(total, sizes.items[i], &total)) return -1;
    return total > 0 && sizes.count != pl_class_count(node) ? -1 : total;
}

static layout linear_layout(const pl_node *node, layout size) {
    int64_t coefficients = count_of(node, "coefficients");
    int64_t intercepts = count_of(node, is_svm(node) ? "rho" : "intercepts");
    size.sums = size.classes ? size.classes : pl_attr_int(node, "targets", 1);
    size.width = size.sums;
    /* Two classes may share one decision value. */
    if (size.classes == 2 && intercepts == 1 && !is_svm(node)) size.sums = 1;
    if (size.sums < 1 || coefficients == 0 || coefficients % size.sums != 0)
        size.fault = "the coefficients do not make one row for each score";
    else if (intercepts > 1 && intercepts != size.sums)
        size.fault = "the intercepts are not one for each score";
    else
        size.features = coefficients / size.sums;
    return size;
}

static layout layout_of(const pl_node *node) {
    layout size = {count_vectors(node), pl_class_count(node)};
    if (size.vectors < 0) size.fault = "the counts of support vectors do not suit the classes";
    if (kernel_of(node) < 0) size.fault = "kernel_type is not LINEAR, POLY, RBF or SIGMOID";
    if (size.fault) return size;
    if (size.vectors == 0) return linear_layout(node, size);
    size.sums = size.classes ? size.classes * (size.classes - 1) / 2 : 1;
    size.features = count_of(node, "support_vectors") / size.vectors;
    size.has_chances = count_of(node, "prob_a") > 0;
    size.width = size.has_chances || size.classes == 2 ? size.classes : size.sums;
    int64_t coefficients = count_of(node, "coefficients");
    if (size.features == 0 || count_of(node, "support_vectors") % size.vectors != 0)
        size.fault = "support_vectors does not hold the stated number of vectors";
    else if (coefficients % size.vectors != 0 ||
             coefficients / size.vectors != (size.classes ? size.classes - 1 : 1))
        size.fault = "the coefficients do not suit the support vectors";
    else if (count_of(node, "rho") != size.sums || size.sums == 0)
        size.fault = "rho does not have one number for each decision";
    else if (size.has_chances &&
             (count_of(node, "prob_a") != size.sums || count_of(node, "prob_b") != size.sums))
        size.fault = "prob_a and prob_b do not have one number for each pair of classes";
    return size;
}

static void infer_machine(pl_infer *c) {
    layout size = layout_of(c->node);
    if (pl_infer_check(c, !size.fault, "%s", size.fault ? size.fault : ""))
        pl_infer_predictor(c, size.features, size.width);
}

static const float *pack_vectors(pl_prepare *c, layout size, int64_t padded_count) {
    const float *from = pl_attr_floats(c->node, "support_vectors").items;
    float *panels = pl_prepare_alloc(c, (size_t)(padded_count * size.features), sizeof *panels);
    for (int64_t i = 0, lanes = c->kernels->lanes; panels && i < size.vectors; i++)
        for (int64_t k = 0; k < size.features; k++)
            panels[(i / lanes * size.features + k) * lanes + i % lanes] = *from++;
    return panels;
}

static void prepare_vectors(pl_prepare *c, machine *m) {
    enum { MOST_MULTIPLICATIONS = 8 };
    pl_floats given = pl_attr_floats(c->node, "kernel_params");
    float gamma = given.count > 0 ? given.items[0] : 0;
    float offset = given.count > 1 ? given.items[1] : 0;
    m->degree = given.count > 2 ? given.items[2] : 0;
    pl_similarity *v = &m->vectors;
    *v = (pl_similarity){.features = m->size.features, .scale = 1, .degree = 1};
    v->count = pl_round_up(m->size.vectors, c->kernels->lanes);
    v->panels = pack_vectors(c, m->size, v->count);
    kernel_kind kind = (kernel_kind)kernel_of(c->node);
    if (kind == LINEAR) return;
    v->is_distance = kind == RADIAL;
    v->scale = kind == RADIAL ? -gamma : gamma;
    v->offset = kind == RADIAL ? 0 : offset;
    if (kind != POLYNOMIAL)
        m->function = kind == RADIAL ? PL_FN_EXP : PL_FN_TANH;
    else if (m->degree >= 1 && m->degree <= MOST_MULTIPLICATIONS && m->degree == floorf(m->degree))
        v->degree = (int)m->degree;
    else
        m->function = PL_FN_POW;
}

static plait_status prepare_machine(pl_prepare *c) {
    machine *m = pl_arena_alloc(c->env, c->arena, 1, sizeof *m);
    if (!m) return pl_status(c->env);
    *m = (machine){
        .size = layout_of(c->node),
        .function = PL_FN_COPY,
        .one_class = pl_attr_int(c->node, "one_class", 0),
        .intercepts = pl_attr_floats(c->node, is_svm(c->node) ? "rho" : "intercepts"),
        .coefficients = pl_attr_floats(c->node, "coefficients").items,
        .chance_slopes = pl_attr_floats(c->node, "prob_a").items,
        .chance_offsets = pl_attr_floats(c->node, "prob_b").items,
        .class_sizes = pl_attr_ints(c->node, "vectors_per_class").items,
    };
    if (m->size.vectors && !m->size.fault) prepare_vectors(c, m);
    c->state = m;
    return pl_status(c->env);
}

/* Decisions */

/* A few rows, of features or of their similarities to the support vectors. */
typedef struct operand {
    const float *data;
    int64_t rows, step;
} operand;

static operand compare_with_vectors(const pl_run *c, operand x, float *room) {
    const machine *m = c->state;
    c->kernels->similarity->compare(&m->vectors, x.data, x.rows, room);
    pl_span span = {room, {room}, 0, x.rows * m->vectors.count};
    if (m->function == PL_FN_POW) span = (pl_span){room, {room, &m->degree}, 1 << 1, span.count};
    if (m->function != PL_FN_COPY)
        pl_apply(c->kernels, &(pl_scalar_function){m->function}, PLAIT_FLOAT32, &span);
    return (operand){room, x.rows, m->vectors.count};
}

/* Adds to one decision of each row the share of columns [first, first + count), weighted by the
 * same columns of a row of the coefficients. */
static void add_share(const pl_run *c, operand x, int64_t row, int64_t first, int64_t count,
                      double *decision) {
    const machine *m = c->state;
    int64_t length = m->size.vectors ? m->size.vectors : m->size.features;
    c->kernels->similarity->add_dots(decision, m->size.sums, x.data + first, x.step, x.rows,
                                     m->coefficients + row * length + first, count);
}

static bool holds_duels(layout size) {
    return size.vectors && size.classes;
}

/* In a duel, a pair of classes decides between its two from the vectors of those two. The
 * coefficients then have a row for each of a class's opponents. */
static void decide(const pl_run *c, operand x, double *decisions) {
    const machine *m = c->state;
    const layout size = m->size;
    for (int64_t i = 0; i < size.sums; i++) {
        float intercept = m->intercepts.count ? m->intercepts.items[i % m->intercepts.count] : 0;
        for (int64_t row = 0; row < x.rows; row++)
            decisions[row * size.sums + i] = intercept;
        if (!holds_duels(size))
            add_share(c, x, i, 0, size.vectors ? size.vectors : size.features, decisions + i);
    }
    const int64_t *sizes = m->class_sizes;
    for (int64_t i = 0, own = 0; holds_duels(size) && i < size.classes; own += sizes[i++]) {
        for (int64_t j = i + 1, other = own + sizes[i]; j < size.classes; other += sizes[j++]) {
            add_share(c, x, j - 1, own, sizes[i], decisions);
            add_share(c, x, i, other, sizes[j], decisions++);
        }
    }
}

/* The first of the classes that win the most duels. */
static int64_t champion(int64_t classes, const double *decisions, int64_t *wins) {
    if (classes == 2) return !(decisions[0] > 0);
    memset(wins, 0, (size_t)classes * sizeof *wins);
    int64_t best = 0;
    for (int64_t i = 0; i < classes; i++) {
        for (int64_t j = i + 1; j < classes; j++) {
            bool won = *decisions++ > 0;
            wins[i] += won;
            wins[j] += !won;
        }
        best = wins[i] > wins[best] ? i : best;
    }
    return best;
}

/* Probabilities */

/* With r[i][j] the chance that i beats j, by Platt's sigmoid, the classes' chances p should
 * minimise the sum of (r[j][i] p[i] - r[i][j] p[j])^2. This fills in that quadratic form. */
static void fill_coupling(const machine *m, const double *decisions, double *q) {
    int64_t n = m->size.classes, pair = 0;
    memset(q, 0, (size_t)(n * n) * sizeof *q);
    for (int64_t i = 0; i < n; i++)
        for (int64_t j = i + 1; j < n; j++, pair++) {
            double r =
                1 / (1 + exp(decisions[pair] * m->chance_slopes[pair] + m->chance_offsets[pair]));
            r = fmin(fmax(r, 1e-7), 1 - 1e-7);
            q[i * n + i] += (1 - r) * (1 - r);
            q[j * n + j] += r * r;
            q[i * n + j] = q[j * n + i] = -r * (1 - r);
        }
}

static double dot(const double *x, const double *y, int64_t count) {
    double sum = 0;
    for (int64_t i = 0; i < count; i++)
        sum += x[i] * y[i];
    return sum;
}

/* The iteration of Wu, Lin and Weng (2004), stopped where LIBSVM stops it, since its loose
 * tolerance shows in the probabilities that users compare with. */
static void couple(int64_t n, const double *q, double *p, double *qp) {
    for (int64_t i = 0; i < n; i++)
        p[i] = 1 / (double)n;
    for (int64_t round = 0; round < pl_max(100, n); round++) {
        for (int64_t i = 0; i < n; i++)
            qp[i] = dot(q + i * n, p, n);
        double value = dot(p, qp, n), worst = 0;
        for (int64_t i = 0; i < n; i++)
            worst = fmax(worst, fabs(qp[i] - value));
        if (worst < 0.005 / (double)n) return;
        for (int64_t i = 0; i < n; i++) {
            double step = (value - qp[i]) / q[i * n + i], shrink = 1 / (1 + step);
            value = (value + step * (step * q[i * n + i] + 2 * qp[i])) * (shrink * shrink);
            p[i] += step;
            for (int64_t j = 0; j < n; j++) {
                qp[j] = (qp[j] + step * q[i * n + j]) * shrink;
                p[j] *= shrink;
            }
        }
    }
}

/* Running */

enum { BATCH_ROWS = 64 };

/* The scratch memory holds these in turn, and the sizes count doubles. */
typedef struct scratch_sizes {
    int64_t similarities, decisions, by_class;
} scratch_sizes;

static scratch_sizes scratch_sizes_of(const machine *m) {
    const layout *size = &m->size;
    return (scratch_sizes){PL_SIMILARITY_ROWS * m->vectors.count / 2, BATCH_ROWS * size->sums,
                           size->classes * (size->has_chances ? size->classes + 1 : 1)};
}

static void score_row(const machine *m, const double *decisions, double *scores, double *room) {
    const layout *size = &m->size;
    if (size->has_chances) {
        fill_coupling(m, decisions, room + size->classes);
        couple(size->classes, room + size->classes, scores, room);
    } else {
        scores[0] = -decisions[0];
        scores[1] = decisions[0];
    }
}

static void score_rows(const pl_run *c, const pl_batch *batch) {
    const machine *m = c->state;
    const layout size = m->size;
    scratch_sizes sizes = scratch_sizes_of(m);
    double *room = (double *)batch->scratch + sizes.similarities;
    void *by_class = room + sizes.decisions;
    bool decisions_are_scores = !size.has_chances && size.width == size.sums;
    double *decisions = decisions_are_scores ? batch->scores : room;
    int64_t height = size.vectors ? PL_SIMILARITY_ROWS : BATCH_ROWS;
    for (int64_t row = 0; row < batch->rows; row += height) {
        operand x = {(const float *)batch->x + row * size.features,
                     pl_min(height, batch->rows - row), size.features};
        decide(c, size.vectors ? compare_with_vectors(c, x, batch->scratch) : x,
               decisions + row * size.sums);
    }
    for (int64_t i = 0; i < batch->rows; i++, decisions += size.sums) {
        if (holds_duels(size)) batch->classes[i] = champion(size.classes, decisions, by_class);
        if (m->one_class) decisions[0] = decisions[0] > 0 ? 1 : -1;
        if (!decisions_are_scores)
            score_row(m, decisions, batch->scores + i * size.width, by_class);
    }
}

static plait_status run_machine(pl_run *c) {
    const machine *m = c->state;
    scratch_sizes sizes = scratch_sizes_of(m);
    double cost =
        (double)m->size.vectors * ((double)m->size.features / 16 + 1) +
        (double)m->size.sums * (m->size.has_chances ? 100 : 5 + (double)m->size.features / 16);
    size_t scratch =
        (size_t)(sizes.similarities + sizes.decisions + sizes.by_class) * sizeof(double);
    return pl_run_predictor(
        c, (pl_scorer){score_rows, PLAIT_FLOAT32, m->size.width, BATCH_ROWS, cost, scratch});
}

#define MACHINE .infer = infer_machine, .prepare = prepare_machine, .run = run_machine

const pl_op pl_ml_linear_ops[] = {
    {"LinearRegressor", PL_PREDICTOR(PL_REGRESSOR), MACHINE},
    {"LinearClassifier", PL_PREDICTOR(PL_CLASSIFIER), MACHINE},
    {"SVMRegressor", PL_PREDICTOR(PL_REGRESSOR), MACHINE},
    {"SVMClassifier", PL_PREDICTOR(PL_CLASSIFIER), MACHINE},
    {0},
};
