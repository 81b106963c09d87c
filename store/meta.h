/* The option `meta` of a definition: a JSON-LD object, whose member "fields" says what each field holds. Any thread.
 *
 *   {"@type": "sosa:Sensor", "fields": {"depth": {"unit": "unit:M", "meaning": "quantitykind:Depth"}}}
 *
 * "fields" may also be an array of such objects, each with its "name". */
#pragma once

#include "protocol/formats/json_reader.h"

/* The prefixes that every `meta` may use without defining them. The list ends with a NULL name. */
struct meta_prefix {
    const char *name, *iri;
};
extern const struct meta_prefix meta_prefixes[];

/* The members of a field's object that Weir reads, in each of their spellings. */
#define META_UNIT_KEYS "unit hasUnit qudt:unit qudt:hasUnit unitCode unitText"
#define META_MEANING_KEYS "meaning sosa:observedProperty qudt:hasQuantityKind"

bool meta_check(struct text meta, struct error *error);

/* Fills a zeroed reader, which is to be freed either way. Returns the object, or NULL if `meta` is NULL or memory has
 * run out; the reader's arena then says which. */
const struct json_item *meta_read(struct json_reader *reader, const char *meta);
/* The object that describes the field, or NULL. */
const struct json_item *meta_field(const struct json_reader *reader, const char *field);
/* A unit or meaning of that object, in `arena`, with a prefix of the meta's own context written out; or NULL. */
const char *meta_term(const struct json_reader *reader, const struct json_item *field, const char *keys,
                      struct arena *arena);

/* The field's unit, in `arena`. NULL if `meta` is NULL or gives none, or when memory runs out, which `arena` shows. */
const char *meta_field_unit(const char *meta, const char *field, struct arena *arena);
/* Whether two units, or two meanings, are the same, however their IRIs are shortened. */
bool meta_terms_equal(const char *a, const char *b);
