/* Reads a new password. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

/* At a terminal it asks twice, and shows nothing. Otherwise it takes the first line of standard input. A stop signal
 * ends the wait. Fills the empty *password. */
bool password_read(struct buffer *password, struct error *error);
