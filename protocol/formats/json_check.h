#pragma once

#include "base/error.h"
#include "base/text.h"

/* Whether `text` is one JSON value, in UTF-8 and within the depth limit. The error says what is wrong. */
bool json_check(struct text text, struct error *error);
