#include "spec.h"

#include "fail.h"
#include "formats.h"

#include <kerna/deploy.h>
#include <string.h>

bool spec_is_meant(const char *text) {
    return strchr(text, '[') && !strchr(text, '/') && !is_file_name(text);
}

bool spec_parse(const char *text, kerna_context *context, array *array) {
    kerna_spec *spec = NULL;
    kerna_status status = kerna_spec_parse(text, &spec);
    if (status == KERNA_ERROR_SYNTAX) return false;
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
