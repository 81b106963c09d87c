/* The type of a stream's column, or of a connector's field, as a statement writes it. */
#pragma once

#include "base/type.h"
#include "store/sql/token.h"

/* False unless all of `words` is one type. */
bool type_name_read(struct span words, enum type *type);
