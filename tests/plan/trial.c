#include "tests/plan/trial.h"

#include "api/context.h"

static size_t element_count(const kerna_array *array) {
    size_t count = 1;
    for (int axis = 0; axis < array->rank; axis++) count *= (size_t)array->shape[axis];
    return count;
}

static void *small_numbers(const kerna_array *array, uint64_t seed) {
    void *memory = test_memory(element_count(array), sizeof(float));
    for (size_t i = 0; i < element_count(array); i++) {
        int32_t number = (int32_t)test_random_between(&seed, -2, 2);
        if (array->dtype == KERNA_INT32)
            ((int32_t *)memory)[i] = number;
        else
            ((float *)memory)[i] = (float)number;
    }
    return memory;
}

/* Returns their number. */
static size_t fill_inputs(const trial *given, kerna_array *inputs) {
    size_t count = 0;
    for (; count < MOST_INPUTS && given->inputs[count].shape; count++) {
        inputs[count] = given->inputs[count];
        if (!inputs[count].data) inputs[count].data = small_numbers(&inputs[count], count);
    }
    return count;
}

kerna_status try_trial(const trial *given) {
    kerna_array inputs[MOST_INPUTS];
    size_t count = fill_inputs(given, inputs);
    test_context()->tuning.trial_rule = given->rule;
    return try_evaluate(given->text, inputs, count);
}

void assert_rule_keeps_results(const trial *given) {
    kerna_array inputs[MOST_INPUTS];
    size_t count = fill_inputs(given, inputs);
    test_context()->tuning.trial_rule = NULL;
    const kerna_array *expected = evaluate(given->text, inputs, count);
    test_context()->tuning.trial_rule = given->rule;
    const kerna_array *actual = evaluate(given->text, inputs, count);
    for (size_t i = 0; i < kerna_program_output_count(parsed(given->text)); i++) {
        size_t bytes = element_count(&expected[i]) * kerna_dtype_size(expected[i].dtype);
        ck_assert_msg(memcmp(actual[i].data, expected[i].data, bytes) == 0, "output %zu of %s differs", i,
                      given->text);
    }
}
