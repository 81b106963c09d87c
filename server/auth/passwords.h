/* Checks and hashes passwords on workers, a few at a time, and slows down guessing. Loop thread only. */
#pragma once

#include "server/auth/auth.h"

struct passwords;
struct password_job;

struct password_outcome {
    const struct error *error;           /* NULL on success */
    const struct credential *credential; /* of a check: the user's password */
    const struct new_credential *hashed; /* of hashing */
};

/* The outcome is lent, and the job is freed afterwards. */
typedef void password_done_fn(void *context, const struct password_outcome *outcome);

struct passwords *passwords_new(const struct auth *auth, struct workers *workers, struct error *error);
void passwords_free(struct passwords *passwords); /* Accepts NULL. */

/* Both copy what they are given, never call `done` from inside, and return NULL on failure. An error has a
 * `retry_after_s` after too many wrong passwords for the name or from the connection's address, and while too many jobs
 * wait. */
struct password_job *passwords_check(const struct connection *connection, struct text name, struct text password,
                                     password_done_fn *done, void *context, struct error *error);
struct password_job *passwords_hash(const struct connection *connection, struct text password, password_done_fn *done,
                                    void *context, struct error *error);
/* `done` is then not called. Accepts NULL. */
void password_job_abandon(struct password_job *job);
