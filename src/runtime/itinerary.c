/* The steps are put in order, the handovers are placed among them, and one walk from the last step
 * to the first finds where each value dies and how much is live. */
#include "runtime/itinerary.h"

#include "base/memory.h"

#include <limits.h>
#include <string.h>

/* An output's fate is one of these, or the input that the receiver may change on taking it. */
enum { KEPT = -1, SKIPPED = -2, UNDECIDED = -3 };
enum { NO_RECEIVER = -1 };

typedef struct pl_slot_state {
    int made_at;    /* The last step of the itinerary that writes it. */
    int read_until; /* The last that may read its memory, through any value; INT_MAX for ever. */
    int holders;    /* The live values that lie in its memory. */
    bool is_live;
} slot_state;

static const pl_plan *plan_of(const pl_itinerary *it) {
    return it->estimate->plan;
}

static int output_count_of(const pl_itinerary *it) {
    return pl_graph_output_count(it->block.graph);
}

plait_status pl_itinerary_init(pl_env *env, pl_itinerary *it, const pl_estimate *estimate) {
    const pl_plan *plan = estimate->plan;
    *it = (pl_itinerary){estimate, .block = plan->main};
    size_t steps = (size_t)plan->main.step_count, slots = (size_t)plan->slot_count;
    size_t outputs = (size_t)output_count_of(it);
    it->block.steps = pl_alloc(env, 2 * steps, sizeof(pl_step));
    it->positions = pl_alloc(env, 2 * steps, sizeof(int));
    it->releases = pl_alloc(env, 2 * slots, sizeof(int)); /* A value dies once for each making. */
    it->stack = pl_alloc(env, 2 * steps, sizeof(int));
    it->is_repeated = pl_alloc(env, steps, sizeof(bool));
    it->slots = pl_alloc(env, slots, sizeof(slot_state));
    it->next_handover = pl_alloc(env, outputs, sizeof(int));
    it->is_handed_over = pl_alloc(env, outputs, sizeof(bool));
    it->fates = pl_alloc(env, outputs, sizeof(int));
    for (size_t i = 0; it->fates && i < outputs; i++)
        it->fates[i] = UNDECIDED;
    return pl_status(env);
}

void pl_itinerary_free(pl_itinerary *it) {
    pl_free(it->block.steps);
    pl_free(it->positions);
    pl_free(it->releases);
    pl_free(it->stack);
    pl_free(it->is_repeated);
    pl_free(it->slots);
    pl_free(it->next_handover);
    pl_free(it->is_handed_over);
    pl_free(it->fates);
}

bool pl_itinerary_aim(pl_itinerary *it, const pl_request *request, const bool *needed) {
    const pl_receiver *receiver = request->receiver;
    int shown_count = receiver ? receiver->shown_count : NO_RECEIVER;
    bool is_new = shown_count != it->shown_count;
    for (int i = 0; i < output_count_of(it); i++) {
        bool is_skipped = request->outputs && request->outputs[i].mode == PLAIT_OUTPUT_SKIP;
        int fate = is_skipped ? SKIPPED : receiver ? receiver->changes[i] : KEPT;
        is_new |= fate != it->fates[i];
        it->fates[i] = fate;
    }
    it->shown_count = shown_count;
    it->needed = needed;
    return is_new;
}

/* Order */

static void append(pl_itinerary *it, int position) {
    const pl_step *step = &plan_of(it)->main.steps[position];
    int at = it->block.step_count++;
    it->block.steps[at] = *step;
    it->positions[at] = position;
    it->expense.cost += it->estimate->costs[position];
    for (int i = 0; i < step->node->output_count; i++)
        it->slots[pl_step_outputs(plan_of(it), step)[i].slot].made_at = at;
}

/* Appends the repeats that a step waits for, depth first, and then the step. The stack has pairs of
 * a position and the number of its reads that are settled. */
static void append_with_repeats(pl_itinerary *it, int position, int turn, const bool *repeats) {
    const pl_plan *plan = plan_of(it);
    int *top = it->stack;
    top[0] = position;
    top[1] = 0;
    for (;;) {
        const pl_step *step = &plan->main.steps[top[0]];
        if (top[1] == pl_step_read_count(step)) {
            append(it, top[0]);
            if (top == it->stack) return;
            top -= 2;
            continue;
        }
        int slot = pl_step_read(plan, step, top[1]++);
        int maker = slot == PL_NO_SLOT ? PL_NO_STEP : it->estimate->values[slot].maker;
        if (maker == PL_NO_STEP || maker >= turn || !repeats[maker] || it->is_repeated[maker])
            continue;
        it->is_repeated[maker] = true;
        top += 2;
        top[0] = maker;
        top[1] = 0;
    }
}

/* Handovers */

static void note_reads(pl_itinerary *it, int at) {
    const pl_plan *plan = plan_of(it);
    const pl_step *step = &it->block.steps[at];
    int through_outputs = at;
    for (int i = 0; i < step->node->output_count; i++) {
        const slot_state *output = &it->slots[pl_step_outputs(plan, step)[i].slot];
        through_outputs = (int)pl_max(through_outputs, output->read_until);
    }
    for (int i = 0; i < pl_step_read_count(step); i++) {
        bool is_shared = i < step->node->input_count ? step->shares_inputs : step->shares_captures;
        int slot = pl_step_read(plan, step, i), until = is_shared ? through_outputs : at;
        if (slot != PL_NO_SLOT && it->slots[slot].read_until < until)
            it->slots[slot].read_until = until;
    }
}

static int made_at(const pl_itinerary *it, int output) {
    int slot = it->block.outputs[output].slot;
    return slot == PL_NO_SLOT ? PL_NO_STEP : it->slots[slot].made_at;
}

static void place_handover(pl_itinerary *it, int output, int earliest) {
    int input = it->block.inputs[it->fates[output]].slot;
    int at = (int)pl_max(made_at(it, output), earliest);
    if (input != PL_NO_SLOT) at = (int)pl_max(at, it->slots[input].read_until);
    if (at == PL_NO_STEP || at == INT_MAX) return;
    it->is_handed_over[output] = true;
    it->next_handover[output] = it->block.steps[at].handover;
    it->block.steps[at].handover = output;
}

static void place_handovers(pl_itinerary *it) {
    for (int i = 0; i < output_count_of(it); i++)
        if (it->block.outputs[i].slot != PL_NO_SLOT)
            it->slots[it->block.outputs[i].slot].read_until = INT_MAX;
    for (int at = it->block.step_count - 1; at >= 0; at--)
        note_reads(it, at);
    int earliest = PL_NO_STEP;
    for (int i = 0; i < it->shown_count; i++)
        earliest = (int)pl_max(earliest, made_at(it, i));
    for (int i = output_count_of(it) - 1; i >= 0; i--)
        if (it->fates[i] >= 0) place_handover(it, i, earliest);
}

/* Lifetimes */

typedef struct walk {
    pl_itinerary *it;
    int *next_release;
    double live, most_between_steps;
} walk;

static bool is_result(const pl_itinerary *it, int output) {
    return output != PL_NO_OUTPUT && it->fates[output] != SKIPPED && !it->is_handed_over[output];
}

static double workspace_bytes(const pl_itinerary *it, int base) {
    const pl_value_estimate *value = &it->estimate->values[base];
    return is_result(it, value->model_output) ? 0 : value->bytes;
}

/* Going backwards, a value comes to life at its last use. Tells whether this is that. */
static bool revive(walk *w, int slot) {
    if (slot == PL_NO_SLOT || w->it->slots[slot].is_live) return false;
    int base = w->it->estimate->values[slot].base;
    w->it->slots[slot].is_live = true;
    if (w->it->slots[base].holders++ == 0) w->live += workspace_bytes(w->it, base);
    return true;
}

static void use(walk *w, int slot) {
    if (revive(w, slot)) *w->next_release++ = slot;
}

static void unmake(walk *w, int slot) {
    int base = w->it->estimate->values[slot].base;
    w->it->slots[slot].is_live = false;
    if (--w->it->slots[base].holders == 0) w->live -= workspace_bytes(w->it, base);
}

/* An input may be taken over only if the step has no other way to see it. */
static pl_inputs find_dying(const pl_itinerary *it, const pl_step *step) {
    pl_inputs dying = 0;
    for (int i = 0; i < step->node->input_count && i < 31; i++) {
        int slot = pl_step_read(plan_of(it), step, i), reads = 0;
        if (slot == PL_NO_SLOT || it->slots[slot].is_live) continue;
        for (int k = 0; k < pl_step_read_count(step); k++)
            reads += pl_step_read(plan_of(it), step, k) == slot;
        if (reads == 1) dying |= PL_INPUT(i);
    }
    return dying;
}

/* The bytes that a step spares by writing its first output over an input. */
static double bytes_overwritten(const pl_itinerary *it, const pl_step *step) {
    pl_inputs candidates = step->node->op->overwrites & step->dying;
    if (!candidates) return 0;
    double bytes = workspace_bytes(it, pl_step_outputs(plan_of(it), step)[0].slot);
    for (int i = 0; i < step->node->input_count && i < 31; i++) {
        if (!pl_inputs_have(candidates, i)) continue;
        const pl_value_estimate *input = &it->estimate->values[pl_step_read(plan_of(it), step, i)];
        if (!input->is_strided && it->slots[input->base].holders == 1 &&
            workspace_bytes(it, input->base) == bytes)
            return bytes;
    }
    return 0;
}

static bool makes_result(const pl_itinerary *it, int at) {
    const pl_step *step = &it->block.steps[at];
    for (int i = 0; step->model_outputs && i < step->node->output_count; i++)
        if (is_result(it, step->model_outputs[i]))
            return it->slots[pl_step_outputs(plan_of(it), step)[i].slot].made_at == at;
    return false;
}

static void step_back(walk *w, int at) {
    pl_itinerary *it = w->it;
    pl_step *step = &it->block.steps[at];
    const pl_operand_place *outputs = pl_step_outputs(plan_of(it), step);
    if (w->live >= w->most_between_steps) {
        w->most_between_steps = w->live;
        it->fullest = it->positions[at] + 1;
    }
    step->releases = w->next_release;
    for (int output = step->handover; output != PL_NO_OUTPUT; output = it->next_handover[output])
        use(w, it->block.outputs[output].slot);
    for (int i = 0; i < step->node->output_count; i++)
        use(w, outputs[i].slot);
    step->dying = find_dying(it, step);
    for (int i = 0; i < pl_step_read_count(step); i++)
        use(w, pl_step_read(plan_of(it), step, i));
    step->release_count = (int)(w->next_release - step->releases);
    if (!makes_result(it, at)) step->model_outputs = NULL;
    double during =
        w->live - bytes_overwritten(it, step) + it->estimate->scratch[it->positions[at]];
    if (during > it->expense.peak) it->expense.peak = during;
    for (int i = 0; i < step->node->output_count; i++)
        unmake(w, outputs[i].slot);
}

static void find_lifetimes(pl_itinerary *it) {
    walk w = {it, it->releases};
    for (int i = 0; i < output_count_of(it); i++) {
        if (!is_result(it, i)) continue;
        revive(&w, it->block.outputs[i].slot);
        it->expense.results += pl_estimate_bytes(it->estimate, pl_graph_output(it->block.graph, i));
    }
    it->fullest = 0;
    for (int at = it->block.step_count - 1; at >= 0; at--)
        step_back(&w, at);
}

pl_expense pl_itinerary_lay_out(pl_itinerary *it, int turn, const bool *repeats) {
    const pl_plan *plan = plan_of(it);
    it->block.step_count = 0;
    it->expense = (pl_expense){0};
    memset(it->is_repeated, 0, (size_t)turn * sizeof(bool));
    memset(it->is_handed_over, 0, (size_t)output_count_of(it) * sizeof(bool));
    for (int slot = 0; slot < plan->slot_count; slot++)
        it->slots[slot] = (slot_state){PL_NO_STEP, PL_NO_STEP};
    for (int i = 0; i < plan->main.step_count; i++)
        if (pl_itinerary_takes(it, i)) append_with_repeats(it, i, i < turn ? 0 : turn, repeats);
    if (it->shown_count != NO_RECEIVER) place_handovers(it);
    find_lifetimes(it);
    return it->expense;
}
