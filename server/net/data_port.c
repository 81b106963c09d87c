/* The data port takes frames or plain lines, and tells them apart by the first bytes. */
#include "server/net/ports.h"

#define SNIFFED_BYTES 9 /* "OPTIONS /" */

/* A web page can send an HTTP request to any port, and its body would be taken for lines. */
static bool looks_like_http(struct text input)
{
    const char *space = memchr(input.bytes, ' ', MIN(input.size, SNIFFED_BYTES - 1));

    return space != NULL && space + 1 < input.bytes + input.size && space[1] == '/' &&
           text_in((struct text){input.bytes, (size_t)(space - input.bytes)}, "GET HEAD POST PUT PATCH DELETE OPTIONS");
}

/* No line starts with a control character that is not a blank. The length of a frame within its limit does. */
static bool looks_like_frames(struct text input)
{
    return input.size > 0 && (unsigned char)input.bytes[0] < '\t';
}

static void serve(struct connection *connection)
{
    struct text input = connection_input(connection);
    bool frames = looks_like_frames(input);

    if (frames)
        warden_await_greeting(connection);
    else if (!hub_has_users(connection->hub) && connection_is_established(connection))
        warden_greeted(connection); /* lines need no token, and whoever types into `nc` takes a while */
    if (!frames && input.size < SNIFFED_BYTES && memchr(input.bytes, '\n', input.size) == NULL && !connection->ended)
        return;
    if (looks_like_http(input)) {
        buffer_printf(&connection->output,
                      "HTTP/1.1 400 Bad Request\r\nConnection: close\r\nContent-Type: text/plain\r\n\r\n"
                      "This is Weir's data port. HTTP is on port %u.\n",
                      connection->hub->addresses.http_port);
        connection_finish(connection);
        return;
    }
    connection_switch(connection, frames ? &data_frames : &data_lines);
}

static void *open_undecided(struct connection *connection)
{
    return connection;
}

static void closed(struct connection *connection)
{
    (void)connection;
}

static void refuse(struct connection *connection, enum refusal refusal, const struct error *error)
{
    (looks_like_frames(connection_input(connection)) ? &data_frames : &data_lines)->refuse(connection, refusal, error);
}

const struct protocol data_port = {open_undecided, serve, closed, true, refuse, NULL};
