#include "server/auth/secret.h"

#include <ctype.h>
#include <sodium.h>

#define PREFIX "weir_"
#define PREFIX_BYTES (sizeof PREFIX - 1)
#define RANDOM_BYTES 32

_Static_assert(SECRET_BYTES == PREFIX_BYTES + (size_t)2 * RANDOM_BYTES + 1, "a secret fits");
_Static_assert(CREDENTIAL_HASH_BYTES >= crypto_pwhash_argon2id_STRBYTES, "a password's hash fits");

bool secret_init(struct error *error)
{
    return sodium_init() >= 0 || error_set(error, ERROR_UNAVAILABLE, "libsodium cannot start");
}

static void write_random(char *digits, size_t size)
{
    unsigned char bytes[RANDOM_BYTES];

    randombytes_buf(bytes, size / 2);
    sodium_bin2hex(digits, size, bytes, size / 2);
}

void secret_make(char secret[SECRET_BYTES], struct new_credential *stored)
{
    memcpy(secret, PREFIX, sizeof PREFIX);
    write_random(secret + PREFIX_BYTES, SECRET_BYTES - PREFIX_BYTES);
    write_random(stored->id, sizeof stored->id);
    secret_hash(text_of(secret), stored->hash);
}

void secret_hash(struct text secret, char hash[CREDENTIAL_HASH_BYTES])
{
    unsigned char digest[crypto_hash_sha256_BYTES];

    crypto_hash_sha256(digest, (const unsigned char *)secret.bytes, MIN(secret.size, SECRET_BYTES));
    sodium_bin2hex(hash, CREDENTIAL_HASH_BYTES, digest, sizeof digest);
}

bool secret_has_form(struct text text)
{
    return text.size == SECRET_BYTES - 1 && text_starts_with(text, PREFIX);
}

void secret_mask(char *bytes, size_t size)
{
    char *end = bytes + size;

    for (char *at = bytes; (at = memmem(at, (size_t)(end - at), PREFIX, PREFIX_BYTES)) != NULL;) {
        char *digits = at += PREFIX_BYTES;
        while (at < end && isxdigit((unsigned char)*at))
            at++;
        if (at - digits >= RANDOM_BYTES) /* even half of one */
            memset(digits, '*', (size_t)(at - digits));
    }
}

bool secret_hash_password(struct text password, struct new_credential *stored, struct error *error)
{
    write_random(stored->id, sizeof stored->id);
    return crypto_pwhash_argon2id_str(stored->hash, password.bytes, password.size,
                                      crypto_pwhash_argon2id_OPSLIMIT_INTERACTIVE,
                                      crypto_pwhash_argon2id_MEMLIMIT_INTERACTIVE) == 0 ||
           error_no_memory(error);
}

bool secret_matches_password(struct text password, const char *hash)
{
    struct new_credential unused;
    struct error ignored;

    if (hash[0] != '\0')
        return crypto_pwhash_argon2id_str_verify(hash, password.bytes, password.size) == 0;
    secret_hash_password(password, &unused, &ignored);
    return false;
}
