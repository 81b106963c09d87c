/* Sends a file's bytes for the server to decode. */
#include "base/bounds.h"
#include "client/feed.h"

#include <stdlib.h>

#define MAX_PIECE_BYTES MIB
#define WINDOW_PIECES 16

struct weir_load {
    struct feed feed;
    bool ended;
};

static bool send_piece(struct weir_load *load, struct text bytes, bool last, struct error *error)
{
    Weir__Wire__Request message = WEIR__WIRE__REQUEST__INIT;
    Weir__Wire__LoadData piece = WEIR__WIRE__LOAD_DATA__INIT;

    piece.data = (ProtobufCBinaryData){bytes.size, (uint8_t *)bytes.bytes};
    piece.last = last;
    message.body_case = WEIR__WIRE__REQUEST__BODY_LOAD_DATA;
    message.load_data = &piece;
    if (!feed_send(&load->feed, &message, 0, error))
        return false;
    load->ended = last;
    return true;
}

static bool write_pieces(struct weir_load *load, struct text bytes, struct error *error)
{
    if (load->ended)
        return error_set(error, ERROR_INVALID, "the load was already ended");
    for (size_t sent = 0; sent < bytes.size; sent += MAX_PIECE_BYTES) {
        struct text piece = {bytes.bytes + sent, MIN(bytes.size - sent, MAX_PIECE_BYTES)};

        if (!feed_wait_for_room(&load->feed, error) || !send_piece(load, piece, false, error)) {
            /* The caller cannot know how much was taken, so it must not go on. */
            if (sent > 0)
                member_end(&load->feed.member, error);
            return false;
        }
    }
    return true;
}

bool weir_load_write(struct weir_load *load, const void *bytes, size_t size, struct weir_error *error)
{
    struct weir_client *client = load->feed.member.client;
    struct error failure;

    client_enter(client);
    bool written = write_pieces(load, (struct text){bytes, size}, &failure);
    client_leave(client);
    return written || report_failure(error, &failure);
}

bool weir_load_has_room(const struct weir_load *load)
{
    return feed_has_room(&load->feed);
}

bool weir_load_end(struct weir_load *load, struct weir_error *error)
{
    struct error failure;

    if (weir_load_is_done(load))
        return true;
    return (member_check(&load->feed.member, &failure) &&
            (load->ended || send_piece(load, text_of(""), true, &failure))) ||
           report_failure(error, &failure);
}

bool weir_load_is_done(const struct weir_load *load)
{
    return load->ended && feed_is_answered(&load->feed);
}

bool weir_load_finish(struct weir_load *load, struct weir_error *error)
{
    struct error failure;

    if (!weir_load_end(load, error))
        return false;
    return feed_wait_for_answers(&load->feed, &failure) || report_failure(error, &failure);
}

const struct weir_receipt *weir_load_receipt(const struct weir_load *load)
{
    return &load->feed.sum.shown;
}

void weir_load_close(struct weir_load *load)
{
    if (load != NULL)
        member_release(&load->feed.member);
}

static bool announce(struct weir_load *load, const struct weir_load_options *options, struct arena *arena,
                     struct error *error)
{
    Weir__Wire__Request message = WEIR__WIRE__REQUEST__INIT;
    Weir__Wire__Load opening = WEIR__WIRE__LOAD__INIT;
    Weir__Wire__Load__Option *list = ARENA_NEW(arena, Weir__Wire__Load__Option, options->input_option_count);

    opening.options = ARENA_NEW(arena, Weir__Wire__Load__Option *, options->input_option_count);
    if (list == NULL || opening.options == NULL)
        return error_no_memory(error);
    for (size_t i = 0; i < options->input_option_count; i++) {
        const struct weir_input_option *option = options->input_options ? &options->input_options[i] : NULL;

        if (option == NULL || option->name == NULL || option->value == NULL)
            return error_set(error, ERROR_INVALID, "input option %zu lacks a name or a value", i + 1);
        list[i] = (Weir__Wire__Load__Option)WEIR__WIRE__LOAD__OPTION__INIT;
        list[i].name = (char *)option->name;
        list[i].value = (char *)option->value;
        opening.options[opening.n_options++] = &list[i];
    }
    opening.producer = (char *)(options->id ? options->id : "");
    opening.into = (char *)options->into;
    message.body_case = WEIR__WIRE__REQUEST__BODY_LOAD;
    message.load = &opening;
    return feed_open(&load->feed, &message, error);
}

static void destroy(struct member *member)
{
    struct weir_load *load = CONTAINER_OF(member, struct weir_load, feed.member);

    feed_free(&load->feed);
    free(load);
}

struct weir_load *weir_load_open(struct weir_client *client, const struct weir_load_options *options,
                                 struct weir_error *error)
{
    static const struct member_type type = {
        .connected = feed_connect, .stop = feed_stop, .failed = feed_tell_failure, .destroy = destroy};
    struct weir_load *load = malloc(sizeof *load);
    struct arena arena = {0};
    struct error failure;

    if (load == NULL) {
        error_no_memory(&failure);
        return report_null(error, &failure);
    }
    *load = (struct weir_load){
        .feed = {.window = WINDOW_PIECES, .on_receipt = options->on_receipt, .context = options->context}};
    feed_init(&load->feed, &type, client, 0);
    bool opened = CHECK_RESERVED(options, &failure) && report_check_name(options->into, "the target", &failure) &&
                  announce(load, options, &arena, &failure);
    arena_free(&arena);
    if (opened)
        return load;
    weir_load_close(load);
    return report_null(error, &failure);
}
