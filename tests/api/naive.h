/* A plain evaluator of array operations, which shares no code with the library.
 *
 * Values are doubles, each with a bound on how far Kerna's may be from it. The bound is zero where Kerna must
 * be exact. An operation returns a tensor without numbers if its result could not be checked that way. */
#pragma once

#include <kerna/kerna.h>

typedef struct {
    int rank;
    int64_t extents[KERNA_MAX_RANK];
} shape;

typedef struct {
    double value, error;
} number;

typedef struct {
    kerna_dtype dtype;
    shape shape;
    number *numbers; /* in C order; the caller frees them */
} tensor;

/* Visits a shape's indices in C order, and follows them with an offset. */
typedef struct {
    const shape *shape;
    const int64_t *strides;
    int64_t offset;
    int64_t index[KERNA_MAX_RANK];
} cursor;

void advance(cursor *at);
int64_t element_count(const shape *extents);

typedef struct {
    const char *name;
    int bytes;
    bool is_signed;
    int digits; /* of a float's significand; 0 for the others */
} dtype_facts;

const dtype_facts *facts_of(kerna_dtype dtype);

tensor new_tensor(kerna_dtype dtype, const shape *extents);

typedef enum {
    NEGATIVE,
    ABS,
    EXP,
    ADD,
    SUBTRACT,
    MULTIPLY,
    DIVIDE,
    MAXIMUM,
    LESS,
    OPERATION_COUNT
} operation;

typedef enum { SUM, MEAN, MIN, MAX, ARGMIN, ARGMAX, ANY, REDUCTION_COUNT } reduction;

/* The operands have one dtype, and are broadcast. An operation of one operand takes it twice. */
tensor naive_map(operation op, const tensor *a, const tensor *b);
tensor naive_cast(const tensor *a, kerna_dtype dtype);
/* `axes` has a bit for each reduced axis. */
tensor naive_reduce(reduction kind, const tensor *a, uint32_t axes, bool keepdims);
tensor naive_transpose(const tensor *a, const int *order);
/* a[::step] along one axis. */
tensor naive_step(const tensor *a, int axis, int step);
tensor naive_expand(const tensor *a, int axis);
