/* Walks the op table over dtypes, lane counts and targets. A target that cannot run here is still compiled.
 */
#include "runtime/machine.h"
#include "tests/codegen/kernels.h"
#include "tests/codegen/reference.h"

#include <inttypes.h>
#include <math.h>

enum { PAIRS = EDGE_VALUES * EDGE_VALUES, COUNT = PAIRS + 28 * KN_MAX_LANES, LANE_COUNTS = 7 };

typedef struct trial {
    kn_op op;
    kerna_dtype from, to;
    bool has_constant; /* in place of the second operand */
    uint64_t constant;
} trial;

static uint64_t inputs[KN_DTYPE_COUNT][3][COUNT], outputs[LANE_COUNTS][COUNT];

/* Every pair of edge values, and then random ones. */
static void fill_inputs(void) {
    uint64_t state = 1;
    for (kerna_dtype dtype = KERNA_BOOL; dtype <= KERNA_FLOAT64; dtype++)
        for (int k = 0; k < 3; k++)
            for (size_t i = 0; i < COUNT; i++) {
                uint64_t edge = edge_value(dtype, k == 1 ? i / EDGE_VALUES : i + k);
                uint64_t bits = i < PAIRS ? edge : random_value(dtype, &state);
                set_bits(inputs[dtype][k], dtype, i, dtype == KERNA_BOOL && bits % 3 == 0 ? 0 : bits);
            }
}

static kerna_dtype operand_dtype(const trial *t, int k) {
    return t->op == KN_OP_WHERE && k == 0 ? KERNA_BOOL : t->from;
}

static void add_loop(draft *d, const trial *t, int lanes, int output) {
    kn_ref loop = begin_task_loop(d, lanes);
    kn_node node = {KN_NODE_OPERATION, t->to, lanes, t->op};
    for (int k = 0; k < kn_ops[t->op].arity; k++) {
        kerna_dtype dtype = operand_dtype(t, k);
        node.args[k] = k == 1 && t->has_constant
                           ? add_constant(d, dtype, lanes, (int64_t)t->constant)
                           : add_load(d, dtype, lanes, add_element(d, k, loop, kn_size(dtype)));
    }
    kn_ref result = add_node(d, node);
    add_store(d, add_element(d, output, loop, kn_size(t->to)), result);
    end_loop(d, loop);
}

static bool are_alike(kerna_dtype dtype, uint64_t a, uint64_t b) {
    return a == b || (isnan(decode(dtype, a)) && isnan(decode(dtype, b)));
}

static bool is_right(const trial *t, const uint64_t operands[3], uint64_t got) {
    if (kn_is_float(t->from) && is_maths(t->op)) {
        long double wanted =
            maths_reference(t->op, decode(t->from, operands[0]), decode(t->from, operands[1]));
        return error_in_ulps(t->to, got, wanted) <= 3.5;
    }
    uint64_t wanted = exact_reference(t->op, t->from, t->to, operands);
    if (t->op == KN_OP_MINIMUM || t->op == KN_OP_MAXIMUM) /* a zero of either sign */
        if (decode(t->to, got) == decode(t->to, wanted)) return true;
    return t->op == KN_OP_BITCAST ? got == wanted : are_alike(t->to, got, wanted);
}

/* Returns the fault that the kernel should have given. */
static kn_fault check_outputs(const trial *t, kn_target target, unsigned widths) {
    kn_fault fault = KN_FAULT_NONE;
    for (size_t i = 0; i < COUNT; i++) {
        uint64_t operands[3], scalar = get_bits(outputs[0], t->to, i);
        for (int k = 0; k < 3; k++)
            operands[k] = get_bits(inputs[operand_dtype(t, k)][k], operand_dtype(t, k), i);
        if (t->has_constant) operands[1] = t->constant;
        if (t->op == KN_OP_POWER && kn_is_signed(t->from) && decode(t->from, operands[1]) < 0)
            fault = KN_FAULT_NEGATIVE_POWER;
        if (t->op == KN_OP_FAULT && operands[0] >= KN_FIRST_PROGRAM_FAULT && operands[0] < KN_FAULT_COUNT)
            fault = KN_MAX(fault, (kn_fault)operands[0]);
        if (t->op == KN_OP_BOUND && operands[0] > operands[1]) fault = KN_FAULT_INDEX;
        bool is_key = operands[0] < operands[1] && !(operands[1] >> (8 * kn_size(t->from) - 1));
        if (t->op == KN_OP_KEY && !is_key) fault = KN_FAULT_KEY;
        if (t->op == KN_OP_INDEX && !is_index_in_range(t->from, operands[0], operands[1]))
            fault = KN_FAULT_INDEX;
        for (int w = 0; w < LANE_COUNTS; w++) {
            uint64_t got = get_bits(outputs[w], t->to, i);
            if (!(widths >> w & 1) || (w == 0 ? is_right(t, operands, got) : are_alike(t->to, got, scalar)))
                continue;
            ck_abort_msg("%s from %s to %s of %#" PRIx64 " and %#" PRIx64 " gave %#" PRIx64
                         " at %d lanes on %s",
                         kn_ops[t->op].name, kn_dtypes[t->from].name, kn_dtypes[t->to].name, operands[0],
                         operands[1], got, 1 << w, kn_target_name(target));
        }
    }
    return fault;
}

/* Bit w of `widths` asks for 2 ** w lanes. Bit 0 must be set: the others are compared with the scalar. */
static void try_on(const trial *t, kn_target target, unsigned widths) {
    draft *d = new_draft();
    void *buffers[3 + LANE_COUNTS];
    for (int k = 0; k < 3; k++) buffers[k] = inputs[operand_dtype(t, k)][k];
    for (int w = 0; w < LANE_COUNTS; w++) {
        buffers[3 + w] = memset(outputs[w], 0xa5, sizeof outputs[w]);
        if (widths >> w & 1) add_loop(d, t, 1 << w, 3 + w);
    }
    int fault = run_draft(d, target, (launch){buffers, .end = COUNT});
    if (fault != NOT_RUN) ck_assert_int_eq(fault, check_outputs(t, target, widths));
}

static void try_everywhere(const trial *t) {
    for (kn_target target = 0; target < KN_TARGET_COUNT; target++) try_on(t, target, (1 << LANE_COUNTS) - 1);
}

static bool takes(kn_op op, kerna_dtype dtype) {
    if (dtype == KERNA_FLOAT16 || dtype == KERNA_BFLOAT16) return op == KN_OP_WHERE;
    return kn_ops[op].flags & (kn_is_float(dtype)    ? KN_ON_FLOAT
                               : dtype == KERNA_BOOL ? KN_ON_BOOL
                                                     : KN_ON_INT);
}

START_TEST(conversions) {
    kerna_dtype from = _i;
    for (kerna_dtype to = KERNA_BOOL; to <= KERNA_FLOAT64; to++) {
        try_everywhere(&(trial){KN_OP_CAST, from, to});
        if (from != KERNA_BOOL && to != KERNA_BOOL && from != to && kn_size(from) == kn_size(to))
            try_everywhere(&(trial){KN_OP_BITCAST, from, to});
    }
}

START_TEST(operations) {
    kn_op op = _i;
    for (kerna_dtype dtype = KERNA_BOOL; dtype <= KERNA_FLOAT64; dtype++)
        if (takes(op, dtype))
            try_everywhere(&(trial){op, dtype, kn_ops[op].flags & KN_GIVES_BOOL ? KERNA_BOOL : dtype});
}

/* These ops have other code for a constant second operand, or LLVM has. */
static const kn_op constant_ops[] = {KN_OP_FLOOR_DIVIDE, KN_OP_REMAINDER,   KN_OP_FMOD,   KN_OP_POWER,
                                     KN_OP_LEFT_SHIFT,   KN_OP_RIGHT_SHIFT, KN_OP_MAXIMUM};

START_TEST(constant_operands) {
    static const double numbers[] = {0, 1, -1, 3, 4, -4, 64, -INFINITY};
    kn_op op = constant_ops[_i];
    for (kerna_dtype dtype = KERNA_INT8; dtype <= KERNA_FLOAT64; dtype++)
        for (size_t i = 0; i < KN_COUNT(numbers) && takes(op, dtype); i++)
            for (kn_target target = 0; target < KN_TARGET_COUNT; target++) {
                trial t = {op, dtype, dtype, true, encode(dtype, numbers[i])};
                try_on(&t, target, 1 | kn_machine_of(target)->vector_bytes / kn_size(dtype));
            }
}

Suite *test_suite(void) {
    Suite *suite = suite_create("ops");
    TCase *cases = tcase_create("ops");
    tcase_add_unchecked_fixture(cases, fill_inputs, NULL);
    tcase_add_loop_test(cases, conversions, KERNA_BOOL, KN_DTYPE_COUNT);
    tcase_add_loop_test(cases, operations, KN_OP_BITCAST + 1, KN_OP_COUNT);
    tcase_add_loop_test(cases, constant_operands, 0, KN_COUNT(constant_ops));
    suite_add_tcase(suite, cases);
    return suite;
}
