/* Whether a collection did what its query and the protocol allow. Rows are a batch of the visible columns, with the
 * collection's ids. These return what is wrong, or NULL. */
#pragma once

#include "tests/unit/notify/random/trial.h"

/* `reference` is SQLite's answer to the trial's reference query. */
const char *judge_answer(const struct sample_case *trial, const struct batch *rows, const struct batch *reference);
/* Takes the rows before and after a push. A rerun cannot see every key inside a subquery, so its ids are not judged. */
const char *judge_push(const struct sample_case *trial, bool incremental, const struct batch *before,
                       const struct batch *after);
