#include "server/auth/passwords.h"

#include "base/log.h"
#include "server/auth/secret.h"
#include "server/auth/throttle.h"

#include <sodium.h>
#include <stdio.h>
#include <stdlib.h>

#define MAX_RUNNING_JOBS 2
#define MAX_WAITING_JOBS 4096 /* a fleet of agents may all send a known password in one instant */
#define PROOF_COUNT 256

struct passwords {
    const struct auth *auth;
    struct workers *workers;
    struct list waiting;
    size_t waiting_count, running_count;
    struct throttle throttle;
    /* Keyed hashes of passwords that were right, since a client of Basic sends one with every request. */
    unsigned char key[crypto_generichash_KEYBYTES];
    unsigned char proofs[PROOF_COUNT][crypto_generichash_BYTES];
};

struct password_job {
    struct task task;
    struct list link; /* while it waits */
    struct passwords *passwords;
    password_done_fn *done; /* NULL once abandoned */
    void *context;
    bool checks;
    struct attempt attempt;
    char address[INET6_ADDRSTRLEN];
    char name[MAX_USER_NAME_BYTES + 2]; /* one that is too long stays so */
    struct new_credential stored;       /* what it is checked against, or its hash */
    unsigned char proof[crypto_generichash_BYTES];
    struct error error;
    size_t size;
    char password[MAX_PASSWORD_BYTES + 1];
};

static void job_free(struct password_job *job)
{
    sodium_memzero(job, sizeof *job);
    free(job);
}

static void refuse(struct password_job *job)
{
    error_fill(&job->error, ERROR_DENIED, "the user name or password is wrong");
}

static void run(struct task *task)
{
    struct password_job *job = CONTAINER_OF(task, struct password_job, task);
    struct text password = {job->password, job->size};

    if (!job->checks)
        secret_hash_password(password, &job->stored, &job->error);
    else if (!secret_matches_password(password, job->stored.hash))
        refuse(job);
}

static unsigned char *proof_place(const struct password_job *job)
{
    return job->passwords->proofs[job->proof[0]];
}

/* Returns whether Argon2id has to run. A guess counts from here, so that those side by side count too. */
static bool prepare_check(struct password_job *job)
{
    struct passwords *passwords = job->passwords;
    const struct account *user = accounts_find(auth_accounts(passwords->auth), job->name);
    crypto_generichash_state state;

    if (!throttle_charge(&passwords->throttle, &job->attempt, clock_steady_ns(), &job->error))
        return false;
    if (user != NULL && user->password != NULL) {
        snprintf(job->stored.id, sizeof job->stored.id, "%s", user->password->id);
        snprintf(job->stored.hash, sizeof job->stored.hash, "%s", user->password->hash);
    }
    crypto_generichash_init(&state, passwords->key, sizeof passwords->key, sizeof job->proof);
    crypto_generichash_update(&state, (const unsigned char *)&job->stored, sizeof job->stored);
    crypto_generichash_update(&state, (const unsigned char *)job->password, job->size);
    crypto_generichash_final(&state, job->proof, sizeof job->proof);
    return sodium_memcmp(proof_place(job), job->proof, sizeof job->proof) != 0;
}

static const struct credential *conclude_check(struct password_job *job)
{
    const struct credential *credential = accounts_find_id(auth_accounts(job->passwords->auth), job->stored.id);
    const struct account *user = accounts_find(auth_accounts(job->passwords->auth), job->name);

    if (job->error.code == ERROR_DENIED) /* an unknown name may be a password in the wrong field */
        log_warning("wrong_password", user ? user->name : NULL, "from %s", job->address);
    if (job->error.code != ERROR_NONE)
        return NULL;
    throttle_refund(&job->passwords->throttle, &job->attempt);
    memcpy(proof_place(job), job->proof, sizeof job->proof);
    if (credential == NULL) /* it was changed meanwhile */
        refuse(job);
    return credential;
}

static void start_waiting(struct passwords *passwords)
{
    while (passwords->running_count < MAX_RUNNING_JOBS && !list_empty(&passwords->waiting)) {
        struct password_job *job = CONTAINER_OF(list_shift(&passwords->waiting), struct password_job, link);
        passwords->waiting_count--;
        passwords->running_count++;
        (!job->checks || prepare_check(job) ? workers_submit : workers_defer)(passwords->workers, &job->task);
    }
}

static void finish(struct task *task)
{
    struct password_job *job = CONTAINER_OF(task, struct password_job, task);
    struct passwords *passwords = job->passwords;
    struct password_outcome outcome = {.credential = job->checks ? conclude_check(job) : NULL, .hashed = &job->stored};

    outcome.error = job->error.code != ERROR_NONE ? &job->error : NULL;
    passwords->running_count--;
    if (job->done != NULL)
        job->done(job->context, &outcome);
    job_free(job);
    start_waiting(passwords);
}

static struct password_job *enqueue(struct passwords *passwords, struct text password, password_done_fn *done,
                                    void *context, struct error *error)
{
    if (passwords->waiting_count >= MAX_WAITING_JOBS) {
        error_fill(error, ERROR_LIMIT, "%d passwords are waiting to be checked", MAX_WAITING_JOBS);
        error_fill_hint(error, "try again in a moment, or use a token");
        error->retry_after_s = 1;
        return NULL;
    }
    struct password_job *job = malloc(sizeof *job);
    if (job == NULL) {
        error_no_memory(error);
        return NULL;
    }
    *job =
        (struct password_job){{.run = run, .done = finish}, .passwords = passwords, .done = done, .context = context};
    job->size = MIN(password.size, sizeof job->password);
    memcpy(job->password, password.bytes, job->size);
    list_append(&passwords->waiting, &job->link);
    passwords->waiting_count++;
    return job;
}

struct password_job *passwords_check(const struct connection *connection, struct text name, struct text password,
                                     password_done_fn *done, void *context, struct error *error)
{
    struct passwords *passwords = auth_passwords(connection->hub->auth);
    struct password_job *job = enqueue(passwords, password, done, context, error);
    const struct in6_addr *address = &connection->visit.visitor->address;

    if (job == NULL)
        return NULL;
    job->checks = true;
    memcpy(job->address, connection->visit.address, sizeof job->address);
    snprintf(job->name, sizeof job->name, "%.*s", TEXT_SHOWN(name));
    job->attempt =
        throttle_attempt(&passwords->throttle, job->name, (struct text){(const char *)address, sizeof *address});
    start_waiting(passwords);
    return job;
}

struct password_job *passwords_hash(const struct connection *connection, struct text password, password_done_fn *done,
                                    void *context, struct error *error)
{
    struct passwords *passwords = auth_passwords(connection->hub->auth);
    struct password_job *job = enqueue(passwords, password, done, context, error);

    start_waiting(passwords);
    return job;
}

void password_job_abandon(struct password_job *job)
{
    if (job == NULL)
        return;
    job->done = NULL;
    if (list_linked(&job->link)) {
        list_remove(&job->link);
        job->passwords->waiting_count--;
        job_free(job);
    }
}

struct passwords *passwords_new(const struct auth *auth, struct workers *workers, struct error *error)
{
    struct passwords *passwords = calloc(1, sizeof *passwords);

    if (passwords == NULL) {
        error_no_memory(error);
        return NULL;
    }
    passwords->auth = auth;
    passwords->workers = workers;
    list_init(&passwords->waiting);
    throttle_init(&passwords->throttle);
    crypto_generichash_keygen(passwords->key);
    return passwords;
}

void passwords_free(struct passwords *passwords)
{
    free(passwords);
}
