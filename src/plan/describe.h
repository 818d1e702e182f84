/* The plan as text: each kernel as an indented loop nest, with the reason for each choice after a #. */
#pragma once

#include "plan/plan.h"

/* Adds a step to `text`, in the request's arena. `code` is the kernel that the schedule has become. */
void kn_describe_kernel(const kn_plan_request *request, kn_text *text, const kn_schedule *schedule,
                        const kn_plan_kernel *code);
/* Adds a summary to the request's description, and then the texts of the kernels. */
void kn_describe_plan(const kn_plan_request *request, const kn_plan *plan, const kn_text *kernel_texts);
