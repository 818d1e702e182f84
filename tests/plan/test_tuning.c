/* The settings of KERNA_TUNING. */
#include "api/context.h"
#include "tests/support/suite.h"

#include <stdlib.h>

static kerna_status read_settings(const char *settings, kn_tuning *tuning) {
    setenv("KERNA_TUNING", settings, 1);
    kerna_context *context = NULL;
    kerna_status status = kerna_context_new(NULL, &context);
    if (status == KERNA_OK) *tuning = context->tuning;
    kerna_context_free(context);
    return status;
}

static const char *const spellings[] = {
    "run_bytes=64,rules=off,tiles=on,strict=on",
    " Run_Bytes = 64 ,\r\n RULES=Off,, tiles =\tON , strict=on,",
    "vectors=on, run_bytes=2, rules=off, run_bytes=64, tiles=on, strict=on",
};

START_TEST(settings_apply_in_order) {
    kn_tuning tuning = {0};
    ck_assert_int_eq(read_settings(spellings[_i], &tuning), KERNA_OK);
    kn_thresholds expected = kn_default_tuning.thresholds;
    expected.run_bytes = 64;
    ck_assert_mem_eq(&tuning.thresholds, &expected, sizeof expected);
    ck_assert_uint_eq(tuning.rules, kn_rule_bit(KN_RULE_TILES));
    ck_assert(tuning.is_strict);
}

START_TEST(no_settings_give_the_defaults) {
    kn_tuning tuning = {0};
    ck_assert_int_eq(read_settings(" , ", &tuning), KERNA_OK);
    ck_assert_mem_eq(&tuning.thresholds, &kn_default_tuning.thresholds, sizeof tuning.thresholds);
    for (kn_rule rule = 0; rule < KN_RULE_COUNT; rule++) ck_assert(kn_allows(&tuning, rule));
    ck_assert(!tuning.is_strict);
}

static const struct {
    const char *settings, *message;
} mistakes[] = {
    {"run_byte=64", "'run_byte' is no threshold and no rule"},
    {"run_bytes=1", "run_bytes is '1', but must be a whole number from 2 to 1048576"},
    {"run_bytes=8k", "run_bytes is '8k'"},
    {"run_bytes=99999999999999999999", "must be a whole number"},
    {"tiles=1", "tiles is '1', but must be on or off"},
    {"tiles", "tiles needs one value"},
    {"tiles=off vectors=off", "and a comma after that"},
};

START_TEST(a_mistake_is_named) {
    kn_tuning tuning;
    ck_assert_int_eq(read_settings(mistakes[_i].settings, &tuning), KERNA_ERROR_VALUE);
    ck_assert_msg(strstr(kerna_last_error(), mistakes[_i].message), "%s", kerna_last_error());
}

Suite *test_suite(void) {
    TCase *tests = tcase_create("tuning");
    tcase_add_loop_test(tests, settings_apply_in_order, 0, KN_COUNT(spellings));
    tcase_add_test(tests, no_settings_give_the_defaults);
    tcase_add_loop_test(tests, a_mistake_is_named, 0, KN_COUNT(mistakes));
    return test_suite_of("tuning", tests);
}
