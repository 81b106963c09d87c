/* A circular list whose links live inside its items. The head needs list_init; a zeroed link is on no list. */
#pragma once

#include "base/macros.h"

#include <stdbool.h>

struct list {
    struct list *next;
    struct list *previous;
};

/* The body may remove `link`, and no other. */
#define LIST_EACH(link, head)                                                                \
    for (struct list * (link) = (head)->next, *link##_next = (link)->next; (link) != (head); \
         (link) = link##_next, link##_next = (link)->next)

static inline void list_init(struct list *head)
{
    head->next = head->previous = head;
}

static inline bool list_empty(const struct list *head)
{
    return head->next == head;
}

static inline bool list_linked(const struct list *link)
{
    return link->next != NULL;
}

static inline void list_append(struct list *head, struct list *link)
{
    *link = (struct list){.next = head, .previous = head->previous};
    head->previous->next = link;
    head->previous = link;
}

static inline void list_prepend(struct list *head, struct list *link)
{
    list_append(head->next, link);
}

/* Does nothing to a link that is on no list. */
static inline void list_remove(struct list *link)
{
    if (link->next == NULL)
        return;
    link->previous->next = link->next;
    link->next->previous = link->previous;
    link->next = link->previous = NULL;
}

/* Removes and returns the first link, or NULL. */
static inline struct list *list_shift(struct list *head)
{
    struct list *first = head->next;

    if (first == head)
        return NULL;
    head->next = first->next;
    first->next->previous = head;
    first->next = first->previous = NULL;
    return first;
}

/* Moves every link of `from` to the end of `head`. */
static inline void list_splice(struct list *head, struct list *from)
{
    if (list_empty(from))
        return;
    from->next->previous = head->previous;
    from->previous->next = head;
    head->previous->next = from->next;
    head->previous = from->previous;
    list_init(from);
}
