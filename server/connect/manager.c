#include "server/connect/manager.h"

#include "base/log.h"
#include "base/pause.h"
#include "server/connect/listing.h"
#include "server/connect/statements.h"
#include "store/flows.h"
#include "store/replica.h"

#include <stdlib.h>

#define FIRST_RESTART_MS 250
#define LONGEST_RESTART_MS 30000

enum phase { PHASE_STOPPED, PHASE_RUNNING, PHASE_STOPPING };

/* A connector, through all of its generations. */
struct managed {
    struct connector connector;
    struct connector_definition *definition; /* the one that runs, or ran last */
    struct connector_status status;
    enum phase phase;
    bool rewound;           /* since it started */
    uint64_t failed_starts; /* in a row */
    int64_t restart_at_ns;  /* after the last of those */
    struct list link;
};

struct manager {
    struct site site;
    struct list all;
    struct hash_table by_id;
    size_t unstopped_count;
    bool due;         /* something may have to start or stop */
    bool out_of_step; /* memory ran out, so the next tick tries again */
    bool stopping;
};

static struct managed *find(const struct manager *manager, int64_t id)
{
    return hash_find(&manager->by_id, hash_integer((uint64_t)id), NULL, NULL);
}

void connector_report(struct connector *connector, const struct error *trouble)
{
    if (connector->report != NULL) {
        connector->report(connector, trouble);
        return;
    }
    struct managed *managed = CONTAINER_OF(connector, struct managed, connector);
    struct connector_status *status = &managed->status;
    struct store *store = connector->site->hub->store;
    const struct connector_spec *spec = &managed->definition->spec;
    bool was_failing = status->tried && !connector->facts.connected;

    if (connector->deposed)
        return;
    connector->facts.connected = trouble == NULL;
    if (trouble != NULL) {
        const struct clock *clock = store_options(store)->clock;
        status->last = *trouble;
        status->last.code = trouble->code != ERROR_NONE ? trouble->code : ERROR_UNAVAILABLE;
        status->last_error_at = clock->now(clock);
        secrets_scrub(&managed->definition->secrets, &status->last);
    }
    if (trouble != NULL && !was_failing)
        log_warning("connector_failing", spec->name, "%s: %s", connector_kind_name(spec->kind), status->last.message);
    if (trouble == NULL && was_failing)
        log_info("connector_recovered", spec->name, "the %s works again", connector_kind_name(spec->kind));
    if (status->tried)
        return;
    status->tried = true;
    status->first = trouble ? status->last : (struct error){0};
    flows_release(store);
}

void connector_stopped(struct connector *connector)
{
    struct manager *manager = connector->site->manager;

    CONTAINER_OF(connector, struct managed, connector)->phase = PHASE_STOPPED;
    connector->state = NULL;
    connector->facts.port = 0;
    manager->unstopped_count--;
    manager->due = true;
}

static bool add(struct manager *manager, struct connector_definition *definition)
{
    struct managed *managed = calloc(1, sizeof *managed);

    if (managed == NULL || !hash_add(&manager->by_id, hash_integer((uint64_t)definition->id), managed)) {
        free(managed);
        return false;
    }
    managed->definition = connector_definition_retain(definition);
    managed->connector = (struct connector){&manager->site, definition, .facts = {.lag_rows = -1, .lag_ms = -1}};
    list_append(&manager->all, &managed->link);
    return true;
}

static void forget(struct manager *manager, struct managed *managed)
{
    hash_remove(&manager->by_id, hash_integer((uint64_t)managed->definition->id), managed);
    list_remove(&managed->link);
    connector_definition_release(managed->definition);
    free(managed);
}

static void adopt(struct managed *managed, struct connector_definition *definition)
{
    connector_definition_release(managed->definition);
    managed->connector.definition = managed->definition = connector_definition_retain(definition);
    managed->connector.facts.connected = managed->status.tried = false;
    managed->connector.facts.address = 0;
    managed->failed_starts = 0;
    managed->restart_at_ns = 0;
}

static void start(struct manager *manager, struct managed *managed, const struct connector_role *role)
{
    struct error error;

    managed->phase = PHASE_RUNNING;
    managed->rewound = managed->connector.deposed = false;
    managed->restart_at_ns = 0;
    if (role->start(&managed->connector, &error)) {
        manager->unstopped_count++;
        return;
    }
    managed->phase = PHASE_STOPPED;
    managed->connector.state = NULL;
    int64_t pause_ms = pause_after(managed->failed_starts++, FIRST_RESTART_MS, LONGEST_RESTART_MS);
    managed->restart_at_ns = clock_steady_ns() + pause_ms * NS_PER_MS;
    connector_report(&managed->connector, &error);
}

static struct connector_definition *find_wanted(const struct manager *manager, const struct managed *managed)
{
    return catalog_find_id(store_catalog(manager->site.hub->store), managed->definition->spec.name,
                           managed->definition->id);
}

static void stop_if_stale(const struct manager *manager, struct managed *managed)
{
    const struct connector_definition *wanted = find_wanted(manager, managed);

    if (managed->phase != PHASE_RUNNING || (wanted != NULL && wanted->generation == managed->definition->generation &&
                                            !managed->rewound && !manager->stopping))
        return;
    managed->phase = PHASE_STOPPING;
    connector_role_of(managed->definition->spec.kind)->stop(&managed->connector);
}

static void go_on(struct manager *manager, struct managed *managed)
{
    const struct connector_role *role = connector_role_of(managed->definition->spec.kind);
    struct connector_definition *wanted = find_wanted(manager, managed);

    if (wanted == NULL) {
        forget(manager, managed);
        return;
    }
    if (wanted->generation != managed->definition->generation || managed->connector.deposed)
        adopt(managed, wanted);
    if (role != NULL && !wanted->paused && !manager->stopping && store_is_writer(manager->site.hub->store) &&
        managed->restart_at_ns <= clock_steady_ns())
        start(manager, managed, role);
}

void manager_follow(struct manager *manager)
{
    const struct catalog *catalog = store_catalog(manager->site.hub->store);

    if (!manager->due)
        return;
    manager->due = manager->out_of_step = false;
    for (size_t i = 0; i < catalog->connector_count; i++) {
        if (find(manager, catalog->connectors[i]->id) == NULL && !add(manager, catalog->connectors[i]))
            manager->out_of_step = true;
    }
    LIST_EACH(link, &manager->all) /* first, so that a port is free for the next one that wants it */
        stop_if_stale(manager, CONTAINER_OF(link, struct managed, link));
    LIST_EACH(link, &manager->all) {
        struct managed *managed = CONTAINER_OF(link, struct managed, link);
        if (managed->phase == PHASE_STOPPED)
            go_on(manager, managed);
    }
}

bool manager_has_work(const struct manager *manager)
{
    return manager->due;
}

void manager_tick(struct manager *manager)
{
    int64_t now_ns = clock_steady_ns();

    manager->due = manager->due || manager->out_of_step;
    LIST_EACH(link, &manager->all) {
        struct managed *managed = CONTAINER_OF(link, struct managed, link);
        const struct connector_role *role = connector_role_of(managed->definition->spec.kind);
        if (managed->phase != PHASE_STOPPED && role->tick != NULL)
            role->tick(&managed->connector);
        else if (managed->restart_at_ns != 0 && managed->restart_at_ns <= now_ns)
            manager->due = true;
    }
}

static void defined(void *context, bool rewound)
{
    struct manager *manager = ((struct site *)context)->manager;
    bool follows = !store_is_writer(manager->site.hub->store);

    manager->due = true;
    if (!rewound)
        return;
    LIST_EACH(link, &manager->all) {
        struct managed *managed = CONTAINER_OF(link, struct managed, link);
        managed->rewound = true;
        managed->connector.deposed = managed->connector.deposed || follows;
    }
}

static bool tried(void *context, const struct connector_definition *definition, struct error *trouble)
{
    const struct managed *managed = find(((struct site *)context)->manager, definition->id);

    if (managed == NULL || managed->definition->generation != definition->generation || !managed->status.tried)
        return false;
    *trouble = managed->status.first;
    return true;
}

static void list(void *context, struct batch *rows)
{
    static const struct managed unstarted = {.connector.facts = {.lag_rows = -1, .lag_ms = -1}};
    const struct site *site = context;
    const struct catalog *catalog = store_catalog(site->hub->store);

    for (size_t i = 0; i < catalog->connector_count; i++) {
        const struct connector_definition *definition = catalog->connectors[i];
        const struct managed *managed = find(site->manager, definition->id);
        managed = managed ? managed : &unstarted;
        listing_add_connector(definition, &managed->connector.facts, &managed->status, rows);
    }
}

struct manager *manager_new(struct hub *hub)
{
    struct manager *manager = calloc(1, sizeof *manager);

    if (manager == NULL)
        return NULL;
    manager->site = (struct site){.hub = hub, .manager = manager};
    manager->due = true;
    list_init(&manager->site.shared);
    list_init(&manager->all);
    connectors_attach(hub->store,
                      (struct connector_hooks){connector_run_statement, defined, tried, list, &manager->site});
    hub->site = &manager->site;
    return manager;
}

void manager_stop(struct manager *manager)
{
    manager->stopping = manager->due = true;
    manager_follow(manager);
}

bool manager_is_stopping(const struct manager *manager)
{
    return manager->stopping;
}

void manager_hold(struct manager *manager)
{
    manager->unstopped_count++;
}

void manager_let_go(struct manager *manager)
{
    manager->unstopped_count--;
}

bool manager_has_stopped(const struct manager *manager)
{
    return manager->unstopped_count == 0;
}

void manager_free(struct manager *manager)
{
    if (manager == NULL)
        return;
    connectors_attach(manager->site.hub->store, (struct connector_hooks){0});
    if (!manager_has_stopped(manager)) { /* they may still use all of it */
        log_warning("stop_timed_out", NULL, "%zu connectors did not stop in time", manager->unstopped_count);
        return;
    }
    LIST_EACH(link, &manager->all)
        forget(manager, CONTAINER_OF(link, struct managed, link));
    site_free_shared(&manager->site);
    hash_free(&manager->by_id);
    free(manager);
}
