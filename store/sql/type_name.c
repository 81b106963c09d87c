#include "store/sql/type_name.h"

bool type_name_read(struct span words, enum type *type)
{
    if (words.end - words.first == 2 && token_is(words.first, "INT") && text_is(words.first[1].text, "[]")) {
        *type = TYPE_SAMPLES;
        return true;
    }
    if (span_empty(words))
        return false;
    if (words.end - words.first == 1 && token_is(words.first, "ANY")) {
        *type = TYPE_ANY;
        return true;
    }
    return type_parse(span_text(words), type);
}
