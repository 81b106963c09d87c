#include "cli/video_service.h"

#include "base/bounds.h"
#include "base/json.h"
#include "base/number.h"
#include "cli/signals.h"
#include "cli/terminal.h"
#include "sim/pace.h"
#include "sim/video.h"

#include <errno.h>
#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/event.h>
#include <event2/http.h>
#include <event2/listener.h>
#include <netinet/in.h>
#include <stdlib.h>
#include <unistd.h>

#define MAX_READERS 32               /* of both TCP ports together. Any more are closed */
#define MAX_UNREAD_BYTES (256 * KIB) /* a reader that is further behind misses events */
#define MAX_REQUEST_BYTES (16 * KIB)
#define REQUEST_TIMEOUT_S 30
#define FEED_MENTIONS 30
#define MAX_EVENTS_A_TURN 1000

struct service {
    struct event_base *base;
    struct event *timer, *stop;
    struct evconnlistener *listeners[OUTLET_COUNT];
    struct evhttp *http;
    struct reader {
        struct bufferevent *socket; /* NULL for a free place */
        enum video_outlet outlet;
    } readers[MAX_READERS];
    struct buffer mentions[FEED_MENTIONS]; /* a ring */
    size_t mention_count;

    void *generator;
    struct run run;
    struct pace pace;
    struct timeline timeline;
    struct buffer line;
};

bool video_read_ports(const char *list, uint16_t ports[OUTLET_COUNT], struct error *error)
{
    for (size_t i = 0; i < OUTLET_COUNT; i++) {
        struct text item = {list, strcspn(list, ",")};
        int64_t port = -1;
        if (!number_parse_integer(item, &port) || port < 0 || port > UINT16_MAX ||
            (list[item.size] == ',') != (i + 1 < OUTLET_COUNT))
            return error_set(error, ERROR_INVALID, "--ports takes three ports, such as " VIDEO_DEFAULT_PORTS);
        ports[i] = (uint16_t)port;
        list += item.size + 1;
    }
    return true;
}

static void write_event(struct service *service, const struct weir_value *row, enum video_outlet outlet)
{
    struct buffer *line = &service->line;
    char time[INSTANT_TEXT_BYTES];

    buffer_clear(line);
    buffer_append_string(line, "{\"ts\":");
    json_append_string(line, instant_format(instant_from_ns(row[VIDEO_TS].integer), time));
    for (size_t i = VIDEO_TS + 1; i < VIDEO_FIELD_COUNT; i++) {
        if (row[i].kind == WEIR_NULL || (i == VIDEO_EVENT && outlet != OUTLET_LOGINS))
            continue;
        buffer_printf(line, ",\"%s\":", service->run.fields[i].name);
        json_append_value(line, value_of_client(row[i]), TYPE_ANY);
    }
    buffer_append_string(line, "}\n");
}

static void publish(struct service *service, const struct weir_value *row)
{
    enum video_outlet outlet = row[VIDEO_BYTES].kind != WEIR_NULL     ? OUTLET_PLAYS
                               : row[VIDEO_COMMENT].kind != WEIR_NULL ? OUTLET_MENTIONS
                                                                      : OUTLET_LOGINS;

    write_event(service, row, outlet);
    if (service->line.failed)
        return;
    if (outlet == OUTLET_MENTIONS) {
        struct buffer *place = &service->mentions[service->mention_count++ % FEED_MENTIONS], oldest = *place;
        *place = service->line;
        service->line = oldest;
    }
    for (const struct reader *reader = service->readers; reader < service->readers + MAX_READERS; reader++) {
        if (reader->socket != NULL && reader->outlet == outlet &&
            evbuffer_get_length(bufferevent_get_output(reader->socket)) < MAX_UNREAD_BYTES)
            bufferevent_write(reader->socket, service->line.bytes, service->line.size);
    }
}

static void on_timer(evutil_socket_t fd, short what, void *context)
{
    struct service *service = context;
    int64_t now_ns = timeline_read_clock_ns(&clock_system);
    size_t due = pace_due(&service->pace, service->pace.rate, clock_steady_ns(), MAX_EVENTS_A_TURN);
    struct weir_value row[VIDEO_FIELD_COUNT];
    struct error error;

    (void)fd, (void)what;
    for (size_t i = 0; i < due; i++) {
        if (video_generator.next_row(service->generator, timeline_next(&service->timeline, now_ns), row, &error))
            publish(service, row);
    }
    pace_spend(&service->pace, due);
    long wait_ms = due == MAX_EVENTS_A_TURN ? 0 : pace_wait_ms(&service->pace);
    evtimer_add(service->timer, &((struct timeval){wait_ms / 1000, wait_ms % 1000 * 1000}));
}

static void on_stop(evutil_socket_t fd, short what, void *base)
{
    (void)fd, (void)what;
    event_base_loopbreak(base);
}

static void on_input(struct bufferevent *socket, void *context)
{
    (void)context;
    evbuffer_drain(bufferevent_get_input(socket), SIZE_MAX);
}

static void on_hang_up(struct bufferevent *socket, short what, void *context)
{
    (void)what;
    bufferevent_free(socket);
    ((struct reader *)context)->socket = NULL;
}

static void on_reader(struct evconnlistener *listener, evutil_socket_t fd, struct sockaddr *peer, int size,
                      void *context)
{
    struct service *service = context;
    struct reader *reader = service->readers;

    (void)peer, (void)size;
    while (reader < service->readers + MAX_READERS && reader->socket != NULL)
        reader++;
    if (reader == service->readers + MAX_READERS ||
        (reader->socket = bufferevent_socket_new(service->base, fd, BEV_OPT_CLOSE_ON_FREE)) == NULL) {
        close(fd);
        return;
    }
    reader->outlet = listener == service->listeners[OUTLET_LOGINS] ? OUTLET_LOGINS : OUTLET_PLAYS;
    bufferevent_setcb(reader->socket, on_input, NULL, on_hang_up, reader);
    bufferevent_enable(reader->socket, EV_READ);
}

static void on_poll(struct evhttp_request *request, void *context)
{
    const struct service *service = context;
    struct evbuffer *body = evhttp_request_get_output_buffer(request);
    size_t first = service->mention_count - MIN(service->mention_count, FEED_MENTIONS);

    evbuffer_add_printf(body, "[");
    for (size_t i = first; i < service->mention_count; i++) {
        const struct buffer *mention = &service->mentions[i % FEED_MENTIONS];
        evbuffer_add_printf(body, "%s\n%.*s", i > first ? "," : "", (int)mention->size - 1, mention->bytes);
    }
    evbuffer_add_printf(body, "]\n");
    evhttp_add_header(evhttp_request_get_output_headers(request), "Content-Type", "application/json");
    evhttp_send_reply(request, HTTP_OK, "OK", NULL);
}

static bool listen_at(struct service *service, enum video_outlet outlet, uint16_t *port, struct error *error)
{
    struct sockaddr_in address = {
        .sin_family = AF_INET, .sin_port = htons(*port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    struct evconnlistener *listener = service->listeners[outlet] =
        evconnlistener_new_bind(service->base, on_reader, service, LEV_OPT_CLOSE_ON_FREE | LEV_OPT_REUSEABLE, -1,
                                (struct sockaddr *)&address, sizeof address);

    if (listener == NULL || getsockname(evconnlistener_get_fd(listener), (struct sockaddr *)&address, &size) != 0) {
        error_set(error, ERROR_UNAVAILABLE, "cannot listen on 127.0.0.1:%u: %s", *port, strerror(errno));
        return error_hint(error, "end the \"weir sim video\" that runs already, or choose others with --ports");
    }
    *port = ntohs(address.sin_port);
    return true;
}

static bool open_outlets(struct service *service, uint16_t *ports, struct error *error)
{
    for (enum video_outlet outlet = 0; outlet < OUTLET_COUNT; outlet++) {
        if (!listen_at(service, outlet, &ports[outlet], error))
            return false;
    }
    if ((service->http = evhttp_new(service->base)) == NULL ||
        evhttp_set_cb(service->http, "/mentions", on_poll, service) != 0 ||
        evhttp_bind_listener(service->http, service->listeners[OUTLET_MENTIONS]) == NULL)
        return error_no_memory(error);
    service->listeners[OUTLET_MENTIONS] = NULL; /* `http` frees it */
    evhttp_set_max_headers_size(service->http, MAX_REQUEST_BYTES);
    evhttp_set_max_body_size(service->http, MAX_REQUEST_BYTES);
    evhttp_set_timeout(service->http, REQUEST_TIMEOUT_S);
    return true;
}

static bool open_service(struct service *service, const struct sim_options *options, int stop_fd, struct error *error)
{
    if ((service->generator = calloc(1, video_generator.state_size)) == NULL ||
        (service->base = event_base_new()) == NULL ||
        (service->timer = evtimer_new(service->base, on_timer, service)) == NULL ||
        (service->stop = event_new(service->base, stop_fd, EV_READ, on_stop, service->base)) == NULL ||
        event_add(service->stop, NULL) != 0)
        return error_no_memory(error);
    service->pace = pace_new(options->rate > 0 ? options->rate : video_generator.natural_rate(service->generator),
                             clock_steady_ns());
    event_active(service->timer, EV_TIMEOUT, 0);
    return video_generator.open(service->generator, options, &(struct target){0}, error) &&
           video_generator.next_run(service->generator, &service->run, error);
}

static void close_service(struct service *service)
{
    for (size_t i = 0; i < MAX_READERS; i++) {
        if (service->readers[i].socket != NULL)
            bufferevent_free(service->readers[i].socket);
    }
    for (size_t i = 0; i < OUTLET_COUNT; i++) {
        if (service->listeners[i] != NULL)
            evconnlistener_free(service->listeners[i]);
    }
    for (size_t i = 0; i < FEED_MENTIONS; i++)
        buffer_free(&service->mentions[i]);
    if (service->http != NULL)
        evhttp_free(service->http);
    if (service->timer != NULL)
        event_free(service->timer);
    if (service->stop != NULL)
        event_free(service->stop);
    if (service->base != NULL)
        event_base_free(service->base);
    if (service->generator != NULL)
        video_generator.close(service->generator);
    free(service->generator);
    buffer_free(&service->line);
}

bool video_serve(const struct sim_options *options, const uint16_t ports[OUTLET_COUNT], struct error *error)
{
    struct service service = {0};
    struct buffer out = {0};
    uint16_t taken[OUTLET_COUNT] = {ports[0], ports[1], ports[2]};
    int stop_fd = signals_open(SIGNALS_STOP, error);
    bool ok = stop_fd >= 0 && open_service(&service, options, stop_fd, error) && open_outlets(&service, taken, error);

    if (ok) {
        buffer_printf(
            &out,
            "logins    tcp://127.0.0.1:%u\nplays     tcp://127.0.0.1:%u\nmentions  http://127.0.0.1:%u/mentions\n"
            "A simulated video service, until Ctrl-C. Add these as sources, or try the video\n"
            "example on the console's home page.\n",
            taken[OUTLET_LOGINS], taken[OUTLET_PLAYS], taken[OUTLET_MENTIONS]);
        terminal_notify(STDOUT_FILENO, &out);
        ok = event_base_dispatch(service.base) == 0 || error_set(error, ERROR_UNAVAILABLE, "the event loop failed");
    }
    close_service(&service);
    if (stop_fd >= 0)
        close(stop_fd);
    return ok;
}
