#include "store/connector_session.h"

#include "store/census.h"
#include "store/connector_users.h"
#include "store/internal.h"

void connectors_attach(struct store *store, struct connector_hooks hooks)
{
    store->connector_hooks = hooks;
    census_inspect(store->census, CENSUS_CONNECTORS, (struct census_lister){hooks.list, hooks.context});
}

static bool take_generation(struct db *db, int64_t *generation, struct error *error)
{
    static const char count[] = "INSERT INTO main.weir_meta VALUES ('connector_generation', 1)"
                                " ON CONFLICT DO UPDATE SET value = value + 1";
    static const char read[] = "SELECT value FROM main.weir_meta WHERE key = 'connector_generation'";

    return db_exec_cached(db, count, error) && db_step_integer(db, db_cached(db, read, error), generation, error);
}

static bool renew(struct db *db, int64_t id, struct error *error)
{
    static const char sql[] = "UPDATE main." CONNECTOR_DEFINITIONS " SET generation = ?2 WHERE id = ?1";
    int64_t generation = 0;

    return take_generation(db, &generation, error) &&
           DB_RUN(db, sql, error, value_integer(id), value_integer(generation));
}

bool connector_session_renew(struct session *session, int64_t id, struct error *error)
{
    return renew(session->db, id, error) && session_refresh_connectors(session, error);
}

/* The text is bound, since the table sqlite_stmt shows the SQL of statements. */
static bool store_text(struct db *db, const struct connector_spec *written, const struct connector_definition *old,
                       bool paused, struct text text, struct error *error)
{
    static const char sql[] = "REPLACE INTO main." CONNECTOR_DEFINITIONS " VALUES (?1, ?2, ?3, ?4, ?5, ?6)";
    int64_t generation = 0;

    return take_generation(db, &generation, error) &&
           DB_RUN(db, sql, error, value_integer(old ? old->id : generation),
                  value_text(text_of(connector_kind_name(written->kind))), value_text(text_of(written->name)),
                  value_integer(generation), value_integer(paused), value_text(text));
}

bool connector_session_save(struct session *session, const struct connector_spec *written, bool paused,
                            struct error *error)
{
    const struct catalog *catalog = session->catalog;
    const struct connector_definition *old = catalog_find_connector(catalog, written->kind, text_of(written->name));
    struct buffer text = {0};

    if (old == NULL && catalog->connector_count >= MAX_CONNECTORS)
        return error_set(error, ERROR_LIMIT, "the limit is %d sources, source types, sinks and models", MAX_CONNECTORS);
    buffer_append_string(&text, "CREATE ");
    connector_spec_write(written, &text);
    bool ok = (!text.failed || error_no_memory(error)) &&
              store_text(session->db, written, old, paused, buffer_text(&text), error);
    buffer_free(&text);
    for (size_t i = 0; ok && old != NULL && i < catalog->connector_count; i++)
        ok = !connector_has_type(catalog->connectors[i], old) || renew(session->db, catalog->connectors[i]->id, error);
    return ok && session_refresh_connectors(session, error);
}

bool connector_session_drop(struct session *session, int64_t id, struct error *error)
{
    return connector_session_clear(session, id, error) &&
           db_exec(session->db, error, "DELETE FROM main." CONNECTOR_DEFINITIONS " WHERE id = %lld", (long long)id) &&
           session_refresh_connectors(session, error);
}
