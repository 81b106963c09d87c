/* What a model's answer must be as a whole. The flow judges each row's part of it. */
#pragma once

#include "base/bounds.h"
#include "base/buffer.h"
#include "base/error.h"

#define MAX_MODEL_ANSWER_BYTES (16 * MIB)

/* Makes *answer a JSON array of `row_count` values, or says what is wrong with the reply. */
bool model_answer_take(struct text reply, uint32_t row_count, struct buffer *answer, struct error *error);
bool model_answer_is_too_large(struct error *error); /* Returns false. */
