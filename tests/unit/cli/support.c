#include "tests/unit/cli/support.h"

#include <locale.h>

void support_use_utf8(void)
{
    REQUIRE(setlocale(LC_CTYPE, "C.UTF-8") != NULL);
}

void support_expect_text(const char *name, struct buffer *out, const char *expected)
{
    const char *actual = buffer_string(out);

    REQUIRE(actual != NULL);
    EXPECT(text_equal(buffer_text(out), text_of(expected)), "%s: got\n%s\nexpected\n%s", name, actual, expected);
    buffer_free(out);
}

bool support_parse(struct arguments *arguments, const struct flag *flags, const char *const *words, struct error *error)
{
    size_t count = 0;

    while (words[count] != NULL)
        count++;
    return arguments_parse(arguments, flags, words, count, error);
}

void support_expect_error(const char *name, bool succeeded, const struct error *error, const char *expected)
{
    EXPECT(!succeeded && (strstr(error->message, expected) != NULL || strstr(error->hint, expected) != NULL),
           "%s: got \"%s\" (%s), expected \"%s\"", name, error->message, error->hint, expected);
}
