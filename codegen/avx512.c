/* AVX-512's instructions that take floats apart and put them together. */
#include "codegen/ir.h"

#include <stdio.h>

/* The immediate operand of getmant. Without a bit set, it keeps the sign and gives a size in [1, 2). */
enum { NEAR_ONE = 3, NO_SIGN = 4, NAN_IF_NEGATIVE = 8 };

typedef struct instruction {
    const char *name;
    kn_value immediate; /* or NULL */
} instruction;

static kn_value emit_on_register(kn_ir *ir, kn_value a, kn_value b, const void *detail) {
    enum { USUAL_ROUNDING = 4 };
    const instruction *wanted = detail;
    kn_value arguments[5] = {a};
    int count = 1;
    if (b) arguments[count++] = b;
    if (wanted->immediate) arguments[count++] = wanted->immediate;
    arguments[count++] = a; /* for the lanes that the mask leaves out, which are none */
    arguments[count++] = kn_scalar(ir, kn_is_double(a) ? KERNA_INT8 : KERNA_INT16, -1);
    arguments[count++] = kn_scalar(ir, KERNA_INT32, USUAL_ROUNDING);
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
