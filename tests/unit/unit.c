#include "tests/unit/unit.h"

#include <CUnit/Basic.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

bool unit_expect(bool holds, const char *file, unsigned line, const char *format, ...)
{
    char message[2000] = "";

    if (!holds) {
        va_list arguments;
        va_start(arguments, format);
        vsnprintf(message, sizeof message, format, arguments);
        va_end(arguments);
        fprintf(stderr, "%s:%u: %s\n", file, line, message);
    }
    CU_assertImplementation(holds, line, message, file, "", CU_FALSE);
    return holds;
}

int unit_run(const char *suite_name, const struct unit_test *tests, size_t count)
{
    if (CU_initialize_registry() != CUE_SUCCESS)
        return EXIT_FAILURE;
    CU_pSuite suite = CU_add_suite(suite_name, NULL, NULL);
    for (size_t i = 0; i < count; i++)
        CU_add_test(suite, tests[i].name, tests[i].run);
    CU_basic_set_mode(CU_BRM_VERBOSE);
    CU_basic_run_tests();
    bool passed = CU_get_number_of_tests_run() == count && CU_get_number_of_failures() == 0;
    CU_cleanup_registry();
    return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}

uint64_t unit_seed(void)
{
    const char *given = getenv("WEIR_SEED");
    uint64_t seed = given ? strtoull(given, NULL, 10) : 1;

    printf("(WEIR_SEED=%" PRIu64 ") ", seed);
    return seed;
}
