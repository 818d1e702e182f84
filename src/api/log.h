/* Counts and logs what happens to calls. */
#pragma once

#include <kerna/kerna.h>

/* The call has just been planned. */
void kn_note_plan(const kerna_call *call);
/* The call's first plan failed its proof. */
void kn_note_flaw(const kerna_call *call);
