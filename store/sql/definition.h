/* How every statement about a flow, source, sink or model begins: VERB [OR REPLACE] NOUN [IF [NOT] EXISTS] name */
#pragma once

#include "store/sql/token.h"

#define MAX_DEFINITION_NAME_BYTES 200

enum definition_verb { DEFINITION_CREATE, DEFINITION_PAUSE, DEFINITION_RESUME, DEFINITION_REBUILD, DEFINITION_DROP };

/* Borrows its tokens. */
struct definition_head {
    const char *text; /* that the tokens lie in */
    struct span span; /* the whole statement */
    enum definition_verb verb;
    bool replaces;
    bool conditional; /* IF EXISTS, or IF NOT EXISTS */
    const struct token *name_token;
    const char *name;
};

/* The token where the statement's noun starts, if it has one. */
const struct token *definition_noun(struct span statement);

/* `span` is one statement of `text`. `noun` is one or two words, as messages give it. The name is put in `arena`. */
bool definition_head_read(struct definition_head *head, const char *text, struct span span, const char *noun,
                          struct arena *arena, struct error *error);
/* Reads the name at `token` as that of the head. */
bool definition_name_read(struct definition_head *head, const struct token *token, const char *noun,
                          struct arena *arena, struct error *error);

/* Points an error that is filled already at the token, and returns false. */
bool definition_blame(const struct definition_head *head, const struct token *token, struct error *error);
/* Fails with a syntax error at the token. */
bool definition_expect(const struct definition_head *head, const struct token *token, const char *what,
                       struct error *error);
/* Fails for a name that nothing has. `similar` may be NULL. */
bool definition_refuse_name(const struct definition_head *head, const char *noun, const char *similar,
                            struct error *error);
