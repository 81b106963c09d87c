#include "server/cluster/survey.h"

#define MAX_TRAILING_STRAYS 1000

/* LOG_NO if the position holds nothing, or a stray. In the second case *entry has its checksum. */
static enum log_answer read_entry(struct survey *survey, uint64_t position, struct entry *entry, struct error *error)
{
    enum entry_reading reading = ENTRY_SOUND;
    struct entry before;

    *entry = (struct entry){0};
    if (position < survey->span.first || position > survey->span.last)
        return LOG_NO;
    enum log_answer answer = log_stream_peek(survey->stream, position, entry, &reading, error);
    survey->too_new |= reading == ENTRY_TOO_NEW;
    if (answer != LOG_YES)
        return answer;
    if (entry->position != position)
        return LOG_NO;
    if (position == survey->span.first)
        return LOG_YES;
    answer = log_stream_peek(survey->stream, position - 1, &before, NULL, error);
    if (answer == LOG_YES)
        return before.checksum == entry->previous ? LOG_YES : LOG_NO;
    return answer == LOG_NO ? LOG_YES : answer;
}

bool survey_take(struct survey *survey, struct log_stream *stream, struct error *error)
{
    *survey = (struct survey){.stream = stream};
    if (!log_stream_open(stream, &survey->span, error))
        return false;
    for (uint64_t at = survey->span.last; at >= survey->span.first && !survey->has_head && !survey->too_new; at--) {
        if (survey->span.last - at == MAX_TRAILING_STRAYS) {
            error_fill(error, ERROR_UNAVAILABLE, "the stream %s is full of messages that are not Weir's", stream->name);
            return error_hint(error, "nothing else may publish to %s", stream->subject);
        }
        enum log_answer answer = read_entry(survey, at, &survey->head, error);
        if (answer != LOG_YES && answer != LOG_NO)
            return false;
        if (survey->head.checksum == 0)
            return error_set(error, ERROR_UNAVAILABLE, "the end of the log is missing");
        if (at == survey->span.last)
            survey->last_checksum = survey->head.checksum;
        survey->has_head = answer == LOG_YES;
    }
    return true;
}

/* A writer that gives a commit up ends its epoch. So one that has written on from it has finished it. */
static bool is_known_finished(const struct entry *part, const struct entry *head)
{
    return entry_is_complete(part) ||
           (head->epoch == part->epoch && (entry_is_complete(head) || head->base_hash != part->base_hash));
}

static bool goes_on_from(const struct entry *entry, const struct entry *head, const struct log_place *place)
{
    if (place->hash == 0)
        return (entry->flags & ENTRY_FROM_EMPTY) && entry->seq == place->seq;
    return entry->checksum == place->hash ||
           (entry->base_hash == place->hash && (entry->part == 0 || !is_known_finished(entry, head)));
}

enum log_answer survey_find(struct survey *survey, const struct log_place *place, struct chain *chain,
                            struct error *error)
{
    const struct entry *head = &survey->head;
    /* Positions start again in a new stream, so it is the hash that tells. */
    const uint64_t candidates[] = {
        head->base_hash == place->hash ? head->position - head->part : 0, /* only heartbeats were missed */
        place->position,
        head->epoch_position, /* a file like this one carried on after the log was lost */
        survey->span.first,
    };

    for (size_t i = 0; i < COUNT_OF(candidates); i++) {
        struct entry entry;
        enum log_answer answer = read_entry(survey, candidates[i], &entry, error);

        if (answer != LOG_YES && answer != LOG_NO)
            return answer;
        if (answer == LOG_YES && strcmp(entry.cluster, head->cluster) == 0 && goes_on_from(&entry, head, place)) {
            *chain = chain_start(place, &entry);
            return LOG_YES;
        }
    }
    return LOG_NO;
}
