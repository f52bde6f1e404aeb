/* What every part of plait's API shares: statuses, errors, element types and memory. */
#ifndef PLAIT_BASE_H
#define PLAIT_BASE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define PLAIT_API __attribute__((visibility("default")))

/* The most axes that a tensor can have. */
#define PLAIT_MAX_RANK 16

typedef enum plait_status {
    PLAIT_OK = 0,
    PLAIT_INVALID_ARGUMENT, /* The call itself is wrong. */
    PLAIT_INVALID_MODEL,    /* The model breaks the rules of ONNX, or no input can run. */
    PLAIT_INVALID_DATA,     /* A value's type, shape or contents do not suit where it is used. */
    PLAIT_UNSUPPORTED,      /* Valid, but not something that this build of plait does. */
    PLAIT_IO_ERROR,
    PLAIT_OUT_OF_MEMORY,  /* The allocator failed, or the memory budget is spent. */
    PLAIT_LIMIT_EXCEEDED, /* A stated limit on rank, nesting or size is passed. */
    PLAIT_INTERRUPTED,    /* The caller cancelled the work, or its time ran out. */
} plait_status;

/* Why a call failed. The caller owns it, so reporting an error needs no memory. Every function that
 * takes one accepts NULL, and writes to it only on failure. */
typedef struct plait_error {
    plait_status status;
    char message[2048];
} plait_error;

/* Element types, numbered as in ONNX's TensorProto.DataType. In memory, the 4-bit and 2-bit types
 * take one byte for each element, in its low bits; a string element is a plait_string. */
typedef enum plait_dtype {
    PLAIT_UNDEFINED = 0,
    PLAIT_FLOAT32 = 1,
    PLAIT_UINT8 = 2,
    PLAIT_INT8 = 3,
    PLAIT_UINT16 = 4,
    PLAIT_INT16 = 5,
    PLAIT_INT32 = 6,
    PLAIT_INT64 = 7,
    PLAIT_STRING = 8,
    PLAIT_BOOL = 9,
    PLAIT_FLOAT16 = 10,
    PLAIT_FLOAT64 = 11,
    PLAIT_UINT32 = 12,
    PLAIT_UINT64 = 13,
    PLAIT_COMPLEX64 = 14,
    PLAIT_COMPLEX128 = 15,
    PLAIT_BFLOAT16 = 16,
    PLAIT_FLOAT8_E4M3FN = 17,
    PLAIT_FLOAT8_E4M3FNUZ = 18,
    PLAIT_FLOAT8_E5M2 = 19,
    PLAIT_FLOAT8_E5M2FNUZ = 20,
    PLAIT_UINT4 = 21,
    PLAIT_INT4 = 22,
    PLAIT_FLOAT4_E2M1 = 23,
    PLAIT_FLOAT8_E8M0 = 24,
    PLAIT_UINT2 = 25,
    PLAIT_INT2 = 26,
} plait_dtype;

/* A run of bytes, usually UTF-8. It may hold NULs and need not end in one. */
typedef struct plait_string {
    const char *data;
    size_t size;
} plait_string;

/* What a value is. ONNX's sequences are lists and its maps are dictionaries; an optional is either
 * its content or PLAIT_NONE. */
typedef enum plait_kind { PLAIT_NONE = 0, PLAIT_TENSOR, PLAIT_LIST, PLAIT_DICT } plait_kind;

/* A source of memory. `allocate` returns 16-byte aligned memory, or NULL. Both functions may be
 * called from any thread. */
typedef struct plait_allocator {
    void *(*allocate)(void *user, size_t size);
    void (*deallocate)(void *user, void *memory, size_t size);
    void *user;
} plait_allocator;

/* An allocator and a budget, shared by the objects made from it. Wherever one is asked for, NULL
 * means malloc with the default budget. */
typedef struct plait_context plait_context;

/* Ways to stop long work early; it then fails with PLAIT_INTERRUPTED. All zero means never. */
typedef struct plait_interrupt {
    double timeout_seconds;
    /* Polled often on the calling thread, so it must be quick. Returns true to stop. */
    bool (*cancelled)(void *user);
    void *user;
} plait_interrupt;

#ifdef __cplusplus
}
#endif

#endif
