/* The command exits at its first failure, and frees nothing. A fuzzer has to go on. */
#pragma once

#include <stdbool.h>

/* Runs a part of the command. If that fails, releases what it held and returns false. If it succeeds, what it
 * holds is left alone, so the leak checker sees what it forgot. */
bool attempt(void (*work)(void *), void *argument);
