/* The plan as text: each kernel as an indented loop nest, with the reason for each choice after a #. */
#pragma once

#include "plan/plan.h"

void kn_describe_kernel(kn_arena *arena, kn_text *text, const kn_schedule *schedule, const char *name);
/* Adds a summary to the request's description, and then the texts of the kernels. */
void kn_describe_plan(const kn_plan_request *request, const kn_plan *plan, const kn_text *kernel_texts);
