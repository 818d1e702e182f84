/* The sizes and the speed of a product's register block. It has 6 rows of 2 registers where the machine has
 * 16 registers, and 6 rows of 4 where it has 32. */
#include "fuse/accumulator.h"
#include "fuse/product.h"

int kn_accumulator_lanes(const kn_machine *machine, const kn_stage *stage) {
    kn_accumulator accumulator = kn_accumulator_of(stage->results.items, stage->terms.items);
    return machine->vector_bytes / kn_size(accumulator.block_dtype);
}

int kn_most_block_rows(const kn_machine *machine, int registers, bool has_lanes_along_depth) {
    /* Each row also takes an address. Along the depth each is a stream too, and memory serves few best. */
    int most = has_lanes_along_depth ? 4 : 8;
    int for_factors = registers + 1;
    return KN_MAX(KN_MIN((machine->vector_registers - for_factors) / registers, most), 1);
}

int kn_usual_block_registers(const kn_machine *machine) {
    return machine->vector_registers / 8;
}

/* A core starts two multiplications and two loads in a cycle, and an addition waits four for the last. */
double kn_step_cycles(kn_register_block block) {
    const double latency = 4, loop_cycles = 0.25;
    double busy = KN_MAX(block.rows * block.registers, block.rows + block.registers) / 2.0;
    return KN_MAX(busy, latency) + loop_cycles;
}
