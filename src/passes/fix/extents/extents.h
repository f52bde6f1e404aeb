/* What the parts of the repair of heights, widths and lengths share. docs/fix.md follows one.
 *
 * The freed sizes become symbols, and the nodes are typed again one by one, as they were loaded.
 * Just before that, a node's operands are rewritten if they spell a frozen size. Invariant: at the
 * frozen sizes, each value is what it was.
 *
 * An axis is *free* if its size depends on a freed one, and otherwise *rigid*. What was folded at
 * the frozen size starts out rigid, and is *grown* only once a node pairs it with a free axis. So a
 * size is known by where it flows from, and not by its number, which a square picture repeats. */
#ifndef PL_PASSES_FIX_EXTENTS_EXTENTS_H
#define PL_PASSES_FIX_EXTENTS_EXTENTS_H

#include "base/map.h"
#include "passes/fix/fixer.h"
#include "passes/stretch.h"

/* A guess that a size is rigid. It must be borne out by a later node, or the repair is refused. */
typedef struct pl_doubt {
    pl_node *node;
    bool is_settled;
} pl_doubt;

typedef enum pl_extent_kind {
    PL_EXTENT_ATOM,
    PL_EXTENT_PRODUCT,  /* Of axes that were merged, the outermost first. */
    PL_EXTENT_SUM,      /* Of axes that were joined, in order. */
    PL_EXTENT_QUOTIENT, /* The first part divided by the second, rounded down. */
} pl_extent_kind;

/* The size of an axis, and how its positions are laid out. */
struct pl_axis_extent {
    pl_extent_kind kind;
    pl_dim size;
    int64_t frozen;   /* -1 if it depends on data. */
    uint32_t depends; /* Bit i is set if freed size i is in it. */
    int count, weight;
    const pl_axis_extent **parts;
    pl_edge *source; /* An atom that is no number is the size of this value's `axis`. */
    int axis;
    pl_edge *value; /* That size as an int64 vector, once it has been emitted. */
    pl_doubt *doubt;
};

/* An attempt to grow one axis of a value. */
typedef struct pl_growth {
    const pl_axis_extent *wanted;
    bool exact_only;
    pl_edge *result; /* NULL if it failed. */
} pl_growth;

/* What is known of a value besides its type. */
typedef struct pl_facts {
    bool is_constant;     /* No input of the model decides it. */
    bool reads_data;      /* The elements of an input decide it, and not just the sizes. */
    bool holds_positions; /* Its elements are positions along a free axis, or come from them. */
    bool knows_size;      /* Its elements depend on a freed size as a number, as a mean's do. */
    const pl_axis_extent *summed;   /* How many elements each one sums up, if that is free. */
    const pl_axis_extent *searched; /* The axis that a search found them in, if it is free. */
    const pl_axis_extent *extents[PLAIT_MAX_RANK]; /* NULL for an axis that is just a number. */
    pl_growth growths[PLAIT_MAX_RANK];
} pl_facts;

/* What the repair assumes of code that may have left no trace. */
typedef enum pl_guess_kind {
    PL_GUESS_DROPS_REST, /* Nothing was padded to whole strides. */
    PL_GUESS_NO_CROP,    /* Nothing was padded or cropped back to an earlier size. */
    PL_GUESS_SCALE,      /* A Resize scales its input, and not an earlier size. */
    PL_GUESS_NO_WINDOW,  /* A mask has no sliding window. */
    PL_GUESS_PLAIN_POOL, /* A pool was not adaptive. */
} pl_guess_kind;

typedef struct pl_guess pl_guess;

/* What the strided windows of a model show of their padding. */
typedef enum pl_padding {
    PL_PADDING_FIXED,
    PL_PADDING_UNCLEAR, /* Some of it is uneven, as SAME_UPPER's would be. */
    PL_PADDING_BY_SIZE, /* It was computed as by SAME_UPPER. */
} pl_padding;

/* Bounds the searches among known sizes, and the parts of an extent. */
enum { PL_MOST_KNOWN = 256, PL_MOST_PARTS = 64 };

typedef struct pl_stretcher {
    pl_fixer f;        /* For emitting and refusing. Its batch is not used. */
    pl_graph *scratch; /* Where a copy of a node is typed, which may upgrade or expand it. */
    pl_stretch *result;
    pl_facts **facts; /* By edge id. */
    size_t facts_capacity;
    pl_facts no_facts; /* What is given out after an error. */
    pl_map atoms;      /* By formula. */
    int known_count;
    const pl_axis_extent *known[PL_MOST_KNOWN]; /* The free sizes so far, the earliest first. */
    uint32_t sides;                             /* The freed sizes that are sides of a picture. */
    uint32_t batch_like;                        /* Those that may be a batch. */
    const pl_axis_extent *past;                 /* The length of a cache, if that is being freed. */
    uint32_t fitted; /* The freed sizes that a Pad has made to fit what follows. */
    uint32_t rolled; /* The sides that have been shifted cyclically. */
    pl_padding padding;
    bool averages_plainly; /* An AveragePool has given too many bins to be adaptive. */
    int guess_count;
    pl_guess *guesses;
    bool exact_only;    /* No table may be cut for what is being grown. */
    int depth;          /* Of the growths in progress. */
    pl_label obstacle;  /* Why a growth failed. */
    int64_t *witnesses; /* For each freed size, values of all the symbols at which it differs. */
} pl_stretcher;

/* Errors are sticky, and no function returns NULL on account of one unless it says so. */

/* Extents (extent.c) */

pl_facts *pl_facts_of(pl_stretcher *s, const pl_edge *edge);
const pl_axis_extent *pl_extent_at(pl_stretcher *s, pl_edge *edge, int axis);

/* The value of a size at the frozen sizes, or -1; and the freed sizes that it depends on. */
int64_t pl_frozen_value(const pl_stretcher *s, pl_dim size);
uint32_t pl_dependence(const pl_stretcher *s, pl_dim size);

/* The freed sizes that any axis of the value depends on. It may be NULL, or no tensor. */
uint32_t pl_edge_dependence(const pl_stretcher *s, const pl_edge *edge);

bool pl_same_at_any_size(pl_stretcher *s, pl_dim a, pl_dim b);

const pl_axis_extent *pl_rigid(pl_stretcher *s, int64_t size);
/* A rigid size that the node being followed may have frozen. */
const pl_axis_extent *pl_doubtful(pl_stretcher *s, int64_t size);
const pl_axis_extent *pl_compose(pl_stretcher *s, pl_extent_kind kind,
                                 const pl_axis_extent *const *parts, int count);
const pl_axis_extent *pl_combine(pl_stretcher *s, pl_extent_kind kind, const pl_axis_extent *a,
                                 int64_t b);

/* The frozen positions [from, to) of an extent, if its layout tells what they are at any size; or
 * else NULL. */
const pl_axis_extent *pl_extent_between(pl_stretcher *s, const pl_axis_extent *e, int64_t from,
                                        int64_t to);

/* The first doubt in an extent that is not settled, or NULL; and settling all of them. */
pl_doubt *pl_open_doubt(const pl_axis_extent *e);
void pl_settle_doubts(const pl_axis_extent *e);

/* Notes a free size. The second finds the earliest that was frozen to `frozen` and depends on just
 * `depends`, or on anything if that is 0; or gives NULL. */
void pl_note_size(pl_stretcher *s, const pl_axis_extent *e);
const pl_axis_extent *pl_known_size(const pl_stretcher *s, int64_t frozen, uint32_t depends);

/* Has the trial keep `size` at 0 if it can, as values at other sizes are not comparable. */
void pl_keep_steady(pl_stretcher *s, pl_dim size);

/* Typing and emitting (retype.c, spell.c) */

/* Types a node, and gives its outputs their facts. Output 0 takes those of `extents` that are not
 * NULL, as may be the list. */
void pl_retype(pl_stretcher *s, pl_node *node, const pl_axis_extent *const *extents);

/* The elements of a value that is constant, computed if need be; or NULL. */
const pl_tensor *pl_fold_edge(pl_stretcher *s, pl_edge *edge);

/* Emit a typed node ahead of the one being followed. */
pl_edge *pl_spell(pl_stretcher *s, const char *op_type, pl_edges inputs, pl_attr attr);
pl_edge *pl_spell2(pl_stretcher *s, const char *op_type, pl_edge *a, pl_edge *b);
pl_edge *pl_spell_tensor(pl_stretcher *s, const pl_tensor *tensor);
pl_edge *pl_spell_ints(pl_stretcher *s, const int64_t *values, int count);
pl_edge *pl_spell_scalar(pl_stretcher *s, plait_dtype dtype, double value);
pl_edge *pl_spell_cast(pl_stretcher *s, pl_edge *x, plait_dtype dtype);

/* A size as an int64 vector, and as a scalar of any type. */
pl_edge *pl_spell_size(pl_stretcher *s, const pl_axis_extent *e);
pl_edge *pl_spell_count(pl_stretcher *s, const pl_axis_extent *e, plait_dtype dtype);

/* The integer vector `list`, with those of `changes` that are not NULL in place of its entries. If
 * none is NULL, `list` may be. */
pl_edge *pl_spell_list(pl_stretcher *s, pl_edge *list, const pl_axis_extent *const *changes,
                       int count);

/* The target that gives `x` these extents, and a Reshape to it. */
pl_edge *pl_spell_target(pl_stretcher *s, pl_edge *x, const pl_axis_extent *const *extents,
                         int rank);
pl_edge *pl_spell_reshape(pl_stretcher *s, pl_edge *x, const pl_axis_extent *const *extents,
                          int rank);

/* Reads a vector of integers whose entries are known, at least as formulas. Returns how many there
 * are, or -1. */
int pl_read_size_list(const pl_edge *list, pl_dim out_sizes[PLAIT_MAX_RANK]);

/* The same for an input that is an attribute in old opsets. */
int pl_read_size_operand(const pl_node *node, const char *name, int input,
                         pl_dim out_sizes[PLAIT_MAX_RANK]);

/* Growing (grow.c, regenerate.c, masks.c, pairs.c). These return NULL if they cannot, and refuse
 * nothing. */

/* `x` with `wanted` on `axis`, which has that size at the frozen sizes. */
pl_edge *pl_grow_axis(pl_stretcher *s, pl_edge *x, int axis, const pl_axis_extent *wanted);

/* The same from the elements of a constant: if they are an exact function of position; if they are
 * a band about the diagonal; and by keeping the first rows of a table. */
pl_edge *pl_regenerate(pl_stretcher *s, pl_edge *x, int axis, const pl_axis_extent *wanted);
pl_edge *pl_regenerate_band(pl_stretcher *s, pl_edge *x, const pl_tensor *elements, int axis,
                            const pl_axis_extent *wanted);
pl_edge *pl_cut_table(pl_stretcher *s, pl_edge *x, int axis, const pl_axis_extent *wanted);

/* Looks at a constant whose `elements`, as float64, are progressions along `axis`. If it is square
 * and hides nothing as a mask, a guess is noted. Returns whether it gives indices by distance, and
 * so can only be cut. */
bool pl_review_pairs(pl_stretcher *s, const pl_edge *x, const pl_tensor *elements, int axis,
                     const pl_axis_extent *wanted);

/* 0, 1, 2... as int64, along `axis` of a tensor of `rank`. */
pl_edge *pl_spell_positions(pl_stretcher *s, const pl_axis_extent *e, int axis, int rank);

/* Grows an input of the node being followed, or refuses. */
void pl_grow_input(pl_stretcher *s, pl_node *node, int input, int axis,
                   const pl_axis_extent *wanted);

/* Grows the rigid axes that share a track of the node with a free one, or refuses. */
void pl_pair_axes(pl_stretcher *s, pl_node *node);

/* Guards and guesses (guesses.c) */

/* Make the model fail unless an axis of the node's first input, or of its first output, has the
 * allowed size. That must not be read from the output. */
void pl_guard_input(pl_stretcher *s, pl_node *node, int axis, const pl_axis_extent *allowed);
void pl_guard_output(pl_stretcher *s, pl_node *node, int axis, const pl_axis_extent *allowed);

/* Notes that the node being followed is repaired by a guess, unless `size` equals `safe`; or, for
 * PL_GUESS_NO_WINDOW, is at most that. */
void pl_note_guess(pl_stretcher *s, pl_guess_kind kind, pl_dim size, pl_dim safe);

/* Forgets such a guess, as the graph itself brings `size` to `safe`. */
void pl_drop_guess(pl_stretcher *s, pl_dim size, pl_dim safe);

/* Gives one warning for each kind of guess that the model's conditions leave room for. */
void pl_warn_of_guesses(pl_stretcher *s);

/* Following. Each of these returns false if the node is not of its kind, and else has typed it. */

void pl_stretch_nodes(pl_stretcher *s, pl_graph *graph);
bool pl_stretch_reshape(pl_stretcher *s, pl_node *node);
bool pl_stretch_resize(pl_stretcher *s, pl_node *node);
bool pl_stretch_repeat(pl_stretcher *s, pl_node *node);
bool pl_stretch_cut(pl_stretcher *s, pl_node *node);
bool pl_stretch_indexing(pl_stretcher *s, pl_node *node);
bool pl_stretch_window(pl_stretcher *s, pl_node *node);
bool pl_stretch_pad(pl_stretcher *s, pl_node *node);
bool pl_stretch_control(pl_stretcher *s, pl_node *node);

/* Divides the factors of `from` among axes that have the frozen sizes `to`. False if they cross. */
bool pl_regroup(pl_stretcher *s, const pl_axis_extent *const *from, int from_rank,
                const int64_t *to, int to_rank, const pl_axis_extent **out_extents);

/* Has a copy of a Slice give `wanted` on `axis`. False if it cannot. */
bool pl_lengthen_slice(pl_stretcher *s, pl_node *node, int axis, const pl_axis_extent *wanted);

/* Whether the node slides a window over its first input. */
bool pl_slides_window(const pl_node *node);

/* Looks at a model that is typed at the frozen sizes. */
pl_padding pl_padding_of(const pl_model *typed);

/* Reads what a Pad adds to an axis. False if the node is no Pad, or that is not constant. */
bool pl_read_pad(const pl_node *pad, int axis, int64_t *out_before, int64_t *out_after);

/* Whether a typed Pad is just the padding of a window that follows it. */
bool pl_pad_serves_window(pl_stretcher *s, const pl_node *pad);

/* These look at a node that has just been typed, for code that did nothing at the frozen size. */

/* Guards an axis that a Pad or a Slice gives an earlier size but for rounding. */
void pl_guard_fit(pl_stretcher *s, pl_node *node, int axis);
/* Guards, or notes a guess, where any other node enlarges an axis to such a size. */
void pl_review_enlargement(pl_stretcher *s, pl_node *node);
/* Guards a Conv whose patches a Reshape makes into tokens. */
void pl_review_tokens(pl_stretcher *s, pl_node *node);
/* Guards or refuses a split into windows that are shifted. */
void pl_review_shifts(pl_stretcher *s, pl_node *node);

/* Rewrites or refuses a number that is a frozen size, among the node's operands. */
void pl_review_numbers(pl_stretcher *s, pl_node *node);

/* Whether a small constant holds `size`, or a number that is plainly made from it. */
bool pl_spells_size(const pl_edge *constant, int64_t size);

#endif
