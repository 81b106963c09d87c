#include "store/system_tables.h"

#include "base/stored_time.h"
#include "store/batch_table.h"

#include <math.h>

static const char stream_columns[] =
    "name TEXT, time_column TEXT, rows LONG, bytes LONG, disk_bytes LONG, memory_rows LONG, memory_bytes LONG,"
    " unsaved_rows LONG, rows_per_second DOUBLE,"
    " dropped_rows LONG, oldest TIMESTAMP TEXT, newest TIMESTAMP TEXT, watermark TIMESTAMP TEXT, options JSON TEXT,"
    " description TEXT, meta JSON TEXT";
#define STREAM_COLUMN_COUNT 16

/* `definition` is on a row of: name, options, description, meta. */
static bool add_stream(struct db *db, struct mirror *mirror, const struct table *stream, sqlite3_stmt *definition,
                       struct batch *rows, struct error *error)
{
    struct mirror_usage usage = mirror_stream_usage(mirror, stream);
    struct stream_state state;
    struct instant oldest, newest;
    char times[3][INSTANT_TEXT_BYTES];

    if (!stream_state_load(db, stream, &state, error) || !stream_time_bound(db, stream, false, &oldest, error) ||
        !stream_time_bound(db, stream, true, &newest, error))
        return false;
    int64_t stored_bytes = stream_state_stored_bytes(&state, stream);
    const struct value values[STREAM_COLUMN_COUNT] = {
        value_text(text_of(stream->name)),
        value_text(text_of(stream->columns[stream->time_column].name)),
        value_integer(state.rows),
        value_integer(state.bytes),
        value_integer(stream->options.persists ? stored_bytes : 0),
        value_integer(stream->options.persists ? (int64_t)usage.rows : state.rows),
        value_integer((int64_t)usage.bytes + (stream->options.persists ? 0 : stored_bytes)),
        value_integer(MAX(usage.next_rowid - state.next_rowid, 0)),
        value_real(round(usage.rows_per_second * 10) / 10),
        value_integer(state.dropped_rows),
        stored_time_value(oldest, times[0]),
        stored_time_value(newest, times[1]),
        stored_time_value(watermark_at(&state.watermark, &stream->options, db->clock->now(db->clock)), times[2]),
        db_column(definition, 1),
        db_column(definition, 2),
        db_column(definition, 3),
    };
    for (size_t i = 0; i < COUNT_OF(values); i++)
        batch_put(rows, values[i]);
    batch_end_row(rows, rows->row_count + 1, 1);
    return !rows->failed || error_no_memory(error);
}

static bool scan_streams(struct db *db, void *mirror, const struct scan_request *request, struct scan *scan,
                         struct error *error)
{
    static const char sql[] = "SELECT name, json_remove(options, '$.description', '$.meta'), options ->> 'description',"
                              " options ->> 'meta' FROM main.weir_stream_definitions ORDER BY name";
    struct catalog *known = mirror_catalog(mirror);
    struct catalog *catalog = catalog_load(db, known, error); /* the connection may be at another commit than memory */
    sqlite3_stmt *definitions = catalog ? db_cached(db, sql, error) : NULL;
    bool ok = (scan->owned = batch_new(STREAM_COLUMN_COUNT)) != NULL || error_no_memory(error);

    (void)request;
    db->read_clock = true; /* the watermark of an idle stream follows it */
    while (db_next(db, definitions, &ok, error)) {
        const struct table *stream = catalog_find(catalog, text_of(db_column_string(definitions, 0)));
        if (stream != NULL && stream->kind == TABLE_STREAM)
            ok = add_stream(db, mirror, stream, definitions, scan->owned, error);
    }
    catalog_release(catalog);
    catalog_release(known);
    return ok && (scan_add(scan, scan->owned, 0, scan->owned->row_count) || error_no_memory(error));
}

/* A join scans its inner table once for each outer row, so a statement keeps the rows that it got first. */
static bool scan_census(struct db *db, struct census *census, enum census_subject subject, struct scan *scan,
                        struct error *error)
{
    struct batch **kept = &db->census_rows[subject];

    db->read_clock = true; /* the rows change without a commit */
    scan->owned = *kept ? batch_retain(*kept) : census_take(census, subject, db->deadline, error);
    if (scan->owned == NULL)
        return false;
    if (db->guarded && *kept == NULL)
        *kept = batch_retain(scan->owned);
    return scan_add(scan, scan->owned, 0, scan->owned->row_count) || error_no_memory(error);
}

static bool scan_collections(struct db *db, void *census, const struct scan_request *request, struct scan *scan,
                             struct error *error)
{
    (void)request;
    return scan_census(db, census, CENSUS_COLLECTIONS, scan, error);
}

static bool scan_flows(struct db *db, void *census, const struct scan_request *request, struct scan *scan,
                       struct error *error)
{
    (void)request;
    return scan_census(db, census, CENSUS_FLOWS, scan, error);
}

static bool scan_connectors(struct db *db, void *census, const struct scan_request *request, struct scan *scan,
                            struct error *error)
{
    (void)request;
    return scan_census(db, census, CENSUS_CONNECTORS, scan, error);
}

static bool scan_nodes(struct db *db, void *census, const struct scan_request *request, struct scan *scan,
                       struct error *error)
{
    (void)request;
    return scan_census(db, census, CENSUS_NODES, scan, error);
}

bool system_tables_add(struct db *db, struct mirror *mirror, struct census *census, struct error *error)
{
    const struct batch_source streams = {stream_columns, -1, scan_streams, mirror, NULL};
    const struct batch_source collections = {CENSUS_COLUMNS, -1, scan_collections, census, NULL};
    const struct batch_source flows = {FLOW_CENSUS_COLUMNS, -1, scan_flows, census, NULL};
    const struct batch_source connectors = {CONNECTOR_CENSUS_COLUMNS, -1, scan_connectors, census, NULL};
    const struct batch_source nodes = {NODE_CENSUS_COLUMNS, -1, scan_nodes, census, NULL};

    return batch_table_add(db, "weir_streams", &streams, error) &&
           batch_table_add(db, "weir_collections", &collections, error) &&
           batch_table_add(db, "weir_flows", &flows, error) &&
           batch_table_add(db, "weir_connectors", &connectors, error) &&
           batch_table_add(db, "weir_nodes", &nodes, error);
}
