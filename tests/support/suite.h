/* What every Check suite shares. */
#pragma once

#include <check.h>
#include <stdint.h>

/* Each test file defines this, and main.c runs it. */
Suite *test_suite(void);

static inline Suite *test_suite_of(const char *name, TCase *tests) {
    Suite *suite = suite_create(name);
    suite_add_tcase(suite, tests);
    return suite;
}

/* SplitMix64. The state starts as any seed. */
static inline uint64_t test_random(uint64_t *state) {
    uint64_t bits = *state += 0x9e3779b97f4a7c15U;
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9U;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111ebU;
    return bits ^ (bits >> 31);
}

/* From `low` to `high`, both included. */
static inline int64_t test_random_between(uint64_t *state, int64_t low, int64_t high) {
    return low + (int64_t)(test_random(state) % (uint64_t)(high - low + 1));
}
