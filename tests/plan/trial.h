/* Runs a program with a trial rule, which rewrites each loop nest after the planner's own rules. */
#pragma once

#include "schedule/rules.h"
#include "tests/api/fixture.h"

enum { MOST_INPUTS = 3 };

typedef struct trial {
    const char *text;
    /* Float32 or int32, and in C order. Those with no data get whole numbers from -2 to 2, whose sums are
     * exact in any order. */
    kerna_array inputs[MOST_INPUTS];
    void (*rule)(kn_nest *nest);
} trial;

#define F32(...) ARRAY(NULL, KERNA_FLOAT32, __VA_ARGS__)
#define I32(...) ARRAY(NULL, KERNA_INT32, __VA_ARGS__)

/* Runs the program with the rule, in the test's context. */
kerna_status try_trial(const trial *given);
/* The program gives the same bytes with the rule as without it. */
void assert_rule_keeps_results(const trial *given);
