#include "tests/unit/faults/support.h"

#include <limits.h>

static void the_disk_fails_until_it_is_healed(void)
{
    sweep(FAULT_DISK, true, LONG_MAX);
}

UNIT_MAIN(UNIT_TEST(the_disk_fails_until_it_is_healed))
