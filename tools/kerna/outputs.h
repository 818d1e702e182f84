/* What -o says of a program's outputs: for `run` a file, and for `dump` and `bench` a layout. */
#pragma once

#include "session.h"

/* Each output's value of -o, or NULL. Values without a name go to the outputs that remain, in order, and a
 * single archive takes them all. The caller frees the list. */
const char **match_outputs(const session *session, const arguments *arguments);
/* Lays an output out by a spec, or as the input of this name, which it then replaces in place. */
void lay_out_output(session *session, size_t index, const char *text);
/* Gives each sparse output that has a layout the pattern of its result, and no values yet. */
void find_output_patterns(session *session);
