/* A program on libweir that the system tests steer: client_driver SERVERS SILENCE_MS.
 *
 * Each line of input is a command, and each line of output an event as a JSON array:
 *
 *   sql TIMEOUT_MS TEXT   ["done", seq, stale, first value], or ["failed", code, not_applied, message]
 *   watch TEXT            ["rows", [first values]], ["stale", message] and ["current"]
 *   produce COUNT         adds the next numbers to the stream `numbers`; ["stored", count] once all are acknowledged
 *   where                 ["at", address]
 */
#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#include <weir.h>

struct driver {
    struct weir_client *client;
    struct weir_collection *collection;
    struct weir_producer *producer;
    int64_t produced, to_produce;
};

static void print_failure(const struct weir_error *error)
{
    printf("[\"failed\", \"%s\", %d, \"", weir_code_name(error->code), error->not_applied);
    for (const char *at = error->message; *at != '\0'; at++)
        putchar(*at == '"' || *at == '\\' ? '\'' : *at);
    puts("\"]");
}

static void on_done(struct weir_request *request, void *context)
{
    struct weir_error error;
    struct weir_result *result = weir_request_finish(request, &error);

    (void)context;
    if (result == NULL)
        print_failure(&error);
    else
        printf("[\"done\", %" PRIu64 ", %d, %" PRId64 "]\n", weir_result_seq(result), weir_result_is_stale(result),
               weir_row_at(weir_result_row(result, 0), 0).integer);
    weir_result_free(result);
}

static void on_push(struct weir_collection *collection, const struct weir_push *push, void *context)
{
    (void)push, (void)context;
    printf("[\"rows\", [");
    for (size_t i = 0; i < weir_collection_row_count(collection); i++)
        printf("%s%" PRId64, i > 0 ? ", " : "", weir_row_at(weir_collection_row(collection, i), 0).integer);
    puts("]]");
}

static void on_stale(struct weir_collection *collection, const struct weir_error *reason, void *context)
{
    (void)context;
    printf("[\"%s\", \"%s\"]\n", weir_collection_is_stale(collection) ? "stale" : "not stale",
           weir_code_name(reason->code));
}

static void on_current(struct weir_collection *collection, void *context)
{
    (void)context;
    printf("[\"%s\"]\n", weir_collection_is_stale(collection) ? "not current" : "current");
}

static void on_receipt(const struct weir_receipt *receipt, const struct weir_error *error, void *context)
{
    struct driver *driver = context;

    if (receipt == NULL)
        print_failure(error);
    else if (driver->produced == driver->to_produce && weir_producer_pending_rows(driver->producer) == 0)
        printf("[\"stored\", %" PRIu64 "]\n", weir_producer_receipt(driver->producer)->accepted);
}

static bool produce(struct driver *driver, struct weir_error *error)
{
    const struct weir_producer_options options = {.into = "numbers",
                                                  .fields = &(struct weir_field){"n", WEIR_TYPE_LONG},
                                                  .field_count = 1,
                                                  .batch_rows = 50,
                                                  .window_batches = 8,
                                                  .on_receipt = on_receipt,
                                                  .context = driver};

    while (driver->produced < driver->to_produce) {
        if (driver->producer == NULL &&
            (driver->producer = weir_producer_open(driver->client, &options, error)) == NULL)
            return false;
        if (!weir_producer_has_room(driver->producer))
            break;
        const struct weir_value value = weir_integer(++driver->produced);
        if (!weir_producer_add(driver->producer, &value, 1, error))
            return false;
    }
    return true;
}

static bool obey(struct driver *driver, char *line, struct weir_error *error)
{
    const struct weir_collection_options options = {.on_push = on_push, .on_stale = on_stale, .on_current = on_current};
    char *rest = line + strcspn(line, " ");

    if (strncmp(line, "sql ", 4) == 0) {
        uint32_t timeout_ms = (uint32_t)strtoul(rest, &rest, 10);
        struct weir_request *request =
            weir_request_query(driver->client, &(struct weir_query){.sql = rest, .timeout_ms = timeout_ms}, error);
        if (request != NULL)
            weir_request_on_done(request, on_done, NULL);
        return request != NULL;
    }
    if (strncmp(line, "watch ", 6) == 0)
        return (driver->collection =
                    weir_collection_start(driver->client, &(struct weir_query){.sql = rest}, &options, error)) != NULL;
    if (strncmp(line, "produce ", 8) == 0)
        driver->to_produce += strtol(rest, NULL, 10);
    else
        printf("[\"at\", \"%s\"]\n", weir_client_server(driver->client)->address);
    return true;
}

int main(int argc, char **argv)
{
    struct driver driver = {0};
    struct weir_error error = {0};
    char line[1000];

    if (argc != 3)
        return 2;
    uint32_t silence_ms = (uint32_t)strtoul(argv[2], NULL, 10);
    setvbuf(stdin, NULL, _IONBF, 0);
    setvbuf(stdout, NULL, _IOLBF, 0);
    driver.client = weir_client_connect(
        argv[1], &(struct weir_client_options){.silence_ms = silence_ms, .connect_timeout_ms = silence_ms}, &error);
    bool going = driver.client != NULL;
    while (going) {
        struct pollfd events[] = {{STDIN_FILENO, POLLIN, 0}, {weir_client_descriptor(driver.client), POLLIN, 0}};
        poll(events, 2, -1);
        if (events[0].revents != 0 && fgets(line, sizeof line, stdin) == NULL)
            break;
        weir_client_process(driver.client, NULL);
        going = (events[0].revents == 0 || obey(&driver, line, &error)) && produce(&driver, &error);
    }
    if (!going)
        print_failure(&error);
    weir_producer_close(driver.producer);
    weir_collection_close(driver.collection);
    weir_client_close(driver.client);
    return !going;
}
