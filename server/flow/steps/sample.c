/* SAMPLE fraction. A row's fate follows from how many came before it, so a restart changes nothing. */
#include "base/number.h"
#include "base/random.h"
#include "server/flow/step.h"

struct sample {
    struct step step;
    double fraction;
};

static bool sample_build(struct step *step, struct span text, struct error *error)
{
    struct sample *sample = (struct sample *)step;
    const struct token *number = ++text.first;

    if (span_empty(text) || number->kind != TOKEN_NUMBER || !number_parse_real(number->text, &sample->fraction) ||
        sample->fraction > 1)
        return step_fail(step, number, error, "expected a fraction from 0 to 1, such as 0.1");
    text.first++;
    return step_take_end(step, text, error);
}

static bool sample_push(struct step *step, uint32_t side, const struct batch *rows, struct error *error)
{
    (void)side;
    for (uint32_t row = 0; row < rows->row_count; row++) {
        struct random random = {hash_integer((uint64_t)step->serial++) + step->index};
        if (random_unit(&random) < ((struct sample *)step)->fraction && !step_copy_row(step, rows, row, error))
            return false;
    }
    return true;
}

const struct step_type sample_step = {"SAMPLE", sizeof(struct sample), .build = sample_build, .push = sample_push};
