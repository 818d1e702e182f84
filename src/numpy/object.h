/* An object is what a node of the graph stands for while it is lowered: whatever Python would compute there,
 * with a tensor in the place of an array. */
#pragma once

#include "ir/number.h"
#include "ir/tensor.h"
#include "syntax/builtin.h"

typedef enum kn_object_kind {
    KN_OBJECT_NONE,
    KN_OBJECT_ELLIPSIS,
    KN_OBJECT_DTYPE,
    KN_OBJECT_STRING,
    KN_OBJECT_WEAK, /* a Python number; see weak.h */
    KN_OBJECT_TENSOR,
    KN_OBJECT_SELECTION, /* x[mask]; see selections.h */
    KN_OBJECT_TUPLE,
    KN_OBJECT_LIST,
    KN_OBJECT_SLICE /* its items are the start, the stop and the step */
} kn_object_kind;

/* Zeroed, it is None. */
struct kn_object {
    uint8_t kind;
    uint8_t type;   /* the kn_type of a dtype, a weak number, a tensor or a selection */
    uint32_t count; /* of items */
    union {
        const char *text;
        const struct kn_weak *weak;
        const kn_tensor *tensor;
        const struct kn_selection *selection;
        const kn_object *items;
    };
};

/* An argument that is left out is None. */
static inline bool kn_given(kn_object object) {
    return object.kind != KN_OBJECT_NONE;
}

static inline bool kn_is_numeric(kn_object object) {
    return object.kind == KN_OBJECT_WEAK || object.kind == KN_OBJECT_TENSOR;
}

static inline bool kn_is_sequence(kn_object object) {
    return object.kind == KN_OBJECT_TUPLE || object.kind == KN_OBJECT_LIST;
}

static inline kn_object kn_object_of(const kn_tensor *tensor) {
    return (kn_object){KN_OBJECT_TENSOR, tensor->dtype, .tensor = tensor};
}
