/* Turns text of any encoding into UTF-8. */
#pragma once

#include "base/error.h"

/* Fails for an encoding that iconv does not know. */
bool charset_check(const char *name, struct error *error);
