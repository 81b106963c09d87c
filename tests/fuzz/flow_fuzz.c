/* The text of a flow, built into a pipeline against a real catalog. */
#include "base/bounds.h"
#include "server/flow/pipeline.h"
#include "server/flow/run/syntax.h"
#include "store/request.h"
#include "tests/fuzz/fuzz.h"

#include <stdlib.h>
#include <unistd.h>

static const char schema[] = "CREATE STREAM a (ts TIMESTAMP, k TEXT, n LONG, x DOUBLE, j JSON, s INT[], b BLOB);"
                             "CREATE STREAM b (ts TIMESTAMP, k TEXT, y DOUBLE);"
                             "CREATE TABLE t (k TEXT PRIMARY KEY, label TEXT)";

static void defined(void *context, struct result *result, const struct error *error)
{
    (void)context, (void)result;
    assert(error == NULL);
}

static struct catalog *make_catalog(void)
{
    char path[] = "/tmp/weir-fuzz-XXXXXX";
    struct error error;
    int fd = mkstemp(path);
    struct workers *workers = workers_new(1, &error);
    struct store *store = store_open(&(struct store_options){path, MIB, MIB, &clock_system, workers, false}, &error);

    assert(fd >= 0 && store != NULL);
    request_start(request_new(store, &(struct query){.sql = text_of(schema)}, &error), defined, NULL);
    store_drain(store, &error);
    struct catalog *catalog = catalog_retain(store_catalog(store));
    store_close(store);
    workers_free(workers);
    close(fd);
    unlink(path);
    return catalog;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct catalog *catalog;
    char *sql = strndup((const char *)data, size);
    struct flow_text text = {0};
    struct error error = {0};

    if (catalog == NULL)
        catalog = make_catalog();
    struct pipeline *pipeline =
        flow_text_read(&text, sql, &error) ? pipeline_new(&text.steps, catalog, MIB, &error) : NULL;
    assert(pipeline != NULL ? pipeline_input_count(pipeline) > 0 && pipeline_target_count(pipeline) > 0
                            : error.code != ERROR_NONE && error.position <= size + 1);
    pipeline_free(pipeline);
    arena_free(&text.arena);
    free(sql);
    return 0;
}
