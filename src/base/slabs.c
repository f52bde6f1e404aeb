#include "base/slabs.h"

#include "base/integer.h"
#include "base/os.h"

static pl_piece allocate(pl_env *env, size_t size, bool starts_huge_page) {
    size_t slack = starts_huge_page ? PL_HUGE_PAGE : 0;
    pl_buffer *slab = pl_buffer_create(env, size + slack);
    if (!slab) return (pl_piece){0};
    char *data = slab->data;
    return (pl_piece){data + (slack ? -(uintptr_t)data % slack : 0), size, slab};
}

pl_piece pl_slabs_take(pl_env *env, pl_slabs *slabs, size_t size) {
    if (size > SIZE_MAX / 4) return allocate(env, SIZE_MAX / 2, false); /* Fails. */
    /* Slabs grow with the total, so that the room that is never used stays a small share of it. */
    size_t slab_size = slabs->total < PL_HUGE_PAGE ? 0 : slabs->total / 4 + 4 * PL_HUGE_PAGE;
    size_t room = pl_aligned(size);
    slabs->total += room;
    if (room > slabs->left || room == 0) {
        if (room > slab_size / 2 || room >= 4 * (size_t)PL_HUGE_PAGE || room == 0)
            return allocate(env, size, size >= 2 * (size_t)PL_HUGE_PAGE);
        pl_piece whole = allocate(env, slab_size, true);
        if (!whole.slab) return whole;
        pl_buffer_release(slabs->open);
        *slabs = (pl_slabs){whole.slab, whole.data, slab_size, slabs->total};
    }
    slabs->next += room;
    slabs->left -= room;
    pl_buffer_retain(slabs->open);
    return (pl_piece){slabs->next - room, size, slabs->open};
}

void pl_slabs_give_back(pl_slabs *slabs, pl_piece piece) {
    if (!piece.slab) return;
    slabs->total -= pl_aligned(piece.size);
    if (piece.slab == slabs->open) {
        slabs->next = piece.data;
        slabs->left += pl_aligned(piece.size);
    }
    pl_buffer_release(piece.slab);
}

void pl_slabs_close(pl_slabs *slabs) {
    pl_buffer_release(slabs->open);
    *slabs = (pl_slabs){0};
}
