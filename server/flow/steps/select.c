/* SELECT item [, ...], where an item is  expression [[AS] name]  or
 * [qualifier.]* [EXCEPT (name, ...)] [REPLACE (expression AS name, ...)] */
#include "store/sql/select.h"
#include "base/bounds.h"
#include "server/flow/steps/projection.h"

/* What a star makes of a column. */
struct starred {
    bool covered, excepted;
    struct span replacement;
};

static bool cover(const struct step *step, const struct token *qualifier, struct starred *starred, struct error *error)
{
    bool any = false;

    for (uint32_t i = 0; i < step->input->count; i++) {
        const struct flow_column *column = &step->input->columns[i];
        starred[i].covered =
            qualifier ? !column->hidden && column->qualifier && token_spells(qualifier, text_of(column->qualifier))
                      : column_is_shown(column);
        any = any || starred[i].covered;
    }
    return any || qualifier == NULL ||
           step_fail(step, qualifier, error, "no column here comes from %.*s", TEXT_SHOWN(qualifier->text));
}

/* Without a replacement, every column of that name is left out. */
static bool change(const struct step *step, const struct token *name, struct span replacement, struct starred *starred,
                   struct error *error)
{
    uint32_t found = 0;

    for (uint32_t i = 0; i < step->input->count; i++) {
        if (!starred[i].covered || !token_spells(name, text_of(step->input->columns[i].name)))
            continue;
        if (starred[i].excepted || !span_empty(starred[i].replacement))
            return step_fail(step, name, error, "it names \"%s\" twice", step->input->columns[i].name);
        if (found++ > 0 && !span_empty(replacement))
            return step_fail(step, name, error, "two columns are named \"%s\"", step->input->columns[i].name);
        starred[i] = (struct starred){true, span_empty(replacement), replacement};
    }
    return found > 0 || (calculation_find_column(step, step->input, NULL, name, &found, error) &&
                         step_fail(step, name, error, "this * has no column %.*s", TEXT_SHOWN(name->text)));
}

static bool take_changes(const struct step *step, struct span *rest, const char *word, struct starred *starred,
                         struct error *error)
{
    if (!span_take(rest, word))
        return true;
    if (span_empty(*rest) || !token_is(rest->first, "(") || span_empty(token_inside(rest->first)))
        return step_expect(step, rest->first, "columns in parentheses", error);
    bool replaces = token_is(rest->first - 1, "REPLACE");
    struct span list = token_inside(rest->first);
    rest->first = list.end + 1;
    for (struct select_column item; select_next_column(&list, &item);) {
        struct span expression = item.expression;
        if (replaces ? item.alias == NULL : item.alias != NULL || expression.first + 1 != expression.end)
            return step_expect(step, expression.first, replaces ? "expression AS name" : "a column's name", error);
        if (!change(step, replaces ? item.alias : expression.first, replaces ? expression : (struct span){0}, starred,
                    error))
            return false;
    }
    return true;
}

static bool add_star(struct projection *projection, const struct token *qualifier, struct span rest,
                     struct error *error)
{
    struct step *step = &projection->step;
    struct starred *starred = ARENA_NEW(step->arena, struct starred, step->input->count);

    if (starred == NULL)
        return error_no_memory(error);
    if (!cover(step, qualifier, starred, error) || !take_changes(step, &rest, "EXCEPT", starred, error) ||
        !take_changes(step, &rest, "REPLACE", starred, error) || !step_take_end(step, rest, error))
        return false;
    for (uint32_t i = 0; i < step->input->count; i++) {
        if (!starred[i].covered || starred[i].excepted)
            continue;
        if (span_empty(starred[i].replacement))
            projection_show(projection, i, NULL);
        else if (!projection_add(projection, starred[i].replacement, step->input->columns[i].name, error))
            return false;
    }
    return true;
}

static bool select_build(struct step *step, struct span text, struct error *error)
{
    struct projection *projection = (struct projection *)step;

    if (!projection_begin(projection, &text, error))
        return false;
    if (token_is(text.first, "DISTINCT")) {
        step_fail(step, text.first, error, "DISTINCT would have to remember every row for ever");
        return error_hint(error, "use DEDUPLICATE BY ... WITHIN '1h'");
    }
    span_take(&text, "ALL");
    for (struct span item; step->schema.count < MAX_COLUMNS && span_next_item(&text, &item);) {
        const struct token *qualifier = token_is(item.first + 1, ".") ? item.first : NULL;
        struct span rest = {item.first + (qualifier ? 2 : 0), item.end};
        if (span_take(&rest, "*") ? !add_star(projection, qualifier, rest, error)
                                  : !projection_add_item(projection, item, error))
            return false;
    }
    return projection_finish(projection, error);
}

const struct step_type select_step = {"SELECT", sizeof(struct projection), .build = select_build,
                                      .push = projection_push, .takes_replacements = true};
