/* The JSON of users, tokens and invitations. A secret is in just the reply that issues it. */
#include "base/clock.h"
#include "base/json.h"
#include "server/auth/user_request.h"

static void append_member(struct buffer *out, const char *opening, const char *value)
{
    buffer_append_string(out, opening);
    if (value[0] == '\0')
        buffer_append_string(out, "null");
    else
        json_append_string(out, text_of(value));
}

static void append_user(struct buffer *out, const struct account *user, const char *token)
{
    append_member(out, "{\"name\":", user->name);
    append_member(out, ",\"role\":", role_name(user->role));
    append_member(out, ",\"created\":", user->created);
    buffer_printf(out, ",\"has_password\":%s,\"tokens\":%zu", user->password ? "true" : "false", user->token_count);
    if (token[0] != '\0')
        append_member(out, ",\"token\":", token);
    buffer_append_byte(out, '}');
}

static void append_credential(struct buffer *out, const struct credential *credential, const char *secret)
{
    bool is_token = credential->kind == CREDENTIAL_TOKEN;

    append_member(out, "{\"id\":", credential->id);
    append_member(out, is_token ? ",\"user\":" : ",\"invited_by\":", credential->user->name);
    if (!is_token)
        append_member(out, ",\"role\":", role_name(credential->role));
    append_member(out, ",\"label\":", credential->label);
    append_member(out, ",\"created\":", credential->created);
    append_member(out, ",\"expires\":", credential->expires);
    if (secret[0] != '\0')
        append_member(out, is_token ? ",\"token\":" : ",\"invitation\":", secret);
    buffer_append_byte(out, '}');
}

static void append_list(struct buffer *out, const struct accounts *accounts, enum user_reply reply)
{
    enum credential_kind kind = reply == REPLY_TOKENS ? CREDENTIAL_TOKEN : CREDENTIAL_INVITATION;
    int64_t now_s = clock_system.now(&clock_system).seconds;
    const char *comma = "";

    buffer_append_byte(out, '[');
    for (size_t i = 0; reply == REPLY_USERS && i < accounts->user_count; i++) {
        buffer_append_string(out, i > 0 ? "," : "");
        append_user(out, &accounts->users[i], "");
    }
    for (size_t i = 0; reply != REPLY_USERS && i < accounts->credential_count; i++) {
        if (accounts->credentials[i].kind != kind || accounts->credentials[i].expires_s <= now_s)
            continue;
        buffer_append_string(out, comma);
        append_credential(out, &accounts->credentials[i], "");
        comma = ",";
    }
    buffer_append_byte(out, ']');
}

bool user_request_reply(const struct user_request *request, const struct accounts *accounts, struct buffer *reply,
                        struct error *error)
{
    const struct account *user = accounts_find(accounts, request->change.name);
    const struct credential *issued = accounts_find_id(accounts, request->change.issued.id);

    switch (request->form->reply) {
    case REPLY_EMPTY:
        buffer_append_string(reply, "{}");
        break;
    case REPLY_USER:
        if (user == NULL)
            return error_set(error, ERROR_NOT_FOUND, "no such user: %s", request->change.name);
        append_user(reply, user, request->secret);
        break;
    case REPLY_ISSUED:
        if (issued == NULL)
            return error_set(error, ERROR_INVALID, "it has expired already: give a longer valid_for");
        append_credential(reply, issued, request->secret);
        break;
    default:
        append_list(reply, accounts, request->form->reply);
    }
    buffer_append_byte(reply, '\n');
    return !reply->failed || error_no_memory(error);
}
