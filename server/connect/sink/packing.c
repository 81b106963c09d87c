#include "server/connect/sink/packing.h"

#include "base/json.h"

/* With one of these, a value would add a level to the topic, or be a wildcard. */
#define TOPIC_MARKS "/.+#*>"

struct packer {
    struct package *package;
    const struct sink_options *options;
    const struct page *page;
    struct encoder *encoder;
};

static bool find_column(const struct page *page, struct text name, uint32_t *column, struct error *error)
{
    struct suggestion suggestion = {.wanted = name};

    for (*column = 0; *column < page->column_count; ++*column) {
        if (text_is(name, page->columns[*column].name))
            return true;
        suggestion_offer(&suggestion, page->columns[*column].name);
    }
    error_fill(error, ERROR_INVALID, "the sink's rows have no column \"%.*s\"", TEXT_SHOWN(name));
    return suggestion.best != NULL && error_hint(error, "did you mean \"%s\"?", suggestion.best);
}

static void append_plain(struct buffer *out, struct value value)
{
    if (value_has_bytes(value))
        buffer_append(out, value.bytes, value.size);
    else if (value.kind != VALUE_NULL)
        json_append_value(out, value, TYPE_ANY);
}

static bool append_topic_part(const struct page *page, uint32_t row, uint32_t column, struct buffer *out,
                              struct error *error)
{
    size_t start = out->size;

    append_plain(out, batch_get(page->rows, row, column));
    bool fits = out->size > start;
    for (size_t i = start; fits && i < out->size; i++)
        fits = (unsigned char)out->bytes[i] > ' ' && strchr(TOPIC_MARKS, out->bytes[i]) == NULL;
    return fits || out->failed ||
           error_set(error, ERROR_INVALID,
                     "\"%.80s\" cannot be a part of a topic: it is empty, or holds a space or one of " TOPIC_MARKS,
                     page->columns[column].name);
}

/* For a page without rows it only checks the names. */
static bool append_topic(const char *topic, const struct page *page, uint32_t row, struct buffer *out,
                         struct error *error)
{
    for (const char *open = NULL; (open = strchr(topic, '{')) != NULL;) {
        const char *close = strchr(open, '}');
        uint32_t column = 0;
        if (close == NULL)
            return error_set(error, ERROR_INVALID, "the topic has a { without a }");
        buffer_append(out, topic, (size_t)(open - topic));
        if (!find_column(page, (struct text){open + 1, (size_t)(close - open - 1)}, &column, error) ||
            (page->rows != NULL && !append_topic_part(page, row, column, out, error)))
            return false;
        topic = close + 1;
    }
    buffer_append_string(out, topic);
    return true;
}

/* A collection has no time column, so its first TIMESTAMP stands in. */
static struct encoder *new_encoder(const struct sink_options *options, const struct page *page, struct error *error)
{
    struct output_options output = options->output;

    for (uint32_t i = 0; i < page->column_count && output.time_column == NULL; i++)
        output.time_column = page->columns[i].type == TYPE_TIMESTAMP ? page->columns[i].name : NULL;
    return encoder_new(&output, page->columns, page->column_count, error);
}

bool package_check(const struct sink_options *options, const struct field *columns, uint32_t count, struct error *error)
{
    struct page page = {.columns = columns, .column_count = count};
    struct encoder *encoder = new_encoder(options, &page, error);
    struct buffer topic = {0};
    uint32_t key = 0;
    bool sound = encoder != NULL && (options->key == NULL || find_column(&page, text_of(options->key), &key, error)) &&
                 (options->topic == NULL || append_topic(options->topic, &page, 0, &topic, error));

    buffer_free(&topic);
    encoder_free(encoder);
    return sound;
}

/* Moves what was written to the arena. */
static struct text keep(struct package *package)
{
    struct text text = {arena_copy(&package->arena, buffer_text(&package->bytes)), package->bytes.size};

    package->bytes.size = 0;
    return text;
}

static bool address_message(const struct packer *packer, uint32_t row, struct message *message, struct error *error)
{
    const struct sink_options *options = packer->options;
    struct package *package = packer->package;
    uint32_t key = 0;

    if (options->topic != NULL) {
        if (!append_topic(options->topic, packer->page, row, &package->bytes, error))
            return false;
        message->topic = keep(package);
    }
    if (options->key == NULL)
        return true;
    if (!find_column(packer->page, text_of(options->key), &key, error))
        return false;
    struct value value = batch_get(packer->page->rows, row, key);
    append_plain(&package->bytes, value);
    if (value.kind != VALUE_NULL)
        message->key = keep(package);
    return true;
}

static bool fill_cargo(const struct packer *packer, enum framing framing, uint32_t first, uint32_t count,
                       struct error *error)
{
    static const struct message_header gzip = {{"Content-Encoding", sizeof "Content-Encoding" - 1},
                                               {"gzip", sizeof "gzip" - 1}};
    struct package *package = packer->package;
    uint32_t message_count = framing == FRAMING_ROW ? count : 1;
    struct message *messages = ARENA_NEW(&package->arena, struct message, message_count);

    if (messages == NULL)
        return error_no_memory(error);
    if (framing == FRAMING_LINES)
        encoder_write_preamble(packer->encoder, &package->bytes);
    package->consignment.cargo[framing] =
        (struct cargo){messages, message_count, encoder_content_type(packer->encoder, framing), keep(package)};
    for (uint32_t i = 0; i < message_count; i++) {
        if (!encoder_write(packer->encoder, framing, packer->page->rows, first + i, count / message_count,
                           &package->bytes, error))
            return false;
        package->body_bytes[framing] += package->bytes.size;
        messages[i] = (struct message){keep(package), .headers = &gzip, .header_count = packer->options->output.gzip};
        if (framing == FRAMING_ROW && !address_message(packer, first + i, &messages[i], error))
            return false;
    }
    return true;
}

bool package_fill(struct package *package, const struct sink_options *options, const struct dispatch *dispatch,
                  const struct page *page, uint32_t first, uint32_t count, struct error *error)
{
    struct packer packer = {package, options, page, new_encoder(options, page, error)};
    bool ok = packer.encoder != NULL;

    for (int framing = 0; ok && framing < FRAMING_COUNT; framing++)
        ok = !dispatch_needs(dispatch, framing) || fill_cargo(&packer, framing, first, count, error);
    if (package->bytes.failed || package->arena.failed)
        ok = error_no_memory(error);
    buffer_free(&package->bytes);
    encoder_free(packer.encoder);
    return ok;
}

void package_free(struct package *package)
{
    arena_free(&package->arena);
    *package = (struct package){0};
}
