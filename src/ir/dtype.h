/* The dtypes of elements: their names, sizes and kinds. */
#pragma once

#include <kerna/kerna.h>

enum { KN_DTYPE_COUNT = KERNA_FLOAT64 + 1 };

/* In the order of promotion. */
typedef enum kn_kind { KN_KIND_BOOL = 1, KN_KIND_UNSIGNED, KN_KIND_SIGNED, KN_KIND_FLOAT } kn_kind;

typedef struct kn_dtype_info {
    const char *name;
    int size;
    kn_kind kind;
} kn_dtype_info;

extern const kn_dtype_info kn_dtypes[KN_DTYPE_COUNT];

static inline int kn_size(kerna_dtype dtype) {
    return kn_dtypes[dtype].size;
}

static inline bool kn_is_float(kerna_dtype dtype) {
    return kn_dtypes[dtype].kind == KN_KIND_FLOAT;
}

static inline bool kn_is_signed(kerna_dtype dtype) {
    return kn_dtypes[dtype].kind == KN_KIND_SIGNED;
}

/* The dtype of a kind and size, or KERNA_DTYPE_NONE. The 2-byte float is float16. */
kerna_dtype kn_dtype_of(kn_kind kind, int size);
