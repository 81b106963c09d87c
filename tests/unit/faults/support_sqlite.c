#include "tests/unit/faults/support.h"

#include <sqlite3.h>

static sqlite3_mem_methods real;

static void *allocate(int size)
{
    return fault_strikes(FAULT_SQLITE_ALLOCATION) ? NULL : real.xMalloc(size);
}

static void *reallocate(void *memory, int size)
{
    return fault_strikes(FAULT_SQLITE_ALLOCATION) ? NULL : real.xRealloc(memory, size);
}

void fault_install_sqlite_allocator(void)
{
    if (real.xMalloc != NULL)
        return;
    REQUIRE(sqlite3_config(SQLITE_CONFIG_GETMALLOC, &real) == SQLITE_OK);
    sqlite3_mem_methods failing = real;
    failing.xMalloc = allocate;
    failing.xRealloc = reallocate;
    REQUIRE(sqlite3_config(SQLITE_CONFIG_MALLOC, &failing) == SQLITE_OK);
}
