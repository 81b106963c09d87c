/* Edits to a statement's tokens. What is not edited is written out as the user wrote it, blanks and comments too. */
#pragma once

#include "base/buffer.h"
#include "store/sql/token.h"

/* Set `span`, zero the rest. Out of memory shows in `arena.failed`, and in the buffer that is rendered into. */
struct rewrite {
    struct span span;
    bool number_parameters; /* write each parameter as ?N, for a statement that is not the whole request */
    struct arena arena;
    struct edit *edits;
};

/* These copy their text. A later wrap goes around the earlier ones. */
void rewrite_wrap(struct rewrite *rewrite, struct span span, const char *before, const char *after);
void rewrite_replace(struct rewrite *rewrite, struct span span, const char *text);
void rewrite_replace_token(struct rewrite *rewrite, const struct token *token, const char *text);

/* Appends a part of the statement, as edited. */
void rewrite_render(const struct rewrite *rewrite, struct span span, struct buffer *out);
/* The token that wrote byte `offset` of the whole rendered statement. */
const struct token *rewrite_token_at(const struct rewrite *rewrite, size_t offset);

void rewrite_free(struct rewrite *rewrite);
