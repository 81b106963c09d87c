#include "store/projects.h"

#include "store/project_text.h"
#include "store/script_write.h"

/* The CHECK also keeps streamed rows from going to memory first, where nothing would refuse them. */
static const char table[] =
    "CREATE TABLE IF NOT EXISTS " PROJECTS " (name TEXT PRIMARY KEY COLLATE NOCASE, owner TEXT, description TEXT,"
    " state TEXT NOT NULL CHECK (state IN ('running', 'paused', 'stopped')), version INTEGER NOT NULL,"
    " parts JSON TEXT NOT NULL, widgets JSON TEXT NOT NULL)";

/* One statement at work. */
struct edit {
    struct session *session;
    const struct execution *execution;
    struct definition_head head;
    struct arena arena;
    struct value name;
    int64_t version; /* of the stored project, or 0 */
};

bool projects_create_table(struct db *db, struct error *error)
{
    return db_exec(db, error, "%s", table);
}

static bool check_replaceable(const struct edit *edit, const struct project_spec *spec, struct error *error)
{
    const struct definition_head *head = &edit->head;
    int64_t count = 0;

    if (edit->version != 0 && !head->replaces) {
        error_set(error, ERROR_CONFLICT, "project \"%s\" already exists", head->name);
        error_hint(error, "choose another name, or read it and change that version");
    } else if (spec->version != 0 && spec->version != edit->version) {
        error_set(error, ERROR_CONFLICT, "project \"%s\" was %s meanwhile", head->name,
                  edit->version != 0 ? "changed" : "deleted");
        error_hint(error, "read it again, and make your change to that");
    } else {
        return edit->version != 0 ||
               (db_query_integer(edit->session->db, &count, error, "SELECT count(*) FROM main." PROJECTS) &&
                (count < MAX_PROJECTS || error_set(error, ERROR_LIMIT, "the limit is %d projects", MAX_PROJECTS)));
    }
    return definition_blame(head, head->name_token, error);
}

/* Versions start at the file's seq, so those of a project that was dropped do not come again under its name. */
static bool create(struct edit *edit, struct error *error)
{
    static const char sql[] =
        "INSERT INTO main." PROJECTS " VALUES (?1, ?2, ?3, 'running', (SELECT value + 1 FROM main.weir_meta"
        " WHERE key = 'seq'), ?4, ?5) ON CONFLICT DO UPDATE SET description = ?3, version = version + 1, parts = ?4,"
        " widgets = ?5";
    const char *owner = edit->execution->user;
    struct project_spec spec = {0};
    bool ok = project_spec_read(&spec, &edit->head, &edit->arena, error);

    if (ok && !(edit->head.conditional && edit->version != 0))
        ok = check_replaceable(edit, &spec, error) &&
             DB_RUN(edit->session->db, sql, error, edit->name, owner ? value_text(text_of(owner)) : value_null(),
                    spec.description ? value_text(text_of(spec.description)) : value_null(),
                    value_text(buffer_text(&spec.parts)), value_text(buffer_text(&spec.widgets)));
    project_spec_free(&spec);
    return ok;
}

static bool part_exists(const struct catalog *catalog, struct text kind, struct text name)
{
    if (text_is(kind, "flow"))
        return catalog_find_flow(catalog, name) != NULL;
    return catalog_find_connector(catalog, text_is(kind, "sink") ? CONNECTOR_SINK : CONNECTOR_SOURCE, name) != NULL;
}

/* Pauses or resumes its parts of these kinds. */
static bool switch_parts(const struct edit *edit, const char *verb, const char *kinds, struct error *error)
{
    static const char sql[] = "SELECT value ->> 'kind', value ->> 'name' FROM main." PROJECTS " AS p, json_each(parts)"
                              " WHERE p.name = ?1";
    struct db *db = edit->session->db;
    sqlite3_stmt *select = DB_BOUND(db, sql, error, edit->name);
    struct buffer text = {0};
    struct script script = {0};
    bool ok = true;

    while (db_next(db, select, &ok, error)) {
        const char *kind = db_column_string(select, 0), *name = db_column_string(select, 1);
        if (!text_in(text_of(kind), kinds) || !part_exists(edit->session->catalog, text_of(kind), text_of(name)))
            continue;
        buffer_printf(&text, "%s %s ", verb, kind);
        buffer_append_name(&text, name);
        buffer_append_byte(&text, ';');
    }
    ok = ok && (!text.failed || error_no_memory(error)) &&
         (text.size == 0 || script_parse(&script, buffer_text(&text), error));
    struct execution execution = *edit->execution;
    execution.script = &script;
    for (size_t i = 0; ok && i < script.statement_count; i++)
        ok = script_write_definition(edit->session, &execution, &script.statements[i], error);
    if (!ok)
        error->position = 0;
    script_free(&script);
    buffer_free(&text);
    return ok;
}

static bool change_state(const struct edit *edit, struct error *error)
{
    static const char sql[] =
        "UPDATE main." PROJECTS " SET state = ?2 WHERE name = ?1 AND NOT (state = 'stopped' AND ?2 = 'paused')";
    bool resumes = token_is(edit->head.span.first, "RESUME"), pauses = token_is(edit->head.span.first, "PAUSE");
    const char *state = resumes ? "running" : pauses ? "paused" : "stopped";

    return switch_parts(edit, resumes ? "RESUME" : "PAUSE", pauses ? "flow sink" : "flow sink source", error) &&
           DB_RUN(edit->session->db, sql, error, edit->name, value_text(text_of(state)));
}

static bool read_head(struct edit *edit, struct span span, struct error *error)
{
    struct definition_head *head = &edit->head;
    const char *text = edit->execution->script->text.bytes;

    *head = (struct definition_head){.text = text, .span = span, .verb = DEFINITION_PAUSE};
    if (!(token_is(span.first, "STOP") ? definition_name_read(head, span.first + 2, "project", &edit->arena, error)
                                       : definition_head_read(head, text, span, "project", &edit->arena, error)))
        return false;
    edit->name = value_text(text_of(head->name));
    return head->verb == DEFINITION_CREATE || head->name_token + 1 == span.end ||
           definition_expect(head, head->name_token + 1, "the end", error);
}

static bool apply(struct edit *edit, struct error *error)
{
    static const char drop[] = "DELETE FROM main." PROJECTS " WHERE name = ?1";
    const struct definition_head *head = &edit->head;
    struct db *db = edit->session->db;

    if (!db_query_integer(db, &edit->version, error, "SELECT version FROM main." PROJECTS " WHERE name = %Q",
                          head->name))
        return false;
    if (head->verb == DEFINITION_CREATE)
        return create(edit, error);
    if (edit->version == 0)
        return head->conditional || definition_refuse_name(head, "project", NULL, error);
    return head->verb == DEFINITION_DROP ? DB_RUN(db, drop, error, edit->name) : change_state(edit, error);
}

bool project_run_statement(struct session *session, const struct execution *execution, struct span statement,
                           struct error *error)
{
    struct edit edit = {.session = session, .execution = execution};
    bool ok = read_head(&edit, statement, error) && apply(&edit, error);

    arena_free(&edit.arena);
    return ok;
}
