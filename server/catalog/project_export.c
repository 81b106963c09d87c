#include "protocol/formats/json_reader.h"
#include "server/catalog/project.h"
#include "store/project_text.h"
#include "store/stream_definition.h"

#include <stdlib.h>

#define FROM_ENDS "SELECT WHERE GROUP HAVING WINDOW ORDER LIMIT VALUES |"

/* What a project needs: each of its tables, flows and connectors once, in the order that they were found. */
struct needs {
    const struct catalog *catalog;
    struct hash_table seen;
    struct need {
        enum stage { STAGE_TABLE, STAGE_VIEW, STAGE_TYPE, STAGE_MODEL, STAGE_FLOW, STAGE_SINK, STAGE_SOURCE } stage;
        const void *definition;
    } * items;
    size_t count, capacity;
    bool failed;
};

static bool is_same(const void *item, const void *wanted)
{
    return item == wanted;
}

static void need(struct needs *needs, enum stage stage, const char *name, const void *definition)
{
    uint64_t hash = table_hash_name(text_of(name));

    if (hash_find(&needs->seen, hash, is_same, definition) != NULL)
        return;
    if (ARRAY_RESERVE(needs->items, needs->capacity, needs->count + 1) &&
        hash_add(&needs->seen, hash, (void *)definition))
        needs->items[needs->count++] = (struct need){stage, definition};
    else
        needs->failed = true;
}

static void need_table(struct needs *needs, struct text name)
{
    const struct table *table = catalog_find_target(needs->catalog, name);

    if (table != NULL && table->version != NULL)
        table = catalog_find(needs->catalog, text_of(table->version->stream));
    if (table != NULL && table->kind != TABLE_OPAQUE && !text_starts_with(text_of(table->name), RESERVED_PREFIX))
        need(needs, table->kind == TABLE_VIEW ? STAGE_VIEW : STAGE_TABLE, table->name, table);
}

static void need_connector(struct needs *needs, enum connector_kind kind, struct text name)
{
    static const enum stage stages[] = {STAGE_SOURCE, STAGE_TYPE, STAGE_SINK, STAGE_MODEL};
    const struct connector_definition *connector = catalog_find_connector(needs->catalog, kind, name);

    if (connector != NULL)
        need(needs, stages[kind], connector->spec.name, connector);
}

static void need_part(struct needs *needs, struct text kind, struct text name)
{
    const struct flow_definition *flow = text_is(kind, "flow") ? catalog_find_flow(needs->catalog, name) : NULL;

    if (flow != NULL)
        need(needs, STAGE_FLOW, flow->name, flow);
    if (text_in(kind, "stream table"))
        need_table(needs, name);
    for (enum connector_kind each = CONNECTOR_SOURCE; each <= CONNECTOR_MODEL; each++) {
        if (text_is(kind, connector_kind_name(each)))
            need_connector(needs, each, name);
    }
}

/* The tables that SQL or a flow's text names where only a table can stand. */
static void need_mentioned(struct needs *needs, struct text sql)
{
    bool in_from[MAX_PARENTHESIS_DEPTH + 1] = {false};
    size_t depth = 0;
    struct arena arena = {0};
    struct span all = {0};
    struct error error;

    if (tokens_scan(sql, &arena, &all, &error) == NULL)
        all.end = all.first;
    for (const struct token *token = all.first; token < all.end; token++) {
        if (token_is(token, "("))
            in_from[++depth] = token_in(token - 1, "FROM JOIN");
        depth -= token_is(token, ")");
        in_from[depth] = token_in(token, "FROM JOIN") || (in_from[depth] && !token_in(token, FROM_ENDS));
        bool placed =
            token_in(token - 1, "FROM JOIN IN REFERENCES") || (in_from[depth] && token_in(token - 1, ", ( ."));
        if (placed && token_is_name(token))
            need_table(needs, token_unquote(token, &arena));
    }
    needs->failed = needs->failed || arena.failed;
    arena_free(&arena);
}

static void follow_flow(struct needs *needs, const struct flow_definition *flow)
{
    for (uint32_t i = 0; i < flow->input_count; i++)
        need_table(needs, text_of(flow->inputs[i]));
    need_mentioned(needs, text_of(flow->text));
    for (uint32_t i = 0; i < flow->target_count; i++)
        need_table(needs, text_of(flow->targets[i]));
    for (uint32_t i = 0; i < flow->model_count; i++)
        need_connector(needs, CONNECTOR_MODEL, text_of(flow->models[i]));
}

static void follow_connector(struct needs *needs, const struct connector_spec *spec)
{
    if (spec->source_type != NULL)
        need_connector(needs, CONNECTOR_SOURCE_TYPE, text_of(spec->source_type));
    if (spec->into != NULL || spec->stream != NULL)
        need_table(needs, text_of(spec->into ? spec->into : spec->stream));
    if (spec->query != NULL)
        need_mentioned(needs, text_of(spec->query));
}

/* The list grows as it is followed. */
static void follow(struct needs *needs)
{
    for (size_t i = 0; i < needs->count; i++) {
        const void *definition = needs->items[i].definition;
        if (needs->items[i].stage <= STAGE_VIEW)
            need_mentioned(needs, text_of(((const struct table *)definition)->sql));
        else if (needs->items[i].stage == STAGE_FLOW)
            follow_flow(needs, definition);
        else
            follow_connector(needs, &((const struct connector_definition *)definition)->spec);
    }
}

static void append_definitions(struct buffer *out, const struct needs *needs)
{
    for (enum stage stage = STAGE_TABLE; stage <= STAGE_SOURCE; stage++) {
        for (size_t i = 0; i < needs->count; i++) {
            const void *definition = needs->items[i].definition;
            if (needs->items[i].stage != stage)
                continue;
            if (stage <= STAGE_VIEW)
                project_append_schema(out, needs->catalog, definition);
            else
                buffer_printf(out, "%s;\n",
                              stage == STAGE_FLOW ? ((const struct flow_definition *)definition)->text
                                                  : ((const struct connector_definition *)definition)->text);
            buffer_append_byte(out, '\n');
        }
    }
}

static void need_listed(struct needs *needs, const struct json_reader *reader)
{
    const struct json_item *parts = json_member(reader, reader->items, "parts");
    const struct json_item *widgets = json_member(reader, reader->items, "widgets");

    JSON_EACH_PART(part, reader, parts)
        need_part(needs, json_member(reader, part, "kind")->text, json_member(reader, part, "name")->text);
    JSON_EACH_PART(widget, reader, widgets)
        need_mentioned(needs, json_member(reader, widget, "sql")->text);
}

bool project_export(const struct catalog *catalog, struct text name, struct text json, struct buffer *out,
                    struct error *error)
{
    struct json_reader reader = {.listed_depth = 3, .max_items = MAX_PROJECT_JSON_ITEMS};
    struct needs needs = {.catalog = catalog};
    struct buffer project = {0};
    bool ok = project_form_read(name, json, &project, error) && json_read(&reader, json, error) == JSON_OK;

    if (ok) {
        need_listed(&needs, &reader);
        follow(&needs);
        buffer_append_string(
            out, "-- A project of Weir, without its rows. Before you import it, put each secret in the place "
                 "of its " SECRET_MASK ".\n\n");
        append_definitions(out, &needs);
        buffer_append(out, project.bytes, project.size);
        buffer_append_string(out, ";\n");
    }
    ok = ok && ((!needs.failed && !project.failed && !out->failed) || error_no_memory(error));
    buffer_free(&project);
    json_reader_free(&reader);
    hash_free(&needs.seen);
    free(needs.items);
    return ok;
}
