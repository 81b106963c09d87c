/* libweir, the client library of Weir. Link with `pkg-config --libs weir`.
 *
 * ERRORS. A function that can fail returns false or NULL and fills *error, which may be NULL.
 *
 * LIFETIMES. Whatever you pass in is copied or sent before the call returns, except a `context`. Each object is freed
 * by its own function, which accepts NULL. Free them in any order and at any time, also from inside a callback; a freed
 * object gets no more callbacks.
 *
 * THREADS. The library starts no thread and touches no signal. A client and the objects made from it belong to one
 * thread at a time. A result belongs to no client.
 *
 * BLOCKING. Only functions marked "Blocks" wait for the network. Callbacks run inside those and inside
 * weir_client_process, and nowhere else. A callback may call any function that need not wait; one that would wait, and
 * weir_client_process, fail there with WEIR_ERROR_INVALID.
 *
 * LATER VERSIONS. A program that is built with this header works with every later libweir.so.0. Start an options struct
 * zeroed, since zero is every member's default. New members take the place of `reserved`, and a library that does not
 * know one refuses it. The server info, a chunk, a push, a change and a receipt are lent, and may grow at the end. No
 * other struct changes its size. An enum may gain values, so give each switch a default. */
#ifndef WEIR_H
#define WEIR_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

struct weir_client;
struct weir_request;
struct weir_result;
struct weir_collection;
struct weir_producer;
struct weir_load;
struct weir_columns;
struct weir_row;

/* The version of this header, for #if. Version 1.2.3 has the number 1002003. */
#define WEIR_VERSION_MAJOR 0
#define WEIR_VERSION_MINOR 1
#define WEIR_VERSION_PATCH 0
#define WEIR_VERSION_NUMBER (WEIR_VERSION_MAJOR * 1000000 + WEIR_VERSION_MINOR * 1000 + WEIR_VERSION_PATCH)

/* The version of the library that runs: as text, such as "0.1.0", and as such a number. */
const char *weir_version(void);
int weir_version_number(void);

/* ---- Errors */

enum weir_code {
    WEIR_OK = 0,
    WEIR_ERROR_SYNTAX = 1,
    WEIR_ERROR_INVALID = 2,
    WEIR_ERROR_LIMIT = 3,
    WEIR_ERROR_CONSTRAINT = 4,
    WEIR_ERROR_CONFLICT = 5,
    WEIR_ERROR_NOT_FOUND = 6,
    WEIR_ERROR_DENIED = 7,
    WEIR_ERROR_UNAVAILABLE = 8, /* also: cancelled, or out of memory */
    /* After these two, a write that was under way may or may not have been stored. */
    WEIR_ERROR_DISCONNECTED = 100, /* no server answered, or the connection is lost */
    WEIR_ERROR_INTERRUPTED = 101   /* `should_stop` ended the wait */
};

/* Owns no memory. The strings are UTF-8, and may quote your data. */
struct weir_error {
    enum weir_code code;
    uint32_t position; /* the byte of the SQL text that is at fault, from 1; 0 when there is none */
    char message[400];
    char hint[200]; /* what to try; may be empty */
    /* With WEIR_ERROR_UNAVAILABLE or _DISCONNECTED: the request certainly changed nothing. Without it, a write that
     * failed with either code on a cluster may have been stored. */
    bool not_applied;
    uint64_t reserved[8]; /* the library sets it to zeros */
};

/* "syntax", "not_found" and so on. */
const char *weir_code_name(enum weir_code code);

/* ---- Values */

enum weir_kind {
    WEIR_NULL = 0,
    WEIR_INTEGER = 1,
    WEIR_REAL = 2,
    WEIR_TEXT = 3,
    WEIR_BLOB = 4,
    WEIR_TIME = 5,  /* `integer` is nanoseconds since 1970 UTC. It is stored, and comes back, as text */
    WEIR_ABSENT = 6 /* to a producer: leave this field out. From a row: there is no such column */
};

/* Borrows its bytes. In a value that the library gives you, a NUL follows them. */
struct weir_value {
    enum weir_kind kind;
    size_t size; /* of text or a blob */
    union {
        int64_t integer;
        double real;
        const char *bytes;
    };
};

static inline struct weir_value weir_null(void)
{
    struct weir_value value = {WEIR_NULL, 0, {0}};
    return value;
}

static inline struct weir_value weir_absent(void)
{
    struct weir_value value = {WEIR_ABSENT, 0, {0}};
    return value;
}

static inline struct weir_value weir_integer(int64_t integer)
{
    struct weir_value value = {WEIR_INTEGER, 0, {integer}};
    return value;
}

static inline struct weir_value weir_time(int64_t ns_since_1970)
{
    struct weir_value value = {WEIR_TIME, 0, {ns_since_1970}};
    return value;
}

static inline struct weir_value weir_real(double real)
{
    struct weir_value value = {WEIR_REAL, 0, {0}};
    value.real = real;
    return value;
}

static inline struct weir_value weir_blob(const void *bytes, size_t size)
{
    struct weir_value value = {WEIR_BLOB, size, {0}};
    value.bytes = (const char *)bytes;
    return value;
}

/* UTF-8, which may hold NULs. */
static inline struct weir_value weir_text_sized(const char *bytes, size_t size)
{
    struct weir_value value = {WEIR_TEXT, size, {0}};
    value.bytes = bytes;
    return value;
}

/* A null pointer gives NULL. */
static inline struct weir_value weir_text(const char *string)
{
    return string ? weir_text_sized(string, strlen(string)) : weir_null();
}

/* ---- Columns and rows, lent by a result or a collection */

/* A column's declared type. Each value has its own kind. */
enum weir_type {
    WEIR_TYPE_ANY = 0, /* an expression, or a column without one of these types */
    WEIR_TYPE_TEXT = 1,
    WEIR_TYPE_INT = 2,
    WEIR_TYPE_LONG = 3,
    WEIR_TYPE_FLOAT = 4,
    WEIR_TYPE_DOUBLE = 5,
    WEIR_TYPE_BOOL = 6,
    WEIR_TYPE_BLOB = 7,
    WEIR_TYPE_JSON = 8,
    WEIR_TYPE_TIMESTAMP = 9,
    WEIR_TYPE_SAMPLES = 10 /* INT[]: a blob of little-endian 32-bit integers */
};

size_t weir_columns_count(const struct weir_columns *columns);
/* Columns count from 0. Past the last, these give NULL and WEIR_TYPE_ANY. */
const char *weir_columns_name(const struct weir_columns *columns, size_t column);
enum weir_type weir_columns_type(const struct weir_columns *columns, size_t column);
/* The first column of this name, in any ASCII letter case, or -1. */
int weir_columns_find(const struct weir_columns *columns, const char *name);

/* These give WEIR_ABSENT for a missing column or a NULL row. A value's bytes last as long as the row. */
struct weir_value weir_row_at(const struct weir_row *row, size_t column);
struct weir_value weir_row_get(const struct weir_row *row, const char *name);
/* 0 unless the value is an integer. */
int64_t weir_row_integer(const struct weir_row *row, const char *name);
/* 0 unless the value is a real or an integer. */
double weir_row_real(const struct weir_row *row, const char *name);
/* "" unless the value is text. */
const char *weir_row_text(const struct weir_row *row, const char *name);

/* ---- Clients
 *
 * A client that has had a connection and loses it connects again by itself, to the first of its addresses that answers:
 * at once if it has collections, which then resume, and otherwise when it is next given work.
 *
 * A request that was under way at the loss fails with WEIR_ERROR_DISCONNECTED, and is never sent again. One that is
 * made without a connection waits for the next. If `connect_timeout_ms` passes and no address answers, it fails unsent,
 * with the same code; so do a load and weir_collection_open.
 *
 * With the addresses of a cluster's nodes, it leaves one that is lost, silent or stale for a fresh one, and uses a
 * stale one only while there is no other. A request that a node refuses as `not_applied` is sent again within its
 * timeout. */

#define WEIR_NO_RETRY (-1)

struct weir_client_options {
    const char *name;            /* free text that tells the server who this is */
    uint32_t connect_timeout_ms; /* for each address to answer. Default 5 s */
    /* Asked before a blocking call waits, after a signal, and every 100 ms. Returning true ends the call with
     * WEIR_ERROR_INTERRUPTED and cancels the request that it waits for. It must not call the library. */
    bool (*should_stop)(void *context);
    void *context;
    /* How long it tries to mend a lost connection before its collections end: no limit by default. With WEIR_NO_RETRY,
     * the first loss ends the client. */
    int64_t retry_ms;
    /* While a collection is open, a server that sends nothing for this long, though asked, is lost. Default 30 s. With
     * several addresses of a cluster it is 6 s, and holds while a request is under way too. */
    uint32_t silence_ms;
    /* For tls://, a PEM file of the authorities to trust in place of the system's. Refused without tls://. */
    const char *ca_file;
    /* For a server that has users. One that is refused or revoked ends the client with WEIR_ERROR_DENIED. */
    const char *token;
    uint64_t reserved[12];
};

struct weir_server_info {
    const char *address; /* the "HOST:PORT" or "tls://HOST:PORT" that answered */
    const char *version;
    uint32_t protocol_version; /* that this connection speaks */
    uint16_t client_port, data_port, http_port;
    uint64_t seq;   /* the latest commit when the connection was made */
    bool clustered; /* it is a node of a cluster */
};

/* Connects to the first of "HOST:PORT[,...]" that answers. An IPv6 address goes in brackets, the port defaults to 7411,
 * and NULL or "" means 127.0.0.1:7411. With "tls://" before an address, every connection of the client uses TLS, and
 * each server's certificate must name its HOST. `options` may be NULL. Blocks. */
struct weir_client *weir_client_connect(const char *servers, const struct weir_client_options *options,
                                        struct weir_error *error);
/* The same, but waits only to look up host names and read `ca_file`. The client takes work at once, and sends it when a
 * server answers. */
struct weir_client *weir_client_start(const char *servers, const struct weir_client_options *options,
                                      struct weir_error *error);
/* NULL until a server has answered. Lasts as long as the client, and each new connection rewrites it. */
const struct weir_server_info *weir_client_server(const struct weir_client *client);
/* Whether it has lost its connection and is trying for another. If so, *reason, which may be NULL, gets the latest
 * failure. */
bool weir_client_is_retrying(const struct weir_client *client, struct weir_error *reason);
/* Drops the connections without waiting. The client's other objects end, with no callback, and must still be freed. */
void weir_client_close(struct weir_client *client);

/* For your own event loop: when this descriptor is readable (POLLIN, level-triggered), call weir_client_process. It
 * stands for all of the client's sockets and timers, producers and loads included, so there is no other event to watch,
 * and it stays the same until weir_client_close. Do not read or close it. */
int weir_client_descriptor(const struct weir_client *client);
/* Sends and receives what it can without waiting, and runs callbacks. Fails while the connection is lost and
 * there is nothing to wait for: no collection, no unsent request, and no producer that can connect again. */
bool weir_client_process(struct weir_client *client, struct weir_error *error);
/* Waits until there is work, a signal arrives or the time is up (-1: no limit), then does as above. Blocks. */
bool weir_client_wait(struct weir_client *client, int timeout_ms, struct weir_error *error);

/* ---- SQL and typed requests. Each is one transaction, and a write is on disk when its result comes. */

/* Takes the next rows of a result, as a result that lasts until it returns. Every piece has the columns, and the last
 * may have no rows. Nothing more is read from the server meanwhile. Returning false cancels the request, which then
 * fails with WEIR_ERROR_INTERRUPTED. A request can also fail after some of its pieces. */
typedef bool weir_piece_fn(const struct weir_result *piece, bool last, void *context);

struct weir_query {
    const char *sql; /* one or more statements; the result is that of the last */
    const struct weir_value *parameters;
    size_t parameter_count;
    const char *const *parameter_names; /* one for each value, with or without its ':'. NULL binds by number */
    uint32_t timeout_ms;                /* default 30 s */
    /* If set, it gets the rows, so that a result of any size needs the memory of one piece. The request's own result
     * then has no rows. Collections do not use it. */
    weir_piece_fn *on_piece;
    void *context;
    uint64_t reserved[8];
};

enum weir_comparison {
    WEIR_EQUAL = 0, /* NULL equals NULL, as with SQL's IS */
    WEIR_NOT_EQUAL = 1,
    WEIR_LESS = 2,
    WEIR_LESS_OR_EQUAL = 3,
    WEIR_GREATER = 4,
    WEIR_GREATER_OR_EQUAL = 5
};

struct weir_condition {
    const char *column;
    enum weir_comparison comparison;
    struct weir_value value;
};

/* Inserts every row, or none. */
struct weir_insert {
    const char *table;
    const char *const *columns;
    size_t column_count;
    const struct weir_value *values; /* row after row */
    size_t row_count;
    uint32_t timeout_ms;
    uint64_t reserved[8];
};

/* These three act on the rows that meet every condition of `where`; with no conditions, on all rows. */
struct weir_update {
    const char *table;
    const char *const *columns;
    size_t column_count;
    const struct weir_value *values; /* the new value of each column */
    const struct weir_condition *where;
    size_t where_count;
    uint32_t timeout_ms;
    uint64_t reserved[8];
};

struct weir_delete {
    const char *table;
    const struct weir_condition *where;
    size_t where_count;
    uint32_t timeout_ms;
    uint64_t reserved[8];
};

struct weir_retrieve {
    const char *table;
    const char *const *columns; /* none for all */
    size_t column_count;
    const struct weir_condition *where;
    size_t where_count;
    const char *order_by; /* a column, or NULL */
    bool descending;
    uint64_t limit; /* 0 for none */
    uint32_t timeout_ms;
    uint64_t reserved[8];
};

/* Each gives a result for you to free. Blocks. */
struct weir_result *weir_client_sql(struct weir_client *client, const char *sql, const struct weir_value *parameters,
                                    size_t parameter_count, struct weir_error *error);
struct weir_result *weir_client_query(struct weir_client *client, const struct weir_query *query,
                                      struct weir_error *error);
struct weir_result *weir_client_insert(struct weir_client *client, const struct weir_insert *insert,
                                       struct weir_error *error);
struct weir_result *weir_client_update(struct weir_client *client, const struct weir_update *update,
                                       struct weir_error *error);
struct weir_result *weir_client_delete(struct weir_client *client, const struct weir_delete *deletion,
                                       struct weir_error *error);
struct weir_result *weir_client_retrieve(struct weir_client *client, const struct weir_retrieve *retrieve,
                                         struct weir_error *error);

/* The same without waiting. Requests take effect in the order made. Each must be finished or freed. */
struct weir_request *weir_request_query(struct weir_client *client, const struct weir_query *query,
                                        struct weir_error *error);
struct weir_request *weir_request_insert(struct weir_client *client, const struct weir_insert *insert,
                                         struct weir_error *error);
struct weir_request *weir_request_update(struct weir_client *client, const struct weir_update *update,
                                         struct weir_error *error);
struct weir_request *weir_request_delete(struct weir_client *client, const struct weir_delete *deletion,
                                         struct weir_error *error);
struct weir_request *weir_request_retrieve(struct weir_client *client, const struct weir_retrieve *retrieve,
                                           struct weir_error *error);

/* Sets a callback that runs once, when the request succeeds or fails. Set it straight after making the request. */
void weir_request_on_done(struct weir_request *request, void (*on_done)(struct weir_request *request, void *context),
                          void *context);
bool weir_request_is_done(const struct weir_request *request);
/* Asks the server to stop. The request then fails with WEIR_ERROR_UNAVAILABLE, or ends as usual if it was too late.
 * One that is waiting for a connection is never sent. */
bool weir_request_cancel(struct weir_request *request, struct weir_error *error);
/* Gives the result, and frees the request whatever the outcome. Blocks unless the request is done. */
struct weir_result *weir_request_finish(struct weir_request *request, struct weir_error *error);
/* Drops the outcome. It does not cancel. */
void weir_request_free(struct weir_request *request);

/* Columns and rows last until the result is freed. Rows count from 0; past the last is NULL. */
const struct weir_columns *weir_result_columns(const struct weir_result *result);
size_t weir_result_row_count(const struct weir_result *result);
const struct weir_row *weir_result_row(const struct weir_result *result, size_t position);
/* The number of rows inserted, updated or deleted. */
uint64_t weir_result_changes(const struct weir_result *result);
/* The commit that the write made, or that the read saw. */
uint64_t weir_result_seq(const struct weir_result *result);
/* Whether a stale node of a cluster did the read, so that it may have missed acknowledged writes. */
bool weir_result_is_stale(const struct weir_result *result);
void weir_result_free(struct weir_result *result);

/* ---- Backups */

struct weir_chunk {
    const char *bytes;
    size_t size;
    uint64_t total_size; /* of the whole copy */
};

struct weir_backup {
    /* Takes the copy's next bytes, which last until it returns. Returning false cancels, as for a weir_piece_fn. */
    bool (*on_chunk)(const struct weir_chunk *chunk, void *context);
    void *context;
    uint32_t timeout_ms; /* default: no limit */
    uint64_t reserved[8];
};

/* Fetches a copy of the server's SQLite file as it is at one commit, with every write acknowledged so far. The copy is
 * whole only if you get a result, for you to free, whose weir_result_seq is that commit. Blocks. */
struct weir_result *weir_client_backup(struct weir_client *client, const struct weir_backup *backup,
                                       struct weir_error *error);
/* The same without waiting. */
struct weir_request *weir_request_backup(struct weir_client *client, const struct weir_backup *backup,
                                         struct weir_error *error);

/* ---- Collections: a SELECT whose result is kept current */

enum weir_operation { WEIR_INSERT = 1, WEIR_UPDATE = 2, WEIR_DELETE = 3 };

struct weir_change {
    enum weir_operation operation;
    uint64_t id;                    /* names the row within this collection */
    uint64_t after;                 /* if ordered, the id of the row that it now follows; 0 for the first place */
    const struct weir_row *row;     /* NULL for a delete */
    const struct weir_row *old_row; /* NULL for an insert, and with `discard_rows` */
};

/* All that changed up to one commit. It, its changes and their rows last until the callback returns. */
struct weir_push {
    bool reset; /* the copy was emptied first and the columns may be new, as in a collection's first push */
    uint64_t seq;
    size_t change_count;
};

/* In the order applied, from 0; past the last is NULL. */
const struct weir_change *weir_push_change(const struct weir_push *push, size_t index);

struct weir_collection_options {
    /* Runs after each whole push has been applied to the copy, starting with the snapshot. */
    void (*on_push)(struct weir_collection *collection, const struct weir_push *push, void *context);
    /* Runs once if the server ends the collection, or the client gives up connecting. *error lasts until it returns. */
    void (*on_error)(struct weir_collection *collection, const struct weir_error *error, void *context);
    /* Runs when the server says that the copy, though unchanged, is current up to `seq`: at least every 15 s. */
    void (*on_progress)(struct weir_collection *collection, uint64_t seq, void *context);
    void *context;
    bool discard_rows; /* keep no copy, so that an endless stream takes no memory: rows are seen in on_push alone */
    /* Runs when the connection is lost or its node is stale, so that the copy may fall behind. *reason lasts until it
     * returns. */
    void (*on_stale)(struct weir_collection *collection, const struct weir_error *reason, void *context);
    /* Runs once after each on_stale, when on_push has had the pushes that were missed or else a reset. */
    void (*on_current)(struct weir_collection *collection, void *context);
    uint32_t every_ms; /* merge pushes, so that at most one comes in this time */
    bool durable;      /* hold each push until its commit is on disk, so that no crash takes a row back */
    uint64_t reserved[8];
};

/* Returns once the snapshot is in. A failure before that goes to *error, not to on_error. `options` may be NULL.
 * The query's timeout holds for each evaluation. Blocks. */
struct weir_collection *weir_collection_open(struct weir_client *client, const struct weir_query *query,
                                             const struct weir_collection_options *options, struct weir_error *error);
/* The same without waiting: the collection has no rows or columns until its first push. */
struct weir_collection *weir_collection_start(struct weir_client *client, const struct weir_query *query,
                                              const struct weir_collection_options *options, struct weir_error *error);
/* Whether the snapshot is in. */
bool weir_collection_is_ready(const struct weir_collection *collection);
/* Whether the copy is not being kept current: before the snapshot, from on_stale to on_current, and after the end. A
 * stale copy stays readable, and is as the last whole push left it. */
bool weir_collection_is_stale(const struct weir_collection *collection);
/* Fails once the collection has ended, with the reason. The copy then stays as the last whole push left it, or is empty
 * if a push could not be applied. */
bool weir_collection_check(const struct weir_collection *collection, struct weir_error *error);

/* The copy changes only where callbacks can run. Columns and rows that you have read last until then. */
const struct weir_columns *weir_collection_columns(const struct weir_collection *collection);
size_t weir_collection_row_count(const struct weir_collection *collection);
/* From 0, in the query's order if it has ORDER BY and otherwise as they came; past the last is NULL. */
const struct weir_row *weir_collection_row(const struct weir_collection *collection, size_t position);
/* By a change's id, or NULL. */
const struct weir_row *weir_collection_find(const struct weir_collection *collection, uint64_t id);
bool weir_collection_is_ordered(const struct weir_collection *collection);
/* The commit up to which the copy is known to be current. */
uint64_t weir_collection_seq(const struct weir_collection *collection);
void weir_collection_close(struct weir_collection *collection);

/* Waits until the copy is not stale and shows commit `seq`, such as the weir_result_seq of your write or the `seq` of a
 * receipt. 0 means the server's latest commit, after every request made so far. The wait outlasts a lost connection.
 * It fails if the collection ends, or with WEIR_ERROR_LIMIT after `timeout_ms` (0 for 30 s). Blocks. */
bool weir_collection_await(struct weir_collection *collection, uint64_t seq, uint32_t timeout_ms,
                           struct weir_error *error);
/* The same without waiting. It is done after the on_push that brought the commit. Its result has no rows, and its
 * weir_result_seq is that of the copy. */
struct weir_request *weir_request_await(struct weir_collection *collection, uint64_t seq, uint32_t timeout_ms,
                                        struct weir_error *error);

/* ---- Producers and loads. Each has a connection of its own to the data port. A load stops at its first error.
 *
 * A producer stores each row exactly once. It keeps each batch until its receipt. After a lost connection, a restart of
 * the server at the same address, or WEIR_ERROR_UNAVAILABLE or _CONFLICT from the server, it connects again (in a
 * cluster, to any node) and sends those batches again, and the server skips the ones that it has. Any other error stops
 * it. */

struct weir_rejection {
    uint64_t line; /* from 1: which of the producer's rows, or the line of the file */
    const char *message;
};

/* Accepted rows are on disk. Rejected ones are in weir_dead_letters. */
struct weir_receipt {
    uint64_t accepted, rejected;
    uint64_t seq;
    const struct weir_rejection *rejections; /* the first 1,000 */
    size_t rejection_count;
    const char *const *ignored; /* fields that the target lacks */
    size_t ignored_count;
    uint64_t late;    /* accepted, but too late for a flow: REBUILD FLOW takes them in */
    uint64_t expired; /* accepted, but older than the stream's `keep` already */
};

/* Runs with the receipt for each batch or piece; or once with a NULL receipt, when `error` ends the producer or load.
 * Both last until it returns. */
typedef void weir_receipt_fn(const struct weir_receipt *receipt, const struct weir_error *error, void *context);

struct weir_field {
    const char *name;
    enum weir_type type; /* the column's type if the target has to be created */
};

struct weir_producer_options {
    const char *into; /* appended to, or upserted if it has a primary key. An unknown name becomes a stream */
    /* NULL if `into` is a stream's NAME:VERSION: a row is then that version's `field_count` values, in their order. */
    const struct weir_field *fields;
    size_t field_count;
    bool delete_rows;        /* each row names, by its primary key, a row to delete */
    uint32_t batch_rows;     /* a batch is full at this many rows (default 1,000), or at 1 MiB */
    uint32_t window_batches; /* how many may be unacknowledged before weir_producer_add waits. Default 128 */
    uint32_t linger_ms;      /* the least time between partly filled batches. Default 5 ms */
    weir_receipt_fn *on_receipt;
    void *context;
    /* How long it tries again without getting a receipt: 30 s by default, six days at most, or WEIR_NO_RETRY. */
    int64_t retry_ms;
    /* Up to 200 bytes; NULL for a random one. With an id, a program that is run again and makes the same calls with the
     * same rows stores only what is missing. For that, batches go only when full, sent or flushed, never by the clock.
     * Never use an id again for other rows: they would be taken for stored. */
    const char *id;
    uint64_t reserved[8];
};

/* Does not wait, so a refusal by the server shows in a later call. Unless it has WEIR_NO_RETRY, this works on a client
 * that has lost its connection too. */
struct weir_producer *weir_producer_open(struct weir_client *client, const struct weir_producer_options *options,
                                         struct weir_error *error);
/* Takes `row_count` rows of a value for each field, row after row. Blocks first unless weir_producer_has_room.
 * Full batches go at once. So does the rest, unless a batch went in the last `linger_ms`: then it goes when that time
 * is up, from the next add, process or blocking call. Flush before you leave the library alone for long. */
bool weir_producer_add(struct weir_producer *producer, const struct weir_value *values, size_t row_count,
                       struct weir_error *error);
/* Whether weir_producer_add would return without waiting. Each receipt makes room. */
bool weir_producer_has_room(const struct weir_producer *producer);
/* Sends a partly filled batch now. */
bool weir_producer_send(struct weir_producer *producer, struct weir_error *error);
/* Sends, and waits until every row is accepted or rejected. Rejections are no failure: read the receipt. Blocks. */
bool weir_producer_flush(struct weir_producer *producer, struct weir_error *error);
/* Whether it has met a failure and is trying again. If so, *reason, which may be NULL, gets the latest one. */
bool weir_producer_is_retrying(const struct weir_producer *producer, struct weir_error *reason);
/* The rows added that no receipt covers yet. */
uint64_t weir_producer_pending_rows(const struct weir_producer *producer);
/* The sum of the receipts so far. Its lists last until callbacks can next run. For batches whose first receipt was
 * lost, rejected rows are counted, perhaps with an earlier one of those batches, but not listed. */
const struct weir_receipt *weir_producer_receipt(const struct weir_producer *producer);
/* Does not flush: pending rows may or may not be stored. */
void weir_producer_close(struct weir_producer *producer);

struct weir_input_option {
    const char *name; /* "format", "date_format", "set.symbol", ... */
    const char *value;
};

struct weir_load_options {
    const char *into;
    const struct weir_input_option *input_options;
    size_t input_option_count;
    weir_receipt_fn *on_receipt;
    void *context;
    /* Up to 200 bytes, or NULL. After a failure, a load with the same id, options and file stores only what is missing,
     * and its receipts count the rest too. Never use an id again for another file. */
    const char *id;
    uint64_t reserved[8];
};

/* Starts sending a file for the server to decode. Does not wait, so a refusal shows in a later call. */
struct weir_load *weir_load_open(struct weir_client *client, const struct weir_load_options *options,
                                 struct weir_error *error);
/* Takes the file's next bytes, cut anywhere. Blocks before each MiB of them unless weir_load_has_room. */
bool weir_load_write(struct weir_load *load, const void *bytes, size_t size, struct weir_error *error);
bool weir_load_has_room(const struct weir_load *load);
/* Says that the file is complete. */
bool weir_load_end(struct weir_load *load, struct weir_error *error);
/* Whether the load was ended and its last receipt is in. */
bool weir_load_is_done(const struct weir_load *load);
/* Ends the load, and waits until it is done. Rejections are no failure: read the receipt. Blocks. */
bool weir_load_finish(struct weir_load *load, struct weir_error *error);
/* The sum of the receipts so far, also after an error. Its lists last until callbacks can next run. */
const struct weir_receipt *weir_load_receipt(const struct weir_load *load);
/* Abandons a load that is not done. What the server has already stored stays. */
void weir_load_close(struct weir_load *load);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif
