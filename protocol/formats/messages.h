/* Gathers the rows of many messages on one sheet, so that they become one set of records. */
#pragma once

#include "protocol/formats/message.h"
#include "protocol/formats/message_scan.h"

/* As decoder_read_messages. */
bool messages_read(struct message_scanner *scanner, const struct message *messages, size_t count,
                   const struct input_target *target, struct records *records, struct error *error);
