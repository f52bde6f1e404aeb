/* Linear models, and support vector machines, of which they are the simplest kind. */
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
    kernel_kind kernel;
    double gamma, offset, degree;
    bool one_class;
    const double *coefficients, *intercepts, *vectors, *chance_slopes, *chance_offsets;
    int64_t intercept_count;
    const int64_t *class_sizes;
} machine;

static int64_t count_of(const pl_node *node, const char *name) {
    return pl_column(node, name).dims[0];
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

static const double *reals_of(pl_prepare *c, const char *name) {
    pl_tensor column = pl_column(c->node, name);
    return pl_prepare_reals(c, &column);
}

static plait_status prepare_machine(pl_prepare *c) {
    machine *m = pl_arena_alloc(c->env, c->arena, 1, sizeof *m);
    if (!m) return pl_status(c->env);
    const char *intercepts = is_svm(c->node) ? "rho" : "intercepts";
    pl_floats parameters = pl_attr_floats(c->node, "kernel_params");
    *m = (machine){
        .size = layout_of(c->node),
        .kernel = (kernel_kind)kernel_of(c->node),
        .gamma = parameters.count > 0 ? parameters.items[0] : 0,
        .offset = parameters.count > 1 ? parameters.items[1] : 0,
        .degree = parameters.count > 2 ? parameters.items[2] : 0,
        .one_class = pl_attr_int(c->node, "one_class", 0),
        .coefficients = reals_of(c, "coefficients"),
        .intercepts = reals_of(c, intercepts),
        .vectors = reals_of(c, "support_vectors"),
        .chance_slopes = reals_of(c, "prob_a"),
        .chance_offsets = reals_of(c, "prob_b"),
        .intercept_count = count_of(c->node, intercepts),
        .class_sizes = pl_attr_ints(c->node, "vectors_per_class").items,
    };
    c->state = m;
    return pl_status(c->env);
}

/* Degrees are nearly always 2 or 3, for which pow() is slow. */
static double raised(double x, double degree) {
    return degree == 2 ? x * x : degree == 3 ? x * x * x : pow(x, degree);
}

static double similarity(const machine *m, const double *x, const double *vector) {
    if (m->kernel == RADIAL)
        return exp(-m->gamma * pl_squared_distance(x, vector, m->size.features));
    double product = pl_dot_reals(x, vector, m->size.features);
    if (m->kernel == LINEAR) return product;
    product = m->gamma * product + m->offset;
    return m->kernel == SIGMOID ? tanh(product) : raised(product, m->degree);
}

/* Each pair of classes decides between its two, from the vectors of those two, and the class with
 * the most wins is returned. The coefficients have a row for each of a class's opponents. */
static int64_t hold_duels(const machine *m, const double *similar, double *decisions,
                          double *wins) {
    int64_t classes = m->size.classes, vectors = m->size.vectors, pair = 0, best = 0;
    const int64_t *sizes = m->class_sizes;
    memset(wins, 0, (size_t)classes * sizeof *wins);
    for (int64_t i = 0, own = 0; i < classes; own += sizes[i++]) {
        for (int64_t j = i + 1, other = own + sizes[i]; j < classes; other += sizes[j++], pair++) {
            decisions[pair] =
                m->intercepts[pair] +
                pl_dot_reals(m->coefficients + (j - 1) * vectors + own, similar + own, sizes[i]) +
                pl_dot_reals(m->coefficients + i * vectors + other, similar + other, sizes[j]);
            wins[decisions[pair] > 0 ? i : j]++;
        }
        if (wins[i] > wins[best]) best = i;
    }
    return best;
}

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

/* The iteration of Wu, Lin and Weng (2004), stopped where LIBSVM stops it, since its loose
 * tolerance shows in the probabilities that users compare with. */
static void couple(int64_t n, const double *q, double *p, double *qp) {
    for (int64_t i = 0; i < n; i++)
        p[i] = 1 / (double)n;
    for (int64_t round = 0; round < pl_max(100, n); round++) {
        for (int64_t i = 0; i < n; i++)
            qp[i] = pl_dot_reals(q + i * n, p, n);
        double value = pl_dot_reals(p, qp, n), worst = 0;
        for (int64_t i = 0; i < n; i++)
            worst = fmax(worst, fabs(qp[i] - value));
        if (worst < 0.005 / (double)n) return;
        for (int64_t i = 0; i < n; i++) {
            double step = (value - qp[i]) / q[i * n + i], total = 1 + step;
            value = (value + step * (step * q[i * n + i] + 2 * qp[i])) / (total * total);
            p[i] += step;
            for (int64_t j = 0; j < n; j++) {
                qp[j] = (qp[j] + step * q[i * n + j]) / total;
                p[j] /= total;
            }
        }
    }
}

/* The scratch memory holds the similarities, the decisions, a number for each class, and q. */
static int64_t scratch_count(layout size) {
    return size.vectors + size.sums + size.classes * (size.has_chances ? size.classes + 1 : 1);
}

/* Returns the class, or -1 to leave that to the scores. */
static int64_t score_row(const machine *m, const double *x, double *scores, double *scratch) {
    const layout size = m->size;
    double *similar = scratch, *decisions = similar + size.vectors,
           *by_class = decisions + size.sums;
    for (int64_t i = 0; i < size.vectors; i++)
        similar[i] = similarity(m, x, m->vectors + i * size.features);
    int64_t chosen = -1, length = size.vectors ? size.vectors : size.features;
    if (size.vectors && size.classes) {
        chosen = hold_duels(m, similar, decisions, by_class);
    } else {
        for (int64_t i = 0; i < size.sums; i++)
            decisions[i] =
                pl_dot_reals(m->coefficients + i * length, size.vectors ? similar : x, length) +
                (m->intercept_count ? m->intercepts[i % m->intercept_count] : 0);
    }
    if (m->one_class) decisions[0] = decisions[0] > 0 ? 1 : -1;
    if (size.has_chances) {
        fill_coupling(m, decisions, by_class + size.classes);
        couple(size.classes, by_class + size.classes, scores, by_class);
    } else if (size.width > size.sums) {
        scores[0] = -decisions[0];
        scores[1] = decisions[0];
    } else {
        memcpy(scores, decisions, (size_t)size.sums * sizeof *scores);
    }
    return chosen;
}

static void score_rows(const void *state, const pl_batch *batch) {
    for (int64_t i = 0; i < batch->rows; i++)
        batch->classes[i] = score_row(state, batch->x + i * batch->features,
                                      batch->scores + i * batch->width, batch->scratch);
}

static plait_status run_machine(pl_run *c) {
    layout size = ((const machine *)c->state)->size;
    double cost = (double)(size.vectors + size.sums) * ((double)size.features / 2 + 20);
    return pl_run_predictor(c, (pl_scorer){score_rows, size.width, cost, scratch_count(size)});
}

#define MACHINE .infer = infer_machine, .prepare = prepare_machine, .run = run_machine

const pl_op pl_ml_linear_ops[] = {
    {"LinearRegressor", PL_PREDICTOR(PL_REGRESSOR), MACHINE},
    {"LinearClassifier", PL_PREDICTOR(PL_CLASSIFIER), MACHINE},
    {"SVMRegressor", PL_PREDICTOR(PL_REGRESSOR), MACHINE},
    {"SVMClassifier", PL_PREDICTOR(PL_CLASSIFIER), MACHINE},
    {0},
};
