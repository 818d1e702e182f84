/* Weak numbers while a program is lowered. Arithmetic on them is done at once, on the host.
 *
 * A weak input's value is no part of a plan's key, so the plan must serve other values too. Hence what is
 * done to such a number is also recorded as *steps*, which each later call replays; see scalars.h. Where the
 * IR itself rests on a value, as it does on an axis, that is *pinned*: a step checks that it is unchanged. */
#pragma once

#include "numpy/lowerer.h"

typedef struct kn_weak {
    kn_number value; /* for the inputs at hand */
    uint32_t step;   /* that computes it in later calls, if it is from the inputs */
    kn_origin origin : 8;
    /* If it is the result of a maths function, which one and of what. Else `operands` is NULL. */
    kn_op function : 16;
    const kn_object *operands;
} kn_weak;

kn_object kn_weak_new(kn_lowerer *lowerer, kn_type type, kn_number value, kn_origin origin);
kn_object kn_weak_input(kn_lowerer *lowerer, size_t index);

static inline kn_object kn_weak_integer(kn_lowerer *lowerer, kn_integer value, kn_origin origin) {
    return kn_weak_new(lowerer, KN_WEAK_INT, (kn_number){value}, origin);
}

static inline kn_object kn_weak_real(kn_lowerer *lowerer, double value) {
    return kn_weak_new(lowerer, KN_WEAK_FLOAT, kn_real(value), KN_FROM_TEXT);
}

kn_object kn_weak_apply(kn_lowerer *lowerer, kn_op op, const kn_object *operands);
/* As kn_number_cast. */
kn_object kn_weak_cast(kn_lowerer *lowerer, kn_object weak, kn_type to);
/* For a number that is about to meet float32. The result of a maths function is computed again as an
 * element's would be, so that log(x) / log(10) is 1 where x is 10. */
kn_object kn_weak_for_float32(kn_lowerer *lowerer, kn_object weak);
/* The value, which the lowering may then rest on: a call with another one is lowered afresh. */
kn_number kn_weak_pin(kn_lowerer *lowerer, kn_object weak);

/* The number's bits, and a SCALAR that holds it in each call. The dtype is of the number's kind, and no
 * 16-bit float. They raise if it cannot hold the number. */
uint64_t kn_weak_bits(kn_lowerer *lowerer, kn_object weak, kerna_dtype dtype);
const kn_tensor *kn_weak_slot(kn_lowerer *lowerer, kn_object weak, kerna_dtype dtype);

/* Sets the program's scalars, in `lasting`. */
void kn_keep_scalars(const kn_lowerer *lowerer, kn_arena *lasting, kn_lowered *lowered);
