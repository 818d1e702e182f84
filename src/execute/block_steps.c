/* The results that take one point after another: scans, and scatters that combine in their own dtype. Those
 * are plain C, and no routines. A sum of floats carries what each addition loses on to the next. */
#include "execute/block.h"

#include <math.h>

/* Combines a value into a total. `error` is NULL, or holds what a sum has lost so far. */
typedef void combiner(kn_reduction reduction, char *total, const char *value, char *error);

#define DEFINE_FOR_INTEGERS(name, type)                                                                      \
    static void name(kn_reduction reduction, char *total, const char *value, char *error) {                  \
        (void)error;                                                                                         \
        type a, b;                                                                                           \
        memcpy(&a, total, sizeof a);                                                                         \
        memcpy(&b, value, sizeof b);                                                                         \
        if (reduction == KN_REDUCE_SUM) a = (type)((uint64_t)a + (uint64_t)b);                               \
        if (reduction == KN_REDUCE_PROD) a = (type)((uint64_t)a * (uint64_t)b);                              \
        if (reduction == KN_REDUCE_MIN) a = KN_MIN(a, b);                                                    \
        if (reduction == KN_REDUCE_MAX) a = KN_MAX(a, b);                                                    \
        memcpy(total, &a, sizeof a);                                                                         \
    }

#define DEFINE_FOR_FLOATS(name, type)                                                                        \
    static void name(kn_reduction reduction, char *total, const char *value, char *error) {                  \
        type a, b, lost = 0;                                                                                 \
        memcpy(&a, total, sizeof a);                                                                         \
        memcpy(&b, value, sizeof b);                                                                         \
        if (error) memcpy(&lost, error, sizeof lost);                                                        \
        if (reduction == KN_REDUCE_SUM) {                                                                    \
            if (lost != 0) b += lost;                                                                        \
            type sum = a + b, added = sum - a;                                                               \
            lost = isfinite(sum) ? (a - (sum - added)) + (b - added) : 0;                                    \
            a = sum;                                                                                         \
        }                                                                                                    \
        if (reduction == KN_REDUCE_PROD) a *= b;                                                             \
        if (reduction == KN_REDUCE_MIN && (b < a || isnan(b))) a = b;                                        \
        if (reduction == KN_REDUCE_MAX && (b > a || isnan(b))) a = b;                                        \
        memcpy(total, &a, sizeof a);                                                                         \
        if (error) memcpy(error, &lost, sizeof lost);                                                        \
    }

DEFINE_FOR_INTEGERS(combine_int8, int8_t)
DEFINE_FOR_INTEGERS(combine_int16, int16_t)
DEFINE_FOR_INTEGERS(combine_int32, int32_t)
DEFINE_FOR_INTEGERS(combine_int64, int64_t)
DEFINE_FOR_INTEGERS(combine_uint8, uint8_t)
DEFINE_FOR_INTEGERS(combine_uint16, uint16_t)
DEFINE_FOR_INTEGERS(combine_uint32, uint32_t)
DEFINE_FOR_INTEGERS(combine_uint64, uint64_t)
DEFINE_FOR_FLOATS(combine_float32, float)
DEFINE_FOR_FLOATS(combine_float64, double)

static combiner *const combiners[KN_DTYPE_COUNT] = {
    [KERNA_INT8] = combine_int8,      [KERNA_INT16] = combine_int16,   [KERNA_INT32] = combine_int32,
    [KERNA_INT64] = combine_int64,    [KERNA_UINT8] = combine_uint8,   [KERNA_UINT16] = combine_uint16,
    [KERNA_UINT32] = combine_uint32,  [KERNA_UINT64] = combine_uint64, [KERNA_FLOAT32] = combine_float32,
    [KERNA_FLOAT64] = combine_float64};

static char *element_of(const kn_grid *grid, int64_t line, int64_t point) {
    return grid->data + line * grid->line_stride + point * grid->step;
}

kn_grid kn_scan_block(kn_evaluation *e, const kn_result *result, const kn_ready_result *ready) {
    const kn_ready_stage *stage = e->stage;
    const kn_grid *values = &stage->terms[result->term].grid;
    kn_block_size size = e->block.size;
    int64_t bytes = kn_size(values->dtype);
    kn_grid running = kn_dense_grid(kn_spare(e, KN_SPARE_SCALED), values->dtype, size);
    /* A total serves a line or a column, if that is what is scanned. */
    int64_t slot_step = !kn_reduces_axis(stage->form, stage->inner);
    int64_t line_slots = kn_reduces_axis(stage->form, stage->outer) ? 0 : slot_step ? size.width : 1;
    for (int64_t line = 0; line < size.height; line++) {
        for (int64_t point = 0; point < size.width; point++) {
            int64_t slot = (line * line_slots + point * slot_step) * bytes;
            char *own = element_of(&running, line, point);
            combiners[values->dtype](result->reduction, ready->totals[0] + slot,
                                     element_of(values, line, point), ready->totals[1] + slot);
            memcpy(own, ready->totals[0] + slot, (size_t)bytes);
            if (result->position != KN_NONE)
                combiners[values->dtype](result->reduction, own,
                                         element_of(&stage->terms[result->position].grid, line, point), NULL);
        }
    }
    return running;
}

void kn_combine_block(kn_evaluation *e, const kn_result *result) {
    const kn_grid *values = &e->stage->terms[result->term].grid;
    char *array = kn_access_grid(e, result->access, &e->block).data;
    bool keeps_errors = result->best_access != KN_NONE;
    int64_t *error_offsets = (int64_t *)kn_spare(e, KN_SPARE_SCALED), points = kn_block_points(e->block.size);
    char *errors = keeps_errors ? kn_access_grid(e, result->best_access, &e->block).data : NULL;
    if (keeps_errors)
        memcpy(error_offsets, kn_point_offsets(e, result->best_access, NULL),
               (size_t)points * sizeof(int64_t));
    const int64_t *offsets = kn_point_offsets(e, result->access, result->indices);
    for (int64_t i = 0; i < points; i++) {
        int64_t line = i / e->block.size.width, point = i % e->block.size.width;
        char *error = keeps_errors ? errors + error_offsets[i] : NULL;
        if (error && !*element_of(&e->stage->terms[result->position].grid, line, point))
            memset(error, 0, (size_t)kn_size(values->dtype));
        combiners[values->dtype](result->reduction, array + offsets[i], element_of(values, line, point),
                                 error);
    }
}
