#include "server/connect/turns.h"

#include <stdlib.h>

#define MAX_TURNS_AT_ONCE 4

struct turns {
    struct list waiting;
    size_t held_count;
};

static void *make_turns(struct site *site, struct error *error)
{
    struct turns *turns = calloc(1, sizeof *turns);

    (void)site;
    if (turns == NULL)
        error_no_memory(error);
    else
        list_init(&turns->waiting);
    return turns;
}

const struct shared_type decoding_turns = {make_turns, free};
const struct shared_type encoding_turns = {make_turns, free};
const struct shared_type file_turns = {make_turns, free};

static void begin_next(struct turns *turns)
{
    if (turns->held_count == MAX_TURNS_AT_ONCE || list_empty(&turns->waiting))
        return;
    struct turn *turn = CONTAINER_OF(list_shift(&turns->waiting), struct turn, link);
    turns->held_count++;
    turn->held = true;
    turn->begun(turn);
}

void turn_ask(struct turns *turns, struct turn *turn, void (*begun)(struct turn *turn))
{
    turn->begun = begun;
    list_append(&turns->waiting, &turn->link);
    begin_next(turns);
}

void turn_end(struct turns *turns, struct turn *turn)
{
    list_remove(&turn->link);
    if (!turn->held)
        return;
    turn->held = false;
    turns->held_count--;
    begin_next(turns);
}
