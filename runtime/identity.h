#pragma once

/* 32 hexadecimal digits that stand for the sources of this build. Machine code serves only the build that
 * made it, since any change may alter what a kernel's key means or how a kernel is called. */
extern const char kn_build_identity[];
