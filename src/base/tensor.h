/* Strided tensors over shared buffers.
 *
 * A pl_tensor is held by value and owns one reference to its buffer. A zeroed one owns nothing.
 * Functions with an `out_` tensor overwrite it without releasing it, and on failure leave
 * it owning nothing. */
#ifndef PL_BASE_TENSOR_H
#define PL_BASE_TENSOR_H

#include "base/dtype.h"
#include "base/integer.h"
#include "base/text.h"
#include "base/threads.h"
#include "base/workspace.h"

typedef struct pl_tensor {
    plait_dtype dtype;
    int rank;
    void *data;        /* Element [0, ..., 0]. Weights in a file mapping may be unaligned. */
    pl_buffer *buffer; /* NULL when the memory is borrowed. */
    int64_t dims[PLAIT_MAX_RANK];
    int64_t strides[PLAIT_MAX_RANK]; /* In elements; may be 0 or negative. */
} pl_tensor;

/* Describes a row-major tensor with no data yet. Fails on a bad rank, a negative size, or sizes
 * whose product overflows even with the zeros left out, so products of any axes are safe after. */
plait_status pl_tensor_describe(pl_env *env, plait_dtype dtype, int rank, const int64_t *dims,
                                pl_tensor *out_tensor);

/* Gives a described tensor uninitialised memory, from `workspace` or, if that is NULL, the heap.
 * Strings start empty. */
plait_status pl_tensor_allocate(pl_env *env, pl_workspace *workspace, pl_tensor *tensor);

/* Describes and allocates on the heap. */
plait_status pl_tensor_create(pl_env *env, plait_dtype dtype, int rank, const int64_t *dims,
                              pl_tensor *out_tensor);

/* Another reference to the same elements. */
pl_tensor pl_tensor_share(const pl_tensor *tensor);

/* Drops the reference. The type and shape stay. */
void pl_tensor_release(pl_tensor *tensor);

static inline int64_t pl_tensor_count(const pl_tensor *tensor) {
    return pl_product(tensor->dims, 0, tensor->rank);
}

static inline size_t pl_tensor_bytes(const pl_tensor *tensor) {
    return (size_t)pl_tensor_count(tensor) * pl_dtype_size(tensor->dtype);
}

static inline bool pl_tensor_is_on_device(const pl_tensor *tensor) {
    return tensor->buffer && tensor->buffer->device_memory;
}

bool pl_tensor_same_shape(const pl_tensor *a, const pl_tensor *b);

/* Whether two tensors have one type and rank, and the same address for each index that both have.
 */
bool pl_tensor_same_layout(const pl_tensor *a, const pl_tensor *b);

/* Whether plait may write to the memory, and no stride of 0 makes elements coincide. */
bool pl_tensor_is_writable(const pl_tensor *tensor);

/* Whether the elements lie in row-major order with no gaps. */
bool pl_tensor_is_contiguous(const pl_tensor *tensor);

/* Whether it is contiguous and aligned, so that `data` can be read as a C array. */
bool pl_tensor_is_dense(const pl_tensor *tensor);

/* Sets row-major strides for the tensor's dims. */
void pl_tensor_set_contiguous(pl_tensor *tensor);

/* Views that borrow the elements: they hold no reference, and are not released. */

/* Positions [start, start + length) of `axis`, which are in range. */
pl_tensor pl_tensor_slice(const pl_tensor *tensor, int axis, int64_t start, int64_t length);
/* Position `index` of `axis`, without that axis. */
pl_tensor pl_tensor_select(const pl_tensor *tensor, int axis, int64_t index);
/* With an axis of size 1 at `axis`, for which there is room. */
pl_tensor pl_tensor_unsqueeze(pl_tensor tensor, int axis);
/* Axis i of the view is axis order[i] of the tensor. */
pl_tensor pl_tensor_permute(const pl_tensor *tensor, const int *order);
/* With its last two axes exchanged. */
pl_tensor pl_transposed(const pl_tensor *tensor);
/* Its memory, from its first element on, as a row-major tensor of `dims`. */
pl_tensor pl_dense_view(const pl_tensor *tensor, int rank, const int64_t *dims);
/* Stretched to `dims`, to which it broadcasts. */
pl_tensor pl_tensor_broadcast(const pl_tensor *tensor, int rank, const int64_t *dims);

/* With one position of each axis whose stride is 0. */
pl_tensor pl_tensor_distinct(const pl_tensor *tensor);

/* Orders the axes from the longest stride to the shortest, for pl_tensor_permute(). */
void pl_tensor_order_by_stride(const pl_tensor *tensor, int *out_order);

/* Finds strides with which `tensor`'s elements, in row-major order, take the shape `dims`, which
 * has the same count. Returns false if that takes a copy. */
bool pl_tensor_reshape_strides(const pl_tensor *tensor, int rank, const int64_t *dims,
                               int64_t *out_strides);

/* Copies elements between tensors of one type and shape, in any layouts that do not overlap.
 * Strings go on pointing at the source's characters. */
void pl_tensor_copy(const pl_tensor *to, const pl_tensor *from);

/* The same, shared among threads if there is much to copy. */
void pl_tensor_copy_on(pl_threads *threads, const pl_tensor *to, const pl_tensor *from);

/* The same, with a stand-in for pl_transpose_plane() of copy_loops.h. */
struct pl_transposition;
typedef void pl_transposer(const struct pl_transposition *plane, char *to, const char *from);
void pl_tensor_copy_with(pl_transposer *transpose, pl_threads *threads, const pl_tensor *to,
                         const pl_tensor *from);

/* Sets every element to the one at `element`. */
void pl_tensor_fill(const pl_tensor *tensor, const void *element);

/* A dense copy that shares nothing with `tensor`; in `workspace`, or on the heap if that is NULL.
 */
plait_status pl_tensor_clone(pl_env *env, pl_workspace *workspace, const pl_tensor *tensor,
                             pl_tensor *out_tensor);

/* `tensor` in dense form and of type `dtype`: shared if it is so already, or else converted into
 * `workspace` or the heap. Two different types must both be in PL_NUMBERS. */
plait_status pl_tensor_dense(pl_env *env, pl_workspace *workspace, const pl_tensor *tensor,
                             plait_dtype dtype, pl_tensor *out_tensor);

/* Copies the characters of a contiguous string tensor into its own, newly filled buffer, so that it
 * depends on no other memory. Does nothing for other types. */
plait_status pl_tensor_own_strings(pl_env *env, pl_tensor *tensor);

/* The offset, in elements, of item `index` of a tensor's first `axes` axes in row-major order. */
int64_t pl_leading_offset(const pl_tensor *tensor, int axes, int64_t index);

/* The address of element `index`, counted in row-major order. */
void *pl_tensor_at(const pl_tensor *tensor, int64_t index);

/* Element `index` of a tensor of numbers, in any layout. For a few elements, not for loops. */
int64_t pl_tensor_int(const pl_tensor *tensor, int64_t index);
double pl_tensor_float(const pl_tensor *tensor, int64_t index);

/* Gives the system back the pages of a tensor in a file mapping. It stays readable. */
void pl_tensor_evict(const pl_tensor *tensor);

/* "float32[2, 3]" */
pl_label pl_tensor_label(const pl_tensor *tensor);

/* Refuses an index that does not fit an axis of `size`. */
plait_status pl_fail_index(pl_env *env, int64_t index, int64_t size);

#endif
