/* Producers and loads, against a scripted data port. */
#include "base/bounds.h"
#include "tests/unit/client/support.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/socket.h>

#define HOUR_MS 3600000

struct fixture {
    struct peer peer, data;
    struct weir_client *client;
    struct weir_producer *producer;
    struct buffer log;
    bool stop;
    char id[64];     /* the producer's */
    uint64_t number; /* of the last batch read */
};

static bool should_stop(void *context)
{
    return ((struct fixture *)context)->stop;
}

static void log_receipt(const struct weir_receipt *receipt, const struct weir_error *error, void *context)
{
    struct buffer *log = &((struct fixture *)context)->log;

    if (receipt == NULL)
        buffer_printf(log, "[%s]", weir_code_name(error->code));
    else
        buffer_printf(log, "[%" PRIu64 " %" PRIu64 "]", receipt->accepted, receipt->rejected);
}

static void fixture_open(struct fixture *fixture)
{
    *fixture = (struct fixture){0};
    fixture->client =
        peer_connect(&fixture->peer, &(struct weir_client_options){.should_stop = should_stop, .context = fixture});
}

static void open_producer(struct fixture *fixture, struct weir_producer_options options)
{
    fixture_open(fixture);
    options.into = "t";
    options.fields = &(struct weir_field){"n", WEIR_TYPE_LONG};
    options.field_count = 1;
    options.on_receipt = log_receipt;
    options.context = fixture;
    fixture->producer = weir_producer_open(fixture->client, &options, NULL);
    peer_accept_data(&fixture->peer, &fixture->data);
    const Weir__Wire__Request *request = peer_read(&fixture->data, WEIR__WIRE__REQUEST__BODY_DEFINE);
    CU_ASSERT(snprintf(fixture->id, sizeof fixture->id, "%s", request->define->producer) > 0);
    peer_reply_done(&fixture->data, request->id);
}

static void fixture_close(struct fixture *fixture)
{
    weir_producer_close(fixture->producer);
    weir_client_close(fixture->client);
    peer_close(&fixture->peer);
    peer_close(&fixture->data);
    buffer_free(&fixture->log);
}

static bool add(struct fixture *fixture, int64_t first, int64_t last, struct weir_error *error)
{
    for (int64_t n = first; n <= last; n++) {
        struct weir_value value = weir_integer(n);
        if (!weir_producer_add(fixture->producer, &value, 1, error))
            return false;
    }
    return true;
}

/* Returns the id of the next Append, which must hold just these numbers. */
static uint64_t expect_batch(struct fixture *fixture, int64_t first, int64_t last)
{
    const Weir__Wire__Request *request = peer_read(&fixture->data, WEIR__WIRE__REQUEST__BODY_APPEND);
    const Weir__Wire__Rows *rows = request->append->rows;

    EXPECT(rows->n_integers == (size_t)(last - first + 1) && rows->integers[0] == first, "%zu rows from %" PRId64,
           rows->n_integers, rows->integers[0]);
    fixture->number = request->append->number;
    return request->id;
}

/* With a `bad_line`, one row is rejected and the field "x" is ignored. */
static void send_receipt(struct fixture *fixture, uint64_t id, uint64_t accepted, uint64_t bad_line)
{
    Weir__Wire__Receipt__Rejection rejection = WEIR__WIRE__RECEIPT__REJECTION__INIT, *rejections = &rejection;
    Weir__Wire__Receipt receipt = WEIR__WIRE__RECEIPT__INIT;

    rejection.line = bad_line;
    rejection.message = "bad";
    receipt.accepted = accepted;
    receipt.rejected = receipt.n_rejections = receipt.n_ignored = bad_line > 0;
    receipt.rejections = &rejections;
    receipt.ignored = (char *[]){"x"};
    receipt.seq = id;
    peer_reply(&fixture->data, id, &receipt.base);
}

static void the_window_bounds_batches_and_receipts_add_up(void)
{
    struct fixture fixture;
    struct weir_error error;

    open_producer(&fixture, (struct weir_producer_options){.batch_rows = 3, .window_batches = 3, .linger_ms = HOUR_MS});
    CU_ASSERT(add(&fixture, 1, 7, NULL));
    uint64_t first = expect_batch(&fixture, 1, 1), second = expect_batch(&fixture, 2, 4);
    uint64_t third = expect_batch(&fixture, 5, 7);
    CU_ASSERT_FALSE(weir_producer_has_room(fixture.producer));
    fixture.stop = true;
    CU_ASSERT(!add(&fixture, 8, 8, &error) && error.code == WEIR_ERROR_INTERRUPTED);
    CU_ASSERT_EQUAL(weir_producer_pending_rows(fixture.producer), 7);

    fixture.stop = false;
    send_receipt(&fixture, third, 2, 2);
    CU_ASSERT(add(&fixture, 8, 9, NULL) && weir_producer_send(fixture.producer, NULL));
    send_receipt(&fixture, expect_batch(&fixture, 8, 9), 2, 0);
    send_receipt(&fixture, second, 2, 3);
    send_receipt(&fixture, first, 1, 0);
    CU_ASSERT(weir_producer_flush(fixture.producer, NULL) && weir_producer_pending_rows(fixture.producer) == 0);

    const struct weir_receipt *sum = weir_producer_receipt(fixture.producer);
    EXPECT_TEXT(buffer_string(&fixture.log), "[2 1][2 0][2 1][1 0]");
    CU_ASSERT(sum->accepted == 7 && sum->rejected == 2 && sum->seq == third + 1);
    CU_ASSERT(sum->rejection_count == 2 && sum->rejections[0].line == 6 && sum->rejections[1].line == 4);
    CU_ASSERT(sum->ignored_count == 1 && strcmp(sum->ignored[0], "x") == 0);
    fixture_close(&fixture);
}

static void a_partly_filled_batch_wakes_the_event_loop(void)
{
    struct fixture fixture;

    open_producer(&fixture, (struct weir_producer_options){.linger_ms = 100});
    CU_ASSERT(add(&fixture, 1, 2, NULL));
    expect_batch(&fixture, 1, 1);
    expect_batch(&fixture, 2, 2);
    fixture_close(&fixture);
}

static void a_bad_row_is_refused_with_its_whole_call(void)
{
    struct fixture fixture;
    struct weir_error error;
    const struct weir_value rows[] = {weir_integer(1), weir_blob("", MAX_ROW_BYTES + 1)};

    open_producer(&fixture, (struct weir_producer_options){0});
    CU_ASSERT_FALSE(weir_producer_add(fixture.producer, rows, 2, &error));
    EXPECT_ERROR(error, WEIR_ERROR_LIMIT, "row 2");
    CU_ASSERT(add(&fixture, 5, 5, NULL));
    expect_batch(&fixture, 5, 5);
    fixture_close(&fixture);
}

static void an_error_ends_the_producer_and_not_the_client(void)
{
    for (int hangs_up = 0; hangs_up < 2; hangs_up++) {
        struct fixture fixture;
        struct weir_error error;

        open_producer(&fixture, (struct weir_producer_options){.retry_ms = WEIR_NO_RETRY});
        CU_ASSERT(add(&fixture, 1, 1, NULL));
        uint64_t id = expect_batch(&fixture, 1, 1);
        if (hangs_up)
            peer_hang_up(&fixture.data);
        else
            peer_reply_error(&fixture.data, id, WEIR_ERROR_UNAVAILABLE, "the disk is full");
        CU_ASSERT_FALSE(weir_producer_flush(fixture.producer, NULL));
        CU_ASSERT(weir_producer_has_room(fixture.producer) && !add(&fixture, 2, 2, &error));
        CU_ASSERT_PTR_NOT_NULL(strstr(error.message, hangs_up ? "lost the connection" : "the disk is full"));
        CU_ASSERT_EQUAL(weir_producer_pending_rows(fixture.producer), 1);
        peer_settle(&fixture.peer);
        EXPECT_TEXT(buffer_string(&fixture.log), hangs_up ? "[disconnected]" : "[unavailable]");
        fixture_close(&fixture);
    }
}

/* Answers the producer's question for the data port, and its new definition. */
static void accept_again(struct fixture *fixture)
{
    struct peer scout;

    peer_close(&fixture->data);
    peer_accept_data(&fixture->peer, &scout);
    peer_accept_data(&fixture->peer, &fixture->data);
    peer_close(&scout);
    const Weir__Wire__Request *request = peer_read(&fixture->data, WEIR__WIRE__REQUEST__BODY_DEFINE);
    EXPECT_TEXT(request->define->producer, fixture->id);
    peer_reply_done(&fixture->data, request->id);
}

static void send_duplicate(struct fixture *fixture, uint64_t id, uint64_t total_accepted, uint64_t total_rejected)
{
    Weir__Wire__Receipt receipt = WEIR__WIRE__RECEIPT__INIT;

    receipt.duplicate = true;
    receipt.total_accepted = total_accepted;
    receipt.total_rejected = total_rejected;
    peer_reply(&fixture->data, id, &receipt.base);
}

static void batches_without_a_receipt_are_sent_again_and_counted_once(void)
{
    static const enum weir_code failures[] = {WEIR_ERROR_DISCONNECTED, WEIR_ERROR_UNAVAILABLE, WEIR_ERROR_CONFLICT};

    for (size_t i = 0; i < COUNT_OF(failures); i++) {
        struct fixture fixture;
        struct weir_error reason;

        open_producer(&fixture, (struct weir_producer_options){.batch_rows = 2, .linger_ms = HOUR_MS});
        CU_ASSERT(add(&fixture, 1, 5, NULL));
        send_receipt(&fixture, expect_batch(&fixture, 1, 1), 1, 0);
        uint64_t second = expect_batch(&fixture, 2, 3);
        expect_batch(&fixture, 4, 5);
        peer_hang_up(&fixture.peer);
        if (failures[i] == WEIR_ERROR_DISCONNECTED)
            peer_hang_up(&fixture.data);
        else
            peer_reply_error(&fixture.data, second, (int)failures[i], "not now");
        RUN_UNTIL(fixture.client, weir_producer_is_retrying(fixture.producer, &reason));
        CU_ASSERT(reason.code == failures[i] && weir_client_process(fixture.client, NULL));
        CU_ASSERT(add(&fixture, 6, 7, NULL));

        accept_again(&fixture);
        send_duplicate(&fixture, expect_batch(&fixture, 2, 3), 2, 3);
        CU_ASSERT_EQUAL(fixture.number, 2);
        send_duplicate(&fixture, expect_batch(&fixture, 4, 5), 2, 3);
        send_receipt(&fixture, expect_batch(&fixture, 6, 7), 2, 0);
        CU_ASSERT_EQUAL(fixture.number, 4);
        CU_ASSERT(weir_producer_flush(fixture.producer, NULL) && !weir_producer_is_retrying(fixture.producer, NULL));
        EXPECT_TEXT(buffer_string(&fixture.log), "[1 0][0 2][1 1][2 0]");
        weir_producer_close(fixture.producer);
        fixture.producer = NULL;
        CU_ASSERT_FALSE(weir_client_wait(fixture.client, PATIENCE_MS, NULL));
        fixture_close(&fixture);
    }
}

static void the_first_batch_that_fails_gives_the_reason(void)
{
    struct fixture fixture;
    struct weir_error error;

    open_producer(&fixture, (struct weir_producer_options){.batch_rows = 1});
    CU_ASSERT(add(&fixture, 1, 2, NULL));
    uint64_t first = expect_batch(&fixture, 1, 1);
    peer_reply_error(&fixture.data, expect_batch(&fixture, 2, 2), WEIR_ERROR_CONFLICT, "not the next");
    peer_reply_error(&fixture.data, first, WEIR_ERROR_DENIED, "read only");
    CU_ASSERT_FALSE(weir_producer_flush(fixture.producer, &error));
    EXPECT_ERROR(error, WEIR_ERROR_DENIED, "read only");
    fixture_close(&fixture);
}

static void a_producer_gives_up_when_its_time_is_over(void)
{
    struct fixture fixture;
    struct weir_error error;

    open_producer(&fixture, (struct weir_producer_options){.retry_ms = 50});
    CU_ASSERT(weir_producer_flush(fixture.producer, NULL));
    shutdown(fixture.peer.listener, SHUT_RDWR);
    peer_hang_up(&fixture.data);
    peer_settle(&fixture.peer);
    CU_ASSERT_FALSE(weir_producer_is_retrying(fixture.producer, NULL));
    CU_ASSERT(add(&fixture, 1, 1, NULL));
    CU_ASSERT_FALSE(weir_producer_flush(fixture.producer, &error));
    EXPECT_ERROR(error, WEIR_ERROR_DISCONNECTED, "gave up after 50 ms: cannot connect");
    EXPECT_TEXT(buffer_string(&fixture.log), "[disconnected]");
    fixture_close(&fixture);
}

static void a_given_id_cuts_batches_without_the_clock_and_notices_other_rows(void)
{
    struct fixture fixture;
    struct weir_error error;

    open_producer(&fixture, (struct weir_producer_options){.id = "import-7", .batch_rows = 3});
    EXPECT_TEXT(fixture.id, "import-7");
    CU_ASSERT(add(&fixture, 1, 6, NULL));
    send_duplicate(&fixture, expect_batch(&fixture, 1, 3), 4, 0);
    send_duplicate(&fixture, expect_batch(&fixture, 4, 6), 4, 0);
    CU_ASSERT_FALSE(weir_producer_flush(fixture.producer, &error));
    EXPECT_ERROR(error, WEIR_ERROR_INVALID, "sent other batches");
    fixture_close(&fixture);
}

static void a_producer_made_before_the_welcome_waits_for_it(void)
{
    struct fixture fixture = {0};
    const struct weir_producer_options options = {
        .into = "t", .fields = &(struct weir_field){"n", WEIR_TYPE_LONG}, .field_count = 1, .delete_rows = true};

    peer_listen(&fixture.peer);
    fixture.client = weir_client_start(fixture.peer.address, NULL, NULL);
    fixture.producer = weir_producer_open(fixture.client, &options, NULL);
    CU_ASSERT(add(&fixture, 1, 1, NULL));
    peer_accept(&fixture.peer, fixture.client);
    peer_welcome(&fixture.peer);
    peer_accept_data(&fixture.peer, &fixture.data);
    CU_ASSERT(peer_read(&fixture.data, WEIR__WIRE__REQUEST__BODY_DEFINE)->define->remove);
    expect_batch(&fixture, 1, 1);
    fixture_close(&fixture);
}

static void a_load_is_cut_into_pieces_that_keep_every_byte(void)
{
    const size_t size = 9 * MIB + 5; /* more than the sockets hold */
    char *file = malloc(size);
    struct fixture fixture;
    struct weir_error error;

    REQUIRE(file != NULL);
    for (size_t i = 0; i < size; i++)
        file[i] = (char)(i % 251);
    fixture_open(&fixture);
    struct weir_load *load = weir_load_open(fixture.client, &(struct weir_load_options){.into = "t"}, NULL);
    CU_ASSERT(weir_load_write(load, file, size, NULL) && weir_load_end(load, NULL));
    CU_ASSERT(!weir_load_write(load, file, 1, &error) && error.code == WEIR_ERROR_INVALID);
    peer_accept_data(&fixture.peer, &fixture.data);
    peer_reply_done(&fixture.data, peer_read(&fixture.data, WEIR__WIRE__REQUEST__BODY_LOAD)->id);
    size_t received = 0;
    for (bool last = false; !last;) {
        const Weir__Wire__Request *request = peer_read(&fixture.data, WEIR__WIRE__REQUEST__BODY_LOAD_DATA);
        ProtobufCBinaryData data = request->load_data->data;
        last = request->load_data->last;
        CU_ASSERT(!weir_load_is_done(load) && data.len <= MIB &&
                  (last || memcmp(data.data, file + received, data.len) == 0));
        received += data.len;
        send_receipt(&fixture, request->id, data.len, last ? 42 : 0);
    }
    CU_ASSERT(weir_load_finish(load, NULL) && weir_load_is_done(load) && received == size);
    CU_ASSERT(weir_load_receipt(load)->accepted == size && weir_load_receipt(load)->rejections[0].line == 42);
    weir_load_close(load);
    fixture_close(&fixture);
    free(file);
}

UNIT_MAIN(UNIT_TEST(the_window_bounds_batches_and_receipts_add_up),
          UNIT_TEST(a_partly_filled_batch_wakes_the_event_loop), UNIT_TEST(a_bad_row_is_refused_with_its_whole_call),
          UNIT_TEST(an_error_ends_the_producer_and_not_the_client),
          UNIT_TEST(batches_without_a_receipt_are_sent_again_and_counted_once),
          UNIT_TEST(the_first_batch_that_fails_gives_the_reason), UNIT_TEST(a_producer_gives_up_when_its_time_is_over),
          UNIT_TEST(a_given_id_cuts_batches_without_the_clock_and_notices_other_rows),
          UNIT_TEST(a_producer_made_before_the_welcome_waits_for_it),
          UNIT_TEST(a_load_is_cut_into_pieces_that_keep_every_byte))
