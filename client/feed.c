#include "client/feed.h"

#include <stdlib.h>

static struct feed *feed_of(const struct member *member)
{
    return CONTAINER_OF(member, struct feed, member);
}

void feed_connect(struct member *member)
{
    struct feed *feed = feed_of(member);

    feed->endpoint = *member->client->link.endpoint;
    endpoint_set_port(&feed->endpoint, member->client->server.data_port);
    member->independent = true;
    link_dial(&feed->link, &feed->endpoint, 1);
}

void feed_stop(struct member *member)
{
    link_close(&feed_of(member)->link, &member->error);
}

void feed_tell_failure(struct member *member)
{
    struct feed *feed = feed_of(member);
    struct weir_error error;

    report_copy(&error, &member->error);
    if (feed->on_receipt != NULL)
        feed->on_receipt(NULL, &error, feed->context);
}

void feed_free(struct feed *feed)
{
    link_free(&feed->link);
    receipt_free(&feed->sum);
    free(feed->pieces);
}

/* False when memory runs out. */
static bool take_receipt(struct feed *feed, size_t index, const Weir__Wire__Receipt *wire)
{
    struct feed_piece piece = feed->pieces[index];
    struct receipt alone = {0};

    memmove(&feed->pieces[index], &feed->pieces[index + 1], (--feed->piece_count - index) * sizeof piece);
    feed->answered_rows += piece.rows;
    if (!receipt_add(&feed->sum, wire, piece.earlier_rows))
        return false;
    if (feed->on_receipt == NULL)
        return true;
    bool complete = receipt_add(&alone, wire, piece.earlier_rows);
    if (complete)
        feed->on_receipt(&alone.shown, NULL, feed->context);
    receipt_free(&alone);
    return complete;
}

static bool take_reply(struct feed *feed, const Weir__Wire__Reply *reply, struct error *error)
{
    if (reply->body_case == WEIR__WIRE__REPLY__BODY_ERROR) {
        report_from_wire(error, reply->error);
        return false;
    }
    if (reply->body_case == WEIR__WIRE__REPLY__BODY_DONE && reply->id == feed->opening_id)
        feed->opening_id = 0;
    for (size_t i = 0; reply->body_case == WEIR__WIRE__REPLY__BODY_RECEIPT && i < feed->piece_count; i++) {
        if (feed->pieces[i].id == reply->id)
            return take_receipt(feed, i, reply->receipt) || error_no_memory(error);
    }
    return true;
}

static void on_reply(struct link *link, const Weir__Wire__Reply *reply)
{
    struct feed *feed = CONTAINER_OF(link, struct feed, link);
    struct error error;

    if (!take_reply(feed, reply, &error))
        member_fail(&feed->member, &error);
}

static void on_end(struct link *link)
{
    member_fail(&CONTAINER_OF(link, struct feed, link)->member, &link->error);
}

void feed_init(struct feed *feed, const struct member_type *type, struct weir_client *client)
{
    static const struct link_handler handler = {.replied = on_reply, .ended = on_end};

    member_init(&feed->member, type, client);
    link_init(&feed->link, &client->settings, &handler);
}

bool feed_open(struct feed *feed, Weir__Wire__Request *opening, struct error *error)
{
    const struct link *client_link = &feed->member.client->link;

    if (!link_check(client_link, error) || !link_send(&feed->link, opening, error))
        return false;
    feed->opening_id = opening->id;
    if (client_link->state == LINK_OPEN)
        feed_connect(&feed->member);
    return true;
}

bool feed_send(struct feed *feed, Weir__Wire__Request *piece, uint64_t rows, struct error *error)
{
    bool has_place = ARRAY_RESERVE(feed->pieces, feed->piece_capacity, feed->piece_count + 1) || error_no_memory(error);

    if (!has_place || !link_send(&feed->link, piece, error)) {
        member_end(&feed->member, error);
        return false;
    }
    feed->pieces[feed->piece_count++] = (struct feed_piece){piece->id, feed->sent_rows, rows};
    feed->sent_rows += rows;
    return true;
}

static bool is_open_with_room(const struct member *member)
{
    return member->error.code == ERROR_NONE && feed_of(member)->piece_count < feed_of(member)->window;
}

static bool is_answered(const struct member *member)
{
    return feed_is_answered(feed_of(member));
}

bool feed_has_room(const struct feed *feed)
{
    return feed->member.error.code != ERROR_NONE || is_open_with_room(&feed->member);
}

bool feed_is_answered(const struct feed *feed)
{
    return feed->opening_id == 0 && feed->piece_count == 0;
}

bool feed_wait_for_room(struct feed *feed, struct error *error)
{
    return is_open_with_room(&feed->member) || member_wait(&feed->member, is_open_with_room, error);
}

bool feed_wait_for_answers(struct feed *feed, struct error *error)
{
    return member_wait(&feed->member, is_answered, error);
}
