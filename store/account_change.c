#include "store/account_change.h"

#include "store/db.h"

#define DELETE_CREDENTIALS "DELETE FROM main.weir_credentials WHERE "

struct edit {
    struct db *db;
    const struct account_change *change;
    const struct accounts *before;
    const struct credential *actor; /* or NULL */
    struct error *error;
};

static bool insert(const struct edit *edit, enum credential_kind kind, const char *user, const char *parent)
{
    const struct account_change *change = edit->change;
    bool is_password = kind == CREDENTIAL_PASSWORD;
    const struct new_credential *made = is_password ? &change->password : &change->issued;

    return made->id[0] == '\0' ||
           db_exec(edit->db, edit->error,
                   "INSERT INTO main.weir_credentials VALUES (NULL, %Q, %Q, %Q, %Q, %Q, %Q, %Q, datetime('now'),"
                   " datetime('now', nullif(%lld, 0) || ' seconds'))",
                   made->id, credential_kind_name(kind), user, made->hash, is_password ? "" : change->label,
                   kind == CREDENTIAL_INVITATION ? role_name(change->role) : NULL, parent,
                   is_password ? 0 : (long long)change->valid_s);
}

/* With the sessions that it made. */
static bool revoke(const struct edit *edit, const char *id)
{
    return db_exec(edit->db, edit->error, DELETE_CREDENTIALS "%Q IN (id, parent)", id);
}

static bool revoke_named(const struct edit *edit, enum credential_kind kind)
{
    const struct credential *credential = accounts_find_id(edit->before, edit->change->revoked);

    if (credential == NULL || credential->kind != kind)
        return error_set(edit->error, ERROR_NOT_FOUND, "there is no %s with that id", credential_kind_name(kind));
    return revoke(edit, credential->id);
}

static bool add_user(const struct edit *edit, enum role role, enum credential_kind issued)
{
    const char *name = edit->change->name;

    if (accounts_find(edit->before, name) != NULL)
        return error_set(edit->error, ERROR_CONFLICT, "there is a user \"%s\" already", name);
    if (edit->before->user_count >= MAX_USERS)
        return error_set(edit->error, ERROR_LIMIT, "a server is limited to %d users", MAX_USERS);
    if (edit->before->admin_count == 0 && role != ROLE_ADMIN) {
        error_set(edit->error, ERROR_CONFLICT, "the first user must be an admin, or nobody could add another");
        return error_hint(edit->error, "add one first: weir user add NAME --role admin");
    }
    return db_exec(edit->db, edit->error,
                   DELETE_CREDENTIALS "user = %Q; INSERT INTO main.weir_users VALUES (%Q, %Q, datetime('now'))", name,
                   name, role_name(role)) &&
           insert(edit, CREDENTIAL_PASSWORD, name, NULL) && insert(edit, issued, name, NULL);
}

/* Whoever knew the old one may be signed in, so only the actor's session stays. */
static bool set_password(const struct edit *edit, const struct account *user)
{
    return db_exec(edit->db, edit->error,
                   DELETE_CREDENTIALS "user = %Q AND (kind = 'password' OR kind = 'session' AND id <> %Q)", user->name,
                   edit->change->actor) &&
           insert(edit, CREDENTIAL_PASSWORD, user->name, NULL);
}

/* Invitations go with the right to make them. */
static bool leave_admins(const struct edit *edit, const struct account *user)
{
    if (user->role == ROLE_ADMIN && edit->before->admin_count == 1) {
        error_set(edit->error, ERROR_CONFLICT, "\"%s\" is the last admin", user->name);
        return error_hint(edit->error, "make another user an admin first");
    }
    return db_exec(edit->db, edit->error, DELETE_CREDENTIALS "user = %Q AND kind = 'invitation'", user->name);
}

static bool alter_user(const struct edit *edit, const struct account *user)
{
    enum role role = edit->change->role != ROLE_NONE ? edit->change->role : user->role;

    return (role == ROLE_ADMIN || leave_admins(edit, user)) &&
           db_exec(edit->db, edit->error, "UPDATE main.weir_users SET role = %Q WHERE name = %Q", role_name(role),
                   user->name) &&
           (edit->change->password.id[0] == '\0' || set_password(edit, user));
}

static bool change_user(const struct edit *edit)
{
    const struct account *user = accounts_find(edit->before, edit->change->name);

    if (user == NULL)
        return error_set(edit->error, ERROR_NOT_FOUND, "no such user: %s", edit->change->name);
    if (edit->change->action == ACCOUNT_ALTER)
        return alter_user(edit, user);
    if (edit->change->action == ACCOUNT_REMOVE) {
        return leave_admins(edit, user) &&
               db_exec(edit->db, edit->error,
                       DELETE_CREDENTIALS "user = %Q; DELETE FROM main.weir_users WHERE name = %Q", user->name,
                       user->name);
    }
    if (user->token_count >= MAX_USER_TOKENS) {
        error_set(edit->error, ERROR_LIMIT, "a user is limited to %d tokens", MAX_USER_TOKENS);
        return error_hint(edit->error, "revoke one first");
    }
    return insert(edit, CREDENTIAL_TOKEN, user->name, NULL);
}

static bool invite(const struct edit *edit)
{
    size_t count = 0;

    if (edit->actor == NULL) {
        error_set(edit->error, ERROR_CONFLICT, "an invitation is made by an admin, on a running server");
        return error_hint(edit->error, "make the first admin with: weir user add NAME --role admin");
    }
    for (size_t i = 0; i < edit->before->credential_count; i++)
        count += edit->before->credentials[i].kind == CREDENTIAL_INVITATION;
    if (count >= MAX_INVITATIONS)
        return error_set(edit->error, ERROR_LIMIT, "a server is limited to %d open invitations", MAX_INVITATIONS);
    return insert(edit, CREDENTIAL_INVITATION, edit->actor->user->name, NULL);
}

/* A session lasts no longer than the token that signed in. */
static bool expire_with_actor(const struct edit *edit)
{
    return edit->actor->expires_s == INT64_MAX ||
           db_exec(edit->db, edit->error, "UPDATE main.weir_credentials SET expires = min(expires, %Q) WHERE id = %Q",
                   edit->actor->expires, edit->change->issued.id);
}

static bool sign_in(const struct edit *edit)
{
    const struct credential *actor = edit->actor;

    return insert(edit, CREDENTIAL_SESSION, actor->user->name, actor->kind == CREDENTIAL_TOKEN ? actor->id : NULL) &&
           expire_with_actor(edit) &&
           db_exec(edit->db, edit->error,
                   DELETE_CREDENTIALS "number IN (SELECT number FROM main.weir_credentials"
                                      " WHERE user = %Q AND kind = 'session' ORDER BY number DESC LIMIT -1 OFFSET %d)",
                   actor->user->name, MAX_USER_SESSIONS);
}

static bool carry_out(const struct edit *edit)
{
    switch (edit->change->action) {
    case ACCOUNT_ADD:
        return add_user(edit, edit->change->role, CREDENTIAL_TOKEN);
    case ACCOUNT_REVOKE_TOKEN:
        return revoke_named(edit, CREDENTIAL_TOKEN);
    case ACCOUNT_INVITE:
        return invite(edit);
    case ACCOUNT_REVOKE_INVITATION:
        return revoke_named(edit, CREDENTIAL_INVITATION);
    case ACCOUNT_SIGN_IN:
        return sign_in(edit);
    case ACCOUNT_SIGN_OUT:
        return revoke(edit, edit->actor->id);
    case ACCOUNT_SET_OWN_PASSWORD:
        return set_password(edit, edit->actor->user);
    case ACCOUNT_REGISTER:
        return revoke(edit, edit->actor->id) && add_user(edit, edit->actor->role, CREDENTIAL_SESSION);
    default:
        return change_user(edit);
    }
}

/* An earlier change may have taken away, since the request came, the right to make this one. */
static bool check_actor(const struct edit *edit, bool is_owner)
{
    const struct credential *actor = edit->actor;
    enum account_action action = edit->change->action;
    bool is_for_admins = action < ACCOUNT_SIGN_IN;

    if (actor == NULL ? is_for_admins && (is_owner || edit->before->user_count == 0)
                      : (actor->kind == CREDENTIAL_INVITATION) == (action == ACCOUNT_REGISTER) &&
                            (!is_for_admins || actor->user->role == ROLE_ADMIN))
        return true;
    return error_set(edit->error, ERROR_DENIED, "the right to make this change has ended");
}

struct accounts *account_change_apply(struct db *db, const struct account_change *change, bool is_owner,
                                      struct error *error)
{
    struct accounts *before = accounts_load(db, error);

    if (before == NULL)
        return NULL;
    const struct edit edit = {db, change, before, accounts_find_id(before, change->actor), error};
    bool ok = check_actor(&edit, is_owner) && db_exec(db, error, DELETE_CREDENTIALS "expires <= datetime('now')") &&
              carry_out(&edit);
    accounts_free(before);
    return ok ? accounts_load(db, error) : NULL;
}
