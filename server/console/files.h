/* What server/CMakeLists.txt builds into the binary from this folder. */
#pragma once

#include "base/text.h"

extern const struct text console_weir_js;

/* Those in app/, by their paths from there. The list ends with a NULL name. */
struct console_file {
    const char *name;
    struct text contents;
};
extern const struct console_file console_files[];
