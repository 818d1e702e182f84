#include "tuning/tuning.h"

#include "tuning/settings.h"

#include <inttypes.h>
#include <stdlib.h>
#include <strings.h>

#define RULE_NAME(id, name) name,
const char *const kn_rule_names[KN_RULE_COUNT] = {KN_RULE_TABLE(RULE_NAME)};

#define ALL_RULES (((kn_rule_set)1 << KN_RULE_COUNT) - 1)
#define DEFAULT_VALUE(name, value, ...) value,
const kn_tuning kn_default_tuning = {{KN_THRESHOLD_TABLE(DEFAULT_VALUE)}, .rules = ALL_RULES};
const kn_tuning kn_plain_tuning = {{KN_THRESHOLD_TABLE(DEFAULT_VALUE)}, .rules = 0};

typedef struct threshold_row {
    const char *name;
    size_t offset;
    int64_t least, most;
} threshold_row;

#define THRESHOLD_ROW(name, value, least, most) {#name, offsetof(kn_thresholds, name), least, most},
static const threshold_row threshold_rows[] = {KN_THRESHOLD_TABLE(THRESHOLD_ROW)};

static void set_threshold(kn_tuning *tuning, const threshold_row *row, const char *text) {
    char *end = NULL;
    int64_t value = strtoll(text, &end, 10);
    if (*end || value < row->least || value > row->most)
        kn_raise(KERNA_ERROR_VALUE,
                 "in KERNA_TUNING, %s is '%s', but must be a whole number from %" PRId64 " to %" PRId64,
                 row->name, text, row->least, row->most);
    memcpy((char *)&tuning->thresholds + row->offset, &value, sizeof value);
}

/* The empty set for a name that is no rule's. */
static kn_rule_set rules_named(const char *name) {
    for (kn_rule rule = 0; rule < KN_RULE_COUNT; rule++) {
        if (strcasecmp(name, kn_rule_names[rule]) == 0) return kn_rule_bit(rule);
    }
    return strcasecmp(name, "rules") == 0 ? ALL_RULES : 0;
}

static bool is_on(const char *name, const char *value) {
    if (strcasecmp(value, "on") != 0 && strcasecmp(value, "off") != 0)
        kn_raise(KERNA_ERROR_VALUE, "in KERNA_TUNING, %s is '%s', but must be on or off", name, value);
    return strcasecmp(value, "on") == 0;
}

static void apply_setting(kn_tuning *tuning, const char *name, const char *value) {
    for (size_t i = 0; i < KN_COUNT(threshold_rows); i++) {
        if (strcasecmp(name, threshold_rows[i].name) != 0) continue;
        set_threshold(tuning, &threshold_rows[i], value);
        return;
    }
    if (strcasecmp(name, "strict") == 0) {
        tuning->is_strict = is_on(name, value);
        return;
    }
    if (strcasecmp(name, "flexible") == 0) {
        tuning->flexibility = is_on(name, value) ? KN_FLEXIBLE_ALWAYS : KN_FLEXIBLE_NEVER;
        return;
    }
    kn_rule_set rules = rules_named(name);
    if (!rules) kn_raise(KERNA_ERROR_VALUE, "in KERNA_TUNING, '%s' is no threshold and no rule", name);
    tuning->rules = is_on(name, value) ? tuning->rules | rules : tuning->rules & ~rules;
}

void kn_read_tuning(kn_arena *arena, const char *settings, kn_tuning *tuning) {
    kn_settings list = kn_split_settings(arena, "KERNA_TUNING", settings);
    KN_EACH(setting, list) {
        apply_setting(tuning, setting->name, kn_setting_value("KERNA_TUNING", *setting));
    }
}
