#include "server/catalog/project.h"
#include "store/sql/script.h"

#define MAX_CLASHES_NAMED 6

struct import {
    const struct catalog *catalog;
    struct script script;
    bool replaces;
    struct buffer *sql, *name;
    size_t copied; /* how much of the text has its counterpart in `sql` */
    struct buffer clashes;
    size_t clash_count;
    bool clashes_for_good; /* replacing would not help */
    struct error *error;
};

/* One statement of the text. */
struct definition {
    struct span span;
    const struct token *noun, *name;
    const char *kind; /* as messages give it */
};

static bool refuse(const struct import *import, const struct token *token, const char *message)
{
    error_set(import->error, ERROR_INVALID, "%s", message);
    error_hint(import->error, "a project's text holds one CREATE PROJECT, and CREATE statements for streams, tables, "
                              "views, indexes, flows, sources, source types, sinks and models");
    return script_blame(&import->script, token, import->error);
}

static bool read_definition(const struct import *import, struct span span, struct definition *definition)
{
    static const char *const kinds[] = {"stream", "table", "view",  "index",  "flow",
                                        "source", "sink",  "model", "project"};
    const struct token *noun = definition_noun(span);
    const struct token *word = noun + (token_is(noun, "UNIQUE") && token_is(noun + 1, "INDEX"));

    *definition = (struct definition){span, noun, word + 1, NULL};
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        definition->kind = token_is(word, kinds[i]) ? kinds[i] : definition->kind;
    if (!token_is(span.first, "CREATE") || definition->kind == NULL)
        return refuse(import, span.first, "this is not a definition, so it is not imported");
    if (token_is(word, "SOURCE") && token_is(word + 1, "TYPE") && !token_is(word + 2, "FROM"))
        *definition = (struct definition){span, noun, word + 2, "source type"};
    if (token_is(definition->name, "IF") && token_is(definition->name + 1, "NOT"))
        definition->name += 3;
    if (definition->name >= span.end || token_is(definition->name + 1, "."))
        return refuse(import, word, "expected a name, without a schema");
    return !token_is(word, "TABLE") || token_is(definition->name + 1, "(") ||
           refuse(import, definition->name + 1, "a table is imported by its columns, and not filled by a query");
}

static bool same_tokens(struct span a, struct span b, struct arena *arena)
{
    for (; a.first < a.end && b.first < b.end; a.first++, b.first++) {
        bool names = token_is_name(a.first) && token_is_name(b.first);
        if (!(names ? token_spells(a.first, token_unquote(b.first, arena)) : text_equal(a.first->text, b.first->text)))
            return false;
    }
    return span_empty(a) && span_empty(b);
}

/* A stream is the same if its columns are, whatever it keeps. */
static bool says_the_same(struct import *import, const struct definition *given, struct text known)
{
    struct arena arena = {0};
    struct definition other;
    struct span all;
    bool same = tokens_scan(known, &arena, &all, import->error) != NULL && read_definition(import, all, &other) &&
                strcmp(other.kind, given->kind) == 0;

    if (same && token_is(given->noun, "STREAM") && token_is(given->name + 1, "("))
        same = same_tokens(token_inside(given->name + 1), token_inside(other.name + 1), &arena);
    else if (same)
        same = same_tokens((struct span){given->name + 1, given->span.end}, (struct span){other.name + 1, all.end},
                           &arena);
    import->sql->failed = import->sql->failed || arena.failed;
    *import->error = (struct error){0};
    arena_free(&arena);
    return same;
}

/* Appends what the server has under that name, if anything, and returns whether that could be replaced. */
static bool append_known(const struct import *import, const struct definition *given, struct text name,
                         struct buffer *known)
{
    const struct catalog *catalog = import->catalog;
    const struct table *table = token_in(given->noun, "STREAM TABLE VIEW") ? catalog_find(catalog, name) : NULL;
    const struct flow_definition *flow = token_is(given->noun, "FLOW") ? catalog_find_flow(catalog, name) : NULL;

    if (table != NULL)
        project_append_table(known, table);
    if (flow != NULL)
        buffer_append_string(known, flow->text);
    for (enum connector_kind kind = CONNECTOR_SOURCE; kind <= CONNECTOR_MODEL; kind++) {
        const struct connector_definition *connector = catalog_find_connector(catalog, kind, name);
        if (connector != NULL && strcmp(given->kind, connector_kind_name(kind)) == 0)
            buffer_append_string(known, connector->text);
    }
    return table == NULL || (table->kind == TABLE_STREAM && token_is(given->noun, "STREAM"));
}

/* Copies the text up to `end`, or with `skips` just its line ends. */
static void copy_until(struct import *import, const char *end, bool skips)
{
    for (const char *text = import->script.text.bytes; text + import->copied < end; import->copied++) {
        if (!skips || text[import->copied] == '\n')
            buffer_append_byte(import->sql, text[import->copied]);
    }
}

static void note_clash(struct import *import, const struct definition *given, struct text name)
{
    if (import->clash_count++ < MAX_CLASHES_NAMED)
        buffer_printf(&import->clashes, "%s%s \"%.*s\"", import->clash_count > 1 ? ", " : "", given->kind,
                      (int)MIN(name.size, 40), name.bytes);
}

/* The statement's opening is written anew, so the text itself cannot ask to replace anything. */
static void add(struct import *import, const struct definition *given)
{
    struct text name = token_unquote(given->name, &import->script.arena);
    struct buffer known = {0};
    bool replaceable = append_known(import, given, name, &known);
    bool is_project = token_is(given->noun, "PROJECT");
    bool same = known.size > 0 && says_the_same(import, given, buffer_text(&known));
    bool replaces = import->replaces && (is_project || (known.size > 0 && replaceable));

    copy_until(import, given->span.first->text.bytes, false);
    if (same) {
        copy_until(import, span_text(given->span).bytes + span_text(given->span).size, true);
    } else {
        bool is_index = token_in(given->noun, "INDEX UNIQUE");
        buffer_printf(import->sql, "CREATE %s%s%s %s", replaces ? "OR REPLACE " : "",
                      token_is(given->noun, "UNIQUE") ? "UNIQUE " : "", given->kind, is_index ? "IF NOT EXISTS " : "");
        copy_until(import, given->name->text.bytes, true);
    }
    if (known.size > 0 && !same && !replaces) {
        note_clash(import, given, name);
        import->clashes_for_good = import->clashes_for_good || !replaceable;
    }
    if (is_project)
        buffer_append(import->name, name.bytes, name.size);
    import->sql->failed = import->sql->failed || known.failed;
    buffer_free(&known);
}

static bool check_clashes(const struct import *import)
{
    struct text clashes = buffer_text(&import->clashes);

    if (import->clash_count == 0)
        return true;
    error_set(import->error, ERROR_CONFLICT, "the server has other definitions under these names: %.*s%s",
              (int)clashes.size, clashes.bytes, import->clash_count > MAX_CLASHES_NAMED ? " and more" : "");
    return error_hint(import->error, "nothing was imported. Rename them in the text, or %s",
                      import->clashes_for_good ? "drop them first: an import never replaces a table or a view"
                                               : "have the import replace them");
}

static bool add_all(struct import *import)
{
    const struct script *script = &import->script;
    size_t project_count = 0;

    for (size_t i = 0; i < script->statement_count; i++) {
        struct definition definition;
        if (!read_definition(import, script->statements[i].span, &definition))
            return false;
        if (token_is(definition.noun, "PROJECT") && project_count++ > 0)
            return refuse(import, definition.noun, "this is a second project");
        add(import, &definition);
    }
    copy_until(import, script->text.bytes + script->text.size, false);
    if (import->sql->failed || import->name->failed || import->clashes.failed || script->arena.failed)
        return error_no_memory(import->error);
    return (project_count > 0 || refuse(import, script->statements[0].span.first, "the text has no CREATE PROJECT")) &&
           check_clashes(import);
}

bool project_import(const struct catalog *catalog, struct text text, bool replaces, struct buffer *sql,
                    struct buffer *name, struct error *error)
{
    struct import import = {.catalog = catalog, .replaces = replaces, .sql = sql, .name = name, .error = error};
    bool ok = script_parse(&import.script, text, error) && add_all(&import);

    if (!ok)
        project_locate(text, error);
    script_free(&import.script);
    buffer_free(&import.clashes);
    return ok;
}

void project_locate(struct text text, struct error *error)
{
    size_t line = 1;

    for (size_t i = 0; i + 1 < error->position && i < text.size; i++)
        line += text.bytes[i] == '\n';
    if (error->position != 0)
        error_fill_context(error, "line %zu", line);
    error->position = 0;
}
