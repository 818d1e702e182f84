#include "tuning/settings.h"

static _Noreturn void refuse_values(const char *variable, const char *name) {
    kn_raise(KERNA_ERROR_VALUE, "in %s, %s needs one value, and a comma after that", variable, name);
}

const char *kn_setting_value(const char *variable, kn_setting setting) {
    if (!setting.value) refuse_values(variable, setting.name);
    return setting.value;
}

kn_settings kn_split_settings(kn_arena *arena, const char *variable, const char *text) {
    static const char separators[] = "= \t\r\n";
    kn_settings settings = {0};
    char *rest = kn_arena_format(arena, "%s", text);
    for (char *piece; (piece = strsep(&rest, ","));) {
        char *place = NULL;
        const char *name = strtok_r(piece, separators, &place);
        if (!name) continue;
        const char *value = strtok_r(NULL, separators, &place);
        if (value && strtok_r(NULL, separators, &place)) refuse_values(variable, name);
        KN_PUSH(arena, settings, (kn_setting){name, value});
    }
    return settings;
}
