#include "tests/api/operand.h"

#include "tests/support/suite.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { FILLER = 0xa5, GUARD_PAGES = 64 };

static size_t guard_bytes(void) {
    return GUARD_PAGES * (size_t)sysconf(_SC_PAGESIZE);
}

guarded_memory guarded_new(size_t size, guard_side side) {
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    size_t page_bytes = (size + page - 1) / page * page;
    uint8_t *mapping =
        mmap(NULL, page_bytes + 2 * guard_bytes(), PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    ck_assert_ptr_ne(mapping, MAP_FAILED);
    uint8_t *pages = mapping + guard_bytes();
    ck_assert(!page_bytes || mprotect(pages, page_bytes, PROT_READ | PROT_WRITE) == 0);
    memset(pages, FILLER, page_bytes);
    return (guarded_memory){pages, side == GUARD_BEFORE ? pages : pages + page_bytes - size, page_bytes,
                            size};
}

void guarded_free(guarded_memory *memory) {
    munmap(memory->pages - guard_bytes(), memory->page_bytes + 2 * guard_bytes());
}

/* Layouts */

void random_order(uint64_t *seed, int rank, int *order) {
    for (int i = 0; i < rank; i++) {
        int other = (int)test_random_between(seed, 0, i);
        order[i] = i;
        order[i] = order[other];
        order[other] = i;
    }
}

layout random_layout(uint64_t *seed, const tensor *values, layout_kind kind) {
    static const int odd_steps[] = {-1, -1, -1, 2, 2, -2, 3, 4};
    int rank = values->shape.rank;
    int order[KERNA_MAX_RANK] = {0};
    for (int axis = 0; axis < rank; axis++) order[axis] = axis;
    if (kind != LAYOUT_PLAIN && test_random(seed) % 2) random_order(seed, rank, order);
    bool is_odd = kind == LAYOUT_ANY && test_random(seed) % 3;
    layout result = {.is_swapped = is_odd && test_random(seed) % 8 == 0};
    int64_t span = facts_of(values->dtype)->bytes + (is_odd && test_random(seed) % 8 == 0);
    for (int i = rank - 1; i >= 0; i--) {
        int64_t extent = values->shape.extents[order[i]];
        int step = is_odd && test_random_between(seed, 0, rank) == 0 ? odd_steps[test_random(seed) % 8] : 1;
        result.strides[order[i]] = span * step;
        if (extent > 1) span *= extent * abs(step) + (is_odd && test_random(seed) % 4 == 0);
    }
    return result;
}

/* Elements. Floats are zero or normal, and integers are small enough for a double. */

static int exponent_bias(const dtype_facts *facts) {
    return (1 << (8 * facts->bytes - facts->digits - 1)) - 1;
}

static uint64_t encode(double value, const dtype_facts *facts) {
    if (facts->digits == 0 || value == 0) return (uint64_t)(int64_t)value;
    int exponent = 0;
    uint64_t significand = (uint64_t)ldexp(frexp(fabs(value), &exponent), facts->digits);
    uint64_t sign = (uint64_t)(value < 0) << (8 * facts->bytes - 1);
    return sign + ((uint64_t)(exponent + exponent_bias(facts) - 2) << (facts->digits - 1)) + significand;
}

static double decode(uint64_t bits, const dtype_facts *facts) {
    uint64_t sign = facts->is_signed ? UINT64_C(1) << (8 * facts->bytes - 1) : 0;
    if (facts->digits == 0) return (double)(int64_t)((bits ^ sign) - sign);
    uint64_t leading = UINT64_C(1) << (facts->digits - 1);
    int exponent = (int)((bits & ~sign) >> (facts->digits - 1));
    uint64_t significand = exponent ? leading + bits % leading : 2 * (bits % leading);
    double magnitude = ldexp((double)significand, exponent - exponent_bias(facts) - facts->digits + 1);
    return bits & sign ? -magnitude : magnitude;
}

/* Where an element's byte of this significance is. */
static uint8_t *byte_at(const kerna_array *array, int64_t offset, int byte, int size) {
    return (uint8_t *)array->data + offset +
           (array->flags & KERNA_ARRAY_BYTE_SWAPPED ? size - 1 - byte : byte);
}

operand place_output(const tensor *expected, const layout *how, guard_side side) {
    int64_t before = 0;
    int64_t size = facts_of(expected->dtype)->bytes;
    for (int axis = 0; axis < expected->shape.rank; axis++) {
        int64_t reach = (expected->shape.extents[axis] - 1) * how->strides[axis];
        before += reach < 0 ? -reach : 0;
        size += llabs(reach);
    }
    if (element_count(&expected->shape) == 0) before = size = 0;
    guarded_memory memory = guarded_new((size_t)size, side);
    return (operand){memory,
                     {memory.bytes + before, expected->dtype, expected->shape.rank, expected->shape.extents,
                      how->strides, how->is_swapped ? KERNA_ARRAY_BYTE_SWAPPED : 0}};
}

operand place_input(const tensor *values, const layout *how, guard_side side) {
    operand input = place_output(values, how, side);
    const dtype_facts *facts = facts_of(values->dtype);
    cursor at = {&values->shape, how->strides};
    for (int64_t i = 0, count = element_count(&values->shape); i < count; i++, advance(&at)) {
        uint64_t bits = encode(values->numbers[i].value, facts);
        for (int byte = 0; byte < facts->bytes; byte++)
            *byte_at(&input.array, at.offset, byte, facts->bytes) = (uint8_t)(bits >> 8 * byte);
    }
    ck_assert_int_eq(mprotect(input.memory.pages, input.memory.page_bytes, PROT_READ), 0);
    return input;
}

static double take_element(const kerna_array *array, int64_t offset, const dtype_facts *facts) {
    uint64_t bits = 0;
    for (int byte = 0; byte < facts->bytes; byte++) {
        uint8_t *place = byte_at(array, offset, byte, facts->bytes);
        bits |= (uint64_t)*place << 8 * byte;
        *place = FILLER;
    }
    return decode(bits, facts);
}

static const char *find_stray_write(const guarded_memory *memory) {
    if (memory->page_bytes == 0) return NULL;
    bool is_wiped =
        memory->pages[0] == FILLER && memcmp(memory->pages, memory->pages + 1, memory->page_bytes - 1) == 0;
    return is_wiped ? NULL : "a byte outside the elements was written";
}

const char *find_mistake(operand *output, const tensor *expected) {
    static char message[200];
    const dtype_facts *facts = facts_of(expected->dtype);
    cursor at = {&expected->shape, output->array.strides};
    for (int64_t i = 0, count = element_count(&expected->shape); i < count; i++, advance(&at)) {
        double actual = take_element(&output->array, at.offset, facts);
        number right = expected->numbers[i];
        if (fabs(actual - right.value) <= right.error) continue;
        snprintf(message, sizeof message, "element %lld of %lld is %.17g, not %.17g within %g", (long long)i,
                 (long long)count, actual, right.value, right.error);
        return message;
    }
    return find_stray_write(&output->memory);
}

const char *find_difference(operand *output, const operand *twin) {
    guarded_memory *memory = &output->memory;
    if (memcmp(memory->bytes, twin->memory.bytes, memory->size) != 0) return "the bits differ between runs";
    memset(memory->bytes, FILLER, memory->size);
    return find_stray_write(memory);
}
