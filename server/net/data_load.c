#include "server/net/data_load.h"

#include "server/net/data_replies.h"
#include "server/query/bulk.h"

void data_load_end(struct data_load *load)
{
    bulk_free(load->bulk);
    load->bulk = NULL;
}

/* A receipt covers the parts that were stored since the one before. */
static void answer(void *context)
{
    struct data_load *load = context;
    const struct ingest *outcome = bulk_outcome(load->bulk);

    if (load->waiting_id == 0 || bulk_is_busy(load->bulk))
        return;
    data_send_receipt(load->peer, load->waiting_id, outcome);
    load->waiting_id = 0;
    if (load->is_last || outcome->error.code != ERROR_NONE)
        data_load_end(load);
    else
        bulk_forget_outcome(load->bulk);
}

bool data_load_start(struct data_load *load, uint64_t id, const Weir__Wire__Load *given, struct error *error)
{
    struct input_option *options = ARENA_NEW(&load->peer->requests, struct input_option, given->n_options);

    if (load->bulk != NULL)
        return error_set(error, ERROR_CONFLICT, "this connection is loading another file");
    if (!data_check_producer(given->producer, error))
        return false;
    if (options == NULL)
        return error_no_memory(error);
    for (size_t i = 0; i < given->n_options; i++)
        options[i] = (struct input_option){given->options[i]->name, given->options[i]->value};
    load->bulk =
        bulk_new(load->peer->connection->hub->store, given->into, options, given->n_options, answer, load, error);
    if (load->bulk != NULL && given->producer[0] != '\0' && !bulk_number_parts(load->bulk, given->producer, error))
        data_load_end(load);
    if (load->bulk != NULL)
        peer_send_done(load->peer, id);
    return load->bulk != NULL;
}

bool data_load_take(struct data_load *load, uint64_t id, const Weir__Wire__LoadData *data, struct error *error)
{
    if (load->bulk == NULL)
        return error_set(error, ERROR_INVALID, "no file is being loaded");
    bulk_write(load->bulk, (struct text){(const char *)data->data.data, data->data.len}, data->last);
    load->waiting_id = id;
    load->is_last = data->last;
    answer(load);
    return true;
}
