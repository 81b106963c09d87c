/* A source, sink or model at work, and what each of these three roles provides. Loop thread only, unless it says so.
 *
 * Statements change only what is stored. The manager (manager.h) follows the catalog: it starts each definition that is
 * not paused, and stops it when its generation has moved on or commits were taken back. A successor starts once the
 * old one has stopped, and goes on from the stored state. */
#pragma once

#include "server/connect/site.h"
#include "store/connectors.h"

/* What weir_connectors shows. A role keeps it current; the counts outlast a pause and a replacement. */
struct connector_facts {
    bool connected; /* the last attempt worked */
    uint64_t rows, bytes, rejected;
    int64_t lag_rows; /* -1 where it is not known */
    int64_t lag_ms;   /* likewise: the age of the oldest thing that waits */
    uint32_t address; /* the one in use */
    uint16_t port;    /* that it listens on, or 0 */
};

struct connector {
    struct site *site;
    const struct connector_definition *definition; /* lasts until it has stopped */
    struct connector_facts facts;
    void *state; /* the role's */
    /* This node has stopped being its cluster's writer since the start. What is not stored is for the next writer to
     * fetch or send, so `stop` waits for nothing. */
    bool deposed;
    /* For one that the manager does not run: takes the place of connector_report. */
    void (*report)(struct connector *connector, const struct error *trouble);
};

struct connector_role {
    const char *options; /* those that it takes on any transport, as connector_check_options has them. May be NULL */
    /* On the writer's thread, inside the statement's transaction and after the definition was saved: checks it, and
     * sets up its state. `old` is what it replaces, or NULL. It may be called again for one request, or undone. */
    bool (*define)(const struct site *site, struct session *session, const struct connector_definition *definition,
                   const struct connector_definition *old, struct error *error);
    /* After a failure, `stop` is not called, and the manager tries again later. */
    bool (*start)(struct connector *connector, struct error *error);
    /* About ten times a second, until it has stopped. May be NULL. */
    void (*tick)(struct connector *connector);
    /* Ends its work, frees its state and calls connector_stopped, now or within a few seconds. */
    void (*stop)(struct connector *connector);
};

extern const struct connector_role source_role, sink_role, model_role;

/* The outcome of each attempt to reach the other side: NULL if it answered. It sets `connected` and the last error,
 * whose secrets it masks. The first one goes into the reply to the statement. */
void connector_report(struct connector *connector, const struct error *trouble);
void connector_stopped(struct connector *connector);

/* Fails, with a hint, for an option that is in none of these lists and is not `description` or `meta`. A list is names
 * separated by spaces, where "header." stands for all that start so; or NULL. Any thread. */
bool connector_check_options(const struct connector_spec *spec, const char *const *lists, size_t list_count,
                             struct error *error);
/* Takes the next name off such a list. False at its end. */
bool connector_next_name(const char **list, struct text *name);
