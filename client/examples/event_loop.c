/* A chat inside the program's own poll loop, where no call of the library waits. Each line of standard input goes into
 * a stream, and a collection prints everyone's lines. It ends with its input, once its own lines are on disk.
 *
 *   cc event_loop.c $(pkg-config --cflags --libs weir) -o event_loop && ./event_loop [HOST:PORT] */
#include <poll.h>
#include <stdio.h>
#include <unistd.h>
#include <weir.h>

struct chat {
    struct weir_client *client;
    struct weir_collection *lines;
    struct weir_producer *producer;
    char line[1000];
    size_t line_size;
    bool input_ended, has_history;
    struct weir_error error; /* the first failure, from a call or a callback */
};

static void on_created(struct weir_request *request, void *context)
{
    weir_result_free(weir_request_finish(request, &((struct chat *)context)->error));
}

static void on_receipt(const struct weir_receipt *receipt, const struct weir_error *error, void *context)
{
    if (receipt == NULL)
        ((struct chat *)context)->error = *error;
}

static void on_push(struct weir_collection *lines, const struct weir_push *push, void *context)
{
    (void)lines;
    if (push->reset && ((struct chat *)context)->has_history)
        puts("The connection was lost. The chat from its start:");
    ((struct chat *)context)->has_history = true;
    for (size_t i = 0; i < push->change_count; i++) {
        const struct weir_change *change = weir_push_change(push, i);
        if (change->operation == WEIR_INSERT)
            printf("> %s\n", weir_row_text(change->row, "line"));
    }
    fflush(stdout);
}

/* Requests take effect in order, so the collection need not wait for the stream to be created. */
static bool start(struct chat *chat)
{
    const struct weir_query create = {.sql = "CREATE STREAM IF NOT EXISTS chat (ts TIMESTAMP, line TEXT)"};
    const struct weir_query select = {.sql = "SELECT line FROM chat ORDER BY ts"};
    const struct weir_collection_options watching = {.on_push = on_push, .context = chat, .discard_rows = true};
    const struct weir_field field = {"line", WEIR_TYPE_TEXT};
    const struct weir_producer_options producing = {
        .into = "chat", .fields = &field, .field_count = 1, .on_receipt = on_receipt, .context = chat};
    struct weir_request *request = weir_request_query(chat->client, &create, &chat->error);

    if (request == NULL)
        return false;
    weir_request_on_done(request, on_created, chat);
    chat->lines = weir_collection_start(chat->client, &select, &watching, &chat->error);
    chat->producer = chat->lines ? weir_producer_open(chat->client, &producing, &chat->error) : NULL;
    return chat->producer != NULL;
}

/* A byte at a time, so that the loop asks for room before each line. */
static void read_input(struct chat *chat)
{
    char byte = '\n';

    chat->input_ended = read(STDIN_FILENO, &byte, 1) != 1;
    if (byte != '\n')
        chat->line[chat->line_size++] = byte;
    if ((byte == '\n' && chat->line_size > 0) || chat->line_size == sizeof chat->line) {
        const struct weir_value line = weir_text_sized(chat->line, chat->line_size);
        weir_producer_add(chat->producer, &line, 1, &chat->error);
        chat->line_size = 0;
    }
}

static void run(struct chat *chat)
{
    while (chat->error.code == WEIR_OK && (!chat->input_ended || weir_producer_pending_rows(chat->producer) > 0)) {
        bool reading =
            !chat->input_ended && weir_collection_is_ready(chat->lines) && weir_producer_has_room(chat->producer);
        struct pollfd watched[] = {{.fd = weir_client_descriptor(chat->client), .events = POLLIN},
                                   {.fd = reading ? STDIN_FILENO : -1, .events = POLLIN}};

        poll(watched, 2, -1);
        if (watched[1].revents != 0)
            read_input(chat);
        if (watched[0].revents != 0 && weir_client_process(chat->client, &chat->error))
            weir_collection_check(chat->lines, &chat->error);
    }
}

int main(int argc, char **argv)
{
    struct chat chat = {0};

    chat.client = weir_client_start(argc > 1 ? argv[1] : NULL, NULL, &chat.error);
    if (chat.client != NULL && start(&chat))
        run(&chat);
    if (chat.error.code != WEIR_OK)
        fprintf(stderr, "error: %s\n", chat.error.message);
    weir_producer_close(chat.producer);
    weir_collection_close(chat.lines);
    weir_client_close(chat.client);
    return chat.error.code == WEIR_OK ? 0 : 1;
}
