/* Keeps secrets out of messages. secrets.h has the contracts. */
#include "store/sql/login.h"
#include "store/sql/secrets.h"
#include "store/sql/url.h"

/* Masking shorter ones would garble messages, and show them by the gaps. */
#define MIN_SCRUBBED_BYTES 4
/* Messages cut what they quote, so a start of this length is masked too, and a shorter one that ends them. */
#define SCRUBBED_START_BYTES 12

struct secret {
    struct secret *next;
    struct text text;
};

static void add(struct secrets *secrets, struct text text, struct arena *arena)
{
    struct secret *secret = text.size >= MIN_SCRUBBED_BYTES ? ARENA_NEW(arena, struct secret, 1) : NULL;

    if (secret == NULL)
        return;
    *secret = (struct secret){secrets->first, text};
    secrets->first = secret;
}

/* Also what follows `separator`: the password of USER:PASSWORD, or the token of "Bearer TOKEN". */
static void add_with_tail(struct secrets *secrets, struct text text, char separator, struct arena *arena)
{
    const char *mark = memchr(text.bytes, separator, text.size);

    add(secrets, text, arena);
    if (mark != NULL)
        add(secrets, (struct text){mark + 1, (size_t)(text.bytes + text.size - mark - 1)}, arena);
}

/* As HTTP's Basic scheme sends it, since an error page may repeat the request's headers. */
static void add_login(struct secrets *secrets, const struct connector_spec *spec, const char *address,
                      struct arena *arena)
{
    struct login login = connector_login(spec, address, arena);
    struct buffer encoded = {0};

    if (login.user == NULL && login.password == NULL)
        return;
    login_append_basic(&encoded, login);
    const char *kept = buffer_keep(&encoded, arena);
    add(secrets, text_of(kept ? kept : ""), arena);
}

static void add_address(struct secrets *secrets, const char *address, struct arena *arena)
{
    struct text secret;

    for (const char *from = address; secret_next_in_address(address, &from, &secret);) {
        const char *decoded = url_decode(secret, arena);
        add_with_tail(secrets, secret, ':', arena);
        add_with_tail(secrets, text_of(decoded ? decoded : ""), ':', arena);
    }
}

void secrets_collect(struct secrets *secrets, const struct connector_spec *spec, uint64_t secret_arguments,
                     struct arena *arena)
{
    for (uint32_t i = 0; i < spec->address_count; i++) {
        add_login(secrets, spec, spec->addresses[i], arena);
        add_address(secrets, spec->addresses[i], arena);
    }
    for (uint32_t i = 0; i < spec->argument_count; i++) {
        struct buffer encoded = {0};
        add_address(secrets, spec->arguments[i], arena);
        if (!(secret_arguments >> i & 1))
            continue;
        add(secrets, text_of(spec->arguments[i]), arena);
        url_append_encoded(&encoded, text_of(spec->arguments[i]));
        add(secrets, text_of(buffer_keep(&encoded, arena)), arena);
    }
    for (size_t i = 0; i < spec->option_count; i++) {
        if (secret_is_held(&spec->options[i]))
            add_with_tail(secrets, text_of(spec->options[i].value), ' ', arena);
    }
}

/* Past its first `size` bytes, a word counts as the secret whether it is or not. Otherwise whoever can have a guess
 * quoted would learn the secret from the mask, a letter at a time. */
static size_t extend(struct text secret, const char *rest, size_t size)
{
    while (size < secret.size && rest[size] != '\0' &&
           (rest[size] == secret.bytes[size] || strchr(" \"'", rest[size]) == NULL))
        size++;
    return size;
}

/* How many bytes at the start of `rest` are a secret, or the start of one. */
static size_t match(const struct secrets *secrets, const char *rest)
{
    size_t longest = 0;

    for (const struct secret *secret = secrets->first; secret != NULL; secret = secret->next) {
        size_t size = 0;
        while (size < secret->text.size && rest[size] != '\0' && rest[size] == secret->text.bytes[size])
            size++;
        if (size < MIN_SCRUBBED_BYTES)
            continue;
        size_t word = extend(secret->text, rest, size);
        if (size == secret->text.size || size >= SCRUBBED_START_BYTES || rest[word] == '\0')
            longest = MAX(longest, word);
    }
    return longest;
}

static void scrub(const struct secrets *secrets, char *message)
{
    char *out = message;

    for (const char *in = message; *in != '\0';) {
        size_t size = match(secrets, in);
        for (const char *mask = SECRET_MASK; size > 0 && *mask != '\0'; mask++)
            *out++ = *mask;
        if (size == 0)
            *out++ = *in++;
        in += size;
    }
    *out = '\0';
    text_mend_utf8(message, strlen(message));
}

void secrets_scrub(const struct secrets *secrets, struct error *error)
{
    scrub(secrets, error->message);
    scrub(secrets, error->hint);
}
