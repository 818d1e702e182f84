/* What every target needs. */
#pragma once

#include <kerna/kerna.h>

/* libFuzzer's entry. Returns 0, or UNINTERESTING to keep the input out of the corpus. */
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length);
enum { UNINTERESTING = -1 };
/* libFuzzer's own way to change an input in place, and a target's. They return the new length. */
size_t LLVMFuzzerMutate(uint8_t *bytes, size_t length, size_t capacity);
size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t length, size_t capacity, unsigned seed);

_Noreturn void report_finding(const char *what, const char *detail);
#define REQUIRE(condition) ((condition) ? (void)0 : report_finding(#condition, kerna_last_error()))
/* A message says something, and has no character that a terminal would obey. */
void require_fit_to_show(const char *message);
/* Whether the status is KERNA_OK. If it is not, the message must be fit to show. */
bool succeeded(kerna_status status);

/* Options for one thread, no compiler and no files, whatever the environment says. A large array finds
 * no memory, which keeps each input quick. */
kerna_options isolated_options(void);
/* The path of a file in memory, which holds the bytes until the next call. */
const char *file_with(const void *bytes, size_t length);
