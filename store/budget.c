#include "store/budget.h"

#include <sqlite3.h>

/* SQLite has one allocator for the process and passes it no context, so these cannot be passed in. */
static sqlite3_mem_methods inner;
static _Thread_local struct {
    bool counting;
    bool exhausted;
    size_t left;
} budget;

static bool spend(int size)
{
    if (!budget.counting || size <= 0)
        return true;
    budget.exhausted = budget.exhausted || (size_t)size > budget.left;
    budget.left -= budget.exhausted ? 0 : (size_t)size;
    return !budget.exhausted;
}

static void *allocate(int size)
{
    return spend(size) ? inner.xMalloc(size) : NULL;
}

static void *reallocate(void *memory, int size)
{
    return spend(size - inner.xSize(memory)) ? inner.xRealloc(memory, size) : NULL;
}

void budget_install(void)
{
    if (sqlite3_config(SQLITE_CONFIG_GETMALLOC, &inner) != SQLITE_OK)
        return;
    sqlite3_mem_methods counting = inner;
    counting.xMalloc = allocate;
    counting.xRealloc = reallocate;
    sqlite3_config(SQLITE_CONFIG_MALLOC, &counting);
}

void budget_begin(size_t bytes)
{
    budget.counting = true;
    budget.exhausted = false;
    budget.left = bytes;
}

bool budget_end(void)
{
    budget.counting = false;
    return budget.exhausted;
}
