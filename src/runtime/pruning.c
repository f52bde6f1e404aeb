/* Liveness analysis over the slots, from the last step to the first. */
#include "runtime/pruning.h"

#include "base/memory.h"

#include <string.h>

plait_status pl_pruning_init(pl_env *env, pl_pruning *pruning, const pl_plan *plan) {
    size_t output_count = (size_t)pl_graph_output_count(plan->main.graph);
    *pruning = (pl_pruning){plan, pl_alloc_zeroed(env, output_count, sizeof(bool)),
                            pl_alloc(env, (size_t)plan->main.step_count, sizeof(bool)),
                            pl_alloc(env, (size_t)plan->slot_count, sizeof(bool))};
    return pl_status(env);
}

void pl_pruning_free(pl_pruning *pruning) {
    pl_free(pruning->skipped);
    pl_free(pruning->needed);
    pl_free(pruning->live);
}

static void mark_live(bool *live, int slot) {
    if (slot != PL_NO_SLOT) live[slot] = true;
}

/* Takes `live` from after the step to before it, and tells whether the step is needed. */
static bool step_back(const pl_plan *plan, const pl_step *step, bool *live) {
    const pl_operand_place *outputs = pl_step_outputs(plan, step);
    bool is_needed = false;
    for (int i = 0; i < step->node->output_count; i++) {
        is_needed |= live[outputs[i].slot];
        live[outputs[i].slot] = false;
    }
    if (!is_needed) return false;
    for (int i = 0; i < pl_step_read_count(step); i++)
        mark_live(live, pl_step_read(plan, step, i));
    return true;
}

static void find_needed(pl_pruning *pruning) {
    const pl_plan *plan = pruning->plan;
    memset(pruning->live, 0, (size_t)plan->slot_count * sizeof(bool));
    pruning->skips_any = false;
    for (int i = 0; i < pl_graph_output_count(plan->main.graph); i++) {
        pruning->skips_any |= pruning->skipped[i];
        if (!pruning->skipped[i]) mark_live(pruning->live, plan->main.outputs[i].slot);
    }
    for (int i = plan->main.step_count - 1; i >= 0; i--)
        pruning->needed[i] = step_back(plan, &plan->main.steps[i], pruning->live);
}

const bool *pl_needed_steps(pl_pruning *pruning, const plait_output *outputs) {
    if (!outputs) return NULL;
    bool has_changed = false;
    for (int i = 0; i < pl_graph_output_count(pruning->plan->main.graph); i++) {
        bool is_skipped = outputs[i].mode == PLAIT_OUTPUT_SKIP;
        has_changed |= pruning->skipped[i] != is_skipped;
        pruning->skipped[i] = is_skipped;
    }
    if (has_changed) find_needed(pruning);
    return pruning->skips_any ? pruning->needed : NULL;
}
