/* SQLite's allocations, which reach the store as SQLITE_NOMEM or as a NULL from almost any call. */
#include "tests/unit/faults/support.h"

#define TRIALS 100
#define BURST 3 /* enough to fail a write, its undoing and the rollback, and then to let others go on */

static void one_allocation_fails(void)
{
    fault_install_sqlite_allocator();
    sweep(FAULT_SQLITE_ALLOCATION, 1, TRIALS);
}

static void a_few_allocations_fail(void)
{
    fault_install_sqlite_allocator();
    sweep(FAULT_SQLITE_ALLOCATION, BURST, TRIALS);
}

static void memory_runs_out_until_it_is_healed(void)
{
    fault_install_sqlite_allocator();
    sweep(FAULT_SQLITE_ALLOCATION, UNTIL_HEALED, TRIALS);
}

UNIT_MAIN(UNIT_TEST(one_allocation_fails), UNIT_TEST(a_few_allocations_fail),
          UNIT_TEST(memory_runs_out_until_it_is_healed))
