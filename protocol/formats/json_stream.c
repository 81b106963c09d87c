#include "protocol/formats/json_stream.h"

#include "protocol/formats/json_extent.h"

/* A value that the path cannot reach is skipped whole if it ends within this, and otherwise entered. */
#define MAX_SKIPPED_BYTES (16 * KIB)

struct step {
    struct json_stream *stream;
    struct scan *scan;
    struct text input;
    bool last;
    size_t size; /* taken */
    struct error *error;
    const char *counted; /* scan->line is that of this byte */
};

static void count_lines_to(struct step *step, const char *place)
{
    for (; step->counted < place; step->counted++)
        step->scan->line += *step->counted == '\n';
}

static bool refuse(const struct step *step, const char *why)
{
    return error_set(step->error, ERROR_INVALID, "bad JSON on line %lld: %s", (long long)step->scan->line, why);
}

/* Reads the value that comes next. Leaves step->size 0 when more input is needed. */
static bool read_value(struct step *step, struct json_reader *reader, enum json_status *status, struct error *why)
{
    *status = json_read_first(reader, step->input, why);
    if (*status == JSON_CUT && !step->last)
        return true;
    if (*status == JSON_OK || *status == JSON_BAD_TEXT) {
        step->size = reader->size;
        return true;
    }
    if (*status == JSON_BROKEN && reader == &step->stream->records.reader && step->stream->depth > 0) {
        enum json_status extent = json_find_extent(step->input, &step->size); /* a bad record is rejected alone */
        if (extent == JSON_OK || (extent == JSON_CUT && !step->last))
            return true;
    }
    int64_t first_line = step->scan->line;
    *step->error = *why;
    count_lines_to(step, step->input.bytes + (*status == JSON_BROKEN ? reader->size : 0));
    if (step->scan->line > first_line)
        return error_context(step->error, "line %lld, in the value that starts on line %lld",
                             (long long)step->scan->line, (long long)first_line);
    return error_context(step->error, "the value that starts on line %lld", (long long)first_line);
}

/* "$.rows" means the array's elements, as "$.rows[*]" does. */
static bool names_array(const struct json_path *path)
{
    return path->singular && (path->count == 0 || path->segments[path->count - 1].selectors->kind == SELECT_NAME);
}

/* Whether a node in these states is a list that the path goes through, which may be empty or have no match. */
static bool may_give_nothing(const struct json_path *path, json_states states, bool is_empty)
{
    for (uint32_t i = 0; i < path->count; i++) {
        enum json_selector_kind kind = path->segments[i].selectors->kind;
        if (((states >> i) & 1) && kind != SELECT_NAME && (is_empty || kind == SELECT_FILTER || kind == SELECT_SLICE))
            return true;
    }
    return false;
}

static bool add_node(struct step *step, const struct json_item *node)
{
    if ((uintptr_t)node->text.bytes - (uintptr_t)step->input.bytes < step->size)
        count_lines_to(step, node->text.bytes);
    return json_records_add_node(&step->stream->records, step->scan, step->scan->line, step->input, node, step->error);
}

static bool visit(void *context, const struct json_item *node, json_states states)
{
    struct step *step = context;
    struct json_stream *stream = step->stream;
    const struct json_item *end = stream->reader.items + stream->reader.item_count;
    bool is_empty = node + 1 == end || node[1].depth <= node->depth;

    if (node->kind == JSON_NULL || node->kind >= JSON_ARRAY)
        stream->answered |= may_give_nothing(&stream->path, states, is_empty);
    if (!json_path_selects(&stream->path, states))
        return true;
    stream->answered = true;
    if (node->kind != JSON_ARRAY || !names_array(&stream->path) || stream->records.by_position)
        return add_node(step, node);
    JSON_EACH_PART(element, &stream->reader, node) {
        if (!add_node(step, element))
            return false;
    }
    return true;
}

static json_states states_of(const struct json_stream *stream, const struct json_item *node)
{
    if (stream->depth == 0)
        return JSON_AT_ROOT;
    const struct json_level *level = &stream->levels[stream->depth - 1];
    struct text key = buffer_text(&stream->key);
    struct json_child child = {level->is_object ? &key : NULL, level->index, 0, &stream->reader, node};
    return json_path_step(&stream->path, level->states, &child);
}

/* For a value that the path must see all of. */
static bool search_value(struct step *step)
{
    struct json_reader *reader = &step->stream->reader;
    enum json_status status = JSON_OK;
    struct error why;

    reader->listed_depth = MAX_JSON_DEPTH;
    reader->max_items = MAX_PATH_ITEMS;
    if (!read_value(step, reader, &status, &why))
        return false;
    if (step->size > 0 && reader->overflowed) {
        (void)error_too_large(step->error, "line %lld: the path must look at more values at once than the limit of %d",
                              (long long)step->scan->line, MAX_PATH_ITEMS);
        return error_hint(step->error, "give records as names and [*], without negative indexes");
    }
    return step->size == 0 || json_path_walk(&step->stream->path, reader, reader->items,
                                             states_of(step->stream, reader->items), visit, step);
}

static bool take_record(struct step *step)
{
    struct json_records *records = &step->stream->records;
    enum json_status status = JSON_OK;
    struct error why;

    step->stream->answered = true;
    return read_value(step, &records->reader, &status, &why) &&
           (step->size == 0 ||
            json_records_add(records, step->scan, step->scan->line, (struct text){step->input.bytes, step->size},
                             status, &why, step->error));
}

static bool enter(struct step *step, json_states states, bool holds_records)
{
    struct json_stream *stream = step->stream;

    if (stream->depth == MAX_JSON_DEPTH)
        return error_set(step->error, ERROR_LIMIT, "line %lld: JSON is nested deeper than the limit of %d levels",
                         (long long)step->scan->line, MAX_JSON_DEPTH);
    stream->levels[stream->depth++] = (struct json_level){states, 0, step->input.bytes[0] == '{', holds_records};
    stream->answered |= holds_records || may_give_nothing(&stream->path, states, false);
    stream->expects = EXPECT_FIRST;
    step->size = 1;
    return true;
}

static bool skip_or_enter(struct step *step, json_states states)
{
    struct json_reader *reader = &step->stream->reader;
    struct text start = {step->input.bytes, MIN(step->input.size, MAX_SKIPPED_BYTES)};
    struct error ignored;

    reader->listed_depth = 0;
    reader->max_items = 1;
    if (states != 0 || json_read_first(reader, start, &ignored) != JSON_OK)
        return enter(step, states, false);
    step->size = reader->size;
    return true;
}

static bool take_named_array(struct step *step)
{
    struct text inside = text_trim((struct text){step->input.bytes + 1, MIN(step->input.size - 1, MAX_SKIPPED_BYTES)});

    if (inside.size == 0 && !step->last && step->input.size <= MAX_SKIPPED_BYTES)
        return true;
    /* The array that `records` names is a list of rows, unless the options say otherwise. */
    if (inside.size > 0 && json_records_take_array(&step->stream->records, inside.bytes[0]) &&
        (step->stream->depth == 0 || step->stream->records.by_position))
        return take_record(step);
    return enter(step, 0, true);
}

static bool route_value(struct step *step)
{
    const struct json_stream *stream = step->stream;
    const struct json_path *path = &stream->path;
    const struct json_level *parent = stream->depth > 0 ? &stream->levels[stream->depth - 1] : NULL;
    char first = step->input.bytes[0];

    if (parent != NULL && parent->holds_records)
        return take_record(step);
    if (parent != NULL && json_path_needs_value(path, parent->states))
        return search_value(step);
    json_states states = states_of(stream, NULL);
    if (states == JSON_AT_ROOT << path->count)
        return first == '[' && names_array(path) ? take_named_array(step) : take_record(step);
    if (json_path_selects(path, states) || (first != '[' && first != '{') ||
        (first == '[' && json_path_needs_count(path, states)))
        return search_value(step);
    return skip_or_enter(step, states);
}

static bool take_value(struct step *step)
{
    struct json_stream *stream = step->stream;
    uint32_t depth = stream->depth;

    if (!route_value(step))
        return false;
    if (step->size > 0 && stream->depth == depth)
        stream->expects = EXPECT_COMMA;
    return true;
}

static bool take_key(struct step *step)
{
    struct json_stream *stream = step->stream;
    enum json_status status = JSON_OK;
    struct error why;

    if (step->input.bytes[0] != '"')
        return refuse(step, "a member's name in double quotes must come here");
    stream->reader.max_items = 1;
    if (!read_value(step, &stream->reader, &status, &why))
        return false;
    if (step->size == 0)
        return true;
    buffer_clear(&stream->key);
    buffer_append(&stream->key, stream->reader.items[0].text.bytes, stream->reader.items[0].text.size);
    stream->expects = EXPECT_COLON;
    return !stream->key.failed || error_no_memory(step->error);
}

static bool take_inside(struct step *step, struct json_level *level)
{
    struct json_stream *stream = step->stream;
    enum json_expectation expects = stream->expects;
    char next = step->input.bytes[0];

    if (next == (level->is_object ? '}' : ']') && (expects == EXPECT_FIRST || expects == EXPECT_COMMA)) {
        stream->answered |= may_give_nothing(&stream->path, level->states, expects == EXPECT_FIRST);
        stream->depth--;
        stream->expects = EXPECT_COMMA;
    } else if (expects == EXPECT_COMMA && next == ',') {
        level->index++;
        stream->expects = level->is_object ? EXPECT_KEY : EXPECT_VALUE;
    } else if (expects == EXPECT_COLON && next == ':') {
        stream->expects = EXPECT_VALUE;
    } else if (expects == EXPECT_COMMA || expects == EXPECT_COLON) {
        return refuse(step, expects == EXPECT_COLON ? "':' must follow a name"
                            : level->is_object      ? "',' or '}' must follow a member"
                                                    : "',' or ']' must follow an element");
    } else {
        return level->is_object && expects != EXPECT_VALUE ? take_key(step) : take_value(step);
    }
    step->size = 1;
    return true;
}

bool json_stream_next(struct json_stream *stream, struct scan *scan, struct text input, bool last, size_t *size,
                      struct error *error)
{
    struct step step = {stream, scan, input, last, 0, error, input.bytes};

    if (stream->depth == 0 && stream->expects == EXPECT_COMMA && strchr("[{", input.bytes[0]) == NULL)
        return refuse(&step, "more text follows the array or object");
    if (!(stream->depth == 0 ? take_value(&step) : take_inside(&step, &stream->levels[stream->depth - 1])))
        return false;
    count_lines_to(&step, input.bytes + step.size);
    *size = step.size;
    return true;
}

void json_stream_free(struct json_stream *stream)
{
    json_records_free(&stream->records);
    json_reader_free(&stream->reader);
    buffer_free(&stream->key);
}
