#include "shape/caveat.h"

#include "shape/prove.h"
#include "shape/prover.h"

/* Nobody reads more, and each is compared with all before it. */
enum { MOST_CAVEATS = 32 };

static bool is_noted(const pl_symbols *symbols, const pl_caveat *caveat) {
    for (int i = 0; i < symbols->caveat_count; i++) {
        const pl_caveat *old = &symbols->caveats[i];
        if (pl_dim_same(old->index, caveat->index) && pl_dim_same(old->size, caveat->size) &&
            pl_dim_same(old->predicate, caveat->predicate))
            return true;
    }
    return false;
}

/* At least 1 where the sizes choose every open scope that they have a say in. */
static pl_dim within_scopes(pl_algebra *algebra) {
    pl_dim predicate = pl_dim_of(1);
    for (int i = 0; i < algebra->symbols->scope_count; i++) {
        pl_dim chosen = algebra->symbols->scopes[i].predicate;
        if (chosen.expr && pl_dim_is_static(chosen))
            predicate =
                predicate.expr ? pl_raw_atom(algebra, PL_EXPR_MIN, predicate, chosen) : chosen;
    }
    return predicate;
}

void pl_note_index(pl_algebra *algebra, pl_dim index, pl_dim size) {
    pl_symbols *symbols = algebra->symbols;
    if (symbols->caveat_count == MOST_CAVEATS || (!index.expr && size.expr) ||
        pl_prove_lt(algebra, index, size))
        return;
    pl_caveat caveat = {symbols->blamed, index, size, within_scopes(algebra)};
    if (pl_dim_is_static(index) && pl_dim_is_static(size) && pl_dim_is_static(caveat.predicate) &&
        !is_noted(symbols, &caveat) &&
        pl_arena_grow(algebra->env, &symbols->arena, &symbols->caveats,
                      (size_t)symbols->caveat_count, sizeof caveat) == PLAIT_OK)
        symbols->caveats[symbols->caveat_count++] = caveat;
}

int pl_caveat_count(const pl_symbols *symbols) {
    return symbols->caveat_count;
}

const pl_caveat *pl_caveat_at(const pl_symbols *symbols, int index) {
    return &symbols->caveats[index];
}
