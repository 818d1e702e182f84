/* For formats that write sizes as text: half of the changes put a number near a power of two in place of one.
 */
#include "harness.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t length, size_t capacity, unsigned seed) {
    size_t start = length ? (size_t)rand_r(&seed) % length : 0;
    while (start < length && !isdigit(bytes[start])) start++;
    size_t end = start;
    while (end < length && isdigit(bytes[end])) end++;
    while (start > 0 && isdigit(bytes[start - 1])) start--;
    int exponent = rand_r(&seed) % 2 ? rand_r(&seed) % 4 : rand_r(&seed) % 64;
    char number[24];
    size_t digits = sprintf(number, "%" PRIu64, (UINT64_C(1) << exponent) - rand_r(&seed) % 2);
    if (start == end || length + digits > capacity || rand_r(&seed) % 2)
        return LLVMFuzzerMutate(bytes, length, capacity);

    /* A .npy header states its length, so its padding gives way. */
    uint8_t *padding = memmem(bytes + end, length - end, "                        ", sizeof number);
    size_t moved = (padding ? (size_t)(padding - bytes) : length) - end;
    memmove(bytes + start + digits, bytes + end, moved);
    memcpy(bytes + start, number, digits);
    if (!padding) return start + digits + moved;
    for (uint8_t *at = bytes + start + digits + moved; at < padding; at++) *at = ' ';
    return length;
}
