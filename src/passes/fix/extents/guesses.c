/* Code that did nothing at the frozen size may have left no trace, and the repair is then a guess
 * at the sizes where it would have acted. If the graph points to such code, a guard makes those
 * sizes fail. If ordinary models look just the same, a warning names them. */
#include "base/memory.h"
#include "passes/fix/extents/extents.h"
#include "shape/prove.h"
#include "shape/symbols.h"

/* Guards */

/* A Reshape that changes nothing, and fails unless the axis has the allowed size. */
static pl_edge *spell_guard(pl_stretcher *s, pl_edge *x, int axis, const pl_axis_extent *allowed) {
    const pl_axis_extent *extents[PLAIT_MAX_RANK], *sizes[PLAIT_MAX_RANK];
    for (int i = 0; i < x->type.rank; i++) {
        extents[i] = pl_extent_at(s, x, i);
        sizes[i] = i == axis ? allowed : pl_rigid(s, 0);
    }
    pl_edge *guarded = pl_spell2(s, "Reshape", x, pl_spell_list(s, NULL, sizes, x->type.rank));
    if (!pl_failed(s->f.env)) pl_retype(s, guarded->producer, extents);
    return guarded;
}

void pl_guard_input(pl_stretcher *s, pl_node *node, int axis, const pl_axis_extent *allowed) {
    if (pl_same_at_any_size(s, pl_input(node, 0)->type.dims[axis], allowed->size)) return;
    pl_node *resume = s->f.at;
    s->f.at = node;
    pl_edge *guarded = spell_guard(s, pl_input(node, 0), axis, allowed);
    if (!pl_failed(s->f.env)) pl_node_set_input(s->f.env, node, 0, guarded);
    s->f.at = resume;
}

void pl_guard_output(pl_stretcher *s, pl_node *node, int axis, const pl_axis_extent *allowed) {
    pl_edge *y = node->outputs[0];
    if (pl_same_at_any_size(s, y->type.dims[axis], allowed->size)) return;
    pl_node *resume = s->f.at;
    s->f.at = node->next ? node->next : node->graph->results;
    pl_edge *guarded = spell_guard(s, y, axis, allowed);
    s->f.at = resume;
    if (pl_failed(s->f.env)) return;
    pl_edge_replace(y, guarded);
    pl_node_set_input(s->f.env, guarded->producer, 0, y);
}

/* Warnings */

struct pl_guess {
    pl_guess_kind kind;
    const pl_node *node;
    pl_dim size, safe;
};

void pl_note_guess(pl_stretcher *s, pl_guess_kind kind, pl_dim size, pl_dim safe) {
    /* Each layer of a deep model repeats the same few. */
    for (int i = 0; i < s->guess_count; i++)
        if (s->guesses[i].kind == kind && pl_dim_same(s->guesses[i].size, size) &&
            pl_dim_same(s->guesses[i].safe, safe))
            return;
    if (!pl_failed(s->f.env) && !pl_arena_grow(s->f.env, &s->f.model->arena, &s->guesses,
                                               (size_t)s->guess_count, sizeof *s->guesses))
        s->guesses[s->guess_count++] = (pl_guess){kind, s->f.at, size, safe};
}

void pl_drop_guess(pl_stretcher *s, pl_dim size, pl_dim safe) {
    for (int i = 0; i < s->guess_count; i++)
        if (pl_dim_same(s->guesses[i].size, size) &&
            pl_same_at_any_size(s, s->guesses[i].safe, safe))
            s->guesses[i].size = s->guesses[i].safe;
}

/* Whether the conditions let some size through at which the guess matters. */
static bool matters(pl_stretcher *s, const pl_guess *guess, int64_t *room) {
    pl_algebra *algebra = &s->f.algebra;
    pl_dim excess = pl_dim_sub(algebra, guess->size, guess->safe), one = pl_dim_of(1);
    pl_dim gap = pl_dim_max(algebra, excess, pl_dim_affine(algebra, excess, -1, 0));
    pl_dim is_safe = pl_dim_sub(algebra, one, pl_dim_min(algebra, gap, one));
    pl_size_search search = {algebra->symbols, s->result->frozen_at, 1, &is_safe};
    uint32_t depends = pl_dependence(s, guess->size);
    for (int i = 0; i < s->result->freed_count; i++)
        if (depends >> i & 1 && pl_find_other_size(&search, i, 1, room)) return true;
    return false;
}

/* Demands that no guess of a kind matters. Returns the first node at which one did, or NULL. */
static const pl_node *require_certainty(pl_stretcher *s, pl_guess_kind kind, int64_t *room) {
    const pl_node *first = NULL;
    for (int i = 0; i < s->guess_count && !pl_poll(s->f.env); i++) {
        const pl_guess *guess = &s->guesses[i];
        if (guess->kind != kind || !matters(s, guess, room)) continue;
        (kind == PL_GUESS_NO_WINDOW ? pl_require_le : pl_require_eq)(&s->f.algebra, guess->size,
                                                                     guess->safe);
        if (!first) first = guess->node;
    }
    return first;
}

static void print_conditions(pl_stretcher *s, int first, pl_text *text) {
    const pl_symbols *symbols = s->f.model->symbols;
    pl_conditions_untangle(&s->f.algebra, first);
    for (int i = first; i < pl_condition_count(symbols); i++) {
        if (pl_condition_is_superseded(symbols, i)) continue;
        if (text->size) pl_text_printf(text, " and ");
        pl_condition_print(text, symbols, i);
    }
}

void pl_warn_of_guesses(pl_stretcher *s) {
    static const char *const doubts[] = {
        [PL_GUESS_DROPS_REST] = "drops the rest of its input beyond whole strides, which the "
                                "exported program may have padded",
        [PL_GUESS_NO_CROP] = "brings back an earlier size but for rounding, which the exported "
                             "program may have padded or cropped away",
        [PL_GUESS_SCALE] = "scales a size that was rounded, where the exported program may have "
                           "scaled the one before the rounding",
        [PL_GUESS_NO_WINDOW] = "takes a mask that shows no sliding window, though the exported "
                               "program may have had one as long as the frozen sequence",
        [PL_GUESS_PLAIN_POOL] = "gives so few bins that it may have been an adaptive pool"};
    pl_env *env = s->f.env;
    int first = pl_condition_count(s->f.model->symbols);
    int64_t *room = pl_alloc(env, (size_t)s->result->size_count, sizeof *room);
    for (int kind = 0; kind < PL_COUNT(doubts) && !pl_failed(env); kind++) {
        pl_text conditions = {.env = env};
        const pl_node *node = require_certainty(s, (pl_guess_kind)kind, room);
        if (node) print_conditions(s, first, &conditions);
        if (conditions.data)
            pl_model_warn(env, s->f.model, "%s %s; the repair is a guess unless %s",
                          pl_node_label(node).text, doubts[kind], conditions.data);
        pl_free(conditions.data);
        pl_conditions_rewind(s->f.model->symbols, first);
    }
    pl_free(room);
}
