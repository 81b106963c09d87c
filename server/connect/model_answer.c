#include "server/connect/model_answer.h"

#include "protocol/formats/json_reader.h"

bool model_answer_is_too_large(struct error *error)
{
    error_fill(error, ERROR_LIMIT, "its answer is over the limit of %zu MiB", MAX_MODEL_ANSWER_BYTES / MIB);
    return error_hint(error, "lower the model's option batch_rows");
}

static size_t odd_number_size(struct text rest)
{
    static const char *const words[] = {"NaN", "Infinity", "-Infinity"};

    for (size_t i = 0; i < COUNT_OF(words); i++) {
        if (text_starts_with(rest, words[i]))
            return strlen(words[i]);
    }
    return 0;
}

/* Python writes NaN and Infinity, which JSON lacks. As strings they are the fault of one row, and not of all. */
static void quote_odd_numbers(struct text json, struct buffer *out)
{
    bool in_string = false;

    for (size_t at = 0; at < json.size;) {
        size_t odd = in_string ? 0 : odd_number_size((struct text){json.bytes + at, json.size - at});
        size_t size = in_string && json.bytes[at] == '\\' && at + 1 < json.size ? 2 : MAX(odd, 1);
        in_string = in_string != (json.bytes[at] == '"');
        if (odd > 0)
            buffer_append_quoted(out, (struct text){json.bytes + at, odd}, '"');
        else
            buffer_append(out, json.bytes + at, size);
        at += size;
    }
}

static bool check(struct json_reader *reader, struct text reply, uint32_t row_count, const struct buffer *answer,
                  struct error *error)
{
    enum json_status status = json_read(reader, buffer_text(answer), error);
    char shown[sizeof error->message];

    if (answer->failed || status == JSON_NO_MEMORY)
        return error_no_memory(error);
    size_t size = MIN(reply.size, sizeof shown);
    memcpy(shown, size > 0 ? reply.bytes : "", size);
    text_mend_utf8(shown, size);
    if (status > JSON_BAD_TEXT)
        return error_set(error, ERROR_INVALID, "its answer is not JSON: %.*s",
                         TEXT_SHOWN(((struct text){shown, size})));
    if (reader->items[0].kind != JSON_ARRAY)
        return error_set(error, ERROR_INVALID, "its answer is no array with an object for each row: %.*s",
                         TEXT_SHOWN(((struct text){shown, size})));
    return (reader->item_count == reader->max_items && !reader->overflowed) ||
           error_set(error, ERROR_INVALID, "it was sent %u rows, and gave %s%zu answers", row_count,
                     reader->overflowed ? "more than " : "", reader->item_count - 1);
}

bool model_answer_take(struct text reply, uint32_t row_count, struct buffer *answer, struct error *error)
{
    struct json_reader reader = {.listed_depth = 1, .max_items = (size_t)row_count + 1};

    if (reply.size > MAX_MODEL_ANSWER_BYTES)
        return model_answer_is_too_large(error);
    buffer_clear(answer);
    if (reply.size > 0 && (memmem(reply.bytes, reply.size, "NaN", 3) || memmem(reply.bytes, reply.size, "Inf", 3)))
        quote_odd_numbers(reply, answer);
    else
        buffer_append(answer, reply.bytes, reply.size);
    bool sound = check(&reader, reply, row_count, answer, error);
    json_reader_free(&reader);
    return sound;
}
