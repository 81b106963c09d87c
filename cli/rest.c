#include "cli/rest.h"

#include "base/bounds.h"
#include "cli/signals.h"
#include "client/endpoint.h"
#include "protocol/formats/json_reader.h"

#include <curl/curl.h>

void rest_append_origin(const struct connection *connection, struct buffer *out)
{
    const struct weir_server_info *server = weir_client_server(connection->client);
    bool secure = text_starts_with(text_of(server->address), TLS_SCHEME);
    const char *host = server->address + (secure ? strlen(TLS_SCHEME) : 0);

    buffer_printf(out, "%s://%.*s:%u", secure ? "https" : "http", (int)(strrchr(host, ':') - host), host,
                  server->http_port);
}

static size_t take_bytes(const char *bytes, size_t size, size_t count, void *context)
{
    struct buffer *reply = context;

    buffer_append(reply, bytes, size * count);
    return reply->failed || reply->size > MAX_FRAME_BYTES ? 0 : size * count;
}

static int check_signals(void *context, curl_off_t to_get, curl_off_t got, curl_off_t to_send, curl_off_t sent)
{
    (void)context, (void)to_get, (void)got, (void)to_send, (void)sent;
    return signals_stop_is_pending();
}

static bool read_refusal(long status, struct text reply, struct error *error)
{
    struct json_reader reader = {.listed_depth = 2, .max_items = 16};
    const struct json_item *told =
        json_read(&reader, reply, error) == JSON_OK ? json_member(&reader, reader.items, "error") : NULL;
    const struct json_item *message = json_member(&reader, told, "message");
    const struct json_item *hint = json_member(&reader, told, "hint");

    if (message == NULL)
        error_fill(error, ERROR_UNAVAILABLE, "the server's HTTP port answered with the status %ld", status);
    else
        error_fill(error, ERROR_DENIED, "%.*s", (int)message->text.size, message->text.bytes);
    if (hint != NULL && hint->kind == JSON_STRING)
        error_fill_hint(error, "%.*s", (int)hint->text.size, hint->text.bytes);
    json_reader_free(&reader);
    return false;
}

static bool configure(CURL *curl, const struct contact *contact, const char *method, struct text body)
{
    return curl_easy_setopt(curl, CURLOPT_PROXY, "") == CURLE_OK && /* the client port takes none either */
           curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, method) == CURLE_OK &&
           curl_easy_setopt(curl, CURLOPT_PATH_AS_IS, 1L) == CURLE_OK &&
           curl_easy_setopt(curl, CURLOPT_TIMEOUT_MS, 2L * DEFAULT_TIMEOUT_MS) == CURLE_OK &&
           curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L) == CURLE_OK &&
           curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, check_signals) == CURLE_OK &&
           curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, take_bytes) == CURLE_OK &&
           (body.size == 0 || (curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE, (long)body.size) == CURLE_OK &&
                               curl_easy_setopt(curl, CURLOPT_POSTFIELDS, body.bytes) == CURLE_OK)) &&
           (contact->token == NULL || (curl_easy_setopt(curl, CURLOPT_HTTPAUTH, CURLAUTH_BEARER) == CURLE_OK &&
                                       curl_easy_setopt(curl, CURLOPT_XOAUTH2_BEARER, contact->token) == CURLE_OK)) &&
           (contact->ca_file == NULL || (curl_easy_setopt(curl, CURLOPT_CAINFO, contact->ca_file) == CURLE_OK &&
                                         curl_easy_setopt(curl, CURLOPT_CAPATH, NULL) == CURLE_OK));
}

bool rest_call(const struct connection *connection, const char *method, const char *path, struct text body,
               struct buffer *reply, struct error *error)
{
    CURL *curl = curl_easy_init();
    struct buffer url = {0};
    long status = 0;

    rest_append_origin(connection, &url);
    buffer_append_string(&url, path);
    bool ok =
        (curl != NULL && buffer_string(&url) != NULL && curl_easy_setopt(curl, CURLOPT_URL, url.bytes) == CURLE_OK &&
         curl_easy_setopt(curl, CURLOPT_WRITEDATA, reply) == CURLE_OK &&
         configure(curl, &connection->contact, method, body)) ||
        error_no_memory(error);
    CURLcode code = ok ? curl_easy_perform(curl) : CURLE_OK;
    if (code != CURLE_OK)
        ok = error_set(error, ERROR_UNAVAILABLE, "no answer from the server's HTTP port: %s", curl_easy_strerror(code));
    if (ok)
        curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
    curl_easy_cleanup(curl);
    buffer_free(&url);
    return ok && (status == 200 || read_refusal(status, buffer_text(reply), error));
}
