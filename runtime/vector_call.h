/* Calls one of SLEEF's vector functions on a number, which is a float of `size` bytes. */
#pragma once

#include "runtime/abi.h"

typedef double kn_vector_caller(kn_function function, int size, double a, double b);

/* By the size of the function's vectors. The wider two exist only on x86-64. */
kn_vector_caller kn_call_on_16_bytes, kn_call_on_32_bytes, kn_call_on_64_bytes;
