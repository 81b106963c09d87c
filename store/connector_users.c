#include "store/connector_users.h"

#include "store/guard.h"
#include "store/session.h"

/* So that the message has room for the count of the rest. */
#define MAX_NAMED_USERS_BYTES 220

struct users {
    struct buffer names;
    size_t unnamed_count;
};

static void add_user(struct users *users, const char *kind, const char *name)
{
    if (users->names.size > 0 && users->names.size + strlen(name) > MAX_NAMED_USERS_BYTES)
        users->unnamed_count++;
    else
        buffer_printf(&users->names, "%s%s \"%s\"", users->names.size > 0 ? ", " : "", kind, name);
}

/* Fails if there are any, and frees them. */
static bool check_none(struct users *users, const char *kind, const char *name, struct error *error)
{
    bool ok = users->names.size == 0 && !users->names.failed;

    if (users->unnamed_count > 0)
        buffer_printf(&users->names, " and %zu more", users->unnamed_count);
    if (!ok && buffer_string(&users->names) == NULL) {
        error_no_memory(error);
    } else if (!ok) {
        error_set(error, ERROR_CONFLICT, "%s \"%.100s\" is in use by %s", kind, name, users->names.bytes);
        error_hint(error, "drop or replace what uses it first");
    }
    buffer_free(&users->names);
    return ok;
}

static bool is_named(const char *given, const char *name)
{
    return given != NULL && text_is(text_of(given), name);
}

bool connector_has_type(const struct connector_definition *source, const struct connector_definition *type)
{
    return type->spec.kind == CONNECTOR_SOURCE_TYPE && is_named(source->spec.source_type, type->spec.name);
}

/* Whether the token is a table in a FROM clause, and not a column or an alias of the same name. */
static bool stands_as_table(const struct token *token)
{
    if (token_is(token - 1, "."))
        token -= token_spells(token - 2, text_of("main")) ? 2 : 0;
    while (token_is(token - 1, "(") && token_in(token - 2, "FROM JOIN , ("))
        token--;
    if (!token_is(token - 1, ","))
        return token_in(token - 1, "FROM JOIN IN");
    while (token->kind != TOKEN_END && !token_in(token, "( SELECT FROM WHERE BY WITH VALUES WINDOW LIMIT"))
        token -= token_is(token - 1, ")") ? 2 - token[-1].partner : 1;
    return token_is(token, "FROM");
}

/* The texts of a query and of the views that it reads, each once. */
struct texts {
    const char **items;
    size_t count;
};

static void add_view(struct texts *texts, const struct table *view)
{
    bool skipped = view == NULL || view->kind != TABLE_VIEW;

    for (size_t i = 0; !skipped && i < texts->count; i++)
        skipped = texts->items[i] == view->sql;
    if (!skipped)
        texts->items[texts->count++] = view->sql;
}

/* Whether the SQL reads the table, itself or through views. If memory runs out, it is taken to. */
static bool reads(const struct catalog *catalog, const char *sql, const char *table)
{
    struct arena arena = {0};
    struct texts texts = {ARENA_NEW(&arena, const char *, catalog->count + 1), 1};
    struct error ignored;
    struct span all;
    bool found = false;

    if (texts.items == NULL)
        return true;
    texts.items[0] = sql;
    for (size_t i = 0; !found && i < texts.count; i++) {
        found = tokens_scan(text_of(texts.items[i]), &arena, &all, &ignored) == NULL;
        for (const struct token *token = found ? NULL : all.first; !found && token < all.end; token++) {
            if ((!token_is_name(token) && token->kind != TOKEN_STRING) || !stands_as_table(token))
                continue;
            found = token_spells(token, text_of(table));
            add_view(&texts, catalog_find(catalog, token_unquote(token, &arena)));
        }
    }
    arena_free(&arena);
    return found;
}

/* Its target may be one version of the stream. */
static bool writes_to(const struct catalog *catalog, const struct connector_spec *spec, const struct table *table)
{
    const struct table *target = spec->into ? catalog_find_target(catalog, text_of(spec->into)) : NULL;

    return is_named(target ? target->name : spec->into, table->name);
}

bool connector_check_unused(const struct catalog *catalog, const struct table *table, struct error *error)
{
    struct users users = {0};

    for (const struct flow_definition *flow = catalog->flows; flow < catalog->flows + catalog->flow_count; flow++) {
        if (flow_uses_table(flow, table->name))
            add_user(&users, "flow", flow->name);
    }
    for (size_t i = 0; i < catalog->connector_count; i++) {
        const struct connector_spec *spec = &catalog->connectors[i]->spec;
        if (writes_to(catalog, spec, table) || is_named(spec->stream, table->name) ||
            (spec->query != NULL && reads(catalog, spec->query, table->name)))
            add_user(&users, connector_kind_name(spec->kind), spec->name);
    }
    return check_none(&users,
                      table->kind == TABLE_STREAM ? "stream"
                      : table->kind == TABLE_VIEW ? "view"
                                                  : "table",
                      table->name, error);
}

bool connector_check_droppable(const struct catalog *catalog, const struct connector_definition *definition,
                               struct error *error)
{
    const struct connector_spec *spec = &definition->spec;
    struct users users = {0};

    for (size_t i = 0; i < catalog->connector_count; i++) {
        if (connector_has_type(catalog->connectors[i], definition))
            add_user(&users, "source", catalog->connectors[i]->spec.name);
    }
    for (size_t i = 0; spec->kind == CONNECTOR_MODEL && i < catalog->flow_count; i++) {
        if (flow_calls_model(&catalog->flows[i], spec->name))
            add_user(&users, "flow", catalog->flows[i].name);
    }
    return check_none(&users, connector_kind_name(spec->kind), spec->name, error);
}

/* Of the sinks that read a table which has changed. */
static bool check_queries(struct session *session, const char *table, struct error *error)
{
    const struct catalog *catalog = session->catalog;

    for (size_t i = 0; i < catalog->connector_count; i++) {
        const struct connector_spec *spec = &catalog->connectors[i]->spec;
        if (spec->query == NULL || !reads(catalog, spec->query, table))
            continue;
        guard_enter(session->db, NULL);
        sqlite3_stmt *query = db_prepare(session->db, error, "%s", spec->query);
        sqlite3_finalize(query);
        guard_leave(session->db);
        if (query != NULL)
            continue;
        if (error->code == ERROR_UNAVAILABLE)
            return false;
        error->code = ERROR_CONFLICT;
        error->position = 0;
        error_context(error, "that would break the sink \"%s\"", spec->name);
        return error_hint(error, "replace or drop the sink first, or in the same request");
    }
    return true;
}

bool connector_check_schema(struct session *session, const struct catalog *before, struct error *error)
{
    const struct catalog *catalog = session->catalog;
    bool ok = true;

    for (size_t i = 0;
         ok && catalog != before && catalog->connector_count + catalog->flow_count > 0 && i < before->count; i++) {
        const struct table *was = before->tables[i];
        const struct table *is = catalog_find(catalog, text_of(was->name));
        if (is == NULL)
            ok = connector_check_unused(catalog, was, error);
        else if (is != was && strcmp(is->sql, was->sql) != 0)
            ok = check_queries(session, was->name, error);
    }
    return ok;
}
