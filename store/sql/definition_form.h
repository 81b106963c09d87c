/* A definition that comes over HTTP as text: a CREATE statement, or just what follows its name. */
#pragma once

#include "base/buffer.h"
#include "store/sql/definition.h"

/* Where the user's text lies in the statement that was made of it. */
struct form_place {
    size_t in_sql, in_text;
    bool is_json; /* then no place in the statement means anything to the user */
};

/* Appends the words in upper case, and then the name. */
void form_append_opening(struct buffer *sql, const char *verb, const char *noun, const char *condition,
                         struct text name);
/* Appends the one statement that makes or replaces `name`. `joint` goes between the name and text that has no CREATE.
 */
bool form_read_text(const char *noun, const char *joint, struct text name, struct text given, struct buffer *sql,
                    struct form_place *place, struct error *error);
/* Fails unless the name in the definition is that in the path. */
bool form_check_name(const char *noun, struct text name, struct text given, struct error *error);
/* Turns the position of an error in the statement into one in the user's text. */
void form_locate(const struct form_place *place, struct error *error);
