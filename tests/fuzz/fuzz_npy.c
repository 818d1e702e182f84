/* An input is a .npy file. */
#include "operand_file.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length) {
    if (length == 0 || bytes[0] != 0x93) return UNINTERESTING;
    try_operand_file(bytes, length);
    return 0;
}
