/* ONNX Runtime's GroupQueryAttention: attention over a cache that it keeps, with rotary embeddings.
 *
 * group_query.c has its formula, and group_query_step.c the one step that a session makes of it. */
#ifndef PL_OPS_CONTRIB_GROUP_QUERY_H
#define PL_OPS_CONTRIB_GROUP_QUERY_H

#include "ops/core/infer.h"
#include "ops/core/run.h"

/* Its inputs. Outputs KEY and VALUE are the presents of PAST_KEY and PAST_VALUE. */
enum {
    QUERY,
    KEY,
    VALUE,
    PAST_KEY,
    PAST_VALUE,
    LAST,  /* Each sample's last position, after this step. */
    TOTAL, /* The longest sample's length, after this step. */
    COS,
    SIN,
    POSITIONS,
    BIAS,
    SINK,
    K_SCALE,
    V_SCALE,
    Q_NORM,
    K_NORM,
    QUERY_LENGTHS
};

static inline int pl_past_input(int output) {
    return PAST_KEY + output - KEY;
}

static inline plait_dtype pl_cache_type(const pl_run *c, int output) {
    const pl_tensor *past = c->in[pl_past_input(output)];
    return (past ? past : c->in[QUERY])->dtype;
}

/* With `sliding_window_cache`, a cache of C rows holds only the latest of a sample's T positions,
 * from its first row on. Whenever it is full it drops G = C - window + 1 at once, so it has dropped
 * G * ceil(max(T - C, 0) / G) of them. */
static inline bool pl_cache_slides(const pl_node *node) {
    return pl_attr_int(node, "sliding_window_cache", 0) != 0;
}

/* Of the norm whose weights are input `weights`. */
static inline float pl_head_norm_epsilon(const pl_node *node, int weights) {
    return pl_attr_float(node, weights == Q_NORM ? "q_norm_epsilon" : "k_norm_epsilon",
                         pl_attr_float(node, "qk_norm_epsilon", 1e-6f));
}

/* Fails, and returns false, if the node has a feature that plait lacks or that contradicts another.
 */
bool pl_check_group_query(pl_env *env, const pl_node *node);

/* group_query_shape.c and group_query_step.c */
void pl_infer_group_query(pl_infer *c);
bool pl_group_query_suits(const pl_node *node, const pl_device *device);
plait_status pl_run_group_query(pl_run *c);

/* group_query_heads.c */

/* Gives the queries, keys and values as [batch, heads, length, size]; on the CPU in float32. The
 * views borrow from the inputs, and from `held`, which the caller releases. */
void pl_split_group_heads(pl_run *c, pl_tensor out_heads[3], pl_tensor held[3]);

/* Replaces those by views of scratch memory that have their norms and rotations. `starts` has each
 * sample's first new position. A device gives keys and values the type of their caches, and unless
 * `caches` is NULL writes them there instead. */
plait_status pl_turn_group_heads(pl_run *c, const int64_t *starts, const pl_tensor *caches,
                                 pl_tensor heads[3]);

#endif
