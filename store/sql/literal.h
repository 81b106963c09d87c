/* The values of literals in SQL text. */
#pragma once

#include "base/value.h"
#include "store/sql/token.h"

/* An integer or a real, if the token is a decimal number; otherwise NULL. Reads 1_000 too, as SQLite does from 3.46. */
struct value literal_number(const struct token *token);
