#include "execute/built_in.h"

const kn_image kn_built_in_routines[KN_TARGET_COUNT][KN_ROUTINE_GROUPS] = {0};
