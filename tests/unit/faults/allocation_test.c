/* Weir's own allocations in the store. */
#include "tests/unit/faults/support.h"

#define TRIALS 250

static void one_allocation_fails(void)
{
    sweep(FAULT_ALLOCATION, 1, TRIALS);
}

static void memory_runs_out_until_it_is_healed(void)
{
    sweep(FAULT_ALLOCATION, UNTIL_HEALED, TRIALS / 4);
}

UNIT_MAIN(UNIT_TEST(one_allocation_fails), UNIT_TEST(memory_runs_out_until_it_is_healed))
