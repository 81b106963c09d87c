/* Streams 10,000 simulated readings through the data port, and waits until they are on disk.
 *
 *   cc produce.c $(pkg-config --cflags --libs weir) -o produce && ./produce [HOST:PORT] */
#include <inttypes.h>
#include <stdio.h>
#include <time.h>
#include <weir.h>

static int64_t now_ns(void)
{
    struct timespec now;

    timespec_get(&now, TIME_UTC);
    return (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

static bool produce(struct weir_producer *producer, struct weir_error *error)
{
    for (int i = 0; i < 10000; i++) {
        const struct weir_value row[] = {weir_time(now_ns()), weir_text("upstream"), weir_real(i % 100)};
        if (!weir_producer_add(producer, row, 1, error))
            return false;
    }
    if (!weir_producer_flush(producer, error))
        return false;

    const struct weir_receipt *receipt = weir_producer_receipt(producer);
    printf("%" PRIu64 " accepted, %" PRIu64 " rejected\n", receipt->accepted, receipt->rejected);
    for (size_t i = 0; i < receipt->rejection_count; i++)
        printf("row %" PRIu64 ": %s\n", receipt->rejections[i].line, receipt->rejections[i].message);
    return true;
}

int main(int argc, char **argv)
{
    const struct weir_field fields[] = {
        {"ts", WEIR_TYPE_TIMESTAMP}, {"gauge", WEIR_TYPE_TEXT}, {"level", WEIR_TYPE_DOUBLE}};
    const struct weir_producer_options options = {.into = "levels", .fields = fields, .field_count = 3};
    struct weir_error error;
    struct weir_client *client = weir_client_connect(argc > 1 ? argv[1] : NULL, NULL, &error);
    struct weir_producer *producer = client ? weir_producer_open(client, &options, &error) : NULL;
    bool succeeded = producer != NULL && produce(producer, &error);

    if (!succeeded)
        fprintf(stderr, "error: %s\n", error.message);
    weir_producer_close(producer);
    weir_client_close(client);
    return succeeded ? 0 : 1;
}
