#include "tests/bench/outside.h"

#include <errno.h>
#include <event2/buffer.h>
#include <event2/event.h>
#include <event2/http.h>
#include <netinet/in.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define PRICE "\"price\":"

static void double_prices(struct evbuffer *rows, struct evbuffer *answer)
{
    const char *separator = "";

    evbuffer_add(rows, "", 1);
    evbuffer_add_printf(answer, "[");
    for (const char *at = (const char *)evbuffer_pullup(rows, -1); (at = strstr(at, PRICE)) != NULL; separator = ",") {
        at += strlen(PRICE);
        evbuffer_add_printf(answer, "%s{\"twice\":%.17g}", separator, 2 * strtod(at, NULL));
    }
    evbuffer_add_printf(answer, "]");
}

static void answer(struct evhttp_request *request, void *polls)
{
    struct evbuffer *body = evhttp_request_get_output_buffer(request);

    if (evhttp_request_get_command(request) == EVHTTP_REQ_GET)
        evbuffer_add_printf(body, "{" PRICE "%lu.5}", ++*(unsigned long *)polls);
    else
        double_prices(evhttp_request_get_input_buffer(request), body);
    evhttp_add_header(evhttp_request_get_output_headers(request), "Content-Type", "application/json");
    evhttp_send_reply(request, HTTP_OK, "OK", NULL);
}

static void serve(int listener)
{
    struct event_base *base = event_base_new();
    struct evhttp *http = base ? evhttp_new(base) : NULL;
    unsigned long polls = 0;

    prctl(PR_SET_PDEATHSIG, SIGKILL);
    signal(SIGPIPE, SIG_IGN);
    if (http != NULL && evhttp_accept_socket(http, listener) == 0) {
        evhttp_set_gencb(http, answer, &polls);
        event_base_dispatch(base);
    }
    _exit(1);
}

bool outside_start(struct outside *outside, struct error *error)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    socklen_t size = sizeof address;
    int listener = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

    *outside = (struct outside){0};
    if (listener >= 0 && bind(listener, (struct sockaddr *)&address, size) == 0 && listen(listener, SOMAXCONN) == 0 &&
        getsockname(listener, (struct sockaddr *)&address, &size) == 0 && (outside->process = fork()) == 0)
        serve(listener);
    if (outside->process <= 0)
        error_fill(error, ERROR_UNAVAILABLE, "cannot start the feeds and models: %s", strerror(errno));
    if (listener >= 0)
        close(listener);
    outside->port = ntohs(address.sin_port);
    return outside->process > 0;
}

void outside_stop(struct outside *outside)
{
    kill(outside->process, SIGKILL);
    waitpid(outside->process, NULL, 0);
}
