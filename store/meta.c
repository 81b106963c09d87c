#include "store/meta.h"

#include "base/buffer.h"

#define MAX_META_ITEMS 100000
#define META_DEPTH 4 /* of the "@id" of a field's unit */

const struct meta_prefix meta_prefixes[] = {
    {"dcat", "http://www.w3.org/ns/dcat#"},    {"dct", "http://purl.org/dc/terms/"},
    {"owl", "http://www.w3.org/2002/07/owl#"}, {"quantitykind", "http://qudt.org/vocab/quantitykind/"},
    {"qudt", "http://qudt.org/schema/qudt/"},  {"schema", "http://schema.org/"},
    {"sosa", "http://www.w3.org/ns/sosa/"},    {"ssn", "http://www.w3.org/ns/ssn/"},
    {"unit", "http://qudt.org/vocab/unit/"},   {NULL, NULL},
};

/* The string of "NAME" or {"@id": "NAME"}, or NULL. */
static const struct json_item *name_in(const struct json_reader *reader, const struct json_item *term)
{
    if (term != NULL && term->kind == JSON_OBJECT)
        term = json_member(reader, term, "@id");
    return term != NULL && term->kind == JSON_STRING ? term : NULL;
}

static const struct json_item *field_name(const struct json_reader *reader, const struct json_item *field)
{
    return name_in(reader, json_member(reader, field, "name"));
}

static bool check_field(const struct json_reader *reader, const struct json_item *field, struct error *error)
{
    if (field->kind != JSON_OBJECT) {
        error_set(error, ERROR_INVALID, "it must be an object");
        return error_hint(error, "for example {\"fields\": {\"depth\": {\"unit\": \"unit:M\"}}}");
    }
    JSON_EACH_PART(member, reader, field) {
        if (text_in(member->key, META_UNIT_KEYS " " META_MEANING_KEYS) && name_in(reader, member) == NULL)
            return error_set(error, ERROR_INVALID, "\"%.*s\" must be a string, or an object with an \"@id\"",
                             TEXT_SHOWN(member->key));
    }
    return true;
}

static bool check_fields(const struct json_reader *reader, const struct json_item *fields, struct error *error)
{
    if (fields->kind != JSON_OBJECT && fields->kind != JSON_ARRAY)
        return error_set(error, ERROR_INVALID, "\"fields\" must be an object with a member for each field");
    JSON_EACH_PART(field, reader, fields) {
        const struct json_item *name = field_name(reader, field);
        if (fields->kind == JSON_ARRAY && name == NULL)
            return error_set(error, ERROR_INVALID, "each element of \"fields\" must be an object with a \"name\"");
        if (!check_field(reader, field, error))
            return error_context(error, "field \"%.*s\"",
                                 TEXT_SHOWN(fields->kind == JSON_ARRAY ? name->text : field->key));
    }
    return true;
}

static bool read_object(struct json_reader *reader, struct text meta, struct error *error)
{
    reader->listed_depth = META_DEPTH;
    reader->max_items = MAX_META_ITEMS;
    if (json_read(reader, meta, error) != JSON_OK)
        return false;
    if (reader->overflowed)
        return error_set(error, ERROR_LIMIT, "it may have %d parts at most", MAX_META_ITEMS);
    return reader->items->kind == JSON_OBJECT || error_set(error, ERROR_INVALID, "it must be a JSON object");
}

bool meta_check(struct text meta, struct error *error)
{
    struct json_reader reader = {0};
    bool ok = read_object(&reader, meta, error);
    const struct json_item *fields = ok ? json_member(&reader, reader.items, "fields") : NULL;

    ok = ok && (fields == NULL || check_fields(&reader, fields, error));
    json_reader_free(&reader);
    return ok;
}

const struct json_item *meta_read(struct json_reader *reader, const char *meta)
{
    struct error ignored;

    if (meta != NULL && read_object(reader, text_of(meta), &ignored))
        return reader->items;
    reader->item_count = 0;
    reader->arena.failed = meta != NULL;
    return NULL;
}

const struct json_item *meta_field(const struct json_reader *reader, const char *field)
{
    const struct json_item *fields = reader->item_count > 0 ? json_member(reader, reader->items, "fields") : NULL;

    if (fields == NULL)
        return NULL;
    JSON_EACH_PART(item, reader, fields) {
        const struct json_item *name = fields->kind == JSON_ARRAY ? field_name(reader, item) : NULL;
        if (text_is(name ? name->text : item->key, field))
            return item;
    }
    return NULL;
}

/* `context` is an object, or an array that holds some. The last definition counts. */
static const struct json_item *find_prefix(const struct json_reader *reader, const struct json_item *context,
                                           struct text prefix)
{
    const struct json_item *found = NULL;
    uint32_t depth = context->depth + (context->kind == JSON_ARRAY ? 2 : 1);

    for (const struct json_item *item = context + 1, *end = json_item_after(reader, context); item < end; item++) {
        if (item->depth == depth && text_equal(item->key, prefix))
            found = name_in(reader, item);
    }
    return found;
}

static const char *standard_iri(struct text prefix)
{
    const struct meta_prefix *known = meta_prefixes;

    while (known->name != NULL && !text_equal(prefix, text_of(known->name)))
        known++;
    return known->iri;
}

static struct text prefix_of(struct text term)
{
    const char *colon = memchr(term.bytes, ':', term.size);

    return (struct text){term.bytes, colon ? (size_t)(colon - term.bytes) : 0};
}

const char *meta_term(const struct json_reader *reader, const struct json_item *field, const char *keys,
                      struct arena *arena)
{
    const struct json_item *term = name_in(reader, json_member(reader, field, keys));

    if (term == NULL)
        return NULL;
    struct text prefix = prefix_of(term->text);
    const struct json_item *context = json_member(reader, reader->items, "@context");
    const struct json_item *own = context && prefix.size > 0 ? find_prefix(reader, context, prefix) : NULL;
    const char *standard = standard_iri(prefix);
    if (own == NULL || (standard != NULL && text_is(own->text, standard)))
        return arena_copy(arena, term->text);
    struct buffer iri = {0};
    buffer_append(&iri, own->text.bytes, own->text.size);
    buffer_append(&iri, term->text.bytes + prefix.size + 1, term->text.size - prefix.size - 1);
    const char *kept = arena_copy(arena, buffer_text(&iri));
    arena->failed = arena->failed || iri.failed;
    buffer_free(&iri);
    return kept;
}

const char *meta_field_unit(const char *meta, const char *field, struct arena *arena)
{
    struct json_reader reader = {0};

    meta_read(&reader, meta);
    const char *unit = meta_term(&reader, meta_field(&reader, field), META_UNIT_KEYS, arena);
    arena->failed = arena->failed || reader.arena.failed;
    json_reader_free(&reader);
    return unit;
}

/* People copy these IRIs from a browser, which shows them with https. */
static const char *without_scheme(const char *iri)
{
    struct text scheme = prefix_of(text_of(iri));

    return text_in(scheme, "http https") ? iri + scheme.size + 1 : iri;
}

/* The standard vocabulary that the term is in, or NULL; and the rest of the term. */
static const char *split_term(const char *term, const char **rest)
{
    struct text prefix = prefix_of(text_of(term));
    const char *iri = standard_iri(prefix);

    *rest = iri ? term + prefix.size + 1 : without_scheme(term);
    for (const struct meta_prefix *known = meta_prefixes; iri == NULL && known->name != NULL; known++) {
        const char *start = without_scheme(known->iri);
        if (strncmp(*rest, start, strlen(start)) == 0) {
            iri = known->iri;
            *rest += strlen(start);
        }
    }
    return iri;
}

bool meta_terms_equal(const char *a, const char *b)
{
    const char *a_rest = NULL, *b_rest = NULL;

    return split_term(a, &a_rest) == split_term(b, &b_rest) && strcmp(a_rest, b_rest) == 0;
}
