#include "server/connect/transports/http.h"

#include "server/connect/web/credentials.h"
#include "server/connect/web/url.h"

const char *http_method_of(const struct connector_spec *spec, const char *usual)
{
    const char *method = connector_option(spec, "method");

    return method != NULL ? method : usual;
}

static bool check(const struct destination *destination, struct error *error)
{
    CURLU *url = url_parse(destination->address->url, error);

    curl_url_cleanup(url);
    if (url == NULL || !credentials_check(destination, error))
        return false;
    return http_is_token(http_method_of(destination->spec, "GET")) ||
           error_set(error, ERROR_INVALID, "`method` must be one word, such as POST");
}

const struct transport http_transport = {.schemes = "http https", .check = check, .sender = &http_sender};
