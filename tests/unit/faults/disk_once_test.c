#include "tests/unit/faults/support.h"

static void one_write_truncation_or_sync_fails(void)
{
    sweep(FAULT_DISK, 1, LONG_MAX);
}

UNIT_MAIN(UNIT_TEST(one_write_truncation_or_sync_fails))
