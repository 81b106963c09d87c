#include "notify/inspect.h"

#include "notify/internal.h"

struct store_inspector inspect_hooks(struct notify *notify)
{
    return (struct store_inspector){.explain = plan_explain, .context = notify};
}
