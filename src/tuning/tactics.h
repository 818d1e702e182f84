/* A *tactic* is a way of moving data that suits some CPUs and not others, and changes no result. Kernels hold
 * code for all of a tactic's options, and are told at each launch which to take. So one kernel serves every
 * CPU of a target, and execute/trials.h can find the fastest options by timing real calls. */
#pragma once

#include "support/arena.h"

#include <stdint.h>

/* In the order in which trials take them up */
typedef enum kn_tactic {
    KN_TACTIC_PICKS,    /* the kn_prefetch_level for rows that indices pick from a large table */
    KN_TACTIC_GATHERS,  /* whether one instruction loads all the lanes that indices pick: 1 or 0 */
    KN_TACTIC_STORES,   /* whether a large output bypasses the cache: 1 or 0 */
    KN_TACTIC_STREAMS,  /* how many far-apart parts of a large operand a reduction reads in turn */
    KN_TACTIC_PREFETCH, /* the kn_prefetch_level for large operands that are read in order */
    KN_TACTIC_COUNT
} kn_tactic;

enum { KN_MOST_OPTIONS = 3 };

typedef struct kn_tactic_info {
    const char *name;
    int option_count;
    struct kn_tactic_option {
        const char *name;
        int64_t value;          /* that kernels get */
    } options[KN_MOST_OPTIONS]; /* the default comes first */
} kn_tactic_info;

extern const kn_tactic_info kn_tactics[KN_TACTIC_COUNT];

/* One bit for each tactic */
typedef unsigned kn_tactic_set;

/* The number of an option of each tactic. Zeroed, it has the defaults. */
typedef struct kn_choices {
    uint8_t options[KN_TACTIC_COUNT];
} kn_choices;

/* What the user has settled, and trials leave alone */
typedef struct kn_pins {
    kn_tactic_set pinned;
    kn_choices choices;
} kn_pins;

/* Reads KERNA_TACTICS, such as "stores=cached, streams=1". The word "default" pins every tactic that is not
 * named to its default. Raises on an unknown name or option. */
kn_pins kn_read_pins(kn_arena *arena, const char *settings);
/* Prints some tactics' choices as kn_read_pins takes them. */
void kn_print_choices(kn_arena *arena, kn_text *text, kn_tactic_set tactics, kn_choices choices);
