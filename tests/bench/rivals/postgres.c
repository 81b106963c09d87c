#include "tests/bench/rivals/postgres.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <inttypes.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#define HOME "postgres" /* in the scratch folder */

/* docs/performance.md gives the reasons. */
static const char settings[] = "listen_addresses = '127.0.0.1'\n unix_socket_directories = ''\n"
                               "fsync = on\n synchronous_commit = on\n"
                               "shared_buffers = 512MB\n wal_buffers = 16MB\n"
                               "wal_level = minimal\n max_wal_senders = 0\n"
                               "max_wal_size = 8GB\n checkpoint_timeout = 1h\n autovacuum = off\n jit = off\n";

static bool find_program(const char *name, char path[PATH_MAX], struct error *error)
{
    glob_t found = {0};
    const char *newest = NULL;

    snprintf(path, PATH_MAX, "/usr/lib/postgresql/*/bin/%s", name);
    glob(path, 0, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        if (newest == NULL || strverscmp(found.gl_pathv[i], newest) > 0)
            newest = found.gl_pathv[i];
    }
    bool exists = newest != NULL;
    if (exists)
        snprintf(path, PATH_MAX, "%s", newest);
    globfree(&found);
    return exists || error_set(error, ERROR_NOT_FOUND, "there is no %s: install Debian's postgresql", path);
}

/* The password keeps the machine's other users from a superuser's session. */
static bool make_home(struct postgres *postgres, int folder, struct error *error)
{
    const struct passwd *user = postgres->peer.user;
    uint64_t secret = 0;
    bool made = getrandom(&secret, sizeof secret, 0) == sizeof secret && mkdirat(folder, HOME, 0700) == 0;
    int file = made ? openat(folder, HOME "/password", O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600) : -1;

    made = file >= 0 && dprintf(file, "%" PRIx64 "\n", secret) > 0 &&
           (user == NULL || (fchown(file, user->pw_uid, user->pw_gid) == 0 && fchmod(folder, 0711) == 0 &&
                             fchownat(folder, HOME, user->pw_uid, user->pw_gid, 0) == 0));
    if (!made)
        error_fill(error, ERROR_UNAVAILABLE, "cannot make its folder: %s", strerror(errno));
    if (file >= 0)
        close(file);
    snprintf(
        postgres->address, sizeof postgres->address,
        "hostaddr=127.0.0.1 port=%u user=bench dbname=postgres sslmode=disable gssencmode=disable password=%" PRIx64,
        postgres->peer.port, secret);
    return made;
}

/* The first WAL segment is written in full here, as a server that recycles its segments would find it. */
static bool make_cluster(struct postgres *postgres, const struct bench_options *options, struct error *error)
{
    char initdb[PATH_MAX];
    const char *const arguments[] = {initdb,        "--pgdata=postgres/data", "--pwfile=postgres/password",
                                     "--no-locale", "--username=bench",       "--auth=scram-sha-256",
                                     "--no-sync",   "--wal-segsize=256",      "--encoding=UTF8",
                                     NULL};
    int folder = open(options->folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

    if (folder < 0)
        return error_set(error, ERROR_UNAVAILABLE, "cannot open %s: %s", options->folder, strerror(errno));
    bool made = find_program("initdb", initdb, error) && make_home(postgres, folder, error) &&
                peer_start(&postgres->peer, options, arguments, error) &&
                (peer_await(&postgres->peer, options, NULL, NULL, error) ||
                 error_hint(error, "if its user cannot reach the scratch folder, try --folder /var/tmp")) &&
                peer_configure(options, HOME "/data/postgresql.conf", settings, "postgres.", '=', error);
    syncfs(folder);
    close(folder);
    return made;
}

static bool answers(void *address)
{
    return PQping(address) == PQPING_OK;
}

bool postgres_start(struct postgres *postgres, const struct bench_options *options, struct error *error)
{
    char program[PATH_MAX], port[8];
    const char *const arguments[] = {program, "-D", "postgres/data", "-p", port, NULL};

    *postgres = (struct postgres){.peer.stop_signal = SIGQUIT};
    if (geteuid() == 0 && (postgres->peer.user = getpwnam("postgres")) == NULL)
        return error_set(error, ERROR_NOT_FOUND, "it refuses root, and there is no user postgres: run as another user");
    if (!peer_choose_port(&postgres->peer, error))
        return false;
    snprintf(port, sizeof port, "%u", postgres->peer.port);
    return find_program("postgres", program, error) && make_cluster(postgres, options, error) &&
           peer_start(&postgres->peer, options, arguments, error) &&
           peer_await(&postgres->peer, options, answers, postgres->address, error);
}

bool postgres_fail(const PGconn *connection, struct error *error)
{
    return error_set(error, ERROR_UNAVAILABLE, "%s", PQerrorMessage(connection));
}

bool postgres_connect(const struct postgres *postgres, PGconn **connection, struct error *error)
{
    *connection = PQconnectdb(postgres->address);
    return PQstatus(*connection) == CONNECTION_OK || postgres_fail(*connection, error);
}

bool postgres_sql(PGconn *connection, const char *sql, int64_t *value, struct error *error)
{
    PGresult *result = PQexec(connection, sql);
    bool succeeded = PQresultStatus(result) == PGRES_COMMAND_OK || PQresultStatus(result) == PGRES_TUPLES_OK;

    if (succeeded && value != NULL)
        *value = PQntuples(result) > 0 ? strtoll(PQgetvalue(result, 0, 0), NULL, 10) : 0;
    PQclear(result);
    return succeeded || postgres_fail(connection, error);
}
