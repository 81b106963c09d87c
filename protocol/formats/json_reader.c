#include "protocol/formats/json_reader.h"

#include "base/bounds.h"
#include "base/buffer.h"

#include <setjmp.h>
#include <stdlib.h>
#include <yajl/yajl_parse.h>

#define NOT_LISTED SIZE_MAX
#define ESCAPE_BYTES 6 /* a backslash, "u" and four digits */

struct parse {
    struct json_reader *reader;
    struct text text;
    yajl_handle handle;
    struct text key;
    uint32_t depth;
    bool finishing; /* yajl has been told that the text is over */
    bool done;
    size_t *open_items; /* for each depth, the index of the container that is open there */
    jmp_buf out_of_memory;
};

/* yajl cannot be reset and does not check its allocations. So each value gets a new parser in an arena, where that
 * costs no malloc, and a failed allocation jumps out of yajl, leaving nothing to clean up. */
static void *take(void *context, size_t size)
{
    struct parse *parse = context;
    max_align_t *header = arena_take(&parse->reader->arena, sizeof *header + size);

    if (header == NULL)
        longjmp(parse->out_of_memory, 1);
    memcpy(header, &size, sizeof size);
    return header + 1;
}

static void *retake(void *context, void *old, size_t size)
{
    void *bytes = take(context, size);
    size_t old_size = 0;

    if (old != NULL) {
        memcpy(&old_size, (max_align_t *)old - 1, sizeof old_size);
        memcpy(bytes, old, MIN(size, old_size));
    }
    return bytes;
}

static void leave(void *context, void *bytes)
{
    (void)context, (void)bytes;
}

/* Just after the token that yajl is reporting. */
static const char *token_end(const struct parse *parse)
{
    return parse->text.bytes + (parse->finishing ? parse->text.size : yajl_get_bytes_consumed(parse->handle));
}

/* yajl undoes escapes in a buffer that the next string overwrites. */
static struct text keep(struct parse *parse, const void *bytes, size_t size)
{
    if ((uintptr_t)bytes - (uintptr_t)parse->text.bytes < parse->text.size)
        return (struct text){bytes, size};
    return (struct text){memcpy(take(parse, size), bytes, size), size};
}

static size_t list(struct parse *parse, enum json_kind kind, const void *bytes, size_t size)
{
    struct json_reader *reader = parse->reader;
    struct text key = parse->key;

    parse->key = text_of("");
    if (parse->depth > reader->listed_depth)
        return NOT_LISTED;
    if (reader->item_count == reader->max_items) {
        reader->overflowed = true;
        return NOT_LISTED;
    }
    if (!ARRAY_RESERVE(reader->items, reader->item_capacity, reader->item_count + 1))
        longjmp(parse->out_of_memory, 1);
    reader->items[reader->item_count] = (struct json_item){kind, parse->depth, key, keep(parse, bytes, size)};
    return reader->item_count++;
}

static int on_scalar(struct parse *parse, enum json_kind kind, const void *bytes, size_t size)
{
    list(parse, kind, bytes, size);
    parse->done = parse->depth == 0;
    return true;
}

static int on_token(struct parse *parse, enum json_kind kind, size_t size)
{
    return on_scalar(parse, kind, token_end(parse) - size, size);
}

static int on_null(void *context)
{
    return on_token(context, JSON_NULL, strlen("null"));
}

static int on_bool(void *context, int truth)
{
    return on_token(context, JSON_BOOL, strlen(truth ? "true" : "false"));
}

static int on_number(void *context, const char *bytes, size_t size)
{
    return on_scalar(context, JSON_NUMBER, bytes, size);
}

static int on_string(void *context, const unsigned char *bytes, size_t size)
{
    return on_scalar(context, JSON_STRING, bytes, size);
}

static int on_key(void *context, const unsigned char *bytes, size_t size)
{
    struct parse *parse = context;

    if (parse->depth <= parse->reader->listed_depth)
        parse->key = keep(parse, bytes, size);
    return true;
}

static int on_open(struct parse *parse, enum json_kind kind)
{
    if (parse->depth == MAX_JSON_DEPTH)
        return false;
    parse->open_items[parse->depth] = list(parse, kind, token_end(parse) - 1, 1);
    parse->depth++;
    return true;
}

static int on_object(void *context)
{
    return on_open(context, JSON_OBJECT);
}

static int on_array(void *context)
{
    return on_open(context, JSON_ARRAY);
}

static int on_close(void *context)
{
    struct parse *parse = context;
    size_t index = parse->open_items[--parse->depth];

    if (index != NOT_LISTED) {
        struct text *text = &parse->reader->items[index].text;
        text->size = (size_t)(token_end(parse) - text->bytes);
    }
    parse->done = parse->depth == 0;
    return true;
}

static const yajl_callbacks callbacks = {
    .yajl_null = on_null,
    .yajl_boolean = on_bool,
    .yajl_number = on_number,
    .yajl_string = on_string,
    .yajl_start_map = on_object,
    .yajl_map_key = on_key,
    .yajl_end_map = on_close,
    .yajl_start_array = on_array,
    .yajl_end_array = on_close,
};

/* 'h' when an escape for the high half of a UTF-16 pair starts at `at`, 'l' for the low half, and otherwise 0. */
static char surrogate_half(const char *at, const char *end)
{
    if (end - at < ESCAPE_BYTES || at[0] != '\\' || at[1] != 'u' || text_lower(at[2]) != 'd' || at[3] < '8')
        return 0;
    return text_lower(at[3]) >= 'c' ? 'l' : 'h';
}

/* yajl would turn half a pair into another character. */
static bool surrogates_are_paired(struct text json)
{
    const char *end = json.bytes + json.size;

    for (const char *at = json.bytes; at < end && (at = memchr(at, '\\', (size_t)(end - at))) != NULL; at += 2) {
        char half = surrogate_half(at, end);
        if (half == 'h' && surrogate_half(at + ESCAPE_BYTES, end) == 'l')
            at += ESCAPE_BYTES;
        else if (half != 0)
            return false;
    }
    return true;
}

static enum json_status refuse(enum json_status status, const char *why, struct error *error)
{
    error_fill(error, ERROR_INVALID, "bad JSON: %s", why);
    return status;
}

/* What yajl lets through and JSON does not. */
static enum json_status check_text(struct text json, struct error *error)
{
    if (!text_is_utf8(json))
        return refuse(JSON_BAD_TEXT, "the text is not UTF-8", error);
    if (!surrogates_are_paired(json))
        return refuse(JSON_BAD_TEXT, "a \\u escape is half of a surrogate pair", error);
    if (memchr(json.bytes, '\f', json.size) != NULL || memchr(json.bytes, '\v', json.size) != NULL)
        return refuse(JSON_BAD_TEXT, "a form feed or vertical tab is not white space", error);
    return JSON_OK;
}

static enum json_status explain(struct parse *parse, yajl_status status, struct error *error)
{
    if (status == yajl_status_client_canceled) {
        error_fill(error, ERROR_LIMIT, "JSON is nested deeper than the limit of %d levels", MAX_JSON_DEPTH);
        return JSON_BROKEN;
    }
    const char *message = (const char *)yajl_get_error(parse->handle, 0, NULL, 0);
    const char *colon = strchr(message, ':'); /* after "lexical error" or "parse error" */
    struct text why = text_trim(text_of(colon ? colon + 1 : message));
    why.size -= why.size > 0 && why.bytes[why.size - 1] == '.';
    size_t at = MAX(parse->reader->size, 1) - 1;
    struct text rest = {parse->text.bytes + at, parse->text.size - at};
    if (text_starts_with(rest, "NaN") || text_starts_with(rest, "Infinity"))
        why = text_of("NaN and Infinity are not JSON, so write null");
    error_fill(error, ERROR_INVALID, "bad JSON near byte %zu: %.*s", MAX(parse->reader->size, 1), TEXT_SHOWN(why));
    return JSON_BROKEN;
}

static enum json_status run(struct parse *parse, bool whole, struct error *error)
{
    yajl_alloc_funcs memory = {take, retake, leave, parse};
    struct json_reader *reader = parse->reader;

    parse->handle = yajl_alloc(&callbacks, &memory, parse);
    yajl_config(parse->handle, yajl_allow_trailing_garbage, 1);
    yajl_config(parse->handle, yajl_dont_validate_strings, 1);
    yajl_status status = yajl_parse(parse->handle, (const unsigned char *)parse->text.bytes, parse->text.size);
    reader->size = MIN(yajl_get_bytes_consumed(parse->handle), parse->text.size);
    if (status != yajl_status_ok)
        return explain(parse, status, error);
    if (whole && !parse->done && parse->depth == 0) { /* only the end of the text ends a bare number */
        parse->finishing = true;
        yajl_complete_parse(parse->handle);
    }
    if (!parse->done)
        return refuse(JSON_CUT, "the text ends before the value does", error);
    if (!whole)
        return check_text((struct text){parse->text.bytes, reader->size}, error);
    if (text_trim((struct text){parse->text.bytes + reader->size, parse->text.size - reader->size}).size > 0)
        return refuse(JSON_BROKEN, "more text follows the value", error);
    return check_text(parse->text, error);
}

static enum json_status read_value(struct json_reader *reader, struct text text, bool whole, struct error *error)
{
    size_t open_items[MAX_JSON_DEPTH];
    struct parse parse = {.reader = reader, .text = text.size ? text : text_of(""), .key = text_of("")};

    parse.open_items = open_items;
    arena_reset(&reader->arena);
    reader->item_count = reader->size = 0;
    reader->overflowed = false;
    if (setjmp(parse.out_of_memory) != 0) {
        reader->arena.failed = true;
        (void)error_no_memory(error);
        return JSON_NO_MEMORY;
    }
    return run(&parse, whole, error);
}

enum json_status json_read_first(struct json_reader *reader, struct text text, struct error *error)
{
    return read_value(reader, text, false, error);
}

enum json_status json_read(struct json_reader *reader, struct text text, struct error *error)
{
    return read_value(reader, text, true, error);
}

bool json_read_base64(struct json_reader *reader, struct text object, struct text *digits)
{
    struct error ignored;

    if (object.size == 0 ||
        !text_starts_with(text_trim((struct text){object.bytes + 1, object.size - 1}), "\"base64\""))
        return false;
    reader->listed_depth = 1;
    reader->max_items = 2;
    if (json_read(reader, object, &ignored) != JSON_OK || reader->overflowed || reader->items[0].kind != JSON_OBJECT)
        return false;
    *digits = reader->items[1].text;
    return reader->items[1].kind == JSON_STRING && text_equal(reader->items[1].key, text_of("base64"));
}

void json_reader_free(struct json_reader *reader)
{
    free(reader->items);
    arena_free(&reader->arena);
    *reader = (struct json_reader){0};
}
