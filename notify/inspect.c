#include "notify/inspect.h"

#include "notify/notify.h"
#include "notify/plan/plan.h"

static void start_listing(void *notify)
{
    notify_start_listing(notify);
}

static bool list_next(void *notify, struct collection_facts *facts)
{
    struct collection_report report;

    if (!notify_list_next(notify, &report))
        return false;
    *facts = (struct collection_facts){
        .id = report.id,
        .sql = report.sql,
        .subscriber_count = report.subscribers,
        .row_count = report.rows,
        .memory_bytes = report.bytes + report.log_bytes,
        .plan = report.plan ? report.plan->summary : NULL,
        .fallback = report.plan ? report.plan->fallback : NULL,
        .push_count = report.pushes,
        .rerun_count = report.reruns,
        .cost_ns = report.processor_ns,
    };
    return true;
}

struct store_inspector inspect_hooks(struct notify *notify)
{
    return (struct store_inspector){plan_explain, start_listing, list_next, notify};
}
