#include "protocol/formats/charset.h"

#include <iconv.h>
#include <string.h>

bool charset_check(const char *name, struct error *error)
{
    iconv_t converter = iconv_open("UTF-8", name);

    if ((intptr_t)converter == -1)
        return error_set(error, ERROR_INVALID, "\"%.80s\" is not a known encoding", name);
    iconv_close(converter);
    return true;
}
