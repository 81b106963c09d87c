#include "store/trial.h"

#include "store/internal.h"

#include <stdio.h>

static const struct field columns[] = {{"name", TYPE_TEXT}, {"answered", TYPE_BOOL}, {"message", TYPE_TEXT}};

/* When memory runs out, the row before stays. */
static bool set_row(struct result *result, struct value answered, const char *message)
{
    struct batch *rows = batch_new(COUNT_OF(columns));

    if (rows == NULL)
        return false;
    batch_put(rows, value_text(text_of(result->trial.name)));
    batch_put(rows, answered);
    batch_put(rows, value_text(text_of(message)));
    batch_end_row(rows, 1, 1);
    bool ok = !rows->failed;
    batch_release(ok ? result->rows : rows);
    result->rows = ok ? rows : result->rows;
    return ok;
}

bool trial_await(struct result *result, const struct connector_definition *definition, struct error *error)
{
    result->trial = (struct trial){arena_copy(&result->arena, text_of(definition->spec.name)), definition->generation};
    result->columns = ARENA_NEW(&result->arena, struct field, COUNT_OF(columns));
    if (result->trial.name == NULL || result->columns == NULL)
        return error_no_memory(error);
    memcpy(result->columns, columns, sizeof columns);
    result->column_count = COUNT_OF(columns);
    return set_row(result, value_null(),
                   definition->paused ? "it is paused, and was not tried" : "see weir_connectors for its state") ||
           error_no_memory(error);
}

bool trial_conclude(struct store *store, struct result *result, int64_t since_ns)
{
    const struct connector_hooks *hooks = &store->connector_hooks;
    const struct connector_definition *definition =
        catalog_find_generation(store->catalog, result->trial.name, result->trial.generation);
    struct error trouble = {0};
    char message[sizeof trouble.message + sizeof trouble.hint + 2];

    if (definition == NULL || definition->paused || hooks->tried == NULL || store->draining || !store_is_writer(store))
        return true;
    if (!hooks->tried(hooks->context, definition, &trouble)) {
        if (clock_steady_ns() - since_ns < MAX_TRIAL_MS * NS_PER_MS)
            return false;
        error_set(&trouble, ERROR_UNAVAILABLE, "no answer within %d s, but the server keeps trying",
                  MAX_TRIAL_MS / 1000);
    }
    snprintf(message, sizeof message, "%s%s%s", trouble.message, trouble.hint[0] ? "; " : "", trouble.hint);
    set_row(result, value_integer(trouble.code == ERROR_NONE), trouble.code == ERROR_NONE ? "it answered" : message);
    return true;
}
