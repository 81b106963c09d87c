/* GET /metrics, in Prometheus's text format. One query reads the server's own tables, and the loop adds its counters.
 */
#include "base/json.h"
#include "server/http/exchange.h"
#include "store/request.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/resource.h>

/* Each has the columns `name` and `kind`, which become labels unless they are NULL. */
static const char tables[] =
    "WITH streams AS MATERIALIZED (SELECT NULL AS kind, * FROM weir_streams),"
    " flows AS (SELECT NULL AS kind, * FROM weir_flows),"
    " connectors AS (SELECT * FROM weir_connectors WHERE state IS NOT NULL),"
    " nodes AS MATERIALIZED (SELECT NULL AS kind, NULL AS name, role, state, epoch, lag, lag_commits,"
    "  (SELECT count(*) FROM weir_nodes WHERE state = 'live') AS live FROM weir_nodes WHERE self),"
    " collections AS MATERIALIZED (SELECT NULL AS kind, NULL AS name, count(*) AS open, count(fallback) AS reruns,"
    "  coalesce(sum(subscribers), 0) AS subscribers, coalesce(sum(memory_bytes), 0) AS bytes FROM weir_collections)";

/* A name is weir_, the subject and the suffix. One that ends in _total is a counter, and the others are gauges. */
static const struct metric {
    const char *subject; /* its table is the plural */
    const char *suffix;
    const char *value;
    const char *help;
} metrics[] = {
    {"stream", "_rows", "rows", "Rows that the stream holds."},
    {"stream", "_rows_per_second", "rows_per_second", "Arrivals over the last five seconds."},
    {"stream", "_dropped_rows_total", "dropped_rows", "Rows that retention has deleted."},
    {"stream", "_unsaved_rows", "unsaved_rows", "Rows that are pushed and not yet on disk."},
    {"stream", "_disk_bytes", "disk_bytes", "An estimate of its size on disk."},
    {"stream", "_memory_bytes", "memory_bytes", "Memory that its rows take."},
    {"stream", "_watermark_timestamp_seconds", "unixepoch(watermark)", "Its watermark."},
    {"flow", "_up", "state NOT IN ('failed', 'retrying')", "0 while the flow is failing."},
    {"flow", "_paused", "state = 'paused'", "1 while the flow is paused."},
    {"flow", "_rows_total", "steps ->> '$[0].rows_out'", "Rows that it has read."},
    {"flow", "_late_rows_total", "late_rows", "Rows that came too late for it."},
    {"flow", "_lag_seconds", "lag", "Time since it last had nothing left to do."},
    {"flow", "_lag_rows", "lag_rows", "Rows that it has yet to read."},
    {"flow", "_state_bytes", "state_bytes", "Memory that its steps hold."},
    {"connector", "_up", "state <> 'retrying'", "0 while the source, sink or model is failing."},
    {"connector", "_paused", "state = 'paused'", "1 while it is paused."},
    {"connector", "_rows_total", "rows", "Rows that it has moved."},
    {"connector", "_bytes_total", "bytes", "Bytes that it has moved."},
    {"connector", "_rejected_rows_total", "rejected", "Its rows that became dead letters."},
    {"connector", "_lag_seconds", "lag", "Age of the oldest row that waits."},
    {"connector", "_lag_rows", "lag_rows", "Rows that wait."},
    {"collection", "s", "open", "Distinct live queries."},
    {"collection", "s_rerun", "reruns", "Those that are kept current by running them again."},
    {"collection", "_subscribers", "subscribers", "Subscriptions to them."},
    {"collection", "_memory_bytes", "bytes", "Memory that they hold."},
    {"node", "_writer", "role = 'writer'", "1 on the writer, and 0 on a follower."},
    {"node", "_epoch", "epoch", "Counts the cluster's writers; 0 on a server alone."},
    {"node", "_stale", "state <> 'live'", "1 while this node is stale or joining."},
    {"node", "_lag_seconds", "lag", "How far this node is behind the log."},
    {"node", "_lag_commits", "lag_commits", "Commits that other nodes have and this one lacks."},
    {"node", "s_live", "live", "Nodes that this one hears and that are not stale, itself included."},
};

static void append_head(struct buffer *out, const char *subject, const char *suffix, const char *help)
{
    const char *unit = strrchr(suffix, '_');

    buffer_printf(out, "# HELP weir_%s%s %s\n# TYPE weir_%s%s %s\n", subject, suffix, help, subject, suffix,
                  unit != NULL && strcmp(unit, "_total") == 0 ? "counter" : "gauge");
}

static void append_label(struct buffer *out, const char *before, const char *name, struct value value)
{
    size_t start = out->size;

    buffer_printf(out, "%s%s=\"", before, name);
    for (uint32_t i = 0; i < value.size; i++) {
        char c = value.bytes[i];
        buffer_append_string(out, c == '\\' || c == '"' || c == '\n' ? "\\" : "");
        buffer_append_byte(out, (char)(c == '\n' ? 'n' : c));
    }
    buffer_append_byte(out, '"');
    if (!out->failed)
        text_mend_utf8(out->bytes + start, out->size - start);
}

/* A row is the metric's index, the two labels and the value. */
static void append_sample(struct buffer *out, const struct batch *rows, uint32_t row, int64_t *last_index)
{
    int64_t index = batch_get(rows, row, 0).integer;
    const struct metric *metric = &metrics[index];
    struct value name = batch_get(rows, row, 1), kind = batch_get(rows, row, 2);

    if (index != *last_index)
        append_head(out, metric->subject, metric->suffix, metric->help);
    *last_index = index;
    buffer_printf(out, "weir_%s%s", metric->subject, metric->suffix);
    if (name.kind == VALUE_TEXT)
        append_label(out, "{", metric->subject, name);
    if (kind.kind == VALUE_TEXT)
        append_label(out, ",", "kind", kind);
    buffer_append_string(out, name.kind == VALUE_TEXT ? "} " : " ");
    json_append_value(out, batch_get(rows, row, 3), TYPE_ANY);
    buffer_append_byte(out, '\n');
}

static void append_figure(struct buffer *out, const char *name, const char *help, double value)
{
    append_head(out, "", name, help);
    buffer_printf(out, "weir_%s %.16g\n", name, value);
}

static void append_by_port(struct buffer *out, const char *name, const char *help, const uint64_t *counts)
{
    append_head(out, "", name, help);
    for (enum port port = PORT_CLIENT; port < PORT_END; port++)
        buffer_printf(out, "weir_%s{port=\"%s\"} %" PRIu64 "\n", name, quota_port_name(port), counts[port]);
}

static void append_clients(struct buffer *out, const struct quota *quota)
{
    append_by_port(out, "connections", "Connections that are open.", quota->open);
    append_by_port(out, "accepted_connections_total", "Connections that were taken.", quota->accepted);
    append_head(out, "", "refusals_total", "Clients that were refused or hung up on at a limit.");
    for (enum refusal refusal = REFUSAL_CONNECTIONS; refusal < REFUSAL_END; refusal++)
        buffer_printf(out, "weir_refusals_total{reason=\"%s\"} %" PRIu64 "\n", quota_refusal_name(refusal),
                      quota->refused[refusal]);
    append_figure(out, "request_memory_bytes", "Memory of the requests in flight.", (double)quota->held_bytes);
}

static void append_server(struct buffer *out, const struct hub *hub)
{
    struct rusage usage = {0};

    getrusage(RUSAGE_SELF, &usage);
    append_head(out, "build", "_info", "The server's version.");
    buffer_append_string(out, "weir_build_info{version=\"" WEIR_VERSION "\"} 1\n");
    append_figure(out, "commits_total", "Commits to the data file.", (double)store_seq(hub->store));
    append_figure(out, "disk_behind", "1 while producers wait for the disk.", store_is_full(hub->store));
    append_figure(out, "cpu_seconds_total", "Processor time of the server.",
                  (double)(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) +
                      (double)(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) / 1e6);
    append_figure(out, "peak_memory_bytes", "The most resident memory that it has had.",
                  (double)usage.ru_maxrss * 1024);
    append_clients(out, &hub->quota);
}

static void answered(void *context, struct result *result, const struct error *failure)
{
    struct exchange *exchange = context;
    struct result_piece piece = {.more = true};
    int64_t last_index = -1;
    struct error error;

    exchange->state = NULL;
    while (failure == NULL && piece.more) {
        if (!result_next(result, SIZE_MAX, &piece, &error))
            failure = &error;
        for (uint32_t i = 0; failure == NULL && i < piece.count; i++)
            append_sample(&exchange->text, piece.rows, piece.first + i, &last_index);
    }
    if (failure != NULL) {
        exchange_fail(exchange, failure);
        return;
    }
    append_server(&exchange->text, exchange->connection->hub);
    exchange_reply_as(exchange, "text/plain; version=0.0.4; charset=utf-8", "");
}

static bool start(struct exchange *exchange, struct error *error)
{
    struct buffer sql = {0};

    buffer_append_string(&sql, tables);
    for (size_t i = 0; i < COUNT_OF(metrics); i++)
        buffer_printf(&sql, "%s SELECT %zu, name, kind, %s AS figure FROM %ss WHERE figure IS NOT NULL",
                      i > 0 ? " UNION ALL" : "", i, metrics[i].value, metrics[i].subject);
    buffer_append_string(&sql, " ORDER BY 1, 2, 3");
    if (sql.failed)
        error_no_memory(error);
    else
        exchange->state =
            request_new(exchange->connection->hub->store, &(struct query){.sql = buffer_text(&sql)}, error);
    buffer_free(&sql);
    if (exchange->state != NULL)
        request_start(exchange->state, answered, exchange);
    return exchange->state != NULL;
}

static void release(void *request)
{
    request_abandon(request);
}

const struct route route_metrics = {
    .method = "GET", .path = "/metrics", .start = start, .release = release, .reads = ROLE_READ};
