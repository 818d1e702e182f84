/* Whether strided arrays share bytes. The work is bounded: "no" is always right, and so is "yes" except on
 * contrived strides. Arrays of rank above 0 must give their strides. `data` is never read through. */
#pragma once

#include <kerna/kerna.h>

bool kn_arrays_overlap(const kerna_array *a, const kerna_array *b);
/* Whether two of the array's elements share a byte. */
bool kn_overlaps_itself(const kerna_array *array);
