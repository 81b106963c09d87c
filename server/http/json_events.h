/* The events of a collection as JSON, for server-sent events and the WebSocket alike. */
#pragma once

#include "base/buffer.h"
#include "notify/notify.h"

/* One for each collection. Starts zeroed, but for `quote_integers`. */
struct json_events {
    bool quote_integers;
    struct field *columns; /* their types alone */
};

enum json_event { JSON_EVENT_RESET, JSON_EVENT_CHANGE, JSON_EVENT_PROGRESS, JSON_EVENT_ERROR };

#define MAX_PIECE_EVENTS 2

/* Call once for each piece, in order. Lists the events that it makes, and returns how many: 0 when memory runs out. */
size_t json_events_of(struct json_events *events, const struct piece *piece, enum json_event listed[MAX_PIECE_EVENTS]);

const char *json_event_name(enum json_event event);
/* The token that the event carries, or NULL. */
const char *json_event_token(enum json_event event, const struct piece *piece);
/* Appends the members of the event's data, without braces around them. */
void json_events_append(const struct json_events *events, enum json_event event, const struct piece *piece,
                        struct buffer *out);

void json_events_free(struct json_events *events);
