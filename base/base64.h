/* Base64 as in RFC 4648, section 4. */
#pragma once

#include "base/buffer.h"

void base64_encode(struct buffer *out, struct text bytes);
/* Padding is optional. False for text that is not base64. */
bool base64_decode(struct buffer *out, struct text text);
