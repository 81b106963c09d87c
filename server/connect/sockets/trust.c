#include "server/connect/sockets/trust.h"

#include "server/connect/turns.h"

#include <stdlib.h>

struct trust {
    struct workers *workers;
    struct turns *turns;
    struct turn turn;
    trust_done_fn *done; /* NULL once it is cancelled */
    void *context;

    /* These belong to the task, which may outlast the site. */
    struct task task;
    struct tls_context *tls;
    struct error error;
    const char *ca; /* its bytes follow */
};

static void load(struct task *task)
{
    struct trust *trust = CONTAINER_OF(task, struct trust, task);

    trust->tls = tls_client_context(trust->ca, &trust->error);
}

static void loaded(struct task *task)
{
    struct trust *trust = CONTAINER_OF(task, struct trust, task);

    if (trust->done != NULL) {
        turn_end(trust->turns, &trust->turn);
        trust->done(trust->context, trust->tls, &trust->error);
    } else {
        tls_context_free(trust->tls);
    }
    free(trust);
}

static void turn_begun(struct turn *turn)
{
    struct trust *trust = CONTAINER_OF(turn, struct trust, turn);

    trust->task = (struct task){.run = load, .done = loaded};
    workers_submit(trust->workers, &trust->task);
}

struct trust *trust_load(struct site *site, const char *ca, trust_done_fn *done, void *context, struct error *error)
{
    struct turns *turns = site_shared(site, &file_turns, error);
    size_t size = ca != NULL ? strlen(ca) + 1 : 0;

    if (turns == NULL)
        return NULL;
    struct trust *trust = malloc(sizeof *trust + size);
    if (trust == NULL) {
        error_no_memory(error);
        return NULL;
    }
    *trust = (struct trust){store_options(site->hub->store)->workers, turns, .done = done, .context = context};
    trust->ca = ca != NULL ? memcpy(trust + 1, ca, size) : NULL;
    turn_ask(turns, &trust->turn, turn_begun);
    return trust;
}

void trust_cancel(struct trust *trust)
{
    if (trust == NULL)
        return;
    bool running = trust->turn.held;
    turn_end(trust->turns, &trust->turn);
    trust->done = NULL;
    if (!running)
        free(trust);
}
