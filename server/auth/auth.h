/* The one place that says who a connection is, and whether it may do a thing. Loop thread only.
 *
 * A server without users is open: whoever presents anything, or nothing, is an admin. */
#pragma once

#include "server/net/connection.h"
#include "store/account_change.h"
#include "store/request.h"

struct auth;

/* Reads the users of the hub's store. NULL on failure. */
struct auth *auth_new(struct hub *hub, struct error *error);
/* After the store is closed and the workers are done. Accepts NULL. */
void auth_free(struct auth *auth);
/* Call about ten times a second, to end the connections of sessions that have expired. */
void auth_tick(struct auth *auth);

/* Lent until the loop goes on. */
const struct accounts *auth_accounts(const struct auth *auth);
struct passwords *auth_passwords(const struct auth *auth);
/* The credential of that kind whose secret this is, or NULL. Lent likewise. */
const struct credential *auth_find(const struct auth *auth, struct text secret, enum credential_kind kind);

/* Each gives the connection a new identity, which on failure has no rights. */
bool auth_present(struct connection *connection, const struct credential *credential, struct error *error);
/* An empty token is a missing one. */
bool auth_present_token(struct connection *connection, struct text token, struct error *error);
/* For a first message, which should be {"token": "..."}. *was_token says whether it was, and so is used up. */
bool auth_present_message(struct connection *connection, struct text message, bool *was_token, struct error *error);
void auth_forget(struct connection *connection);

bool auth_require(const struct connection *connection, enum role role, struct error *error);
/* The same for what goes on: the connection is ended if its role falls below this. */
bool auth_require_lasting(struct connection *connection, enum role role, struct error *error);
/* As request_new, in the name of the connection's user, whose role must allow the SQL. */
struct request *auth_new_request(const struct connection *connection, const struct query *query, struct error *error);

/* Lives inside its owner, which keeps it until `done` is called. */
struct auth_change {
    struct account_change change;
    struct connection *asker; /* the owner sets it to NULL if that closes */
    /* `error` is NULL on success. The change then holds, and the connections that lose their rights end after this. */
    void (*done)(struct auth_change *change, const struct error *error);
    struct auth *auth;
    char actor[MAX_USER_NAME_BYTES + 1],
        subject[MAX_USER_NAME_BYTES + 1]; /* for the log, since the change may remove them */
};

/* Unless it fails, `done` is called exactly once, and never from inside this call. */
bool auth_change_start(struct auth *auth, struct auth_change *change, struct error *error);
