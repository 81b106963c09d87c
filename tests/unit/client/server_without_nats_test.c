/* The server as -DWEIR_NATS=OFF builds it: the linker takes these definitions in place of the cluster's own. */
#include "server/cluster/without_nats.c" // NOLINT(bugprone-suspicious-include)
#include "tests/unit/unit.h"

#include <stdio.h>
#include <unistd.h>

static void a_cluster_is_refused_before_the_file_is_made(void)
{
    char folder[] = "/tmp/weir-test-XXXXXX", file[48];
    const struct server_options options = {.file = file,
                                           .bind = "127.0.0.1",
                                           .memory_bytes = SERVER_DEFAULT_MEMORY_BYTES,
                                           .result_bytes = SERVER_DEFAULT_RESULT_BYTES,
                                           .cluster.address = "nats://127.0.0.1/c"};
    struct error error = {0};

    REQUIRE(mkdtemp(folder) != NULL);
    snprintf(file, sizeof file, "%s/weir.db", folder);
    CU_ASSERT_PTR_NULL(server_open(&options, &error));
    EXPECT(strstr(error.message, "--cluster needs NATS") != NULL, "%s", error.message);
    EXPECT(rmdir(folder) == 0, "something was left in %s", folder);
}

UNIT_MAIN(UNIT_TEST(a_cluster_is_refused_before_the_file_is_made))
