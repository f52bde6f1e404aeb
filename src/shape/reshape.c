/* Each dialect reads its target into a list of sizes with at most one left open. What remains, to
 * infer that one and to keep the element count, is the same for all. */
#include "shape/reshape.h"

#include "shape/prove.h"
#include "shape/prover.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

typedef struct resolver {
    pl_algebra *algebra;
    pl_dialect dialect;
    const pl_dim *dims, *target;
    int rank, target_count;
    int entry; /* The index of the entry of `target` that is being read. */
    const pl_dim *given_dims, *given_target; /* As the caller has them, which may be backwards. */

    pl_dim out[PLAIT_MAX_RANK];
    pl_size_recipe *recipes; /* NULL unless they are wanted. */
    int out_rank;
    int open, open_entry; /* The output axis to infer, or -1, and the entry that asked for it. */
    int kept; /* Leading axes that are the same on both sides, and so are not counted. */
} resolver;

const char *pl_dialect_name(pl_dialect dialect) {
    static const char *const names[] = {"onnx",  "onnx",  "torch", "keras",
                                        "mxnet", "singa", "mxnet"};
    return names[dialect];
}

bool pl_dialect_find(const char *name, pl_dialect *out_dialect) {
    for (*out_dialect = PL_DIALECT_ONNX; *out_dialect < PL_DIALECT_SINGA; ++*out_dialect)
        if (strcmp(name, pl_dialect_name(*out_dialect)) == 0) return true;
    return strcmp(name, pl_dialect_name(*out_dialect)) == 0;
}

static bool is_reversed(const resolver *r) {
    return r->dialect == PL_DIALECT_MXNET_REVERSE;
}

/* The caller's position for position `index` of `count`. */
static int as_given(const resolver *r, int index, int count) {
    return is_reversed(r) && index >= 0 ? count - 1 - index : index;
}

static bool PL_PRINTF(2, 3) refuse(resolver *r, const char *format, ...) {
    char why[sizeof(pl_label) * 2];
    va_list args;
    va_start(args, format);
    vsnprintf(why, sizeof why, format, args);
    va_end(args);
    pl_label place = {0};
    if (r->entry < r->target_count)
        pl_label_printf(&place, "entry %d (%s) ", as_given(r, r->entry, r->target_count),
                        pl_dim_label(r->target[r->entry]).text);
    pl_fail(r->algebra->env, PLAIT_INVALID_DATA,
            "cannot reshape %s to %s in the %s dialect%s: %s%s",
            pl_dims_label(r->given_dims, r->rank).text,
            pl_dims_label(r->given_target, r->target_count).text, pl_dialect_name(r->dialect),
            is_reversed(r) ? ", in reverse" : "", place.text, why);
    return false;
}

static bool append_made(resolver *r, pl_dim size, pl_size_recipe recipe) {
    if (r->out_rank == PLAIT_MAX_RANK) return refuse(r, "makes more than %d axes", PLAIT_MAX_RANK);
    if (r->recipes) r->recipes[r->out_rank] = recipe;
    r->out[r->out_rank++] = size;
    return true;
}

/* Appends the size that the entry being read stands for. */
static bool append(resolver *r, pl_dim size) {
    return append_made(r, size,
                       (pl_size_recipe){false, r->entry, r->entry + 1, r->entry + 1, -1, -1});
}

static bool append_axes(resolver *r, int begin, int end) {
    pl_dim size =
        end == begin + 1 ? r->dims[begin] : pl_dim_product(r->algebra, r->dims, begin, end);
    return append_made(r, size, (pl_size_recipe){false, -1, begin, end, -1, -1});
}

static bool append_open(resolver *r) {
    if (r->open >= 0) return refuse(r, "is a second size to infer");
    r->open = r->out_rank;
    r->open_entry = r->entry;
    return append_made(r, pl_dim_of(1), (pl_size_recipe){true, -1, 0, 0, -1, -1});
}

static bool has_axis(resolver *r, int axis) {
    return axis < r->rank ||
           refuse(r, "needs axis %d, which the input lacks", is_reversed(r) ? -1 - axis : axis);
}

/* Whether an entry that is no number may be taken for a plain size. One that depends on data may
 * turn out to be any of the dialect's codes. */
static bool is_plain_size(resolver *r, pl_dim entry) {
    return pl_dim_is_static(entry) || pl_prove_le(r->algebra, pl_dim_of(1), entry);
}

static bool demand_positive(resolver *r, pl_dim entry) {
    return pl_require_le(r->algebra, pl_dim_of(1), entry) || refuse(r, "has no meaning");
}

/* Appends an entry in a dialect where 0 copies input axis `axis`. A formula is taken as the size
 * itself. That is right unless it is 0 while the axis is not, so a condition rules that case
 * out. */
static bool append_or_copy(resolver *r, pl_dim entry, int axis) {
    pl_algebra *algebra = r->algebra;
    if (pl_dim_is(entry, 0)) return has_axis(r, axis) && append_axes(r, axis, axis + 1);
    if (!entry.expr || axis >= r->rank) return demand_positive(r, entry) && append(r, entry);
    if (!algebra->symbols) return append(r, entry);
    if (pl_dim_same(entry, r->dims[axis])) return append(r, entry);
    if (pl_prove_eq(algebra, entry, pl_dim_of(0))) return append_axes(r, axis, axis + 1);
    if (!pl_dim_is_static(entry) && !pl_prove_le(algebra, pl_dim_of(0), entry))
        return append(r, pl_dim_unknown(algebra));
    if (!pl_require_le(algebra, pl_dim_of(0), entry)) return refuse(r, "has no meaning");
    pl_require_le_if(algebra, r->dims[axis], pl_dim_of(1), entry);
    return append(r, entry);
}

/* The dialects */

static bool read_onnx_entry(resolver *r, pl_dim entry) {
    if (pl_dim_is(entry, -1)) return append_open(r);
    if (r->dialect == PL_DIALECT_ONNX) return append_or_copy(r, entry, r->entry);
    if (!pl_dim_is_static(entry) && !pl_prove_le(r->algebra, pl_dim_of(0), entry))
        return append(r, pl_dim_unknown(r->algebra));
    return pl_require_le(r->algebra, pl_dim_of(0), entry) ? append(r, entry)
                                                          : refuse(r, "has no meaning");
}

static bool read_torch_entry(resolver *r, pl_dim entry) {
    if (pl_dim_is(entry, -1))
        return has_axis(r, r->entry) && append_axes(r, r->entry, r->entry + 1);
    if (pl_dim_is(entry, -2))
        return r->entry == r->target_count - 1 ? append_open(r) : refuse(r, "must be the last");
    if (!pl_dim_is(entry, 0)) return demand_positive(r, entry) && append(r, entry);
    if (r->entry == 0) return refuse(r, "has no size before it to multiply");
    if (!has_axis(r, r->entry)) return false;
    pl_dim *previous = &r->out[r->out_rank - 1];
    *previous = pl_dim_mul(r->algebra, *previous, r->dims[r->entry]);
    if (r->recipes) r->recipes[r->out_rank - 1].end++;
    return true;
}

static bool read_keras_entry(resolver *r, pl_dim entry) {
    if (pl_dim_is(entry, -1)) return append_open(r);
    if (!is_plain_size(r, entry)) return append(r, pl_dim_unknown(r->algebra));
    return demand_positive(r, entry) && append(r, entry);
}

/* MXNet's -4: splits `size` into the two entries that follow. */
static bool read_split(resolver *r, int axis) {
    pl_dim size = r->dims[axis];
    if (r->entry + 2 >= r->target_count)
        return refuse(r, "needs two entries %s it", is_reversed(r) ? "before" : "after");
    pl_dim parts[2] = {r->target[r->entry + 1], r->target[r->entry + 2]};
    if (pl_dim_is(parts[0], -1) && pl_dim_is(parts[1], -1))
        return refuse(r, "splits into two sizes that are both -1");
    bool fits = true;
    for (int i = 0; i < 2; i++)
        if (!pl_dim_is(parts[i], -1) && !pl_require_le(r->algebra, pl_dim_of(1), parts[i]))
            return refuse(r, "cannot split into a size of %s", pl_dim_label(parts[i]).text);
    int open = pl_dim_is(parts[0], -1) ? 0 : pl_dim_is(parts[1], -1) ? 1 : -1;
    if (open >= 0) {
        fits = pl_require_divisible(r->algebra, size, parts[!open]);
        if (fits) parts[open] = pl_dim_floor_div(r->algebra, size, parts[!open]);
    } else {
        fits = pl_require_eq(r->algebra, size, pl_dim_mul(r->algebra, parts[0], parts[1]));
    }
    if (!fits)
        return refuse(r, "cannot split %s into %s", pl_dim_label(size).text,
                      pl_dims_label(parts, 2).text);
    for (int i = 0; i < 2; i++) {
        pl_size_recipe given = {false, r->entry + 1 + i, 0, 0, -1, i ? axis : -1};
        pl_size_recipe divided = {false, -1, axis, axis + 1, r->entry + 2 - i, given.split_axis};
        if (!append_made(r, parts[i], i == open ? divided : given)) return false;
    }
    r->entry += 2;
    return true;
}

static bool read_mxnet_entry(resolver *r, pl_dim entry, int *cursor) {
    int axis = *cursor;
    if (pl_dim_is(entry, -2)) {
        for (; *cursor < r->rank; ++*cursor)
            if (!append_axes(r, *cursor, *cursor + 1)) return false;
        return true;
    }
    *cursor += pl_dim_is(entry, -3) ? 2 : 1;
    if (pl_dim_is(entry, -1)) return append_open(r);
    if (pl_dim_is(entry, -3)) return has_axis(r, axis + 1) && append_axes(r, axis, axis + 2);
    if (pl_dim_is(entry, -4)) return has_axis(r, axis) && read_split(r, axis);
    return append_or_copy(r, entry, axis);
}

static const pl_dim *reversed(const pl_dim *sizes, int count, pl_dim *out_sizes) {
    for (int i = 0; i < count; i++)
        out_sizes[i] = sizes[count - 1 - i];
    return out_sizes;
}

/* Room for both lists backwards. It lasts as long as the resolver. */
typedef struct mirror {
    pl_dim dims[PLAIT_MAX_RANK], target[PL_MAX_TARGET];
} mirror;

static bool read_target(resolver *r, mirror *room) {
    r->given_dims = r->dims;
    r->given_target = r->target;
    if (is_reversed(r)) {
        r->dims = reversed(r->dims, r->rank, room->dims);
        r->target = reversed(r->target, r->target_count, room->target);
    }
    if (r->dialect == PL_DIALECT_KERAS) {
        r->entry = r->target_count;
        if (r->rank == 0) return refuse(r, "the input has no batch axis");
        r->kept = append_axes(r, 0, 1);
    }
    bool read = true;
    int cursor = 0;
    for (r->entry = 0; read && r->entry < r->target_count; r->entry++) {
        pl_dim entry = r->target[r->entry];
        switch (r->dialect) {
        case PL_DIALECT_TORCH: read = read_torch_entry(r, entry); break;
        case PL_DIALECT_KERAS: read = read_keras_entry(r, entry); break;
        case PL_DIALECT_MXNET:
        case PL_DIALECT_MXNET_REVERSE: read = read_mxnet_entry(r, entry, &cursor); break;
        default: read = read_onnx_entry(r, entry);
        }
    }
    return read;
}

/* Keeping the count */

/* The element counts of the input and the output. A symbolic size that both have is cancelled. */
static void count_elements(resolver *r, pl_dim *out_have, pl_dim *out_want) {
    pl_algebra *algebra = r->algebra;
    uint32_t cancelled = 0;
    *out_have = *out_want = pl_dim_of(1);
    for (int i = r->kept; i < r->rank; i++) {
        int twin = r->kept;
        if (!r->dims[i].expr || !algebra->symbols) twin = r->out_rank;
        while (twin < r->out_rank &&
               (cancelled >> twin & 1 || !pl_dim_same(r->dims[i], r->out[twin])))
            twin++;
        if (twin < r->out_rank)
            cancelled |= 1u << twin;
        else
            *out_have = pl_dim_mul(algebra, *out_have, r->dims[i]);
    }
    for (int i = r->kept; i < r->out_rank; i++)
        if (!(cancelled >> i & 1)) *out_want = pl_dim_mul(algebra, *out_want, r->out[i]);
}

static pl_label count_label(resolver *r, const pl_dim *dims, int rank) {
    return pl_dim_label(pl_dim_product(r->algebra, dims, r->kept, rank));
}

static bool infer_open_size(resolver *r) {
    pl_algebra *algebra = r->algebra;
    r->entry = r->open_entry;
    for (int i = r->kept; i < r->out_rank; i++)
        if (!pl_require_le(algebra, pl_dim_of(1), r->out[i]))
            return refuse(r, "cannot be inferred beside a size of 0");
    pl_dim have, want;
    count_elements(r, &have, &want);
    if (pl_failed(algebra->env)) return false;
    if (!pl_require_divisible(algebra, have, want))
        return refuse(r, "cannot be inferred, since %s elements are no multiple of %s",
                      count_label(r, r->dims, r->rank).text,
                      count_label(r, r->out, r->out_rank).text);
    r->out[r->open] = pl_dim_floor_div(algebra, have, want);
    return true;
}

static bool keep_count(resolver *r) {
    pl_dim have, want;
    count_elements(r, &have, &want);
    return pl_require_eq(r->algebra, have, want) ||
           refuse(r, "%s elements cannot become %s", count_label(r, r->dims, r->rank).text,
                  count_label(r, r->out, r->out_rank).text);
}

/* Whether every entry's meaning is known. */
static bool entries_are_decided(resolver *r) {
    for (int i = 0; i < r->target_count; i++)
        if (!is_plain_size(r, r->target[i])) return false;
    return true;
}

plait_status pl_resolve_reshape(pl_algebra *algebra, pl_dialect dialect, const pl_dim *dims,
                                int rank, const pl_dim *target, int target_count, pl_dim *out_dims,
                                int *out_rank) {
    resolver r = {algebra, dialect, dims, target, rank, target_count, .open = -1};
    bool entries_set_rank =
        dialect == PL_DIALECT_TORCH || dialect == PL_DIALECT_MXNET || is_reversed(&r);
    if (entries_set_rank && !entries_are_decided(&r)) {
        *out_rank = -1;
        return pl_status(algebra->env);
    }
    mirror room;
    if (!read_target(&r, &room) || !(r.open >= 0 ? infer_open_size(&r) : keep_count(&r)))
        return pl_status(algebra->env);
    for (int i = 0; i < r.out_rank; i++)
        out_dims[as_given(&r, i, r.out_rank)] = pl_dim_simplify(algebra, r.out[i]);
    *out_rank = r.out_rank;
    return pl_status(algebra->env);
}

/* Restates the recipe for position `index` of the reversed result, in the caller's positions. */
static pl_size_recipe unreverse(const resolver *r, int index) {
    pl_size_recipe recipe = r->recipes[index];
    int begin = recipe.begin;
    recipe.entry = as_given(r, recipe.entry, r->target_count);
    recipe.divisor = as_given(r, recipe.divisor, r->target_count);
    recipe.begin = r->rank - recipe.end;
    recipe.end = r->rank - begin;
    int split_axis = index + 1 < r->out_rank ? r->recipes[index + 1].split_axis : -1;
    recipe.split_axis = as_given(r, split_axis, r->rank);
    return recipe;
}

plait_status pl_reshape_recipes(pl_algebra *algebra, pl_dialect dialect, const pl_dim *dims,
                                int rank, const pl_dim *target, int target_count,
                                pl_size_recipe *out_recipes, int *out_rank) {
    pl_size_recipe recipes[PLAIT_MAX_RANK];
    resolver r = {algebra,   dialect, dims, target, rank, target_count, .recipes = recipes,
                  .open = -1};
    mirror room;
    *out_rank = entries_are_decided(&r) && read_target(&r, &room) ? r.out_rank : -1;
    for (int i = 0; i < *out_rank; i++)
        out_recipes[as_given(&r, i, r.out_rank)] = is_reversed(&r) ? unreverse(&r, i) : recipes[i];
    return pl_status(algebra->env);
}

plait_status pl_resolve_flatten(pl_algebra *algebra, pl_dialect dialect, const pl_dim *dims,
                                int rank, int64_t axis, pl_dim *out_dims, int *out_rank) {
    int least = dialect == PL_DIALECT_SINGA ? 0 : -rank;
    if (axis < least || axis > rank)
        return pl_fail(algebra->env, PLAIT_INVALID_DATA,
                       "cannot flatten %s in the %s dialect: axis %" PRId64 " is not from %d to %d",
                       pl_dims_label(dims, rank).text, pl_dialect_name(dialect), axis, least, rank);
    int cut = (int)(axis < 0 ? axis + rank : axis);
    pl_dim before = pl_dim_product(algebra, dims, 0, cut);
    pl_dim after = pl_dim_product(algebra, dims, cut, rank);
    *out_rank = 0;
    if (dialect != PL_DIALECT_SINGA || axis > 0) out_dims[(*out_rank)++] = before;
    out_dims[(*out_rank)++] = after;
    return pl_status(algebra->env);
}
