#include "protocol/formats/json_check.h"

#include "protocol/formats/json_reader.h"

bool json_check(struct text text, struct error *error)
{
    struct json_reader reader = {0};
    bool valid = json_read(&reader, text, error) == JSON_OK;

    json_reader_free(&reader);
    return valid;
}
