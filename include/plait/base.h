/* What every part of plait's API shares: statuses, errors, element types and memory.
 *
 * A function that can fail returns a status, and describes the failure in its last argument. Its
 * `out_` arguments are then NULL or zero. Pointers may be NULL only where a contract says so, and
 * functions that release an object ignore NULL.
 *
 * A struct of options starts with its own size, so that later versions can add fields. Its
 * initialiser sets that and the defaults, and NULL stands for all the defaults:
 *
 *     plait_grad_options options;
 *     plait_grad_options_init(&options, sizeof options);
 *     options.forward = true;
 *
 * A struct that is zeroed but for its size, as by `= {sizeof options}`, has the defaults too.
 */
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
    PLAIT_INTERNAL_ERROR, /* plait caught a fault of its own, and gave no result. */
    PLAIT_DEVICE_ERROR,   /* A GPU or its driver is missing, or has failed. */
} plait_status;

/* Why a call failed. The caller owns it, so reporting an error needs no memory. Every function that
 * takes one accepts NULL, and writes to it only on failure. */
typedef struct plait_error {
    plait_status status;
    char message[2048];
} plait_error;

/* Element types, numbered as in ONNX's TensorProto.DataType. In memory, the types of under 8 bits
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
    PLAIT_FLOAT6_E2M3 = 27,
    PLAIT_FLOAT6_E3M2 = 28,
} plait_dtype;

/* A run of bytes, usually UTF-8. It may hold NULs and need not end in one. */
typedef struct plait_string {
    const char *data;
    size_t size;
} plait_string;

/* What a value is. ONNX's sequences are lists and its maps are dictionaries; an optional is either
 * its content or PLAIT_NONE. */
typedef enum plait_kind {
    PLAIT_NONE = 0,
    PLAIT_TENSOR,
    PLAIT_LIST,
    PLAIT_DICT,
    PLAIT_DEVICE_TENSOR, /* Only where the caller has asked for one: see device.h. */
} plait_kind;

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

/* A number for a size that a model's inputs know by name, such as "batch". */
typedef struct plait_named_size {
    const char *name;
    int64_t size;
} plait_named_size;

/* The library's version, such as "1.2.3". */
PLAIT_API const char *plait_version(void);

/* The name that numpy gives an element type, such as "float32", and the bytes that an element takes
 * in memory. A number that is no type has the name "undefined" and the size 0. */
PLAIT_API const char *plait_dtype_name(plait_dtype dtype);
PLAIT_API size_t plait_dtype_size(plait_dtype dtype);

/* Whether an element type is one of the real floating-point types, or one of the integer types. */
PLAIT_API bool plait_dtype_is_float(plait_dtype dtype);
PLAIT_API bool plait_dtype_is_integer(plait_dtype dtype);

/* Makes a context that holds at most `budget` bytes at a time. A NULL allocator means malloc, and a
 * budget of 0 means the memory that the system lets this process use. */
PLAIT_API plait_status plait_context_create(const plait_allocator *allocator, size_t budget,
                                            plait_context **out_context, plait_error *error);

/* Gives up the handle. Objects made from the context stay valid. */
PLAIT_API void plait_context_release(plait_context *context);

/* The bytes now allocated from a context. */
PLAIT_API size_t plait_context_used(const plait_context *context);

/* Frees text or bytes that plait handed over. */
PLAIT_API void plait_free(void *memory);

/* How many edits, regardless of case, turn `typed` into `name`; or -1 if it takes too many for that
 * to be a slip. For suggesting what a user meant. */
PLAIT_API int plait_spelling_distance(const char *typed, const char *name);

#ifdef __cplusplus
}
#endif

#endif
