#include "server/connect/brokers/broker.h"

#include "base/number.h"
#include "server/connect/web/credentials.h"

bool broker_starts_now(const struct connector_spec *spec, bool *now, struct error *error)
{
    const char *start = spec->kind == CONNECTOR_SINK ? NULL : connector_option(spec, "start");

    *now = start != NULL && text_is(text_of(start), "now");
    return start == NULL || text_in(text_of(start), "now beginning") ||
           error_set(error, ERROR_INVALID, "the option start is 'beginning' or 'now', not '%.40s'", start);
}

bool broker_wants_tls(const struct connector_spec *spec, bool *tls, struct error *error)
{
    bool has_ca = connector_option(spec, "ca") != NULL;

    *tls = has_ca;
    return connector_option_flag(spec, "tls", tls, error) &&
           (*tls || !has_ca || error_set(error, ERROR_INVALID, "the option ca has no use with tls = false"));
}

static bool check_headers(const struct connector_spec *spec, struct error *error)
{
    for (size_t i = 0; i < spec->option_count; i++) {
        const char *name = credentials_header_name(&spec->options[i]);
        if (name != NULL && spec->kind != CONNECTOR_SINK) {
            error_fill(error, ERROR_INVALID, "a source sends no headers to a broker");
            return error_hint(error, "to store a message's header, write field.COLUMN = 'header.NAME'");
        }
        if (name != NULL && (strpbrk(name, ": \t") != NULL || !http_is_value(text_of(name)) ||
                             !http_is_value(text_of(spec->options[i].value))))
            return error_set(error, ERROR_INVALID, "%.80s holds a character that no header may", spec->options[i].name);
    }
    return true;
}

bool broker_check(const struct destination *destination, const char *example, struct error *error)
{
    const struct address *address = destination->address;

    if (!check_headers(destination->spec, error))
        return false;
    if (strchr(address->host, ',') != NULL && strcmp(address->scheme, "kafka") != 0) {
        error_fill(error, ERROR_INVALID, "a %s address takes one host", address->scheme);
        return error_hint(error, "give each host an address of its own, with commas between the quotes");
    }
    if (address->query[0] != '\0') {
        error_fill(error, ERROR_INVALID, "a %s address takes no query", address->scheme);
        return error_hint(error, "give options in WITH (...), and write a ? in a topic as %%3F");
    }
    if (address->host[0] != '\0' && address->path[0] != '\0')
        return true;
    error_fill(error, ERROR_INVALID, "a %s address needs a host and a topic", address->scheme);
    return error_hint(error, "write it like '%s'", example);
}

bool broker_fills_topic(const struct destination *destination)
{
    return destination->spec->kind == CONNECTOR_SINK && strchr(destination->address->path, '{') != NULL;
}

struct text broker_topic(const struct destination *destination, const struct message *message)
{
    return message->topic.bytes != NULL ? message->topic : text_of(destination->address->path);
}

uint64_t broker_remember(struct source *source, const char *key, const char *value)
{
    return source_offer(source, &(struct parcel){.key = text_of(key), .value = text_of(value)});
}

int64_t broker_recall_number(struct source *source, const char *key)
{
    struct text stored = source_recall(source, text_of(key));
    int64_t number = 0;

    return stored.bytes != NULL && number_parse_integer(stored, &number) ? number : -1;
}

void broker_finish(struct shipment **held, const struct error *outcome, bool refused)
{
    struct shipment *shipment = *held;

    *held = NULL;
    shipment->error = outcome != NULL ? *outcome : (struct error){0};
    shipment->refused = refused;
    shipment->done(shipment);
}
