/* weir load */
#include "base/bounds.h"
#include "cli/connection.h"
#include "cli/input.h"
#include "cli/load_summary.h"
#include "cli/progress.h"
#include "cli/signals.h"
#include "client/producer.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define PIECE_BYTES (256 * KIB)

static const struct flag flags[] = {
    {"into", "NAME", .help = "the stream or table; a new name becomes a stream"},
    INPUT_FLAGS,
    SERVER_FLAG,
    {0},
};

struct transfer {
    const char *path;
    int fd;
    off_t start; /* -1 unless it is a regular file */
    struct timespec modified;
    char *piece;
    uint64_t most_accepted; /* by any try */
    struct weir_load *load;
    struct weir_error failure; /* of the load, once it has one */
    struct progress_figures figures;
};

static bool open_file(struct transfer *transfer, struct error *error)
{
    struct stat status;

    transfer->fd = strcmp(transfer->path, "-") == 0 ? dup(STDIN_FILENO) : open(transfer->path, O_RDONLY | O_CLOEXEC);
    if (transfer->fd < 0 || fstat(transfer->fd, &status) != 0)
        return error_set(error, ERROR_NOT_FOUND, "cannot open \"%.200s\": %s", transfer->path, strerror(errno));
    if (S_ISDIR(status.st_mode))
        return error_set(error, ERROR_INVALID, "\"%.200s\" is a folder, not a file", transfer->path);
    transfer->figures.total_bytes = S_ISREG(status.st_mode) ? (uint64_t)status.st_size : 0;
    transfer->start = S_ISREG(status.st_mode) ? lseek(transfer->fd, 0, SEEK_CUR) : -1;
    transfer->modified = status.st_mtim;
    transfer->piece = malloc(PIECE_BYTES);
    return transfer->piece != NULL || error_no_memory(error);
}

static void on_receipt(const struct weir_receipt *receipt, const struct weir_error *error, void *context)
{
    struct transfer *transfer = context;

    if (receipt == NULL) {
        transfer->failure = *error;
        return;
    }
    transfer->figures.accepted += receipt->accepted;
    transfer->figures.rejected += receipt->rejected;
}

static bool send_piece(struct transfer *transfer, struct error *error)
{
    ssize_t size = read(transfer->fd, transfer->piece, PIECE_BYTES);
    struct weir_error cause;

    if (size < 0)
        return errno == EINTR || errno == EAGAIN ||
               error_set(error, ERROR_UNAVAILABLE, "cannot read \"%.200s\": %s", transfer->path, strerror(errno));
    transfer->figures.bytes += (uint64_t)size;
    transfer->figures.all_sent = size == 0;
    bool sent = transfer->figures.all_sent ? weir_load_end(transfer->load, &cause)
                                           : weir_load_write(transfer->load, transfer->piece, (size_t)size, &cause);
    return sent || connection_error(error, &cause);
}

static bool step(struct transfer *transfer, struct connection *connection, struct error *error)
{
    bool wants_bytes = !transfer->figures.all_sent && weir_load_has_room(transfer->load);
    struct pollfd file = {.fd = wants_bytes ? transfer->fd : -1, .events = POLLIN};
    bool connected = connection_wait(connection, &file, 1, PROGRESS_PERIOD_MS, error);

    if (weir_load_is_done(transfer->load))
        return true;
    if (transfer->failure.code != WEIR_OK)
        return connection_error(error, &transfer->failure);
    if (signals_stop_is_pending()) {
        error_fill(error, ERROR_UNAVAILABLE, "the load was interrupted");
        return error_hint(error, "what the server had stored by then stays");
    }
    /* The load has a connection of its own. */
    return (connected || weir_client_server(connection->client)->clustered) &&
           (file.revents == 0 || send_piece(transfer, error));
}

static bool try_sending(struct transfer *transfer, struct connection *connection,
                        const struct weir_load_options *options, struct error *error)
{
    struct progress progress = progress_start();
    struct weir_error cause;
    bool going = true;

    weir_load_close(transfer->load);
    transfer->failure = (struct weir_error){0};
    transfer->figures = (struct progress_figures){.total_bytes = transfer->figures.total_bytes};
    if ((transfer->load = weir_load_open(connection->client, options, &cause)) == NULL)
        return connection_error(error, &cause);
    while (going && !weir_load_is_done(transfer->load)) {
        progress_show(&progress, &transfer->figures);
        going = step(transfer, connection, error);
    }
    progress_erase(&progress);
    if (transfer->figures.accepted > transfer->most_accepted) {
        transfer->most_accepted = transfer->figures.accepted;
        connection_note_progress(connection);
    }
    return going;
}

/* A pipe cannot be read again. */
static bool rewind_file(const struct transfer *transfer)
{
    struct stat status;

    return transfer->figures.bytes == 0 || (transfer->start >= 0 && fstat(transfer->fd, &status) == 0 &&
                                            memcmp(&status.st_mtim, &transfer->modified, sizeof status.st_mtim) == 0 &&
                                            lseek(transfer->fd, transfer->start, SEEK_SET) >= 0);
}

static bool send_file(struct transfer *transfer, struct connection *connection, struct weir_load_options options,
                      struct error *error)
{
    char id[PRODUCER_ID_BYTES];
    bool going = false;

    if (weir_client_server(connection->client)->clustered) {
        if (!producer_make_id(id, error))
            return false;
        options.id = id;
    }
    do
        going = try_sending(transfer, connection, &options, error);
    while (!going && rewind_file(transfer) && connection_move_on(connection, error));
    if (transfer->load == NULL)
        return false;
    if (going)
        *error = (struct error){0};
    else if (options.id != NULL && error->code == ERROR_UNAVAILABLE)
        error_fill_hint(error, "the first rows may be stored, each once. Only a load from a file that stays as it is "
                               "goes on after a fail-over");

    const struct weir_receipt *receipt = weir_load_receipt(transfer->load);
    /* A refusal has the server's own count, which the receipts may lag behind. */
    bool refused = transfer->failure.code == WEIR_ERROR_INVALID || transfer->failure.code == WEIR_ERROR_LIMIT;
    if (going || receipt->accepted + receipt->rejected > 0)
        load_summary_print(options.into, receipt, !refused);
    going = going && receipt->rejected == 0;
    weir_load_close(transfer->load);
    return going;
}

static enum exit_status load(const struct arguments *arguments, const struct input_options *input, struct error *error)
{
    struct transfer transfer = {.path = arguments->operands[0]};
    const struct weir_load_options options = {.into = arguments_text(arguments, "into", ""),
                                              .input_options = input->items,
                                              .input_option_count = input->count,
                                              .on_receipt = on_receipt,
                                              .context = &transfer};
    struct connection connection;
    enum exit_status status = EXIT_FAILED;

    if (open_file(&transfer, error)) {
        status = connection_open(&connection, connection_contact(arguments), error);
        if (status == EXIT_DONE && !send_file(&transfer, &connection, options, error))
            status = EXIT_FAILED;
        connection_close(&connection);
    }
    if (transfer.fd >= 0)
        close(transfer.fd);
    free(transfer.piece);
    return status;
}

static enum exit_status run(const struct arguments *arguments, struct error *error)
{
    struct arena arena = {0};
    struct input_options input;
    enum exit_status status = EXIT_USAGE;

    if (arguments_text(arguments, "into", "")[0] == '\0')
        error_fill(error, ERROR_INVALID, "--into NAME is missing: it says where the rows go");
    else if (input_read_flags(arguments, &arena, &input, error))
        status = load(arguments, &input, error);
    input_translate_hint(error);
    arena_free(&arena);
    return status;
}

const struct command load_command = {
    .name = "load",
    .operands = "FILE --into NAME",
    .summary = "load a CSV, JSON, XML or line protocol file",
    .details = "Sends FILE, or standard input for \"-\", to the server, and ends once its rows are\n"
               "on disk. A bad row is rejected alone, and makes the exit status 1. The file\n"
               "may be of any size, and packed with gzip.\n",
    .examples = "  weir load KODK.csv --into prices --set symbol=KODK\n"
                "  weir load trades.csv --into ticks --field price=Close --date-format %d/%m/%Y\n"
                "  weir load stations.csv.gz --into stations --key id\n"
                "  xzcat events.jsonl.xz | weir load - --into events\n",
    .flags = flags,
    .least_operands = 1,
    .most_operands = 1,
    .run = run,
};
