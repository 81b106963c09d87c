#include "cli/script.h"

#include "base/macros.h"

#define LEADING_TOKENS 6 /* enough for EXPLAIN QUERY PLAN CREATE TEMP TRIGGER */

struct scanner {
    struct text rest;
    bool cut; /* the text ended inside a quote or a block comment */
};

struct statement {
    struct text leading[LEADING_TOKENS];
    size_t token_count;
    bool closed;
};

static void advance(struct scanner *scanner, size_t size)
{
    scanner->rest = (struct text){scanner->rest.bytes + size, scanner->rest.size - size};
}

/* Moves past an opening mark and all up to its closing one. A doubled quote reads as two strings, which does as well.
 */
static bool skip_enclosed(struct scanner *scanner, size_t opening_size, const char *closing)
{
    advance(scanner, opening_size);
    const char *end = memmem(scanner->rest.bytes, scanner->rest.size, closing, strlen(closing));
    advance(scanner, end != NULL ? (size_t)(end - scanner->rest.bytes) + strlen(closing) : scanner->rest.size);
    return end != NULL;
}

static void skip_blanks(struct scanner *scanner)
{
    while (scanner->rest.size > 0) {
        if (text_is_space(scanner->rest.bytes[0]))
            advance(scanner, 1);
        else if (text_starts_with(scanner->rest, "--"))
            skip_enclosed(scanner, 2, "\n");
        else if (text_starts_with(scanner->rest, "/*"))
            scanner->cut = !skip_enclosed(scanner, 2, "*/");
        else
            return;
    }
}

static bool is_word_byte(char byte)
{
    char lower = text_lower(byte);

    return (lower >= 'a' && lower <= 'z') || text_is_digit(byte) || byte == '_' || byte == '$' ||
           (unsigned char)byte >= 0x80;
}

/* A word, a quoted text with its quotes, or one other byte. Empty at the end. */
static struct text next_token(struct scanner *scanner)
{
    skip_blanks(scanner);
    struct text from = scanner->rest;
    if (from.size == 0)
        return from;
    char first = from.bytes[0];
    if (first == '\'' || first == '"' || first == '`' || first == '[') {
        scanner->cut = !skip_enclosed(scanner, 1, first == '[' ? "]" : (char[]){first, '\0'});
    } else {
        do
            advance(scanner, 1);
        while (is_word_byte(first) && scanner->rest.size > 0 && is_word_byte(scanner->rest.bytes[0]));
    }
    return (struct text){from.bytes, from.size - scanner->rest.size};
}

static bool creates_trigger(const struct statement *statement)
{
    const struct text *word = statement->leading;

    if (text_is(*word, "EXPLAIN"))
        word += text_is(word[1], "QUERY") ? 3 : 1;
    if (!text_is(*word++, "CREATE"))
        return false;
    return text_is(word[text_is(*word, "TEMP") || text_is(*word, "TEMPORARY") ? 1 : 0], "TRIGGER");
}

/* A trigger's body has semicolons of its own, and ends at "; END ;", which no CASE expression can hold. */
static struct statement next_statement(struct scanner *scanner)
{
    struct statement statement = {0};
    struct text last = {0};
    struct text before_last = {0};

    for (struct text token = next_token(scanner); token.size > 0; token = next_token(scanner)) {
        statement.closed = text_is(token, ";") &&
                           (!creates_trigger(&statement) || (text_is(before_last, ";") && text_is(last, "END")));
        if (statement.closed)
            break;
        if (statement.token_count < LEADING_TOKENS)
            statement.leading[statement.token_count] = token;
        statement.token_count++;
        before_last = last;
        last = token;
    }
    return statement;
}

static bool ends_transaction(const struct statement *statement)
{
    const struct text *word = statement->leading;

    if (text_is(word[0], "ROLLBACK"))
        return !text_is(word[1], "TO") && !text_is(word[2], "TO");
    return text_is(word[0], "COMMIT") || text_is(word[0], "END");
}

/* This pragma lasts for its request alone, so it must travel with the statements that it is meant for. */
static bool starts_migration(const struct statement *statement)
{
    const struct text *word = statement->leading;

    return text_is(word[0], "PRAGMA") && text_is(word[1], "foreign_keys") &&
           (text_is(word[3], "OFF") || text_is(word[3], "0") || text_is(word[3], "FALSE") || text_is(word[3], "NO"));
}

enum script_state script_state(struct text sql)
{
    struct scanner scanner = {.rest = sql};
    enum script_state state = SCRIPT_EMPTY;
    bool in_transaction = false;

    while (scanner.rest.size > 0) {
        struct statement statement = next_statement(&scanner);
        if (scanner.cut || (statement.token_count > 0 && !statement.closed))
            return SCRIPT_OPEN_STATEMENT;
        if (statement.token_count == 0)
            continue;
        in_transaction = text_is(statement.leading[0], "BEGIN") || (in_transaction && !ends_transaction(&statement));
        state = in_transaction || starts_migration(&statement) ? SCRIPT_OPEN_TRANSACTION : SCRIPT_COMPLETE;
    }
    return state;
}

bool script_orders_descending(struct text sql)
{
    struct scanner scanner = {.rest = sql};
    bool in_order = false;
    long depth = 0;

    for (struct text token = next_token(&scanner); token.size > 0; token = next_token(&scanner)) {
        depth += (long)text_is(token, "(") - (long)text_is(token, ")");
        if (depth != 0)
            continue;
        if (in_order && (text_is(token, "DESC") || text_is(token, ",")))
            return text_is(token, "DESC");
        in_order = in_order || text_is(token, "ORDER");
    }
    return false;
}
