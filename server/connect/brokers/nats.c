#include "server/connect/brokers/nats.h"

static bool is_word(struct text word)
{
    for (size_t i = 0; i < word.size; i++) {
        if ((unsigned char)word.bytes[i] <= ' ' || strchr("*>\x7F", word.bytes[i]) != NULL)
            return false;
    }
    return word.size > 0;
}

bool nats_check_subject(struct text subject, bool wildcards, struct error *error)
{
    bool valid = subject.size <= NATS_MAX_SUBJECT_BYTES;

    for (size_t start = 0, end = 0; valid && end <= subject.size; end++) {
        if (end < subject.size && subject.bytes[end] != '.')
            continue;
        struct text word = {subject.bytes + start, end - start};
        valid = is_word(word) || (wildcards && (text_is(word, "*") || (text_is(word, ">") && end == subject.size)));
        start = end + 1;
    }
    if (valid)
        return true;
    error_fill(error, ERROR_INVALID, "\"%.*s\" cannot be a NATS subject%s", TEXT_SHOWN(subject),
               wildcards ? "" : " to send to");
    return error_hint(error, "a subject is words between dots, without spaces, and at most %d bytes; %s",
                      NATS_MAX_SUBJECT_BYTES, "in a source, * stands for one word and a last > for the rest");
}

bool nats_subject_covers(const char *wide, const char *narrow)
{
    while (strcmp(wide, ">") != 0) {
        struct text ours = {wide, strcspn(wide, ".")}, theirs = {narrow, strcspn(narrow, ".")};
        if (text_is(theirs, ">") || !(text_is(ours, "*") || text_equal(ours, theirs)))
            return false;
        if (wide[ours.size] == '\0' || narrow[theirs.size] == '\0')
            return wide[ours.size] == narrow[theirs.size];
        wide += ours.size + 1;
        narrow += theirs.size + 1;
    }
    return true;
}

bool nats_read_mode(const struct connector_spec *spec, enum nats_mode *mode, struct error *error)
{
    const char *queue = connector_option(spec, "queue");
    bool jetstream = false;

    if (!connector_option_flag(spec, "jetstream", &jetstream, error))
        return false;
    if (queue != NULL && (jetstream || !is_word(text_of(queue)) || strlen(queue) > NATS_MAX_SUBJECT_BYTES))
        return error_set(error, ERROR_INVALID, "the option queue takes one word, and does not go with jetstream");
    if (queue == NULL && connector_option(spec, "jetstream") == NULL)
        *mode = NATS_MODE_EITHER;
    else
        *mode = jetstream ? NATS_MODE_JETSTREAM : NATS_MODE_CORE;
    return true;
}

static bool check(const struct destination *destination, struct error *error)
{
    const struct connector_spec *spec = destination->spec;
    enum nats_mode mode = NATS_MODE_EITHER;
    bool flag = false;

    return broker_check(destination, "nats://broker:4222/sensors.temp", error) &&
           nats_check_subject(text_of(destination->address->path), spec->kind != CONNECTOR_SINK, error) &&
           nats_read_mode(spec, &mode, error) && broker_wants_tls(spec, &flag, error) &&
           broker_starts_now(spec, &flag, error);
}

const struct transport nats_transport = {"nats", check, &nats_receiver, &nats_sender};
