/* An input is a Matrix Market file, plain or in gzip: what the command takes any file for but NumPy's. */
#include "operand_file.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length) {
    if (length > 0 && (bytes[0] == 0x93 || bytes[0] == 'P')) return UNINTERESTING;
    try_operand_file(bytes, length);
    return 0;
}
