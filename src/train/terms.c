#include "train/terms.h"

#include "base/map.h"
#include "passes/analyse.h"
#include "train/batch.h"

#include <math.h>

static const char *const loss_names[] = {"cross-entropy", "mse", "bce",    "own",
                                         "next-token",    "ctc", "a model"};

/* Settings */

static void refuse_unless(pl_env *env, const plait_loss_term *term, bool has_setting, bool is_given,
                          const char *setting) {
    if (is_given && !has_setting)
        pl_fail(env, PLAIT_INVALID_ARGUMENT, "%s, as a loss, takes no %s", loss_names[term->loss],
                setting);
}

static void refuse_foreign_settings(pl_env *env, const plait_loss_term *t) {
    bool is_next = t->loss == PLAIT_LOSS_NEXT_TOKEN, is_ctc = t->loss == PLAIT_LOSS_CTC;
    bool is_entropy = is_next || t->loss == PLAIT_LOSS_CROSS_ENTROPY;
    refuse_unless(env, t, t->loss != PLAIT_LOSS_OWN, t->target != NULL, "target");
    refuse_unless(env, t, is_entropy, t->label_smoothing != 0, "label smoothing");
    refuse_unless(env, t, is_entropy, t->class_weight_count != 0, "class weights");
    refuse_unless(env, t, is_entropy || is_ctc, t->class_axis != 0, "class axis");
    refuse_unless(env, t, is_next, t->mask != NULL, "mask");
    refuse_unless(env, t, is_ctc, t->blank != 0, "blank");
    refuse_unless(env, t, is_ctc, t->input_lengths || t->target_lengths, "lengths");
    refuse_unless(env, t, t->loss == PLAIT_LOSS_MODEL, t->model != NULL, "model");
}

static plait_status check_term(pl_env *env, const plait_loss_term *t) {
    if ((unsigned)t->loss >= PL_COUNT(loss_names))
        return pl_fail(env, PLAIT_INVALID_ARGUMENT, "there is no loss %d", (int)t->loss);
    refuse_foreign_settings(env, t);
    if (t->loss == PLAIT_LOSS_MODEL && !t->model)
        pl_fail(env, PLAIT_INVALID_ARGUMENT, "the model of the loss is missing");
    if (t->loss != PLAIT_LOSS_MODEL && t->loss != PLAIT_LOSS_OWN && !t->target)
        pl_fail(env, PLAIT_INVALID_ARGUMENT, "training by %s needs a target", loss_names[t->loss]);
    if (!isfinite(t->weight))
        pl_fail(env, PLAIT_INVALID_ARGUMENT, "the weight of a loss cannot be %g", t->weight);
    if (!(t->label_smoothing >= 0 && t->label_smoothing <= 1))
        pl_fail(env, PLAIT_INVALID_ARGUMENT, "label smoothing must be from 0 to 1, not %g",
                t->label_smoothing);
    if (t->class_weight_count < 0 || (t->class_weight_count > 0) != (t->class_weights != NULL))
        return pl_fail(env, PLAIT_INVALID_ARGUMENT, "class weights need both numbers and a count");
    for (int64_t i = 0; i < t->class_weight_count; i++)
        if (!(t->class_weights[i] >= 0 && isfinite(t->class_weights[i])))
            pl_fail(env, PLAIT_INVALID_ARGUMENT, "the weight of a class cannot be %g",
                    t->class_weights[i]);
    return pl_status(env);
}

/* Defaults */

static const char *key_if_present(const pl_value *example, const char *key) {
    return pl_dict_find(example, pl_text_key(key)) ? key : NULL;
}

static bool is_input(const pl_model *model, const char *name) {
    const pl_edge *edge = pl_find_edge(model, name);
    return edge && pl_edge_is_input(edge);
}

static bool counts_padding(const pl_tensor *target, const pl_value *mask) {
    if (mask->kind != PLAIT_TENSOR || !pl_dtype_in(mask->tensor.dtype, PL_NUMBERS) ||
        !pl_tensor_same_shape(target, &mask->tensor))
        return false;
    for (int64_t i = 0, count = pl_tensor_count(target); i < count; i++)
        if (pl_tensor_float(&mask->tensor, i) == 0 &&
            pl_tensor_float(target, i) != PLAIT_IGNORED_CLASS)
            return true;
    return false;
}

/* Tokens that go into the model cannot mark their padding as ignored, so the mask has to. Labels
 * can, and have the last word, as in Hugging Face's models. */
static plait_status settle_mask(pl_env *env, const pl_model *model, const pl_value *example,
                                plait_loss_term *term, pl_warnings *warnings) {
    static const char usual[] = "attention_mask";
    const pl_value *mask = pl_dict_find(example, pl_text_key(usual));
    if (term->mask || !mask || !is_input(model, usual)) return PLAIT_OK;
    if (is_input(model, term->target)) {
        term->mask = usual;
        return PLAIT_OK;
    }
    if (!counts_padding(&pl_dict_find(example, pl_text_key(term->target))->tensor, mask))
        return PLAIT_OK;
    return pl_warn(env, warnings,
                   "the loss counts padding: '%s' is not %d where '%s' is 0; make it so, or give "
                   "that as the mask",
                   term->target, PLAIT_IGNORED_CLASS, usual);
}

plait_status pl_settle_terms(pl_env *env, const pl_model *model, const pl_value *example,
                             pl_terms *terms, pl_warnings *warnings) {
    bool has_weight = false;
    for (plait_loss_term *term = terms->items; term < terms->items + terms->count; term++) {
        PL_TRY(check_term(env, term));
        has_weight |= term->weight != 0;
        if (term->target && !pl_find_array(env, example, term->target, PL_FEED_TARGET))
            return pl_status(env);
        if (term->loss == PLAIT_LOSS_NEXT_TOKEN)
            PL_TRY(settle_mask(env, model, example, term, warnings));
        if (term->loss != PLAIT_LOSS_CTC) continue;
        if (!term->input_lengths) term->input_lengths = key_if_present(example, "input_lengths");
        if (!term->target_lengths) term->target_lengths = key_if_present(example, "target_lengths");
    }
    if (has_weight) return PLAIT_OK;
    return pl_fail(env, PLAIT_INVALID_ARGUMENT, "every loss has a weight of 0");
}

uint64_t pl_hash_terms(const pl_terms *terms) {
    uint64_t hash = 0;
    const plait_loss_term *t = terms->items;
    if (terms->count == 1 && t->weight == 1 && t->label_smoothing == 0 && !t->class_weights &&
        t->class_axis == 0 && t->blank == 0)
        return hash;
    for (; t < terms->items + terms->count; t++) {
        const double numbers[] = {t->loss, t->weight, t->label_smoothing, t->class_axis,
                                  (double)t->blank};
        hash = pl_hash(hash, numbers, sizeof numbers);
        if (t->class_weights)
            hash = pl_hash(hash, t->class_weights, (size_t)t->class_weight_count * sizeof(double));
    }
    return hash;
}

/* Tallies */

void pl_add_tallies(pl_tallies *to, const pl_tallies *from) {
    for (int i = 0; i < PL_COUNT(to->of); i++) {
        to->of[i].loss += from->of[i].loss;
        to->of[i].count += from->of[i].count;
        to->of[i].right += from->of[i].right;
        to->of[i].judged += from->of[i].judged;
    }
}

bool pl_tallies_count(const pl_tallies *tallies) {
    for (int i = 0; i < PL_COUNT(tallies->of); i++)
        if (tallies->of[i].count != 0) return true;
    return false;
}

plait_metrics pl_metrics_of(const pl_terms *terms, const pl_tallies *tallies) {
    plait_metrics metrics = {pl_tallies_count(tallies) ? 0 : NAN, NAN};
    for (int i = 0; i < terms->count; i++) {
        const pl_tally *tally = &tallies->of[i];
        if (tally->count != 0) metrics.loss += terms->items[i].weight * tally->loss / tally->count;
        if (isnan(metrics.accuracy) && tally->judged > 0)
            metrics.accuracy = tally->right / tally->judged;
    }
    return metrics;
}
