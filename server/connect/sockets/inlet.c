#include "server/connect/sockets/inlet.h"

#include "base/bounds.h"
#include "protocol/formats/csv_record.h"
#include "protocol/formats/format.h"

#include <stdlib.h>

#define MAX_HEADER_LINE_BYTES (256 * KIB)

void *inlet_open(const struct destination *destination, struct source *source, const struct station_type *type,
                 struct error *error)
{
    struct inlet *inlet = calloc(1, sizeof *inlet);

    if (inlet == NULL) {
        error_no_memory(error);
        return NULL;
    }
    inlet->source = source;
    if (!station_open(&inlet->station, destination, type, error) || !station_dial(&inlet->station, error)) {
        inlet_close(inlet);
        return NULL;
    }
    if (inlet->station.listens)
        source_listening(source, inlet->station.port);
    return inlet;
}

void inlet_resume(void *receiver)
{
    station_wake(&((struct inlet *)receiver)->station);
}

void inlet_stored(void *receiver, uint64_t number)
{
    struct inlet *inlet = receiver;

    LIST_EACH(link, &inlet->station.channels) {
        const struct inlet_channel *from = (struct inlet_channel *)channel_of(link);
        if (from->offered > inlet->stored && from->offered <= number)
            connection_wake(from->channel.connection);
    }
    inlet->stored = number;
}

bool inlet_is_stored(const struct inlet_channel *from)
{
    return from->offered <= inlet_of(&from->channel)->stored;
}

void inlet_close(void *receiver)
{
    station_close(&((struct inlet *)receiver)->station);
    free(receiver);
}

void inlet_opened(struct socket_channel *channel)
{
    if (!channel->station->listens)
        source_connected(inlet_of(channel)->source);
}

void inlet_lost(struct station *station, const struct error *why, int64_t wait_ms)
{
    source_lost(CONTAINER_OF(station, struct inlet, station)->source, why, wait_ms);
}

static bool is_csv_line(const struct connector_spec *spec, struct text body)
{
    const char *named = connector_option(spec, "format");
    const struct format *format = NULL;
    struct text line;

    if (body.size > MAX_HEADER_LINE_BYTES || csv_record_line(body, true, &line) < body.size)
        return false;
    if (named != NULL)
        return text_in(text_of(named), "csv tsv");
    return format_detect(body, true, NULL, &format, &(struct error){0}) && format == &csv_format;
}

bool inlet_offer(struct inlet_channel *from, struct text body, struct error *error)
{
    struct inlet *inlet = inlet_of(&from->channel);

    if (text_trim(body).size == 0)
        return true;
    if (!from->has_begun && is_csv_line(inlet->station.destination.spec, body))
        buffer_append(&from->first_line, body.bytes, body.size);
    from->has_begun = true;
    struct message_header heading = {text_of(MESSAGE_FIRST_LINE), buffer_text(&from->first_line)};
    struct parcel parcel = {.message = {.body = body, .headers = &heading, .header_count = heading.value.size > 0}};
    uint64_t number = from->first_line.failed ? 0 : source_offer(inlet->source, &parcel);
    from->offered = MAX(from->offered, number);
    return number != 0 || error_no_memory(error);
}
