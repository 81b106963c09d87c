#include "protocol/formats/message_fields.h"

#include "base/number.h"

#define LEVEL_PREFIX "topic["
#define HEADER_PREFIX "header."

static bool read_level(struct text source, int64_t *level)
{
    size_t prefix = strlen(LEVEL_PREFIX);

    return text_starts_with(source, LEVEL_PREFIX) && source.bytes[source.size - 1] == ']' &&
           number_parse_integer((struct text){source.bytes + prefix, source.size - prefix - 1}, level);
}

/* MQTT parts its levels with slashes; NATS and Kafka, with dots. */
static bool find_level(struct text topic, int64_t level, struct text *value)
{
    char separator = memchr(topic.bytes, '/', topic.size) != NULL ? '/' : '.';
    size_t start = 0;

    if (level < 0) {
        level++;
        for (size_t at = 0; at < topic.size; at++)
            level += topic.bytes[at] == separator;
    }
    for (size_t at = 0; at <= topic.size && level >= 0; at++) {
        if (at < topic.size && topic.bytes[at] != separator)
            continue;
        *value = (struct text){topic.bytes + start, at - start};
        if (level-- == 0)
            return true;
        start = at + 1;
    }
    return false;
}

bool message_field_find(const struct message *message, const char *source, struct text *value)
{
    struct text name = text_of(source);
    int64_t level = 0;

    if (text_in(name, "topic key")) {
        *value = text_is(name, "key") ? message->key : message->topic;
        return value->bytes != NULL;
    }
    if (read_level(name, &level))
        return message->topic.bytes != NULL && find_level(message->topic, level, value);
    for (size_t i = 0; text_starts_with(name, HEADER_PREFIX) && i < message->header_count; i++) {
        *value = message->headers[i].value;
        if (text_is(message->headers[i].name, source + strlen(HEADER_PREFIX)))
            return true;
    }
    return false;
}
