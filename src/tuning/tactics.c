#include "tuning/tactics.h"

#include "runtime/abi.h"
#include "tuning/settings.h"

#include <strings.h>

const kn_tactic_info kn_tactics[KN_TACTIC_COUNT] = {
    [KN_TACTIC_STORES] = {"stores", 2, {{"streamed", true}, {"cached", false}}},
    [KN_TACTIC_STREAMS] = {"streams", 3, {{"4", 4}, {"1", 1}, {"8", 8}}},
    [KN_TACTIC_PREFETCH] = {"prefetch",
                            3,
                            {{"near", KN_PREFETCH_NEAR}, {"far", KN_PREFETCH_FAR}, {"off", KN_PREFETCH_OFF}}},
    [KN_TACTIC_GATHERS] = {"gathers", 2, {{"lanes", false}, {"vectors", true}}},
    [KN_TACTIC_PICKS] = {"picks",
                         3,
                         {{"near", KN_PREFETCH_NEAR}, {"far", KN_PREFETCH_FAR}, {"off", KN_PREFETCH_OFF}}},
};

static kn_tactic tactic_named(kn_arena *arena, const char *name) {
    kn_text known = {0};
    for (kn_tactic tactic = 0; tactic < KN_TACTIC_COUNT; tactic++) {
        if (strcasecmp(name, kn_tactics[tactic].name) == 0) return tactic;
        kn_print(arena, &known, "%s%s", tactic ? ", " : "", kn_tactics[tactic].name);
    }
    kn_raise(KERNA_ERROR_VALUE, "in KERNA_TACTICS, '%s' is none of the tactics: %s", name, known.items);
}

static uint8_t option_named(kn_arena *arena, const kn_tactic_info *tactic, const char *name) {
    kn_text known = {0};
    for (int option = 0; option < tactic->option_count; option++) {
        if (strcasecmp(name, tactic->options[option].name) == 0) return (uint8_t)option;
        kn_print(arena, &known, "%s%s", option ? ", " : "", tactic->options[option].name);
    }
    kn_raise(KERNA_ERROR_VALUE, "in KERNA_TACTICS, %s is '%s', but must be one of %s", tactic->name, name,
             known.items);
}

kn_pins kn_read_pins(kn_arena *arena, const char *settings) {
    kn_pins pins = {0};
    kn_settings list = kn_split_settings(arena, "KERNA_TACTICS", settings);
    KN_EACH(setting, list) {
        if (!setting->value && strcasecmp(setting->name, "default") == 0) {
            pins.pinned = (1U << KN_TACTIC_COUNT) - 1;
            continue;
        }
        kn_tactic tactic = tactic_named(arena, setting->name);
        pins.pinned |= 1U << tactic;
        pins.choices.options[tactic] =
            option_named(arena, &kn_tactics[tactic], kn_setting_value("KERNA_TACTICS", *setting));
    }
    return pins;
}

void kn_print_choices(kn_arena *arena, kn_text *text, kn_tactic_set tactics, kn_choices choices) {
    for (const char *separator = ""; tactics; tactics &= tactics - 1, separator = ", ") {
        int tactic = __builtin_ctz(tactics);
        kn_print(arena, text, "%s%s=%s", separator, kn_tactics[tactic].name,
                 kn_tactics[tactic].options[choices.options[tactic]].name);
    }
}
