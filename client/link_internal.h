/* What the files of a link share. */
#pragma once

#include "client/link.h"

#define HELLO_ID 1

/* ---- link_socket.c */

/* Starts to connect to link->endpoint. */
bool link_socket_connect(struct link *link, struct error *error);
/* Also ends the link's deadline. Accepts a link without a socket. */
void link_socket_close(struct link *link);
/* These three set errno when they fail. The last returns what its last read did, which may follow some bytes. */
bool link_socket_watch(struct link *link, uint32_t events);
ssize_t link_socket_send(struct link *link, const char *bytes, size_t size);
ssize_t link_socket_receive(struct link *link, char *room, size_t room_size, size_t *received);
/* Fills *error from errno, or from what TLS said, and returns false. */
bool link_socket_failure(const struct link *link, struct error *error);

/* ---- link_dial.c */

/* Takes the socket's events until the Hello is sent. */
bool link_dial_advance(struct link *link, uint32_t events, struct error *error);
/* Fails for a stale node that the link is to pass over. */
bool link_dial_check_taste(struct link *link, const Weir__Wire__Welcome *welcome, struct error *error);
/* Notes why this address failed, and leaves the link LINK_IDLE, for link_dial_next in the next turn. */
void link_dial_give_up(struct link *link, const struct error *reason);
/* False when no address is left. */
bool link_dial_next(struct link *link);
