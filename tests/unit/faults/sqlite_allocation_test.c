/* SQLite's allocations, which reach the store as SQLITE_NOMEM or as a NULL from almost any call. */
#include "tests/unit/faults/support.h"

#include <sqlite3.h>

#define TRIALS 100
#define BURST 3 /* enough to fail a write, its undoing and the rollback, and then to let others go on */

static sqlite3_mem_methods real;

static void *allocate(int size)
{
    return fault_strikes(FAULT_SQLITE_ALLOCATION) ? NULL : real.xMalloc(size);
}

static void *reallocate(void *memory, int size)
{
    return fault_strikes(FAULT_SQLITE_ALLOCATION) ? NULL : real.xRealloc(memory, size);
}

/* Before the first store opens, which puts its own budget on top. */
static void install_allocator(void)
{
    if (real.xMalloc != NULL)
        return;
    REQUIRE(sqlite3_config(SQLITE_CONFIG_GETMALLOC, &real) == SQLITE_OK);
    sqlite3_mem_methods failing = real;
    failing.xMalloc = allocate;
    failing.xRealloc = reallocate;
    REQUIRE(sqlite3_config(SQLITE_CONFIG_MALLOC, &failing) == SQLITE_OK);
}

static void one_allocation_fails(void)
{
    install_allocator();
    sweep(FAULT_SQLITE_ALLOCATION, 1, TRIALS);
}

static void a_few_allocations_fail(void)
{
    install_allocator();
    sweep(FAULT_SQLITE_ALLOCATION, BURST, TRIALS);
}

static void memory_runs_out_until_it_is_healed(void)
{
    install_allocator();
    sweep(FAULT_SQLITE_ALLOCATION, UNTIL_HEALED, TRIALS);
}

UNIT_MAIN(UNIT_TEST(one_allocation_fails), UNIT_TEST(a_few_allocations_fail),
          UNIT_TEST(memory_runs_out_until_it_is_healed))
