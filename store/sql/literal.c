#include "store/sql/literal.h"

#include "base/number.h"

#define MAX_NUMBER_BYTES 128

static bool is_separator(struct text text, size_t at)
{
    return text.bytes[at] == '_' && at > 0 && at + 1 < text.size && text_is_digit(text.bytes[at - 1]) &&
           text_is_digit(text.bytes[at + 1]);
}

struct value literal_number(const struct token *token)
{
    char digits[MAX_NUMBER_BYTES];
    struct text text = token->text;
    int64_t integer = 0;
    double real = 0;

    if (token->kind != TOKEN_NUMBER)
        return value_null();
    if (text.size <= sizeof digits) {
        text = (struct text){digits, 0};
        for (size_t at = 0; at < token->text.size; at++) {
            if (!is_separator(token->text, at))
                digits[text.size++] = token->text.bytes[at];
        }
    }
    if (number_parse_integer(text, &integer))
        return value_integer(integer);
    return number_parse_real(text, &real) ? value_real(real) : value_null();
}
