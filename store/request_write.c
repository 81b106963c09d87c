/* A request that writes: it goes to this store's writer, or to the cluster's. */
#include "store/guard.h"
#include "store/request_state.h"
#include "store/script_write.h"

static bool run_write(struct write *write, struct session *session, struct error *error)
{
    struct request *request = CONTAINER_OF(write, struct request, write);
    struct execution execution = request_execution(request, session->db, session->catalog);
    struct result *result = &request->result;
    bool keyed = once_has_key(&request->once);

    result->seq = write->seq;
    if (keyed && !once_recall(session->db, &request->once, &result->reply, error))
        return false;
    return result->reply.size > 0 ||
           (script_write(session, &execution, error) &&
            (!keyed || once_record(session->db, &request->once, result, &result->reply, error)));
}

static bool gives_up(struct write *write)
{
    struct request *request = CONTAINER_OF(write, struct request, write);

    return (request->timed_from_start || atomic_load(&request->deadline.cancellation) == CANCEL_NOW) &&
           !deadline_check(&request->deadline, &write->error);
}

static void write_done(struct write *write)
{
    struct request *request = CONTAINER_OF(write, struct request, write);

    request->error = write->error;
    request->result.seq = write->seq;
    if (write->error.code == ERROR_NONE && request->result.trial.name != NULL)
        request->hold.tried = &request->result;
    gate_enter(request->store, &request->hold, write->error.code != ERROR_NONE);
}

static void write_released(struct hold *hold)
{
    request_finish(CONTAINER_OF(hold, struct request, hold));
}

static void forwarded(struct forward *forward)
{
    request_conclude(CONTAINER_OF(forward, struct request, forward));
}

void request_write_forward(struct request *request)
{
    request->forward = (struct forward){
        .result = &request->result,
        .query = {.sql = request->script.text,
                  .parameters = request->parameters,
                  .timeout_ms = request->timed_from_start ? request->deadline.timeout_ms : 0,
                  .once = &request->once,
                  .user = request->user,
                  .restricted = request->script.restricted},
        .deadline = &request->deadline,
        .error = &request->error,
        .done = forwarded,
    };
    forward_start(request->store, &request->forward);
}

void request_write_start(struct request *request)
{
    const struct script *script = &request->script;

    request->hold = (struct hold){.release = write_released, .origin = request};
    request->write = (struct write){
        .hold = &request->hold,
        .run = run_write,
        .done = write_done,
        .gives_up = gives_up,
        .origin = request,
        .alone = script->alone,
        .without_foreign_keys = script->without_foreign_keys,
        .vacuums = script->statements[0].kind == STATEMENT_VACUUM,
    };
    store_queue_write(request->store, &request->write);
}
