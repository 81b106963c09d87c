/* Prints the three highest prices in the table that query.c makes, and again whenever they change. It outlasts a
 * restart of the server.
 *
 *   cc watch.c $(pkg-config --cflags --libs weir) -o watch && ./watch [HOST:PORT] */
#include <stdio.h>
#include <weir.h>

static void print_top(struct weir_collection *top, const struct weir_push *push, void *context)
{
    (void)context;
    printf("%s:", push->reset ? "afresh" : "now");
    for (size_t i = 0; i < weir_collection_row_count(top); i++) {
        const struct weir_row *row = weir_collection_row(top, i);
        printf(" %s %.2f", weir_row_text(row, "symbol"), weir_row_real(row, "price"));
    }
    printf("\n");
    fflush(stdout);
}

static void print_stale(struct weir_collection *top, const struct weir_error *reason, void *context)
{
    (void)top, (void)context;
    printf("stale: %s\n", reason->message);
    fflush(stdout);
}

int main(int argc, char **argv)
{
    const struct weir_query query = {.sql = "SELECT symbol, price FROM quotes ORDER BY price DESC LIMIT 3"};
    const struct weir_collection_options options = {.on_push = print_top, .on_stale = print_stale};
    struct weir_error error;
    struct weir_client *client = weir_client_connect(argc > 1 ? argv[1] : NULL, NULL, &error);
    struct weir_collection *top = client ? weir_collection_open(client, &query, &options, &error) : NULL;

    while (top != NULL && weir_collection_check(top, &error) && weir_client_wait(client, -1, &error))
        continue;
    fprintf(stderr, "error: %s\n", error.message);
    weir_collection_close(top);
    weir_client_close(client);
    return 1;
}
