/* Finds the records of an XML document when the option `records` does not say. */
#pragma once

#include "base/bounds.h"
#include "base/buffer.h"
#include "base/error.h"

#define XML_GUESSED_BYTES MIB

/* Appends the path to the repeated element that holds most of `start`, which is the document or its first
 * XML_GUESSED_BYTES, or else to the one element that is a record. Fails when there is no telling. */
bool xml_guess_records(struct text start, struct buffer *path, struct error *error);
