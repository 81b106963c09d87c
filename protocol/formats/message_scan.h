/* Cuts one message after another into rows, each as a whole small file of its own format. */
#pragma once

#include "base/buffer.h"
#include "protocol/formats/format.h"

/* Starts zeroed but for `options`. */
struct message_scanner {
    const struct options *options;
    /* The last message's rows, until the next is scanned. They borrow from it, and from the scanner. */
    struct sheet sheet;
    struct records rejected;

    struct buffer header; /* of CSV, when it came as a message of its own */
    struct buffer joined; /* that header and a message */
    bool structured;      /* some message has had named fields */
};

/* Fails for a message that is bad as a whole. The scanner stays of use. */
bool message_scan(struct message_scanner *scanner, struct text body, const struct input_target *target,
                  struct error *error);
void message_scanner_free(struct message_scanner *scanner);
