#include "base/workspace.h"

#include "base/integer.h"
#include "base/memory.h"

#if PL_HAS_ASAN
#include <sanitizer/asan_interface.h>
#endif

enum { SMALLEST_CHUNK = 1 << 16, BIN_SEARCH_LIMIT = 8 };

typedef struct pl_workspace_chunk {
    struct pl_workspace_chunk *next;
    pl_workspace *workspace;
    size_t reach; /* From its own address to the end of the highest buffer of this run. */
} chunk;

/* Blocks tile a chunk. Each is this header and then the buffer's bytes. */
typedef struct pl_workspace_block {
    _Alignas(PL_BUFFER_ALIGNMENT) pl_buffer buffer;
    chunk *chunk;
    size_t size; /* With the header. */
    bool is_free;
    struct pl_workspace_block *below, *above;   /* Its neighbours in memory. */
    struct pl_workspace_block *previous, *next; /* Its neighbours in a free list. */
} block;

/* Lets AddressSanitizer see the edges of buffers, which to the allocator are one piece. */
static void set_usable(void *memory, size_t size, bool usable) {
#if PL_HAS_ASAN
    (usable ? __asan_unpoison_memory_region : __asan_poison_memory_region)(memory, size);
#endif
}

static int bin_of(size_t size) {
    return 63 - __builtin_clzll(size);
}

static void enlist(pl_workspace *workspace, block *freed) {
    int bin = bin_of(freed->size);
    freed->is_free = true;
    freed->previous = NULL;
    freed->next = workspace->free_blocks[bin];
    if (freed->next) freed->next->previous = freed;
    workspace->free_blocks[bin] = freed;
    workspace->nonempty |= UINT64_C(1) << bin;
}

static void delist(pl_workspace *workspace, block *taken) {
    int bin = bin_of(taken->size);
    taken->is_free = false;
    if (taken->next) taken->next->previous = taken->previous;
    *(taken->previous ? &taken->previous->next : &workspace->free_blocks[bin]) = taken->next;
    if (!workspace->free_blocks[bin]) workspace->nonempty &= ~(UINT64_C(1) << bin);
}

static void absorb_above(block *lower) {
    lower->size += lower->above->size;
    lower->above = lower->above->above;
    if (lower->above) lower->above->below = lower;
}

static void give_back(pl_buffer *buffer) {
    block *freed = (block *)buffer;
    pl_workspace *workspace = freed->chunk->workspace;
    set_usable(buffer->data, buffer->size, false);
    if (freed->above && freed->above->is_free) {
        delist(workspace, freed->above);
        absorb_above(freed);
    }
    if (freed->below && freed->below->is_free) {
        freed = freed->below;
        delist(workspace, freed);
        absorb_above(freed);
    }
    enlist(workspace, freed);
}

/* Lists are last in, first out, so the block found tends to be one that is still in the cache. */
static block *find_free(const pl_workspace *workspace, size_t size) {
    int bin = bin_of(size), tried = 0;
    for (block *at = workspace->free_blocks[bin]; at && tried++ < BIN_SEARCH_LIMIT; at = at->next)
        if (at->size >= size) return at;
    uint64_t larger = workspace->nonempty >> bin >> 1;
    return larger ? workspace->free_blocks[bin + 1 + __builtin_ctzll(larger)] : NULL;
}

/* With no chunks, the capacity is what the run is expected to need. Growing beyond that takes at
 * most half of what the budget has left, so that spare memory does not crowd out the outputs. */
static size_t growth_step(const pl_env *env, const pl_workspace *workspace) {
    if (!workspace->chunks) return workspace->capacity;
    size_t room = pl_make_room(env, 0);
    return (workspace->capacity < room ? workspace->capacity : room) / 2;
}

static block *add_chunk(pl_env *env, pl_workspace *workspace, size_t needed) {
    size_t step = growth_step(env, workspace);
    size_t size = (size_t)pl_round_up(
        pl_max(pl_max((int64_t)needed, (int64_t)step), SMALLEST_CHUNK), PL_BUFFER_ALIGNMENT);
    chunk *added = pl_alloc(env, 1, sizeof(chunk) + PL_BUFFER_ALIGNMENT + size);
    if (!added) {
        if (!workspace->chunks) workspace->capacity = 0;
        return NULL;
    }
    workspace->capacity = size + (workspace->chunks ? workspace->capacity : 0);
    *added = (chunk){workspace->chunks, workspace};
    workspace->chunks = added;

    char *start = (char *)(added + 1);
    block *whole = (block *)(start + -(uintptr_t)start % PL_BUFFER_ALIGNMENT);
    *whole = (block){.chunk = added, .size = size};
    set_usable(whole + 1, size - sizeof *whole, false);
    enlist(workspace, whole);
    return whole;
}

static void split(pl_workspace *workspace, block *taken, size_t size) {
    if (taken->size - size < 2 * sizeof(block)) return;
    block *rest = (block *)((char *)taken + size);
    set_usable(rest, sizeof *rest, true);
    rest->chunk = taken->chunk;
    rest->size = taken->size - size;
    rest->below = taken;
    rest->above = taken->above;
    if (rest->above) rest->above->below = rest;
    taken->above = rest;
    taken->size = size;
    enlist(workspace, rest);
}

pl_buffer *pl_workspace_take(pl_env *env, pl_workspace *workspace, size_t size) {
    if (!workspace || size > SIZE_MAX / 4) return pl_buffer_create(env, size);
    size_t needed = sizeof(block) + pl_aligned(size) + (PL_HAS_ASAN ? PL_BUFFER_ALIGNMENT : 0);
    block *taken = find_free(workspace, needed);
    if (!taken) taken = add_chunk(env, workspace, needed);
    if (!taken) return NULL;
    delist(workspace, taken);
    split(workspace, taken, needed);
    size_t reach = (size_t)((char *)taken - (char *)taken->chunk) + needed;
    if (taken->chunk->reach < reach) taken->chunk->reach = reach;
    set_usable(taken + 1, taken->size - sizeof *taken, false);
    set_usable(taken + 1, size, true);
    taken->buffer = (pl_buffer){1, PL_BUFFER_WORKSPACE, taken + 1, size, NULL, give_back};
    return &taken->buffer;
}

static void start_again(pl_workspace *workspace, size_t capacity) {
    pl_workspace_free(workspace);
    workspace->capacity = capacity;
}

void pl_workspace_resize(pl_workspace *workspace, size_t least, size_t most) {
    size_t capacity = workspace->capacity;
    if (capacity >= least && capacity <= most) return;
    /* Pages that no run reaches cost nothing, and spare a larger batch another start. */
    size_t ample = least + least / 4;
    start_again(workspace, ample < most ? ample : most);
}

size_t pl_workspace_settle(pl_workspace *workspace) {
    size_t reach = 0;
    for (chunk *at = workspace->chunks; at; at = at->next) {
        reach += at->reach;
        at->reach = 0;
    }
    if (workspace->chunks && workspace->chunks->next) start_again(workspace, workspace->capacity);
    return reach;
}

void pl_workspace_free(pl_workspace *workspace) {
    for (chunk *at = workspace->chunks, *next; at; at = next) {
        next = at->next;
        pl_free(at);
    }
    *workspace = (pl_workspace){0};
}
