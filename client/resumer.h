/* Gives a new connection to the members that outlasted a loss, by running their `connected`: a few in each turn. */
#pragma once

#include "client/link.h"
#include "client/member.h"

struct resumer {
    struct link *link;
    struct list due, postponed; /* members, by their `queue` */
    struct watch turn, postponement;
};

/* It must not move. */
void resumer_init(struct resumer *resumer, struct link *link);
/* The link has opened. */
void resumer_start(struct resumer *resumer);
/* The link is lost. The members stay for the next one. */
void resumer_pause(struct resumer *resumer);
void resumer_stop(struct resumer *resumer);

/* For the next connection. */
void resumer_add(struct resumer *resumer, struct member *member);
/* For this connection or a later one, after a pause. */
void resumer_postpone(struct resumer *resumer, struct member *member);
/* Puts a member that is waiting for either before the others. */
void resumer_hasten(struct resumer *resumer, struct member *member);
/* Runs callbacks. */
void resumer_fail_all(struct resumer *resumer, const struct error *reason);
