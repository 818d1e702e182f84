#include "runtime/logaddexp.h"

#include <math.h>

/* 113 bits of precision. On x86-64, glibc has no functions for it before 2.26. */
#if defined(__x86_64__)
typedef __float128 quad;
#else
typedef long double quad;
#endif

/* Taylor's series, for |x| < 0.7. */
static quad expm1_quad(quad x) {
    enum { TERMS = 30 };
    quad sum = 0;
    for (int n = TERMS; n > 0; n--) sum = x * (1 + sum) / (double)n;
    return sum;
}

/* exp(x) is 2 ** k * exp(x - k * log(2)). With log(2) in parts, each product by k is exact. */
static quad exp_quad(double x) {
    static const double log_2_parts[] = {0x1.62e42fefa39efp-1, 0x1.abc9e3b39803fp-56, 0x1.7b57a079a1934p-111};
    double k = round(x / M_LN2);
    quad rest = x;
    for (int i = 0; i < 3; i++) rest -= (quad)k * log_2_parts[i];
    return (1 + expm1_quad(rest)) * ldexpl(1, (int)k);
}

/* The result is log1p(expm1(a) + exp(b)), and the two terms nearly cancel. A long double has enough spare
 * bits unless more than nine cancel, and then quadruple precision takes over. */
void kn_logaddexp_near_zero(double *a, const double *b, int64_t count) {
    for (int64_t i = 0; i < count; i++) {
        if (isnan(a[i])) continue;
        long double lesser = expl(b[i]), excess = expm1l(a[i]) + lesser;
        if (fabsl(excess) < lesser * 0x1p-9) excess = (long double)(expm1_quad(a[i]) + exp_quad(b[i]));
        a[i] = log1p((double)excess);
    }
}
