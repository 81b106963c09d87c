/* How a collection takes pushes, right and wrong, from a scripted peer. */
#include "tests/unit/client/support_watcher.h"

static const struct piece ordered_abc = {"iii", "123", "012", "abc", .reset = true, .ordered = true};

static void an_ordered_copy_follows_after(void)
{
    struct watcher watcher;

    watcher_open(&watcher, false);
    CU_ASSERT(!weir_collection_is_ready(watcher.collection) &&
              weir_columns_count(weir_collection_columns(watcher.collection)) == 0);
    send_piece(&watcher, ordered_abc);
    EXPECT_TEXT(settled(&watcher), "a b c [reset 1:>a 2:>b 3:>c]");
    send_piece(&watcher, (struct piece){"uidu", "3421", "034", "xyz", .more = false});
    EXPECT_TEXT(settled(&watcher), "x y z [ 3:c>x 4:>y 2:b> 1:a>z]");
    send_piece(&watcher, (struct piece){"iud", "555", "01", "pq", .more = false});
    EXPECT_TEXT(settled(&watcher), "x y z [ 5:>p 5:p>q 5:q>]");
    EXPECT_TEXT(weir_row_text(weir_collection_find(watcher.collection, 4), "LETTER"), "y");
    CU_ASSERT(weir_collection_find(watcher.collection, 2) == NULL &&
              weir_collection_row(watcher.collection, 3) == NULL);
    CU_ASSERT(weir_collection_is_ordered(watcher.collection) && weir_collection_seq(watcher.collection) == 3);
    watcher_close(&watcher);
}

static void an_unordered_copy_keeps_arrival_order(void)
{
    struct watcher watcher;

    watcher_open(&watcher, false);
    send_piece(&watcher, (struct piece){"iii", "907", NULL, "abc", .reset = true});
    send_piece(&watcher, (struct piece){"udi", "091", NULL, "xy", .more = false});
    EXPECT_TEXT(settled(&watcher), "x c y [reset 9:>a 0:>b 7:>c][ 0:b>x 9:a> 1:>y]");
    send_piece(&watcher, (struct piece){"uidi", "1223", NULL, "pqr", .more = false});
    EXPECT_TEXT(settled(&watcher), "x c p r [ 1:y>p 2:>q 2:q> 3:>r]");
    watcher_close(&watcher);
}

static void a_push_in_pieces_is_never_seen_half_applied(void)
{
    struct watcher watcher;

    watcher_open(&watcher, false);
    send_piece(&watcher, ordered_abc);
    settled(&watcher);
    send_piece(&watcher, (struct piece){"d", "1", "", "", .more = true});
    EXPECT_TEXT(settled(&watcher), "a b c ");
    CU_ASSERT_EQUAL(weir_collection_seq(watcher.collection), 1);
    send_piece(&watcher, (struct piece){"i", "4", "3", "d", .more = false});
    EXPECT_TEXT(settled(&watcher), "b c d [ 1:a> 4:>d]");

    /* A reset also drops the unfinished push before it. */
    send_piece(&watcher, (struct piece){"i", "5", "0", "e", .more = true});
    send_piece(&watcher, (struct piece){"i", "2", NULL, "x", .reset = true, .more = true});
    EXPECT_TEXT(settled(&watcher), "b c d ");
    send_piece(&watcher, (struct piece){"i", "3", NULL, "y", .more = false});
    send_progress(&watcher, 50);
    EXPECT_TEXT(settled(&watcher), "x y [reset 2:>x 3:>y][progress 50]");

    send_piece(&watcher, (struct piece){"di", "24", NULL, "z", .more = true});
    peer_hang_up(&watcher.peer);
    RUN_UNTIL(watcher.peer.client, watcher.log.size > 0);
    EXPECT_TEXT(buffer_string(&watcher.log), "[stale]");
    EXPECT_TEXT(show_collection(&watcher.shown, watcher.collection), "x y");
    watcher_close(&watcher);
}

static void discarded_rows_reach_the_callback_alone(void)
{
    struct watcher watcher;

    watcher_open(&watcher, true);
    send_piece(&watcher, (struct piece){"i", "1", NULL, "a", .reset = true, .more = true});
    send_piece(&watcher, (struct piece){"i", "2", NULL, "b", .more = false});
    send_piece(&watcher, (struct piece){"ud", "12", NULL, "c", .more = false});
    EXPECT_TEXT(settled(&watcher), " [reset 1:>a 2:>b][ 1:>c 2:>]");
    watcher_close(&watcher);
}

static const struct wrong_case {
    const char *name;
    struct piece piece;
    const char *copy; /* what is left of "a b c" */
} wrong_cases[] = {
    {"an unknown operation", {"?", "4", "0", "x", .more = false}, "a b c"},
    {"too few ids", {"dd", "1", "", "", .more = false}, "a b c"},
    {"too few rows", {"ii", "45", "00", "x", .more = false}, "a b c"},
    {"too many rows", {"d", "1", "", "x", .more = false}, "a b c"},
    {"no place", {"i", "4", "", "x", .more = false}, "a b c"},
    {"an id twice in a snapshot", {"iii", "445", NULL, "xyz", .reset = true}, ""},
    {"an insert of a row that is there", {"uii", "124", "000", "xyz", .more = false}, ""},
    {"an update of no row", {"u", "4", "0", "x", .more = false}, ""},
    {"a delete of no row", {"dd", "11", "", "", .more = false}, ""},
    {"after no row", {"i", "4", "9", "x", .more = false}, ""},
    {"after itself", {"u", "2", "2", "x", .more = false}, ""},
};

static void a_wrong_push_ends_its_collection_alone(void)
{
    for (const struct wrong_case *c = wrong_cases; c < wrong_cases + COUNT_OF(wrong_cases); c++) {
        struct watcher watcher;

        watcher_open(&watcher, false);
        send_piece(&watcher, ordered_abc);
        settled(&watcher);
        send_piece(&watcher, c->piece);
        send_piece(&watcher, ordered_abc);
        CU_ASSERT_EQUAL(peer_read(&watcher.peer, WEIR__WIRE__REQUEST__BODY_CLOSE)->close->collection, watcher.id);
        const char *seen = settled(&watcher);
        EXPECT(text_starts_with(text_of(seen), c->copy) && strcmp(seen + strlen(c->copy), " [invalid]") == 0, "%s: %s",
               c->name, seen);
        watcher_close(&watcher);
    }
}

static void changes_before_a_snapshot_are_an_error(void)
{
    struct watcher watcher;
    struct weir_error error;

    watcher_open(&watcher, false);
    send_piece(&watcher, (struct piece){"i", "1", NULL, "a", .more = false});
    RUN_UNTIL(watcher.peer.client, !weir_collection_check(watcher.collection, &error));
    EXPECT_ERROR(error, WEIR_ERROR_INVALID, "before a snapshot");
    watcher_close(&watcher);
}

static void a_callback_may_close_its_collection(void)
{
    struct watcher watcher;

    watcher_open(&watcher, false);
    watcher.closes = true;
    send_piece(&watcher, ordered_abc);
    send_piece(&watcher, ordered_abc);
    CU_ASSERT_EQUAL(peer_read(&watcher.peer, WEIR__WIRE__REQUEST__BODY_CLOSE)->close->collection, watcher.id);
    peer_settle(&watcher.peer);
    EXPECT_TEXT(buffer_string(&watcher.log), "[reset 1:>a 2:>b 3:>c]");

    /* Also under the call that opens it, whose request is the next but two after the first one. */
    const struct weir_collection_options options = watcher_options(&watcher);
    struct weir_error error;
    watcher.id += 3;
    send_piece(&watcher, ordered_abc);
    CU_ASSERT_PTR_NULL(
        weir_collection_open(watcher.peer.client, &(struct weir_query){.sql = "SELECT"}, &options, &error));
    EXPECT_ERROR(error, WEIR_ERROR_INVALID, "a callback closed");
    watcher_close(&watcher);
}

UNIT_MAIN(UNIT_TEST(an_ordered_copy_follows_after), UNIT_TEST(an_unordered_copy_keeps_arrival_order),
          UNIT_TEST(a_push_in_pieces_is_never_seen_half_applied), UNIT_TEST(discarded_rows_reach_the_callback_alone),
          UNIT_TEST(a_wrong_push_ends_its_collection_alone), UNIT_TEST(changes_before_a_snapshot_are_an_error),
          UNIT_TEST(a_callback_may_close_its_collection))
