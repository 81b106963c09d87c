#include "notify/agenda.h"

#include "base/macros.h"

static struct agenda_entry *entry_of(const struct sequence_node *node)
{
    return node ? CONTAINER_OF(node, struct agenda_entry, node) : NULL;
}

static int compare_dues(const struct sequence_node *a, const struct sequence_node *b, const void *context)
{
    (void)context;
    return entry_of(a)->due < entry_of(b)->due ? -1 : 1;
}

void agenda_cancel(struct agenda *agenda, struct agenda_entry *entry)
{
    if (!agenda_has(entry))
        return;
    sequence_remove(&agenda->entries, &entry->node);
    entry->node.count = 0;
}

void agenda_set(struct agenda *agenda, struct agenda_entry *entry, int64_t due)
{
    if (agenda_has(entry) && entry->due == due)
        return;
    agenda_cancel(agenda, entry);
    entry->due = due;
    sequence_insert_sorted(&agenda->entries, &entry->node, compare_dues, NULL);
}

int64_t agenda_due(const struct agenda *agenda)
{
    const struct agenda_entry *first = entry_of(sequence_at(&agenda->entries, 0));

    return first ? first->due : INT64_MAX;
}

struct agenda_entry *agenda_take(struct agenda *agenda, int64_t now)
{
    struct agenda_entry *first = entry_of(sequence_at(&agenda->entries, 0));

    if (first == NULL || first->due > now)
        return NULL;
    agenda_cancel(agenda, first);
    return first;
}
