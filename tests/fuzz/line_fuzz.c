/* InfluxDB line protocol. */
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    fuzz_decode("line", (struct text){(const char *)data, size});
    return 0;
}
