/* Parameters are numbered as SQLite numbers them, but across all the statements of a request. */
#pragma once

#include "store/sql/script.h"

#define MAX_PARAMETERS 32766 /* what every build of SQLite takes */

/* Gives each parameter among `tokens` its number, and fills the script's list of them. */
bool parameters_number(struct script *script, struct token *tokens, struct error *error);
