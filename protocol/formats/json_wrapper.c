#include "protocol/formats/json_wrapper.h"

#include "base/json.h"
#include "protocol/formats/input_target.h"
#include "protocol/formats/json_reader.h"

#define MAX_WRAPPERS 4
#define MAX_EXAMINED_MEMBERS 100

static bool has_objects(struct text array, bool several)
{
    struct json_reader reader = {.listed_depth = 1, .max_items = 3};
    struct error ignored;
    struct text inside = text_trim((struct text){array.bytes + 1, array.size - 1});

    if (!several || !text_starts_with(inside, "{"))
        return text_starts_with(inside, "{");
    bool found = json_read_first(&reader, inside, &ignored) == JSON_OK &&
                 text_starts_with(text_trim((struct text){inside.bytes + reader.size, inside.size - reader.size}), ",");
    json_reader_free(&reader);
    return found;
}

static void append_step(struct buffer *path, struct text name)
{
    bool plain = name.size > 0;

    for (size_t i = 0; i < name.size; i++)
        plain &= name.bytes[i] == '_' || (text_lower(name.bytes[i]) >= 'a' && text_lower(name.bytes[i]) <= 'z');
    if (plain) {
        buffer_printf(path, ".%.*s", (int)name.size, name.bytes);
        return;
    }
    buffer_append_byte(path, '[');
    json_append_string(path, name);
    buffer_append_byte(path, ']');
}

/* Whether a column or an option field.NAME is for this member. */
static bool is_wanted(const struct scan *scan, struct text name)
{
    if (input_target_has(scan->target, name))
        return true;
    for (size_t i = 0; i < scan->options->binding_count; i++) {
        const char *source = scan->options->bindings[i].value;
        source += strspn(source, "$.['\"");
        if (!scan->options->bindings[i].constant &&
            text_equal_nocase(name, (struct text){source, strcspn(source, ".['\"")}))
            return true;
    }
    return false;
}

/* A member that the text ends in is listed as its first byte. */
static struct text text_of_member(const struct json_item *member, struct text object)
{
    return member->text.size > 1
               ? member->text
               : (struct text){member->text.bytes, (size_t)(object.bytes + object.size - member->text.bytes)};
}

static enum json_wrapping find(const struct scan *scan, struct text object, unsigned depth, struct buffer *path);

// NOLINTNEXTLINE(misc-no-recursion): bounded by MAX_WRAPPERS
static enum json_wrapping find_in_member(const struct scan *scan, struct text object, const struct json_item *member,
                                         bool alone, unsigned depth, struct buffer *path)
{
    size_t size = path->size;
    enum json_wrapping wrapping = WRAPS_NOTHING;

    if (member->kind < JSON_ARRAY)
        return WRAPS_NOTHING;
    struct text text = text_of_member(member, object);
    append_step(path, member->key);
    if (member->kind == JSON_OBJECT && depth < MAX_WRAPPERS)
        wrapping = find(scan, text, depth + 1, path);
    else if (member->kind == JSON_ARRAY && has_objects(text, !alone))
        wrapping = WRAPS_ROWS;
    else if (member->kind == JSON_ARRAY && text_is(text_trim((struct text){text.bytes + 1, text.size - 1}), "]"))
        wrapping = WRAPS_EMPTY;
    if (wrapping == WRAPS_EMPTY && !alone)
        wrapping = WRAPS_NOTHING;
    if (wrapping == WRAPS_NOTHING)
        path->size = size;
    return alone || wrapping == WRAPS_NOTHING ? wrapping : WRAPS_PERHAPS;
}

// NOLINTNEXTLINE(misc-no-recursion): bounded by MAX_WRAPPERS
static enum json_wrapping find(const struct scan *scan, struct text object, unsigned depth, struct buffer *path)
{
    struct json_reader reader = {.listed_depth = 1, .max_items = MAX_EXAMINED_MEMBERS};
    struct error ignored;
    enum json_wrapping wrapping = WRAPS_NOTHING;
    bool typed = false;
    bool has_features = false;
    bool wanted = false;

    (void)json_read_first(&reader, object, &ignored);
    for (size_t i = 1; i < reader.item_count; i++) {
        const struct json_item *member = &reader.items[i];
        typed |= text_is(member->key, "type") && text_is(member->text, "FeatureCollection");
        has_features |= text_is(member->key, "features") && member->kind == JSON_ARRAY && !is_wanted(scan, member->key);
        wanted |= depth == 0 && is_wanted(scan, member->key);
    }
    if (typed && has_features) {
        append_step(path, text_of("features"));
        wrapping = WRAPS_FEATURES;
    }
    for (size_t i = 1; i < reader.item_count && !wanted && wrapping == WRAPS_NOTHING; i++)
        wrapping = find_in_member(scan, object, &reader.items[i], reader.item_count == 2, depth, path);
    path->failed |= reader.arena.failed;
    json_reader_free(&reader);
    return wrapping;
}

enum json_wrapping json_find_wrapping(const struct scan *scan, struct text object, struct buffer *path)
{
    if (memchr(object.bytes, '[', object.size) == NULL)
        return WRAPS_NOTHING;
    buffer_append_byte(path, '$');
    enum json_wrapping wrapping = find(scan, object, 0, path);
    buffer_append_string(path, "[*]");
    return wrapping;
}
