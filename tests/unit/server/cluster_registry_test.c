/* The address of a cluster, what its nodes announce, and what one makes of that. */
#include "server/cluster/announcement.h"
#include "server/cluster/muster.h"
#include "server/cluster/nats_address.h"
#include "tests/unit/unit.h"

#include <stdio.h>

#define SILENCE_MS 3000
#define FOUR "a,a,a,a,"
#define SIXTEEN "0123456789abcdef"

static const struct address_case {
    const char *written, *read, *error;
} addresses[] = {
    {"nats://h:1/c", .read = "h:1 c"},
    {"NATS://h/A_b-9", .read = "h:4222 A_b-9"},
    {"nats://a:1,b,nats://c:3/c", .read = "a:1 b:4222 c:3 c"},
    {"tls://a,b,nats://c,tls://d/c", .read = "tls a:4222 tls b:4222 c:4222 tls d:4222 c"},
    {"nats://[::1]:5,[fe80::2]/c", .read = "[::1]:5 [fe80::2]:4222 c"},
    {"nats://ada:ses%2Cam%2Fe@a,b/c", .read = "<ada> (ses,am/e) a:4222 <ada> (ses,am/e) b:4222 c"},
    {"nats://ada:s@e:s+@a,token@b/c", .read = "<ada> (s@e:s+) a:4222 <token> b:4222 c"},
    {"nats://:sesame@a/c", .read = "(sesame) a:4222 c"},
    {"", .error = "does not end with the cluster's name"},
    {"/", .error = "does not end with the cluster's name"},
    {"nats://ada:sesame@h:1", .error = "does not end with the cluster's name"},
    {"nats://h:1/", .error = "does not end with the cluster's name"},
    {"h:1/c", .error = "does not start with nats://"},
    {"http://sesame@h/c", .error = "does not start with nats://"},
    {"nats://h/a.b", .error = "letters, digits"},
    {"nats://h/c?token=sesame", .error = "letters, digits"},
    {"nats://h/" SIXTEEN SIXTEEN SIXTEEN SIXTEEN "x", .error = "up to 64"},
    {"nats://a/c,nats://b/c", .error = "has a / or ? before its end"},
    {"nats://ada:sesame/x@h/c", .error = "has a / or ? before its end"},
    {"nats://sesame,x@h/c", .error = "none for the first"},
    {"nats://ada:sesame,x@h/c", .error = "port is not a number"},
    {"nats://ada:sesame%00@h/c", .error = "control character"},
    {"nats://a,,b/c", .error = "lacks a host"},
    {"nats://a,/c", .error = "lacks a host"},
    {"nats://:1/c", .error = "lacks a host"},
    {"nats://h:0/c", .error = "port 0"},
    {"nats://h:65536/c", .error = "port is not a number"},
    {"nats://h:/c", .error = "port is not a number"},
    {"nats://::1/c", .error = "port is not a number"},
    {"nats://[::x]/c", .error = "neither a name nor an IP address"},
    {"nats://a, b/c", .error = "neither a name nor an IP address"},
    {"nats://" FOUR FOUR FOUR FOUR "a/c", .error = "limited to 16 servers"},
};

static void describe(const struct nats_address *address, struct buffer *out)
{
    for (const struct nats_server *server = address->servers; server < address->servers + address->server_count;
         server++) {
        buffer_append_string(out, server->tls ? "tls " : "");
        if (server->user != NULL)
            buffer_printf(out, "<%s> ", server->user);
        if (server->password != NULL)
            buffer_printf(out, "(%s) ", server->password);
        buffer_printf(out, "%s ", server->place);
    }
    buffer_append_string(out, address->name);
}

static void addresses_are_read_or_refused_without_their_secrets(void)
{
    for (const struct address_case *each = addresses; each < addresses + COUNT_OF(addresses); each++) {
        struct arena arena = {0};
        struct buffer read = {0};
        struct nats_address address;
        struct error error = {0};

        if (nats_address_parse(each->written, &arena, &address, &error))
            describe(&address, &read);
        EXPECT(each->read ? strcmp(buffer_string(&read), each->read) == 0 : strstr(error.message, each->error) != NULL,
               "%s gave \"%s\" \"%s\"", each->written, buffer_string(&read), error.message);
        EXPECT(!strstr(error.message, "sesame") && !strstr(error.hint, "sesame"), "%s is shown", each->written);
        buffer_free(&read);
        arena_free(&arena);
    }
}

static const struct node_card sample = {UINT64_MAX,
                                        "one",
                                        "[::1]",
                                        1,
                                        2,
                                        3,
                                        true,
                                        {4, [NODE_KEY_BYTES - 1] = 5},
                                        {.role = NODE_WRITER,
                                         .stale = true,
                                         .standing = FILE_MEMBER,
                                         .place = {SIXTEEN SIXTEEN, "prices", 6, 7, UINT64_MAX, 9},
                                         .epoch = 10,
                                         .writer_run = 11,
                                         .lag_ms = 12}};

static void encode(const struct node_card *card, int64_t uptime_ms, struct buffer *out)
{
    buffer_clear(out);
    announcement_begin(out, ANNOUNCE_CARD, card->run);
    announcement_add_card(out, card, uptime_ms);
}

static bool decode(struct text message, struct node_card *card, int64_t *uptime_ms)
{
    struct announcement announcement;

    return announcement_read(message, &announcement) && announcement_read_card(&announcement, card, uptime_ms);
}

static void a_card_is_read_back_whole_or_not_at_all(void)
{
    struct buffer bytes = {0}, again = {0};
    struct node_card card;
    int64_t uptime_ms = 0;

    encode(&sample, 13, &bytes);
    REQUIRE(decode(buffer_text(&bytes), &card, &uptime_ms));
    encode(&card, uptime_ms, &again);
    EXPECT(text_equal(buffer_text(&bytes), buffer_text(&again)) && card.http_port == 3 && uptime_ms == 13, "the card");
    for (size_t size = 0; size < bytes.size; size++)
        EXPECT(!decode((struct text){bytes.bytes, size}, &card, &uptime_ms), "cut to %zu bytes", size);
    buffer_append_string(&bytes, "what a later release adds");
    EXPECT(decode(buffer_text(&bytes), &card, &uptime_ms), "a longer card");

    struct node_card wrong[] = {sample, sample, sample, sample, sample};
    wrong[0].run = 0;
    wrong[1].name[1] = '\n';
    wrong[2].host[0] = '/';
    wrong[3].status.role = NODE_WRITER + 1;
    wrong[4].status.place.seq = UINT64_MAX;
    for (size_t i = 0; i < COUNT_OF(wrong); i++) {
        encode(&wrong[i], 0, &bytes);
        EXPECT(!decode(buffer_text(&bytes), &card, &uptime_ms), "wrong card %zu", i);
    }
    buffer_free(&bytes);
    buffer_free(&again);
}

static struct muster *new_muster(void)
{
    struct muster *muster = calloc(1, sizeof *muster);

    REQUIRE(muster != NULL);
    muster->silence_ms = SILENCE_MS;
    muster_hear(muster, &(struct node_card){1, "own", .status = {NODE_FOLLOWER, .epoch = 1}}, 0, 0);
    return muster;
}

static void hear(struct muster *muster, uint64_t run, const char *name, int64_t started_ms, int64_t now_ms)
{
    struct node_card card = {run, .status.role = NODE_FOLLOWER};

    snprintf(card.name, sizeof card.name, "%s", name);
    muster_hear(muster, &card, now_ms - started_ms, now_ms);
    muster_review(muster, now_ms);
}

static void a_silent_node_is_lost_and_then_forgotten(void)
{
    struct muster *muster = new_muster();

    hear(muster, 2, "two", 0, 0);
    muster_review(muster, SILENCE_MS);
    EXPECT(!muster_find(muster, 2)->lost, "in time");
    muster_review(muster, FORGET_NODE_MS);
    EXPECT(muster_find(muster, 2)->lost, "silent");
    muster_review(muster, FORGET_NODE_MS + 1);
    EXPECT(muster->count == 1 && !muster_find(muster, 1)->lost, "only its own is left");
    free(muster);
}

static void a_restart_replaces_a_node_but_a_namesake_does_not(void)
{
    struct muster *muster = new_muster();

    hear(muster, 2, "two", 0, 100);
    hear(muster, 3, "two", 200, 300);
    EXPECT(muster_find(muster, 2)->replaced && !muster_find(muster, 3)->replaced, "it looks like a restart");
    hear(muster, 2, "two", 0, 2000);
    hear(muster, 3, "two", 200, 2000);
    for (uint64_t run = 2; run <= 3; run++)
        EXPECT(!muster_find(muster, run)->replaced && muster_find(muster, run)->has_namesake, "both run");
    hear(muster, 2, "two", 0, 6000);
    EXPECT(muster_find(muster, 3) == NULL && !muster_find(muster, 2)->has_namesake, "one is left");
    free(muster);
}

static void the_writer_is_that_of_the_latest_epoch(void)
{
    static const struct {
        struct node_card card;
        uint64_t writer;
    } steps[] = {
        {{2, "two", .status = {NODE_WRITER, .epoch = 1}}, 2},
        {{3, "three", .status = {NODE_FOLLOWER, .epoch = 2}}, 0},
        {{4, "four", .status = {NODE_WRITER, .epoch = 2}}, 4},
        {{2, "two", .status = {NODE_WRITER, .epoch = 1}}, 4},
        {{5, "joins", .status = {NODE_JOINING, .epoch = 9}}, 4},
        {{6, "foreign", .status = {NODE_WRITER, .epoch = 9, .place.cluster = "other"}}, 4},
    };
    struct muster *muster = new_muster();

    for (size_t i = 0; i < COUNT_OF(steps); i++) {
        muster_hear(muster, &steps[i].card, 0, 0);
        EXPECT(muster_writer(muster) == muster_find(muster, steps[i].writer), "step %zu", i);
    }
    free(muster);
}

static void only_a_lost_node_makes_room(void)
{
    struct muster *muster = new_muster();

    for (uint64_t run = 2; run <= MAX_NODES + 1; run++)
        muster_hear(muster, &(struct node_card){run, .name = {(char)(1 + run / 100), (char)(1 + run % 100)}}, 0,
                    (int64_t)run);
    EXPECT(muster->count == MAX_NODES && muster_find(muster, MAX_NODES + 1) == NULL, "it is full");
    muster_review(muster, 2 * SILENCE_MS);
    hear(muster, 999, "new", 0, 2 * SILENCE_MS);
    EXPECT(muster_find(muster, 999) != NULL && muster_find(muster, 2) == NULL && muster_find(muster, 3) != NULL,
           "room");
    free(muster);
}

UNIT_MAIN(UNIT_TEST(addresses_are_read_or_refused_without_their_secrets),
          UNIT_TEST(a_card_is_read_back_whole_or_not_at_all), UNIT_TEST(a_silent_node_is_lost_and_then_forgotten),
          UNIT_TEST(a_restart_replaces_a_node_but_a_namesake_does_not),
          UNIT_TEST(the_writer_is_that_of_the_latest_epoch), UNIT_TEST(only_a_lost_node_makes_room))
