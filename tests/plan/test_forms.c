/* Two forms that differ in any field must have different keys, or their kernels would share code. */
#include "kernel/form.h"
#include "tests/support/suite.h"

/* Every array has two items, and every other field is 0. */
typedef struct sample {
    kn_form form;
    kn_tile_form tiles[2];
    kn_stage_form stages[2];
    struct stage_parts {
        kn_axis_form axes[2];
        kn_term terms[2];
        kn_access_form accesses[2];
        kn_result results[2];
        kn_loop_form loops[2];
        kn_staging_form stagings[2];
        kn_quantity strides[2][2], tile_strides[2][2];
    } parts[2];
} sample;

static sample the;
static kn_arena arena;
static kn_hash first_hash;

static void set_up(void) {
    the = (sample){{.tile_count = 2, .stage_count = 2, .tiles = the.tiles, .stages = the.stages}};
    for (int i = 0; i < 2; i++) {
        struct stage_parts *parts = &the.parts[i];
        the.stages[i] = (kn_stage_form){.rank = 2,
                                        .term_count = 2,
                                        .access_count = 2,
                                        .result_count = 2,
                                        .loop_count = 2,
                                        .staging_count = 2,
                                        .axes = parts->axes,
                                        .terms = parts->terms,
                                        .accesses = parts->accesses,
                                        .results = parts->results,
                                        .loops = parts->loops,
                                        .stagings = parts->stagings};
        for (int k = 0; k < 2; k++)
            parts->accesses[k] =
                (kn_access_form){.strides = parts->strides[k], .tile_strides = parts->tile_strides[k]};
    }
    first_hash = kn_form_hash(&arena, &the.form);
}

static void tear_down(void) {
    kn_arena_free(&arena);
}

static bool has_first_hash(const kn_form *form) {
    kn_hash hash = kn_form_hash(&arena, form);
    return memcmp(&hash, &first_hash, sizeof hash) == 0;
}

/* Every field is one or two words of 32 bits, so changing each word reaches fields that are added later too.
 * A word goes down by one, which keeps a count within its array. A copy must have the change as well. */
static void change_each_word(void *record, size_t bytes, const char *name) {
    for (char *place = record; place < (char *)record + bytes; place += sizeof(int32_t)) {
        int32_t word;
        memcpy(&word, place, sizeof word);
        memcpy(place, &(int32_t){word - 1}, sizeof word);
        kn_form copy = kn_form_copy(&arena, &the.form);
        ck_assert_msg(!has_first_hash(&the.form), "byte %td of %s is not hashed", place - (char *)record,
                      name);
        memcpy(place, &word, sizeof word);
        ck_assert_msg(!has_first_hash(&copy), "byte %td of %s is not copied", place - (char *)record, name);
        ck_assert(has_first_hash(&the.form));
    }
}

#define CHANGE_ALL(array) change_each_word(array, sizeof(array), #array)
#define CHANGE_UP_TO(record, type, pointer) change_each_word(record, offsetof(type, pointer), #type)

START_TEST(each_field_changes_the_hash) {
    CHANGE_UP_TO(&the.form, kn_form, tiles);
    CHANGE_ALL(the.tiles);
    for (int i = 0; i < 2; i++) {
        struct stage_parts *parts = &the.parts[i];
        CHANGE_UP_TO(&the.stages[i], kn_stage_form, axes);
        CHANGE_ALL(parts->axes);
        CHANGE_ALL(parts->terms);
        CHANGE_ALL(parts->results);
        CHANGE_ALL(parts->loops);
        CHANGE_ALL(parts->stagings);
        CHANGE_ALL(parts->strides);
        CHANGE_ALL(parts->tile_strides);
        for (int k = 0; k < 2; k++) CHANGE_UP_TO(&parts->accesses[k], kn_access_form, strides);
    }
}

START_TEST(names_and_addresses_do_not_change_the_hash) {
    the.parts[1].accesses[0].name = "weights";
    kn_form copy = kn_form_copy(&arena, &the.form);
    ck_assert(has_first_hash(&the.form));
    ck_assert(has_first_hash(&copy));
}

Suite *test_suite(void) {
    TCase *tests = tcase_create("forms");
    tcase_add_checked_fixture(tests, set_up, tear_down);
    tcase_add_test(tests, each_field_changes_the_hash);
    tcase_add_test(tests, names_and_addresses_do_not_change_the_hash);
    return test_suite_of("forms", tests);
}
