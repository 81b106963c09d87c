/* What is secret in a connector's definition, and how it is hidden. What is made here lives in the arena that is
 * passed, whose `failed` says that something is missing. */
#pragma once

#include "store/sql/connector.h"

#define SECRET_MASK "***"

/* Whether the name of a parameter, in a query or of a source type, suggests a secret. */
bool secret_is_likely(struct text name);
bool secret_is_option(const char *name);
/* By its name, or for a message to be sent, by the words in it. */
bool secret_is_held(const struct connector_option *option);

/* Gives the next secret in the address that starts at *from or later, and moves *from past it. False at the end. */
bool secret_next_in_address(const char *address, const char **from, struct text *secret);
const char *secret_mask_address(const char *address, struct arena *arena);
/* `secret_arguments` has a bit for each argument to hide. */
struct connector_spec secret_mask_spec(const struct connector_spec *spec, uint64_t secret_arguments,
                                       struct arena *arena);

/* Puts in the place of each mask what `old` has there, and sets *restored if there was one. `old` may be NULL. Fails
 * for a mask that stands for nothing. Both are as they were written. */
bool secret_restore(struct connector_spec *spec, const struct connector_spec *old, struct arena *arena, bool *restored,
                    struct error *error);

/* The texts to keep out of messages. Starts zeroed. */
struct secrets {
    struct secret *first;
};

/* `spec` is filled in, if it has a source type. */
void secrets_collect(struct secrets *secrets, const struct connector_spec *spec, uint64_t secret_arguments,
                     struct arena *arena);
/* Masks them in the message and the hint. */
void secrets_scrub(const struct secrets *secrets, struct error *error);
