/* AVX-512's instructions that take floats apart and put them together. */
#include "codegen/ir.h"

#include <stdio.h>

/* Bits of getmant's immediate operand. With none set, the result keeps its sign and has a magnitude in [1,
 * 2). NEAR_ONE asks for [0.75, 1.5) instead. */
enum { NEAR_ONE = 3, NO_SIGN = 4, NAN_IF_NEGATIVE = 8 };

typedef struct instruction {
    const char *name;
    kn_value immediate; /* or NULL */
} instruction;

static kn_value emit_on_register(kn_ir *ir, kn_value a, kn_value b, const void *detail) {
    enum { CURRENT_ROUNDING_MODE = 4, ALL_LANES = -1 };
    const instruction *wanted = detail;
    kn_value arguments[5] = {a};
    int count = 1;
    if (b) arguments[count++] = b;
    if (wanted->immediate) arguments[count++] = wanted->immediate;
    /* LLVM has only the masked forms, which also take a value for the masked-off lanes and a mask. */
    arguments[count++] = a;
    arguments[count++] = kn_scalar(ir, kn_is_double(a) ? KERNA_INT8 : KERNA_INT16, ALL_LANES);
    arguments[count++] = kn_scalar(ir, KERNA_INT32, CURRENT_ROUNDING_MODE);
    char name[48];
    snprintf(name, sizeof name, "x86.avx512.mask.%s.%s.512", wanted->name, kn_is_double(a) ? "pd" : "ps");
    return kn_intrinsic(ir, name, NULL, arguments, count);
}

static kn_value emit_getmant(kn_ir *ir, kn_value x, int immediate) {
    instruction getmant = {"getmant", kn_scalar(ir, KERNA_INT32, immediate)};
    return kn_by_register(ir, emit_on_register, x, NULL, &getmant);
}

kn_value kn_avx512_significand(kn_ir *ir, kn_value x) {
    return emit_getmant(ir, x, 0);
}

kn_value kn_avx512_significand_near_one(kn_ir *ir, kn_value x) {
    return emit_getmant(ir, x, NEAR_ONE | NO_SIGN | NAN_IF_NEGATIVE);
}

kn_value kn_avx512_exponent(kn_ir *ir, kn_value x) {
    return kn_by_register(ir, emit_on_register, x, NULL, &(instruction){"getexp"});
}

kn_value kn_avx512_scale(kn_ir *ir, kn_value x, kn_value n) {
    return kn_by_register(ir, emit_on_register, x, n, &(instruction){"scalef"});
}
