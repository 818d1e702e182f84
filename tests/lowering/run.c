#include "run.h"

#include "evaluate.h"
#include "tuning/tuning.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

static kn_number read_number(char **text, kerna_dtype dtype) {
    if (kn_is_float(dtype)) return kn_real(strtod(*text, text));
    return (kn_number){dtype == KERNA_UINT64 ? (kn_integer)strtoull(*text, text, 10)
                                             : strtoll(*text, text, 10)};
}

static kerna_array weak_number(test_call *call, char *text) {
    kerna_dtype dtype = strpbrk(text, "TF") ? KERNA_BOOL : strpbrk(text, ".en") ? KERNA_FLOAT64 : KERNA_INT64;
    if (dtype == KERNA_INT64 && text[0] != '-' && strtoull(text, NULL, 10) > INT64_MAX) dtype = KERNA_UINT64;
    uint64_t *bits = KN_NEW(&call->arena, uint64_t, 1);
    kn_number_encode(dtype == KERNA_BOOL ? (kn_number){text[0] == 'T'} : read_number(&text, dtype), dtype,
                     bits);
    return (kerna_array){bits, dtype, .flags = KERNA_ARRAY_WEAK};
}

/* A 16-bit float is a float32 with fewer bits, once float16's exponent is rescaled. */
static uint64_t encode(kn_number number, kerna_dtype dtype) {
    uint64_t bits;
    if (dtype == KERNA_FLOAT16) number.real = ldexp(number.real, -112);
    ck_assert(kn_number_encode(number, kn_is_half(dtype) ? KERNA_FLOAT32 : dtype, &bits));
    if (dtype == KERNA_FLOAT16) return (bits >> 16 & 0x8000) | (bits >> 13 & 0x7FFF);
    return dtype == KERNA_BFLOAT16 ? bits >> 16 : bits;
}

kerna_array test_array(test_call *call, const char *text) {
    char *name = kn_arena_format(&call->arena, "%s", text), *at = strchr(name, '[');
    if (!at) return weak_number(call, name);
    *at++ = '\0';
    int64_t *shape = KN_NEW(&call->arena, int64_t, KERNA_MAX_RANK),
            *strides = KN_NEW(&call->arena, int64_t, KERNA_MAX_RANK);
    kerna_array array = {.dtype = kerna_dtype_from_name(name), .shape = shape, .strides = strides};
    for (; *at != ']'; at += *at == ',') shape[array.rank++] = strtoll(at, &at, 10);
    int64_t size = kn_size(array.dtype), count = 1;
    for (int axis = array.rank - 1; axis >= 0; count *= shape[axis--]) strides[axis] = count * size;
    array.data = KN_NEW(&call->arena, uint64_t, count);
    bool listed = *++at;
    for (int64_t i = 0; i < count; i++) {
        kn_number counted = kn_is_float(array.dtype) ? kn_real((double)i) : (kn_number){i};
        uint64_t bits = encode(listed ? read_number(&at, array.dtype) : counted, array.dtype);
        memcpy((char *)array.data + i * size, &bits, size);
    }
    return array;
}

kerna_status test_start(test_call *call, const char *program, const char *const *inputs) {
    *call = (test_call){0};
    for (int i = 0; i < TEST_MAX_INPUTS && inputs[i]; i++) call->inputs[i] = test_array(call, inputs[i]);
    kerna_status status = kn_parse(program, strlen(program), &call->graph);
    call->request = (kn_lowering){call->graph, call->inputs, .arena = &call->arena, .lasting = &call->arena,
                                  .thresholds = &kn_default_tuning.thresholds};
    return status;
}

static void lower(void *argument) {
    test_call *call = argument;
    call->lowered = kn_lower(&call->request);
}

kerna_status test_lower(test_call *call) {
    return kn_try(lower, call);
}

void test_end(test_call *call) {
    kn_graph_free(call->graph);
    kn_arena_free(&call->arena);
}

static void print_tensor(kn_arena *arena, kn_text *text, const kn_tensor *tensor, const kn_number *elements) {
    kn_print(arena, text, "%s[", kerna_dtype_name(tensor->dtype));
    for (int axis = 0; axis < tensor->rank; axis++)
        kn_print(arena, text, "%s%" PRId64, axis ? "," : "", tensor->shape[axis]);
    kn_print(arena, text, "]");
    for (int64_t i = 0; i < kn_element_count(tensor); i++) {
        kn_number x = elements[i];
        if (kn_is_float(tensor->dtype))
            kn_print(arena, text, " %.*g", tensor->dtype == KERNA_FLOAT64 ? 14 : 7,
                     isnan(x.real) ? NAN : x.real);
        else
            kn_print(arena, text, " %s%" PRIu64, x.integer < 0 ? "-" : "",
                     (uint64_t)(x.integer < 0 ? -x.integer : x.integer));
    }
}

typedef struct printing {
    test_call *call;
    const uint64_t *slots;
    kn_text text;
} printing;

static void print_outputs(void *argument) {
    printing *job = argument;
    test_call *call = job->call;
    kn_number **elements = test_evaluate(&call->request, &call->lowered, job->slots);
    for (size_t i = 0; i < kn_graph_output_count(call->graph); i++) {
        kn_print(&call->arena, &job->text, "%s", i ? "; " : "");
        print_tensor(&call->arena, &job->text, call->lowered.outputs[i],
                     elements[call->lowered.outputs[i]->id]);
    }
}

const char *test_outputs(test_call *call, const uint64_t *slots) {
    printing job = {call, slots};
    ck_assert_msg(kn_try(print_outputs, &job) == KERNA_OK, "%s", kerna_last_error());
    return job.text.items;
}

void test_check(const test_case *row) {
    test_call call;
    kerna_status status = test_start(&call, row->program, row->inputs);
    for (size_t i = 0; status == KERNA_OK && i < kn_graph_input_count(call.graph); i++)
        ck_assert_msg(i < TEST_MAX_INPUTS && row->inputs[i], "%s: too many inputs", row->program);
    if (status == KERNA_OK) status = test_lower(&call);
    const char *got =
        status == KERNA_OK ? test_outputs(&call, call.lowered.scalar_values) : kerna_last_error();
    bool matches = status == KERNA_OK ? strcmp(got, row->expected) == 0 : strstr(got, row->expected) != NULL;
    ck_assert_msg(matches && status == row->status, "%s gave status %d and '%s', not %d and '%s'",
                  row->program, status, got, row->status, row->expected);
    test_end(&call);
}
