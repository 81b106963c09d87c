#include "server/cluster/chain.h"

#include "server/cluster/options.h"

static void note_writer(struct chain *chain, const struct entry *entry)
{
    chain->run = entry->run;
    chain->seat = entry->seat;
    chain->takeover_ms = (int64_t)MIN(entry->takeover_ms, MAX_TAKEOVER_MS);
    chain->resigned = entry->kind == ENTRY_RESIGNATION;
}

struct chain chain_start(const struct log_place *place, const struct entry *entry)
{
    bool held = place->hash == entry->checksum;
    struct chain chain = {.place = *place,
                          .position = held ? entry->position : entry->position - 1,
                          .checksum = held ? entry->checksum : entry->previous};

    note_writer(&chain, entry);
    return chain;
}

static bool follows(const struct log_place *place, const struct entry *entry)
{
    if (entry->base_hash != place->hash)
        return false;
    if (place->hash == 0)
        return entry->kind == ENTRY_EPOCH && (entry->flags & ENTRY_FROM_EMPTY);
    return strcmp(entry->cluster, place->cluster) == 0 &&
           (entry->kind == ENTRY_EPOCH ? entry->epoch > place->epoch : entry->epoch == place->epoch);
}

enum chain_step chain_take(struct chain *chain, const struct entry *entry)
{
    bool stray = entry->position != chain->position + 1 || entry->previous != chain->checksum;
    uint64_t parts = chain->parts;

    chain->position++;
    chain->checksum = entry->checksum;
    chain->parts = 0;
    if (stray)
        return CHAIN_STRAY;
    if (!follows(&chain->place, entry))
        return CHAIN_BROKEN;
    note_writer(chain, entry);
    if (entry->kind != ENTRY_COMMIT && entry->kind != ENTRY_EPOCH)
        return CHAIN_NOTED;
    if (entry->part != 0 && entry->part != parts) /* its start is trimmed away, which matters only if it is finished */
        return entry_is_complete(entry) ? CHAIN_BROKEN : CHAIN_NOTED;
    if (entry_is_complete(entry))
        entry_move_place(entry, &chain->place);
    else
        chain->parts = entry->part + 1;
    return CHAIN_TAKEN;
}
