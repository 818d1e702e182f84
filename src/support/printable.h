#pragma once

#include "support/arena.h"

/* A copy of a user's text that is safe on one line of a terminal: each control character becomes a question
 * mark. Text of over `most_bytes` is cut between two characters, and ends in "...". */
const char *kn_printable(kn_arena *arena, const char *text, size_t most_bytes);
