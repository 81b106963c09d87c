/* Makes tokens, sessions and invitations, and hashes them and passwords. Any thread, after secret_init. */
#pragma once

#include "store/account_change.h"

#define SECRET_BYTES 70 /* "weir_", 256 random bits in hexadecimal, and a NUL */
#define MIN_PASSWORD_BYTES 8
#define MAX_PASSWORD_BYTES 1024

bool secret_init(struct error *error);

void secret_make(char secret[SECRET_BYTES], struct new_credential *stored);
/* A quick hash, which is enough for what cannot be guessed. */
void secret_hash(struct text secret, char hash[CREDENTIAL_HASH_BYTES]);
/* Whether it is written as secret_make writes them. */
bool secret_has_form(struct text text);

/* Overwrites the digits of each that it finds. */
void secret_mask(char *bytes, size_t size);

/* These two are Argon2id, which takes 64 MiB and about a tenth of a second. The first fails for want of memory. */
bool secret_hash_password(struct text password, struct new_credential *stored, struct error *error);
/* An empty hash matches nothing, in the same time. */
bool secret_matches_password(struct text password, const char *hash);
