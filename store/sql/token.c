#include "store/sql/token.h"

#include "base/buffer.h"

#include <stdlib.h>

struct scanner {
    struct text sql;
    size_t at;
    struct token *tokens;
    size_t count;
    size_t capacity;
    size_t open[MAX_PARENTHESIS_DEPTH];
    size_t depth;
};

static char peek(const struct scanner *scanner, size_t ahead)
{
    return (char)(scanner->at + ahead < scanner->sql.size ? scanner->sql.bytes[scanner->at + ahead] : '\0');
}

static bool is_word_byte(char c)
{
    return (text_lower(c) >= 'a' && text_lower(c) <= 'z') || text_is_digit(c) || c == '_' || c == '$' ||
           (unsigned char)c >= 0x80;
}

static bool looking_at(const struct scanner *scanner, const char *text)
{
    for (size_t i = 0; text[i] != '\0'; i++) {
        if (peek(scanner, i) != text[i])
            return false;
    }
    return true;
}

static void skip_past(struct scanner *scanner, const char *ending)
{
    const char *found =
        memmem(scanner->sql.bytes + scanner->at, scanner->sql.size - scanner->at, ending, strlen(ending));

    scanner->at = found ? (size_t)(found - scanner->sql.bytes) + strlen(ending) : scanner->sql.size;
}

static void skip_blanks(struct scanner *scanner)
{
    for (;;) {
        if (text_is_space(peek(scanner, 0))) {
            scanner->at++;
        } else if (looking_at(scanner, "\xEF\xBB\xBF")) {
            scanner->at += 3;
        } else if (looking_at(scanner, "--")) {
            skip_past(scanner, "\n");
        } else if (looking_at(scanner, "/*")) {
            scanner->at += 2;
            skip_past(scanner, "*/");
        } else {
            return;
        }
    }
}

static void skip_while(struct scanner *scanner, bool (*holds)(char))
{
    while (holds(peek(scanner, 0)))
        scanner->at++;
}

/* Returns TOKEN_END if the quote is never closed. */
static enum token_kind scan_quoted(struct scanner *scanner, enum token_kind kind)
{
    char closer = (char)(peek(scanner, 0) == '[' ? ']' : peek(scanner, 0));

    for (scanner->at++; scanner->at < scanner->sql.size; scanner->at++) {
        if (peek(scanner, 0) != closer)
            continue;
        scanner->at++;
        if (closer == ']' || peek(scanner, 0) != closer)
            return kind;
    }
    return TOKEN_END;
}

static enum token_kind scan_number(struct scanner *scanner)
{
    skip_while(scanner, text_is_digit);
    if (peek(scanner, 0) == '.') {
        scanner->at++;
        skip_while(scanner, text_is_digit);
    }
    if (text_lower(peek(scanner, 0)) == 'e' && (peek(scanner, 1) == '+' || peek(scanner, 1) == '-'))
        scanner->at += 2;
    skip_while(scanner, is_word_byte);
    return TOKEN_NUMBER;
}

static enum token_kind scan_symbol(struct scanner *scanner)
{
    static const char *const long_symbols[] = {"->>", "->", "||", "<=", ">=", "<>", "!=", "==", "<<", ">>"};
    size_t size = 1;

    for (size_t i = 0; i < COUNT_OF(long_symbols) && size == 1; i++) {
        if (looking_at(scanner, long_symbols[i]))
            size = strlen(long_symbols[i]);
    }
    scanner->at += size;
    return TOKEN_SYMBOL;
}

static enum token_kind scan_token(struct scanner *scanner)
{
    char c = peek(scanner, 0);

    if (c == '\'')
        return scan_quoted(scanner, TOKEN_STRING);
    if (c == '"' || c == '`' || c == '[')
        return scan_quoted(scanner, TOKEN_QUOTED);
    if (text_lower(c) == 'x' && peek(scanner, 1) == '\'') {
        scanner->at++;
        return scan_quoted(scanner, TOKEN_BLOB);
    }
    if (text_is_digit(c) || (c == '.' && text_is_digit(peek(scanner, 1))))
        return scan_number(scanner);
    if (c == '?' || (strchr(":@$#", c) != NULL && is_word_byte(peek(scanner, 1)))) {
        scanner->at++;
        skip_while(scanner, c == '?' ? text_is_digit : is_word_byte);
        return TOKEN_PARAMETER;
    }
    if (!is_word_byte(c))
        return scan_symbol(scanner);
    skip_while(scanner, is_word_byte);
    return TOKEN_WORD;
}

static bool fail_at(const struct scanner *scanner, const char *place, struct error *error)
{
    error->position = (uint32_t)(place - scanner->sql.bytes) + 1;
    return false;
}

static bool add(struct scanner *scanner, struct token token, struct error *error)
{
    if (!ARRAY_RESERVE(scanner->tokens, scanner->capacity, scanner->count + 1))
        return error_no_memory(error);
    if (token_is(&token, "(")) {
        if (scanner->depth == MAX_PARENTHESIS_DEPTH) {
            error_set(error, ERROR_LIMIT, "parentheses are nested more than %d deep", MAX_PARENTHESIS_DEPTH);
            return fail_at(scanner, token.text.bytes, error);
        }
        scanner->open[scanner->depth++] = scanner->count;
    } else if (token_is(&token, ")")) {
        if (scanner->depth == 0) {
            error_set(error, ERROR_SYNTAX, "syntax error: this \")\" closes nothing");
            return fail_at(scanner, token.text.bytes, error);
        }
        size_t open = scanner->open[--scanner->depth];
        scanner->tokens[open].partner = (int32_t)(scanner->count - open);
        token.partner = -scanner->tokens[open].partner;
    }
    scanner->tokens[scanner->count++] = token;
    return true;
}

static bool scan_all(struct scanner *scanner, struct error *error)
{
    const char *nul = memchr(scanner->sql.bytes, '\0', scanner->sql.size);

    if (nul != NULL) {
        error_set(error, ERROR_SYNTAX, "the SQL text holds a NUL byte");
        return fail_at(scanner, nul, error);
    }
    for (skip_blanks(scanner); scanner->at < scanner->sql.size; skip_blanks(scanner)) {
        const char *start = scanner->sql.bytes + scanner->at;
        struct token token = {.kind = scan_token(scanner)};
        if (token.kind == TOKEN_END) {
            error_set(error, ERROR_SYNTAX, "syntax error: this quote is never closed");
            return fail_at(scanner, start, error);
        }
        token.text = (struct text){start, (size_t)(scanner->sql.bytes + scanner->at - start)};
        if (!add(scanner, token, error))
            return false;
    }
    if (scanner->depth == 0)
        return true;
    error_set(error, ERROR_SYNTAX, "syntax error: this \"(\" is never closed");
    return fail_at(scanner, scanner->tokens[scanner->open[scanner->depth - 1]].text.bytes, error);
}

struct token *tokens_scan(struct text sql, struct arena *arena, struct span *all, struct error *error)
{
    struct scanner scanner = {.sql = sql};
    struct token *tokens = NULL;

    if (scan_all(&scanner, error)) {
        tokens = ARENA_NEW(arena, struct token, scanner.count + (size_t)2 * TOKEN_MARGIN);
        if (tokens == NULL)
            error_no_memory(error);
    }
    if (tokens != NULL) {
        tokens += TOKEN_MARGIN;
        for (size_t i = 0; i < scanner.count; i++)
            tokens[i] = scanner.tokens[i];
        for (size_t i = 0; i < TOKEN_MARGIN; i++)
            tokens[scanner.count + i].text.bytes = (tokens - 1 - i)->text.bytes = sql.bytes + sql.size;
        *all = (struct span){tokens, tokens + scanner.count};
    }
    free(scanner.tokens);
    return tokens;
}
