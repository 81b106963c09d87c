/* The forms of a request that block. They ask first whether they may, so that a write which is refused here is not
 * sent. */
#include "client/client.h"

static bool may_wait(const struct weir_client *client, struct weir_error *error)
{
    struct error failure;

    return client_check_may_wait(client, &failure) || report_failure(error, &failure);
}

static struct weir_result *finish(struct weir_request *request, struct weir_error *error)
{
    return request ? weir_request_finish(request, error) : NULL;
}

struct weir_result *weir_client_sql(struct weir_client *client, const char *sql, const struct weir_value *parameters,
                                    size_t parameter_count, struct weir_error *error)
{
    const struct weir_query query = {.sql = sql, .parameters = parameters, .parameter_count = parameter_count};

    return weir_client_query(client, &query, error);
}

struct weir_result *weir_client_query(struct weir_client *client, const struct weir_query *query,
                                      struct weir_error *error)
{
    return may_wait(client, error) ? finish(weir_request_query(client, query, error), error) : NULL;
}

struct weir_result *weir_client_insert(struct weir_client *client, const struct weir_insert *insert,
                                       struct weir_error *error)
{
    return may_wait(client, error) ? finish(weir_request_insert(client, insert, error), error) : NULL;
}

struct weir_result *weir_client_update(struct weir_client *client, const struct weir_update *update,
                                       struct weir_error *error)
{
    return may_wait(client, error) ? finish(weir_request_update(client, update, error), error) : NULL;
}

struct weir_result *weir_client_delete(struct weir_client *client, const struct weir_delete *deletion,
                                       struct weir_error *error)
{
    return may_wait(client, error) ? finish(weir_request_delete(client, deletion, error), error) : NULL;
}

struct weir_result *weir_client_retrieve(struct weir_client *client, const struct weir_retrieve *retrieve,
                                         struct weir_error *error)
{
    return may_wait(client, error) ? finish(weir_request_retrieve(client, retrieve, error), error) : NULL;
}

struct weir_result *weir_client_backup(struct weir_client *client, const struct weir_backup *backup,
                                       struct weir_error *error)
{
    return may_wait(client, error) ? finish(weir_request_backup(client, backup, error), error) : NULL;
}
