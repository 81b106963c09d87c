/* Checks one JSON value and lists its outer parts. Numbers stay text, so none is rounded. */
#pragma once

#include "base/arena.h"
#include "base/error.h"

enum json_kind { JSON_NULL, JSON_BOOL, JSON_NUMBER, JSON_STRING, JSON_ARRAY, JSON_OBJECT };

struct json_item {
    enum json_kind kind;
    uint32_t depth;   /* 0 for the whole value */
    struct text key;  /* with its escapes undone; empty outside an object */
    struct text text; /* a string with its escapes undone, and any other value as it was written */
};

enum json_status {
    JSON_OK,
    JSON_BAD_TEXT, /* the syntax is right, so the value's end is known, but it is not Unicode */
    JSON_CUT,      /* the text ends inside the value */
    JSON_BROKEN,
    JSON_NO_MEMORY,
};

/* Starts zeroed but for the first two members. Once warm, it allocates nothing for a value of ordinary size. */
struct json_reader {
    uint32_t listed_depth; /* deeper items are checked and not listed */
    size_t max_items;      /* items past this many are not listed either, and set `overflowed` */

    /* Of the last read, as far as it got: the items in the order that they start. They borrow from the text read and
     * from `arena`, until the next read. */
    struct json_item *items;
    size_t item_count;
    bool overflowed;
    size_t size; /* the bytes read, up to the value's end or the fault */

    size_t item_capacity;
    struct arena arena; /* its `failed` says that memory ran out */
};

/* Both fill *error unless they return JSON_OK. */

/* Reads the value that starts `text`, whatever follows it. */
enum json_status json_read_first(struct json_reader *reader, struct text text, struct error *error);
/* Reads a text that must be one value and nothing else. */
enum json_status json_read(struct json_reader *reader, struct text text, struct error *error);

/* Whether `object`, which is the text of a JSON object, is {"base64": STRING}. *digits lasts until the next read. */
bool json_read_base64(struct json_reader *reader, struct text object, struct text *digits);

/* The item after this one and all that is inside it. */
static inline const struct json_item *json_item_after(const struct json_reader *reader, const struct json_item *item)
{
    const struct json_item *next = item + 1;

    while (next < reader->items + reader->item_count && next->depth > item->depth)
        next++;
    return next;
}

/* Goes through the listed members of an object, or elements of an array. */
#define JSON_EACH_PART(part, reader, whole)                                                          \
    for (const struct json_item *(part) = (whole) + 1, *part##_end = json_item_after(reader, whole); \
         (part) < part##_end; (part) = json_item_after(reader, part))

/* The first listed member with one of these keys, which are separated by spaces and match in any letter case. NULL if
 * there is none, or `object` is NULL or no object. */
static inline const struct json_item *json_member(const struct json_reader *reader, const struct json_item *object,
                                                  const char *keys)
{
    if (object == NULL || object->kind != JSON_OBJECT)
        return NULL;
    JSON_EACH_PART(member, reader, object) {
        if (text_in(member->key, keys))
            return member;
    }
    return NULL;
}

void json_reader_free(struct json_reader *reader);
