#include "store/batch_table.h"

#include <stdlib.h>

/* A plan's number holds the order in these bits, and above them a bit for each bound that is an upper one. */
enum { PLAN_BY_TIME = 1, PLAN_BACKWARDS = 2, PLAN_FIRST_BOUND = 4 };

struct module {
    struct db *db;
    struct batch_source source;
    char declaration[];
};

struct vtab {
    sqlite3_vtab base;
    const struct module *module;
};

struct cursor {
    sqlite3_vtab_cursor base;
    const struct module *module;
    struct scan scan;
    bool backwards;
    size_t parts_done;
    uint32_t rows_done;       /* of the current part */
    const struct batch *rows; /* NULL at the end */
    uint32_t row;
};

bool scan_add(struct scan *scan, const struct batch *rows, uint32_t first, uint32_t end)
{
    if (!ARRAY_RESERVE(scan->parts, scan->capacity, scan->count + 1))
        return false;
    scan->parts[scan->count++] = (struct scan_part){rows, first, end};
    return true;
}

static int connect_table(sqlite3 *sqlite, void *context, int count, const char *const *arguments, sqlite3_vtab **out,
                         char **message)
{
    const struct module *module = context;
    bool guarded = module->db->guarded;

    (void)count, (void)arguments, (void)message;
    module->db->guarded = false; /* declaring asks to read sqlite_master, which users may not do in memory */
    int status = sqlite3_declare_vtab(sqlite, module->declaration);
    module->db->guarded = guarded;
    if (status != SQLITE_OK)
        return status;
    struct vtab *vtab = calloc(1, sizeof *vtab);
    if (vtab == NULL)
        return SQLITE_NOMEM;
    vtab->module = module;
    *out = &vtab->base;
    return SQLITE_OK;
}

static int disconnect_table(sqlite3_vtab *vtab)
{
    free(vtab);
    return SQLITE_OK;
}

static int plan_scan(sqlite3_vtab *vtab, sqlite3_index_info *info)
{
    int time_column = ((struct vtab *)vtab)->module->source.time_column;
    int bound_count = 0;

    info->estimatedCost = 1e6;
    if (time_column < 0)
        return SQLITE_OK;
    for (int i = 0; i < info->nConstraint && bound_count < MAX_SCAN_BOUNDS; i++) {
        int op = info->aConstraint[i].op;
        bool upper = op == SQLITE_INDEX_CONSTRAINT_LT || op == SQLITE_INDEX_CONSTRAINT_LE;
        bool lower = op == SQLITE_INDEX_CONSTRAINT_GT || op == SQLITE_INDEX_CONSTRAINT_GE;
        if (!info->aConstraint[i].usable || info->aConstraint[i].iColumn != time_column || !(upper || lower) ||
            sqlite3_stricmp(sqlite3_vtab_collation(info, i), "BINARY") != 0)
            continue;
        info->idxNum |= upper ? PLAN_FIRST_BOUND << bound_count : 0;
        info->aConstraintUsage[i].argvIndex = ++bound_count;
        info->estimatedCost /= 4;
    }
    bool then_by_rowid =
        info->nOrderBy == 2 && info->aOrderBy[1].iColumn < 0 && info->aOrderBy[1].desc == info->aOrderBy[0].desc;
    if ((info->nOrderBy == 1 || then_by_rowid) && info->aOrderBy[0].iColumn == time_column) {
        info->idxNum |= PLAN_BY_TIME | (info->aOrderBy[0].desc ? PLAN_BACKWARDS : 0);
        info->orderByConsumed = 1;
    }
    return SQLITE_OK;
}

static int open_cursor(sqlite3_vtab *vtab, sqlite3_vtab_cursor **out)
{
    struct cursor *cursor = calloc(1, sizeof *cursor);

    if (cursor == NULL)
        return SQLITE_NOMEM;
    cursor->module = ((struct vtab *)vtab)->module;
    *out = &cursor->base;
    return SQLITE_OK;
}

static int close_cursor(sqlite3_vtab_cursor *base)
{
    struct cursor *cursor = (struct cursor *)base;

    batch_release(cursor->scan.owned);
    free(cursor->scan.parts);
    free(cursor);
    return SQLITE_OK;
}

static int next_row(sqlite3_vtab_cursor *base)
{
    struct cursor *cursor = (struct cursor *)base;
    const struct scan *scan = &cursor->scan;

    for (; cursor->parts_done < scan->count; cursor->parts_done++, cursor->rows_done = 0) {
        const struct scan_part *part =
            &scan->parts[cursor->backwards ? scan->count - 1 - cursor->parts_done : cursor->parts_done];
        if (part->first + cursor->rows_done == part->end)
            continue;
        cursor->rows = part->rows;
        cursor->row = cursor->backwards ? part->end - 1 - cursor->rows_done : part->first + cursor->rows_done;
        cursor->rows_done++;
        if (cursor->module->source.current != NULL)
            *cursor->module->source.current = cursor->row;
        return SQLITE_OK;
    }
    cursor->rows = NULL;
    return SQLITE_OK;
}

static int start_scan(sqlite3_vtab_cursor *base, int plan, const char *plan_text, int count, sqlite3_value **bounds)
{
    struct cursor *cursor = (struct cursor *)base;
    const struct module *module = cursor->module;
    struct scan_request request = {.by_time = (plan & PLAN_BY_TIME) != 0};

    (void)plan_text;
    for (int i = 0; i < count; i++) {
        struct value time = db_value(bounds[i]);
        if (time.kind == VALUE_TEXT)
            request.bounds[request.bound_count++] = (struct scan_bound){time, (plan & PLAN_FIRST_BOUND << i) != 0};
    }
    batch_release(cursor->scan.owned);
    cursor->scan.owned = NULL;
    cursor->scan.count = cursor->parts_done = cursor->rows_done = 0;
    cursor->backwards = (plan & PLAN_BACKWARDS) != 0;
    struct error error;
    if (module->source.scan(module->db, module->source.context, &request, &cursor->scan, &error))
        return next_row(base);
    module->db->fault = error;
    return SQLITE_ERROR;
}

static int at_end(sqlite3_vtab_cursor *base)
{
    return ((struct cursor *)base)->rows == NULL;
}

static int read_column(sqlite3_vtab_cursor *base, sqlite3_context *context, int column)
{
    const struct cursor *cursor = (struct cursor *)base;

    db_return(context, batch_get(cursor->rows, cursor->row, (uint32_t)column));
    return SQLITE_OK;
}

static int read_rowid(sqlite3_vtab_cursor *base, sqlite3_int64 *rowid)
{
    const struct cursor *cursor = (struct cursor *)base;

    *rowid = cursor->rows->ids[cursor->row];
    return SQLITE_OK;
}

static const sqlite3_module methods = {
    .xConnect = connect_table,
    .xBestIndex = plan_scan,
    .xDisconnect = disconnect_table,
    .xOpen = open_cursor,
    .xClose = close_cursor,
    .xFilter = start_scan,
    .xNext = next_row,
    .xEof = at_end,
    .xColumn = read_column,
    .xRowid = read_rowid,
};

bool batch_table_add(struct db *db, const char *name, const struct batch_source *source, struct error *error)
{
    static const char start[] = "CREATE TABLE x(";
    struct module *module = malloc(sizeof *module + sizeof start + strlen(source->columns) + 1);

    if (module == NULL)
        return error_no_memory(error);
    *module = (struct module){db, *source};
    stpcpy(stpcpy(stpcpy(module->declaration, start), source->columns), ")");
    return sqlite3_create_module_v2(db->sqlite, name, &methods, module, free) == SQLITE_OK || error_no_memory(error);
}

void batch_table_remove(struct db *db, const char *name)
{
    sqlite3_create_module(db->sqlite, name, NULL, NULL);
}
