#include "store/table_watch.h"

#include "store/internal.h"

void table_watch_start(struct table_watch *watch, struct store *store, const char *name)
{
    table_watch_stop(watch);
    watch->name_hash = table_hash_name(text_of(name));
    list_append(&store->watches, &watch->link);
}

void table_watch_stop(struct table_watch *watch)
{
    list_remove(&watch->link);
}

void table_watch_tell(struct store *store, const struct commit *commit)
{
    for (size_t i = 0; i < commit->change_count && !list_empty(&store->watches); i++) {
        uint64_t name_hash = table_hash_name(text_of(commit->changes[i].table->name));
        LIST_EACH(link, &store->watches) {
            struct table_watch *watch = CONTAINER_OF(link, struct table_watch, link);
            if (watch->name_hash != name_hash)
                continue;
            table_watch_stop(watch);
            watch->changed(watch);
        }
    }
}
