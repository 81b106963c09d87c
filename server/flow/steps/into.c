/* INTO [STREAM] a [, b]: every target gets every row.
 * ROUTE WHEN condition INTO a [, b] ... [ELSE INTO c]: the targets of the first condition that holds get it. */
#include "server/flow/calculation.h"
#include "server/flow/outlet.h"

#define MAX_BRANCHES 64
#define MAX_BRANCH_TARGETS 16

struct branch {
    struct outlet *outlets[MAX_BRANCH_TARGETS];
    uint32_t count;
};

struct into {
    struct step step;
    struct calculation *choice; /* gives the number of the branch; NULL for INTO */
    struct branch branches[MAX_BRANCHES + 1];
    uint32_t branch_count;
    const struct token *names[MAX_BRANCHES + 1][MAX_BRANCH_TARGETS];
};

static struct outlet *named_in(const struct into *into, uint32_t branch, struct text name)
{
    for (uint32_t at = 0; at < into->branches[branch].count; at++) {
        if (token_spells(into->names[branch][at], name))
            return into->branches[branch].outlets[at];
    }
    return NULL;
}

/* Several branches may name one target, each of them once: outlet_new refuses a name that it has had. */
static struct outlet *outlet_for(struct into *into, const struct token *name, bool stream, struct error *error)
{
    struct text text = token_unquote(name, into->step.arena);
    bool repeats = named_in(into, into->branch_count, text) != NULL;

    for (uint32_t i = 0; !repeats && i < into->branch_count; i++) {
        struct outlet *outlet = named_in(into, i, text);
        if (outlet != NULL)
            return outlet;
    }
    return outlet_new(&into->step, name, stream, into->step.input, error);
}

static bool read_targets(struct into *into, struct span *text, struct error *error)
{
    struct branch *branch = &into->branches[into->branch_count];
    bool stream = false;

    if (!step_take_word(&into->step, text, "INTO", error))
        return false;
    do {
        const struct token *name = NULL;
        if (text->first + 1 < text->end && token_is_name(text->first + 1) && !token_in(text->first + 1, "WHEN ELSE"))
            stream = span_take(text, "STREAM") || stream;
        if (!step_take_name(&into->step, text, &name, error))
            return false;
        if (branch->count == MAX_BRANCH_TARGETS)
            return step_fail(&into->step, name, error, "INTO takes at most %d targets", MAX_BRANCH_TARGETS);
        if ((branch->outlets[branch->count] = outlet_for(into, name, stream, error)) == NULL)
            return false;
        into->names[into->branch_count][branch->count++] = name;
    } while (span_take(text, ","));
    into->branch_count++;
    return true;
}

static bool into_build(struct step *step, struct span text, struct error *error)
{
    return read_targets((struct into *)step, &text, error) && step_take_end(step, text, error);
}

static bool route_build(struct step *step, struct span text, struct error *error)
{
    struct into *into = (struct into *)step;
    struct span conditions[MAX_BRANCHES];

    text.first++;
    if (!token_is(text.first, "WHEN"))
        return step_expect(step, text.first, "WHEN", error);
    while (span_take(&text, "WHEN")) {
        if (into->branch_count == MAX_BRANCHES)
            return step_fail(step, text.first - 1, error, "ROUTE takes at most %d conditions", MAX_BRANCHES);
        conditions[into->branch_count] = (struct span){text.first, span_find(text, "INTO")};
        text.first = conditions[into->branch_count].end;
        if (!read_targets(into, &text, error))
            return false;
    }
    if ((into->choice = calculation_new(step, step->input)) == NULL)
        return error_no_memory(error);
    return calculation_add_choice(into->choice, conditions, into->branch_count, error) &&
           calculation_finish(into->choice, error) && (!span_take(&text, "ELSE") || read_targets(into, &text, error)) &&
           step_take_end(step, text, error);
}

static bool into_push(struct step *step, uint32_t side, const struct batch *rows, struct error *error)
{
    struct into *into = (struct into *)step;
    const struct batch *choices = into->choice ? calculation_run(into->choice, rows, error) : rows;

    (void)side;
    for (uint32_t i = 0; choices != NULL && i < choices->row_count; i++) {
        const struct branch *branch = &into->branches[into->choice ? batch_get(choices, i, 0).integer : 0];
        for (uint32_t at = 0; at < branch->count; at++) {
            if (!outlet_take(branch->outlets[at], rows, into->choice ? (uint32_t)choices->ids[i] : i, error))
                return false;
        }
    }
    return choices != NULL;
}

const struct step_type into_step = {
    "INTO", sizeof(struct into), .build = into_build, .push = into_push, .takes_replacements = true, .ends_flow = true};
const struct step_type route_step = {"ROUTE",           sizeof(struct into),        .build = route_build,
                                     .push = into_push, .takes_replacements = true, .ends_flow = true};
