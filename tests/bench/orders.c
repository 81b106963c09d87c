#include "tests/bench/orders.h"

#include "sim/failure.h"

#include <math.h>
#include <stdlib.h>

/* An order's rank is its place by price, from 0 for the highest. It sets the product and the customer, so that a write
 * can name the top row, or a group's maximum, without a query. Multiplying by a prime scatters the ranks over the ids.
 */
#define ID_OF(rank) "(" rank ") * 1000000007 % ?1 + 1"
#define WHERE_RANK(rank) " WHERE id = " ID_OF(rank)
#define NEW_ID "?1 + 1 + ?2"
#define GOLD_CUSTOMER "?2 * 100 % (?1 / 1000 * 100)"

const struct workload orders_workloads[WORKLOAD_COUNT] = {
    {"GROUP BY",
     "SELECT product, count(*), sum(price), min(price), max(price) FROM orders GROUP BY product",
     false,
     {"DELETE FROM orders" WHERE_RANK("?2"), /* its group's maximum */
      "INSERT INTO orders VALUES (" NEW_ID ", 1, ?2 * 7 % 1000, ?1 / 200.0)",
      "UPDATE orders SET price = price + 1" WHERE_RANK("?1 / 2 + ?2"),
      "UPDATE orders SET product = (product + 1) % 1000" WHERE_RANK("?1 / 4 + ?2")}},
    {"top 10",
     "SELECT id, product, price FROM orders ORDER BY price DESC LIMIT 10",
     true,
     {"DELETE FROM orders" WHERE_RANK("2 * ?2"),              /* the top row */
      "UPDATE orders SET price = 0" WHERE_RANK("2 * ?2 + 1"), /* the new top row */
      "INSERT INTO orders VALUES (" NEW_ID ", 1, 1, ?1)", "UPDATE orders SET price = price + 1 WHERE id = " NEW_ID,
      "DELETE FROM orders WHERE id = " NEW_ID}},
    {"join",
     "SELECT o.id, c.name, o.price FROM orders o JOIN customers c ON c.id = o.customer WHERE c.tier = 'gold'",
     false,
     {"INSERT INTO orders VALUES (" NEW_ID ", " GOLD_CUSTOMER ", 1, 1)",
      "UPDATE orders SET price = price + 1" WHERE_RANK(GOLD_CUSTOMER), "DELETE FROM orders WHERE id = " NEW_ID,
      "UPDATE customers SET name = 'renamed' WHERE id = " GOLD_CUSTOMER,
      "DELETE FROM customers WHERE id = " GOLD_CUSTOMER,
      "INSERT INTO customers VALUES (" GOLD_CUSTOMER ", 'returned', 'gold')"}},
};

bool orders_load(const struct served *served, size_t count, struct error *error)
{
    static const char sql[] =
        "CREATE TABLE orders (id INTEGER PRIMARY KEY, customer INTEGER, product INTEGER, price REAL);"
        "CREATE TABLE customers (id INTEGER PRIMARY KEY, name TEXT, tier TEXT);"
        "WITH RECURSIVE n(rank) AS (SELECT 0 UNION ALL SELECT rank + 1 FROM n LIMIT ?1) INSERT INTO orders"
        " SELECT " ID_OF("rank") ", rank % (?1 / 10), rank % 1000, (?1 - rank) / 100.0 FROM n ORDER BY 1;"
                                 "INSERT INTO customers SELECT id - 1, 'customer ' || id, iif(id % 100 = 1, 'gold', "
                                 "'plain') FROM orders"
                                 " WHERE id <= ?1 / 10";
    const struct weir_value parameter = weir_integer((int64_t)count);
    struct weir_error cause;
    struct weir_result *result = weir_client_sql(served->client, sql, &parameter, 1, &cause);

    if (result == NULL)
        return failure_take(error, &cause);
    weir_result_free(result);
    return true;
}

static bool values_agree(struct weir_value a, struct weir_value b)
{
    if (a.kind != b.kind)
        return false;
    if (a.kind == WEIR_TEXT)
        return strcmp(a.bytes, b.bytes) == 0;
    return a.kind == WEIR_REAL ? fabs(a.real - b.real) <= 1e-10 * fabs(b.real) : a.integer == b.integer;
}

static int compare_keys(const void *a, const void *b)
{
    int64_t left = weir_row_at(*(const struct weir_row *const *)a, 0).integer;
    int64_t right = weir_row_at(*(const struct weir_row *const *)b, 0).integer;

    return (left > right) - (left < right);
}

/* `rows` is room for those of both. */
static bool rows_agree(const struct weir_collection *copy, const struct weir_result *result, bool ordered,
                       const struct weir_row **rows)
{
    size_t count = weir_result_row_count(result);
    size_t column_count = weir_columns_count(weir_result_columns(result));
    bool agree = count > 0 && weir_collection_row_count(copy) == count;

    for (size_t i = 0; agree && i < count; i++) {
        rows[i] = weir_collection_row(copy, i);
        rows[count + i] = weir_result_row(result, i);
    }
    for (size_t half = 0; agree && !ordered && half < 2; half++)
        qsort(rows + half * count, count, sizeof(void *), compare_keys);
    for (size_t i = 0; i < count; i++) {
        for (size_t column = 0; agree && column < column_count; column++)
            agree = values_agree(weir_row_at(rows[i], column), weir_row_at(rows[count + i], column));
    }
    return agree;
}

bool orders_check_copy(const struct served *served, const struct workload *workload, const struct weir_collection *copy,
                       struct error *error)
{
    struct weir_error cause;
    struct weir_result *result = weir_client_sql(served->client, workload->query, NULL, 0, &cause);

    if (result == NULL)
        return failure_take(error, &cause);
    const struct weir_row **rows = calloc(2 * weir_result_row_count(result) + 1, sizeof(void *));
    bool right = rows == NULL ? error_no_memory(error)
                              : rows_agree(copy, result, workload->ordered, rows) ||
                                    error_set(error, ERROR_INVALID, "the copy is not what the query gives");
    free(rows);
    weir_result_free(result);
    return right;
}
