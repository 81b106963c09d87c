/* Follows a stream of another Weir by rowid. A collection of its newest row says when there is more on disk, and plain
 * queries fetch that, a range at a time. So a history of any size is read once, at the pace that it is stored.
 *
 * The state's key is "tail:" and a hash of the address and the stream's name. Its value is "ROWID SEQ TIME": the last
 * row that was looked at, and the commit and the time of the newest row then. Those two tell a stream that has started
 * anew. */
#include "base/hash.h"
#include "server/connect/transports/remote.h"
#include "store/sql/select.h"
#include "store/table.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#define PAGE_ROWIDS 100000
#define NOT_A_FILTER "select over current_time current_date current_timestamp"

struct tail_mark {
    int64_t rowid;
    uint64_t seq;
    char time[INSTANT_TEXT_BYTES];
};

struct remote_tail {
    struct remote *remote;
    struct select select;
    struct text name;
    char key[32];
    struct tail_mark done, newest;
    int64_t page_end;      /* 0 while none is asked for */
    struct arena arena;    /* of the columns */
    struct field *columns; /* the query's, and then the rowid */
    uint32_t column_count;
    struct buffer sql;
};

/* Whether it reads the clock, or a table after IN. */
static bool depends_on_more(struct span span)
{
    for (const struct token *token = span.first; token < span.end; token++) {
        if (token_in(token, NOT_A_FILTER) || token_spells(token, text_of("now")) ||
            (token_is(token, "(") && token->partner == 1) || (token_is(token, "in") && !token_is(token + 1, "(")))
            return true;
    }
    return false;
}

static bool is_filter(struct remote_tail *tail)
{
    struct remote *remote = tail->remote;
    struct select *select = &tail->select;
    struct select_source source;
    struct span all;

    if (tokens_scan(text_of(remote->query), &remote->arena, &all, &(struct error){0}) == NULL)
        return false;
    all.end -= token_is(all.end - 1, ";");
    if (!token_is(all.first, "select") || span_search(all, "; group having window order limit join") != NULL)
        return false;
    select_parse(all, select);
    struct span from = select->from;
    if (select->distinct || select->compound || span_empty(select->columns) || !select_next_source(&from, &source) ||
        !span_empty(from) || source.name == NULL || source.function)
        return false;
    tail->name = token_unquote(source.name, &remote->arena);
    return !depends_on_more((struct span){all.first + 1, all.end});
}

static void append_span(struct buffer *sql, const char *before, struct span span)
{
    buffer_append_string(sql, before);
    buffer_append(sql, span_text(span).bytes, span_text(span).size);
}

bool remote_tail_open(struct remote *remote, struct remote_tail **opened, struct error *error)
{
    struct remote_tail *tail = calloc(1, sizeof *tail);

    if (tail == NULL)
        return error_no_memory(error);
    tail->remote = remote;
    if (!is_filter(tail) || remote->arena.failed) {
        free(tail);
        return !remote->arena.failed || error_no_memory(error);
    }
    *opened = tail;
    buffer_append_string(&tail->sql, "SELECT time_column FROM weir_streams WHERE name = ");
    buffer_append_quoted(&tail->sql, tail->name, '\'');
    /* Only an aggregate makes a row of none. */
    append_span(&tail->sql, " COLLATE NOCASE AND 0 = (SELECT count(*) FROM (SELECT ", tail->select.columns);
    append_span(&tail->sql, " FROM ", tail->select.from);
    buffer_append_string(&tail->sql, " WHERE 0))");
    return remote_ask(remote, REMOTE_PROBE_ID, &tail->sql, error);
}

static struct text recall_under(struct remote_tail *tail, uint64_t subject)
{
    (void)snprintf(tail->key, sizeof tail->key, "tail:%016" PRIx64, subject ^ table_hash_name(tail->name));
    return source_recall(tail->remote->source, text_of(tail->key));
}

/* The nodes of a cluster share one position, which starts from that of the server that became the first. */
static void recall(struct remote_tail *tail)
{
    char text[3 * INSTANT_TEXT_BYTES] = "", *at = text;

    struct text stored = recall_under(tail, tail->remote->subject);
    if (tail->remote->cluster != 0) {
        struct text shared = recall_under(tail, tail->remote->cluster);
        stored = shared.bytes ? shared : stored;
    }
    if (stored.bytes == NULL || stored.size >= sizeof text)
        return;
    memcpy(text, stored.bytes, stored.size);
    tail->done.rowid = strtoll(at, &at, 10);
    tail->done.seq = strtoull(at, &at, 10);
    (void)snprintf(tail->done.time, sizeof tail->done.time, "%.*s", INSTANT_TEXT_BYTES - 1, at + (*at == ' '));
    if (tail->done.seq > tail->remote->seq) /* it has another data file now */
        tail->done = (struct tail_mark){0};
}

static bool watch_newest(struct remote_tail *tail, struct value time_column, struct error *error)
{
    struct buffer *sql = &tail->sql;

    if (time_column.kind != VALUE_TEXT)
        return remote_refuse_reply(error);
    recall(tail);
    buffer_clear(sql);
    buffer_append_string(sql, "SELECT _rowid_, ");
    buffer_append_quoted(sql, value_bytes(time_column), '"');
    buffer_append_string(sql, " FROM ");
    buffer_append_quoted(sql, tail->name, '"');
    buffer_append_string(sql, " ORDER BY _rowid_ DESC LIMIT 1");
    return buffer_string(sql) ? remote_watch(tail->remote, sql->bytes, NULL, error) : error_no_memory(error);
}

static bool ask_for_page(struct remote_tail *tail, struct error *error)
{
    struct buffer *sql = &tail->sql;
    int64_t behind = MAX(tail->newest.rowid - tail->done.rowid, 0);

    source_set_lag(tail->remote->source, behind);
    if (tail->page_end != 0 || behind == 0)
        return true;
    tail->page_end = tail->done.rowid + MIN(behind, PAGE_ROWIDS);
    buffer_clear(sql);
    append_span(sql, "SELECT ", tail->select.columns);
    append_span(sql, ", _rowid_ FROM ", tail->select.from);
    buffer_printf(sql, " WHERE _rowid_ > %" PRId64 " AND _rowid_ <= %" PRId64, tail->done.rowid, tail->page_end);
    if (!span_empty(tail->select.where)) {
        append_span(sql, " AND (", tail->select.where);
        buffer_append_byte(sql, ')');
    }
    buffer_append_string(sql, " ORDER BY _rowid_");
    return remote_ask(tail->remote, REMOTE_PAGE_ID, sql, error);
}

/* Deleting the newest rows takes the rowid back too, but not the time forward. */
static void check_for_new_stream(struct remote_tail *tail)
{
    struct error why;

    if (tail->newest.rowid <= tail->done.rowid && strcmp(tail->newest.time, tail->done.time) > 0) {
        tail->done = (struct tail_mark){0};
    } else if (tail->newest.rowid < tail->done.rowid) {
        error_fill(&why, ERROR_CONFLICT,
                   "the other server's stream ends before the rows that were read; if it was made anew, drop this "
                   "source and create it again");
        source_complain(tail->remote->source, &why, tail->name);
    }
}

static bool take_newest(struct remote_tail *tail, const Weir__Wire__Push *push, struct error *error)
{
    struct rows_reader reader;

    if (!rows_reader_init(&reader, push->rows, error))
        return false;
    if (reader.row_count == 0)
        return true;
    if (reader.column_count != 2)
        return remote_refuse_reply(error);
    struct value rowid = rows_reader_next(&reader), time = rows_reader_next(&reader);
    if (rowid.kind != VALUE_INTEGER || time.kind != VALUE_TEXT)
        return remote_refuse_reply(error);
    bool anew = (push->reset || tail->newest.rowid == 0) && tail->page_end == 0;
    tail->newest = (struct tail_mark){.rowid = MAX(rowid.integer, 0), .seq = push->seq};
    memcpy(tail->newest.time, time.bytes, MIN(time.size, sizeof tail->newest.time - 1));
    if (anew)
        check_for_new_stream(tail);
    return ask_for_page(tail, error);
}

static bool read_page(struct remote_tail *tail, const Weir__Wire__Result *piece, struct records *records,
                      struct error *error)
{
    struct rows_reader reader;

    if (piece->n_columns > 0) {
        arena_reset(&tail->arena);
        tail->column_count = (uint32_t)piece->n_columns;
        if ((tail->columns = remote_read_columns(piece->columns, piece->n_columns, &tail->arena)) == NULL)
            return error_no_memory(error);
    }
    if (!rows_reader_init(&reader, piece->rows, error))
        return false;
    if (reader.row_count == 0)
        return true;
    if (reader.column_count != tail->column_count || reader.column_count < 2)
        return remote_refuse_reply(error);
    if (!remote_start_records(records, tail->columns, tail->column_count - 1))
        return error_no_memory(error);
    for (uint32_t row = 0; row < reader.row_count; row++) {
        for (uint32_t column = 0; column < records->field_count; column++)
            batch_put(records->rows, rows_reader_next(&reader));
        struct value rowid = rows_reader_next(&reader);
        tail->done.rowid = rowid.kind == VALUE_INTEGER ? MAX(rowid.integer, 0) : tail->done.rowid;
        batch_end_row(records->rows, tail->done.rowid, 1);
    }
    return !records->rows->failed || error_no_memory(error);
}

static bool take_page(struct remote_tail *tail, const Weir__Wire__Result *piece, struct error *error)
{
    struct records records = {0};
    char value[3 * INSTANT_TEXT_BYTES];
    bool read = read_page(tail, piece, &records, error);

    if (!piece->more) {
        tail->done.rowid = tail->page_end;
        tail->page_end = 0;
    }
    tail->done.seq = tail->newest.seq;
    memcpy(tail->done.time, tail->newest.time, sizeof tail->done.time);
    (void)snprintf(value, sizeof value, "%" PRId64 " %" PRIu64 " %s", tail->done.rowid, tail->done.seq,
                   tail->done.time);
    if (read)
        source_offer(tail->remote->source, &(struct parcel){.records = records.rows ? &records : NULL,
                                                            .key = text_of(tail->key),
                                                            .value = text_of(value)});
    records_free(&records);
    return read && ask_for_page(tail, error);
}

bool remote_tail_take(struct remote_tail *tail, const Weir__Wire__Reply *reply, bool *suits, struct error *error)
{
    struct rows_reader reader;

    if (reply->body_case == WEIR__WIRE__REPLY__BODY_PUSH)
        return take_newest(tail, reply->push, error);
    if (reply->body_case != WEIR__WIRE__REPLY__BODY_RESULT)
        return true;
    if (reply->id == REMOTE_PAGE_ID)
        return take_page(tail, reply->result, error);
    if (!rows_reader_init(&reader, reply->result->rows, error))
        return false;
    *suits = reader.row_count > 0;
    return !*suits || watch_newest(tail, rows_reader_next(&reader), error);
}

void remote_tail_free(struct remote_tail *tail)
{
    if (tail == NULL)
        return;
    arena_free(&tail->arena);
    buffer_free(&tail->sql);
    free(tail);
}
