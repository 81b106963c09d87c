/* SQL with bound parameters, and the typed requests.
 *
 *   cc query.c $(pkg-config --cflags --libs weir) -o query && ./query [HOST:PORT] */
#include <stdio.h>
#include <weir.h>

/* For a request whose result is of no interest. */
static bool done(struct weir_result *result)
{
    bool succeeded = result != NULL;

    weir_result_free(result);
    return succeeded;
}

static bool write_quotes(struct weir_client *client, struct weir_error *error)
{
    const char *create = "CREATE TABLE IF NOT EXISTS quotes (symbol TEXT PRIMARY KEY, price REAL)";
    const char *columns[] = {"symbol", "price"};
    const struct weir_value rows[] = {weir_text("KODK"), weir_real(3.9), weir_text("IBM"), weir_real(185.5)};
    const struct weir_insert insert = {
        .table = "quotes", .columns = columns, .column_count = 2, .values = rows, .row_count = 2};
    const struct weir_delete clear = {.table = "quotes"};
    const struct weir_value change[] = {weir_real(0.25), weir_text("KODK")};

    return done(weir_client_sql(client, create, NULL, 0, error)) && done(weir_client_delete(client, &clear, error)) &&
           done(weir_client_insert(client, &insert, error)) &&
           done(weir_client_sql(client, "UPDATE quotes SET price = price + ? WHERE symbol = ?", change, 2, error));
}

static bool print_quotes(struct weir_client *client, struct weir_error *error)
{
    const struct weir_condition priced = {"price", WEIR_GREATER, weir_real(0)};
    const struct weir_retrieve retrieve = {.table = "quotes", .where = &priced, .where_count = 1, .order_by = "symbol"};
    struct weir_result *result = weir_client_retrieve(client, &retrieve, error);

    for (size_t i = 0; result != NULL && i < weir_result_row_count(result); i++) {
        const struct weir_row *row = weir_result_row(result, i);
        printf("%s %.2f\n", weir_row_text(row, "symbol"), weir_row_real(row, "price"));
    }
    return done(result);
}

int main(int argc, char **argv)
{
    struct weir_error error;
    struct weir_client *client = weir_client_connect(argc > 1 ? argv[1] : NULL, NULL, &error);
    bool succeeded = client != NULL && write_quotes(client, &error) && print_quotes(client, &error);

    if (!succeeded)
        fprintf(stderr, "error: %s\n", error.message);
    weir_client_close(client);
    return succeeded ? 0 : 1;
}
