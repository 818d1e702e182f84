#include "rewrite/sparsity.h"

#include <math.h>

static kn_integer wrap(kn_integer value, kerna_dtype dtype) {
    kn_integer period = (kn_integer)1 << 8 * kn_size(dtype), low = value & (period - 1);
    return low > kn_highest(dtype) ? low - period : low;
}

kn_number kn_decode(uint64_t bits, kerna_dtype dtype) {
    return kn_is_float(dtype) ? kn_real(kn_real_from_bits(bits, dtype)) : (kn_number){wrap(bits, dtype)};
}

static kn_number cast(kn_number value, kerna_dtype from, kerna_dtype to) {
    if (kn_is_float(from) && kn_type_is_integer(to)) {
        if (isnan(value.real)) return (kn_number){0};
        kn_integer whole = (kn_integer)fmax(fmin(value.real, 0x1p64), -0x1p64);
        return (kn_number){KN_MAX(KN_MIN(whole, kn_highest(to)), kn_lowest(to))};
    }
    kn_number result;
    kn_number_cast(value, kn_weak_type(from), kn_is_half(to) ? (kn_type)to : kn_weak_type(to), &result);
    if (to == KERNA_FLOAT32) return kn_real((float)result.real);
    return kn_is_float(to) ? result : (kn_number){wrap(result.integer, to)};
}

bool kn_evaluate_map(kn_target target, const kn_tensor *map, const kn_number *operands, kn_number *result) {
    kerna_dtype from = map->args[map->op == KN_OP_WHERE]->dtype;
    if (map->op == KN_OP_BITCAST || map->op == KN_OP_BYTESWAP || kn_ops[map->op].flags & KN_RESCALES)
        return false;
    kn_number exact = operands[0];
    if (map->op != KN_OP_CAST && !kn_number_apply(target, map->op, from, operands, &exact)) return false;
    *result = cast(exact, map->op == KN_OP_CAST ? from : map->dtype, map->dtype);
    return true;
}
