#include "server/connect/statements.h"

#include "server/connect/custody.h"
#include "server/connect/retry.h"
#include "server/connect/transport.h"
#include "store/connector_users.h"
#include "store/flow_session.h"
#include "store/meta.h"
#include "store/source_type.h"
#include "store/sql/url.h"
#include "store/trial.h"

/* One statement at work. */
struct edit {
    const struct site *site;
    struct session *session;
    struct catalog *catalog; /* as the statement found it */
    struct arena arena;
    struct connector_statement statement;
    struct result *result;
    bool restricted; /* see custody.h */
};

const struct connector_role *connector_role_of(enum connector_kind kind)
{
    static const struct connector_role *const roles[CONNECTOR_MODEL + 1] = {
        [CONNECTOR_SOURCE] = &source_role,
        [CONNECTOR_SINK] = &sink_role,
        [CONNECTOR_MODEL] = &model_role,
    };

    return roles[kind];
}

static const char *find_similar(const struct catalog *catalog, enum connector_kind kind, const char *name)
{
    struct suggestion suggestion = {.wanted = text_of(name)};

    for (size_t i = 0; i < catalog->connector_count; i++) {
        if (catalog->connectors[i]->spec.kind == kind)
            suggestion_offer(&suggestion, catalog->connectors[i]->spec.name);
    }
    return suggestion.best;
}

static bool check_call(const struct edit *edit, const struct connector_spec *source, struct error *error)
{
    const struct connector_definition *type =
        catalog_find_connector(edit->catalog, CONNECTOR_SOURCE_TYPE, text_of(source->source_type));
    struct definition_head call = edit->statement.head;

    call.name = source->source_type;
    call.name_token += 2;
    if (type == NULL)
        return definition_refuse_name(&call, "source type",
                                      find_similar(edit->catalog, CONNECTOR_SOURCE_TYPE, call.name), error);
    return source_type_check_arguments(&type->spec, source, error) || definition_blame(&call, call.name_token, error);
}

/* Most of a source type can be judged only once a source has filled it in. */
static bool check_type(struct edit *edit, const struct connector_spec *type, struct error *error)
{
    for (uint32_t i = 0; i < type->address_count; i++) {
        struct address address;
        struct connector_spec bare = {0};
        struct text scheme = {type->addresses[i], strcspn(type->addresses[i], ":{")};
        if (scheme.bytes[scheme.size] == '{')
            continue;
        scheme.size += scheme.bytes[scheme.size] == ':';
        if ((bare.addresses[0] = arena_copy(&edit->arena, scheme)) == NULL)
            return error_no_memory(error);
        if (!address_parse(&bare, 0, &edit->arena, &address, error) || transport_find(address.scheme, error) == NULL)
            return false;
    }
    return source_type_check(type, error);
}

static bool check_common(const struct connector_spec *spec, struct error *error)
{
    const char *meta = connector_option(spec, "meta");

    if (meta != NULL && !meta_check(text_of(meta), error)) {
        error->code = error->code == ERROR_SYNTAX ? ERROR_INVALID : error->code;
        return error_context(error, "option meta");
    }
    return spec->into == NULL || table_check_name(text_of(spec->into), error);
}

/* Points an error that says "option NAME" at that option, if the statement has it. */
static void locate_option(const struct connector_spec *spec, struct error *error)
{
    const char *named = strstr(error->message, "option ");
    struct text name = {named ? named + strlen("option ") : "", 0};

    name.size = strcspn(name.bytes, ": ");
    error->position = 0; /* one in a sink's query is not a place in the request */
    for (size_t i = 0; i < spec->option_count; i++) {
        if (text_is(name, spec->options[i].name))
            error->position = spec->options[i].position;
    }
}

/* Has the role judge what was just saved. */
static bool define(const struct edit *edit, const struct connector_spec *spec, const struct connector_definition *old,
                   struct error *error)
{
    const struct connector_role *role = connector_role_of(spec->kind);
    struct connector_definition *saved = connector_definition_retain(
        catalog_find_connector(flow_session_catalog(edit->session), spec->kind, text_of(spec->name)));
    bool ok = check_common(&saved->spec, error) &&
              (role == NULL || role->define(edit->site, edit->session, saved, old, error));

    if (!ok) {
        locate_option(spec, error);
        secrets_scrub(&saved->secrets, error);
    }
    connector_definition_release(saved);
    return ok;
}

static struct text host_of(const char *address)
{
    struct text host = url_split(address).server;
    const char *colon = host.size > 0 ? memrchr(host.bytes, ':', host.size) : NULL;

    if (colon != NULL && host.bytes[host.size - 1] != ']')
        host.size = (size_t)(colon - host.bytes);
    return host;
}

/* Whoever replaces a type may not know its sources' secrets, and must not have them sent to a new host. */
static bool keeps_secrets_home(const struct edit *edit, const struct connector_definition *source, struct error *error)
{
    const struct connector_definition *saved =
        catalog_find_connector(flow_session_catalog(edit->session), CONNECTOR_SOURCE, text_of(source->spec.name));
    bool has_secrets = source->secret_arguments != 0;

    for (size_t i = 0; i < source->written.option_count; i++)
        has_secrets |= secret_is_held(&source->written.options[i]);
    for (uint32_t i = 0; has_secrets && i < saved->spec.address_count; i++) {
        bool known = false;
        for (uint32_t j = 0; j < source->spec.address_count; j++)
            known |= text_equal_nocase(host_of(saved->spec.addresses[i]), host_of(source->spec.addresses[j]));
        if (!known)
            return error_set(error, ERROR_INVALID, "its secrets would go to another host");
    }
    return true;
}

static bool redefine_source(const struct edit *edit, const struct connector_definition *source, struct error *error)
{
    const struct connector_spec *type = &edit->statement.spec;

    if (source_type_check_arguments(type, &source->written, error) &&
        ((source->secret_arguments & ~source_type_secret_parameters(type)) == 0 ||
         error_set(error, ERROR_INVALID, "one of its secret arguments would be shown")) &&
        define(edit, &source->spec, source, error) && keeps_secrets_home(edit, source, error))
        return true;
    if (error->code == ERROR_UNAVAILABLE)
        return false;
    error->code = ERROR_CONFLICT;
    error->position = 0;
    error_context(error, "that would break the source \"%s\"", source->spec.name);
    return error->hint[0] == '\0' &&
           error_hint(error, "drop the source first, and create it again in the same request");
}

static bool redefine_sources(const struct edit *edit, const struct connector_definition *type, struct error *error)
{
    bool ok = true;

    for (size_t i = 0; ok && type != NULL && i < edit->catalog->connector_count; i++) {
        const struct connector_definition *source = edit->catalog->connectors[i];
        ok = !connector_has_type(source, type) ||
             ((!edit->restricted || custody_check_retyped(flow_session_catalog(edit->session), source, type, error)) &&
              redefine_source(edit, source, error));
    }
    return ok;
}

/* A secret that its sender does not know must not be sent anywhere new. */
static bool check_same_servers(const struct connector_spec *spec, const struct connector_spec *old, struct error *error)
{
    if (custody_has_same_servers(spec, old))
        return true;
    error_set(error, ERROR_INVALID, SECRET_MASK " keeps a stored secret only for the same host");
    return error_hint(error, "write the secret itself");
}

static bool create(struct edit *edit, const struct connector_definition *old, struct error *error)
{
    const struct definition_head *head = &edit->statement.head;
    struct connector_spec *spec = &edit->statement.spec;
    bool restored = false;

    if (old != NULL && !head->replaces) {
        error_set(error, ERROR_CONFLICT, "%s \"%s\" already exists", connector_kind_name(spec->kind), old->spec.name);
        error_hint(error, "CREATE OR REPLACE changes it");
        return definition_blame(head, head->name_token, error);
    }
    if (!secret_restore(spec, old ? &old->written : NULL, &edit->arena, &restored, error) ||
        (spec->source_type != NULL && !check_call(edit, spec, error)) ||
        (spec->kind == CONNECTOR_SOURCE_TYPE && !check_type(edit, spec, error)) ||
        !connector_session_save(edit->session, spec, old != NULL && old->paused, error))
        return false;
    const struct connector_definition *saved =
        catalog_find_connector(flow_session_catalog(edit->session), spec->kind, text_of(spec->name));
    if (restored && old != NULL && !check_same_servers(&saved->spec, &old->spec, error))
        return false;
    if (edit->restricted && !custody_check(edit->catalog, saved, old, error))
        return false;
    if (spec->kind == CONNECTOR_SOURCE_TYPE)
        return redefine_sources(edit, old, error);
    return (spec->kind == CONNECTOR_SINK || trial_await(edit->result, saved, error)) && define(edit, spec, old, error);
}

static bool fill_draft(struct connector_definition *draft, const struct catalog *catalog, bool restricted,
                       struct error *error)
{
    struct connector_spec *spec = &draft->written;
    const struct connector_definition *old = catalog_find_connector(catalog, spec->kind, text_of(spec->name));
    const struct connector_definition *type =
        spec->source_type ? catalog_find_connector(catalog, CONNECTOR_SOURCE_TYPE, text_of(spec->source_type)) : NULL;
    bool restored = false;

    return secret_restore(spec, old ? &old->written : NULL, &draft->arena, &restored, error) &&
           (type == NULL || source_type_check_arguments(&type->spec, spec, error)) &&
           connector_definition_complete(draft, catalog, error) &&
           (!restored || old == NULL || check_same_servers(&draft->spec, &old->spec, error)) &&
           (!restricted || custody_check(catalog, draft, old, error));
}

struct connector_definition *connector_draft(const struct catalog *catalog, struct text sql, bool restricted,
                                             struct error *error)
{
    struct connector_definition *draft = connector_definition_read(sql, error);

    if (draft == NULL || fill_draft(draft, catalog, restricted, error))
        return draft;
    connector_definition_release(draft);
    return NULL;
}

static bool pause_or_resume(const struct edit *edit, const struct connector_definition *definition, struct error *error)
{
    const struct definition_head *head = &edit->statement.head;
    bool pauses = head->verb == DEFINITION_PAUSE;

    if (definition->spec.kind == CONNECTOR_SOURCE_TYPE) {
        error_set(error, ERROR_INVALID, "a source type does not run, so it cannot be paused or resumed");
        return error_hint(error, "pause or resume its sources");
    }
    return pauses == definition->paused || connector_session_save(edit->session, &definition->written, pauses, error);
}

static bool apply(struct edit *edit, struct error *error)
{
    const struct definition_head *head = &edit->statement.head;
    enum connector_kind kind = edit->statement.spec.kind;
    const struct connector_definition *old = catalog_find_connector(edit->catalog, kind, text_of(head->name));

    if (edit->statement.retries)
        return retry_dead_letters(edit->session, edit->catalog, head, edit->result, error);
    if (head->verb == DEFINITION_CREATE)
        return (old != NULL && head->conditional) || create(edit, old, error);
    if (old == NULL)
        return head->conditional || definition_refuse_name(head, connector_kind_name(kind),
                                                           find_similar(edit->catalog, kind, head->name), error);
    if (head->verb == DEFINITION_DROP)
        return connector_check_droppable(edit->catalog, old, error) &&
               connector_session_drop(edit->session, old->id, error);
    return pause_or_resume(edit, old, error);
}

bool connector_run_statement(void *context, struct session *session, const struct script *script, struct span span,
                             struct result *result, struct error *error)
{
    struct edit edit = {context, session, catalog_retain(flow_session_catalog(session)), .result = result,
                        .restricted = script->restricted};
    bool ok =
        connector_statement_read(&edit.statement, script->text.bytes, span, &edit.arena, error) && apply(&edit, error);

    arena_free(&edit.arena);
    catalog_release(edit.catalog);
    return ok;
}
