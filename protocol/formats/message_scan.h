/* Cuts one message after another into rows, each as a whole small file of its own format. */
#pragma once

#include "base/buffer.h"
#include "protocol/formats/format.h"
#include "protocol/formats/unpack.h"

/* Starts zeroed but for `options`. */
struct message_scanner {
    const struct options *options;
    /* The last message's rows, until the next is scanned. They borrow from it, and from the scanner. */
    struct sheet sheet;
    struct records rejected;

    struct unpacker unpacker;
    bool is_utf8;
    struct buffer header; /* of CSV, when it came as a message of its own */
    struct buffer joined; /* that header and a message */
    bool has_documents;   /* some message has been JSON, XML or line protocol */
    bool structured;      /* some message has had named fields */
};

/* Call it before a message that has MESSAGE_FIRST_LINE. Its header is then that line if it is one, or else none. */
void message_scan_follow(struct message_scanner *scanner, struct text first_line, const struct input_target *target);
/* Fails for a message that is bad as a whole. The scanner stays of use. */
bool message_scan(struct message_scanner *scanner, struct text body, const struct input_target *target,
                  struct error *error);
void message_scanner_free(struct message_scanner *scanner);
