/* The first few distinct forms that a program's plans have had. Later plans share these in place of copies of
 * their own, which would be most of a plan's memory. Any number of threads may look and add at once. */
#pragma once

#include "plan/plan.h"

/* Zeroed, it is empty. */
typedef struct kn_known_forms {
    struct kn_known_form *_Atomic latest;
} kn_known_forms;

/* One that has this key and the same names as `form`, or NULL. It lasts until kn_forget_forms. */
const kn_form *kn_shared_form(const kn_known_forms *known, kn_hash key, const kn_form *form);
/* Adds copies of the plan's forms, as far as there is room. */
kerna_status kn_learn_forms(kn_known_forms *known, const kn_plan *plan);
void kn_forget_forms(kn_known_forms *known);
