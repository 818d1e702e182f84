#include "numpy/lower.h"

typedef enum step_kind { STEP_INPUT, STEP_CONSTANT, STEP_APPLY, STEP_CAST, STEP_STORE, STEP_GUARD } step_kind;

/* Step i writes register i. It has no padding, so its bytes are its key. */
typedef struct kn_scalar_step {
    kn_number value; /* of a constant, or that a guard expects */
    size_t args[3];  /* registers, or the index of an input */
    uint32_t slot;
    uint8_t kind;
    uint8_t op;   /* for an input, whether it is byte-swapped */
    uint8_t type; /* of the operands, or the dtype in memory */
    uint8_t to;
} scalar_step;

struct kn_scalars {
    const scalar_step *steps;
    size_t step_count;
    const uint64_t *slots; /* right already, but for those that a step stores */
    size_t slot_count;
    kn_target target;
};

static bool run_step(kn_target target, const scalar_step *step, const kn_number *operands,
                     kn_number *result) {
    if (step->kind == STEP_CAST) return kn_number_cast(operands[0], step->type, step->to, result);
    return kn_number_apply(target, step->op, step->type, operands, result);
}

static size_t add_step(kn_lowerer *lowerer, const scalar_step *step) {
    size_t *number = kn_map_at(lowerer->arena, &lowerer->step_numbers, step, sizeof *step);
    if (!*number) {
        KN_PUSH(lowerer->arena, lowerer->steps, *step);
        *number = lowerer->steps.count;
    }
    return *number - 1;
}

static size_t register_of(kn_lowerer *lowerer, const kn_weak *weak) {
    if (weak->origin == KN_FROM_INPUTS) return weak->step;
    return add_step(lowerer, &(scalar_step){weak->value, .kind = STEP_CONSTANT});
}

static kn_object term_of(kn_lowerer *lowerer, kn_type type, const kn_weak *weak) {
    return (kn_object){KN_OBJECT_WEAK, (uint8_t)type, .weak = KN_COPY(lowerer->arena, weak, 1)};
}

kn_object kn_weak_new(kn_lowerer *lowerer, kn_type type, kn_number value, kn_origin origin) {
    return term_of(lowerer, type, &(kn_weak){value, origin});
}

kn_object kn_weak_input(kn_lowerer *lowerer, size_t index) {
    const kerna_array *input = &lowerer->request->inputs[index];
    scalar_step step = {.args = {index}, .kind = STEP_INPUT, .type = input->dtype};
    step.op = (input->flags & KERNA_ARRAY_BYTE_SWAPPED) != 0;
    kn_weak weak = {kn_number_load(input->data, input->dtype, step.op), KN_FROM_INPUTS,
                    add_step(lowerer, &step)};
    return term_of(lowerer, kn_weak_type(input->dtype), &weak);
}

static kn_object fold(kn_lowerer *lowerer, scalar_step *step, const kn_object *operands, kn_type type) {
    int count = kn_ops[step->op].arity;
    kn_number values[3] = {0};
    kn_weak result = {0};
    for (int i = 0; i < count; i++) {
        values[i] = operands[i].weak->value;
        result.origin = KN_MAX(result.origin, operands[i].weak->origin);
    }
    if (!run_step(lowerer->request->target, step, values, &result.value)) {
        if (step->kind == STEP_CAST)
            kn_reject(lowerer, KERNA_ERROR_OVERFLOW, "%g cannot become an integer", values[0].real);
        kn_reject(lowerer, KERNA_ERROR_OVERFLOW,
                  "the integer result of %s does not fit in 128 bits; use floats", kn_callee(lowerer));
    }
    if (result.origin == KN_FROM_INPUTS) {
        for (int i = 0; i < count; i++) step->args[i] = register_of(lowerer, operands[i].weak);
        result.step = add_step(lowerer, step);
    }
    if (step->type == KN_WEAK_FLOAT && kn_ops[step->op].flags & KN_INEXACT) {
        result.function = step->op;
        result.operands = KN_COPY(lowerer->arena, operands, count);
    }
    return term_of(lowerer, type, &result);
}

kn_object kn_weak_apply(kn_lowerer *lowerer, kn_op op, const kn_object *operands) {
    scalar_step step = {.kind = STEP_APPLY, .op = op, .type = operands[op == KN_OP_WHERE].type};
    return fold(lowerer, &step, operands, kn_ops[op].flags & KN_GIVES_BOOL ? KN_WEAK_BOOL : step.type);
}

kn_object kn_weak_for_float32(kn_lowerer *lowerer, kn_object weak) {
    if (!weak.weak->operands) return weak;
    scalar_step step = {.kind = STEP_APPLY, .op = weak.weak->function, .type = KERNA_FLOAT32};
    return fold(lowerer, &step, weak.weak->operands, KN_WEAK_FLOAT);
}

kn_object kn_weak_cast(kn_lowerer *lowerer, kn_object weak, kn_type to) {
    if (weak.type == to) return weak;
    scalar_step step = {.kind = STEP_CAST, .op = KN_OP_CAST, .type = weak.type, .to = (uint8_t)to};
    return fold(lowerer, &step, &weak, kn_weak_type(to));
}

kn_number kn_weak_pin(kn_lowerer *lowerer, kn_object weak) {
    if (weak.weak->origin == KN_FROM_INPUTS)
        add_step(lowerer, &(scalar_step){weak.weak->value, {weak.weak->step}, .kind = STEP_GUARD});
    return weak.weak->value;
}

uint64_t kn_weak_bits(kn_lowerer *lowerer, kn_object weak, kerna_dtype dtype) {
    uint64_t bits;
    if (!kn_number_encode(weak.weak->value, dtype, &bits))
        kn_reject(lowerer, KERNA_ERROR_OVERFLOW, "%s is out of range for %s", kn_describe(lowerer, weak),
                  kn_type_name(dtype));
    return bits;
}

const kn_tensor *kn_weak_slot(kn_lowerer *lowerer, kn_object weak, kerna_dtype dtype) {
    uint64_t bits = kn_weak_bits(lowerer, weak, dtype);
    kn_origin origin = weak.weak->origin;
    uint64_t key[] = {dtype, origin, origin == KN_FROM_INPUTS ? weak.weak->step : bits};
    size_t *number = kn_map_at(lowerer->arena, &lowerer->scalar_numbers, key, sizeof key);
    if (!*number || (lowerer->request->general && origin != KN_FROM_TEXT)) {
        if (origin == KN_FROM_INPUTS)
            add_step(lowerer, &(scalar_step){.args = {weak.weak->step},
                                             .slot = (uint32_t)lowerer->slots.count,
                                             .kind = STEP_STORE,
                                             .type = dtype});
        KN_PUSH(lowerer->arena, lowerer->slots, bits);
        *number = kn_tensor_scalar(lowerer, dtype, lowerer->slots.count - 1, origin == KN_FROM_TEXT)->id + 1;
    }
    return lowerer->tensors.items[*number - 1];
}

void kn_scalars_finish(kn_lowerer *lowerer, kn_lowered *lowered) {
    kn_arena *lasting = lowerer->request->lasting;
    lowered->scalar_count = lowerer->slots.count;
    lowered->scalar_values = KN_COPY(lasting, lowerer->slots.items, lowerer->slots.count);
    size_t count = lowerer->steps.count;
    while (count > 0 && lowerer->steps.items[count - 1].kind == STEP_INPUT) count--;
    if (count == 0) return;
    kn_scalars scalars = {KN_COPY(lasting, lowerer->steps.items, count), count, lowered->scalar_values,
                          lowered->scalar_count, lowerer->request->target};
    lowered->scalars = KN_COPY(lasting, &scalars, 1);
}

/* Rounded up, so that the registers after them are aligned. */
static size_t slot_words(const kn_scalars *scalars) {
    return scalars->slot_count + scalars->slot_count % 2;
}

size_t kn_scalars_bytes(const kn_scalars *scalars) {
    return slot_words(scalars) * sizeof(uint64_t) + scalars->step_count * sizeof(kn_number);
}

static bool evaluate_step(kn_target target, const scalar_step *step, const void *const *inputs,
                          uint64_t *slots, const kn_number *registers, kn_number *result) {
    const size_t *args = step->args;
    switch (step->kind) {
    case STEP_INPUT: *result = kn_number_load(inputs[args[0]], step->type, step->op); return true;
    case STEP_CONSTANT: *result = step->value; return true;
    case STEP_STORE: return kn_number_encode(registers[args[0]], step->type, &slots[step->slot]);
    /* A float leaves the rest of its register zero, so this compares bits. */
    case STEP_GUARD: return registers[args[0]].integer == step->value.integer;
    default:
        return run_step(target, step,
                        (kn_number[]){registers[args[0]], registers[args[1]], registers[args[2]]}, result);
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
