/* A connector's definition as a JSON object. docs/connectors.md has its members. Any thread. */
#pragma once

#include "store/sql/connector.h"

/* The spec is as it was written, or masked. */
void connector_form_write(const struct connector_spec *spec, struct buffer *json);
/* Appends the one statement that makes or replaces the connector `name` as the object says. */
bool connector_form_read(enum connector_kind kind, struct text name, struct text given, struct buffer *sql,
                         struct error *error);
