#include "server/connect/brokers/pool.h"

#include "server/connect/brokers/broker.h"

#include <stdlib.h>

struct pool {
    struct list clients;
};

static void free_client(struct pool_client *client)
{
    workers_free(client->thread);
    list_remove(&client->link);
    buffer_free(&client->settings);
    free(client);
}

static void *make_pool(struct site *site, struct error *error)
{
    struct pool *pool = malloc(sizeof *pool);

    (void)site;
    if (pool == NULL) {
        error_no_memory(error);
        return NULL;
    }
    list_init(&pool->clients);
    return pool;
}

/* Every user has left by now, so each client ends once its thread has caught up. */
static void free_pool(void *shared)
{
    struct pool *pool = shared;

    for (struct list *link; (link = list_shift(&pool->clients)) != NULL;) {
        struct pool_client *client = CONTAINER_OF(link, struct pool_client, link);
        event_free(client->finished);
        free_client(client);
    }
    free(pool);
}

static const struct shared_type pool_type = {make_pool, free_pool};

/* Settings are names and values in turn, each with its NUL. */
static void add_setting(struct buffer *settings, const char *name, const char *value)
{
    if (value != NULL)
        buffer_printf(settings, "%s%c%s%c", name, 0, value, 0);
}

static void list_settings(const struct pool_client_type *type, const struct destination *destination,
                          struct buffer *settings)
{
    const struct address *address = destination->address;
    const struct connector_spec *spec = destination->spec;
    bool tls = false;

    if (strchr(address->host, ',') != NULL)
        add_setting(settings, "server", address->host);
    else
        buffer_printf(settings, strchr(address->host, ':') != NULL ? "server%c[%s]:%u%c" : "server%c%s:%u%c", 0,
                      address->host, address->port != 0 ? address->port : type->default_port, 0);
    add_setting(settings, "host", address->host);
    add_setting(settings, "tls", broker_wants_tls(spec, &tls, &(struct error){0}) && tls ? "" : NULL);
    add_setting(settings, "user", address->user);
    add_setting(settings, "password", address->password);
    add_setting(settings, "ca", connector_option(spec, "ca"));
    for (size_t i = 0; i < spec->option_count; i++) {
        if (text_in(text_of(spec->options[i].name), type->options))
            add_setting(settings, spec->options[i].name, spec->options[i].value);
    }
}

const char *pool_setting(const struct pool_client *client, const char *name)
{
    const char *end = client->settings.bytes + client->settings.size;

    for (const char *at = client->settings.bytes; at < end;) {
        const char *value = at + strlen(at) + 1;
        if (strcmp(at, name) == 0)
            return value;
        at = value + strlen(value) + 1;
    }
    return NULL;
}

static bool is_claimed(struct pool_client *client, const char *claim)
{
    LIST_EACH(link, &client->users) {
        struct pool_user *user = CONTAINER_OF(link, struct pool_user, link);
        if (claim != NULL && !user->left && user->claim != NULL && strcmp(user->claim, claim) == 0)
            return true;
    }
    return false;
}

static struct pool_client *find_client(struct pool *pool, const struct pool_client_type *type, struct text settings,
                                       const char *claim)
{
    LIST_EACH(link, &pool->clients) {
        struct pool_client *client = CONTAINER_OF(link, struct pool_client, link);
        if (client->type == type && !list_empty(&client->users) &&
            text_equal(buffer_text(&client->settings), settings) && !is_claimed(client, claim))
            return client;
    }
    return NULL;
}

static void finish_jobs(evutil_socket_t fd, short events, void *context)
{
    struct pool_client *client = context;

    (void)fd, (void)events;
    workers_poll(client->thread);
    if (client->ended) {
        event_free(client->finished);
        free_client(client);
    }
}

/* Moves the settings into it. */
static struct pool_client *new_client(const struct pool_client_type *type, struct event_base *base,
                                      struct buffer *settings, struct error *error)
{
    struct pool_client *client = calloc(1, type->size);

    error_no_memory(error);
    if (client == NULL)
        return NULL;
    *client = (struct pool_client){.base = base, .type = type, .settings = *settings, .thread = workers_new(1, error)};
    *settings = (struct buffer){0};
    list_init(&client->users);
    if (client->thread != NULL)
        client->finished =
            event_new(base, workers_descriptor(client->thread), EV_READ | EV_PERSIST, finish_jobs, client);
    if (client->finished != NULL && event_add(client->finished, NULL) == 0 &&
        (type->attach == NULL || type->attach(client, error))) {
        *error = (struct error){0};
        return client;
    }
    if (client->finished != NULL)
        event_free(client->finished);
    free_client(client);
    return NULL;
}

bool pool_join(struct pool_user *user, const struct pool_client_type *type, const struct destination *destination,
               struct error *error)
{
    struct pool *pool = site_shared(destination->site, &pool_type, error);
    struct pool_client *client = NULL;
    struct buffer settings = {0};

    if (pool == NULL)
        return false;
    list_settings(type, destination, &settings);
    if (settings.failed)
        error_no_memory(error);
    else if ((client = find_client(pool, type, buffer_text(&settings), user->claim)) == NULL &&
             (client = new_client(type, destination->site->hub->base, &settings, error)) != NULL)
        list_append(&pool->clients, &client->link);
    buffer_free(&settings);
    if (client == NULL)
        return false;
    if (client->trouble.code != ERROR_NONE) {
        *error = client->trouble;
        return false;
    }
    user->client = client;
    list_append(&client->users, &user->link);
    return true;
}

static void run_job(struct task *task)
{
    struct pool_user *user = CONTAINER_OF(task, struct pool_user, job);

    if (!user->left)
        user->run(user);
}

static void finish_job(struct task *task)
{
    struct pool_user *user = CONTAINER_OF(task, struct pool_user, job);

    user->busy = false;
    if (!user->left)
        user->done(user);
}

void pool_run(struct pool_user *user, pool_fn *run, pool_fn *done)
{
    user->busy = true;
    user->run = run;
    user->done = done;
    user->job = (struct task){.run = run_job, .done = finish_job};
    workers_submit(user->client->thread, &user->job);
}

static void end_client(struct task *task)
{
    struct pool_client *client = CONTAINER_OF(task, struct pool_client, ending);

    client->type->end(client);
}

static void mark_ended(struct task *task)
{
    CONTAINER_OF(task, struct pool_client, ending)->ended = true;
}

static void end_user(struct task *task)
{
    struct pool_user *user = CONTAINER_OF(task, struct pool_user, leaving);

    if (user->end != NULL)
        user->end(user);
}

static void free_user(struct task *task)
{
    struct pool_user *user = CONTAINER_OF(task, struct pool_user, leaving);
    struct pool_client *client = user->client;

    list_remove(&user->link);
    user->free(user);
    if (!list_empty(&client->users))
        return;
    if (client->type->detach != NULL)
        client->type->detach(client);
    client->ending = (struct task){.run = end_client, .done = mark_ended};
    workers_submit(client->thread, &client->ending);
}

void pool_leave(struct pool_user *user)
{
    user->left = true;
    user->leaving = (struct task){.run = end_user, .done = free_user};
    workers_submit(user->client->thread, &user->leaving);
}

void pool_break(struct pool_client *client, const struct error *why)
{
    if (client->trouble.code != ERROR_NONE)
        return;
    client->trouble = *why;
    LIST_EACH(link, &client->users) {
        struct pool_user *user = CONTAINER_OF(link, struct pool_user, link);
        if (!user->left)
            user->broken(user);
    }
}
