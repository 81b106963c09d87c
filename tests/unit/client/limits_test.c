/* A program does not notice a real server's deadlines; and the defaults for addresses that no test can dial from. */
#include "base/clock.h"
#include "server/net/quota.h"
#include "tests/unit/client/running.h"

#include <arpa/inet.h>

#define PATIENCE_MS 30000

static void start_with(struct running *running, struct client_limits limits)
{
    running_start(running);
    running_bring_down(running);
    running->limits = limits;
    running_bring_up(running);
}

static void an_idle_client_connects_again_without_a_failure(void)
{
    struct running running;

    start_with(&running, (struct client_limits){.idle_ms = 400});
    running_sql(&running, "CREATE TABLE t (n)");
    CU_ASSERT_EQUAL(weir_client_server(running.client)->seq, 0);
    CU_ASSERT(weir_client_wait(running.client, PATIENCE_MS, NULL)); /* only the server's notice ends this */
    CU_ASSERT(weir_client_process(running.client, NULL));
    CU_ASSERT_EQUAL(running_sql(&running, "SELECT 7"), 7);
    CU_ASSERT(weir_client_server(running.client)->seq > 0); /* from a new Welcome */
    running_stop(&running);
}

static void a_program_may_be_away_before_its_hello(void)
{
    struct running running;

    start_with(&running, (struct client_limits){.handshake_ms = 1000, .idle_ms = 1500});
    struct weir_client *late = weir_client_start(running.address, NULL, NULL);
    REQUIRE(late != NULL);
    CU_ASSERT(weir_client_wait(running.client, PATIENCE_MS, NULL)); /* until the longer of the two deadlines */
    struct weir_result *result = weir_client_sql(late, "SELECT 1", NULL, 0, NULL);
    CU_ASSERT_PTR_NOT_NULL(result);
    weir_result_free(result);
    weir_client_close(late);
    running_stop(&running);
}

static enum refusal enter(struct quota *quota, const char *address, struct visitor **visitor)
{
    struct sockaddr_in6 peer = {.sin6_family = AF_INET6};

    REQUIRE(inet_pton(AF_INET6, address, &peer.sin6_addr) == 1);
    return quota_enter(quota, PORT_HTTP, (struct sockaddr *)&peer, visitor);
}

static void the_defaults_bind_other_machines_and_spare_loopback(void)
{
    struct quota quota;
    struct visitor *far = NULL, *near = NULL, *other = NULL;
    int far_count = 0, near_count = 0, requests = 0;

    quota_init(&quota, &(struct client_limits){0}, UINT64_MAX);
    for (int i = 0; i < 5000; i++) {
        far_count += enter(&quota, i % 2 ? "2001:db8::1" : "2001:db8::2", &far) == REFUSAL_NONE;
        near_count += enter(&quota, "::ffff:127.0.0.1", &near) == REFUSAL_NONE;
    }
    REQUIRE(far_count == 1000 && near_count == 5000);
    CU_ASSERT_EQUAL(enter(&quota, "2001:db8:0:1::1", &other), REFUSAL_NONE);
    CU_ASSERT(quota_has_rate(&quota, far) && !quota_has_rate(&quota, near));
    for (; requests < 20000 && quota_allows(&quota, far, NS_PER_SECOND); requests++)
        quota_charge(&quota, far, NS_PER_SECOND);
    CU_ASSERT_EQUAL(requests, 10000);
    CU_ASSERT(quota_allows(&quota, far, NS_PER_SECOND + NS_PER_MS));

    while (far_count-- > 0)
        quota_leave(&quota, PORT_HTTP, far);
    quota_forget(&quota, NS_PER_SECOND);
    CU_ASSERT_EQUAL(quota.visitors.count, 3); /* hanging up does not cancel its debt */
    quota_forget(&quota, 2 * NS_PER_SECOND);
    CU_ASSERT_EQUAL(quota.visitors.count, 2);
    quota_free(&quota);
}

UNIT_MAIN(UNIT_TEST(an_idle_client_connects_again_without_a_failure), UNIT_TEST(a_program_may_be_away_before_its_hello),
          UNIT_TEST(the_defaults_bind_other_machines_and_spare_loopback))
