/* weir backup */
#include "cli/connection.h"
#include "cli/progress.h"
#include "cli/staged_file.h"
#include "cli/terminal.h"

#include <inttypes.h>
#include <signal.h>
#include <unistd.h>

static const struct flag flags[] = {
    {"force", .help = "replace FILE if it exists"},
    {"timeout", "DURATION", .help = "how long the server may take (no limit)"},
    SERVER_FLAG,
    {0},
};

struct download {
    struct staged_file file;
    struct connection connection;
    struct progress progress;
    struct progress_figures figures;
    struct error failure; /* of the file */
};

static bool on_chunk(const struct weir_chunk *chunk, void *context)
{
    struct download *download = context;

    download->figures.bytes += chunk->size;
    download->figures.total_bytes = chunk->total_size;
    progress_show(&download->progress, &download->figures);
    return staged_file_write(&download->file, (struct text){chunk->bytes, chunk->size}, &download->failure);
}

static void print_summary(const char *path, uint64_t bytes, uint64_t seq)
{
    struct buffer out = {0};

    display_append(&out, text_of(path));
    buffer_append_string(&out, ": ");
    display_append_size(&out, bytes);
    buffer_printf(&out, ", up to commit %" PRIu64 "\n", seq);
    terminal_notify(STDOUT_FILENO, &out);
}

static bool fetch(struct download *download, uint32_t timeout_ms, struct error *error)
{
    const struct weir_backup backup = {.on_chunk = on_chunk, .context = download, .timeout_ms = timeout_ms};
    struct weir_error cause;

    progress_show(&download->progress, &download->figures);
    struct weir_result *result = weir_client_backup(download->connection.client, &backup, &cause);
    bool saved =
        result != NULL ? staged_file_commit(&download->file, &download->failure) : connection_error(error, &cause);
    progress_erase(&download->progress);
    if (download->failure.code != ERROR_NONE)
        *error = download->failure;
    if (saved) {
        *error = (struct error){0};
        print_summary(download->file.path, download->figures.bytes, weir_result_seq(result));
    }
    connection_warn_if_stale(result);
    weir_result_free(result);
    return saved;
}

/* Each node's copy has bytes of its own, so another try starts with an empty file. */
static bool save(struct download *download, const char *path, bool force, uint32_t timeout_ms, struct error *error)
{
    bool opened = false, saved = false;

    do {
        download->figures.bytes = 0;
        opened = staged_file_open(&download->file, path, force, error);
        saved = opened && fetch(download, timeout_ms, error);
        staged_file_close(&download->file);
    } while (opened && !saved && download->failure.code == ERROR_NONE &&
             connection_move_on(&download->connection, error));
    return saved;
}

static enum exit_status run(const struct arguments *arguments, struct error *error)
{
    struct download download = {.progress = progress_start(), .figures.is_download = true};
    bool force = false;
    int64_t timeout_ms = 0;

    if (!arguments_duration(arguments, "timeout", UINT32_MAX, &timeout_ms, error) ||
        !arguments_switch(arguments, "force", &force, error))
        return EXIT_USAGE;
    /* A limit on file sizes then fails a write, and the partial file is removed. */
    signal(SIGXFSZ, SIG_IGN);
    enum exit_status status = connection_open(&download.connection, connection_contact(arguments), error);
    if (status == EXIT_DONE && !save(&download, arguments->operands[0], force, (uint32_t)timeout_ms, error))
        status = EXIT_FAILED;
    connection_close(&download.connection);
    return status;
}

const struct command backup_command = {
    .name = "backup",
    .operands = "FILE",
    .summary = "copy a running server's database to a file",
    .details = "Writes the database as it is at one commit, with every write acknowledged so\n"
               "far, while ingest goes on. FILE appears only once it is whole and on disk. It is\n"
               "a plain SQLite database: to restore it, serve a copy of it.\n",
    .examples = "  weir backup monday.db\n"
                "  weir backup /mnt/spare/latest.db --force --server 127.0.0.1:7500\n"
                "  cp monday.db restored.db && weir serve restored.db\n",
    .flags = flags,
    .least_operands = 1,
    .most_operands = 1,
    .run = run,
};
