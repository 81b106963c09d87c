/* GET /, /console/FILE and /weir.js: the files that are built into the server. */
#include "server/console/files.h"
#include "server/http/exchange.h"

#define SCRIPT_TYPE "text/javascript; charset=utf-8"

/* Only the server's own files run or load, and no script can turn a string into markup. */
static const char policy[] =
    "Content-Security-Policy: default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self';"
    " connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none';"
    " require-trusted-types-for 'script'; trusted-types 'none'\r\n"
    "Referrer-Policy: no-referrer\r\nCross-Origin-Opener-Policy: same-origin\r\n";

static const char *type_of(const char *name)
{
    struct text ending = text_of(strrchr(name, '.') + 1);

    return text_is(ending, "html")  ? "text/html; charset=utf-8"
           : text_is(ending, "js")  ? SCRIPT_TYPE
           : text_is(ending, "css") ? "text/css; charset=utf-8"
           : text_is(ending, "svg") ? "image/svg+xml"
                                    : "text/plain; charset=utf-8";
}

static bool send_text(struct exchange *exchange, struct text contents, const char *type, struct error *error)
{
    buffer_append(&exchange->text, contents.bytes, contents.size);
    if (exchange->text.failed)
        return error_no_memory(error);
    exchange_reply_as(exchange, type, policy);
    return true;
}

static bool start_file(struct exchange *exchange, struct error *error)
{
    const char *name = exchange->name[0] != '\0' ? exchange->name : "index.html";

    for (const struct console_file *file = console_files; file->name != NULL; file++) {
        if (strcmp(file->name, name) == 0)
            return send_text(exchange, file->contents, type_of(name), error);
    }
    return error_set(error, ERROR_NOT_FOUND, "the console has no file %.80s", name);
}

static bool start_script(struct exchange *exchange, struct error *error)
{
    return send_text(exchange, console_weir_js, SCRIPT_TYPE, error);
}

const struct route route_home = {.method = "GET", .path = "/", .start = start_file, .reads = ROLE_ANYONE};
const struct route route_console = {.method = "GET", .path = "/console/", .start = start_file, .reads = ROLE_ANYONE};
const struct route route_script = {.method = "GET", .path = "/weir.js", .start = start_script, .reads = ROLE_ANYONE};
