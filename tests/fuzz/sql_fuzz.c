/* SQL text: its statements, the outline and expressions of a SELECT, and definitions. */
#include "store/meta.h"
#include "store/project_text.h"
#include "store/sql/connector.h"
#include "store/sql/expression.h"
#include "store/sql/script.h"
#include "store/sql/select.h"
#include "store/stream_definition.h"
#include "tests/fuzz/fuzz.h"

static void read_expression(struct span span, struct arena *arena)
{
    const struct expression *expression = expression_parse(span, arena);

    assert(expression == NULL || (expression->span.first == span.first && expression->span.end == span.end));
}

static void read_select(struct span span, struct arena *arena)
{
    struct select select;
    struct select_column column;
    struct select_source source;
    struct select_order order;

    select_parse(span, &select);
    while (select_next_column(&select.columns, &column))
        read_expression(column.expression, arena);
    while (select_next_source(&select.from, &source))
        assert(source.name == NULL || source.name >= span.first);
    if (!span_empty(select.where))
        read_expression(select.where, arena);
    while (select_next_order(&select.order_by, &order))
        read_expression(order.expression, arena);
}

/* A definition is stored as Weir writes it, so that text must be read as the same definition. */
static void read_connector(struct script *script, struct span span)
{
    struct connector_statement statement;
    struct connector_spec again;
    struct buffer first = {0}, second = {0};
    struct error error;

    if (!token_is(span.first, "CREATE") || !token_in(definition_noun(span), "SOURCE SINK MODEL") ||
        !connector_statement_read(&statement, script->text.bytes, span, &script->arena, &error))
        return;
    buffer_append_string(&first, "CREATE ");
    buffer_append_string(&second, "CREATE ");
    connector_spec_write(&statement.spec, &first);
    assert(connector_spec_read(&again, buffer_text(&first), &script->arena, &error));
    connector_spec_write(&again, &second);
    assert(text_equal(buffer_text(&first), buffer_text(&second)));
    buffer_free(&first);
    buffer_free(&second);
}

static void read_project(struct script *script, struct span span)
{
    struct definition_head head;
    struct project_spec spec = {0};
    struct error error;

    if (token_is(span.first, "CREATE") &&
        definition_head_read(&head, script->text.bytes, span, "project", &script->arena, &error))
        project_spec_read(&spec, &head, &script->arena, &error);
    project_spec_free(&spec);
}

static void read_statement(struct script *script, struct span span)
{
    struct stream_definition definition;
    struct error error;

    read_select(span, &script->arena);
    read_connector(script, span);
    read_project(script, span);
    for (const struct token *token = span.first; token < span.end; token++) {
        if (token->kind != TOKEN_STRING)
            continue;
        struct text text = token_unquote(token, &script->arena);
        if (meta_check(text, &error))
            meta_field_unit(arena_copy(&script->arena, text), "a", &script->arena);
        if (stream_definition_read(&definition, text, &script->arena, &error)) {
            const char *first = definition.json;
            assert(definition.meta == NULL || meta_check(text_of(definition.meta), &error));
            assert(stream_definition_read(&definition, text_of(first), &script->arena, &error));
            assert(strcmp(first, definition.json) == 0);
        }
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct script script = {0};
    struct error error = {0};

    if (script_parse(&script, (struct text){(const char *)data, size}, &error)) {
        for (size_t i = 0; i < script.statement_count; i++)
            read_statement(&script, script.statements[i].span);
    }
    assert(error.position <= size + 1);
    script_free(&script);
    return 0;
}
