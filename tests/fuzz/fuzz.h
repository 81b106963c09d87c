/* What the libFuzzer programs share. A broken expectation is an assertion, which libFuzzer reports with its input. */
#pragma once

#include "base/text.h"

#include <assert.h>
#include <stdint.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* The input's first line is input options, as in "header=false&null=-", and the rest is a file of this format. It is
 * decoded whole and in parts, for a new target and a declared one, and as a message. */
void fuzz_decode(const char *format, struct text input);
