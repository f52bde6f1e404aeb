/* Extents: sizes that remember how their axes were merged and joined. */
#include "base/memory.h"
#include "passes/fix/extents/extents.h"
#include "shape/prove.h"
#include "shape/symbols.h"

static const pl_axis_extent PLACEHOLDER = {.size = {1}, .frozen = 1, .weight = 1};

static void *allocate(pl_stretcher *s, size_t count, size_t size) {
    return pl_failed(s->f.env) ? NULL : pl_arena_alloc(s->f.env, &s->f.model->arena, count, size);
}

pl_facts *pl_facts_of(pl_stretcher *s, const pl_edge *edge) {
    size_t id = (size_t)edge->id;
    if (pl_failed(s->f.env) ||
        pl_reserve(s->f.env, &s->facts, &s->facts_capacity, id + 1, sizeof(pl_facts *)))
        return &s->no_facts;
    if (!s->facts[id]) s->facts[id] = allocate(s, 1, sizeof(pl_facts));
    if (!s->facts[id]) return &s->no_facts;
    s->facts[id]->is_constant |= pl_constant(edge) != NULL;
    return s->facts[id];
}

/* Sizes */

int64_t pl_frozen_value(const pl_stretcher *s, pl_dim size) {
    int64_t value;
    return pl_dim_is_static(size) && pl_dim_evaluate(size, s->result->frozen_at, &value) ? value
                                                                                         : -1;
}

uint32_t pl_dependence(const pl_stretcher *s, pl_dim size) {
    if (pl_dim_is_concrete(size) || !pl_dim_is_static(size)) return 0;
    int64_t *at = s->result->frozen_at, frozen = pl_frozen_value(s, size);
    uint32_t depends = 0;
    for (int i = 0; i < s->result->freed_count; i++) {
        int64_t kept = at[i], far[] = {1, 8 * kept + 1031};
        for (int k = 0; k < PL_COUNT(far); k++) {
            at[i] = far[k];
            if (pl_frozen_value(s, size) != frozen) depends |= 1u << i;
        }
        at[i] = kept;
    }
    return depends;
}

uint32_t pl_edge_dependence(const pl_stretcher *s, const pl_edge *edge) {
    uint32_t depends = 0;
    for (int axis = 0; edge && pl_type_is_ranked(&edge->type) && axis < edge->type.rank; axis++)
        depends |= pl_dependence(s, edge->type.dims[axis]);
    return depends;
}

bool pl_same_at_any_size(pl_stretcher *s, pl_dim a, pl_dim b) {
    return pl_dim_same(a, b) ||
           (pl_frozen_value(s, a) == pl_frozen_value(s, b) && pl_prove_eq(&s->f.algebra, a, b));
}

void pl_keep_steady(pl_stretcher *s, pl_dim size) {
    pl_stretch *result = s->result;
    if (pl_dim_is(size, 0) || !pl_dim_is_static(size) ||
        pl_arena_grow(s->f.env, &s->f.model->arena, &result->steady, (size_t)result->steady_count,
                      sizeof size))
        return;
    result->steady[result->steady_count++] = size;
}

/* Making extents */

static pl_axis_extent *create(pl_stretcher *s, pl_extent_kind kind, pl_dim size) {
    pl_axis_extent *e = allocate(s, 1, sizeof *e);
    if (e)
        *e = (pl_axis_extent){kind, size, pl_frozen_value(s, size), pl_dependence(s, size),
                              .weight = 1};
    return e;
}

const pl_axis_extent *pl_rigid(pl_stretcher *s, int64_t size) {
    const pl_axis_extent *e = create(s, PL_EXTENT_ATOM, pl_dim_of(size));
    return e ? e : &PLACEHOLDER;
}

const pl_axis_extent *pl_doubtful(pl_stretcher *s, int64_t size) {
    pl_axis_extent *e = create(s, PL_EXTENT_ATOM, pl_dim_of(size));
    if (!e || !(e->doubt = allocate(s, 1, sizeof *e->doubt))) return &PLACEHOLDER;
    e->doubt->node = s->f.at;
    return e;
}

/* The atom for a formula is read from the first value in scope that had it. */
static const pl_axis_extent *atom_of(pl_stretcher *s, pl_edge *edge, int axis) {
    pl_dim size = edge->type.dims[axis];
    pl_axis_extent *e = pl_map_find(&s->atoms, &size, sizeof size);
    if (e && pl_graph_contains(e->source->graph, edge->graph)) return e;
    if (!(e = create(s, PL_EXTENT_ATOM, size))) return &PLACEHOLDER;
    e->source = edge;
    e->axis = axis;
    pl_map_store(s->f.env, &s->atoms, &e->size, sizeof e->size, e);
    return e;
}

const pl_axis_extent *pl_extent_at(pl_stretcher *s, pl_edge *edge, int axis) {
    if (pl_failed(s->f.env)) return &PLACEHOLDER;
    const pl_axis_extent **slot = &pl_facts_of(s, edge)->extents[axis];
    pl_dim size = edge->type.dims[axis];
    if (!*slot && pl_dim_is_concrete(size)) return pl_rigid(s, size.n);
    if (!*slot || (*slot)->weight > PL_MOST_PARTS) *slot = atom_of(s, edge, axis);
    return *slot;
}

static bool is_neutral(pl_extent_kind kind, const pl_axis_extent *e) {
    return kind != PL_EXTENT_QUOTIENT && pl_dim_is(e->size, kind == PL_EXTENT_PRODUCT);
}

static pl_dim apply(pl_algebra *algebra, pl_extent_kind kind, pl_dim a, pl_dim b) {
    if (kind == PL_EXTENT_SUM) return pl_dim_add(algebra, a, b);
    return kind == PL_EXTENT_PRODUCT ? pl_dim_mul(algebra, a, b) : pl_dim_floor_div(algebra, a, b);
}

const pl_axis_extent *pl_compose(pl_stretcher *s, pl_extent_kind kind,
                                 const pl_axis_extent *const *parts, int count) {
    const pl_axis_extent **kept = allocate(s, (size_t)count + 1, sizeof(const pl_axis_extent *));
    if (!kept) return &PLACEHOLDER;
    int kept_count = 0, weight = 1;
    bool is_plain = true;
    pl_dim size = pl_dim_of(kind == PL_EXTENT_PRODUCT);
    for (int i = 0; i < count; i++) {
        if (is_neutral(kind, parts[i])) continue;
        size = kept_count ? apply(&s->f.algebra, kind, size, parts[i]->size) : parts[i]->size;
        weight += parts[i]->weight;
        is_plain &= pl_dim_is_concrete(parts[i]->size) && !pl_open_doubt(parts[i]);
        kept[kept_count++] = parts[i];
    }
    if (kept_count == 1) return kept[0];
    if (is_plain) return pl_rigid(s, size.n);
    pl_axis_extent *e = create(s, kind, size);
    if (!e) return &PLACEHOLDER;
    e->parts = kept;
    e->count = kept_count;
    e->weight = weight;
    return e;
}

const pl_axis_extent *pl_combine(pl_stretcher *s, pl_extent_kind kind, const pl_axis_extent *a,
                                 int64_t b) {
    return pl_compose(s, kind, (const pl_axis_extent *[]){a, pl_rigid(s, b)}, 2);
}

/* Parts of extents */

static const pl_axis_extent *between_terms(pl_stretcher *s, const pl_axis_extent *sum, int64_t from,
                                           int64_t to) {
    const pl_axis_extent *parts[PL_MOST_PARTS];
    int count = 0;
    int64_t at = 0;
    for (int i = 0; i < sum->count && count < PL_MOST_PARTS; at += sum->parts[i++]->frozen) {
        int64_t first = pl_max(from - at, 0), last = pl_min(to - at, sum->parts[i]->frozen);
        if (first < last && !(parts[count++] = pl_extent_between(s, sum->parts[i], first, last)))
            return NULL;
    }
    return pl_compose(s, PL_EXTENT_SUM, parts, count);
}

const pl_axis_extent *pl_extent_between(pl_stretcher *s, const pl_axis_extent *e, int64_t from,
                                        int64_t to) {
    if (from == 0 && to == e->frozen) return e;
    if (from == to || pl_dim_is_concrete(e->size)) return pl_rigid(s, to - from);
    if (e->kind == PL_EXTENT_SUM && e->frozen > 0) return between_terms(s, e, from, to);
    if (e->kind != PL_EXTENT_PRODUCT || !pl_dim_is_concrete(e->parts[0]->size)) return NULL;
    const pl_axis_extent *block = pl_compose(s, PL_EXTENT_PRODUCT, e->parts + 1, e->count - 1);
    if (block->frozen <= 0 || from % block->frozen || to % block->frozen) return NULL;
    const pl_axis_extent *parts[] = {pl_rigid(s, (to - from) / block->frozen), block};
    return pl_compose(s, PL_EXTENT_PRODUCT, parts, 2);
}

pl_doubt *pl_open_doubt(const pl_axis_extent *e) {
    pl_doubt *found = e->doubt && !e->doubt->is_settled ? e->doubt : NULL;
    for (int i = 0; i < e->count && !found; i++)
        found = pl_open_doubt(e->parts[i]);
    return found;
}

void pl_settle_doubts(const pl_axis_extent *e) {
    if (e->doubt) e->doubt->is_settled = true;
    for (int i = 0; i < e->count; i++)
        pl_settle_doubts(e->parts[i]);
}

/* The free sizes so far */

void pl_note_size(pl_stretcher *s, const pl_axis_extent *e) {
    if (!e->depends || s->known_count == PL_MOST_KNOWN || s->f.at->graph->owner) return;
    for (int i = 0; i < s->known_count; i++)
        if (pl_dim_same(s->known[i]->size, e->size)) return;
    s->known[s->known_count++] = e;
}

const pl_axis_extent *pl_known_size(const pl_stretcher *s, int64_t frozen, uint32_t depends) {
    for (int i = 0; i < s->known_count; i++)
        if (s->known[i]->frozen == frozen && (!depends || s->known[i]->depends == depends))
            return s->known[i];
    return NULL;
}

/* For the trial */

static int64_t size_at(const pl_axis_extent *e, const int64_t *at) {
    int64_t size;
    return pl_dim_evaluate(e->size, at, &size) ? size : 0;
}

int64_t pl_matching_position(const pl_axis_extent *e, int64_t position, const int64_t *small,
                             const int64_t *large) {
    int64_t found = 0, stride = 1;
    if (!e) return position;
    for (int i = 0; e->kind == PL_EXTENT_SUM && i < e->count; i++) {
        if (position < size_at(e->parts[i], small))
            return found + pl_matching_position(e->parts[i], position, small, large);
        position -= size_at(e->parts[i], small);
        found += size_at(e->parts[i], large);
    }
    if (e->kind != PL_EXTENT_PRODUCT) return found + position;
    for (int i = e->count - 1; i >= 0; i--) {
        int64_t size = pl_max(size_at(e->parts[i], small), 1);
        found += stride * pl_matching_position(e->parts[i], position % size, small, large);
        position /= size;
        stride *= size_at(e->parts[i], large);
    }
    return found;
}
