/* Connecting, requests and lifetimes, against a scripted peer. */
#include "client/endpoint.h"
#include "tests/unit/client/support.h"

#include <errno.h>
#include <stdio.h>

static const struct weir_query any_query = {.sql = "SELECT 1"};

static const struct address_case {
    const char *name, *servers;
    const char *labels; /* NULL when it is refused */
} address_cases[] = {
    {"none", NULL, "127.0.0.1:7411"},
    {"empty", "", "127.0.0.1:7411"},
    {"no port", "127.0.0.2", "127.0.0.2:7411"},
    {"a list with spaces", "127.0.0.1:1 , [::1]:65535,[::1]", "127.0.0.1:1 [::1]:65535 [::1]:7411"},
    {"IPv6 without brackets", "::1:7411", NULL},
    {"an open bracket", "[::1", NULL},
    {"empty brackets", "[]:1", NULL},
    {"text after the bracket", "[::1]7411", NULL},
    {"no host", ":7411", NULL},
    {"an empty port", "127.0.0.1:", NULL},
    {"port 0", "127.0.0.1:0", NULL},
    {"a port too high", "127.0.0.1:65536", NULL},
    {"a signed port", "127.0.0.1:+80", NULL},
    {"a URL", "http://127.0.0.1:7411", NULL},
    {"an empty entry", "127.0.0.1:1,", NULL},
};

static void addresses_are_parsed(void)
{
    for (const struct address_case *c = address_cases; c < address_cases + COUNT_OF(address_cases); c++) {
        struct endpoint_list list = {0};
        struct buffer labels = {0};
        struct error error = {0};
        bool parsed = endpoint_resolve(c->servers, &list, &error);

        for (size_t i = 0; i < list.count; i++)
            buffer_printf(&labels, "%s%s", i > 0 ? " " : "", list.items[i].label);
        EXPECT(c->labels ? parsed && strcmp(buffer_string(&labels), c->labels) == 0
                         : !parsed && error.code == ERROR_INVALID,
               "%s: %s %s", c->name, buffer_string(&labels), error.message);
        buffer_free(&labels);
        free(list.items);
    }
}

static void a_refusal_names_every_address(void)
{
    struct peer first, second;
    struct weir_error error;
    char servers[80];

    peer_bind(&first);
    peer_bind(&second);
    snprintf(servers, sizeof servers, "%s,%s", first.address, second.address);
    CU_ASSERT_PTR_NULL(weir_client_connect(servers, NULL, &error));
    EXPECT_ERROR(error, WEIR_ERROR_DISCONNECTED, first.address);
    EXPECT_ERROR(error, WEIR_ERROR_DISCONNECTED, second.address);
    EXPECT_ERROR(error, WEIR_ERROR_DISCONNECTED, strerror(ECONNREFUSED));
    peer_close(&first);
    peer_close(&second);
}

static void a_silent_server_times_out(void)
{
    struct peer silent;
    struct weir_error error;

    peer_listen(&silent);
    CU_ASSERT_PTR_NULL(
        weir_client_connect(silent.address, &(struct weir_client_options){.connect_timeout_ms = 20}, &error));
    EXPECT_ERROR(error, WEIR_ERROR_DISCONNECTED, "no answer in 20 ms");
    peer_close(&silent);
}

static void its_own_hello_is_no_welcome(void)
{
    Weir__Wire__Request echo = WEIR__WIRE__REQUEST__INIT;
    struct buffer frame = {0};
    struct weir_error error;
    struct peer peer;

    peer_listen(&peer);
    peer_accept(&peer, weir_client_start(peer.address, NULL, NULL));
    echo.id = 1;
    echo.body_case = WEIR__WIRE__REQUEST__BODY_HELLO;
    echo.hello =
        &(Weir__Wire__Hello){PROTOBUF_C_MESSAGE_INIT(&weir__wire__hello__descriptor), PROTOCOL_VERSION, "me", ""};
    REQUIRE(frame_append(&frame, &echo.base, &(struct error){0}));
    peer_write(&peer, buffer_text(&frame));
    RUN_UNTIL(peer.client, !weir_client_process(peer.client, &error));
    EXPECT_ERROR(error, WEIR_ERROR_DISCONNECTED, "not in Weir's protocol");
    buffer_free(&frame);
    weir_client_close(peer.client);
    peer_close(&peer);
}

static void early_requests_go_to_the_first_that_answers(void)
{
    struct peer refusing, foreign, declining, good;
    char servers[160];

    peer_bind(&refusing);
    peer_listen(&foreign);
    peer_listen(&declining);
    peer_listen(&good);
    snprintf(servers, sizeof servers, "%s,%s,%s,%s", refusing.address, foreign.address, declining.address,
             good.address);
    struct weir_client *client = weir_client_start(servers, NULL, NULL);
    int descriptor = weir_client_descriptor(client);
    struct weir_request *request = weir_request_query(client, &any_query, NULL);

    peer_accept(&foreign, client);
    peer_write(&foreign, text_of("HTTP/1.1 400 Bad Request\r\n\r\n"));
    peer_accept(&declining, client);
    peer_reply_error(&declining, 1, WEIR_ERROR_UNAVAILABLE, "shutting down");
    peer_accept(&good, client);
    CU_ASSERT(foreign.input.size == 0 && declining.input.size == 0 && weir_client_server(client) == NULL);
    peer_welcome(&good);
    peer_read(&good, WEIR__WIRE__REQUEST__BODY_SQL);
    EXPECT_TEXT(weir_client_server(client)->address, good.address);
    EXPECT_TEXT(weir_client_server(client)->version, "scripted");
    CU_ASSERT_EQUAL(weir_client_descriptor(client), descriptor);

    weir_request_free(request);
    weir_client_close(client);
    peer_close(&refusing);
    peer_close(&foreign);
    peer_close(&declining);
    peer_close(&good);
}

/* A result of the column "n", in two pieces: the rows 1 and 2. */
static void append_result(struct buffer *out, uint64_t id)
{
    Weir__Wire__Column column = WEIR__WIRE__COLUMN__INIT, *columns = &column;
    Weir__Wire__Result result = WEIR__WIRE__RESULT__INIT;
    Weir__Wire__Rows rows = WEIR__WIRE__ROWS__INIT;

    column.name = "n";
    rows.column_count = rows.n_integers = 1;
    rows.kinds = (ProtobufCBinaryData){1, (uint8_t *)"\1"};
    result.rows = &rows;
    result.columns = &columns;
    for (int64_t n = 1; n <= 2; n++) {
        rows.integers = &n;
        result.n_columns = result.more = n == 1;
        reply_append(out, id, &result.base);
    }
}

static void a_reply_cut_anywhere_is_whole_or_an_error(void)
{
    struct buffer reply = {0}, shown = {0};

    append_result(&reply, 2);
    for (size_t cut = 0; cut < reply.size * 2; cut++) {
        struct peer peer;
        struct weir_error error = {0};
        struct weir_client *client = peer_connect(&peer, NULL);
        struct weir_request *request = weir_request_query(client, &any_query, NULL);
        size_t size = cut / 2;
        bool hangs_up = cut % 2 == 0;

        REQUIRE(peer_read(&peer, WEIR__WIRE__REQUEST__BODY_SQL)->id == 2);
        peer_write(&peer, (struct text){reply.bytes, size});
        if (size > 0)
            run_once(client);
        CU_ASSERT_FALSE(weir_request_is_done(request));
        if (!hangs_up)
            peer_write(&peer, (struct text){reply.bytes + size, reply.size - size});
        peer_close(&peer);
        struct weir_result *result = weir_request_finish(request, &error);
        EXPECT(hangs_up ? result == NULL && error.code == WEIR_ERROR_DISCONNECTED
                        : result != NULL && strcmp(show_result(&shown, result), "1 2") == 0,
               "cut at %zu: %s", size, error.message);
        weir_result_free(result);
        weir_client_close(client);
    }
    buffer_free(&reply);
    buffer_free(&shown);
}

#define BYTES(literal)               \
    {                                \
        literal, sizeof(literal) - 1 \
    }

static const struct frame_case {
    const char *name;
    struct text bytes; /* in answer to request 2 */
    enum weir_code code;
    const char *message;
} frame_cases[] = {
    {"too long", BYTES("\x04\x00\x00\x01"), WEIR_ERROR_DISCONNECTED, "64 MiB"},
    {"no protobuf", BYTES("\0\0\0\3\xff\xff\xff"), WEIR_ERROR_DISCONNECTED, "does not hold a Reply"},
    {"an error about the connection", BYTES("\0\0\0\x09\x1a\x07\x08\x02\x12\x03why"), WEIR_ERROR_DISCONNECTED, "why"},
    {"an error without a code", BYTES("\0\0\0\x09\x08\x02\x1a\x05\x12\x03why"), WEIR_ERROR_UNAVAILABLE, "why"},
    {"an error that is not UTF-8", BYTES("\0\0\0\x0b\x08\x02\x1a\x07\x08\x01\x12\x03w\xffy"), WEIR_ERROR_SYNTAX, "w?y"},
    {"an integer is missing", BYTES("\0\0\0\x0b\x08\x02\x2a\x07\x12\x05\x08\x01\x12\x01\x01"), WEIR_ERROR_INVALID,
     "malformed"},
    {"a row without columns", BYTES("\0\0\0\x0b\x08\x02\x2a\x07\x12\x05\x08\x01\x12\x01\x00"), WEIR_ERROR_INVALID,
     "for 0 columns"},
    {"an unknown id and an unknown body are skipped",
     BYTES("\0\0\0\x04\x08\x63\x2a\x00"
           "\0\0\0\x04\x08\x02\x7a\x00"
           "\0\0\0\x0b\x08\x02\x1a\x07\x08\x06\x12\x03why"),
     WEIR_ERROR_NOT_FOUND, "why"},
};

static void bad_frames_fail_the_request(void)
{
    for (const struct frame_case *c = frame_cases; c < frame_cases + COUNT_OF(frame_cases); c++) {
        struct peer peer;
        struct weir_error error = {0};
        struct weir_client *client = peer_connect(&peer, NULL);
        struct weir_request *request = weir_request_query(client, &any_query, NULL);

        peer_write(&peer, c->bytes);
        RUN_UNTIL(client, weir_request_is_done(request));
        EXPECT(weir_request_finish(request, &error) == NULL && error.code == c->code &&
                   strstr(error.message, c->message),
               "%s: %s", c->name, error.message);
        EXPECT(weir_client_process(client, NULL) == (c->code != WEIR_ERROR_DISCONNECTED), "%s: the connection",
               c->name);
        weir_client_close(client);
        peer_close(&peer);
    }
}

static void writing_to_a_vanished_server_raises_no_signal(void)
{
    struct peer peer;
    struct weir_error error;
    struct weir_client *client = peer_connect(&peer, &(struct weir_client_options){.retry_ms = WEIR_NO_RETRY});

    peer_close(&peer);
    for (int i = 0; i < 10; i++)
        weir_request_free(weir_request_query(client, &any_query, NULL));
    CU_ASSERT_PTR_NULL(weir_client_query(client, &any_query, &error));
    EXPECT_ERROR(error, WEIR_ERROR_DISCONNECTED, "lost the connection");
    CU_ASSERT_FALSE(weir_client_wait(client, -1, NULL));
    weir_client_close(client);
}

static bool count_down(void *context)
{
    return --*(int *)context <= 0;
}

static void an_interrupted_request_is_cancelled(void)
{
    struct peer peer;
    struct weir_error error;
    int asks_left = 3;
    struct weir_client *client =
        peer_connect(&peer, &(struct weir_client_options){.should_stop = count_down, .context = &asks_left});

    CU_ASSERT_PTR_NULL(weir_client_query(client, &any_query, &error));
    CU_ASSERT_EQUAL(error.code, WEIR_ERROR_INTERRUPTED);
    uint64_t id = peer_read(&peer, WEIR__WIRE__REQUEST__BODY_SQL)->id;
    CU_ASSERT_EQUAL(peer_read(&peer, WEIR__WIRE__REQUEST__BODY_CANCEL)->cancel->request, id);
    CU_ASSERT_FALSE(weir_client_wait(client, -1, &error));
    CU_ASSERT_EQUAL(error.code, WEIR_ERROR_INTERRUPTED);
    peer_reply_error(&peer, id, WEIR_ERROR_UNAVAILABLE, "cancelled");
    peer_settle(&peer);
    weir_client_close(client);
    peer_close(&peer);
}

struct closer {
    struct weir_client *client;
    int calls;
};

static void close_client(struct weir_request *request, void *context)
{
    struct closer *closer = context;
    struct weir_error error;

    closer->calls++;
    CU_ASSERT_PTR_NULL(weir_client_query(closer->client, &any_query, &error));
    EXPECT_ERROR(error, WEIR_ERROR_INVALID, "a callback cannot wait");
    CU_ASSERT_FALSE(weir_client_process(closer->client, NULL));
    weir_client_close(closer->client);
    struct weir_result *result = weir_request_finish(request, NULL);
    CU_ASSERT(result != NULL && weir_row_integer(weir_result_row(result, 1), "N") == 2);
    weir_result_free(result);
}

static void a_callback_may_close_the_client_under_a_blocked_call(void)
{
    struct peer peer;
    struct weir_error error;
    struct buffer replies = {0};
    struct closer closer = {peer_connect(&peer, NULL), 0};
    struct weir_request *first = weir_request_query(closer.client, &any_query, NULL);
    struct weir_request *second = weir_request_query(closer.client, &any_query, NULL);

    weir_request_on_done(first, close_client, &closer);
    weir_request_on_done(second, close_client, &closer);
    append_result(&replies, 2);
    append_result(&replies, 3);
    peer_write(&peer, buffer_text(&replies));
    CU_ASSERT_PTR_NULL(weir_client_query(closer.client, &any_query, &error));
    EXPECT_ERROR(error, WEIR_ERROR_DISCONNECTED, "closed");
    CU_ASSERT_EQUAL(closer.calls, 1);
    CU_ASSERT_PTR_NULL(weir_request_finish(second, &error));
    EXPECT_ERROR(error, WEIR_ERROR_DISCONNECTED, "closed");
    buffer_free(&replies);
    peer_close(&peer);
}

static void bad_arguments_are_refused_unsent(void)
{
    const struct {
        struct weir_query query;
        const char *message;
    } cases[] = {
        {{.sql = NULL}, "SQL is missing"},
        {{.sql = "", .parameter_count = 1}, "values are missing"},
        {{.sql = "", .parameters = (struct weir_value[]){weir_absent()}, .parameter_count = 1}, "absent"},
        {{.sql = "", .parameters = (struct weir_value[]){{.kind = (enum weir_kind)7}}, .parameter_count = 1}, "kind"},
        {{.sql = "", .parameters = (struct weir_value[]){weir_blob(NULL, 1)}, .parameter_count = 1}, "no bytes"},
        {{.sql = "", .parameters = (struct weir_value[]){weir_blob("", SIZE_MAX)}, .parameter_count = 1}, "16 MiB"},
        {{.sql = "", .parameter_count = SIZE_MAX}, "64 MiB"},
        {{.sql = "", .parameter_count = 1, .parameter_names = (const char *[]){NULL}}, "name of a parameter"},
        {{.sql = "", .reserved[3] = 1}, "does not know"},
    };
    struct peer peer;
    struct weir_error error;
    struct weir_client *client = peer_connect(&peer, NULL);

    for (size_t i = 0; i < COUNT_OF(cases); i++)
        EXPECT(weir_request_query(client, &cases[i].query, &error) == NULL && strstr(error.message, cases[i].message),
               "%s: %s", cases[i].message, error.message);
    CU_ASSERT_PTR_NULL(weir_request_update(client, &(struct weir_update){.table = "t"}, &error));
    EXPECT_ERROR(error, WEIR_ERROR_INVALID, "no columns");
    CU_ASSERT_PTR_NULL(weir_request_delete(client, &(struct weir_delete){.table = "t", .where_count = 1}, &error));
    EXPECT_ERROR(error, WEIR_ERROR_INVALID, "conditions are missing");
    peer_settle(&peer);
    CU_ASSERT_EQUAL(peer.input.size, 0);
    weir_client_close(client);
    peer_close(&peer);
}

struct piece_taker {
    struct weir_request *request;
    int count;
    bool frees;
};

static bool take_one_piece(const struct weir_result *piece, bool last, void *context)
{
    struct piece_taker *taker = context;

    CU_ASSERT(weir_result_row_count(piece) == 0 && !last);
    taker->count++;
    if (taker->frees)
        weir_request_free(taker->request);
    return taker->frees;
}

static void a_piece_callback_may_refuse_the_rest_or_free_its_request(void)
{
    for (int frees = 0; frees < 2; frees++) {
        Weir__Wire__Result piece = WEIR__WIRE__RESULT__INIT;
        struct piece_taker taker = {.frees = frees};
        const struct weir_query query = {.sql = "large", .on_piece = take_one_piece, .context = &taker};
        struct weir_error error;
        struct peer peer;

        taker.request = weir_request_query(peer_connect(&peer, NULL), &query, NULL);
        uint64_t id = peer_read(&peer, WEIR__WIRE__REQUEST__BODY_SQL)->id;
        piece.more = true;
        peer_reply(&peer, id, &piece.base);
        peer_reply(&peer, id, &piece.base);
        if (!frees) {
            CU_ASSERT_EQUAL(peer_read(&peer, WEIR__WIRE__REQUEST__BODY_CANCEL)->cancel->request, id);
            CU_ASSERT(weir_request_finish(taker.request, &error) == NULL && error.code == WEIR_ERROR_INTERRUPTED);
        }
        peer_settle(&peer);
        CU_ASSERT_EQUAL(taker.count, 1);
        weir_client_close(peer.client);
        peer_close(&peer);
    }
}

UNIT_MAIN(UNIT_TEST(a_piece_callback_may_refuse_the_rest_or_free_its_request), UNIT_TEST(addresses_are_parsed),
          UNIT_TEST(a_refusal_names_every_address), UNIT_TEST(a_silent_server_times_out),
          UNIT_TEST(its_own_hello_is_no_welcome), UNIT_TEST(early_requests_go_to_the_first_that_answers),
          UNIT_TEST(a_reply_cut_anywhere_is_whole_or_an_error), UNIT_TEST(bad_frames_fail_the_request),
          UNIT_TEST(writing_to_a_vanished_server_raises_no_signal), UNIT_TEST(an_interrupted_request_is_cancelled),
          UNIT_TEST(a_callback_may_close_the_client_under_a_blocked_call), UNIT_TEST(bad_arguments_are_refused_unsent))
