/* Makes a row of an XML record: its fields, and what the options field.NAME select from it. */
#pragma once

#include "protocol/formats/format.h"
#include "protocol/formats/xml_fields.h"
#include "protocol/formats/xml_path.h"

/* Starts zeroed but for the evaluator's parser. */
struct xml_records {
    struct xml_evaluator evaluator;
    struct xml_path *paths; /* for each binding. A constant's has no text */
    size_t path_count;
    struct xml_fields fields;
    struct named_row row;
    size_t put_bytes;   /* for the rows on the sheet */
    xmlBuffer *written; /* the record as text, for its dead letter */
};

/* Fails for a bad path. Sets *are_local as xml_path_is_local would for all of them. */
bool xml_records_start(struct xml_records *records, const struct options *options, bool *are_local,
                       struct error *error);
bool xml_records_add(struct xml_records *records, struct scan *scan, xmlNode *record, struct error *error);
void xml_records_free(struct xml_records *records);
