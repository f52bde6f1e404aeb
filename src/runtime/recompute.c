/* The turn is where the most is live: in a gradient, between the forward and the backward pass. A
 * value is saved if it is made ahead of the turn and read after it.
 *
 * A policy puts a price on keeping a byte, and repeats each step that costs less than keeping its
 * outputs. That alone would bring a whole chain back at once, and spare nothing. So the steps are
 * cut into segments where little passes between them, and what does pass is kept.
 *
 * Each policy is judged by laying its itinerary out. The price goes up until one meets the goal. */
#include "runtime/recompute.h"

#include "base/memory.h"

#include <math.h>

/* In the unit of costs. The first few cover elementwise steps and norms, and the rest products. */
static const double prices[] = {0, 2.5, 3.5, 5, 8, 16, 32, 64, 128, 256, 1024, 1e9};

enum { HORIZONS = 32 };

typedef struct policy {
    int level; /* Of the price. */
    int segments;
    /* The share of the steps, in HORIZONS, that this price holds for. The later ones, which are
     * needed again soonest, have the price below. */
    int horizon;
    pl_expense expense;
} policy;

/* Of the memory of a value and its views. */
typedef struct value_facts {
    bool is_saved;
    bool is_needed;      /* Saved, or read by a repeat. */
    int last_early_read; /* Ahead of the turn. */
} value_facts;

typedef struct step_facts {
    double saved_before; /* The bytes of the saved values that earlier steps make. */
    double passing;      /* The bytes that go from those steps to this or a later early one. */
    int segment_end;
    double redo; /* The cost of repeating it, with that of having its inputs. */
} step_facts;

typedef struct chooser {
    pl_itinerary *itinerary;
    const pl_estimate *estimate;
    const pl_plan *plan;
    int turn;
    value_facts *values; /* By slot. */
    step_facts *steps;   /* One for each step ahead of the turn, and one more. */
    bool *repeats;
} chooser;

/* The memory behind one of a step's reads; PL_NO_SLOT unless a step ahead of the turn fills it. */
static int early_base(const chooser *c, const pl_step *step, int read) {
    int slot = pl_step_read(c->plan, step, read);
    if (slot == PL_NO_SLOT) return PL_NO_SLOT;
    int base = c->estimate->values[slot].base, maker = c->estimate->values[base].maker;
    return maker != PL_NO_STEP && maker < c->turn ? base : PL_NO_SLOT;
}

/* What holds for every policy */

static void note_reads(chooser *c, int position) {
    const pl_step *step = &c->plan->main.steps[position];
    for (int i = 0; i < pl_step_read_count(step); i++) {
        int base = early_base(c, step, i);
        if (base == PL_NO_SLOT) continue;
        if (position < c->turn)
            c->values[base].last_early_read = position;
        else
            c->values[base].is_saved = true;
    }
}

static void survey(chooser *c) {
    for (int i = 0; i < c->plan->main.step_count; i++)
        if (pl_itinerary_takes(c->itinerary, i)) note_reads(c, i);
    /* First the changes from each position to the next, and then their running sums. */
    for (int slot = 0; slot < c->plan->slot_count; slot++) {
        const pl_value_estimate *value = &c->estimate->values[slot];
        const value_facts *facts = &c->values[slot];
        if (facts->is_saved) c->steps[value->maker + 1].saved_before += value->bytes;
        if (facts->last_early_read == 0) continue;
        c->steps[value->maker + 1].passing += value->bytes;
        c->steps[facts->last_early_read + 1].passing -= value->bytes;
    }
    for (int i = 1; i <= c->turn; i++) {
        c->steps[i].saved_before += c->steps[i - 1].saved_before;
        c->steps[i].passing += c->steps[i - 1].passing;
    }
}

/* One policy */

/* Segments save about equal amounts. Each cut is at the narrowest place within a third of a segment
 * of where that would put it. */
static void cut_segments(chooser *c, int count) {
    double share = c->steps[c->turn].saved_before / count;
    for (int segment = 1, start = 0, at = 0; segment <= count; segment++) {
        while (at < c->turn && c->steps[at].saved_before < (segment - 1.0 / 3) * share)
            at++;
        int end = segment == count ? c->turn : at;
        for (; at < c->turn && c->steps[at].saved_before <= (segment + 1.0 / 3) * share; at++)
            if (segment < count && c->steps[at].passing < c->steps[end].passing) end = at;
        for (; start < end; start++)
            c->steps[start].segment_end = end;
    }
}

static double price_at(const chooser *c, const policy *p, int position) {
    return prices[p->level - ((int64_t)position * HORIZONS >= (int64_t)c->turn * p->horizon)];
}

static bool can_repeat(const chooser *c, int position) {
    const pl_step *step = &c->plan->main.steps[position];
    const pl_node *node = step->node;
    if (node->op->flags & (PL_OP_RANDOM | PL_OP_MAKES_OUTPUTS) || node->op == pl_user_op_of(node))
        return false;
    for (int i = 0; i < node->output_count; i++) {
        if (node->op->continues && node->op->continues(node, i).use == PL_CACHE_EVICTS)
            return false;
        const value_facts *output = &c->values[pl_step_outputs(c->plan, step)[i].slot];
        if (output->last_early_read >= c->steps[position].segment_end) return false;
    }
    return true;
}

/* A saved value will be there in any case. Any other has to be kept or made again. */
static double cost_of_redoing(const chooser *c, int position, double price) {
    const pl_step *step = &c->plan->main.steps[position];
    double cost = c->estimate->costs[position];
    for (int i = 0; i < step->node->input_count; i++) {
        int base = early_base(c, step, i);
        if (base == PL_NO_SLOT || c->values[base].is_saved) continue;
        const pl_value_estimate *input = &c->estimate->values[base];
        cost += fmin(price * input->bytes, c->steps[input->maker].redo);
    }
    return cost;
}

/* A view is always made again, since it would keep its base's memory. */
static bool is_worth_repeating(const chooser *c, int position, double price) {
    const pl_step *step = &c->plan->main.steps[position];
    double spared = 0;
    for (int i = 0; i < step->node->output_count; i++) {
        int slot = pl_step_outputs(c->plan, step)[i].slot;
        const pl_value_estimate *value = &c->estimate->values[slot];
        if (value->base != slot) return true;
        if (c->values[slot].is_needed && value->model_output == PL_NO_OUTPUT)
            spared += value->bytes;
    }
    return price * spared > c->steps[position].redo;
}

static void need_inputs(chooser *c, int position) {
    const pl_step *step = &c->plan->main.steps[position];
    if (c->estimate->values[pl_step_outputs(c->plan, step)[0].slot].base !=
        pl_step_outputs(c->plan, step)[0].slot)
        return; /* Whatever needs a view has marked its base. */
    for (int i = 0; i < step->node->input_count; i++) {
        int base = early_base(c, step, i);
        if (base != PL_NO_SLOT) c->values[base].is_needed = true;
    }
}

static policy try_policy(chooser *c, int level, int segments, int horizon) {
    policy p = {level, segments, horizon};
    cut_segments(c, segments);
    for (int i = 0; i < c->turn; i++)
        c->steps[i].redo = can_repeat(c, i) ? cost_of_redoing(c, i, price_at(c, &p, i)) : INFINITY;
    for (int slot = 0; slot < c->plan->slot_count; slot++)
        c->values[slot].is_needed = c->values[slot].is_saved;
    for (int i = c->turn - 1; i >= 0; i--)
        if ((c->repeats[i] = is_worth_repeating(c, i, price_at(c, &p, i)))) need_inputs(c, i);
    p.expense = pl_itinerary_lay_out(c->itinerary, c->turn, c->repeats);
    return p;
}

/* The search */

/* About the square root of the steps is the most segments that can help. */
static policy leanest_at(chooser *c, int level) {
    policy best = try_policy(c, level, 1, HORIZONS);
    for (int segments = 2; segments * segments <= 2 * c->turn; segments *= 2) {
        policy p = try_policy(c, level, segments, HORIZONS);
        if (p.expense.peak < best.expense.peak) best = p;
    }
    return best;
}

static policy farthest_within_cost(chooser *c, policy dear, double cost) {
    policy cheap = try_policy(c, dear.level, dear.segments, 0);
    while (dear.horizon - cheap.horizon > 1) {
        policy p = try_policy(c, dear.level, dear.segments, (cheap.horizon + dear.horizon) / 2);
        *(p.expense.cost <= cost ? &cheap : &dear) = p;
    }
    return cheap;
}

static policy nearest_within_peak(chooser *c, policy lean, double peak) {
    for (int too_near = 0; lean.horizon - too_near > 1;) {
        policy p = try_policy(c, lean.level, lean.segments, (too_near + lean.horizon) / 2);
        if (p.expense.peak <= peak)
            lean = p;
        else
            too_near = p.horizon;
    }
    return lean;
}

static void search(chooser *c, pl_expense plain, pl_memory_goal goal) {
    const double not_worth_a_repeat = 1.01;
    double most_cost = plain.cost * (1 + goal.extra_cost);
    policy best = {.expense = plain};
    bool is_too_dear = false;
    for (int level = 1; level < PL_COUNT(prices) && best.expense.peak > goal.peak && !is_too_dear;
         level++) {
        policy p = leanest_at(c, level);
        is_too_dear = p.expense.cost > most_cost;
        if (is_too_dear) p = farthest_within_cost(c, p, most_cost);
        if (p.expense.cost <= most_cost && p.expense.peak < best.expense.peak) best = p;
    }
    if (best.expense.peak >= plain.peak * (1 - goal.least_gain)) {
        pl_itinerary_lay_out(c->itinerary, 0, NULL);
        return;
    }
    bool meets_goal = best.expense.peak <= goal.peak;
    best = nearest_within_peak(c, best,
                               meets_goal ? goal.peak : best.expense.peak * not_worth_a_repeat);
    try_policy(c, best.level, best.segments, best.horizon);
}

plait_status pl_choose_repeats(pl_env *env, pl_itinerary *itinerary, pl_memory_goal goal) {
    pl_expense plain = pl_itinerary_lay_out(itinerary, 0, NULL);
    if (plain.peak <= goal.peak) return PLAIT_OK;
    const pl_plan *plan = itinerary->estimate->plan;
    chooser c = {itinerary, itinerary->estimate, plan, itinerary->fullest};
    c.values = pl_alloc_zeroed(env, (size_t)plan->slot_count, sizeof *c.values);
    c.steps = pl_alloc_zeroed(env, (size_t)c.turn + 1, sizeof *c.steps);
    c.repeats = pl_alloc(env, (size_t)c.turn, sizeof *c.repeats);
    if (!pl_failed(env)) {
        survey(&c);
        search(&c, plain, goal);
    }
    pl_free(c.values);
    pl_free(c.steps);
    pl_free(c.repeats);
    return pl_status(env);
}
