/* The requests about users, tokens, invitations and sessions, as docs/access.md has them: reads their JSON, and writes
 * their replies. The HTTP routes and the work on a file that is not served share it. */
#pragma once

#include "base/buffer.h"
#include "protocol/formats/json_reader.h"
#include "server/auth/secret.h"

#define SESSION_S (INT64_C(7) * 24 * 3600)

/* Starts zeroed. Its texts have NULL bytes when they are not given. */
struct user_request {
    const struct user_form *form;
    bool changes;
    struct account_change change; /* but for the actor, and the hash of `password` */
    struct text password;         /* a new one */
    struct text known_password;   /* one to check */
    struct text token, invitation;
    char secret[SECRET_BYTES]; /* that of what the change issues, or empty */
    struct json_reader reader;
};

/* It borrows `body`. Free it either way. */
bool user_request_read(struct user_request *request, const char *method, const char *path, struct text body,
                       struct error *error);
/* Appends the JSON reply to one about users, tokens or invitations. `accounts` are those after its change. */
bool user_request_reply(const struct user_request *request, const struct accounts *accounts, struct buffer *reply,
                        struct error *error);
void user_request_free(struct user_request *request);

/* Carries one out on a file that is not served. Blocks. */
bool user_request_run_on_file(const char *file, const char *method, const char *path, struct text body,
                              struct buffer *reply, struct error *error);

/* What a reply holds. */
enum user_reply { REPLY_EMPTY, REPLY_USERS, REPLY_USER, REPLY_TOKENS, REPLY_INVITATIONS, REPLY_ISSUED };

struct user_form {
    const char *method;
    const char *path; /* one that ends in "/" takes a name or an id */
    enum user_reply reply;
    enum account_action action; /* unless the method is GET */
    const char *members, *required;
};
