/* How a call's scalar slots follow from its weak inputs: a short program of steps, which lowering records and
 * each call replays. For `a[:k] * (1 / k)` with a float32 array, the steps are
 *
 *     0: input k    1: guard that r0 is what it was    2: constant 1.0    3: cast r0 to float
 *     4: divide r2 by r3    5: store r4 in a slot, as float32
 *
 * where r0 is the *register* that holds the result of step 0.
 */
#pragma once

#include "ir/number.h"
#include "ir/tensor.h"
#include "runtime/abi.h"

typedef enum kn_scalar_step_kind {
    KN_SCALAR_INPUT,    /* the input args[0], of the dtype `type`; `op` is whether it is byte-swapped */
    KN_SCALAR_CONSTANT, /* `value` */
    KN_SCALAR_APPLY,    /* `op` of args, which are of `type` */
    KN_SCALAR_CAST,     /* args[0], from `type` to `to` */
    KN_SCALAR_STORE,    /* puts args[0] in `slot`, as the dtype `type` */
    KN_SCALAR_GUARD     /* fails unless args[0] is `value` */
} kn_scalar_step_kind;

/* Step i writes register i. It has no padding, so its bytes are its key. */
typedef struct kn_scalar_step {
    kn_number value;
    size_t args[3]; /* registers, except in an input */
    uint32_t slot;
    uint8_t kind, op, type, to;
} kn_scalar_step;

struct kn_scalars {
    const kn_scalar_step *steps;
    size_t step_count;
    const uint64_t *slots; /* right already, but for those that a step stores */
    size_t slot_count;
    kn_target target;
};

/* Runs a step that applies or casts. Returns false if an integer overflows. */
bool kn_scalar_compute(kn_target target, const kn_scalar_step *step, const kn_number *operands,
                       kn_number *result);

/* The bytes that kn_scalars_evaluate needs: the slots come first, and its own working space follows. */
size_t kn_scalars_bytes(const kn_scalars *scalars);
/* Fills the slots for another call, where inputs[i] points to input i's data. Allocates nothing. Returns
 * false if the lowering does not hold for these values, because one shapes a result or is at fault: lowering
 * again then gives the right tensors, or the error. `slots` is aligned to 16 bytes. */
bool kn_scalars_evaluate(const kn_scalars *scalars, const void *const *inputs, uint64_t *slots);
