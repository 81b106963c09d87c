/* A backup on its way from one node to another. Workers read and write it, a chunk at a time. Loop thread only. */
#pragma once

#include "server/cluster/channel.h"

#define FILE_CHECKSUM_BYTES 32

struct file_giver;

/* Starts a backup for the node at the other end. NULL on failure. */
struct file_giver *file_giver_new(struct channel *channel, struct error *error);
/* Call when the channel has room. Returns whether it sent a chunk. */
bool file_giver_next(struct file_giver *giver);
/* When the channel ends. Accepts NULL. */
void file_giver_close(struct file_giver *giver);

struct file_taker;

/* As peers_copy_file. The taker is gone once `done` is called. NULL when memory runs out. */
struct file_taker *file_taker_new(struct switchboard *board, const struct node_card *peer, const char *path,
                                  void (*done)(void *context, const struct error *error), void *context);
/* `done` is not called, and no file is left. Clear the switchboard next. Accepts NULL. */
void file_taker_abandon(struct file_taker *taker);
