#include "client/bookmark.h"

#include "client/statement.h"

bool bookmark_init(struct bookmark *bookmark, const struct weir_query *query,
                   const struct weir_collection_options *options, struct error *error)
{
    struct statement statement;
    bool filled = statement_open(&statement, query, error) && CHECK_RESERVED(options, error);

    statement.open.durable = options->durable;
    statement.open.every_ms = options->every_ms;
    filled = filled && frame_append(&bookmark->open, &statement.request.base, error);
    statement_free(&statement);
    return filled;
}

void bookmark_move(struct bookmark *bookmark, const char *token)
{
    buffer_clear(&bookmark->token);
    buffer_append(&bookmark->token, token, strlen(token) + 1);
}

bool bookmark_send(const struct bookmark *bookmark, struct member *member, struct error *error)
{
    struct arena arena = {0};
    Weir__Wire__Request *request =
        frame_unpack(buffer_text(&bookmark->open), &weir__wire__request__descriptor, &arena, error);

    if (request != NULL && bookmark->token.size > 0)
        request->open->resume = bookmark->token.bytes;
    bool sent = request != NULL && member_send(member, request, error);
    arena_free(&arena);
    return sent;
}

void bookmark_free(struct bookmark *bookmark)
{
    buffer_free(&bookmark->open);
    buffer_free(&bookmark->token);
}
