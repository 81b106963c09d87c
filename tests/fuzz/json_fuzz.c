/* JSON, and JSONPath in the options records and field.NAME. */
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    fuzz_decode("json", (struct text){(const char *)data, size});
    return 0;
}
