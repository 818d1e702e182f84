/* The evaluator's routines take seconds to compile, so the build compiles them and puts them in the library.
 * write_built_in.c writes the table, for each target of the library's own architecture. A build that cannot
 * run the code generator, because it has none or is for another machine, takes no_built_in.c instead. */
#pragma once

#include "execute/routines.h"
#include "runtime/image.h"

/* A target has all of its groups or none. One that is absent is zeroed. */
extern const kn_image kn_built_in_routines[KN_TARGET_COUNT][KN_ROUTINE_GROUPS];
