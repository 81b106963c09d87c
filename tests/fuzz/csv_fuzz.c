/* CSV. */
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    fuzz_decode("csv", (struct text){(const char *)data, size});
    return 0;
}
