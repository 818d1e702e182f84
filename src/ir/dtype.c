#include "ir/dtype.h"

#include <string.h>

const kn_dtype_info kn_dtypes[KN_DTYPE_COUNT] = {
    [KERNA_BOOL] = {"bool", 1, KN_KIND_BOOL},          [KERNA_INT8] = {"int8", 1, KN_KIND_SIGNED},
    [KERNA_INT16] = {"int16", 2, KN_KIND_SIGNED},      [KERNA_INT32] = {"int32", 4, KN_KIND_SIGNED},
    [KERNA_INT64] = {"int64", 8, KN_KIND_SIGNED},      [KERNA_UINT8] = {"uint8", 1, KN_KIND_UNSIGNED},
    [KERNA_UINT16] = {"uint16", 2, KN_KIND_UNSIGNED},  [KERNA_UINT32] = {"uint32", 4, KN_KIND_UNSIGNED},
    [KERNA_UINT64] = {"uint64", 8, KN_KIND_UNSIGNED},  [KERNA_FLOAT16] = {"float16", 2, KN_KIND_FLOAT},
    [KERNA_BFLOAT16] = {"bfloat16", 2, KN_KIND_FLOAT}, [KERNA_FLOAT32] = {"float32", 4, KN_KIND_FLOAT},
    [KERNA_FLOAT64] = {"float64", 8, KN_KIND_FLOAT},
};

kerna_dtype kn_dtype_of(kn_kind kind, int size) {
    for (kerna_dtype dtype = KERNA_BOOL; dtype <= KERNA_FLOAT64; dtype++)
        if (kn_dtypes[dtype].kind == kind && kn_dtypes[dtype].size == size) return dtype;
    return KERNA_DTYPE_NONE;
}

const char *kerna_dtype_name(kerna_dtype dtype) {
    return (unsigned)dtype < KN_DTYPE_COUNT ? kn_dtypes[dtype].name : NULL;
}

size_t kerna_dtype_size(kerna_dtype dtype) {
    return (unsigned)dtype < KN_DTYPE_COUNT ? (size_t)kn_size(dtype) : 0;
}

kerna_dtype kerna_dtype_from_name(const char *name) {
    for (kerna_dtype dtype = KERNA_BOOL; name && dtype <= KERNA_FLOAT64; dtype++)
        if (strcmp(name, kn_dtypes[dtype].name) == 0) return dtype;
    return KERNA_DTYPE_NONE;
}
