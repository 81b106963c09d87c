#include "server/connect/web/pool.h"

#include "server/net/timer.h"

#include <stdlib.h>

#define MAX_IDLE_CONNECTIONS 1024L

struct web_pool {
    struct event_base *base;
    CURLM *multi;
    struct event *timer;
};

static void act(struct web_pool *pool, curl_socket_t fd, int ready)
{
    int count = 0;

    curl_multi_socket_action(pool->multi, fd, ready, &count);
    for (CURLMsg *message; (message = curl_multi_info_read(pool->multi, &count)) != NULL;) {
        CURLcode result = message->data.result;
        char *owner = NULL;
        curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &owner);
        struct web_transfer *transfer = (void *)owner;
        web_pool_remove(pool, transfer);
        transfer->ended(transfer, result);
    }
}

static void on_ready(evutil_socket_t fd, short events, void *pool)
{
    act(pool, fd, (events & EV_READ ? CURL_CSELECT_IN : 0) | (events & EV_WRITE ? CURL_CSELECT_OUT : 0));
}

static void on_timer(evutil_socket_t fd, short events, void *pool)
{
    (void)fd, (void)events;
    act(pool, CURL_SOCKET_TIMEOUT, 0);
}

/* Returning a failure would end every transfer. One whose socket is not watched just runs into its timeout. */
static int watch_socket(CURL *easy, curl_socket_t fd, int what, void *context, void *old)
{
    struct web_pool *pool = context;
    short events = (short)((what & CURL_POLL_IN ? EV_READ : 0) | (what & CURL_POLL_OUT ? EV_WRITE : 0));
    struct event *event = NULL;

    (void)easy;
    if (old != NULL)
        event_free(old);
    if (events != 0 && (event = event_new(pool->base, fd, (short)(events | EV_PERSIST), on_ready, pool)) != NULL)
        event_add(event, NULL);
    curl_multi_assign(pool->multi, fd, event);
    return 0;
}

static int set_timer(CURLM *multi, long ms, void *context)
{
    struct web_pool *pool = context;

    (void)multi;
    if (ms < 0)
        event_del(pool->timer);
    else
        timer_set(pool->timer, ms);
    return 0;
}

static void free_pool(void *shared)
{
    struct web_pool *pool = shared;

    curl_multi_cleanup(pool->multi);
    if (pool->timer != NULL)
        event_free(pool->timer);
    free(pool);
    curl_global_cleanup();
}

static void *make_pool(struct site *site, struct error *error)
{
    struct web_pool *pool = calloc(1, sizeof *pool);

    if (pool == NULL || curl_global_init(CURL_GLOBAL_DEFAULT) != CURLE_OK) {
        free(pool);
        error_fill(error, ERROR_UNAVAILABLE, "libcurl could not start");
        return NULL;
    }
    pool->base = site->hub->base;
    if ((pool->timer = evtimer_new(pool->base, on_timer, pool)) == NULL || (pool->multi = curl_multi_init()) == NULL) {
        free_pool(pool);
        error_no_memory(error);
        return NULL;
    }
    curl_multi_setopt(pool->multi, CURLMOPT_SOCKETFUNCTION, watch_socket);
    curl_multi_setopt(pool->multi, CURLMOPT_SOCKETDATA, pool);
    curl_multi_setopt(pool->multi, CURLMOPT_TIMERFUNCTION, set_timer);
    curl_multi_setopt(pool->multi, CURLMOPT_TIMERDATA, pool);
    curl_multi_setopt(pool->multi, CURLMOPT_MAXCONNECTS, MAX_IDLE_CONNECTIONS);
    return pool;
}

struct web_pool *web_pool_of(struct site *site, struct error *error)
{
    static const struct shared_type type = {make_pool, free_pool};

    return site_shared(site, &type, error);
}

bool web_pool_add(struct web_pool *pool, struct web_transfer *transfer, struct error *error)
{
    curl_easy_setopt(transfer->easy, CURLOPT_PRIVATE, transfer);
    CURLMcode code = curl_multi_add_handle(pool->multi, transfer->easy);
    return code == CURLM_OK || error_set(error, ERROR_UNAVAILABLE, "libcurl: %s", curl_multi_strerror(code));
}

void web_pool_remove(struct web_pool *pool, struct web_transfer *transfer)
{
    curl_multi_remove_handle(pool->multi, transfer->easy);
}
