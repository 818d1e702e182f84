/* Whether strided arrays share bytes. "No" is always right. The work is bounded, so "yes" may be wrong where
 * many or very long axes interleave at unrelated strides. Arrays of rank above 0 must give their strides.
 * `data` is never read through. */
#pragma once

#include <kerna/kerna.h>

bool kn_arrays_overlap(const kerna_array *a, const kerna_array *b);
/* Whether two of the array's elements share a byte. */
bool kn_overlaps_itself(const kerna_array *array);
