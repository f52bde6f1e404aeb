/* The device's memory. An address there is the host's with a bit set that makes it fault. Each
 * allocation starts as NaNs, and ends at a page that faults too. */
#include "parts.h"

#include <sys/mman.h>
#include <unistd.h>

static const CUdeviceptr device_bit = 1ULL << 55;

typedef struct allocation {
    struct allocation *next;
    CUcontext context;
    char *mapping, *start;
    size_t mapped, size;
} allocation;

static allocation *allocations;
static size_t used;

static size_t capacity(void) {
    return (size_t)setting("MOCK_CUDA_MEMORY", 1L << 32);
}

static CUdeviceptr address_of(const allocation *a) {
    return (CUdeviceptr)a->start | device_bit;
}

void *host_address(CUdeviceptr address, size_t size) {
    for (const allocation *a = allocations; a; a = a->next)
        if (address >= address_of(a) && address + size <= address_of(a) + a->size)
            return a->context == current_context() ? a->start + (address - address_of(a)) : NULL;
    return NULL;
}

CUresult cuDeviceTotalMem(size_t *bytes, CUdevice dev) {
    ENTER(STARTED);
    *bytes = capacity();
    return CUDA_SUCCESS;
}

static size_t round_up(size_t size, size_t step) {
    return (size + step - 1) / step * step;
}

CUresult cuMemAlloc(CUdeviceptr *dptr, size_t bytesize) {
    enum { ALIGNMENT = 256 };
    ENTER(NO_CAPTURE);
    if (bytesize == 0) return CUDA_ERROR_INVALID_VALUE;
    if (bytesize > capacity() || used > capacity() - bytesize) return CUDA_ERROR_OUT_OF_MEMORY;
    size_t page = (size_t)getpagesize(), room = round_up(bytesize, page);
    char *mapping =
        mmap(NULL, room + page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapping == MAP_FAILED) return CUDA_ERROR_OUT_OF_MEMORY;
    mprotect(mapping + room, page, PROT_NONE);
    if (!setting("MOCK_CUDA_DRY", 0)) memset(mapping, 0xFF, room);
    allocation *a = create(sizeof *a);
    char *start = mapping + room - round_up(bytesize, ALIGNMENT);
    *a = (allocation){allocations, current_context(), mapping, start, room + page, bytesize};
    allocations = a;
    used += bytesize;
    *dptr = address_of(a);
    return CUDA_SUCCESS;
}

/* It does not wait for work that still uses the memory, which then fails. */
CUresult cuMemFree(CUdeviceptr dptr) {
    ENTER(NO_CAPTURE);
    allocation **link = &allocations;
    while (*link && address_of(*link) != dptr)
        link = &(*link)->next;
    allocation *a = *link;
    if (!a) return CUDA_ERROR_INVALID_VALUE;
    *link = a->next;
    used -= a->size;
    munmap(a->mapping, a->mapped);
    destroy(a);
    return CUDA_SUCCESS;
}

typedef struct transfer {
    CUdeviceptr device;
    const void *from;
    void *to;
    size_t size;
} transfer;

static CUresult run_transfer(const void *arguments) {
    const transfer *t = arguments;
    void *there = host_address(t->device, t->size);
    if (!there) return CUDA_ERROR_ILLEGAL_ADDRESS;
    memcpy(t->to ? t->to : there, t->from ? t->from : there, t->size);
    return CUDA_SUCCESS;
}

static CUresult start_transfer(CUstream stream, transfer t) {
    if (!host_address(t.device, t.size)) return CUDA_ERROR_INVALID_VALUE;
    return enqueue(stream, run_transfer, &t, sizeof t);
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr dstDevice, const void *srcHost, size_t ByteCount,
                           CUstream hStream) {
    ENTER(NO_CAPTURE); /* The host's memory is not pinned. */
    return start_transfer(hStream, (transfer){dstDevice, srcHost, NULL, ByteCount});
}

CUresult cuMemcpyDtoHAsync(void *dstHost, CUdeviceptr srcDevice, size_t ByteCount,
                           CUstream hStream) {
    ENTER(NO_CAPTURE);
    return start_transfer(hStream, (transfer){srcDevice, NULL, dstHost, ByteCount});
}
