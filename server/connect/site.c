#include "server/connect/site.h"

#include <stdlib.h>

struct shared {
    struct list link;
    const struct shared_type *type;
    void *instance;
};

void *site_shared(struct site *site, const struct shared_type *type, struct error *error)
{
    for (struct list *link = site->shared.next; link != &site->shared; link = link->next) {
        struct shared *shared = CONTAINER_OF(link, struct shared, link);
        if (shared->type == type)
            return shared->instance;
    }
    struct shared *shared = calloc(1, sizeof *shared);
    if (shared == NULL) {
        error_no_memory(error);
        return NULL;
    }
    if ((shared->instance = type->make(site, error)) == NULL) {
        free(shared);
        return NULL;
    }
    shared->type = type;
    list_prepend(&site->shared, &shared->link); /* it may use earlier ones, so it is freed before them */
    return shared->instance;
}

void site_free_shared(struct site *site)
{
    for (struct list *link; (link = list_shift(&site->shared)) != NULL;) {
        struct shared *shared = CONTAINER_OF(link, struct shared, link);
        shared->type->free(shared->instance);
        free(shared);
    }
}
