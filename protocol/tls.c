#include "protocol/tls.h"

#include <errno.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>

/* A context is OpenSSL's under another name, which keeps its headers out of ours. */
static SSL_CTX *settings_of(struct tls_context *context)
{
    return (SSL_CTX *)context;
}

static const char *first_reason(void)
{
    unsigned long code = ERR_peek_error();
    const char *reason = ERR_SYSTEM_ERROR(code) ? strerror(ERR_GET_REASON(code)) : ERR_reason_error_string(code);

    ERR_clear_error();
    if (ERR_GET_LIB(code) == ERR_LIB_SSL && ERR_GET_REASON(code) == SSL_R_WRONG_VERSION_NUMBER)
        return "the other side does not speak TLS";
    if (ERR_GET_LIB(code) == ERR_LIB_PEM && ERR_GET_REASON(code) == PEM_R_NO_START_LINE)
        return "it is not in PEM format";
    if (ERR_GET_LIB(code) == ERR_LIB_X509 && ERR_GET_REASON(code) == X509_R_KEY_VALUES_MISMATCH)
        return "it does not belong to the certificate";
    return reason != NULL ? reason : "OpenSSL gave no reason";
}

/* Opening a pipe would wait for ever. */
static bool check_file(const char *path, struct error *error)
{
    struct stat status;

    return (stat(path, &status) == 0 && S_ISREG(status.st_mode)) ||
           error_set(error, ERROR_INVALID, "it is not the path of a file");
}

static SSL_CTX *new_settings(const SSL_METHOD *method, struct error *error)
{
    SSL_CTX *settings = SSL_CTX_new(method);

    if (settings == NULL) {
        error_fill(error, ERROR_UNAVAILABLE, "cannot set up TLS: %s", first_reason());
        return NULL;
    }
    SSL_CTX_set_min_proto_version(settings, TLS1_2_VERSION);
    SSL_CTX_set_options(settings, SSL_OP_NO_RENEGOTIATION | SSL_OP_IGNORE_UNEXPECTED_EOF);
    SSL_CTX_set_mode(settings,
                     SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER | SSL_MODE_RELEASE_BUFFERS);
    SSL_CTX_set_default_passwd_cb_userdata(settings, ""); /* or an encrypted key would ask at the terminal */
    return settings;
}

static bool loaded(int result, struct error *error)
{
    return result == 1 || error_set(error, ERROR_INVALID, "%s", first_reason());
}

/* The system's folder is read a certificate at a time, as needed. Its file of them all takes long to load. */
static bool load_trust(SSL_CTX *settings, const char *ca, struct error *error)
{
    if (ca == NULL)
        return loaded(getenv(X509_get_default_cert_file_env()) != NULL ? SSL_CTX_set_default_verify_paths(settings)
                                                                       : SSL_CTX_set_default_verify_dir(settings),
                      error);
    if (check_file(ca, error) && loaded(SSL_CTX_load_verify_file(settings, ca), error))
        return true;
    error_context(error, "cannot read `ca`");
    return error_hint(error, "give the path of a file of PEM certificates on the server's machine");
}

struct tls_context *tls_client_context(const char *ca, struct error *error)
{
    SSL_CTX *settings = new_settings(TLS_client_method(), error);

    if (settings == NULL || !load_trust(settings, ca, error)) {
        SSL_CTX_free(settings);
        return NULL;
    }
    SSL_CTX_set_verify(settings, SSL_VERIFY_PEER, NULL);
    X509_VERIFY_PARAM_set_flags(SSL_CTX_get0_param(settings), X509_V_FLAG_PARTIAL_CHAIN);
    return (struct tls_context *)settings;
}

static bool load_identity(SSL_CTX *settings, const char *certificate, const char *key, struct error *error)
{
    if (!check_file(certificate, error) || !loaded(SSL_CTX_use_certificate_chain_file(settings, certificate), error))
        return error_context(error, "cannot read the TLS certificate");
    return (check_file(key, error) && loaded(SSL_CTX_use_PrivateKey_file(settings, key, SSL_FILETYPE_PEM), error) &&
            loaded(SSL_CTX_check_private_key(settings), error)) ||
           error_context(error, "cannot use the TLS key");
}

struct tls_context *tls_server_context(const char *certificate, const char *key, struct error *error)
{
    SSL_CTX *settings = new_settings(TLS_server_method(), error);

    if (settings == NULL || !load_identity(settings, certificate, key, error)) {
        SSL_CTX_free(settings);
        return NULL;
    }
    /* A producer that never reads would close with a ticket unread, which resets the connection and loses rows. */
    SSL_CTX_set_num_tickets(settings, 0);
    return (struct tls_context *)settings;
}

bool tls_context_has_expired(struct tls_context *context)
{
    return X509_cmp_current_time(X509_get0_notAfter(SSL_CTX_get0_certificate(settings_of(context)))) < 0;
}

void tls_context_free(struct tls_context *context)
{
    SSL_CTX_free(settings_of(context));
}

static int send_quietly(BIO *sink, const char *bytes, int size)
{
    ssize_t sent = send(SSL_get_rfd(BIO_get_data(sink)), bytes, (size_t)size, MSG_NOSIGNAL);

    BIO_clear_retry_flags(sink);
    if (sent < 0 && (errno == EAGAIN || errno == EINTR))
        BIO_set_retry_write(sink);
    return (int)sent;
}

static long control_sink(BIO *sink, int command, long number, void *pointer)
{
    (void)sink, (void)number, (void)pointer;
    return command == BIO_CTRL_FLUSH;
}

/* OpenSSL's own sockets use write(), whose SIGPIPE would end a program that links the client library. */
static bool attach(struct tls *tls, int fd)
{
    BIO *sink = NULL;

    tls->sending = BIO_meth_new(BIO_TYPE_SOURCE_SINK, "weir");
    if (tls->sending == NULL || !BIO_meth_set_write(tls->sending, send_quietly) ||
        !BIO_meth_set_ctrl(tls->sending, control_sink) || !SSL_set_rfd(tls->ssl, fd) ||
        (sink = BIO_new(tls->sending)) == NULL)
        return false;
    BIO_set_data(sink, tls->ssl);
    BIO_set_init(sink, 1);
    SSL_set0_wbio(tls->ssl, sink);
    return true;
}

bool tls_start(struct tls *tls, struct tls_context *context, int fd, const char *host)
{
    SSL *ssl = SSL_new(settings_of(context));

    *tls = (struct tls){.ssl = ssl};
    if (ssl == NULL || !attach(tls, fd))
        return false;
    if (host == NULL) {
        SSL_set_accept_state(ssl);
        return true;
    }
    SSL_set_connect_state(ssl);
    SSL_set_hostflags(ssl, X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS);
    return X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(ssl), host) ||
           (SSL_set1_host(ssl, host) && SSL_set_tlsext_host_name(ssl, host));
}

/* For a call that moved no bytes. Sets *crossed if it waits for `opposite`. */
static ssize_t explain(struct tls *tls, int opposite, bool *crossed)
{
    int system = errno;
    int why = SSL_get_error(tls->ssl, 0);
    long verdict = SSL_get_verify_result(tls->ssl);

    *crossed = why == opposite;
    if (why == SSL_ERROR_SSL && tls->trouble == NULL)
        tls->trouble = verdict != X509_V_OK ? X509_verify_cert_error_string(verdict) : first_reason();
    ERR_clear_error();
    if (why == SSL_ERROR_WANT_READ || why == SSL_ERROR_WANT_WRITE)
        errno = EAGAIN;
    else
        errno = why == SSL_ERROR_SYSCALL && system != 0 ? system : ECONNRESET;
    return why == SSL_ERROR_ZERO_RETURN && opposite == SSL_ERROR_WANT_WRITE ? 0 : -1;
}

ssize_t tls_read(struct tls *tls, void *bytes, size_t size)
{
    size_t taken = 0;

    ERR_clear_error();
    errno = 0;
    tls->read_needs_output = false;
    if (SSL_read_ex(tls->ssl, bytes, size, &taken))
        return (ssize_t)taken;
    return explain(tls, SSL_ERROR_WANT_WRITE, &tls->read_needs_output);
}

ssize_t tls_write(struct tls *tls, const void *bytes, size_t size)
{
    size_t sent = 0;

    ERR_clear_error();
    errno = 0;
    tls->write_needs_input = false;
    for (size_t record = 0; sent < size && SSL_write_ex(tls->ssl, (const char *)bytes + sent, size - sent, &record);)
        sent += record;
    return sent > 0 ? (ssize_t)sent : explain(tls, SSL_ERROR_WANT_READ, &tls->write_needs_input);
}

bool tls_shake_hands(struct tls *tls)
{
    ERR_clear_error();
    errno = 0;
    if (SSL_is_init_finished(tls->ssl) || SSL_do_handshake(tls->ssl) == 1)
        return true;
    explain(tls, SSL_ERROR_WANT_WRITE, &tls->read_needs_output);
    return false;
}

bool tls_has_input(const struct tls *tls)
{
    return tls->ssl != NULL && SSL_pending(tls->ssl) > 0;
}

void tls_shut(struct tls *tls)
{
    if (tls->ssl != NULL && tls->trouble == NULL && SSL_is_init_finished(tls->ssl))
        SSL_shutdown(tls->ssl);
    ERR_clear_error();
}

void tls_free(struct tls *tls)
{
    SSL_free(tls->ssl);
    BIO_meth_free(tls->sending);
    *tls = (struct tls){0};
}
