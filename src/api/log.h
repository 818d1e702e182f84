/* Counts and logs what happens to calls. */
#pragma once

#include "runtime/logger.h"

/* Names the call by its line of a manifest, or by the start of its program and operands if that is long. */
kn_subject kn_subject_of(const kerna_call *call);

/* The call has just been planned. */
void kn_note_plan(const kerna_call *call);
/* The call's first plan failed its proof. */
void kn_note_flaw(const kerna_call *call);
/* The evaluator is about to run the call. */
void kn_note_fallback(const kerna_call *call);
