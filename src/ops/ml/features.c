/* Operators that prepare features, in terms of ONNX's own. */
#include "base/memory.h"
#include "ops/core/axes.h"
#include "ops/core/formula.h"
#include "ops/ml/column.h"

#include <math.h>

/* The attribute `name` as a constant of the type of `x`: a scalar if it has one element. */
static pl_edge *emit_column(pl_builder *b, const pl_node *node, const char *name, pl_edge *x) {
    pl_tensor column = pl_column(node, name);
    if (!column.data) return pl_emit_fail(b, PLAIT_INVALID_MODEL, "%s is missing or empty", name);
    column.rank = column.dims[0] > 1;
    return pl_cast_like(b, pl_emit_tensor(b, &column), x);
}

static void expand_scaler(pl_builder *b, const pl_node *node, pl_edge **out) {
    pl_edge *x = pl_widen(b, pl_input(node, 0));
    if (pl_column(node, "offset").data) x = pl_sub(b, x, emit_column(b, node, "offset", x));
    if (pl_column(node, "scale").data) x = pl_mul(b, x, emit_column(b, node, "scale", x));
    out[0] = pl_cast(b, x, PLAIT_FLOAT32);
}

static void expand_binarizer(pl_builder *b, const pl_node *node, pl_edge **out) {
    pl_edge *x = pl_input(node, 0);
    pl_edge *real = pl_dtype_is_float(x->type.dtype) ? x : pl_cast(b, x, PLAIT_FLOAT64);
    out[0] =
        pl_cast_like(b, pl_with_number(b, "Greater", real, pl_attr_float(node, "threshold", 0)), x);
}

static void expand_normalizer(pl_builder *b, const pl_node *node, pl_edge **out) {
    static const char *const norms[] = {"MAX", "L1", "L2", NULL};
    static const char *const reductions[] = {"ReduceMax", "ReduceL1", "ReduceL2"};
    int choice = pl_attr_choice(node, "norm", norms);
    if (choice < 0) {
        pl_emit_fail(b, PLAIT_INVALID_MODEL, "norm is not MAX, L1 or L2");
        return;
    }
    pl_edge *x = pl_widen(b, pl_input(node, 0));
    pl_edge *norm = pl_reduce(b, reductions[choice], x, PL_INTS(-1), true);
    out[0] = pl_cast(b, pl_div_unless_zero(b, x, norm), PLAIT_FLOAT32);
}

static void expand_imputer(pl_builder *b, const pl_node *node, pl_edge **out) {
    pl_edge *x = pl_input(node, 0), *missing;
    bool is_float = pl_dtype_is_float(x->type.dtype);
    float replaced = pl_attr_float(node, "replaced_value_float", 0);
    if (!is_float)
        missing = pl_emit2(b, "Equal", pl_cast(b, x, PLAIT_INT64),
                           pl_emit_int(b, pl_attr_int(node, "replaced_value_int64", 0)));
    else
        missing =
            isnan(replaced) ? pl_emit1(b, "IsNaN", x) : pl_with_number(b, "Equal", x, replaced);
    out[0] = pl_where(
        b, missing,
        emit_column(b, node, is_float ? "imputed_value_floats" : "imputed_value_int64s", x), x);
}

/* A vector counts as one row. */
static pl_edge *with_rows(pl_builder *b, pl_edge *x) {
    return pl_rank_of(b, x) == 1 ? pl_unsqueeze(b, x, PL_INTS(0)) : x;
}

static void expand_extractor(pl_builder *b, const pl_node *node, pl_edge **out) {
    pl_edge *x = with_rows(b, pl_input(node, 0));
    pl_edge *places = pl_reshape_to(b, pl_input(node, 1), PL_INTS(-1));
    out[0] = pl_emit(b, "Gather", PL_EDGES(x, places), PL_ATTRS(pl_int_attr("axis", -1)));
}

/* Each input is cut, or padded with zeros, to its stated width. */
static void expand_vectorizer(pl_builder *b, const pl_node *node, pl_edge **out) {
    pl_ints widths = pl_attr_ints(node, "inputdimensions");
    pl_edge **parts = pl_alloc(b->env, (size_t)node->input_count, sizeof(pl_edge *));
    for (int i = 0; parts && i < node->input_count; i++) {
        if (!pl_input(node, i) ||
            (widths.count && (widths.count != node->input_count || widths.items[i] < 0))) {
            parts[i] = pl_emit_fail(b, PLAIT_INVALID_MODEL,
                                    "inputdimensions must give each input a width");
            continue;
        }
        parts[i] =
            pl_cast(b, pl_emit1(b, "Flatten", with_rows(b, pl_input(node, i))), PLAIT_FLOAT32);
        if (widths.count == 0 || pl_dim_is(parts[i]->type.dims[1], widths.items[i])) continue;
        pl_edge *padded =
            pl_emit2(b, "Pad", parts[i], pl_emit_ints(b, PL_INTS(0, 0, 0, widths.items[i])));
        parts[i] = pl_slice(b, padded, 1, 0, widths.items[i]);
    }
    if (parts) out[0] = pl_concat(b, (pl_edges){parts, node->input_count}, 1);
    pl_free(parts);
}

/* An attribute may give each feature, on the last axis, a number of its own. */
static int track_features(const pl_site *s) {
    for (int i = 0; s->axis == s->rank - 1 && i < s->node->attr_count; i++) {
        const pl_attr *attr = &s->node->attrs[i];
        if ((attr->kind == PL_ATTR_FLOATS || attr->kind == PL_ATTR_INTS) && attr->count > 1)
            return PL_AXIS_LOST;
    }
    return s->axis;
}

/* A vector counts as one row. */
static int track_vectorizer(const pl_site *s) {
    return s->rank > 1 && pl_input_rank(s->node, 0) > 1 ? pl_track_batch_first(s) : PL_AXIS_LOST;
}

const pl_op pl_ml_features_ops[] = {
    {"Scaler", PL_ML_DOMAIN, .expand = expand_scaler, .axes = PL_AXES(track_features, PL_INPUT(0))},
    {"Binarizer", PL_ML_DOMAIN, .expand = expand_binarizer, .axes = &pl_axes_kept},
    {"Normalizer", PL_ML_DOMAIN, .expand = expand_normalizer, .axes = &pl_axes_per_row},
    {"Imputer", PL_ML_DOMAIN, .expand = expand_imputer,
     .axes = PL_AXES(track_features, PL_INPUT(0))},
    {"ArrayFeatureExtractor", PL_ML_DOMAIN, .expand = expand_extractor, .axes = &pl_axes_per_row},
    {"FeatureVectorizer", PL_ML_DOMAIN, .expand = expand_vectorizer,
     .axes = PL_AXES(track_vectorizer, PL_ALL_INPUTS)},
    {0},
};
