#include "runtime/functions.h"

#include "runtime/cpu.h"
#include "runtime/fault.h"
#include "runtime/interrupt.h"
#include "runtime/pattern.h"
#include "runtime/sort.h"
#include "runtime/stream.h"
#include "runtime/vector_call.h"

#include <math.h>

/* SLEEF's fmod gives NaN for huge quotients, so these use libm's. That may take a thousand times as long as
 * the planner expects, so they poll for an interrupt themselves. */
static void fmod_floats(float *a, const float *b, int64_t count) {
    if (kn_should_stop()) return;
    for (int64_t i = 0; i < count; i++) a[i] = fmodf(a[i], b[i]);
}

static void fmod_doubles(double *a, const double *b, int64_t count) {
    if (kn_should_stop()) return;
    for (int64_t i = 0; i < count; i++) a[i] = fmod(a[i], b[i]);
}

/* 113 bits of precision. glibc declares x86's functions only to GCC. */
#if defined(__x86_64__)
__float128 expf128(__float128 x), expm1f128(__float128 x);
#define QUAD(function) function##f128
#else
#define QUAD(function) function##l
#endif

/* Here exp(a) + exp(b) is close to 1, so the result is log1p(expm1(a) + exp(b)), and the two terms nearly
 * cancel. A long double has enough spare bits unless more than nine cancel, and then quadruple precision
 * takes over. */
static void logaddexp_near_zero(double *a, const double *b, int64_t count) {
    for (int64_t i = 0; i < count; i++) {
        if (isnan(a[i])) continue;
        long double lesser = expl(b[i]), excess = expm1l(a[i]) + lesser;
        if (fabsl(excess) < lesser * 0x1p-9) excess = (long double)(QUAD(expm1)(a[i]) + QUAD(exp)(b[i]));
        a[i] = log1p((double)excess);
    }
}

/* The cinz and finz variants are those in which a lane's result does not depend on the other lanes. */
#define SLEEF(name, accuracy, variant, shape, isa) Sleef_##variant##_##name##shape##_##accuracy##isa

/* sleef.h declares only what the compiler's own target can call, and just the addresses are needed here. */
#define DECLARE(op, name, accuracy, variant, floats, doubles, isa)                                           \
    void SLEEF(name, accuracy, variant, floats, isa)(void);                                                  \
    void SLEEF(name, accuracy, variant, doubles, isa)(void);

#define ENTRIES(op, name, accuracy, variant, floats, doubles, isa)                                           \
    [KN_FUNCTION_SLOT(KN_FUNCTION_##op, 4)] = SLEEF(name, accuracy, variant, floats, isa),                   \
                                        [KN_FUNCTION_SLOT(KN_FUNCTION_##op, 8)] =                            \
                                            SLEEF(name, accuracy, variant, doubles, isa),

#define DEFINE_TABLE(table, stream_writer, ...)                                                              \
    KN_VECTOR_FUNCTIONS(DECLARE, __VA_ARGS__)                                                                \
    static const kn_function table[] = {                                                                     \
        [KN_FUNCTION_SLOT(KN_FUNCTION_FIND, 8)] = (kn_function)kn_find_entries,                              \
        [KN_FUNCTION_SLOT(KN_FUNCTION_SORT, 8)] = (kn_function)kn_sort_keys,                                 \
        [KN_FUNCTION_SLOT(KN_FUNCTION_BAD_INDEX, 8)] = (kn_function)kn_note_bad_indices,                     \
        [KN_FUNCTION_SLOT(KN_FUNCTION_STREAM, 8)] = (kn_function)(stream_writer),                            \
        [KN_FUNCTION_SLOT(KN_FUNCTION_SHOULD_STOP, 8)] = (kn_function)kn_should_stop,                        \
        [KN_FUNCTION_SLOT(KN_FUNCTION_FMOD, 4)] = (kn_function)fmod_floats,                                  \
        [KN_FUNCTION_SLOT(KN_FUNCTION_FMOD, 8)] = (kn_function)fmod_doubles,                                 \
        [KN_FUNCTION_SLOT(KN_FUNCTION_LOGADDEXP_NEAR_ZERO, 8)] = (kn_function)logaddexp_near_zero,           \
        KN_VECTOR_FUNCTIONS(ENTRIES, __VA_ARGS__)}

#if defined(__x86_64__)
DEFINE_TABLE(sse4, kn_stream_in_16_bytes, cinz, f4, d2, sse4);
DEFINE_TABLE(avx2, kn_stream_in_32_bytes, finz, f8, d4, avx2);
DEFINE_TABLE(avx512, kn_stream_in_64_bytes, finz, f16, d8, avx512f);
static const kn_function *const tables[KN_TARGET_COUNT] = {
    [KN_X86_64_V2] = sse4, [KN_X86_64_V3] = avx2, [KN_X86_64_V4] = avx512};
static kn_vector_caller *const callers[KN_TARGET_COUNT] = {[KN_X86_64_V2] = kn_call_on_16_bytes,
                                                           [KN_X86_64_V3] = kn_call_on_32_bytes,
                                                           [KN_X86_64_V4] = kn_call_on_64_bytes};
#else
DEFINE_TABLE(neon, kn_stream_in_16_bytes, finz, f4, d2, advsimd);
static const kn_function *const tables[KN_TARGET_COUNT] = {[KN_AARCH64] = neon};
static kn_vector_caller *const callers[KN_TARGET_COUNT] = {[KN_AARCH64] = kn_call_on_16_bytes};
#endif

const kn_function *kn_functions(kn_target target) {
    return tables[target];
}

/* SLEEF's scalar functions may differ from its vector ones in the last bit, so this calls the latter. */
double kn_call_function(kn_target target, kn_function_id id, int size, double a, double b) {
    /* A plan for another CPU is for a bundle or a dump, and never runs. */
    if (!kn_cpu_runs(target)) target = kn_best_target();
    kn_function function = tables[target][KN_FUNCTION_SLOT(id, size)];
    if (id < KN_FUNCTION_FMOD) return callers[target](function, size, a, b);
    ((void (*)(double *, const double *, int64_t))function)(&a, &b, 1);
    return a;
}
