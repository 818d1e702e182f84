/* Kerna compiles array programs to machine code made for the operands at hand.
 *
 * Contexts, programs and calls may be used from many threads at once; a builder belongs to one.
 * A function that can fail returns a status, and kerna_last_error() then gives the cause.
 * Handles may be freed in any order, and freeing NULL does nothing. */
#ifndef KERNA_KERNA_H
#define KERNA_KERNA_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define KERNA_API __attribute__((visibility("default")))
#define KERNA_MAX_RANK 32
#define KERNA_MAX_TEXT_BYTES (64 << 20)

/* The most stack that any function here, or a piece given to an executor, needs, whatever the program. Work
 * on threads takes up to 256 bytes more of the caller's for each of them. */
#define KERNA_STACK_BYTES 65536

/* The release of this header */
#define KERNA_VERSION_MAJOR 0
#define KERNA_VERSION_MINOR 1
#define KERNA_VERSION_PATCH 0

/* The release of the library that is running, such as "0.1.0". */
KERNA_API const char *kerna_version(void);

/* Errors */

typedef enum kerna_status {
    KERNA_OK = 0,
    KERNA_ERROR_SYNTAX,      /* text that is not a program, or that calls an unknown function */
    KERNA_ERROR_TYPE,        /* a dtype or an argument that an operation does not take */
    KERNA_ERROR_VALUE,       /* shapes that do not fit, an unusable output, a bad option */
    KERNA_ERROR_AXIS,        /* an axis that the array does not have */
    KERNA_ERROR_INDEX,       /* an index out of range */
    KERNA_ERROR_OVERFLOW,    /* a number that does not fit its dtype */
    KERNA_ERROR_MEMORY,      /* an allocation failed */
    KERNA_ERROR_LIMIT,       /* past a documented limit */
    KERNA_ERROR_UNSUPPORTED, /* NumPy code that Kerna refuses by name */
    KERNA_ERROR_COMPILE, /* the code generator is off, missing or failed, or this CPU cannot run the target */
    KERNA_ERROR_FILE,    /* a bundle, a manifest or a folder that the system would not read or write */
    KERNA_ERROR_INTERRUPTED /* the thread's kerna_interrupt asked to stop */
} kerna_status;

/* The message of this thread's latest failure. Valid until the thread's next one. */
KERNA_API const char *kerna_last_error(void);

/* A host's way to stop long work. `is_requested` is called up to ten times a second while a call plans, runs
 * or compiles: on the thread that made the call, and with an executor on each thread that runs a piece. When
 * it returns true, the call soon fails with KERNA_ERROR_INTERRUPTED, and leaves its outputs partly written.
 */
typedef struct kerna_interrupt {
    bool (*is_requested)(void *user);
    void *user;
} kerna_interrupt;

/* Sets it for the calls that this thread makes, and returns the earlier one. A zeroed one means none. */
KERNA_API kerna_interrupt kerna_set_interrupt(kerna_interrupt interrupt);

/* Arrays */

typedef enum kerna_dtype {
    KERNA_DTYPE_NONE = 0,
    KERNA_BOOL,
    KERNA_INT8,
    KERNA_INT16,
    KERNA_INT32,
    KERNA_INT64,
    KERNA_UINT8,
    KERNA_UINT16,
    KERNA_UINT32,
    KERNA_UINT64,
    KERNA_FLOAT16,
    KERNA_BFLOAT16,
    KERNA_FLOAT32,
    KERNA_FLOAT64
} kerna_dtype;

/* NULL, 0 and KERNA_DTYPE_NONE answer what is not a dtype. */
KERNA_API const char *kerna_dtype_name(kerna_dtype dtype);
KERNA_API size_t kerna_dtype_size(kerna_dtype dtype);
KERNA_API kerna_dtype kerna_dtype_from_name(const char *name);

enum {
    /* A number that takes the dtype of the array it meets, as a Python scalar does in NumPy.
     * It has rank 0 and dtype bool, int64, uint64 or float64. */
    KERNA_ARRAY_WEAK = 1,
    KERNA_ARRAY_BYTE_SWAPPED = 2, /* stored in the other byte order */
    KERNA_ARRAY_READ_ONLY = 4,    /* refused as an output */
    /* On an output that kerna_run allocates: a sparse result copies an input's index arrays, not shares them.
     */
    KERNA_ARRAY_OWN_PATTERN = 8
};

typedef enum kerna_format { KERNA_CSR = 1, KERNA_CSC } kerna_format;

/* Where a sparse matrix stores entries. Row i of a CSR matrix has those from pointers[i] up to pointers[i +
 * 1], and `indices` gives their columns, in any order. Duplicates add up. In CSC, rows and columns trade
 * places. */
typedef struct kerna_pattern {
    kerna_format format;
    kerna_dtype index_dtype; /* of both arrays: KERNA_INT32 or KERNA_INT64 */
    int64_t count;           /* the length of `indices` and of the values; the last pointer may be less */
    void *pointers;          /* one more than there are rows, starting at 0 */
    void *indices;
    size_t source; /* set on a result: the first sparse input that it comes from */
} kerna_pattern;

/* Describes memory without owning it, unless kerna_run made it. Zero the members that you do not set. */
typedef struct kerna_array {
    void *data; /* the element at index (0, ..., 0), at any alignment */
    kerna_dtype dtype;
    int rank;
    const int64_t *shape;
    const int64_t *strides; /* in bytes, of any sign; NULL means C order */
    uint32_t flags;
    void *owner; /* set by kerna_run on an array that it allocates */
    /* Makes it a sparse matrix: of rank 2, with NULL for strides, and its stored values in a row at `data`.
     */
    const kerna_pattern *pattern;
    const void *reserved; /* must be NULL */
} kerna_array;

/* Frees an array that kerna_run allocated, and zeroes it. Leaves any other array alone. */
KERNA_API void kerna_array_free(kerna_array *array);

/* Contexts own the compiled kernels, the buffer pool and the settings. */

typedef struct kerna_context kerna_context;

/* A host's own parallel-for. `run` calls work(argument, i) once for each i below `count`, on any threads and
 * in any order, and returns when all are done. `count` is at most the context's thread count, and no piece
 * waits for another. */
typedef struct kerna_executor {
    void (*run)(void *user, int count, void (*work)(void *argument, int index), void *argument);
    void *user;
} kerna_executor;

/* A host's own memory for arrays, temporaries and scratch. `allocate` returns NULL when it has none.
 * `bytes` is a multiple of `alignment`, and `free` is told the same number. Both must be set. They are called
 * from any thread, and `free` for as long as a buffer is out. */
typedef struct kerna_allocator {
    void *(*allocate)(void *user, size_t bytes, size_t alignment);
    void (*free)(void *user, void *memory, size_t bytes);
    void *user;
} kerna_allocator;

typedef enum kerna_log_level {
    KERNA_LOG_DEBUG = 1, /* a plan is made, or a kernel is loaded or found missing */
    KERNA_LOG_INFO,      /* a kernel is compiled or cannot be cached, or the evaluator serves a call */
    KERNA_LOG_WARNING    /* a compile in the background fails, or a plan fails its proof */
} kerna_log_level;

/* A host's own log. `write` gets each line, with no line end, and must copy it to keep it. If `wants` is set,
 * it is asked before each line is made. Both may be called from several threads at once, Kerna's own among
 * them, until the context and all of its programs are freed. They must not call Kerna. */
typedef struct kerna_logger {
    void (*write)(void *user, kerna_log_level level, const char *line);
    bool (*wants)(void *user, kerna_log_level level);
    void *user;
} kerna_logger;

/* A zero member takes its environment variable, and else its default. Later releases add members at the end.
 */
typedef struct kerna_options {
    size_t size;        /* sizeof(kerna_options) */
    int threads;        /* KERNA_THREADS */
    const char *target; /* KERNA_TARGET: x86-64-v2, x86-64-v3, x86-64-v4 or aarch64 */
    const char *plan;   /* KERNA_PLAN: "specialized", or "general" to run every call on the evaluator */
    int log;            /* KERNA_LOG: above zero, print the log on stderr; below, do not */
    int64_t pool_bytes; /* KERNA_POOL_BYTES: the most that the buffer pool keeps; below zero, nothing */

    const char *cache_dir; /* KERNA_CACHE_DIR: the disk cache; "" for none */
    int64_t cache_bytes;   /* KERNA_CACHE_BYTES: the most that it holds; below zero, it is only read */
    int64_t code_bytes;    /* KERNA_CODE_BYTES: the most code kept in memory for no call; below zero, none */
    const char *bundles;   /* KERNA_BUNDLES: paths to load, separated by colons; "" for none */
    const char *record;    /* KERNA_RECORD: a manifest to append new calls to; "" for none */
    int jit;               /* KERNA_JIT: above zero, compile what is missing; below, never load LLVM */
    int perf;              /* KERNA_PERF: above zero, name kernels in /tmp/perf-PID.map; below, do not */

    kerna_executor executor;   /* in place of OpenMP */
    kerna_allocator allocator; /* in place of the buffer pool */

    /* KERNA_JIT=background: above zero, a thread compiles while the evaluator serves the calls, unless `jit`
     * is below zero. Below zero, compiles block. They also do if this is zero and `jit` is above zero. */
    int background;
    kerna_logger logger; /* gets the log, whether or not it is printed */
} kerna_options;

/* `options` may be NULL. A target that this CPU cannot run serves kerna_dump only. */
KERNA_API kerna_status kerna_context_new(const kerna_options *options, kerna_context **context);
/* When its last handle goes, a context waits for the one kernel that it may be compiling in the background.
 */
KERNA_API void kerna_context_free(kerna_context *context);
KERNA_API const char *kerna_context_target(const kerna_context *context);
/* How many threads a large call from this thread would use. Until a count is given, omp_set_num_threads
 * lowers it. */
KERNA_API int kerna_context_threads(const kerna_context *context);
KERNA_API kerna_status kerna_context_set_threads(kerna_context *context, int threads);

/* Waits until the compiles that calls have left to the background so far are over. If any has failed since
 * the last wait, it returns the first such failure; the evaluator goes on serving those calls. It can be
 * interrupted. In a context whose compiles block, it does nothing. */
KERNA_API kerna_status kerna_wait_for_compiles(kerna_context *context);

/* Adds the kernels of a bundle, which `kerna precompile` makes. Loading one runs its code in this process.
 * The context keeps a copy. A damaged bundle is KERNA_ERROR_VALUE. One that has no code for this build and
 * this CPU loads, and a call that then lacks a compiler says what to do. */
KERNA_API kerna_status kerna_load_bundle(kerna_context *context, const char *path);
KERNA_API kerna_status kerna_load_bundle_bytes(kerna_context *context, const void *bytes, size_t length);

/* Counts since the context was made. Later releases add members at the end. */
typedef struct kerna_stats {
    size_t size;          /* the caller sets sizeof(kerna_stats) */
    uint64_t compiles;    /* kernels generated */
    uint64_t disk_hits;   /* kernels loaded from a disk cache */
    uint64_t bundle_hits; /* kernels loaded from a bundle */
    uint64_t plans;       /* calls that met new layouts and were planned */
    uint64_t compile_ns;  /* time spent generating kernels */
    uint64_t pool_bytes;  /* idle in the buffer pool now */
    uint64_t code_bytes;  /* of kernels in memory now */
    uint64_t unproved;    /* plans that failed their proof, and were replaced by a slow one; see KERNA_LOG */
    uint64_t fallbacks;   /* calls that the evaluator served */

    uint64_t pending_compiles; /* kernels that the background has yet to compile now */
    uint64_t failed_compiles;  /* kernels that it could not compile */
} kerna_stats;

KERNA_API void kerna_context_stats(const kerna_context *context, kerna_stats *stats);

/* The buffer pool keeps large freed buffers, whose page faults would cost more than most kernels. */

/* Uninitialized memory aligned to 64 bytes, or NULL. It may outlive the context. */
KERNA_API void *kerna_buffer_new(kerna_context *context, size_t bytes);
KERNA_API void kerna_buffer_free(void *buffer);
KERNA_API void kerna_pool_set_limit(kerna_context *context, size_t bytes);
/* Returns every idle buffer to the system. */
KERNA_API void kerna_pool_trim(kerna_context *context);

/* Programs */

typedef struct kerna_program kerna_program;

KERNA_API kerna_status kerna_parse(kerna_context *context, const char *text, kerna_program **program);
/* The same, for text that need not end in a NUL. */
KERNA_API kerna_status kerna_parse_bytes(kerna_context *context, const char *text, size_t length,
                                         kerna_program **program);
/* The same, for a caller who has values for these names. A constant of the language that is among them, such
 * as pi, nan or float32, is an input where the text reads it without `np.`. Such inputs follow the others.
 * Any other name in the list has no effect. */
KERNA_API kerna_status kerna_parse_with_names(kerna_context *context, const char *text, size_t length,
                                              const char *const *names, size_t name_count,
                                              kerna_program **program);
KERNA_API void kerna_program_free(kerna_program *program);

/* Inputs are in order of first appearance. An output that has no name is called out0, out1, ... by its
 * position. Names live as long as the program. An index or a name that is not there gives NULL or -1. */
KERNA_API size_t kerna_program_input_count(const kerna_program *program);
KERNA_API size_t kerna_program_output_count(const kerna_program *program);
KERNA_API const char *kerna_program_input_name(const kerna_program *program, size_t index);
KERNA_API const char *kerna_program_output_name(const kerna_program *program, size_t index);
KERNA_API ptrdiff_t kerna_program_input_index(const kerna_program *program, const char *name);
KERNA_API ptrdiff_t kerna_program_output_index(const kerna_program *program, const char *name);
/* The constants that the text reads and that kerna_parse_with_names could make inputs; NULL after the last.
 */
KERNA_API const char *kerna_program_constant_name(const kerna_program *program, size_t index);
/* Whether the outputs are listed as a tuple: true for "a, b" and for "a,". */
KERNA_API bool kerna_program_returns_tuple(const kerna_program *program);

/* Runs a program, compiling what it lacks. An output whose dtype is KERNA_DTYPE_NONE is allocated and filled
 * in: free it with kerna_array_free. Any other has the result's shape, and may overlap inputs.
 * A sparse result that is allocated shares the index arrays of an input that has its pattern. */
KERNA_API kerna_status kerna_run(kerna_program *program, const kerna_array *inputs, size_t input_count,
                                 kerna_array *outputs, size_t output_count);

/* Calls: a program bound to its operands' dtypes, shapes and strides */

typedef struct kerna_call kerna_call;

/* Infers the outputs and plans the call, and compiles nothing. `outputs` may be NULL, and one whose dtype is
 * KERNA_DTYPE_NONE gets the layout that Kerna would allocate. Only weak scalars and index arrays are read.
 * Another operand's `data` may be NULL, and otherwise tells which operands will overlap. Index arrays may be
 * NULL too, and then the plan is for rows of even length. */
KERNA_API kerna_status kerna_prepare(kerna_program *program, const kerna_array *inputs, size_t input_count,
                                     const kerna_array *outputs, size_t output_count, kerna_call **call);
/* kerna_prepare, and then compiles the call's kernels, or leaves them to the background. It takes the shapes
 * for steady, and gives them kernels of their own. For shapes that vary, kerna_run compiles less. */
KERNA_API kerna_status kerna_bind(kerna_program *program, const kerna_array *inputs, size_t input_count,
                                  const kerna_array *outputs, size_t output_count, kerna_call **call);
KERNA_API void kerna_call_free(kerna_call *call);

/* An output's dtype, shape and strides, which live as long as the call; NULL if there is no such output.
 * A layout that Kerna chose has no gaps, and positive strides. A sparse result's pattern has no arrays, and
 * its count is an upper bound if the inputs' had none. If it picks rows or columns, its count and index dtype
 * are estimates. */
KERNA_API const kerna_array *kerna_call_output(const kerna_call *call, size_t index);
/* Whether a run would be over in microseconds: its code is loaded and the operands are small. */
KERNA_API bool kerna_call_is_brief(const kerna_call *call);
/* The scratch memory that a run needs at the context's present thread count. */
KERNA_API size_t kerna_call_scratch_bytes(const kerna_call *call);

/* Runs on one data pointer for each input and output; a weak scalar's points to its value. With NULL for
 * `scratch`, Kerna finds its own. Operands that overlap otherwise than when bound are planned afresh.
 * A sparse operand's or result's pointer is to a kerna_array, as for kerna_run, so its pattern may change.
 * A call with sparse operands always finds its own scratch. */
KERNA_API kerna_status kerna_call_run(kerna_call *call, const void *const *inputs, void *const *outputs,
                                      void *scratch, size_t scratch_bytes);

typedef enum kerna_stage {
    KERNA_STAGE_PLAN, /* the loop nests, with the reason for each choice */
    KERNA_STAGE_IR,   /* one LLVM module that holds every kernel, as generated */
    KERNA_STAGE_OPT,  /* the same, optimized */
    KERNA_STAGE_ASM,
    KERNA_STAGE_TENSORS /* what the plan is made from: primitive operations with dtypes and shapes */
} kerna_stage;

/* Free the text with kerna_text_free. */
KERNA_API kerna_status kerna_dump(const kerna_call *call, kerna_stage stage, char **text);
KERNA_API void kerna_text_free(char *text);

/* The builder makes a program without text. Its first failure sticks, and kerna_builder_finish reports it,
 * so the calls in between need no checks. */

typedef struct kerna_builder kerna_builder;

/* A value of one builder. */
typedef struct kerna_value {
    uint32_t id;
} kerna_value;

KERNA_API kerna_status kerna_builder_new(kerna_context *context, kerna_builder **builder);
KERNA_API void kerna_builder_free(kerna_builder *builder);

/* The same name gives the same input. */
KERNA_API kerna_value kerna_build_input(kerna_builder *builder, const char *name);
KERNA_API kerna_value kerna_build_bool(kerna_builder *builder, bool value);
KERNA_API kerna_value kerna_build_int(kerna_builder *builder, int64_t value);
KERNA_API kerna_value kerna_build_uint(kerna_builder *builder, uint64_t value);
KERNA_API kerna_value kerna_build_float(kerna_builder *builder, double value);
KERNA_API kerna_value kerna_build_dtype(kerna_builder *builder, kerna_dtype dtype);
/* Such as the "wrap" of take(a, i, mode="wrap"). As in text, it is one line of UTF-8 that does not have both
 * kinds of quote. */
KERNA_API kerna_value kerna_build_string(kerna_builder *builder, const char *text);
KERNA_API kerna_value kerna_build_none(kerna_builder *builder);
KERNA_API kerna_value kerna_build_ellipsis(kerna_builder *builder);
KERNA_API kerna_value kerna_build_tuple(kerna_builder *builder, const kerna_value *items, size_t count);
/* [a, b, ...]. As an index it picks elements, where a tuple has an item for each axis. */
KERNA_API kerna_value kerna_build_list(kerna_builder *builder, const kerna_value *items, size_t count);
/* start:stop:step, where each may be None. */
KERNA_API kerna_value kerna_build_slice(kerna_builder *builder, kerna_value start, kerna_value stop,
                                        kerna_value step);
/* array[index], where the index is an integer, an integer array, a slice, None, an ellipsis or a tuple of
 * them. */
KERNA_API kerna_value kerna_build_index(kerna_builder *builder, kerna_value array, kerna_value index);
/* Any function of the language, by its NumPy name: "add", "sum", "linalg.norm". `keywords` is NULL, or holds
 * for each argument its keyword, or NULL for a positional one. */
KERNA_API kerna_value kerna_build_call(kerna_builder *builder, const char *function,
                                       const kerna_value *arguments, const char *const *keywords,
                                       size_t count);
/* Adds the next output. `name` may be NULL. */
KERNA_API void kerna_build_output(kerna_builder *builder, const char *name, kerna_value value);
/* Makes kerna_program_returns_tuple true even of a single output, as the comma of "a," does. */
KERNA_API void kerna_build_return_tuple(kerna_builder *builder);
/* Makes the program. The builder can only be freed afterwards. */
KERNA_API kerna_status kerna_builder_finish(kerna_builder *builder, kerna_program **program);

#ifdef __cplusplus
}
#endif

#endif
