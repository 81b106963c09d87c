/* What every CUnit program here shares. */
#pragma once

#include "base/macros.h"

#include <CUnit/CUnit.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>

struct unit_test {
    const char *name;
    void (*run)(void);
};

// clang-format off
#define UNIT_TEST(function) {#function, function}
// clang-format on

/* Defines main, which runs the given UNIT_TESTs. */
#define UNIT_MAIN(...)                                       \
    int main(void)                                           \
    {                                                        \
        static const struct unit_test all[] = {__VA_ARGS__}; \
        return unit_run(__FILE__, all, COUNT_OF(all));       \
    }

/* A CUnit assertion whose failure is told in printf style, so that it can name the case. Returns the condition. */
#define EXPECT(condition, ...) unit_expect((condition), __FILE__, __LINE__, __VA_ARGS__)
/* Ends the program when a test cannot go on. */
#define REQUIRE(condition) ((condition) ? (void)0 : (EXPECT(false, "%s", #condition), abort()))

bool unit_expect(bool holds, const char *file, unsigned line, const char *format, ...) PRINTF_LIKE(4);
int unit_run(const char *suite_name, const struct unit_test *tests, size_t count);
/* WEIR_SEED, or 1. Prints it. */
uint64_t unit_seed(void);
