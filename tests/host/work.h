/* Programs with known results. Nothing here calls Check, so any thread or child may use it. */
#pragma once

#include <kerna/kerna.h>

#define OPTIONS(...) (&(kerna_options){.size = sizeof(kerna_options), __VA_ARGS__})

enum { WORK_ROWS = 1024 };

/* Each is large enough for threads, and gives WORK_ROWS floats. */
typedef struct work {
    const char *text;
    kerna_array inputs[2];
    size_t input_count;
    float expected[WORK_ROWS];
} work;

enum { DENSE, SPARSE, GATHER, WORK_COUNT };

extern work works[WORK_COUNT];

bool is_result_of(const work *work, const kerna_array *result);
bool program_does_work(kerna_program *program, const work *work);
bool context_does_work(kerna_context *context, const work *work);
bool context_does_all_work(kerna_context *context);

/* A chain is a small program of two uint32 inputs. Each number below CHAIN_COUNT has its own kernel. */
enum { CHAIN_LINKS = 7, CHAIN_COUNT = 1 << 2 * CHAIN_LINKS, CHAIN_LENGTH = 100 };

extern const kerna_array chain_inputs[2];

kerna_status parse_chain(kerna_context *context, int number, kerna_program **program);
bool is_result_of_chain(int number, const uint32_t *result);
bool program_runs_chain(kerna_program *program, int number);
bool context_runs_chain(kerna_context *context, int number);

/* Runs the pieces on the caller, the last first, and adds 1 to the size_t at `user`, if there is one. */
void run_pieces_in_turn(void *user, int count, void (*piece)(void *, int), void *argument);
