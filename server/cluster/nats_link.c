#include "server/cluster/nats_link.h"

#include "base/bounds.h"
#include "base/log.h"
#include "base/pause.h"
#include "server/cluster/nats_dial.h"
#include "server/cluster/timing.h"

#include <poll.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

#define WATCH_MS 25
#define FIRST_PAUSE_MS 50
#define LAST_PAUSE_MS 400

struct nats_link {
    const struct cluster_options *options;
    struct arena arena;
    struct nats_address address;
    int stop_fd;
    pthread_t thread;
    bool has_thread;
    atomic_size_t payload_bytes;
    atomic_bool cut_off;
    bool searching; /* the thread's: it left the last server, so it logs no more until one is of use */
    struct error failures[MAX_NATS_SERVERS]; /* the thread's: of each server, since the last connection */

    pthread_mutex_t mutex; /* guards the rest */
    struct nats_session *session;
    struct error reason; /* why there is none */
};

/* False, and at once, when the link is closing. */
static bool rest(const struct nats_link *link, int ms)
{
    return poll(&(struct pollfd){.fd = link->stop_fd, .events = POLLIN}, 1, ms) <= 0;
}

static void set_state(struct nats_link *link, struct nats_session *session, const struct error *reason)
{
    pthread_mutex_lock(&link->mutex);
    link->session = session;
    link->reason = *reason;
    link->reason.code = ERROR_UNAVAILABLE;
    pthread_mutex_unlock(&link->mutex);
}

/* The reason is the same in each round, so that it is logged once: the first failure that has a remedy, or the first.
 */
static void note_failure(struct nats_link *link, size_t index, const struct error *failure)
{
    const struct error *reason = NULL;
    bool untried = false;

    if (strcmp(failure->message, link->failures[index].message) != 0)
        log_warning("nats_failed", NULL, "%s%s%s", failure->message, failure->hint[0] ? "; " : "", failure->hint);
    link->failures[index] = *failure;
    for (const struct error *each = link->failures; each < link->failures + link->address.server_count; each++) {
        if (each->code != ERROR_NONE && (reason == NULL || (reason->hint[0] == '\0' && each->hint[0] != '\0')))
            reason = each;
        untried |= each->code == ERROR_NONE;
    }
    link->cut_off = !untried;
    set_state(link, NULL, reason ? reason : failure);
}

static bool report_denial(const struct nats_session *session)
{
    const char *detail = NULL;

    if (natsConnection_GetLastError(session->connection, &detail) != NATS_NOT_PERMITTED)
        return false;
    log_warning("nats_denied", NULL, "NATS: %.200s; a node needs weir.NAME.>, $JS.API.> and _INBOX.>", detail);
    return true;
}

static bool should_leave(const struct nats_link *link, const struct nats_session *session)
{
    return link->address.server_count > 1 && session->failed_for_ms >= timing_of(link->options->takeover_ms).request_ms;
}

static void keep_session(struct nats_link *link, struct nats_session *session, const char *place)
{
    struct error reason;
    bool logged = false, denied = false;

    error_fill(&reason, ERROR_UNAVAILABLE, "the connection to NATS at %s is lost", place);
    memset(link->failures, 0, sizeof link->failures);
    link->cut_off = false;
    link->payload_bytes = (size_t)natsConnection_GetMaxPayload(session->connection);
    set_state(link, session, &reason);
    do {
        if (!logged && (logged = !link->searching || session->has_answered))
            log_info("nats_connected", NULL, "connected to NATS at %s", place);
        denied = denied || report_denial(session);
    } while (!session->is_over && !natsConnection_IsClosed(session->connection) && !should_leave(link, session) &&
             rest(link, WATCH_MS));
    if ((link->searching = should_leave(link, session)))
        error_fill(&reason, ERROR_UNAVAILABLE, "JetStream does not answer through %s, so the next is tried", place);
    set_state(link, NULL, &reason);
    session->is_over = true;
    if (logged && rest(link, 0))
        log_warning("nats_lost", NULL, "%s", reason.message);
    nats_session_release(session);
}

static void *run_link(void *argument)
{
    struct nats_link *link = argument;
    uint64_t rounds = 0; /* since the last connection */

    do {
        for (size_t i = 0; i < link->address.server_count && rest(link, 0); i++) {
            struct error failure;
            struct nats_session *session = nats_dial(link->options, &link->address.servers[i], &failure);
            if (session == NULL) {
                note_failure(link, i, &failure);
            } else {
                keep_session(link, session, link->address.servers[i].place);
                rounds = 0;
            }
        }
    } while (rest(link, (int)pause_after(rounds++, FIRST_PAUSE_MS, LAST_PAUSE_MS)));
    return NULL;
}

static bool start_link(struct nats_link *link, struct error *error)
{
    if (!nats_address_parse(link->options->address, &link->arena, &link->address, error))
        return false;
    link->has_thread =
        (link->stop_fd = eventfd(0, EFD_CLOEXEC)) >= 0 && pthread_create(&link->thread, NULL, run_link, link) == 0;
    return link->has_thread || error_set(error, ERROR_UNAVAILABLE, "cannot start the thread that connects to NATS");
}

struct nats_link *nats_link_open(const struct cluster_options *options, struct error *error)
{
    struct nats_link *link = calloc(1, sizeof *link);

    if (link == NULL) {
        error_no_memory(error);
        return NULL;
    }
    link->options = options;
    link->stop_fd = -1;
    link->payload_bytes = MIB;
    pthread_mutex_init(&link->mutex, NULL);
    error_fill(&link->reason, ERROR_UNAVAILABLE, "it is connecting to NATS");
    if (start_link(link, error))
        return link;
    nats_link_close(link);
    return NULL;
}

void nats_link_close(struct nats_link *link)
{
    if (link == NULL)
        return;
    if (link->has_thread) {
        eventfd_write(link->stop_fd, 1);
        pthread_join(link->thread, NULL);
    }
    if (link->stop_fd >= 0)
        close(link->stop_fd);
    pthread_mutex_destroy(&link->mutex);
    arena_free(&link->arena);
    free(link);
}

const char *nats_link_name(const struct nats_link *link)
{
    return link->address.name;
}

size_t nats_link_payload_bytes(const struct nats_link *link)
{
    return link->payload_bytes;
}

static struct nats_session *find_session(struct nats_link *link, unsigned references, struct error *error)
{
    pthread_mutex_lock(&link->mutex);
    struct nats_session *session = link->session;
    if (session != NULL)
        session->references += references;
    else
        *error = link->reason;
    pthread_mutex_unlock(&link->mutex);
    return session;
}

bool nats_link_check(struct nats_link *link, struct error *error)
{
    return find_session(link, 0, error) != NULL;
}

bool nats_link_is_cut_off(const struct nats_link *link)
{
    return link->cut_off;
}

struct nats_session *nats_link_hold(struct nats_link *link, struct error *error)
{
    return find_session(link, 1, error);
}
