#include "store/backup.h"

#include "store/guard.h"

#include <stdlib.h>
#include <unistd.h>

#define PAGES_BETWEEN_CHECKS 256

static bool copy_pages(struct db *from, struct db *to, struct deadline *deadline, struct error *error)
{
    sqlite3_backup *backup = sqlite3_backup_init(to->sqlite, "main", from->sqlite, "main");
    int status = backup ? SQLITE_OK : SQLITE_ERROR;
    bool in_time = true;

    while (status == SQLITE_OK && (in_time = deadline_check(deadline, error)))
        status = sqlite3_backup_step(backup, PAGES_BETWEEN_CHECKS);
    sqlite3_backup_finish(backup);
    return in_time && (status == SQLITE_DONE || db_fail(to, error));
}

struct spool *backup_make(struct db *db, const char *data_path, struct deadline *deadline, struct error *error)
{
    char *name = NULL;
    struct spool *spool = spool_new(data_path, &name, error);

    if (spool == NULL)
        return NULL;
    struct db *copy = db_open(name, DB_WRITER, db->clock, error);
    bool ok = copy != NULL && db_exec(copy, error, "PRAGMA journal_mode = MEMORY; PRAGMA synchronous = OFF");
    unlink(name);
    free(name);
    ok = ok && copy_pages(db, copy, deadline, error);
    db_close(copy);
    spool->size = lseek(spool->fd, 0, SEEK_END);
    if (ok)
        return spool;
    error_context(error, "cannot make the copy");
    spool_free(spool);
    return NULL;
}
