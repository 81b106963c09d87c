#include "server/connect/sockets/station.h"

#include "server/connect/dial.h"
#include "server/connect/sockets/channel.h"
#include "server/connect/sockets/trust.h"
#include "server/connect/web/credentials.h"
#include "server/connect/web/url.h"
#include "server/net/listener.h"

#define DEFAULT_KEEPALIVE_MS 20000
#define MAX_KEEPALIVE_MS 3600000

static bool has_scheme(const struct destination *destination, const char *schemes)
{
    return text_in(text_of(destination->address->scheme), schemes);
}

static bool is_secure(const struct destination *destination)
{
    return has_scheme(destination, "tls wss https");
}

bool station_would_listen(const struct connector_spec *spec)
{
    bool listens = false;

    return connector_option_flag(spec, "listen", &listens, &(struct error){0}) && listens;
}

static bool read_options(struct station *station, struct error *error)
{
    const struct destination *destination = &station->destination;

    station->has_websockets = has_scheme(destination, "ws wss");
    station->keepalive_ms = DEFAULT_KEEPALIVE_MS;
    station->port = destination->address->port;
    if (!connector_option_flag(destination->spec, "listen", &station->listens, error) ||
        !connector_option_duration(destination->spec, "keepalive", &station->keepalive_ms, error))
        return false;
    if (station->port == 0 && !station->listens && !has_scheme(destination, "tcp tls"))
        station->port = is_secure(destination) ? 443 : 80;
    return (station->keepalive_ms > 0 && station->keepalive_ms <= MAX_KEEPALIVE_MS) ||
           error_set(error, ERROR_INVALID, "keepalive must be from '1ms' to '1h'");
}

static bool load_tls(struct station *station, struct error *error)
{
    const struct connector_spec *spec = station->destination.spec;
    const char *certificate = connector_option(spec, "tls_cert");
    const char *key = connector_option(spec, "tls_key");
    bool serves_tls = station->listens && is_secure(&station->destination);

    if (serves_tls != (certificate != NULL) || serves_tls != (key != NULL))
        return error_set(error, ERROR_INVALID,
                         "`tls_cert` and `tls_key` are needed to listen on https, wss or tls, and are for that alone");
    if (!is_secure(&station->destination))
        return true;
    station->tls = serves_tls ? tls_server_context(certificate, key, error)
                              : tls_client_context(connector_option(spec, "ca"), error);
    return station->tls != NULL;
}

static bool check_listening(const struct destination *destination, struct error *error)
{
    if (connector_option(destination->spec, "ca") != NULL)
        return error_set(error, ERROR_INVALID, "`ca` is for dialling; callers' certificates are not checked");
    if (has_scheme(destination, "tcp tls") && credentials_are_given(destination)) {
        error_set(error, ERROR_INVALID, "plain lines have no way to give a password or a header");
        return error_hint(error, "listen on ws or http to demand them");
    }
    return listener_check_bind(destination->site->hub, destination->address->host, error);
}

static bool check_dialling(const struct station *station, struct error *error)
{
    const struct address *address = station->destination.address;

    if (has_scheme(&station->destination, "tcp tls"))
        return station->port != 0 ||
               error_set(error, ERROR_INVALID, "the address needs a port, as in %s://HOST:9000", address->scheme);
    CURLU *url = url_parse(address->url, error);
    curl_url_cleanup(url);
    return url != NULL;
}

bool station_check(const struct destination *destination, struct error *error)
{
    struct station station = {.destination = *destination};

    if (destination->address->host[0] == '\0')
        return error_set(error, ERROR_INVALID, "the address needs a host, as in %s://127.0.0.1:9000",
                         destination->address->scheme);
    bool valid = read_options(&station, error) && credentials_check(destination, error) &&
                 (station.listens ? check_listening(destination, error) : check_dialling(&station, error)) &&
                 load_tls(&station, error);
    tls_context_free(station.tls);
    return valid;
}

/* Its `ca` is read when it first dials. */
static bool needs_trust(const struct station *station)
{
    return station->tls == NULL && !station->listens && is_secure(&station->destination) &&
           connector_option(station->destination.spec, "ca") != NULL;
}

bool station_open(struct station *station, const struct destination *destination, const struct station_type *type,
                  struct error *error)
{
    *station = (struct station){.destination = *destination, .type = type};
    list_init(&station->channels);
    list_init(&station->openings);
    if (!read_options(station, error) || (!needs_trust(station) && !load_tls(station, error)))
        return false;
    if (!station->listens)
        return true;
    struct connection_terms terms = {.protocol = &channel_protocol, .tls = station->tls, .owner = station};
    station->listener =
        listener_open_at(destination->site->hub, destination->address->host, &station->port, &terms, error);
    return station->listener != NULL || error_hint(error, "choose another port; 0 picks a free one");
}

static void on_dialled(void *context, int fd, const struct error *error)
{
    struct station *station = context;
    struct connection_terms terms = {.protocol = &channel_protocol,
                                     .tls = station->tls,
                                     .tls_host = station->destination.address->host,
                                     .owner = station};
    struct error failure;

    station->dial = NULL;
    if (fd < 0) {
        station->type->lost(station, error, 0);
    } else if (!connection_adopt(station->destination.site->hub, fd, &terms)) {
        error_no_memory(&failure);
        station->type->lost(station, &failure, 0);
    }
}

static void on_trusted(void *context, struct tls_context *tls, const struct error *error)
{
    struct station *station = context;
    struct error failure;

    station->trust = NULL;
    station->tls = tls;
    if (tls == NULL || !station_dial(station, &failure))
        station->type->lost(station, tls == NULL ? error : &failure, 0);
}

bool station_dial(struct station *station, struct error *error)
{
    const struct destination *to = &station->destination;

    if (station->listens || station->trust != NULL || station->dial != NULL || station->channel_count > 0)
        return true;
    if (needs_trust(station))
        station->trust = trust_load(to->site, connector_option(to->spec, "ca"), on_trusted, station, error);
    else
        station->dial = dial_start(to->site, to->address->host, station->port, on_dialled, station, error);
    return station->trust != NULL || station->dial != NULL;
}

void station_wake(struct station *station)
{
    LIST_EACH(link, &station->channels)
        connection_wake(channel_of(link)->connection);
}

void station_hang_up(struct station *station)
{
    trust_cancel(station->trust);
    station->trust = NULL;
    dial_cancel(station->dial);
    station->dial = NULL;
    LIST_EACH(link, &station->openings)
        channel_hang_up(channel_of(link));
    LIST_EACH(link, &station->channels)
        channel_hang_up(channel_of(link));
}

void station_close(struct station *station)
{
    station_hang_up(station);
    listener_close(station->listener);
    tls_context_free(station->tls);
}
