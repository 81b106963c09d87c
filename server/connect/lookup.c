#include "server/connect/lookup.h"

#include "base/number.h"

#include <stdlib.h>

/* They are apart from the store's, so that a silent name server holds up no query. */
#define MAX_LOOKUP_THREADS 8

struct resolver {
    struct workers *workers;
    struct event *finished;
};

struct lookup {
    struct task task;
    lookup_done_fn *done;
    void *context;
    atomic_bool cancelled;
    int status;
    struct addrinfo *found;
    char port[NUMBER_TEXT_BYTES];
    char host[];
};

static void on_finished(evutil_socket_t fd, short events, void *workers)
{
    (void)fd, (void)events;
    workers_poll(workers);
}

static void free_resolver(void *shared)
{
    struct resolver *resolver = shared;

    if (resolver->finished != NULL)
        event_free(resolver->finished);
    if (resolver->workers != NULL)
        workers_poll(resolver->workers);
    workers_free(resolver->workers);
    free(resolver);
}

static void *make_resolver(struct site *site, struct error *error)
{
    struct resolver *resolver = calloc(1, sizeof *resolver);

    if (resolver == NULL) {
        error_no_memory(error);
        return NULL;
    }
    if ((resolver->workers = workers_new(MAX_LOOKUP_THREADS, error)) != NULL) {
        resolver->finished = event_new(site->hub->base, workers_descriptor(resolver->workers), EV_READ | EV_PERSIST,
                                       on_finished, resolver->workers);
        if (resolver->finished != NULL && event_add(resolver->finished, NULL) == 0)
            return resolver;
        error_no_memory(error);
    }
    free_resolver(resolver);
    return NULL;
}

static bool ask(struct lookup *lookup, int flags)
{
    struct addrinfo hints = {.ai_flags = flags | AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};

    lookup->status = getaddrinfo(lookup->host, lookup->port, &hints, &lookup->found);
    return lookup->status == 0;
}

static void run(struct task *task)
{
    struct lookup *lookup = CONTAINER_OF(task, struct lookup, task);

    if (!atomic_load(&lookup->cancelled))
        ask(lookup, 0);
}

static void finish(struct task *task)
{
    struct lookup *lookup = CONTAINER_OF(task, struct lookup, task);
    struct error error = {0};

    if (lookup->status != 0) {
        lookup->found = NULL;
        error_fill(&error, ERROR_UNAVAILABLE, "cannot find the host %.200s: %s", lookup->host,
                   gai_strerror(lookup->status));
    }
    if (!atomic_load(&lookup->cancelled))
        lookup->done(lookup->context, lookup->found, &error);
    else if (lookup->found != NULL)
        freeaddrinfo(lookup->found);
    free(lookup);
}

struct lookup *lookup_start(struct site *site, const char *host, uint16_t port, lookup_done_fn *done, void *context,
                            struct error *error)
{
    static const struct shared_type type = {make_resolver, free_resolver};
    struct resolver *resolver = site_shared(site, &type, error);
    size_t size = strlen(host) + 1;

    if (resolver == NULL)
        return NULL;
    struct lookup *lookup = malloc(sizeof *lookup + size);
    if (lookup == NULL) {
        error_no_memory(error);
        return NULL;
    }
    *lookup = (struct lookup){.task = {.run = run, .done = finish}, .done = done, .context = context};
    memcpy(lookup->host, host, size);
    number_format_integer(port, lookup->port);
    if (ask(lookup, AI_NUMERICHOST))
        workers_post(resolver->workers, &lookup->task);
    else
        workers_submit(resolver->workers, &lookup->task);
    return lookup;
}

void lookup_cancel(struct lookup *lookup)
{
    if (lookup != NULL)
        atomic_store(&lookup->cancelled, true);
}
