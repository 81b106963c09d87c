/* How a source type's addresses and options become those of a source, with its arguments for the {names}. */
#pragma once

#include "store/sql/connector.h"

/* Fails for a {name} in an address that is no parameter. */
bool source_type_check(const struct connector_spec *type, struct error *error);
/* A bit for each parameter that `text`, a part of one of its strings, has a {name} for. */
uint64_t source_type_parameters_in(const struct connector_spec *type, struct text text);
/* A bit for each parameter whose name suggests a secret, or that is used where secrets go. */
uint64_t source_type_secret_parameters(const struct connector_spec *type);
/* Fails unless the source's arguments are as many as the parameters, and of their types. */
bool source_type_check_arguments(const struct connector_spec *type, const struct connector_spec *source,
                                 struct error *error);
/* The source as it runs. Options that users see get a mask for a secret argument. Sets arena->failed on failure. */
struct connector_spec source_type_apply(const struct connector_spec *type, const struct connector_spec *source,
                                        uint64_t secret_arguments, struct arena *arena);
