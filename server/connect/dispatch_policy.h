/* The options that say how long and how often a dispatch tries. */
#pragma once

#include "server/connect/connector.h"

#define PATIENCE_MS INT64_C(86400000)

struct dispatch_policy {
    int64_t timeout_ms, retry_delay_ms, fail_back_ms;
    int64_t retries; /* -1 for as many as fit in PATIENCE_MS */
};

bool dispatch_read_policy(const struct connector_spec *spec, struct dispatch_policy *policy, struct error *error);
