/* The statements that make a stream, table or view again. */
#include "protocol/formats/json_reader.h"
#include "server/catalog/project.h"
#include "store/project_text.h"
#include "store/stream_definition.h"

#define MAX_STREAM_OPTIONS 100

/* Undoes what CREATE STREAM did to the types when it made the table. */
static void append_columns(struct buffer *out, const struct token *open)
{
    const char *separator = " (";

    for (struct span list = token_inside(open), item; span_next_item(&list, &item); separator = ", ") {
        const struct token *type = item.first + 1;
        bool is_column = !token_in(item.first, "CONSTRAINT PRIMARY UNIQUE CHECK FOREIGN");
        bool doubled = token_in(type, "TIMESTAMP JSON") && token_is(type + 1, "TEXT");
        bool untyped =
            type == item.end ||
            token_in(type, "CONSTRAINT PRIMARY NOT NULL UNIQUE CHECK DEFAULT COLLATE REFERENCES GENERATED AS");
        struct span rest = {doubled ? type + 2 : type, item.end};
        struct text head = span_text((struct span){item.first, type + doubled});

        buffer_printf(out, "%s%.*s%s", separator, (int)head.size, head.bytes, is_column && untyped ? " ANY" : "");
        if (!span_empty(rest))
            buffer_printf(out, " %.*s", (int)span_text(rest).size, span_text(rest).bytes);
    }
    buffer_append_byte(out, ')');
}

static void append_options(struct buffer *out, const struct table *stream)
{
    struct json_reader reader = {.listed_depth = 1, .max_items = MAX_STREAM_OPTIONS};
    struct error error;

    out->failed = json_read(&reader, text_of(stream->options_json), &error) != JSON_OK || out->failed;
    for (size_t i = 1; i < reader.item_count; i++) {
        buffer_printf(out, "%s%.*s = ", i > 1 ? ", " : "\n  WITH (", TEXT_SHOWN(reader.items[i].key));
        buffer_append_quoted(out, reader.items[i].text, '\'');
    }
    buffer_append_string(out, reader.item_count > 1 ? ")" : "");
    json_reader_free(&reader);
}

void project_append_table(struct buffer *out, const struct table *table)
{
    struct arena arena = {0};
    struct error error;
    struct span all;

    if (tokens_scan(text_of(table->sql), &arena, &all, &error) == NULL) {
        out->failed = true;
    } else if (table->kind != TABLE_STREAM) {
        buffer_append(out, span_text(all).bytes, span_text(all).size); /* a view's may end in a comment */
    } else {
        buffer_append_string(out, "CREATE STREAM ");
        project_append_name(out, text_of(table->name));
        append_columns(out, span_find(all, "("));
        append_options(out, table);
    }
    arena_free(&arena);
}

static void append_indexes(struct buffer *out, const struct table *table)
{
    struct arena arena = {0};
    struct error error;
    struct span rest = {0};

    out->failed = tokens_scan(text_of(table->index_sql), &arena, &rest, &error) == NULL || out->failed;
    while (!out->failed && !span_empty(rest)) {
        struct span index = {rest.first, span_find(rest, ";")};
        if (!text_starts_with(token_unquote(span_find(index, "ON") - 1, &arena), RESERVED_PREFIX))
            buffer_printf(out, "%.*s;\n", (int)span_text(index).size, span_text(index).bytes);
        rest.first = index.end + 1;
    }
    arena_free(&arena);
}

void project_append_schema(struct buffer *out, const struct catalog *catalog, const struct table *table)
{
    project_append_table(out, table);
    buffer_append_string(out, ";\n");
    for (size_t i = 0; i < catalog->version_count; i++) {
        const struct stream_definition *version = catalog->versions[i]->version;
        if (!text_is(text_of(table->name), version->stream))
            continue;
        buffer_append_string(out, "CREATE STREAM FROM ");
        buffer_append_quoted(out, text_of(version->json), '\'');
        buffer_append_string(out, ";\n");
    }
    append_indexes(out, table);
}
