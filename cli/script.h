/* As much of SQL's syntax as the commands need: enough to tell where a request ends. The server does the parsing. */
#pragma once

#include "base/text.h"

enum script_state {
    SCRIPT_EMPTY,            /* only spaces, comments and semicolons */
    SCRIPT_OPEN_STATEMENT,   /* no closing semicolon yet, or inside a quote, a comment or a trigger's body */
    SCRIPT_OPEN_TRANSACTION, /* whole statements that need more: BEGIN, or PRAGMA foreign_keys = OFF, is still open */
    SCRIPT_COMPLETE,
};

enum script_state script_state(struct text sql);
/* Whether the first term of the query's outermost ORDER BY is DESC. */
bool script_orders_descending(struct text sql);
