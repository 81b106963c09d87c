/* Arrays of named fields. */
#pragma once

#include "base/type.h"

#include <stdint.h>

/* The index of the first with this name, in any letter case, or -1. */
static inline int fields_find(const struct field *fields, uint32_t count, struct text name)
{
    for (uint32_t i = 0; i < count; i++) {
        if (text_is(name, fields[i].name))
            return (int)i;
    }
    return -1;
}
