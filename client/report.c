#include "client/report.h"

#include <stdio.h>

const char *weir_version(void)
{
    return WEIR_VERSION;
}

int weir_version_number(void)
{
    return WEIR_VERSION_NUMBER;
}

const char *weir_code_name(enum weir_code code)
{
    if (code == WEIR_ERROR_DISCONNECTED)
        return "disconnected";
    return code == WEIR_ERROR_INTERRUPTED ? "interrupted" : error_code_name((enum error_code)code);
}

void report_copy(struct weir_error *out, const struct error *error)
{
    if (out == NULL)
        return;
    out->code = (enum weir_code)error->code;
    out->position = error->position;
    out->not_applied = error->not_applied;
    memset(out->reserved, 0, sizeof out->reserved);
    snprintf(out->message, sizeof out->message, "%s", error->message);
    snprintf(out->hint, sizeof out->hint, "%s", error->hint);
}

void report_from_wire(struct error *error, const Weir__Wire__Error *wire)
{
    /* A later server may have more codes, and none of them may pass for success or for one of the library's own. */
    bool known = wire->code >= WEIR__WIRE__ERROR__CODE__SYNTAX && wire->code <= WEIR__WIRE__ERROR__CODE__UNAVAILABLE;

    error_fill(error, known ? (enum error_code)wire->code : ERROR_UNAVAILABLE, "%s", wire->message);
    error_fill_hint(error, "%s", wire->hint);
    error->position = wire->position;
    error->not_applied = wire->not_applied;
}

bool report_check_reserved(const uint64_t *reserved, size_t count, struct error *error)
{
    for (size_t i = 0; i < count; i++) {
        if (reserved[i] != 0) {
            error_fill(error, ERROR_INVALID, "an option is set that libweir " WEIR_VERSION " does not know");
            return error_hint(error, "start the struct zeroed, or use a later libweir");
        }
    }
    return true;
}

bool report_check_name(const char *name, const char *what, struct error *error)
{
    return (name != NULL && name[0] != '\0') || error_set(error, ERROR_INVALID, "the name of %s is missing", what);
}
