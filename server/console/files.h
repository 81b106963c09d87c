/* What server/CMakeLists.txt builds into the binary from this folder. */
#pragma once

#include "base/text.h"

extern const struct text console_weir_js;
