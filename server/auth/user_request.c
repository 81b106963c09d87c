#include "server/auth/user_request.h"

#include "base/quantity.h"

#include <stdio.h>

#define MAX_MEMBERS 8 /* more than any request has */
#define DEFAULT_INVITATION_S (INT64_C(7) * 24 * 3600)
#define MAX_VALID_MS (INT64_C(100) * 365 * 24 * 3600 * 1000)

static const struct user_form forms[] = {
    {"GET", "/v1/users", .reply = REPLY_USERS},
    {"POST", "/v1/users", REPLY_USER, ACCOUNT_ADD, "name role password", "name role"},
    {"GET", "/v1/users/", .reply = REPLY_USER},
    {"PUT", "/v1/users/", REPLY_USER, ACCOUNT_ALTER, "role password", ""},
    {"DELETE", "/v1/users/", REPLY_EMPTY, ACCOUNT_REMOVE, "", ""},
    {"GET", "/v1/tokens", .reply = REPLY_TOKENS},
    {"POST", "/v1/tokens", REPLY_ISSUED, ACCOUNT_ISSUE_TOKEN, "user label valid_for", "user"},
    {"DELETE", "/v1/tokens/", REPLY_EMPTY, ACCOUNT_REVOKE_TOKEN, "", ""},
    {"GET", "/v1/invitations", .reply = REPLY_INVITATIONS},
    {"POST", "/v1/invitations", REPLY_ISSUED, ACCOUNT_INVITE, "role label valid_for", "role"},
    {"DELETE", "/v1/invitations/", REPLY_EMPTY, ACCOUNT_REVOKE_INVITATION, "", ""},
    {"POST", "/v1/session", REPLY_EMPTY, ACCOUNT_SIGN_IN, "user password token", ""},
    {"DELETE", "/v1/session", REPLY_EMPTY, ACCOUNT_SIGN_OUT, "", ""},
    {"PUT", "/v1/session/password", REPLY_EMPTY, ACCOUNT_SET_OWN_PASSWORD, "current password", "current password"},
    {"POST", "/v1/register", REPLY_EMPTY, ACCOUNT_REGISTER, "invitation name password", "invitation name password"},
};

static bool is_name_byte(char byte, bool first)
{
    char lower = text_lower(byte);

    return (lower >= 'a' && lower <= 'z') || text_is_digit(byte) || (!first && byte != '\0' && strchr("._@+-", byte));
}

static bool read_name(struct text name, struct account_change *change, struct error *error)
{
    bool ok = name.size > 0 && name.size <= MAX_USER_NAME_BYTES;

    for (size_t i = 0; ok && i < name.size; i++)
        ok = is_name_byte(name.bytes[i], i == 0);
    if (!ok) {
        error_set(error, ERROR_INVALID, "this cannot be a user's name");
        return error_hint(error, "use up to %d of a-z, A-Z, 0-9 and . _ @ + -, with a letter or digit first",
                          MAX_USER_NAME_BYTES);
    }
    memcpy(change->name, name.bytes, name.size);
    change->name[name.size] = '\0';
    return true;
}

static bool read_new_password(struct text password, struct user_request *request, struct error *error)
{
    request->password = password;
    if (password.size < MIN_PASSWORD_BYTES)
        return error_set(error, ERROR_INVALID, "a password needs at least %d characters", MIN_PASSWORD_BYTES);
    if (secret_has_form(password))
        return error_set(error, ERROR_INVALID, "a token cannot be a password");
    return password.size <= MAX_PASSWORD_BYTES ||
           error_set(error, ERROR_LIMIT, "a password is limited to %d bytes", MAX_PASSWORD_BYTES);
}

static bool read_validity(struct text duration, struct account_change *change, struct error *error)
{
    int64_t ms = 0;

    if (!quantity_parse_duration(duration, &ms, error))
        return error_context(error, "valid_for");
    change->valid_s = ms / 1000;
    return (ms >= 1000 && ms <= MAX_VALID_MS) || error_set(error, ERROR_INVALID, "valid_for must be from 1s to 100y");
}

static bool read_member(const struct json_item *item, struct user_request *request, struct error *error)
{
    struct account_change *change = &request->change;

    if (item->kind != JSON_STRING)
        return error_set(error, ERROR_INVALID, "\"%.*s\" must be a string", TEXT_SHOWN(item->key));
    if (text_in(item->key, "name user"))
        return read_name(item->text, change, error);
    if (text_is(item->key, "role"))
        return role_parse(item->text, &change->role, error);
    if (text_is(item->key, "valid_for"))
        return read_validity(item->text, change, error);
    if (text_is(item->key, "password") && change->action != ACCOUNT_SIGN_IN)
        return read_new_password(item->text, request, error);
    if (text_is(item->key, "label")) {
        if (item->text.size > MAX_LABEL_BYTES)
            return error_set(error, ERROR_LIMIT, "a label is limited to %d bytes", MAX_LABEL_BYTES);
        snprintf(change->label, sizeof change->label, "%.*s", (int)item->text.size, item->text.bytes);
    } else if (text_in(item->key, "password current")) {
        request->known_password = item->text;
    } else {
        *(text_is(item->key, "token") ? &request->token : &request->invitation) = item->text;
    }
    return true;
}

static bool check_whole(const struct user_request *request, struct error *error)
{
    const struct account_change *change = &request->change;
    size_t missing = request->form->required[0] != '\0';

    for (const char *at = request->form->required; *at != '\0'; at++)
        missing += *at == ' ';
    JSON_EACH_PART(item, &request->reader, request->reader.items) {
        missing -= item->kind != JSON_NULL && text_in(item->key, request->form->required);
    }
    if (missing > 0)
        return error_set(error, ERROR_INVALID, "the body needs these members: %s", request->form->required);
    if (change->action == ACCOUNT_ALTER && change->role == ROLE_NONE && request->password.bytes == NULL)
        return error_set(error, ERROR_INVALID, "the body needs a role, a password, or both");
    bool has_password = change->name[0] != '\0' && request->known_password.bytes != NULL;
    return change->action != ACCOUNT_SIGN_IN || has_password != (request->token.bytes != NULL) ||
           error_set(error, ERROR_INVALID, "the body needs a user and a password, or a token");
}

static bool read_body(struct user_request *request, struct text body, struct error *error)
{
    struct json_reader *reader = &request->reader;

    *reader = (struct json_reader){.listed_depth = 1, .max_items = MAX_MEMBERS};
    /* The reader's own message could quote a password. */
    if (json_read(reader, body, error) != JSON_OK || reader->items->kind != JSON_OBJECT || reader->overflowed)
        return error_set(error, ERROR_INVALID, "the body must be a JSON object of: %s", request->form->members);
    JSON_EACH_PART(item, reader, reader->items) {
        bool repeats = false;
        for (const struct json_item *earlier = reader->items + 1; earlier < item; earlier++)
            repeats = repeats || text_equal_nocase(earlier->key, item->key);
        if (repeats || !text_in(item->key, request->form->members)) {
            error_set(error, ERROR_INVALID, "the member \"%.*s\" is unknown, or given twice", TEXT_SHOWN(item->key));
            return error_hint(error, "the members are: %s", request->form->members);
        }
        if (item->kind != JSON_NULL && !read_member(item, request, error))
            return false;
    }
    return check_whole(request, error);
}

static const struct user_form *find_form(const char *method, const char *path)
{
    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        size_t size = strlen(forms[i].path);
        if (strcmp(forms[i].method, strcmp(method, "HEAD") == 0 ? "GET" : method) == 0 &&
            strncmp(path, forms[i].path, size) == 0 && (forms[i].path[size - 1] == '/') == (path[size] != '\0'))
            return &forms[i];
    }
    return NULL;
}

static void issue(struct user_request *request)
{
    struct account_change *change = &request->change;
    bool is_session = change->action == ACCOUNT_SIGN_IN || change->action == ACCOUNT_REGISTER;

    if (change->valid_s == 0)
        change->valid_s = is_session ? SESSION_S : change->action == ACCOUNT_INVITE ? DEFAULT_INVITATION_S : 0;
    if (is_session || request->form->reply == REPLY_ISSUED ||
        (change->action == ACCOUNT_ADD && request->password.bytes == NULL))
        secret_make(request->secret, &change->issued);
}

bool user_request_read(struct user_request *request, const char *method, const char *path, struct text body,
                       struct error *error)
{
    const struct user_form *form = request->form = find_form(method, path);
    struct account_change *change = &request->change;

    if (form == NULL)
        return error_set(error, ERROR_NOT_FOUND, "there is no such request about users");
    const char *rest = path + strlen(form->path);
    change->action = form->action;
    request->changes = strcmp(form->method, "GET") != 0;
    if (strcmp(form->path, "/v1/users/") == 0 && !read_name(text_of(rest), change, error))
        return false;
    if (strlen(rest) < sizeof change->revoked)
        memcpy(change->revoked, rest, strlen(rest) + 1);
    if (!request->changes || form->members[0] == '\0')
        return true;
    if (!read_body(request, body, error))
        return false;
    issue(request);
    return true;
}

void user_request_free(struct user_request *request)
{
    json_reader_free(&request->reader);
}

bool user_request_run_on_file(const char *file, const char *method, const char *path, struct text body,
                              struct buffer *reply, struct error *error)
{
    struct user_request request = {0};
    struct accounts *after = NULL;
    bool ok =
        secret_init(error) && user_request_read(&request, method, path, body, error) &&
        (request.password.bytes == NULL || secret_hash_password(request.password, &request.change.password, error)) &&
        (after = account_change_file(file, request.changes ? &request.change : NULL, error)) != NULL &&
        user_request_reply(&request, after, reply, error);

    accounts_free(after);
    user_request_free(&request);
    return ok;
}
