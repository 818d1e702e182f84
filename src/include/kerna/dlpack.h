/* Converts between kerna_array and DLPack's tensors, without copying data.
 *
 * It takes DLPack's header from release 0.6 on. To use a copy of your own, include that first.
 * The functions are inline, so that the library needs no such header, and they cannot set kerna_last_error().
 * One that fails changes no array or tensor, and points `*cause` at a constant message. `cause` may be NULL.
 */
#ifndef KERNA_DLPACK_H
#define KERNA_DLPACK_H

#ifndef DLPACK_DLPACK_H_
#include <dlpack/dlpack.h>
#endif
#include <kerna/kerna.h>

#include <stdlib.h>
#include <string.h>

/* Names that start with kn_ are private. */

static inline kerna_status kn_dlpack_fail(const char **cause, kerna_status status, const char *message) {
    if (cause) *cause = message;
    return status;
}

static inline int kn_dlpack_code(kerna_dtype dtype) {
    if (dtype == KERNA_BOOL) return 6; /* kDLBool, which headers before 0.8 lack */
    if (dtype <= KERNA_INT64) return kDLInt;
    if (dtype <= KERNA_UINT64) return kDLUInt;
    return dtype == KERNA_BFLOAT16 ? kDLBfloat : kDLFloat;
}

static inline kerna_dtype kn_dlpack_dtype(DLDataType type) {
    for (int i = KERNA_BOOL; type.lanes == 1 && i <= KERNA_FLOAT64; i++) {
        kerna_dtype dtype = (kerna_dtype)i;
        if (type.code == kn_dlpack_code(dtype) && type.bits == 8 * kerna_dtype_size(dtype)) return dtype;
    }
    return KERNA_DTYPE_NONE;
}

static inline kerna_status kn_dlpack_check_rank(int rank, const int64_t *shape, const char **cause) {
    if (rank > KERNA_MAX_RANK)
        return kn_dlpack_fail(cause, KERNA_ERROR_LIMIT, "the rank passes the limit of 32");
    if (rank < 0 || (rank > 0 && !shape))
        return kn_dlpack_fail(cause, KERNA_ERROR_VALUE, "the shape is missing");
    return KERNA_OK;
}

/* Describes a tensor in the CPU's memory, pinned or not. The array borrows the tensor's data and shape, and
 * `strides`, which has room for one number for each axis. */
static inline kerna_status kerna_from_dlpack(const DLTensor *tensor, kerna_array *array, int64_t *strides,
                                             const char **cause) {
    DLDeviceType device = tensor->device.device_type;
    if (device != kDLCPU && device != kDLCUDAHost && device != kDLROCMHost)
        return kn_dlpack_fail(cause, KERNA_ERROR_TYPE, "the tensor is not in the CPU's memory");
    kerna_dtype dtype = kn_dlpack_dtype(tensor->dtype);
    if (dtype == KERNA_DTYPE_NONE)
        return kn_dlpack_fail(
            cause, KERNA_ERROR_TYPE,
            tensor->dtype.code == kDLComplex
                ? "the tensor is complex, and Kerna has no complex numbers"
                : "the tensor's dtype is not bool, an integer of 8 to 64 bits or a float of "
                  "16 to 64 bits");
    kerna_status status = kn_dlpack_check_rank(tensor->ndim, tensor->shape, cause);
    if (status != KERNA_OK) return status;

    bool empty = false, overflows = false;
    for (int axis = 0; axis < tensor->ndim; axis++) {
        if (tensor->shape[axis] < 0) return kn_dlpack_fail(cause, KERNA_ERROR_VALUE, "the shape is negative");
        empty |= tensor->shape[axis] == 0;
        if (!tensor->strides) continue;
        if (!__builtin_mul_overflow(tensor->strides[axis], tensor->dtype.bits / 8, &strides[axis])) continue;
        strides[axis] = 0;
        overflows |= tensor->shape[axis] > 1;
    }
    if (overflows && !empty) return kn_dlpack_fail(cause, KERNA_ERROR_VALUE, "a stride in bytes overflows");
    if (!tensor->data && !empty) return kn_dlpack_fail(cause, KERNA_ERROR_VALUE, "the tensor has no data");

    memset(array, 0, sizeof *array);
    array->data = tensor->data ? (char *)tensor->data + tensor->byte_offset : NULL;
    array->dtype = dtype;
    array->rank = tensor->ndim;
    array->shape = tensor->shape;
    array->strides = tensor->strides ? strides : NULL;
    return KERNA_OK;
}

/* Describes a dense array in native byte order. The tensor borrows the array's data and shape, and `strides`,
 * which has room for one number for each axis. */
static inline kerna_status kerna_to_dlpack(const kerna_array *array, DLTensor *tensor, int64_t *strides,
                                           const char **cause) {
    int64_t size = (int64_t)kerna_dtype_size(array->dtype);
    if (size == 0) return kn_dlpack_fail(cause, KERNA_ERROR_TYPE, "the array has no dtype");
    if (array->pattern) return kn_dlpack_fail(cause, KERNA_ERROR_TYPE, "DLPack has no sparse matrices");
    if (size > 1 && (array->flags & KERNA_ARRAY_BYTE_SWAPPED))
        return kn_dlpack_fail(cause, KERNA_ERROR_TYPE, "DLPack has only the native byte order");
    kerna_status status = kn_dlpack_check_rank(array->rank, array->shape, cause);
    if (status != KERNA_OK) return status;

    int64_t dense = size;
    for (int axis = array->rank - 1; axis >= 0; axis--) {
        int64_t extent = array->shape[axis], bytes = array->strides ? array->strides[axis] : dense;
        if (extent < 0) return kn_dlpack_fail(cause, KERNA_ERROR_VALUE, "the shape is negative");
        if (extent > 1 && bytes % size != 0)
            return kn_dlpack_fail(cause, KERNA_ERROR_VALUE, "a stride is not a whole number of elements");
        if (extent > 1 && !array->strides && __builtin_mul_overflow(dense, extent, &dense))
            return kn_dlpack_fail(cause, KERNA_ERROR_VALUE, "the array's size overflows");
        strides[axis] = bytes / size;
    }

    memset(tensor, 0, sizeof *tensor);
    tensor->data = array->data;
    tensor->device.device_type = kDLCPU;
    tensor->ndim = array->rank;
    tensor->dtype.code = (uint8_t)kn_dlpack_code(array->dtype);
    tensor->dtype.bits = (uint8_t)(8 * size);
    tensor->dtype.lanes = 1;
    tensor->shape = (int64_t *)array->shape;
    tensor->strides = strides;
    return KERNA_OK;
}

typedef struct kn_dlpack_owner {
    DLManagedTensor managed;
#ifdef DLPACK_MAJOR_VERSION
    DLManagedTensorVersioned versioned;
#endif
    kerna_array array;
    int64_t shape[KERNA_MAX_RANK], strides[KERNA_MAX_RANK];
} kn_dlpack_owner;

static inline void kn_dlpack_free(void *owner) {
    kerna_array_free(&((kn_dlpack_owner *)owner)->array);
    free(owner);
}

static inline void kn_dlpack_delete(DLManagedTensor *tensor) {
    kn_dlpack_free(tensor->manager_ctx);
}

static inline kerna_status kn_dlpack_move(kerna_array *array, kn_dlpack_owner **made, const char **cause) {
    kn_dlpack_owner *owner = (kn_dlpack_owner *)calloc(1, sizeof *owner);
    if (!owner) return kn_dlpack_fail(cause, KERNA_ERROR_MEMORY, "out of memory");
    kerna_status status = kerna_to_dlpack(array, &owner->managed.dl_tensor, owner->strides, cause);
    if (status != KERNA_OK) {
        free(owner);
        return status;
    }
    for (int axis = 0; axis < array->rank; axis++) owner->shape[axis] = array->shape[axis];
    owner->managed.dl_tensor.shape = owner->shape;
    owner->array = *array;
    memset(array, 0, sizeof *array);
    *made = owner;
    return KERNA_OK;
}

/* Moves an array into a tensor, and zeroes it. The tensor's deleter, which any thread may call, frees what
 * kerna_run allocated; other data must outlive the tensor. A read-only array is refused. */
static inline kerna_status kerna_to_dlpack_managed(kerna_array *array, DLManagedTensor **tensor,
                                                   const char **cause) {
    if (array->flags & KERNA_ARRAY_READ_ONLY)
        return kn_dlpack_fail(cause, KERNA_ERROR_VALUE, "only a versioned tensor can be read-only");
    kn_dlpack_owner *owner = NULL;
    kerna_status status = kn_dlpack_move(array, &owner, cause);
    if (status != KERNA_OK) return status;
    owner->managed.manager_ctx = owner;
    owner->managed.deleter = kn_dlpack_delete;
    *tensor = &owner->managed;
    return KERNA_OK;
}

#ifdef DLPACK_MAJOR_VERSION

static inline void kn_dlpack_delete_versioned(DLManagedTensorVersioned *tensor) {
    kn_dlpack_free(tensor->manager_ctx);
}

/* As kerna_from_dlpack, and checks the version and keeps the read-only flag. The caller keeps the tensor. */
static inline kerna_status kerna_from_dlpack_versioned(const DLManagedTensorVersioned *tensor,
                                                       kerna_array *array, int64_t *strides,
                                                       const char **cause) {
    if (tensor->version.major != DLPACK_MAJOR_VERSION)
        return kn_dlpack_fail(cause, KERNA_ERROR_TYPE, "the tensor has another major version of DLPack");
    kerna_status status = kerna_from_dlpack(&tensor->dl_tensor, array, strides, cause);
    if (status == KERNA_OK && (tensor->flags & DLPACK_FLAG_BITMASK_READ_ONLY))
        array->flags = KERNA_ARRAY_READ_ONLY;
    return status;
}

/* As kerna_to_dlpack_managed, but a read-only array gives a read-only tensor. */
static inline kerna_status kerna_to_dlpack_versioned(kerna_array *array, DLManagedTensorVersioned **tensor,
                                                     const char **cause) {
    kn_dlpack_owner *owner = NULL;
    kerna_status status = kn_dlpack_move(array, &owner, cause);
    if (status != KERNA_OK) return status;
    owner->versioned.version.major = DLPACK_MAJOR_VERSION;
    owner->versioned.version.minor = DLPACK_MINOR_VERSION;
    owner->versioned.manager_ctx = owner;
    owner->versioned.deleter = kn_dlpack_delete_versioned;
    owner->versioned.flags = owner->array.flags & KERNA_ARRAY_READ_ONLY ? DLPACK_FLAG_BITMASK_READ_ONLY : 0;
    owner->versioned.dl_tensor = owner->managed.dl_tensor;
    *tensor = &owner->versioned;
    return KERNA_OK;
}

#endif

#endif
