#include "base/type.h"

static const struct {
    const char *name;
    const char *declaration;
    const char *alias;
} spellings[TYPE_COUNT] = {
    [TYPE_ANY] = {"ANY", "", "ANY"},
    [TYPE_TEXT] = {"TEXT", "TEXT", "STRING"},
    [TYPE_INT] = {"INT", "INT", "INT"},
    [TYPE_LONG] = {"LONG", "LONG", "INTEGER"},
    [TYPE_FLOAT] = {"FLOAT", "FLOAT", "FLOAT"},
    [TYPE_DOUBLE] = {"DOUBLE", "DOUBLE", "REAL"},
    [TYPE_BOOL] = {"BOOL", "BOOL", "BOOLEAN"},
    [TYPE_BLOB] = {"BLOB", "BLOB", "BLOB"},
    [TYPE_JSON] = {"JSON", "JSON TEXT", "JSON"},
    [TYPE_TIMESTAMP] = {"TIMESTAMP", "TIMESTAMP TEXT", "TIMESTAMP"},
    [TYPE_SAMPLES] = {"INT[]", "INT[]", "INT[]"},
};

const char *type_name(enum type type)
{
    return spellings[type].name;
}

const char *type_declaration(enum type type)
{
    return spellings[type].declaration;
}

bool type_parse(struct text name, enum type *type)
{
    for (int i = TYPE_TEXT; i < TYPE_COUNT; i++) {
        if (text_is(name, spellings[i].name) || text_is(name, spellings[i].declaration) ||
            text_is(name, spellings[i].alias)) {
            *type = (enum type)i;
            return true;
        }
    }
    return false;
}
