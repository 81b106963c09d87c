/* What appends and loads on the data port answer alike. */
#pragma once

#include "server/net/peer.h"
#include "store/ingest.h"

/* Sends the ingest's error instead, if it has one. */
void data_send_receipt(struct peer *peer, uint64_t id, const struct ingest *ingest);
/* Fails for an id that no producer may have. */
bool data_check_producer(const char *producer, struct error *error);
