/* tcp and tls: each line is a message. */
#include "base/bounds.h"
#include "protocol/formats/csv_layout.h"
#include "server/connect/sockets/inlet.h"
#include "server/connect/sockets/sender.h"

#define SHOWN_BYTES KIB      /* of an oversized line */
#define MAX_QUOTED_BYTES MIB /* past this, a quote that is still open is taken for a stray one */

struct line_reader {
    struct inlet_channel from;
    size_t searched; /* input that was too little for a line */
    bool skipping;   /* the rest of an oversized line */
    char delimiter;  /* of CSV, once a quote has made it matter */
};

static bool may_end_line(struct text input, size_t searched)
{
    size_t from = searched - (searched > 0); /* a CR waits for the byte after it */

    return searched == 0 || memchr(input.bytes + from, '\n', input.size - from) != NULL ||
           memchr(input.bytes + from, '\r', input.size - from) != NULL;
}

static char delimiter_of(struct text first_line)
{
    struct csv_layout layout = {0};

    if (!csv_find_layout(first_line, true, 0, &(struct options){0}, &layout, &(struct error){0}))
        return ',';
    return layout.delimiter;
}

/* As csv_record_line, but in CSV a line goes on inside quotes. */
static size_t cut_line(struct line_reader *reader, struct text input, bool last, struct text *line)
{
    struct text first_line = buffer_text(&reader->from.first_line);
    size_t size = last || may_end_line(input, reader->searched) ? csv_record_line(input, last, line) : 0;
    struct csv_record record;
    struct csv_field field;

    if (size == 0 || reader->skipping || first_line.size == 0 || text_starts_with(*line, "{") ||
        memchr(line->bytes, '"', line->size) == NULL)
        return size;
    if (reader->delimiter == 0)
        reader->delimiter = delimiter_of(first_line);
    if (!csv_record_read(input, last, reader->delimiter, &field, 1, &record))
        return input.size > MAX_QUOTED_BYTES ? size : 0;
    *line = record.raw;
    return record.size;
}

static void reject_oversized(struct line_reader *reader, struct text line)
{
    struct error why;

    error_fill(&why, ERROR_LIMIT, "the line is over the limit of 16 MiB");
    if (!reader->skipping)
        source_complain(inlet_of(&reader->from.channel)->source, &why, (struct text){line.bytes, SHOWN_BYTES});
}

/* Any web page can make a browser send such a line, and then lines of its own choice. */
static bool is_request_line(struct text line)
{
    static const char version[] = " HTTP/1.1";
    size_t size = strlen(version);

    return line.size > size && memcmp(line.bytes + line.size - size, version, size) == 0;
}

static bool take_line(struct line_reader *reader, struct text line, struct error *why)
{
    bool is_oversized = reader->skipping || line.size > MAX_ROW_BYTES;

    if (reader->from.channel.station->listens && !reader->from.has_begun && is_request_line(line)) {
        connection_abort(reader->from.channel.connection);
        return error_set(why, ERROR_DENIED, "this port takes lines, not HTTP");
    }
    if (is_oversized)
        reject_oversized(reader, line);
    reader->skipping = false;
    return is_oversized || inlet_offer(&reader->from, line, why);
}

static void wait_for_more(struct line_reader *reader, struct text input)
{
    struct connection *connection = reader->from.channel.connection;

    reader->searched = input.size;
    if (input.size <= MAX_ROW_BYTES + 1) {
        connection_need(connection, MAX_ROW_BYTES + 2);
        return;
    }
    reject_oversized(reader, input);
    reader->skipping = true;
    reader->searched = 0;
    connection_consume(connection, input.size - 1);
}

/* A last line without its end counts if the peer closed in good order. */
static bool take_lines(struct line_reader *reader, bool needs_room, struct error *why)
{
    struct connection *connection = reader->from.channel.connection;
    struct text line;

    for (struct text input; (input = connection_input(connection)).size > 0;) {
        if (needs_room && !source_has_room(inlet_of(&reader->from.channel)->source))
            return true;
        size_t size = cut_line(reader, input, connection->ended && connection->failure == 0, &line);
        if (size == 0) {
            wait_for_more(reader, input);
            break;
        }
        reader->searched = 0;
        connection_consume(connection, size);
        if (!take_line(reader, line, why))
            return false;
    }
    if (connection->ended)
        connection_explain(connection, why);
    return !connection->ended;
}

/* After the peer's last line, it hangs up once all are stored. */
static bool serve(struct socket_channel *channel, struct error *why)
{
    struct line_reader *reader = (struct line_reader *)channel;

    return take_lines(reader, true, why) ||
           (channel->connection->ended && connection_is_open(channel->connection) && !inlet_is_stored(&reader->from));
}

/* The peer takes for delivered what our kernel has. */
static void leaving(struct socket_channel *channel)
{
    struct line_reader *reader = (struct line_reader *)channel;
    struct error why;

    if (connection_is_open(channel->connection)) {
        connection_cut(channel->connection);
        take_lines(reader, false, &why);
    }
    struct text rest = connection_input(channel->connection);
    error_fill(&why, ERROR_INVALID, "the connection was cut in the middle of this line");
    if (rest.size > 0 && !reader->skipping && connection_is_open(channel->connection))
        source_complain(inlet_of(channel)->source, &why, rest);
    buffer_free(&reader->from.first_line);
}

static void *open_receiver(const struct destination *destination, struct source *source, struct error *error)
{
    static const struct station_type type = {sizeof(struct line_reader), serve, inlet_opened, leaving, inlet_lost};

    return inlet_open(destination, source, &type, error);
}

static const struct receiver_type receiver = {.options = STATION_OPTIONS " send send.",
                                              .open = open_receiver,
                                              .resume = inlet_resume,
                                              .stored = inlet_stored,
                                              .close = inlet_close};

const struct transport tcp_transport = {
    .schemes = "tcp tls", .check = station_check, .receiver = &receiver, .sender = &tcp_sender};
