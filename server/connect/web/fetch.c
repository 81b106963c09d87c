/* Redirects are followed here and not by libcurl, which would take a header such as X-Api-Key to any host. */
#include "server/connect/web/fetch.h"

#include "base/bounds.h"
#include "server/connect/web/credentials.h"
#include "server/connect/web/pool.h"
#include "server/connect/web/retry_after.h"
#include "server/connect/web/url.h"

#include <stdlib.h>

#define QUOTED_BYTES 200 /* of a failure's body */
#define CA_CACHE_S 1L    /* libcurl would keep a file's certificates for a day, even after it was mended */

struct fetch {
    struct web_transfer transfer;
    struct web_pool *pool;
    struct fetch_request request;
    CURLU *url;
    struct curl_slist *plain_headers, *all_headers; /* without and with the credentials */
    bool trusted;                                   /* no redirect has left the origin */
    unsigned redirects;
    int64_t started_ns;
    struct buffer body;
    bool too_large;
    char trouble[CURL_ERROR_SIZE];
};

void fetch_cancel(struct fetch *fetch)
{
    if (fetch == NULL)
        return;
    if (fetch->transfer.easy != NULL)
        web_pool_remove(fetch->pool, &fetch->transfer);
    curl_easy_cleanup(fetch->transfer.easy);
    curl_url_cleanup(fetch->url);
    curl_slist_free_all(fetch->plain_headers);
    curl_slist_free_all(fetch->all_headers);
    buffer_free(&fetch->body);
    free(fetch);
}

static size_t take_body(char *bytes, size_t one, size_t size, void *context)
{
    struct fetch *fetch = context;

    (void)one;
    fetch->too_large = size > MAX_FRAME_BYTES - fetch->body.size;
    if (!fetch->too_large && (!fetch->request.skips_body || fetch->body.size < QUOTED_BYTES))
        buffer_append(&fetch->body, bytes, size);
    return fetch->too_large || fetch->body.failed ? 0 : size;
}

/* Takes the lines apart in place. To libcurl, "Name;" is a header without a value. */
static bool add_lines(struct curl_slist **list, struct buffer *lines)
{
    char *rest = NULL;

    if (buffer_string(lines) == NULL)
        return false;
    for (char *line = strtok_r(lines->bytes, "\r\n", &rest); line != NULL; line = strtok_r(NULL, "\r\n", &rest)) {
        char *colon = strchrnul(line, ':');
        if (strcmp(colon, ": ") == 0)
            memcpy(colon, ";", sizeof ";");
        struct curl_slist *longer = curl_slist_append(*list, line);
        if (longer == NULL)
            return false;
        *list = longer;
    }
    return true;
}

static bool make_headers(struct curl_slist **list, const struct fetch_request *request, bool with_credentials)
{
    struct buffer lines = {0};

    buffer_append_string(&lines, "Expect:\r\n"); /* or libcurl asks before each large body */
    for (size_t i = 0; i < request->header_count; i++) {
        struct message_header header = request->headers[i];
        if (header.value.size > 0 && http_is_value(header.value) &&
            !(with_credentials && credentials_have_header(request->destination, header.name.bytes)))
            buffer_printf(&lines, "%s: %.*s\r\n", header.name.bytes, (int)header.value.size, header.value.bytes);
    }
    if (with_credentials)
        credentials_append(request->destination, &lines);
    bool made = add_lines(list, &lines);
    buffer_free(&lines);
    return made;
}

/* Of the system's certificates, the folder is used where there is one: the file of them all takes long to load. */
static bool set_trust(CURL *easy, const char *ca)
{
    char *folder = NULL;

    if (ca != NULL)
        return !curl_easy_setopt(easy, CURLOPT_CA_CACHE_TIMEOUT, CA_CACHE_S) &&
               !curl_easy_setopt(easy, CURLOPT_CAINFO, ca) && !curl_easy_setopt(easy, CURLOPT_CAPATH, NULL);
    curl_easy_getinfo(easy, CURLINFO_CAPATH, &folder);
    return folder == NULL || !curl_easy_setopt(easy, CURLOPT_CAINFO, NULL);
}

static bool set_up(struct fetch *fetch)
{
    CURL *easy = fetch->transfer.easy;

    curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(easy, CURLOPT_QUICK_EXIT, 1L); /* a cancel does not wait for the name server */
    curl_easy_setopt(easy, CURLOPT_TCP_KEEPALIVE, 1L);
    curl_easy_setopt(easy, CURLOPT_SSLVERSION, (long)CURL_SSLVERSION_TLSv1_2);
    curl_easy_setopt(easy, CURLOPT_ERRORBUFFER, fetch->trouble);
    curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, take_body);
    curl_easy_setopt(easy, CURLOPT_WRITEDATA, fetch);
    return !curl_easy_setopt(easy, CURLOPT_PROTOCOLS_STR, "http,https") &&
           !curl_easy_setopt(easy, CURLOPT_USERAGENT, "weir/" WEIR_VERSION) &&
           !curl_easy_setopt(easy, CURLOPT_ACCEPT_ENCODING, "gzip, deflate") &&
           set_trust(easy, connector_option(fetch->request.destination->spec, "ca")) &&
           make_headers(&fetch->plain_headers, &fetch->request, false) &&
           make_headers(&fetch->all_headers, &fetch->request, true);
}

static bool go(struct fetch *fetch, struct error *error)
{
    const struct fetch_request *request = &fetch->request;
    CURL *easy = fetch->transfer.easy;
    int64_t left_ms = request->timeout_ms - (clock_steady_ns() - fetch->started_ns) / NS_PER_MS;

    buffer_clear(&fetch->body);
    curl_easy_setopt(easy, CURLOPT_CURLU, fetch->url);
    curl_easy_setopt(easy, CURLOPT_HTTPHEADER, fetch->trusted ? fetch->all_headers : fetch->plain_headers);
    curl_easy_setopt(easy, CURLOPT_TIMEOUT_MS, (long)(request->timeout_ms > 0 ? MAX(1, MIN(left_ms, INT32_MAX)) : 0));
    curl_easy_setopt(easy, CURLOPT_HTTPGET, 1L);
    if (request->body.bytes != NULL) {
        curl_easy_setopt(easy, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)request->body.size);
        curl_easy_setopt(easy, CURLOPT_POSTFIELDS, request->body.bytes);
    }
    if (curl_easy_setopt(easy, CURLOPT_CUSTOMREQUEST, request->method) ||
        curl_easy_setopt(easy, CURLOPT_PROXY, url_is_loopback(fetch->url) ? "" : NULL))
        return error_no_memory(error);
    return web_pool_add(fetch->pool, &fetch->transfer, error);
}

static bool follow(struct fetch *fetch, long status, const char *location, struct error *error)
{
    struct fetch_request *request = &fetch->request;
    bool keeps_body = status == 307 || status == 308;

    if (++fetch->redirects > MAX_REDIRECTS)
        return error_set(error, ERROR_UNAVAILABLE, "it redirects more than %d times", MAX_REDIRECTS);
    CURLU *next = url_parse(location, error);
    if (next == NULL)
        return error_context(error, "it redirects");
    bool allowed = url_check_redirect(fetch->url, next, error);
    fetch->trusted = fetch->trusted && url_shares_secrets(fetch->url, next);
    curl_url_cleanup(fetch->url);
    fetch->url = next;
    if (!allowed)
        return false;
    if (keeps_body ? request->body.size > 0 && !fetch->trusted : request->must_deliver) {
        error_set(error, ERROR_UNAVAILABLE, "it redirects with status %ld, and the body cannot follow", status);
        return error_hint(error, "give the address that it redirects to");
    }
    if (!keeps_body) {
        request->method = "GET";
        request->body = (struct text){0};
    }
    return go(fetch, error);
}

static const char *header_of(const struct fetch *fetch, const char *name)
{
    struct curl_header *header = NULL;

    return curl_easy_header(fetch->transfer.easy, name, 0, CURLH_HEADER, -1, &header) ? NULL : header->value;
}

/* Pages that deny a request or cannot find it tend to repeat its secrets, so they are not quoted. */
static void describe_status(struct fetch *fetch, long status, struct error *error)
{
    bool is_private = status == 401 || status == 403 || status == 404 || status == 407;
    size_t size = is_private ? 0 : MIN(fetch->body.size, QUOTED_BYTES);

    for (size_t i = 0; i < size; i++) {
        if ((unsigned char)fetch->body.bytes[i] < ' ')
            fetch->body.bytes[i] = ' ';
    }
    if (size > 0)
        text_mend_utf8(fetch->body.bytes, size);
    struct text quoted = text_trim((struct text){buffer_text(&fetch->body).bytes, size});
    error_fill(error, ERROR_UNAVAILABLE, "it answered with status %ld%s%.*s", status, quoted.size > 0 ? ": " : "",
               (int)quoted.size, quoted.bytes);
    if (status == 401 || status == 403)
        error_fill_hint(error, "check `user` and `password`, or the `header.NAME` that holds the key");
}

static void describe_failure(const struct fetch *fetch, CURLcode result, struct error *error)
{
    if (fetch->too_large)
        error_fill(error, ERROR_LIMIT, "its answer is over the limit of 64 MiB");
    else if (fetch->body.failed)
        error_no_memory(error);
    else
        error_fill(error, ERROR_UNAVAILABLE, "%s", fetch->trouble[0] ? fetch->trouble : curl_easy_strerror(result));
    if (result == CURLE_PEER_FAILED_VERIFICATION)
        error_fill_hint(error, "use the host name in its certificate, and name a private authority's file in `ca`");
}

static void read_answer(struct fetch *fetch, struct fetch_answer *answer)
{
    answer->body = buffer_text(&fetch->body);
    answer->content_type = header_of(fetch, "Content-Type");
    answer->etag = header_of(fetch, "ETag");
    answer->last_modified = header_of(fetch, "Last-Modified");
    answer->wait_ms = retry_after_ms(header_of(fetch, "Retry-After"), header_of(fetch, "Date"));
    if (answer->status / 100 != 2 && (answer->status != 304 || fetch->request.must_deliver))
        describe_status(fetch, answer->status, &answer->error);
}

static void on_ended(struct web_transfer *transfer, CURLcode result)
{
    struct fetch *fetch = CONTAINER_OF(transfer, struct fetch, transfer);
    struct fetch_answer answer = {0};
    char *location = NULL;

    if (result != CURLE_OK) {
        describe_failure(fetch, result, &answer.error);
    } else {
        curl_easy_getinfo(transfer->easy, CURLINFO_RESPONSE_CODE, &answer.status);
        curl_easy_getinfo(transfer->easy, CURLINFO_REDIRECT_URL, &location);
        if (location == NULL || answer.status == 304)
            read_answer(fetch, &answer);
        else if (follow(fetch, answer.status, location, &answer.error))
            return;
    }
    fetch->request.done(fetch->request.context, &answer);
    fetch_cancel(fetch);
}

struct fetch *fetch_start(const struct fetch_request *request, struct error *error)
{
    struct web_pool *pool = web_pool_of(request->destination->site, error);

    if (pool == NULL)
        return NULL;
    struct fetch *fetch = malloc(sizeof *fetch);
    if (fetch != NULL)
        *fetch = (struct fetch){.transfer = {curl_easy_init(), on_ended},
                                .pool = pool,
                                .request = *request,
                                .trusted = true,
                                .started_ns = clock_steady_ns()};
    if (fetch == NULL || fetch->transfer.easy == NULL || !set_up(fetch))
        error_no_memory(error);
    else if ((fetch->url = url_parse(request->destination->address->url, error)) != NULL && go(fetch, error))
        return fetch;
    fetch_cancel(fetch);
    return NULL;
}
