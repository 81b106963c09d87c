/* weir status */
#include "cli/output.h"
#include "cli/schema.h"
#include "cli/terminal.h"

#include <inttypes.h>
#include <unistd.h>

static const struct flag flags[] = {SERVER_FLAG, {0}};

struct section {
    const char *title;
    const char *sql;
};

#define SIZE_SQL(bytes)                                                                \
    "CASE WHEN " bytes " >= 1 << 30 THEN printf('%.1f GB', " bytes " / 1073741824.0) " \
    "WHEN " bytes " >= 1 << 20 THEN printf('%.1f MB', " bytes " / 1048576.0) "         \
    "ELSE printf('%.1f KB', " bytes " / 1024.0) END"
#define MEMORY_SQL SIZE_SQL("memory_bytes")
#define DISK_SQL SIZE_SQL("disk_bytes")
#define STATE_SQL SIZE_SQL("state_bytes")

static const struct section sections[] = {
    {"Nodes", "SELECT name, role, state, address, lag, substr(last_heartbeat, 12) AS heartbeat FROM weir_nodes"
              " ORDER BY name, address"},
    {"Streams", "SELECT name, \"rows\", unsaved_rows AS unsaved, rows_per_second AS \"rows/s\", " MEMORY_SQL
                " AS memory, " DISK_SQL " AS disk, substr(oldest, 1, 16) AS oldest, substr(newest, 1, 16) AS newest"
                " FROM weir_streams ORDER BY name GLOB 'weir_*', name"},
    {"Flows", "SELECT name, state, substr(watermark, 1, 19) AS watermark, lag, late_rows AS late, " STATE_SQL
              " AS memory, last_error AS error FROM weir_flows"},
    {"Connectors", "SELECT kind, name, state, address, \"rows\", rejected, lag, last_error AS error FROM "
                   "weir_connectors WHERE kind <> 'source type'"},
    {"Tables", "SELECT name, kind FROM (" SCHEMA_LIST_SQL ") WHERE kind <> 'stream'"},
};

static bool print_server(const struct weir_server_info *server, struct style style, struct error *error)
{
    int host_size = (int)(strrchr(server->address, ':') - server->address);
    struct buffer out = {0};

    display_ink(&out, style, INK_BOLD);
    buffer_append_string(&out, "Weir ");
    display_append(&out, text_of(server->version));
    display_ink(&out, style, INK_PLAIN);
    buffer_printf(&out, "\n client  %s\n", server->address);
    buffer_printf(&out, " data    %.*s:%u\n", host_size, server->address, server->data_port);
    buffer_printf(&out, " http    %.*s:%u\n", host_size, server->address, server->http_port);
    buffer_printf(&out, " commit  %" PRIu64 "\n", server->seq);
    return terminal_print(STDOUT_FILENO, &out, error);
}

static bool print_rows(const struct output *output, const char *title, const struct grid *grid, struct error *error)
{
    struct buffer out = {0};

    buffer_append_byte(&out, '\n');
    display_inked(&out, output->style, INK_BOLD, title);
    buffer_append_string(&out, grid->row_count > 0 ? "\n" : "\n none\n");
    return terminal_print(output->fd, &out, error) && (grid->row_count == 0 || output_grid(output, grid, error));
}

static bool print_section(struct connection *connection, const struct output *output, const struct section *section,
                          struct error *error)
{
    struct weir_result *result = connection_query(connection, &(struct weir_query){.sql = section->sql}, error);
    struct grid grid = {0};
    bool printed =
        result != NULL && grid_of_result(&grid, result, error) && print_rows(output, section->title, &grid, error);

    grid_free(&grid);
    weir_result_free(result);
    return printed;
}

static enum exit_status run(const struct arguments *arguments, struct error *error)
{
    const struct output output = output_standard();
    struct connection connection;
    enum exit_status status = connection_open(&connection, connection_contact(arguments), error);

    if (status == EXIT_DONE && !print_server(weir_client_server(connection.client), output.style, error))
        status = EXIT_FAILED;
    for (size_t i = 0; i < COUNT_OF(sections) && status == EXIT_DONE; i++) {
        if (!print_section(&connection, &output, &sections[i], error))
            status = EXIT_FAILED;
    }
    connection_close(&connection);
    return status;
}

const struct command status_command = {
    .name = "status",
    .operands = "",
    .summary = "show a server's addresses, nodes, streams, flows and tables",
    .details = "Prints the server's version, addresses, nodes, streams, flows, sources, sinks,\n"
               "models and tables. For each stream it gives the rows on disk, the rows not yet\n"
               "on disk (unsaved), the recent rate, the size in memory and on disk, and the time\n"
               "range. The tables weir_nodes, weir_streams, weir_flows and weir_connectors have\n"
               "these figures and more, for SQL.\n",
    .examples = "  weir status\n"
                "  weir status --server 127.0.0.1:7500\n",
    .flags = flags,
    .run = run,
};
