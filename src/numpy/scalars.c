#include "numpy/scalars.h"

#include "rewrite/fold.h"

bool kn_scalar_compute(kn_target target, const kn_scalar_step *step, const kn_number *operands,
                       kn_number *result) {
    if (step->kind == KN_SCALAR_CAST) return kn_number_cast(operands[0], step->type, step->to, result);
    return kn_number_apply(target, step->op, step->type, operands, result);
}

/* Rounded up, so that the registers after them are aligned. */
static size_t slot_words(const kn_scalars *scalars) {
    return scalars->slot_count + scalars->slot_count % 2;
}

size_t kn_scalars_bytes(const kn_scalars *scalars) {
    return slot_words(scalars) * sizeof(uint64_t) + scalars->step_count * sizeof(kn_number);
}

static bool evaluate_step(kn_target target, const kn_scalar_step *step, const void *const *inputs,
                          uint64_t *slots, const kn_number *registers, kn_number *result) {
    const size_t *args = step->args;
    switch (step->kind) {
    case KN_SCALAR_INPUT: *result = kn_number_load(inputs[args[0]], step->type, step->op); return true;
    case KN_SCALAR_CONSTANT: *result = step->value; return true;
    case KN_SCALAR_STORE: return kn_number_encode(registers[args[0]], step->type, &slots[step->slot]);
    /* A float leaves the rest of its register zero, so this compares bits. */
    case KN_SCALAR_GUARD: return registers[args[0]].integer == step->value.integer;
    default:
        return kn_scalar_compute(
            target, step, (kn_number[]){registers[args[0]], registers[args[1]], registers[args[2]]}, result);
    }
}

bool kn_scalars_evaluate(const kn_scalars *scalars, const void *const *inputs, uint64_t *slots) {
    kn_number *registers = (kn_number *)(slots + slot_words(scalars));
    memcpy(slots, scalars->slots, scalars->slot_count * sizeof *slots);
    for (size_t i = 0; i < scalars->step_count; i++)
        if (!evaluate_step(scalars->target, &scalars->steps[i], inputs, slots, registers, &registers[i]))
            return false;
    return true;
}
