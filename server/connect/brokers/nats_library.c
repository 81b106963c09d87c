#include "server/connect/brokers/nats_library.h"

const char *nats_explain(natsStatus status)
{
    natsStatus last = NATS_OK;
    const char *detail = nats_GetLastError(&last);
    const char *words = detail != NULL && last == status ? strstr(detail, "): ") : NULL; /* after "(file.c:12" */

    return words != NULL ? words + strlen("): ") : natsStatus_GetText(status);
}

bool nats_check(natsStatus status, const char *doing, struct error *error)
{
    return status == NATS_OK ||
           error_set(error, status == NATS_CONNECTION_AUTH_FAILED ? ERROR_DENIED : ERROR_UNAVAILABLE, "cannot %s: %s",
                     doing, nats_explain(status));
}

natsStatus nats_first_failure(const natsStatus *outcomes, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (outcomes[i] != NATS_OK)
            return outcomes[i];
    }
    return NATS_OK;
}

natsStatus nats_set_security(natsOptions *options, const struct nats_security *security)
{
    const char *user = security->user, *password = security->password, *ca = security->ca_file;
    natsStatus status = NATS_OK;

    if (user != NULL && password != NULL)
        status = natsOptions_SetUserInfo(options, user, password);
    else if (user != NULL || password != NULL)
        status = natsOptions_SetToken(options, user != NULL ? user : password);
    if (status == NATS_OK && security->tls)
        status = natsOptions_SetSecure(options, true);
    if (status == NATS_OK && (security->tls || ca != NULL))
        status = natsOptions_SetExpectedHostname(options, security->host);
    return status == NATS_OK && ca != NULL ? natsOptions_LoadCATrustedCertificates(options, ca) : status;
}

struct text nats_body(const natsMsg *message)
{
    const char *bytes = natsMsg_GetData(message);

    return (struct text){bytes ? bytes : "", (size_t)natsMsg_GetDataLength(message)};
}
