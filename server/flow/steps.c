/* Every operator. */
#include "server/flow/internal.h"

// clang-format off
#define EACH_STEP_TYPE(X) \
    X(from_step) \
    X(where_step) \
    X(select_step) \
    X(extend_step) \
    X(set_step) \
    X(drop_step) \
    X(rename_step) \
    X(aggregate_flow_step) \
    X(top_flow_step) \
    X(join_table_step) \
    X(join_within_step) \
    X(join_latest_step) \
    X(reorder_step) \
    X(deduplicate_step) \
    X(sample_step) \
    X(split_step) \
    X(call_step) \
    X(demux_step) \
    X(mux_step) \
    X(sync_step) \
    X(into_step) \
    X(route_step)
// clang-format on

#define DECLARE(name) extern const struct step_type name;
#define LIST(name) &(name),

EACH_STEP_TYPE(DECLARE)

static const struct step_type *const types[] = {EACH_STEP_TYPE(LIST)};

const struct step_type *step_type_for(struct span text)
{
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        if (token_in(text.first, types[i]->keywords) && (types[i]->claims == NULL || types[i]->claims(text)))
            return types[i];
    }
    return NULL;
}

void step_suggest_keyword(const struct token *token, struct error *error)
{
    struct suggestion suggestion = {.wanted = token->text};

    for (size_t i = 0; i < COUNT_OF(types); i++) {
        if (strchr(types[i]->keywords, ' ') == NULL)
            suggestion_offer(&suggestion, types[i]->keywords);
    }
    if (suggestion.best != NULL)
        error_fill_hint(error, "did you mean %s?", suggestion.best);
}
