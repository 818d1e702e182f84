#include "execute/trials.h"

#include "runtime/fork.h"

#include <math.h>
#include <stdlib.h>

enum {
    /* The first launch after a change of tactics still meets the cache as the old ones left it. */
    LAUNCHES_A_SIDE = 2,
    /* A large cache may take this long to make room for an output. Only a wave that is known to be hot can
     * spare so many, so its first round of duels does without. */
    LAUNCHES_TO_SETTLE = 12,
    FIRST_REST = 32, /* in launches */
    REST_GROWTH = 4,
    LONGEST_REST = 1 << 16,
    /* A key has one of these sets. A new one takes the place of the set's least recently used. */
    SET_COUNT = 64,
    TRIALS_IN_A_SET = 4
};

/* A challenger wins a duel if it costs less than this share of the incumbent. */
static const double winning_share = 0.98;

typedef struct trial {
    uint64_t key, last_use; /* a last use of 0 marks a free place */
    kn_choices incumbent, challenger;
    kn_tactic_set measured;
    int next_option;       /* to be tried, counting KN_MOST_OPTIONS for each tactic */
    int side, timed;       /* launches in the present duel: for each side, and so far */
    double least_costs[2]; /* in it: the incumbent's and the challenger's */
    bool is_rematch;
    int rest_left, next_rest;
} trial;

struct kn_trials {
    kn_pins pins;
    kn_lock lock;
    uint64_t uses;
    trial sets[SET_COUNT][TRIALS_IN_A_SET];
};

kn_trials *kn_trials_new(kn_pins pins) {
    kn_trials *trials = calloc(1, sizeof *trials);
    if (!trials) return NULL;
    trials->pins = pins;
    kn_lock_init(&trials->lock);
    return trials;
}

void kn_trials_free(kn_trials *trials) {
    if (!trials) return;
    kn_lock_destroy(&trials->lock);
    free(trials);
}

static kn_tactic_set open_tactics(const kn_trials *trials, kn_contest contest) {
    return contest.tactics & ~trials->pins.pinned;
}

/* Returns false if every option has had its duel. */
static bool find_challenger(trial *t, kn_tactic_set open) {
    while (t->next_option < KN_TACTIC_COUNT * KN_MOST_OPTIONS) {
        int tactic = t->next_option / KN_MOST_OPTIONS, option = t->next_option % KN_MOST_OPTIONS;
        t->next_option++;
        if (!(open >> tactic & 1) || option >= kn_tactics[tactic].option_count ||
            option == t->incumbent.options[tactic])
            continue;
        t->challenger = t->incumbent;
        t->challenger.options[tactic] = (uint8_t)option;
        t->side = t->measured && tactic == KN_TACTIC_STORES ? LAUNCHES_TO_SETTLE : LAUNCHES_A_SIDE;
        return true;
    }
    return false;
}

/* Some tactic must be open. */
static void prepare_duel(trial *t, kn_tactic_set open) {
    t->timed = 0;
    t->least_costs[0] = t->least_costs[1] = INFINITY;
    if (t->is_rematch || find_challenger(t, open)) return;
    t->measured = open;
    t->rest_left = t->next_rest;
    t->next_rest = KN_MIN(t->next_rest * REST_GROWTH, LONGEST_REST);
    t->next_option = 0;
    find_challenger(t, open);
}

/* NULL if there is none. */
static trial *find_trial(kn_trials *trials, uint64_t key) {
    trial *set = trials->sets[key % SET_COUNT];
    for (trial *t = set; t < set + TRIALS_IN_A_SET; t++) {
        if (t->last_use && t->key == key) return t;
    }
    return NULL;
}

static trial *start_trial(kn_trials *trials, kn_contest contest) {
    trial *set = trials->sets[contest.key % SET_COUNT], *oldest = set;
    for (trial *t = set; t < set + TRIALS_IN_A_SET; t++) {
        if (t->last_use < oldest->last_use) oldest = t;
    }
    *oldest = (trial){contest.key, .incumbent = trials->pins.choices, .next_rest = FIRST_REST};
    prepare_duel(oldest, open_tactics(trials, contest));
    return oldest;
}

static bool is_challengers_turn(const trial *t) {
    return t->timed >= t->side;
}

static kn_choices choices_in_turn(const trial *t) {
    return is_challengers_turn(t) ? t->challenger : t->incumbent;
}

kn_turn kn_take_turn(kn_trials *trials, kn_contest contest) {
    if (!open_tactics(trials, contest)) return (kn_turn){trials->pins.choices};
    kn_lock_acquire(&trials->lock);
    trial *t = find_trial(trials, contest.key);
    if (!t) t = start_trial(trials, contest);
    t->last_use = ++trials->uses;
    kn_turn turn = {choices_in_turn(t), .is_timed = t->rest_left == 0};
    if (t->rest_left) t->rest_left--;
    kn_lock_release(&trials->lock);
    return turn;
}

static void note_cost(trial *t, kn_tactic_set open, double cost) {
    double *least = &t->least_costs[is_challengers_turn(t)];
    *least = fmin(*least, cost);
    if (++t->timed < 2 * t->side) return;
    bool has_won = t->least_costs[1] < winning_share * t->least_costs[0];
    if (has_won && t->is_rematch) t->incumbent = t->challenger;
    t->is_rematch = has_won && !t->is_rematch;
    prepare_duel(t, open);
}

/* Other threads' launches may have moved the trial on meanwhile. Then this one does not count. */
void kn_end_turn(kn_trials *trials, kn_contest contest, kn_turn turn, double cost) {
    kn_lock_acquire(&trials->lock);
    trial *t = find_trial(trials, contest.key);
    if (t && !t->rest_left) {
        kn_choices due = choices_in_turn(t);
        if (memcmp(&due, &turn.choices, sizeof due) == 0) note_cost(t, open_tactics(trials, contest), cost);
    }
    kn_lock_release(&trials->lock);
}

kn_verdict kn_untried_verdict(const kn_trials *trials) {
    return (kn_verdict){trials->pins.choices, trials->pins.pinned};
}

kn_verdict kn_verdict_on(kn_trials *trials, kn_contest contest) {
    kn_verdict verdict = kn_untried_verdict(trials);
    kn_lock_acquire(&trials->lock);
    const trial *t = find_trial(trials, contest.key);
    if (t) verdict = (kn_verdict){t->incumbent, verdict.pinned, t->measured};
    kn_lock_release(&trials->lock);
    return verdict;
}
