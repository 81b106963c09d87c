#include "server/http/json_events.h"

#include "base/json.h"
#include "base/number.h"
#include "server/http/json_rows.h"

#include <inttypes.h>
#include <stdlib.h>

static bool keep_types(struct json_events *events, const struct piece *piece)
{
    free(events->columns);
    events->columns = calloc(piece->column_count, sizeof *events->columns);
    for (uint32_t i = 0; events->columns != NULL && i < piece->column_count; i++)
        events->columns[i].type = piece->columns[i].type;
    return events->columns != NULL;
}

size_t json_events_of(struct json_events *events, const struct piece *piece, enum json_event listed[MAX_PIECE_EVENTS])
{
    size_t count = 0;

    if (piece->kind == PIECE_ERROR) {
        listed[count++] = JSON_EVENT_ERROR;
        return count;
    }
    if (piece->columns != NULL && (piece->reset || events->columns == NULL) && !keep_types(events, piece))
        return 0;
    if (piece->reset)
        listed[count++] = JSON_EVENT_RESET;
    listed[count++] = piece->kind == PIECE_PROGRESS ? JSON_EVENT_PROGRESS : JSON_EVENT_CHANGE;
    return count;
}

const char *json_event_name(enum json_event event)
{
    static const char *const names[] = {[JSON_EVENT_RESET] = "reset",
                                        [JSON_EVENT_CHANGE] = "change",
                                        [JSON_EVENT_PROGRESS] = "progress",
                                        [JSON_EVENT_ERROR] = "error"};

    return names[event];
}

const char *json_event_token(enum json_event event, const struct piece *piece)
{
    return event == JSON_EVENT_CHANGE && !piece->more ? piece->token : NULL;
}

static void append_id(struct buffer *out, uint64_t id)
{
    char digits[NUMBER_TEXT_BYTES];

    buffer_append_byte(out, '"');
    buffer_append(out, digits, number_format_integer((int64_t)id, digits));
    buffer_append_byte(out, '"');
}

static void encode_changes(const struct json_events *events, const struct piece *piece, struct buffer *out)
{
    static const char *const names[] = {
        [OPERATION_INSERT] = "insert", [OPERATION_UPDATE] = "update", [OPERATION_DELETE] = "delete"};
    uint32_t row = 0;

    buffer_printf(out, "\"seq\":%" PRIu64 ",\"more\":%s,\"changes\":[", piece->seq, piece->more ? "true" : "false");
    for (size_t i = 0; i < piece->change_count; i++) {
        buffer_append_string(out, i == 0 ? "{\"op\":\"" : "},{\"op\":\"");
        buffer_append_string(out, names[piece->operations[i]]);
        buffer_append_string(out, "\",\"id\":");
        append_id(out, piece->ids[i]);
        if (piece->operations[i] == OPERATION_DELETE)
            continue;
        buffer_append_string(out, ",\"row\":");
        json_rows_append_row(out, events->columns, piece->rows, piece->first_row + row, events->quote_integers);
        if (piece->ordered)
            buffer_append_string(out, piece->after[row] == 0 ? ",\"after\":null" : ",\"after\":");
        if (piece->ordered && piece->after[row] != 0)
            append_id(out, piece->after[row]);
        row++;
    }
    buffer_append_string(out, piece->change_count > 0 ? "}]" : "]");
}

static void append_changes(const struct json_events *events, const struct piece *piece, struct buffer *out)
{
    enum piece_format format = events->quote_integers ? PIECE_FORMAT_JSON_QUOTED : PIECE_FORMAT_JSON;
    struct text shared = piece_recall(piece, format);
    size_t start = out->size;

    if (shared.size > 0) {
        buffer_append(out, shared.bytes, shared.size);
        return;
    }
    encode_changes(events, piece, out);
    if (!out->failed)
        piece_remember(piece, format, (struct text){out->bytes + start, out->size - start});
}

void json_events_append(const struct json_events *events, enum json_event event, const struct piece *piece,
                        struct buffer *out)
{
    switch (event) {
    case JSON_EVENT_RESET:
        buffer_append_string(out, "\"columns\":");
        json_rows_append_names(out, piece->columns, piece->column_count);
        buffer_printf(out, ",\"ordered\":%s%s", piece->ordered ? "true" : "false", piece->stale ? JSON_STALE : "");
        break;
    case JSON_EVENT_CHANGE:
        append_changes(events, piece, out);
        break;
    case JSON_EVENT_PROGRESS:
        buffer_printf(out, "\"seq\":%" PRIu64 "%s", piece->seq, piece->stale ? JSON_STALE : "");
        break;
    case JSON_EVENT_ERROR:
        buffer_append_string(out, "\"error\":");
        json_append_error(out, piece->error);
        break;
    }
}

void json_events_free(struct json_events *events)
{
    free(events->columns);
    events->columns = NULL;
}
