/* The evaluator does what a step's compiled kernel would do, with no code made for that step. So it serves
 * any plan, given the table of routines. block.h says how it works. */
#pragma once

#include "execute/routines.h"

/* A step's kernel and arguments, and what the evaluator runs it with. */
typedef struct kn_evaluated_step {
    const kn_form *form;
    const int64_t *parameters;
    char *const *buffers;
    const kn_routine_table *routines; /* holding all that kn_visit_routines names */
    const kn_function *functions;
    char *scratch;       /* this thread's, aligned to 64 bytes */
    size_t kernel_bytes; /* the kernel's part of the scratch; the evaluator's workspace follows it */
} kn_evaluated_step;

/* Runs tasks [begin, end), and returns a kn_fault as a kernel does. It allocates nothing, and returns early
 * if kn_should_stop says so. */
int32_t kn_evaluate_tasks(const kn_evaluated_step *step, int64_t begin, int64_t end);

/* The size of the workspace that each thread needs for this form. */
size_t kn_workspace_bytes(const kn_form *form);
/* Names each routine that the form may call, some of them more than once. */
void kn_visit_routines(const kn_form *form, void (*visit)(void *work, kn_routine routine), void *work);
