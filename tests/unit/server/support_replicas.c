#include "tests/unit/server/support_replicas.h"

#include "base/bounds.h"

#include <sched.h>

static struct log_place add_entry(struct memory_log *log, struct transcript *transcript, uint64_t seq)
{
    struct transcript *copy = transcript ? transcript_new("/tmp/weir-unit-log") : NULL;
    struct error error;
    struct text bytes;

    REQUIRE(log->count < MAX_LOG_ENTRIES);
    REQUIRE(transcript == NULL || (transcript_read(transcript, 0, transcript_size(transcript), &bytes, &error) &&
                                   transcript_append(copy, bytes, &error)));
    uint64_t position = log->count + 1;
    log->entries[log->count].transcript = copy;
    return log->entries[log->count++].place = (struct log_place){
               "0123456789abcdef0123456789abcdef", "test", log->epoch, position, hash_integer(position), seq};
}

void memory_log_free(struct memory_log *log)
{
    for (size_t i = 0; i < log->count; i++)
        transcript_free(log->entries[i].transcript);
    memset(log, 0, sizeof *log);
}

static bool append(void *context, struct transcript *transcript, uint64_t seq, struct log_place *place,
                   struct error *error)
{
    struct memory_log *log = ((struct member *)context)->log;

    log->appending = true;
    while (log->stalled)
        sched_yield();
    log->appending = false;
    if (log->outcome != APPEND_REFUSED)
        *place = add_entry(log, transcript, seq);
    if (log->outcome == APPEND_WORKS)
        return true;
    error_fill(error, ERROR_UNAVAILABLE, "no log");
    error_fill_outcome(error, log->outcome == APPEND_REFUSED);
    return false;
}

static void resigned(void *context, const struct error *reason)
{
    EXPECT(reason->code != ERROR_NONE, "a resignation has a reason");
    ((struct member *)context)->resignations++;
}

static void take_accounts(void *context, struct accounts *accounts)
{
    struct member *member = context;

    accounts_free(member->accounts);
    member->accounts = accounts;
}

void member_close_file(struct member *member)
{
    struct watching *watching = member->watching;

    if (member->fixture->store == NULL)
        return;
    flow_runtime_free(member->flows);
    subscriber_free(watching->subscriber);
    notify_free(watching->notify);
    store_close(member->fixture->store);
    member->flows = NULL;
    member->fixture->store = NULL;
    for (size_t tag = 0; tag < MAX_COPIES; tag++)
        copy_free(&watching->copies[tag]);
}

void member_restart(struct member *member, bool clustered)
{
    struct error error;

    member_close_file(member);
    member->fixture->clustered = clustered;
    fixture_reopen(member->fixture);
    watching_subscribe(member->watching);
    accounts_follow(member->fixture->store, take_accounts, member);
    REQUIRE((member->flows = flow_runtime_new(member->fixture->store, &error)) != NULL);
    member_settle(member);
}

void member_start(struct member *member, struct memory_log *log, const char *sql)
{
    *member = (struct member){.log = log, .watching = watching_start(sql ? sql : "SELECT 1 WHERE 0", 64 * MIB)};
    member->fixture = &member->watching->fixture;
    member_restart(member, true);
}

void member_stop(struct member *member)
{
    flow_runtime_free(member->flows);
    watching_stop(member->watching);
    accounts_free(member->accounts);
}

void member_settle(struct member *member)
{
    fixture_drain(member->fixture);
    flow_runtime_settle(member->flows);
    watching_settle(member->watching);
}

static void note_outcome(void *context, const struct error *error)
{
    struct buffer *text = context;

    if (error != NULL && text->size == 0)
        buffer_printf(text, "%s: %s", error_code_name(error->code), error->message);
}

struct applying {
    struct logged_commit commit;
    struct buffer *outcome;
};

static void applied(struct logged_commit *commit, const struct error *error)
{
    struct applying *applying = CONTAINER_OF(commit, struct applying, commit);

    note_outcome(applying->outcome, error);
    free(applying);
}

const char *member_follow(struct member *member)
{
    struct buffer *outcome = &member->fixture->text;
    struct log_place place;

    buffer_clear(outcome);
    replica_standing(member->fixture->store, &place);
    for (size_t i = place.position; i < member->log->count; i++) {
        struct applying *applying = malloc(sizeof *applying);
        REQUIRE(applying != NULL);
        *applying = (struct applying){
            {.transcript = member->log->entries[i].transcript, .place = member->log->entries[i].place, .done = applied},
            outcome};
        replica_apply(member->fixture->store, &applying->commit);
    }
    member_settle(member);
    return buffer_string(outcome);
}

void member_lead(struct member *member)
{
    EXPECT_TEXT(member_follow(member), "", "catching up");
    member->log->epoch++;
    member->log->outcome = APPEND_WORKS;
    add_entry(member->log, NULL, store_seq(member->fixture->store));
    EXPECT_TEXT(member_follow(member), "", "the epoch");
    replica_lead(member->fixture->store, (struct replica_log){append, resigned, member});
    member_settle(member);
}

void member_resign(struct member *member)
{
    replica_resign(member->fixture->store, &(struct error){ERROR_UNAVAILABLE, .message = "asked to"});
    member_settle(member);
}

const char *member_replace_file(struct member *member, const char *path, const char *old_path)
{
    buffer_clear(&member->fixture->text);
    replica_replace_file(member->fixture->store, path, old_path, note_outcome, &member->fixture->text);
    member_settle(member);
    return buffer_string(&member->fixture->text);
}

enum file_standing member_standing(const struct member *member)
{
    return replica_standing(member->fixture->store, &(struct log_place){0});
}

void member_expect_copy(struct member *member, uint64_t tag, const char *wanted, const char *file, unsigned line)
{
    member_settle(member);
    char *shown = copy_show(&member->watching->copies[tag]);
    fixture_expect_text(shown, wanted, "the subscriber's copy", file, line);
    free(shown);
}
