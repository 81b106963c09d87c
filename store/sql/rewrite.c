#include "store/sql/rewrite.h"

struct edit {
    const char *before;
    const char *instead;
    const char *after;
};

static struct edit *edit_of(struct rewrite *rewrite, const struct token *token)
{
    if (rewrite->edits == NULL)
        rewrite->edits = ARENA_NEW(&rewrite->arena, struct edit, (size_t)(rewrite->span.end - rewrite->span.first));
    return rewrite->edits ? &rewrite->edits[token - rewrite->span.first] : NULL;
}

/* Either part may be NULL, and the result is when memory runs out. */
static const char *join(struct arena *arena, const char *left, const char *right)
{
    left = left ? left : "";
    right = right ? right : "";
    char *joined = arena_take(arena, strlen(left) + strlen(right) + 1);
    if (joined != NULL)
        stpcpy(stpcpy(joined, left), right);
    return joined;
}

void rewrite_wrap(struct rewrite *rewrite, struct span span, const char *before, const char *after)
{
    if (span_empty(span))
        return;
    struct edit *first = edit_of(rewrite, span.first);
    struct edit *last = edit_of(rewrite, span.end - 1);
    if (first == NULL || last == NULL || before == NULL || after == NULL) {
        rewrite->arena.failed = true;
        return;
    }
    first->before = join(&rewrite->arena, before, first->before);
    last->after = join(&rewrite->arena, last->after, after);
}

void rewrite_replace_token(struct rewrite *rewrite, const struct token *token, const char *text)
{
    struct edit *edit = edit_of(rewrite, token);

    if (edit == NULL || text == NULL)
        rewrite->arena.failed = true;
    else
        edit->instead = text[0] == '\0' ? "" : join(&rewrite->arena, text, NULL);
}

void rewrite_replace(struct rewrite *rewrite, struct span span, const char *text)
{
    for (const struct token *token = span.first; token < span.end; token++)
        rewrite_replace_token(rewrite, token, token == span.first ? text : "");
}

static void render_token(const struct rewrite *rewrite, const struct token *token, bool first, struct buffer *out)
{
    struct edit edit = rewrite->edits ? rewrite->edits[token - rewrite->span.first] : (struct edit){0};

    if (!first) {
        const char *gap = token[-1].text.bytes + token[-1].text.size;
        buffer_append(out, gap, (size_t)(token->text.bytes - gap));
    }
    if (edit.before != NULL)
        buffer_append_string(out, edit.before);
    if (edit.instead != NULL)
        buffer_append_string(out, edit.instead);
    else if (token->kind == TOKEN_PARAMETER && rewrite->number_parameters)
        buffer_printf(out, "?%u", token->parameter);
    else
        buffer_append(out, token->text.bytes, token->text.size);
    if (edit.after != NULL)
        buffer_append_string(out, edit.after);
}

void rewrite_render(const struct rewrite *rewrite, struct span span, struct buffer *out)
{
    out->failed = out->failed || rewrite->arena.failed;
    for (const struct token *token = span.first; token < span.end; token++)
        render_token(rewrite, token, token == span.first, out);
}

const struct token *rewrite_token_at(const struct rewrite *rewrite, size_t offset)
{
    const struct token *token = rewrite->span.first;
    struct buffer out = {0};

    for (; token < rewrite->span.end; token++) {
        render_token(rewrite, token, token == rewrite->span.first, &out);
        if (out.size > offset)
            break;
    }
    buffer_free(&out);
    return token;
}

void rewrite_free(struct rewrite *rewrite)
{
    arena_free(&rewrite->arena);
    rewrite->edits = NULL;
}
