/* A connector's definition as a JSON object. docs/connectors.md has its members. Any thread. */
#pragma once

#include "store/sql/connector.h"

/* The spec is as it was written, or masked. */
void connector_form_write(const struct connector_spec *spec, struct buffer *json);
