#include "store/accounts.h"

#include "store/internal.h"

#include <stdlib.h>

/* No index holds a hash, since ANALYZE may copy samples of an index to a table that SQL can read. */
static const char tables[] =
    "CREATE TABLE IF NOT EXISTS weir_users (name TEXT PRIMARY KEY COLLATE NOCASE, role TEXT NOT NULL,"
    " created TEXT NOT NULL) WITHOUT ROWID;"
    "CREATE TABLE IF NOT EXISTS weir_credentials (number INTEGER PRIMARY KEY, id TEXT NOT NULL, kind TEXT NOT NULL,"
    " user TEXT NOT NULL COLLATE NOCASE, hash TEXT NOT NULL, label TEXT NOT NULL, role TEXT, parent TEXT,"
    " created TEXT NOT NULL, expires TEXT);";

static const char *const kind_names[] = {"password", "token", "session", "invitation"};

const char *credential_kind_name(enum credential_kind kind)
{
    return kind_names[kind];
}

bool accounts_create_tables(struct db *db, struct error *error)
{
    return db_exec(db, error, "%s", tables);
}

static bool is_named(const void *user, const void *name)
{
    return text_is(text_of(name), ((const struct account *)user)->name);
}

static bool is_with_id(const void *credential, const void *id)
{
    return strcmp(((const struct credential *)credential)->id, id) == 0;
}

static bool is_with_hash(const void *credential, const void *hash)
{
    return strcmp(((const struct credential *)credential)->hash, hash) == 0;
}

static struct account *find_user(const struct accounts *accounts, const char *name)
{
    return hash_find(&accounts->by_name, table_hash_name(text_of(name)), is_named, name);
}

const struct account *accounts_find(const struct accounts *accounts, const char *name)
{
    return find_user(accounts, name);
}

const struct credential *accounts_find_id(const struct accounts *accounts, const char *id)
{
    return hash_find(&accounts->by_id, hash_text(text_of(id)), is_with_id, id);
}

const struct credential *accounts_find_hash(const struct accounts *accounts, const char *hash)
{
    return hash_find(&accounts->by_hash, hash_text(text_of(hash)), is_with_hash, hash);
}

static const char *keep(struct accounts *accounts, sqlite3_stmt *select, int column)
{
    const char *copy = arena_copy(&accounts->arena, text_of(db_column_string(select, column)));

    return copy ? copy : "";
}

static bool add_user(struct accounts *accounts, sqlite3_stmt *select, struct error *error)
{
    struct account *user = &accounts->users[accounts->user_count++];

    *user = (struct account){.name = keep(accounts, select, 0), .created = keep(accounts, select, 2)};
    if (!role_parse(text_of(db_column_string(select, 1)), &user->role, error))
        return error_context(error, "the user \"%s\"", user->name);
    accounts->admin_count += user->role == ROLE_ADMIN;
    return hash_add(&accounts->by_name, table_hash_name(text_of(user->name)), user) || error_no_memory(error);
}

/* One of an unknown kind or user proves nothing, and is left out. */
static bool add_credential(struct accounts *accounts, sqlite3_stmt *select, struct error *error)
{
    struct account *user = find_user(accounts, db_column_string(select, 2));
    size_t kind = 0;

    while (kind < COUNT_OF(kind_names) && strcmp(kind_names[kind], db_column_string(select, 1)) != 0)
        kind++;
    if (user == NULL || kind == COUNT_OF(kind_names))
        return true;
    struct credential *credential = &accounts->credentials[accounts->credential_count++];
    *credential = (struct credential){
        .id = keep(accounts, select, 0),
        .kind = (enum credential_kind)kind,
        .user = user,
        .hash = keep(accounts, select, 3),
        .label = keep(accounts, select, 4),
        .created = keep(accounts, select, 6),
        .expires = keep(accounts, select, 7),
        .expires_s = sqlite3_column_int64(select, 8),
    };
    user->password = kind == CREDENTIAL_PASSWORD ? credential : user->password;
    user->token_count += kind == CREDENTIAL_TOKEN;
    if (kind == CREDENTIAL_INVITATION && !role_parse(text_of(db_column_string(select, 5)), &credential->role, error))
        return false;
    return (hash_add(&accounts->by_id, hash_text(text_of(credential->id)), credential) &&
            hash_add(&accounts->by_hash, hash_text(text_of(credential->hash)), credential)) ||
           error_no_memory(error);
}

static bool add_each(struct accounts *accounts, struct db *db, const char *sql,
                     bool (*add)(struct accounts *, sqlite3_stmt *, struct error *), struct error *error)
{
    sqlite3_stmt *select = db_prepare(db, error, "%s", sql);
    bool ok = true;

    while (db_next(db, select, &ok, error))
        ok = add(accounts, select, error) && db_columns_read(db, error);
    sqlite3_finalize(select);
    return ok && (!accounts->arena.failed || error_no_memory(error));
}

static bool fill(struct accounts *accounts, struct db *db, struct error *error)
{
    static const char users[] = "SELECT name, role, created FROM main.weir_users ORDER BY name";
    static const char credentials[] =
        "SELECT id, kind, user, hash, label, role, created, expires, ifnull(unixepoch(expires), 9223372036854775807)"
        " FROM main.weir_credentials WHERE expires IS NULL OR expires > datetime('now') ORDER BY number";
    int64_t user_count = 0, credential_count = 0;

    if (!db_query_integer(db, &user_count, error, "SELECT count(*) FROM main.weir_users") ||
        !db_query_integer(db, &credential_count, error, "SELECT count(*) FROM main.weir_credentials"))
        return false;
    accounts->users = ARENA_NEW(&accounts->arena, struct account, (size_t)user_count);
    accounts->credentials = ARENA_NEW(&accounts->arena, struct credential, (size_t)credential_count);
    if (accounts->users == NULL || accounts->credentials == NULL)
        return error_no_memory(error);
    return add_each(accounts, db, users, add_user, error) && add_each(accounts, db, credentials, add_credential, error);
}

struct accounts *accounts_load(struct db *db, struct error *error)
{
    struct accounts *accounts = calloc(1, sizeof *accounts);

    if (accounts != NULL ? fill(accounts, db, error) : error_no_memory(error))
        return accounts;
    accounts_free(accounts);
    return NULL;
}

struct accounts *accounts_of_store(struct store *store, struct error *error)
{
    return accounts_load(store->describer, error);
}

void accounts_free(struct accounts *accounts)
{
    if (accounts == NULL)
        return;
    hash_free(&accounts->by_name);
    hash_free(&accounts->by_id);
    hash_free(&accounts->by_hash);
    arena_free(&accounts->arena);
    free(accounts);
}
