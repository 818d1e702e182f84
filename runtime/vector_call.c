/* This is compiled once for each size of vector, with the instructions that it needs. A `target` attribute
 * would not do, since under that Clang still passes wide vectors on the stack. */
#include "runtime/vector_call.h"

typedef float floats __attribute__((vector_size(KN_VECTOR_BYTES)));
typedef double doubles __attribute__((vector_size(KN_VECTOR_BYTES)));

/* Subtracting zeros puts a number in every lane. A function of one operand ignores the second register. */
double KN_VECTOR_CALLER(kn_function function, int size, double a, double b) {
    if (size == sizeof(double))
        return ((doubles(*)(doubles, doubles))function)(a - (doubles){0}, b - (doubles){0})[0];
    return ((floats(*)(floats, floats))function)((float)a - (floats){0}, (float)b - (floats){0})[0];
}
