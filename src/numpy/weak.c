#include "numpy/weak.h"

#include "numpy/scalars.h"

/* Returns the register that the step writes. Equal steps are one. */
static uint32_t add_step(kn_lowerer *lowerer, const kn_scalar_step *step) {
    size_t *number = kn_map_at(lowerer->scratch, &lowerer->step_numbers, step, sizeof *step);
    if (!*number) {
        KN_PUSH(lowerer->scratch, lowerer->steps, *step);
        *number = lowerer->steps.count;
    }
    return (uint32_t)(*number - 1);
}

static size_t register_of(kn_lowerer *lowerer, const kn_weak *weak) {
    if (weak->origin == KN_FROM_INPUTS) return weak->step;
    return add_step(lowerer, &(kn_scalar_step){weak->value, .kind = KN_SCALAR_CONSTANT});
}

static kn_object object_of_weak(kn_lowerer *lowerer, kn_type type, const kn_weak *weak) {
    return (kn_object){KN_OBJECT_WEAK, (uint8_t)type, .weak = KN_COPY(lowerer->scratch, weak, 1)};
}

kn_object kn_weak_new(kn_lowerer *lowerer, kn_type type, kn_number value, kn_origin origin) {
    return object_of_weak(lowerer, type, &(kn_weak){value, .origin = origin});
}

kn_object kn_weak_input(kn_lowerer *lowerer, size_t index) {
    const kerna_array *input = &lowerer->request->inputs[index];
    kn_scalar_step step = {.args = {index}, .kind = KN_SCALAR_INPUT, .type = input->dtype};
    step.op = (input->flags & KERNA_ARRAY_BYTE_SWAPPED) != 0;
    kn_weak weak = {kn_number_load(input->data, input->dtype, step.op), add_step(lowerer, &step),
                    KN_FROM_INPUTS};
    return object_of_weak(lowerer, kn_weak_type(input->dtype), &weak);
}

/* Computes a step now, and records it if later calls must repeat it. `type` is that of the result. */
static kn_object fold(kn_lowerer *lowerer, kn_scalar_step *step, const kn_object *operands, kn_type type) {
    int count = kn_ops[step->op].arity;
    kn_number values[3] = {0};
    kn_weak result = {0};
    for (int i = 0; i < count; i++) {
        values[i] = operands[i].weak->value;
        result.origin = KN_MAX(result.origin, operands[i].weak->origin);
    }
    if (!kn_scalar_compute(lowerer->request->target, step, values, &result.value)) {
        if (step->kind == KN_SCALAR_CAST)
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
        result.operands = KN_COPY(lowerer->scratch, operands, count);
    }
    return object_of_weak(lowerer, type, &result);
}

kn_object kn_weak_apply(kn_lowerer *lowerer, kn_op op, const kn_object *operands) {
    kn_scalar_step step = {.kind = KN_SCALAR_APPLY, .op = op, .type = operands[kn_ops[op].arity - 1].type};
    return fold(lowerer, &step, operands, kn_ops[op].flags & KN_GIVES_BOOL ? KN_WEAK_BOOL : step.type);
}

kn_object kn_weak_for_float32(kn_lowerer *lowerer, kn_object weak) {
    if (!weak.weak->operands) return weak;
    kn_scalar_step step = {.kind = KN_SCALAR_APPLY, .op = weak.weak->function, .type = KERNA_FLOAT32};
    return fold(lowerer, &step, weak.weak->operands, KN_WEAK_FLOAT);
}

kn_object kn_weak_cast(kn_lowerer *lowerer, kn_object weak, kn_type to) {
    if (weak.type == to) return weak;
    kn_scalar_step step = {.kind = KN_SCALAR_CAST, .op = KN_OP_CAST, .type = weak.type, .to = (uint8_t)to};
    return fold(lowerer, &step, &weak, kn_weak_type(to));
}

kn_number kn_weak_pin(kn_lowerer *lowerer, kn_object weak) {
    if (weak.weak->origin == KN_FROM_INPUTS)
        add_step(lowerer, &(kn_scalar_step){weak.weak->value, {weak.weak->step}, .kind = KN_SCALAR_GUARD});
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
    if (weak.weak->origin != KN_FROM_INPUTS)
        return kn_tensor_scalar(&lowerer->builder, dtype, bits, weak.weak->origin);
    uint32_t key[] = {weak.weak->step, dtype};
    size_t *known = kn_map_at(lowerer->scratch, &lowerer->input_scalars, key, sizeof key);
    if (!*known) {
        const kn_tensor *scalar = kn_tensor_scalar(&lowerer->builder, dtype, bits, KN_FROM_INPUTS);
        kn_scalar_step store = {.args = {weak.weak->step},
                                .slot = (uint32_t)scalar->index,
                                .kind = KN_SCALAR_STORE,
                                .type = dtype};
        add_step(lowerer, &store);
        *known = (uintptr_t)scalar;
    }
    return (const kn_tensor *)*known;
}

void kn_keep_scalars(const kn_lowerer *lowerer, kn_arena *lasting, kn_lowered *lowered) {
    lowered->scalar_count = lowerer->builder.slots.count;
    lowered->scalar_values = KN_COPY(lasting, lowerer->builder.slots.items, lowered->scalar_count);
    size_t count = lowerer->steps.count;
    while (count > 0 && lowerer->steps.items[count - 1].kind == KN_SCALAR_INPUT)
        count--; /* nothing uses it */
    if (count == 0) return;
    kn_scalars scalars = {KN_COPY(lasting, lowerer->steps.items, count), count, lowered->scalar_values,
                          lowered->scalar_count, lowerer->request->target};
    lowered->scalars = KN_COPY(lasting, &scalars, 1);
}
