/* The file that a connection of the data port is loading. */
#pragma once

#include "server/net/peer.h"

/* Set `peer`, and zero the rest. It must not move. */
struct data_load {
    struct peer *peer;
    struct bulk *bulk;   /* NULL between files */
    uint64_t waiting_id; /* of the LoadData that waits for its answer, or 0. Later requests must wait too */
    bool is_last;        /* that one is */
};

/* Each answers its request, now or later, unless it fails. */
bool data_load_start(struct data_load *load, uint64_t id, const Weir__Wire__Load *given, struct error *error);
bool data_load_take(struct data_load *load, uint64_t id, const Weir__Wire__LoadData *data, struct error *error);
/* Gives up the file, if there is one. Nothing is sent after this. */
void data_load_end(struct data_load *load);
