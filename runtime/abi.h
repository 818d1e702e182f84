/* What generated code and the code that calls it agree on. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef enum kn_target { KN_X86_64_V2, KN_X86_64_V3, KN_X86_64_V4, KN_AARCH64, KN_TARGET_COUNT } kn_target;

/* What a kernel returns. It finishes its tasks even after a fault. */
typedef enum kn_fault {
    KN_FAULT_NONE,
    KN_FAULT_NEGATIVE_POWER,
    KN_FAULT_INDEX,
    KN_FAULT_KEY,
    /* The rest are conditions that a program tests itself, and reports by KN_OP_FAULT. */
    KN_FAULT_BIN_EDGES,
    KN_FAULT_SELECTED_COUNT,
    KN_FAULT_EMPTY_SELECTION,
    KN_FAULT_COUNT
} kn_fault;

enum { KN_FIRST_PROGRAM_FAULT = KN_FAULT_BIN_EDGES };

/* Into which cache a prefetch brings its line: none, the nearest, or the second level. */
typedef enum kn_prefetch_level { KN_PREFETCH_OFF, KN_PREFETCH_NEAR, KN_PREFETCH_FAR } kn_prefetch_level;

/* An entry of the table through which kernels reach outside functions. */
typedef void (*kn_function)(void);

/* A kernel. Its work is cut into tasks, which any threads may run in any order. It runs those in [begin,
 * end), of which there is at least one, and returns a kn_fault. `parameters` holds the numbers that are not
 * compiled in, such as extents and strides, and `buffers` the addresses of the arrays. `scratch` is this
 * thread's, aligned to 64 bytes. */
typedef int32_t (*kn_kernel_entry)(const int64_t *parameters, char *const *buffers, char *scratch,
                                   int64_t begin, int64_t end, const kn_function *functions);
