/* Finds the fastest tactics (tuning/tactics.h) for the CPU at hand, by timing the calls that a program makes
 * anyway. Nothing runs only to be measured, so there is no pause.
 *
 * Waves with the same kernels, threads and about the same work share a *trial*. It has the *incumbent*
 * choices, which start as the defaults. In a *duel*, a few launches use those, and as many then use a
 * *challenger* that differs in one tactic. The challenger takes over if its best time is better in two duels
 * in a row. Once each other option has had its chance, the trial rests. Noise may have misled it, so it later
 * starts again, after ever longer rests. */
#pragma once

#include "tuning/tactics.h"

typedef struct kn_trials kn_trials;

/* NULL if memory runs out. Any number of threads may use one. */
kn_trials *kn_trials_new(kn_pins pins);
/* Takes NULL. */
void kn_trials_free(kn_trials *trials);

/* What a trial is about */
typedef struct kn_contest {
    uint64_t key;
    kn_tactic_set tactics; /* that its kernels have */
} kn_contest;

/* One launch's part in a trial */
typedef struct kn_turn {
    kn_choices choices;
    bool is_timed; /* if so, the trial wants to hear what it cost */
} kn_turn;

kn_turn kn_take_turn(kn_trials *trials, kn_contest contest);
/* `cost` is the time for each unit of work. */
void kn_end_turn(kn_trials *trials, kn_contest contest, kn_turn turn, double cost);

/* What has been chosen so far, and how */
typedef struct kn_verdict {
    kn_choices choices;
    kn_tactic_set pinned, measured;
} kn_verdict;

/* The verdict for work that is too short to be timed. */
kn_verdict kn_untried_verdict(const kn_trials *trials);
kn_verdict kn_verdict_on(kn_trials *trials, kn_contest contest);
