/* What field.NAME can take from a message besides its body: topic, topic[N], key and header.NAME. */
#pragma once

#include "protocol/formats/message.h"

/* False when the message lacks it. *value borrows from the message. */
bool message_field_find(const struct message *message, const char *source, struct text *value);
