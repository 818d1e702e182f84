#include "runtime/functions.h"

#include "runtime/cpu.h"
#include "runtime/fault.h"
#include "runtime/interrupt.h"
#include "runtime/logaddexp.h"
#include "runtime/pattern.h"
#include "runtime/sleef_version.h"
#include "runtime/sort.h"
#include "runtime/stream.h"
#include "runtime/vector_call.h"

#include <math.h>
#if defined(__x86_64__)
#include <emmintrin.h>
#endif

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

/* Kerna needs functions in which a lane's result does not depend on the other lanes. SLEEF 3 gives those a
 * prefix, and in SLEEF 4 all are so. */
#if KN_SLEEF_MAJOR < 4
#define SLEEF(name, accuracy, prefix, shape, isa) Sleef_##prefix##_##name##shape##_##accuracy##isa
#else
#define SLEEF(name, accuracy, prefix, shape, isa) Sleef_##name##shape##_##accuracy##isa
#endif

/* sleef.h declares only what the compiler's own target can call, and just the addresses are needed here. */
#define DECLARE(op, name, accuracy, prefix, floats, doubles, isa)                                            \
    void SLEEF(name, accuracy, prefix, floats, isa)(void);                                                   \
    void SLEEF(name, accuracy, prefix, doubles, isa)(void);

/* SLEEF 4 has no vector functions for SSE4, so these take their names, and call its scalar ones. */
#define DEFINE_BY_LANES(op, name, accuracy, prefix, floats, doubles, isa)                                    \
    BY_LANES(SLEEF(name, accuracy, prefix, floats, isa), __m128, float, SLEEF(name, accuracy, , f, ))        \
    BY_LANES(SLEEF(name, accuracy, prefix, doubles, isa), __m128d, double, SLEEF(name, accuracy, , , ))

#define BY_LANES(function, vector, lane, scalar_function)                                                    \
    lane scalar_function(lane x);                                                                            \
    static vector function(vector x) {                                                                       \
        for (size_t i = 0; i < sizeof x / sizeof(lane); i++) x[i] = scalar_function(x[i]);                   \
        return x;                                                                                            \
    }

#define ENTRY(op, size, function) [KN_FUNCTION_SLOT(KN_FUNCTION_##op, size)] = (kn_function)(function)

#define ENTRIES(op, name, accuracy, prefix, floats, doubles, isa)                                            \
    ENTRY(op, 4, SLEEF(name, accuracy, prefix, floats, isa)),                                                \
        ENTRY(op, 8, SLEEF(name, accuracy, prefix, doubles, isa)),

#define DEFINE_TABLE(table, stream_writer, PROVIDE, ...)                                                     \
    KN_VECTOR_FUNCTIONS(PROVIDE, __VA_ARGS__)                                                                \
    static const kn_function table[] = {ENTRY(FIND, 8, kn_find_entries),                                     \
                                        ENTRY(SORT, 8, kn_sort_keys),                                        \
                                        ENTRY(BAD_INDEX, 8, kn_note_bad_indices),                            \
                                        ENTRY(STREAM, 8, stream_writer),                                     \
                                        ENTRY(SHOULD_STOP, 8, kn_should_stop),                               \
                                        ENTRY(FMOD, 4, fmod_floats),                                         \
                                        ENTRY(FMOD, 8, fmod_doubles),                                        \
                                        ENTRY(LOGADDEXP_NEAR_ZERO, 8, kn_logaddexp_near_zero),               \
                                        KN_VECTOR_FUNCTIONS(ENTRIES, __VA_ARGS__)}

#if defined(__x86_64__)
#if KN_SLEEF_MAJOR < 4
DEFINE_TABLE(sse4, kn_stream_in_16_bytes, DECLARE, cinz, f4, d2, sse4);
#else
DEFINE_TABLE(sse4, kn_stream_in_16_bytes, DEFINE_BY_LANES, cinz, f4, d2, sse4);
#endif
DEFINE_TABLE(avx2, kn_stream_in_32_bytes, DECLARE, finz, f8, d4, avx2);
DEFINE_TABLE(avx512, kn_stream_in_64_bytes, DECLARE, finz, f16, d8, avx512f);
static const kn_function *const tables[KN_TARGET_COUNT] = {
    [KN_X86_64_V2] = sse4, [KN_X86_64_V3] = avx2, [KN_X86_64_V4] = avx512};
static kn_vector_caller *const callers[KN_TARGET_COUNT] = {[KN_X86_64_V2] = kn_call_on_16_bytes,
                                                           [KN_X86_64_V3] = kn_call_on_32_bytes,
                                                           [KN_X86_64_V4] = kn_call_on_64_bytes};
#else
DEFINE_TABLE(neon, kn_stream_in_16_bytes, DECLARE, finz, f4, d2, advsimd);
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
