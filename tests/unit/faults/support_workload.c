#include "base/bounds.h"
#include "tests/unit/faults/steps.h"
#include "tests/unit/faults/support.h"

void workload_init(struct workload *workload)
{
    fixture_open(&workload->fixture, 64 * MIB);
    workload->options = *store_options(workload->fixture.store);
    workload->options.path = workload->fixture.path;
    workload_clear(workload);
    disk_install();
}

void workload_free(struct workload *workload)
{
    workload_clear(workload);
    fixture_close(&workload->fixture);
}

void workload_clear(struct workload *workload)
{
    workload_close(workload);
    disk_remove_files(workload->fixture.path);
    memset(workload->outcomes, 0, sizeof workload->outcomes);
}

bool workload_open(struct workload *workload, struct error *error)
{
    workload->fixture.store = store_open(&workload->options, error);
    return workload->fixture.store != NULL;
}

void workload_close(struct workload *workload)
{
    store_close(workload->fixture.store);
    workload->fixture.store = NULL;
}

static void answer(struct outcome *outcome, const struct error *error)
{
    bool refused = error != NULL && error->code != ERROR_NONE;

    EXPECT(outcome->verdict == UNANSWERED, "%s: a write was answered twice", trial_name());
    if (refused)
        EXPECT(error->code == ERROR_UNAVAILABLE && error->message[0] != '\0', "%s: a good write was refused as %s: %s",
               trial_name(), error_code_name(error->code), error->message);
    *outcome = (struct outcome){refused ? REFUSED : ACKNOWLEDGED, disk_record_size()};
}

static void request_done(void *outcome, struct result *result, const struct error *error)
{
    (void)result;
    answer(outcome, error);
}

static void ingest_done(struct ingest *ingest)
{
    answer(ingest->context, &ingest->error);
    ingest_free(ingest);
}

static void start_sql(struct fixture *fixture, const struct step *step, struct outcome *outcome)
{
    struct error error = {0};
    struct request *request = request_new(fixture->store, &(struct query){.sql = text_of(step->text)}, &error);

    if (request == NULL)
        answer(outcome, &error);
    else
        request_start(request, request_done, outcome);
}

static void start_ingest(struct fixture *fixture, const struct step *step, struct outcome *outcome)
{
    fault_exempt(true);
    struct ingest *ingest = fixture_decode(fixture, step->into, step->text, NULL);
    fault_exempt(false);
    ingest->done = ingest_done;
    ingest->context = outcome;
    ingest_start(ingest);
}

/* The tick gives retention and recovery their turn. */
static void settle(struct fixture *fixture)
{
    fixture_drain(fixture);
    store_tick(fixture->store);
    fixture_drain(fixture);
}

bool workload_run(struct workload *workload, size_t limit)
{
    struct outcome *outcomes = workload->outcomes;
    size_t end = 0;
    bool all = true;

    settle(&workload->fixture);
    for (; end < step_count && limit > 0 && (end == 0 || outcomes[0].verdict == ACKNOWLEDGED); end++) {
        if (outcomes[end].verdict == ACKNOWLEDGED)
            continue;
        limit--;
        outcomes[end].verdict = UNANSWERED;
        (steps[end].into ? start_ingest : start_sql)(&workload->fixture, &steps[end], &outcomes[end]);
        if (!steps[end].joins_next)
            settle(&workload->fixture);
    }
    settle(&workload->fixture);
    for (size_t i = 0; i < end; i++) {
        REQUIRE(EXPECT(outcomes[i].verdict != UNANSWERED, "%s: \"%s\" got no answer", trial_name(), steps[i].name));
        all = all && outcomes[i].verdict == ACKNOWLEDGED;
    }
    return all;
}
