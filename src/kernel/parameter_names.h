/* Names a kernel's parameters after what they describe, for people who read its IR. */
#pragma once

#include "kernel/writer.h"

/* Gives each parameter that has been written a name such as "x.stride0", unless it has one. */
void kn_name_parameters(kn_writer *w, const kn_form *form);
