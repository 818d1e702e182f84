#pragma once

#include "harness.h"

/* Loads the bytes as the command loads an operand's file, for `dump` and for `run`, and uses what comes. */
void try_operand_file(const void *bytes, size_t length);
