#include "spec.h"

#include "element.h"
#include "fail.h"
#include "formats.h"
#include "scan.h"

#include <ctype.h>
#include <kerna/deploy.h>
#include <stdlib.h>
#include <string.h>

bool spec_is_meant(const char *text) {
    return strchr(text, '[') && !strchr(text, '/') && !is_file_name(text);
}

/* The setting :values=..., which may come anywhere after the shape. All are NULL if the text has none. */
typedef struct setting {
    const char *start, *value, *end;
} setting;

static setting find_values(const char *text) {
    static const char name[] = "values";
    const char *shape_end = strchr(text, ']');
    for (const char *colon = shape_end ? strchr(shape_end, ':') : NULL; colon;
         colon = strchr(colon + 1, ':')) {
        const char *at = colon + 1;
        while (isspace((unsigned char)*at)) at++;
        if (strncasecmp(at, name, strlen(name)) != 0) continue;
        at += strlen(name);
        if (scan_token(&at, "=")) return (setting){colon, at, at + strcspn(at, ":@")};
    }
    return (setting){0};
}

static bool parse_layout(const char *text, kerna_context *context, array *array) {
    kerna_spec *spec = NULL;
    kerna_status status = kerna_spec_parse(text, &spec);
    if (status == KERNA_ERROR_SYNTAX) return false;
    const char *shape_end = strchr(text, ']');
    if (status != KERNA_OK && shape_end && strstr(shape_end, ".."))
        fail("%s; a range of integers is written :values=LOW..HIGH", kerna_last_error());
    check(status);
    const kerna_array *described = kerna_spec_array(spec);
    *array = array_like(described);
    array->flags = described->flags;
    if (array->flags & KERNA_ARRAY_WEAK) {
        uint64_t value = 0;
        memcpy(&value, described->data, kerna_dtype_size(array->dtype));
        kerna_spec_free(spec);
        array_allocate(array, context, text);
        memcpy(array->data, &value, kerna_dtype_size(array->dtype));
    } else {
        kerna_spec_free(spec);
    }
    return true;
}

bool spec_parse(const char *text, kerna_context *context, array *array) {
    setting values = find_values(text);
    if (!values.start) return parse_layout(text, context, array);
    char *layout = format_text("%.*s%s", (int)(values.start - text), text, values.end);
    if (find_values(layout).start) fail("%s: it has :values= twice", text);
    bool is_spec = parse_layout(layout, context, array);
    free(layout);
    return is_spec;
}

bool spec_read_integer(const char *text, __int128 *value) {
    kerna_spec *spec = NULL;
    const kerna_array *number = kerna_spec_parse(text, &spec) == KERNA_OK ? kerna_spec_array(spec) : NULL;
    bool is_integer = number && number->data && dtype_is_integer(number->dtype);
    if (is_integer && number->dtype == KERNA_UINT64)
        *value = element_bits(number->dtype, number->data);
    else if (is_integer)
        *value = element_integer(number->dtype, number->data);
    kerna_spec_free(spec);
    return is_integer;
}

static bool read_end(const char *start, const char *end, __int128 *value) {
    char *text = format_text("%.*s", (int)(end - start), start);
    bool is_integer = spec_read_integer(text, value);
    free(text);
    return is_integer;
}

static value_range range_of(kerna_dtype dtype) {
    __int128 count = (__int128)1 << 8 * kerna_dtype_size(dtype);
    bool is_signed = dtype >= KERNA_INT8 && dtype <= KERNA_INT64;
    return is_signed ? (value_range){-count / 2, count / 2 - 1} : (value_range){0, count - 1};
}

value_range spec_values(const char *text, kerna_dtype dtype, int64_t bound) {
    enum { USUAL_BOUND = 100 };
    setting values = find_values(text);
    value_range widest = range_of(dtype), range = {0, (bound ? bound : USUAL_BOUND) - 1};
    if (!values.start) return (value_range){0, range.high < widest.high ? range.high : widest.high};
    if (!dtype_is_integer(dtype)) fail("%s: only a spec of integers takes :values=", text);
    const char *dots = memmem(values.value, (size_t)(values.end - values.value), "..", 2);
    if (!dots || !read_end(values.value, dots, &range.low) || !read_end(dots + 2, values.end, &range.high))
        fail("%s: after :values=, expected the least and the greatest integer, such as 0..999", text);
    if (range.low > range.high) fail("%s: the range of values ends before it starts", text);
    if (range.low < widest.low || range.high > widest.high)
        fail("%s: the range of values does not fit %s", text, kerna_dtype_name(dtype));
    return range;
}
