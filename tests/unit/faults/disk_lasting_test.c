#include "tests/unit/faults/support.h"

static void the_disk_fails_until_it_is_healed(void)
{
    sweep(FAULT_DISK, UNTIL_HEALED, LONG_MAX);
}

UNIT_MAIN(UNIT_TEST(the_disk_fails_until_it_is_healed))
