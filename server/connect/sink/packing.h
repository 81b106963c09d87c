/* Makes a consignment of some of a page's rows. One thread at a time. */
#pragma once

#include "server/connect/dispatch.h"
#include "server/connect/sink/options.h"
#include "server/connect/sink/page.h"

/* Starts zeroed. It holds all that the consignment borrows. */
struct package {
    struct consignment consignment;
    struct buffer bytes;
    struct arena arena;
    size_t body_bytes[FRAMING_COUNT];
};

/* Fails if the options name a column that is not there, or the format cannot have these columns. */
bool package_check(const struct sink_options *options, const struct field *columns, uint32_t count,
                   struct error *error);
/* Fills the cargo of an empty package. Fails with ERROR_INVALID when one of the rows cannot be sent. */
bool package_fill(struct package *package, const struct sink_options *options, const struct dispatch *dispatch,
                  const struct page *page, uint32_t first, uint32_t count, struct error *error);
/* Leaves the package zeroed. */
void package_free(struct package *package);
