/* Changes users and their credentials. The store sees hashes alone. Once there is a user, there is always an admin. */
#pragma once

#include "store/accounts.h"

#define MAX_USERS 10000
#define MAX_USER_TOKENS 100
#define MAX_USER_SESSIONS 20 /* one more ends the oldest */
#define MAX_INVITATIONS 1000
#define MAX_LABEL_BYTES 200

/* Nodes send each other these numbers, so they never change. */
enum account_action {
    /* These are for an admin. */
    ACCOUNT_ADD = 0,   /* name, role; a password, a token, or both */
    ACCOUNT_ALTER = 1, /* name; a role, a password, or both */
    ACCOUNT_REMOVE = 2,
    ACCOUNT_ISSUE_TOKEN = 3,
    ACCOUNT_REVOKE_TOKEN = 4,
    ACCOUNT_INVITE = 5,
    ACCOUNT_REVOKE_INVITATION = 6,
    /* These are for the actor's own user. */
    ACCOUNT_SIGN_IN = 7, /* the session lasts no longer than the token that made it */
    ACCOUNT_SIGN_OUT = 8,
    ACCOUNT_SET_OWN_PASSWORD = 9,
    ACCOUNT_REGISTER = 10, /* the actor is an invitation, which is used up; name, password and a session */
};

struct new_credential {
    char id[CREDENTIAL_ID_BYTES]; /* empty for none */
    char hash[CREDENTIAL_HASH_BYTES];
};

/* It owns no memory. */
struct account_change {
    enum account_action action;
    /* The id of the credential by which it is asked for, which is checked again inside the transaction. Empty on a
     * server that had no users. */
    char actor[CREDENTIAL_ID_BYTES];
    char name[MAX_USER_NAME_BYTES + 1];
    enum role role; /* or ROLE_NONE */
    struct new_credential password;
    struct new_credential issued; /* a token, session or invitation */
    char label[MAX_LABEL_BYTES + 1];
    int64_t valid_s;                   /* for what is issued; 0 for ever */
    char revoked[CREDENTIAL_ID_BYTES]; /* the id of a token or invitation */
};

/* Gets the accounts as they are once the change is synced, to free; or NULL and an error. For one that was forwarded
 * it gets NULL and an error without a code: the accounts have come by accounts_follow. */
typedef void account_change_fn(void *context, struct accounts *after, const struct error *error);

/* Loop thread. Unless this fails, `done` is called exactly once, in the order of commits, and never from inside it. */
bool account_change_start(struct store *store, const struct account_change *change, account_change_fn *done,
                          void *context, struct error *error);
/* The same, but it is never forwarded. */
bool account_change_start_here(struct store *store, const struct account_change *change, account_change_fn *done,
                               void *context, struct error *error);

/* For a file that is not served, which is made if it is missing. Whoever can write it needs no actor. A NULL `change`
 * only reads. Returns the accounts afterwards, or NULL on failure. */
struct accounts *account_change_file(const char *path, const struct account_change *change, struct error *error);

/* Inside a transaction. `is_owner` leaves out the check of the actor. Returns likewise. */
struct accounts *account_change_apply(struct db *db, const struct account_change *change, bool is_owner,
                                      struct error *error);
