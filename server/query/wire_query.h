/* Checks a request of the client port, and makes it a query. A typed request becomes SQL in which every name is quoted
 * and every value is a parameter. */
#pragma once

#include "protocol/weir.pb-c.h"
#include "store/request.h"

/* Starts zeroed. The query borrows from it and from the request. */
struct wire_query {
    struct query query;
    struct buffer sql;
};

/* For sql, insert, update, remove, retrieve and open. Free the result whether or not this fails. */
bool wire_query_read(const Weir__Wire__Request *request, struct wire_query *read, struct error *error);
void wire_query_free(struct wire_query *read);
