#include "runtime/x86.h"

#if defined(__x86_64__)
#include <cpuid.h>
#include <pthread.h>

enum { STATE_SSE = 0x2, STATE_AVX = 0x4, STATE_AVX512 = 0xE0 };

/* What each level adds to the one before. __builtin_cpu_supports knows the levels only in recent
 * compilers, and GCC 12's denies every feature to a vendor other than Intel and AMD. */
static const kn_x86_features additions[] = {
    [KN_X86_64_V2] = {.basic = bit_SSE3 | bit_SSSE3 | bit_SSE4_1 | bit_SSE4_2 | bit_POPCNT | bit_CMPXCHG16B,
                      .extended = bit_LAHF_LM},
    [KN_X86_64_V3] = {.basic = bit_AVX | bit_F16C | bit_FMA | bit_MOVBE | bit_OSXSAVE,
                      .structured = bit_AVX2 | bit_BMI | bit_BMI2,
                      .extended = bit_LZCNT,
                      .saved_state = STATE_SSE | STATE_AVX},
    [KN_X86_64_V4] = {.structured = bit_AVX512F | bit_AVX512BW | bit_AVX512CD | bit_AVX512DQ | bit_AVX512VL,
                      .saved_state = STATE_AVX512},
};

static kn_x86_features own;

/* __get_cpuid writes nothing for a leaf that the CPU lacks. */
static void read_features(void) {
    uint32_t unused = 0;
    __get_cpuid(1, &unused, &unused, &own.basic, &unused);
    uint32_t last_subleaf = 0;
    __get_cpuid_count(7, 0, &last_subleaf, &own.structured, &own.structured_more, &unused);
    if (last_subleaf >= 1) __get_cpuid_count(7, 1, &own.structured_next, &unused, &unused, &unused);
    __get_cpuid(0x80000001, &unused, &unused, &own.extended, &unused);
    if (own.basic & bit_OSXSAVE) __asm__ volatile("xgetbv" : "=a"(own.saved_state) : "c"(0) : "edx");
}

/* Read once, since in a virtual machine each CPUID traps. */
kn_x86_features kn_x86_own_features(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, read_features);
    return own;
}

bool kn_x86_runs(kn_x86_features features, kn_target target) {
    if (target > KN_X86_64_V4) return false;
    for (const kn_x86_features *needs = additions; needs <= &additions[target]; needs++) {
        if (needs->basic & ~features.basic || needs->structured & ~features.structured ||
            needs->extended & ~features.extended || needs->saved_state & ~features.saved_state)
            return false;
    }
    return true;
}

/* Each level has its own encoding of the instructions, and a CPU may have either without the other. */
bool kn_x86_has_vnni(kn_x86_features features, kn_target target) {
    enum { AVX_VNNI = 1 << 4 }; /* which older compilers do not name */
    if (!kn_x86_runs(features, target)) return false;
    if (target == KN_X86_64_V4) return features.structured_more & bit_AVX512VNNI;
    return target == KN_X86_64_V3 && features.structured_next & AVX_VNNI;
}
#endif
