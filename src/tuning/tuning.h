/* All that steers the planner, apart from the program, its operands and the machine. */
#pragma once

#include "support/arena.h"
#include "tuning/rules.h"
#include "tuning/thresholds.h"

struct kn_nest;

/* When a shape gets its flexible plan (api/steadiness.c) */
typedef enum kn_flexibility { KN_FLEXIBLE_AS_SEEN, KN_FLEXIBLE_NEVER, KN_FLEXIBLE_ALWAYS } kn_flexibility;

typedef struct kn_tuning {
    kn_thresholds thresholds;
    kn_rule_set rules; /* those that may fire */
    bool is_strict;    /* a plan that fails its proof is an error, and is not replaced */
    kn_flexibility flexibility;
    /* If not NULL, this rewrites each loop nest after the other rules. Tests bring in rules of their own with
     * it, faulty ones among them. */
    void (*trial_rule)(struct kn_nest *nest);
} kn_tuning;

extern const kn_tuning kn_default_tuning;
/* No optional rule: each stage is a kernel that visits one point at a time. */
extern const kn_tuning kn_plain_tuning;

static inline bool kn_allows(const kn_tuning *tuning, kn_rule rule) {
    return tuning->rules & kn_rule_bit(rule);
}

/* Applies settings in order, as in "run_bytes=64, rules=off, tiles=on, strict=on", where `rules` stands for
 * them all. Raises on an unknown name, or a value that is out of range. */
void kn_read_tuning(kn_arena *arena, const char *settings, kn_tuning *tuning);
