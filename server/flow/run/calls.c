/* Takes the call that a run has ended with to its model. While it is out, the flow holds no worker. */
#include "server/flow/run/runner.h"

void flow_runtime_add_model(struct flow_runtime *runtime, struct model_port *port)
{
    list_append(&runtime->models, &port->link);
    for (size_t i = 0; i < runtime_flow_count(runtime); i++) {
        if (runtime->runners[i]->waits_since_ns != 0)
            runtime_wake(runtime->runners[i]);
    }
}

static void call_done(struct model_call *call)
{
    struct runner *runner = call->context;

    runner->port = NULL;
    if (call->outcome != CALL_OPEN)
        runner->waits_since_ns = 0;
    runtime_wake(runner);
}

static struct model_port *find_port(const struct flow_runtime *runtime, const struct model_call *call)
{
    LIST_EACH(link, &runtime->models) {
        struct model_port *port = CONTAINER_OF(link, struct model_port, link);
        if (port->generation == call->generation && strcmp(port->name, call->model) == 0)
            return port;
    }
    return NULL;
}

bool runner_awaits_model(struct runner *runner)
{
    struct model_call *call = runner->engine->call;

    if (call == NULL || call->outcome != CALL_OPEN)
        return false;
    if (runner->waits_since_ns == 0) {
        runner->waits_since_ns = clock_steady_ns();
        call->identity = hash_integer(hash_integer(call->identity + runner->flow->generation) + call->generation);
        call->done = call_done;
        call->context = runner;
    }
    if (runner->port == NULL && (runner->port = find_port(runner->runtime, call)) != NULL)
        runner->port->ask(runner->port, call);
    return true;
}

void runner_withdraw_call(struct runner *runner)
{
    if (runner->port != NULL)
        runner->port->withdraw(runner->port, runner->engine->call);
    runner->port = NULL;
    runner->waits_since_ns = 0;
}
