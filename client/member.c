#include "client/member.h"

#include "base/bounds.h"
#include "base/clock.h"
#include "client/client.h"

#define MAX_QUEUED_BYTES (256 * MIB) /* of requests that the server has not read yet */

/* ---- Lifetime */

void member_init(struct member *member, const struct member_type *type, struct weir_client *client)
{
    *member = (struct member){.type = type, .client = client};
    list_append(&client->members, &member->link);
}

bool member_check(const struct member *member, struct error *error)
{
    if (member->error.code == ERROR_NONE)
        return true;
    *error = member->error;
    return false;
}

void member_end(struct member *member, const struct error *reason)
{
    if (member->error.code != ERROR_NONE)
        return;
    member->error = *reason;
    if (member->type->stop != NULL)
        member->type->stop(member);
    member_stop_awaiting(member);
    outbox_leave(&member->client->reconnect.outbox, member, false);
    list_remove(&member->queue);
}

void member_fail(struct member *member, const struct error *reason)
{
    if (member->error.code != ERROR_NONE)
        return;
    member_end(member, reason);
    if (member->type->failed != NULL)
        member->type->failed(member);
}

void member_fail_later(struct member *member, const struct error *reason)
{
    struct weir_client *client = member->client;

    if (member->error.code != ERROR_NONE)
        return;
    member_end(member, reason);
    if (client->closed)
        return;
    list_append(&client->untold, &member->queue);
    poller_schedule(&client->poller, &client->telling, clock_steady_ns());
}

void member_tell_failures(struct watch *watch, uint32_t events)
{
    struct weir_client *client = CONTAINER_OF(watch, struct weir_client, telling);
    struct list due; /* apart from what the callbacks may add */

    (void)events;
    list_init(&due);
    list_splice(&due, &client->untold);
    for (struct list *first = NULL; (first = list_shift(&due)) != NULL;) {
        struct member *member = CONTAINER_OF(first, struct member, queue);
        if (!client->closed)
            member->type->failed(member);
    }
}

void member_release(struct member *member)
{
    static const struct error closed = {.code = ERROR_INVALID,
                                        .message = "a callback closed what this call waited for"};
    struct weir_client *client = member->client;

    client_enter(client);
    member_end(member, &closed);
    list_remove(&member->queue);
    if (!list_linked(&member->released))
        list_append(&client->released, &member->released);
    client_leave(client);
}

/* ---- Requests */

/* It comes before the sending, so that a request that is reported as failed was never sent. */
static bool await_next_id(struct member *member, struct error *error)
{
    struct weir_client *client = member->client;
    size_t queued_bytes = client->link.state == LINK_OPEN ? link_queued_bytes(&client->link) : 0;
    uint64_t id = client->link.last_id + 1;

    if (queued_bytes + client->reconnect.outbox.bytes > MAX_QUEUED_BYTES) {
        error_fill(error, ERROR_LIMIT, "over %zu MiB of requests are waiting to be sent", MAX_QUEUED_BYTES / MIB);
        return error_hint(error, "let some finish first");
    }
    if (!hash_add(&client->awaiting, hash_integer(id), member))
        return error_no_memory(error);
    member->id = id;
    return true;
}

bool member_send(struct member *member, Weir__Wire__Request *request, struct error *error)
{
    if (await_next_id(member, error) && link_send(&member->client->link, request, error))
        return true;
    member_stop_awaiting(member);
    return false;
}

bool member_ask(struct member *member, Weir__Wire__Request *request, struct error *error)
{
    bool is_ready = reconnect_is_ready(member->client);

    if (is_ready && !roaming_applies(member->client))
        return member_send(member, request, error);
    if (!await_next_id(member, error))
        return false;
    request->id = ++member->client->link.last_id;
    if ((is_ready ? reconnect_send_kept : reconnect_hold)(member, request, error))
        return true;
    member_stop_awaiting(member);
    return false;
}

void member_stop_awaiting(struct member *member)
{
    if (member->id != 0)
        hash_remove(&member->client->awaiting, hash_integer(member->id), member);
    member->id = 0;
}

bool member_wait(struct member *member, bool (*done)(const struct member *member), struct error *error)
{
    struct weir_client *client = member->client;
    bool going = true;

    client_enter(client);
    while (going && !done(member))
        going = member_check(member, error) && client_wait_once(client, -1, error);
    if (going && list_linked(&member->released))
        going = member_check(member, error);
    client_leave(client);
    return going;
}
