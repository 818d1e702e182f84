/* Takes a session's program and operands from a line of a manifest. A word NAME=... on the command line then
 * gives one of the line's ranges a value, an input another operand, or an input's integers a range. */
#pragma once

#include "operand.h"
#include "session.h"
#include "timing.h"

/* Sets the session's line and program, and chooses the ranges' values. */
void recorded_open(session *session, const arguments *arguments);
/* Whether the word has chosen a range's value, and so is no operand. */
bool recorded_takes_word(const session *session, const char *word);
/* Loads an input. Its text is what the command line gives, or NULL. */
void recorded_load_input(session *session, size_t index, operand operand);
/* Lays out the outputs as the line has them. Needs the inputs. */
void recorded_lay_out_outputs(session *session);
/* Prints the ranges' values on a line that starts with `label`, if there are any. */
void recorded_print_ranges(const session *session, const char *label);
/* Warns if the made-up operands have not led to the kernels of the recorded call. */
void recorded_compare(const session *session, kernel_timings kernels);
