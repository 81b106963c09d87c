/* Reads a JSONPath. A name after a dot may hold more than RFC 9535 allows, such as "wind-speed" or "@id". */
#include "base/bounds.h"
#include "base/buffer.h"
#include "base/number.h"
#include "protocol/formats/json_path.h"

#define MAX_PATH_BYTES 1000
#define MAX_FILTER_DEPTH 32
#define MAX_INDEX ((INT64_C(1) << 53) - 1)

struct parser {
    struct text text;
    size_t at;
    unsigned depth; /* of filters and their brackets */
    struct arena *arena;
    struct error *error;
};

static const struct json_filter *parse_any_of(struct parser *parser);

static char peek(const struct parser *parser)
{
    return (char)(parser->at < parser->text.size ? parser->text.bytes[parser->at] : '\0');
}

static bool is_at(const struct parser *parser, const char *characters)
{
    return peek(parser) != '\0' && strchr(characters, peek(parser)) != NULL;
}

static void skip_spaces(struct parser *parser)
{
    while (text_is_space(peek(parser)))
        parser->at++;
}

static bool take(struct parser *parser, const char *word)
{
    skip_spaces(parser);
    bool found = text_starts_with((struct text){parser->text.bytes + parser->at, parser->text.size - parser->at}, word);
    parser->at += found ? strlen(word) : 0;
    return found;
}

static bool expected(struct parser *parser, const char *what)
{
    error_fill(parser->error, ERROR_INVALID, "bad JSONPath \"%.*s\": expected %s at character %zu",
               TEXT_SHOWN(parser->text), what, parser->at + 1);
    return error_hint(parser->error, "paths are like $.features[*], $.a['b c'][0] and $..rows[?@.n > 1]");
}

static void *make(struct parser *parser, size_t size)
{
    void *made = arena_array(parser->arena, 1, size);

    if (made == NULL)
        (void)error_no_memory(parser->error);
    return made;
}

/* Reads one JSON scalar into the arena. */
static bool read_literal(struct parser *parser, struct text json, struct json_item *literal)
{
    struct json_reader reader = {.max_items = 1};
    bool ok = json_read(&reader, json, parser->error) == JSON_OK;

    if (ok) {
        *literal = reader.items[0];
        literal->text.bytes = arena_copy(parser->arena, literal->text);
    }
    json_reader_free(&reader);
    if (!ok)
        return expected(parser, "@, a number, a closed string, true, false or null (functions are not supported)");
    return literal->text.bytes != NULL || error_no_memory(parser->error);
}

/* A string in either kind of quotes has JSON's escapes. */
static bool parse_string(struct parser *parser, struct json_item *literal)
{
    char json[2 * MAX_PATH_BYTES + 2] = "\"";
    size_t size = 1;
    char quote = peek(parser);

    for (parser->at++; peek(parser) != quote; parser->at++) {
        if (parser->at >= parser->text.size)
            return expected(parser, "a closing quote");
        bool escaped = peek(parser) == '\\';
        parser->at += escaped;
        if (escaped ? peek(parser) != '\'' : peek(parser) == '"')
            json[size++] = '\\';
        json[size++] = peek(parser);
    }
    parser->at++;
    json[size++] = '"';
    return read_literal(parser, (struct text){json, size}, literal);
}

static struct text take_until(struct parser *parser, const char *stops)
{
    size_t start = parser->at;

    while (peek(parser) != '\0' && !is_at(parser, stops))
        parser->at++;
    return (struct text){parser->text.bytes + start, parser->at - start};
}

static bool parse_integer(struct parser *parser, int64_t *integer, bool *present)
{
    skip_spaces(parser);
    struct text digits = take_until(parser, ":,] ");
    *present = digits.size > 0;
    if (!*present || (number_parse_integer(digits, integer) && *integer >= -MAX_INDEX && *integer <= MAX_INDEX))
        return true;
    parser->at -= digits.size;
    return expected(parser, "an index, a quoted name, * or a filter");
}

// NOLINTBEGIN(misc-no-recursion): bounded by MAX_FILTER_DEPTH
static bool parse_selector(struct parser *parser, struct json_selector *selector)
{
    struct json_item name = {0};
    bool has_step = false;

    selector->kind = take(parser, "*") ? SELECT_ALL : take(parser, "?") ? SELECT_FILTER : SELECT_NAME;
    if (selector->kind != SELECT_NAME)
        return selector->kind == SELECT_ALL || (selector->filter = parse_any_of(parser)) != NULL;
    if (is_at(parser, "'\"")) {
        bool ok = parse_string(parser, &name);
        selector->name = name.text;
        return ok;
    }
    if (!parse_integer(parser, &selector->start, &selector->has_start))
        return false;
    selector->kind = take(parser, ":") ? SELECT_SLICE : SELECT_INDEX;
    if (selector->kind == SELECT_INDEX)
        return selector->has_start || expected(parser, "an index, a quoted name, * or a filter");
    selector->step = 1;
    return parse_integer(parser, &selector->end, &selector->has_end) &&
           (!take(parser, ":") || parse_integer(parser, &selector->step, &has_step));
}

static bool parse_brackets(struct parser *parser, struct json_selector **link)
{
    do {
        if ((*link = make(parser, sizeof **link)) == NULL || !parse_selector(parser, *link))
            return false;
        link = &(*link)->next;
    } while (take(parser, ","));
    return take(parser, "]") || expected(parser, "]");
}

static bool parse_segment(struct parser *parser, bool bare, struct json_segment *segment)
{
    segment->descends = take(parser, "..");
    bool dotted = segment->descends || take(parser, ".") || bare;
    if (take(parser, "["))
        return parse_brackets(parser, &segment->selectors);
    if (!dotted)
        return expected(parser, ". or [");
    if ((segment->selectors = make(parser, sizeof *segment->selectors)) == NULL)
        return false;
    segment->selectors->name = text_trim(take_until(parser, parser->depth > 0 ? ".[](),=!<>&| " : ".[]("));
    segment->selectors->kind = text_is(segment->selectors->name, "*") ? SELECT_ALL : SELECT_NAME;
    return segment->selectors->name.size > 0 || expected(parser, "a name");
}

static bool parse_segments(struct parser *parser, bool bare, struct json_path *path)
{
    *path = (struct json_path){make(parser, MAX_PATH_SEGMENTS * sizeof *path->segments), .singular = true};
    if (path->segments == NULL)
        return false;
    for (; parser->depth > 0 ? is_at(parser, ".[") : parser->at < parser->text.size; bare = false) {
        if (path->count == MAX_PATH_SEGMENTS)
            return error_set(parser->error, ERROR_LIMIT, "a JSONPath is over the limit of %d steps", MAX_PATH_SEGMENTS);
        struct json_segment *segment = &path->segments[path->count++];
        if (!parse_segment(parser, bare, segment))
            return false;
        enum json_selector_kind kind = segment->selectors->kind;
        path->lists |= kind == SELECT_ALL || kind == SELECT_SLICE || segment->selectors->next != NULL;
        path->singular &= !path->lists && !segment->descends && kind != SELECT_FILTER;
    }
    return true;
}

static bool parse_operand(struct parser *parser, struct json_operand *operand)
{
    if (take(parser, "@"))
        return parse_segments(parser, false, &operand->path) &&
               (operand->path.singular || expected(parser, "only names and indexes in a filter's path"));
    struct json_item *literal = make(parser, sizeof *literal);
    operand->literal = literal;
    return literal != NULL && (is_at(parser, "'\"") ? parse_string(parser, literal)
                                                    : read_literal(parser, take_until(parser, "]),=!<>&| "), literal));
}

static struct json_filter *join(struct parser *parser, enum json_test test, const struct json_filter *left,
                                const struct json_filter *right)
{
    struct json_filter *filter = left != NULL && right != NULL ? make(parser, sizeof *filter) : NULL;

    if (filter != NULL)
        *filter = (struct json_filter){.test = test, .left = left, .right = right};
    return filter;
}

static const struct json_filter *parse_comparison(struct parser *parser)
{
    static const struct {
        const char *sign;
        enum json_test test;
        bool swapped, negated;
    } signs[] = {{"==", TEST_EQUAL, false, false},  {"!=", TEST_EQUAL, false, true}, {"<=", TEST_AT_MOST, false, false},
                 {">=", TEST_AT_MOST, true, false}, {"<", TEST_LESS, false, false},  {">", TEST_LESS, true, false}};
    struct json_filter *filter = make(parser, sizeof *filter);

    if (filter == NULL || !parse_operand(parser, &filter->operands[0]))
        return NULL;
    for (size_t i = 0; i < COUNT_OF(signs); i++) {
        if (!take(parser, signs[i].sign))
            continue;
        filter->test = signs[i].test;
        filter->operands[1] = filter->operands[0];
        filter->operands[!signs[i].swapped] = (struct json_operand){0};
        if (!parse_operand(parser, &filter->operands[!signs[i].swapped]))
            return NULL;
        return signs[i].negated ? join(parser, TEST_NOT, filter, filter) : filter;
    }
    filter->test = TEST_EXISTS;
    return filter->operands[0].literal == NULL || expected(parser, "a comparison") ? filter : NULL;
}

static const struct json_filter *parse_test(struct parser *parser)
{
    bool negated = take(parser, "!");
    bool bracketed = take(parser, "(");
    const struct json_filter *filter = bracketed ? parse_any_of(parser) : parse_comparison(parser);

    if (filter != NULL && bracketed && !take(parser, ")") && !expected(parser, ")"))
        return NULL;
    return negated ? join(parser, TEST_NOT, filter, filter) : filter;
}

static const struct json_filter *parse_all_of(struct parser *parser)
{
    const struct json_filter *filter = parse_test(parser);

    while (filter != NULL && take(parser, "&&"))
        filter = join(parser, TEST_AND, filter, parse_test(parser));
    return filter;
}

static const struct json_filter *parse_any_of(struct parser *parser)
{
    if (parser->depth == MAX_FILTER_DEPTH) {
        error_fill(parser->error, ERROR_LIMIT, "a filter is nested deeper than the limit of %d", MAX_FILTER_DEPTH);
        return NULL;
    }
    parser->depth++;
    const struct json_filter *filter = parse_all_of(parser);
    while (filter != NULL && take(parser, "||"))
        filter = join(parser, TEST_OR, filter, parse_all_of(parser));
    parser->depth--;
    return filter;
}
// NOLINTEND(misc-no-recursion)

bool json_path_parse(struct text text, struct arena *arena, struct json_path *path, struct error *error)
{
    struct parser parser = {text_trim(text), .arena = arena, .error = error};

    if (text.size > MAX_PATH_BYTES)
        return error_set(error, ERROR_LIMIT, "a JSONPath is over the limit of %d bytes", MAX_PATH_BYTES);
    if (peek(&parser) == '/')
        return expected(&parser, "$, since the input is JSON and not XML,");
    if (is_at(&parser, "$@") && (parser.text.size == 1 || strchr(".[", parser.text.bytes[1]) != NULL))
        parser.at++;
    else if (text_is(parser.text, "."))
        parser.at = 1;
    return parse_segments(&parser, parser.at == 0, path);
}
