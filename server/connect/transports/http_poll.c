/* A source that asks for its address again and again. Each answer that is new is a file.
 *
 * What it knows of the last answer is stored with that answer's rows, as lines:
 *
 *   a hash of the target, the input options and the body   so that the same rows are not appended again
 *   a hash of the target, the input options and the request   that the next two lines are good for
 *   ETag
 *   Last-Modified
 */
#include "base/bounds.h"
#include "protocol/formats/decoder.h"
#include "server/connect/transports/http.h"
#include "server/connect/web/fetch.h"
#include "server/net/timer.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#define DEFAULT_EVERY_MS 60000
#define STATE_KEY "answer"
#define HASH_TEXT_BYTES 17

enum { BODY_HASH, REQUEST_HASH, ETAG, LAST_MODIFIED };

struct poller {
    struct destination destination;
    struct source *source;
    int64_t every_ms, timeout_ms;
    bool repeats;
    struct event *timer;
    struct fetch *fetch;
    bool wants_room;
    int64_t asked_ns;
    uint64_t reading_hash;
    char request_hash[HASH_TEXT_BYTES];
    struct buffer memo;
};

static bool read_options(struct poller *poller, const struct connector_spec *spec, struct error *error)
{
    poller->every_ms = DEFAULT_EVERY_MS;
    poller->timeout_ms = DEFAULT_TIMEOUT_MS;
    if (!connector_option_duration(spec, "every", &poller->every_ms, error) ||
        !connector_option_duration(spec, "timeout", &poller->timeout_ms, error) ||
        !connector_option_flag(spec, "repeat", &poller->repeats, error))
        return false;
    return (poller->every_ms > 0 && poller->timeout_ms > 0) ||
           error_set(error, ERROR_INVALID, "`every` and `timeout` must be at least '1ms'");
}

bool http_poll_check(const struct connector_spec *spec, struct error *error)
{
    return read_options(&(struct poller){0}, spec, error);
}

static const char *method_of(const struct connector_spec *spec)
{
    return http_method_of(spec, connector_option(spec, "body") != NULL ? "POST" : "GET");
}

static uint64_t hash_more(uint64_t hash, const char *text)
{
    return hash_integer(hash) ^ hash_text(text_of(text != NULL ? text : ""));
}

/* The order of the options does not count. */
static void hash_definition(struct poller *poller)
{
    const struct connector_spec *spec = poller->destination.spec;

    poller->reading_hash = hash_more(0, spec->into);
    for (const struct connector_option *option = spec->options; option < spec->options + spec->option_count; option++) {
        if (input_option_exists(option->name))
            poller->reading_hash += hash_more(hash_more(0, option->name), option->value);
    }
    snprintf(poller->request_hash, HASH_TEXT_BYTES, "%016" PRIx64,
             hash_more(poller->reading_hash, poller->destination.address->url));
}

static struct text memo_line(const struct buffer *memo, int index)
{
    struct text rest = buffer_text(memo);

    for (const char *end; (end = memchr(rest.bytes, '\n', rest.size)) != NULL; index--) {
        size_t size = (size_t)(end - rest.bytes);
        if (index == 0)
            return (struct text){rest.bytes, size};
        rest = (struct text){end + 1, rest.size - size - 1};
    }
    return text_of("");
}

static bool take_answer(struct poller *poller, const struct fetch_answer *answer)
{
    struct buffer memo = {0};
    struct parcel parcel = {.key = text_of(STATE_KEY)};

    buffer_printf(&memo, "%016" PRIx64 "\n%s\n%s\n%s\n", hash_integer(poller->reading_hash) ^ hash_text(answer->body),
                  poller->request_hash, answer->etag ? answer->etag : "",
                  answer->last_modified ? answer->last_modified : "");
    parcel.value = buffer_text(&memo);
    parcel.file = answer->body.size > 0 &&
                  (poller->repeats || !text_equal(memo_line(&memo, BODY_HASH), memo_line(&poller->memo, BODY_HASH)));
    if (parcel.file)
        parcel.message.body = answer->body;
    bool is_news = parcel.file || !text_equal(parcel.value, buffer_text(&poller->memo));
    bool taken = !memo.failed && (!is_news || source_offer(poller->source, &parcel) != 0);
    buffer_free(&poller->memo);
    poller->memo = memo;
    return taken;
}

static void on_answer(void *context, const struct fetch_answer *answer)
{
    struct poller *poller = context;
    struct error error = answer->error;
    int64_t ms = poller->every_ms - (clock_steady_ns() - poller->asked_ns) / NS_PER_MS;

    poller->fetch = NULL;
    if (error.code == ERROR_NONE && answer->status != 304 && answer->status != 204 && !take_answer(poller, answer))
        error_no_memory(&error);
    if (error.code != ERROR_NONE) {
        source_lost(poller->source, &error, answer->wait_ms);
        return;
    }
    source_connected(poller->source);
    ms = MAX(ms, answer->wait_ms);
    timer_set(poller->timer, ms);
}

static const char *content_type_of(const char *body)
{
    if (body == NULL)
        return "";
    struct text text = text_trim(text_of(body));
    if (text_starts_with(text, "{") || text_starts_with(text, "["))
        return "application/json";
    return text_starts_with(text, "<") ? "application/xml" : "application/x-www-form-urlencoded";
}

static bool ask(struct poller *poller, struct error *error)
{
    const struct connector_spec *spec = poller->destination.spec;
    const char *body = connector_option(spec, "body");
    bool is_get = strcmp(method_of(spec), "GET") == 0;
    bool is_conditional =
        is_get && !poller->repeats && text_equal(memo_line(&poller->memo, REQUEST_HASH), text_of(poller->request_hash));
    const struct message_header headers[] = {
        {text_of("Content-Type"), text_of(content_type_of(body))},
        {text_of("If-None-Match"), memo_line(&poller->memo, ETAG)},
        {text_of("If-Modified-Since"), memo_line(&poller->memo, LAST_MODIFIED)},
    };
    struct fetch_request request = {
        .destination = &poller->destination,
        .method = method_of(spec),
        .body = body != NULL || !is_get ? text_of(body != NULL ? body : "") : (struct text){0},
        .headers = headers,
        .header_count = is_conditional ? COUNT_OF(headers) : 1,
        .timeout_ms = poller->timeout_ms,
        .done = on_answer,
        .context = poller,
    };

    poller->asked_ns = clock_steady_ns();
    return (poller->fetch = fetch_start(&request, error)) != NULL;
}

static void on_due(evutil_socket_t fd, short events, void *context)
{
    struct poller *poller = context;
    struct error error;

    (void)fd, (void)events;
    poller->wants_room = !source_has_room(poller->source);
    if (!poller->wants_room && !ask(poller, &error))
        source_lost(poller->source, &error, 0);
}

static void resume(void *receiver)
{
    struct poller *poller = receiver;

    if (poller->wants_room)
        timer_set(poller->timer, 0);
}

static void close_poller(void *receiver)
{
    struct poller *poller = receiver;

    fetch_cancel(poller->fetch);
    if (poller->timer != NULL)
        event_free(poller->timer);
    buffer_free(&poller->memo);
    free(poller);
}

static void *open_poller(const struct destination *destination, struct source *source, struct error *error)
{
    struct poller *poller = malloc(sizeof *poller);
    struct text memo = source_recall(source, text_of(STATE_KEY));

    if (poller == NULL) {
        error_no_memory(error);
        return NULL;
    }
    *poller = (struct poller){.destination = *destination, .source = source};
    buffer_append(&poller->memo, memo.bytes, memo.size);
    hash_definition(poller);
    poller->timer = evtimer_new(destination->site->hub->base, on_due, poller);
    if (poller->memo.failed || poller->timer == NULL || !timer_set(poller->timer, 0))
        error_no_memory(error);
    else if (read_options(poller, destination->spec, error))
        return poller;
    close_poller(poller);
    return NULL;
}

const struct receiver_type http_poller = {.open = open_poller, .resume = resume, .close = close_poller};
