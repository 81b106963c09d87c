/* Users, and the hashes of what they prove themselves with, at one moment. It never changes. Any thread. */
#pragma once

#include "base/arena.h"
#include "base/hash.h"
#include "base/role.h"

#define CREDENTIAL_ID_BYTES 13    /* twelve hexadecimal digits */
#define CREDENTIAL_HASH_BYTES 128 /* as text */

enum credential_kind { CREDENTIAL_PASSWORD, CREDENTIAL_TOKEN, CREDENTIAL_SESSION, CREDENTIAL_INVITATION };

struct account {
    const char *name;
    enum role role;
    const char *created;
    const struct credential *password; /* or NULL */
    size_t token_count;
};

struct credential {
    const char *id; /* no secret, and never used again */
    enum credential_kind kind;
    const struct account *user; /* of an invitation: who made it */
    const char *hash;
    const char *label;
    enum role role; /* what an invitation gives */
    const char *created;
    const char *expires; /* empty for never */
    int64_t expires_s;   /* since 1970; INT64_MAX for never */
};

struct accounts {
    struct account *users; /* in order of name */
    size_t user_count;
    size_t admin_count;
    struct credential *credentials; /* oldest first */
    size_t credential_count;

    struct arena arena;
    struct hash_table by_name, by_id, by_hash;
};

struct db;
struct store;

bool accounts_create_tables(struct db *db, struct error *error);
/* Both leave out what has expired, and return NULL on failure. The second is for just after store_open. */
struct accounts *accounts_load(struct db *db, struct error *error);
struct accounts *accounts_of_store(struct store *store, struct error *error);
/* In a cluster: gives `take` the accounts, to keep and free, each time that another node's commit or file has changed
 * them, and before that is published. Loop thread. */
typedef void accounts_fn(void *context, struct accounts *accounts);
void accounts_follow(struct store *store, accounts_fn *take, void *context);
void accounts_free(struct accounts *accounts); /* Accepts NULL. */

/* Each gives NULL when there is none. Names match in any letter case. */
const struct account *accounts_find(const struct accounts *accounts, const char *name);
const struct credential *accounts_find_id(const struct accounts *accounts, const char *id);
const struct credential *accounts_find_hash(const struct accounts *accounts, const char *hash);

/* As the file and messages have it. */
const char *credential_kind_name(enum credential_kind kind);
