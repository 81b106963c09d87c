#include "client/feed.h"

#include <stdlib.h>

static struct feed *feed_of(const struct member *member)
{
    return CONTAINER_OF(member, struct feed, member);
}

static bool retries(const struct feed *feed)
{
    return feed->redial.backoff.patience_ms > 0;
}

static void aim(struct feed *feed)
{
    const struct weir_client *client = feed->member.client;

    feed->redial.server = client->endpoint;
    feed->redial.nodes = client->server.clustered && client->endpoints.count > 1 ? &client->endpoints : NULL;
}

static void mind_silence(struct feed *feed)
{
    if (feed->redial.nodes != NULL && feed->link.state != LINK_ENDED && !feed_is_answered(feed))
        vigil_start(&feed->vigil, feed->redial.server, feed->member.client->reconnect.heartbeat.silence_ms);
    else
        vigil_stop(&feed->vigil);
}

static void dial(struct feed *feed, uint16_t data_port)
{
    feed->endpoint = *feed->redial.server;
    endpoint_set_port(&feed->endpoint, data_port);
    link_dial(&feed->link, &feed->endpoint);
    mind_silence(feed);
}

bool feed_connect(struct member *member, struct error *error)
{
    (void)error;
    aim(feed_of(member));
    dial(feed_of(member), member->client->server.data_port);
    return true;
}

void feed_stop(struct member *member)
{
    member->client->retrying_feed_count -= retries(feed_of(member));
    link_close(&feed_of(member)->link, &member->error);
    vigil_stop(&feed_of(member)->vigil);
    redial_stop(&feed_of(member)->redial, &member->error);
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
    redial_free(&feed->redial);
    vigil_free(&feed->vigil);
    receipt_free(&feed->sum);
    buffer_free(&feed->opening.frame);
    for (size_t i = 0; i < feed->piece_count; i++)
        buffer_free(&feed->pieces[i].frame);
    free(feed->pieces);
}

/* ---- Failures */

/* What a node says of one try does not hold for the others. */
static void fail(struct feed *feed, struct error reason)
{
    reason.not_applied = false;
    member_fail(&feed->member, &reason);
}

/* With nothing to send again it waits for the next piece, so an idle feed outlasts an outage of any length. */
static void take_failure(struct feed *feed, const struct error *failure)
{
    if (!redial_can_mend(&feed->redial, failure)) {
        fail(feed, *failure);
        return;
    }
    link_close(&feed->link, failure);
    vigil_stop(&feed->vigil);
    feed->refused_id = 0;
    if (!feed_is_answered(feed))
        backoff_start(&feed->redial.backoff, failure);
}

static void on_found(struct redial *redial, uint16_t data_port)
{
    struct feed *feed = CONTAINER_OF(redial, struct feed, redial);
    struct error error;

    link_reset(&feed->link);
    feed->opened = false;
    bool queued = link_send_frame(&feed->link, buffer_text(&feed->opening.frame), &error);
    for (size_t i = 0; i < feed->piece_count && queued; i++)
        queued = link_send_frame(&feed->link, buffer_text(&feed->pieces[i].frame), &error);
    if (queued)
        dial(feed, data_port);
    else
        take_failure(feed, &error);
}

static void on_gave_up(struct redial *redial, const struct error *reason)
{
    fail(CONTAINER_OF(redial, struct feed, redial), *reason);
}

static void on_end(struct link *link)
{
    take_failure(CONTAINER_OF(link, struct feed, link), &link->error);
}

/* ---- Replies */

/* A duplicate has only the producer's totals, which may cover later pieces too. Each piece takes as many of the
 * rejections not yet counted as it has rows, so the sum is exact once the last duplicate is in. */
static void share_totals(const struct feed *feed, uint64_t rows, Weir__Wire__Receipt *wire)
{
    uint64_t uncounted = wire->total_rejected - MIN(feed->sum.shown.rejected, wire->total_rejected);

    wire->rejected = MIN(uncounted, rows);
    wire->accepted = rows - wire->rejected;
}

static bool check_totals(const struct feed_piece *piece, const Weir__Wire__Receipt *wire, struct error *error)
{
    uint64_t stored = wire->total_accepted + wire->total_rejected;
    uint64_t sent = piece->earlier_rows + piece->rows;

    if (wire->duplicate ? stored >= sent : stored == sent)
        return true;
    error_fill(error, ERROR_INVALID, "an earlier producer with this id sent other batches");
    return error_hint(error, "give other rows another id");
}

static void forget_piece(struct feed *feed, size_t index)
{
    struct feed_piece *piece = &feed->pieces[index];

    feed->answered_rows += piece->rows;
    buffer_free(&piece->frame);
    memmove(piece, piece + 1, (--feed->piece_count - index) * sizeof *piece);
}

/* A piece whose receipt cannot be taken stays unanswered, so that no wait for it succeeds. */
static bool take_receipt(struct feed *feed, size_t index, Weir__Wire__Receipt wire, struct error *error)
{
    const struct feed_piece *piece = &feed->pieces[index];
    struct receipt alone = {0};

    if (feed->checks_totals && !check_totals(piece, &wire, error))
        return false;
    if (wire.duplicate)
        share_totals(feed, piece->rows, &wire);
    bool taken = (feed->on_receipt == NULL || receipt_add(&alone, &wire, piece->earlier_rows)) &&
                 receipt_add(&feed->sum, &wire, piece->earlier_rows);
    if (taken) {
        forget_piece(feed, index);
        backoff_settle(&feed->redial.backoff);
        if (feed->on_receipt != NULL)
            feed->on_receipt(&alone.shown, NULL, feed->context);
    }
    receipt_free(&alone);
    return taken || error_no_memory(error);
}

static bool take_reply(struct feed *feed, const Weir__Wire__Reply *reply, struct error *error)
{
    if (reply->body_case == WEIR__WIRE__REPLY__BODY_ERROR && (feed->refused_id == 0 || reply->id < feed->refused_id)) {
        feed->refused_id = reply->id;
        report_from_wire(&feed->refusal, reply->error);
    }
    if (reply->body_case == WEIR__WIRE__REPLY__BODY_DONE && reply->id == feed->opening.id) {
        feed->opened = true;
        if (feed->piece_count == 0)
            backoff_settle(&feed->redial.backoff);
    }
    for (size_t i = 0; reply->body_case == WEIR__WIRE__REPLY__BODY_RECEIPT && i < feed->piece_count; i++) {
        if (feed->pieces[i].id == reply->id)
            return take_receipt(feed, i, *reply->receipt, error);
    }
    return true;
}

/* A numbered piece is also refused for following one that failed, and only the first failure says what is wrong. */
static bool is_refusal_due(const struct feed *feed)
{
    return feed->refused_id != 0 &&
           (feed->piece_count == 0 || feed->pieces[0].rows == 0 || feed->pieces[0].id >= feed->refused_id);
}

static void on_reply(struct link *link, const Weir__Wire__Reply *reply)
{
    struct feed *feed = CONTAINER_OF(link, struct feed, link);
    struct error error;

    if (!take_reply(feed, reply, &error))
        member_fail(&feed->member, &error);
    else if (feed->member.error.code == ERROR_NONE && is_refusal_due(feed))
        take_failure(feed, &feed->refusal);
    else
        mind_silence(feed);
}

/* ---- Sending */

void feed_init(struct feed *feed, const struct member_type *type, struct weir_client *client, int64_t retry_ms)
{
    static const struct link_handler handler = {.replied = on_reply, .ended = on_end};
    static const struct redial_handler redialing = {.found = on_found, .gave_up = on_gave_up};

    member_init(&feed->member, type, client);
    link_init(&feed->link, &client->settings, &handler);
    redial_init(&feed->redial, &client->settings, &redialing);
    vigil_init(&feed->vigil, &feed->link);
    feed->redial.backoff.patience_ms = retry_ms;
    client->retrying_feed_count += retries(feed);
}

/* Gives the piece the request's id, and its frame if it may be sent again. */
static bool transmit(struct feed *feed, Weir__Wire__Request *request, struct feed_piece *piece, struct error *error)
{
    struct link *link = &feed->link;

    piece->id = link->last_id + 1;
    if (!retries(feed))
        return link_send(link, request, error);
    request->id = ++link->last_id;
    if (frame_append(&piece->frame, &request->base, error) &&
        (link->state == LINK_ENDED || link_send_frame(link, buffer_text(&piece->frame), error)))
        return true;
    buffer_free(&piece->frame);
    return false;
}

bool feed_open(struct feed *feed, Weir__Wire__Request *opening, struct error *error)
{
    const struct weir_client *client = feed->member.client;
    bool is_open = client->reconnect.state == RECONNECT_OPEN;
    bool can_return = retries(feed) && client->endpoint != NULL && !client->closed;

    if (!transmit(feed, opening, &feed->opening, error))
        return false;
    if (can_return ? is_open : reconnect_is_ready(client))
        return feed_connect(&feed->member, error);
    if (!can_return)
        return reconnect_hold(&feed->member, NULL, error);
    aim(feed);
    take_failure(feed, &client->reconnect.trouble);
    return true;
}

bool feed_send(struct feed *feed, Weir__Wire__Request *request, uint64_t rows, struct error *error)
{
    struct feed_piece piece = {.earlier_rows = feed->sent_rows, .rows = rows};
    bool was_asleep = feed->link.state == LINK_ENDED && feed_is_answered(feed);
    bool has_place = ARRAY_RESERVE(feed->pieces, feed->piece_capacity, feed->piece_count + 1) || error_no_memory(error);

    if (!has_place || !member_check(&feed->member, error) || !transmit(feed, request, &piece, error)) {
        member_end(&feed->member, error);
        return false;
    }
    feed->pieces[feed->piece_count++] = piece;
    feed->sent_rows += rows;
    mind_silence(feed);
    if (was_asleep)
        backoff_start(&feed->redial.backoff, &feed->link.error);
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
    return feed->opened && feed->piece_count == 0;
}

bool feed_wait_for_room(struct feed *feed, struct error *error)
{
    return is_open_with_room(&feed->member) || member_wait(&feed->member, is_open_with_room, error);
}

bool feed_wait_for_answers(struct feed *feed, struct error *error)
{
    return member_wait(&feed->member, is_answered, error);
}
