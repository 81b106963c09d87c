#include "notify/holdings.h"

static struct push *change_answer(struct answer *answer, struct batch *rows,
                                  bool (*change)(struct answer *, const struct batch *, struct push *))
{
    struct push *push = answer && rows ? push_new(answer_shape(answer)->visible, answer_shape(answer)->ordered) : NULL;

    if (push != NULL && !change(answer, rows, push)) {
        push_release(push);
        push = NULL;
    }
    batch_release(rows);
    return push;
}

struct push *holdings_apply(struct holdings *holdings, struct batch *changes)
{
    return holdings->answer ? change_answer(holdings->answer, changes, answer_apply)
                            : passthrough_push(&holdings->passthrough, changes);
}

struct push *holdings_replace(struct holdings *holdings, struct batch *rows)
{
    return change_answer(holdings->answer, rows, answer_replace);
}

size_t holdings_bytes(const struct holdings *holdings)
{
    return (holdings->circuit ? circuit_bytes(holdings->circuit) : 0) +
           (holdings->answer ? answer_bytes(holdings->answer) : 0) + passthrough_bytes(&holdings->passthrough);
}

void holdings_free(struct holdings *holdings)
{
    circuit_free(holdings->circuit);
    answer_free(holdings->answer);
    passthrough_clear(&holdings->passthrough);
    *holdings = (struct holdings){0};
}
