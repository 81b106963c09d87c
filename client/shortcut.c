#include "client/shortcut.h"

#include "protocol/frame.h"

/* A field starts with one byte: its number in weir.proto, and how it is encoded. */
#define VARINT_TAG(number) ((number) << 3)
#define SIZED_TAG(number) ((number) << 3 | 2)
#define MAX_SIZE_BYTES 5   /* of a length, as protobuf-c allows */
#define MAX_NUMBER_BYTES 9 /* 63 bits */

/* Each take_ function gives the field's default when another field is next. So a message is read by asking for every
 * field in order, and it was of the usual shape if nothing is left. */
struct cursor {
    const uint8_t *at, *end;
    bool failed;
};

static inline bool take_tag(struct cursor *cursor, uint8_t tag)
{
    bool is_next = cursor->at < cursor->end && *cursor->at == tag;

    cursor->at += is_next;
    return is_next;
}

static inline uint64_t read_varint(struct cursor *cursor, unsigned most_bytes)
{
    uint64_t number = 0;

    for (unsigned i = 0; i < most_bytes && cursor->at < cursor->end; i++) {
        uint8_t byte = *cursor->at++;
        number |= (uint64_t)(byte & 0x7F) << (7 * i);
        if (byte < 0x80)
            return number;
    }
    cursor->failed = true;
    return 0;
}

static inline uint64_t take_number(struct cursor *cursor, uint8_t number)
{
    return take_tag(cursor, VARINT_TAG(number)) ? read_varint(cursor, MAX_NUMBER_BYTES) : 0;
}

/* `data` is NULL when the field is not there. */
static inline ProtobufCBinaryData take_bytes(struct cursor *cursor, uint8_t number)
{
    if (!take_tag(cursor, SIZED_TAG(number)))
        return (ProtobufCBinaryData){0};
    uint64_t size = read_varint(cursor, MAX_SIZE_BYTES);
    if (size > (size_t)(cursor->end - cursor->at)) {
        cursor->failed = true;
        return (ProtobufCBinaryData){0};
    }
    cursor->at += size;
    return (ProtobufCBinaryData){size, (uint8_t *)cursor->at - size};
}

/* A packed list is copied, because its items are not aligned in the frame. */
static inline void *take_list(struct cursor *cursor, uint8_t number, size_t item_size, size_t *count,
                              struct arena *arena)
{
    ProtobufCBinaryData bytes = take_bytes(cursor, number);
    void *items = bytes.len > 0 ? arena_take(arena, bytes.len) : NULL;

    *count = bytes.len / item_size;
    cursor->failed |= bytes.len % item_size != 0;
    return items ? memcpy(items, bytes.data, bytes.len) : NULL;
}

static struct cursor cursor_over(ProtobufCBinaryData bytes)
{
    return (struct cursor){bytes.data, bytes.data + bytes.len, false};
}

static bool is_used_up(const struct cursor *cursor)
{
    return !cursor->failed && cursor->at == cursor->end;
}

static bool read_rows(Weir__Wire__Rows *rows, struct cursor cursor, struct arena *arena)
{
    *rows = (Weir__Wire__Rows)WEIR__WIRE__ROWS__INIT;
    rows->column_count = (uint32_t)take_number(&cursor, 1);
    rows->kinds = take_bytes(&cursor, 2);
    rows->integers = take_list(&cursor, 3, sizeof *rows->integers, &rows->n_integers, arena);
    rows->reals = take_list(&cursor, 4, sizeof *rows->reals, &rows->n_reals, arena);
    rows->sizes = take_list(&cursor, 5, sizeof *rows->sizes, &rows->n_sizes, arena);
    rows->data = take_bytes(&cursor, 6);
    return is_used_up(&cursor);
}

static bool read_push(struct shortcut *shortcut, struct cursor cursor, struct arena *arena)
{
    Weir__Wire__Push *push = &shortcut->push;

    *push = (Weir__Wire__Push)WEIR__WIRE__PUSH__INIT;
    push->operations = take_bytes(&cursor, 4);
    push->ids = take_list(&cursor, 5, sizeof *push->ids, &push->n_ids, arena);
    ProtobufCBinaryData rows = take_bytes(&cursor, 6);
    push->after = take_list(&cursor, 7, sizeof *push->after, &push->n_after, arena);
    push->more = take_number(&cursor, 8) != 0;
    push->seq = take_number(&cursor, 9);
    ProtobufCBinaryData token = take_bytes(&cursor, 10);
    if (token.len > 0)
        push->token = arena_copy(arena, (struct text){(const char *)token.data, token.len});
    push->rows = rows.data ? &shortcut->rows : NULL;
    return is_used_up(&cursor) && (push->rows == NULL || read_rows(push->rows, cursor_over(rows), arena));
}

const Weir__Wire__Reply *shortcut_read(struct shortcut *shortcut, struct text frame, struct arena *arena)
{
    struct cursor cursor = cursor_over((ProtobufCBinaryData){frame.size, (uint8_t *)frame.bytes});
    Weir__Wire__Reply *reply = &shortcut->reply;

    cursor.at += FRAME_HEADER_BYTES;
    *reply = (Weir__Wire__Reply)WEIR__WIRE__REPLY__INIT;
    reply->id = take_number(&cursor, 1);
    reply->body_case = WEIR__WIRE__REPLY__BODY_PUSH;
    reply->push = &shortcut->push;
    ProtobufCBinaryData push = take_bytes(&cursor, WEIR__WIRE__REPLY__BODY_PUSH);
    bool usual = __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ && push.data != NULL && is_used_up(&cursor) &&
                 read_push(shortcut, cursor_over(push), arena) && !arena->failed;
    return usual ? reply : NULL;
}
