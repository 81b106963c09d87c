/* weir user. Each action is one of the HTTP port's requests, sent to a server or carried out on a file. */
#include "base/json.h"
#include "base/number.h"
#include "cli/output.h"
#include "cli/password.h"
#include "cli/rest.h"
#include "cli/terminal.h"
#include "server/auth/user_request.h"

#include <unistd.h>

#define OWN_FLAGS "role label valid-for format"

static const struct flag flags[] = {
    {"role", "ROLE", .help = "read, write, design or admin"},
    {"label", "TEXT", .help = "what a token or an invitation is for"},
    {"valid-for", "DURATION", .help = "the life of a token (no end) or invitation (7d)"},
    {"format", "FORMAT", .help = "of a list: table, csv or jsonl"},
    {"file", "FILE", .help = "work on a database file that is not being served"},
    SERVER_FLAG,
    {0},
};

static const struct action {
    const char *name, *usage;
    const char *method, *path; /* a path that ends in "/" takes the operand */
    const char *operand;       /* otherwise, the member that does; or NULL */
    const char *flags;
    const char *printed;    /* a member of the reply */
    const char *columns[7]; /* or those of each of its items */
} actions[] = {
    {"add", " NAME --role ROLE", "POST", "/v1/users", "name", "role", .printed = "token"},
    {"list", "", "GET", "/v1/users", NULL, "format", .columns = {"name", "role", "has_password", "tokens", "created"}},
    {"remove", " NAME", "DELETE", "/v1/users/", .flags = ""},
    {"password", " NAME", "PUT", "/v1/users/", .flags = ""},
    {"set", " NAME --role ROLE", "PUT", "/v1/users/", .flags = "role"},
    {"token", " NAME", "POST", "/v1/tokens", "user", "label valid-for", .printed = "token"},
    {"tokens", "", "GET", "/v1/tokens", NULL, "format", .columns = {"id", "user", "label", "created", "expires"}},
    {"revoke", " ID", "DELETE", "/v1/tokens/", .flags = ""},
    {"invite", " --role ROLE", "POST", "/v1/invitations", NULL, "role label valid-for", .printed = "invitation"},
    {"invitations", "", "GET", "/v1/invitations", NULL, "format",
     .columns = {"id", "role", "label", "invited_by", "created", "expires"}},
    {"uninvite", " ID", "DELETE", "/v1/invitations/", .flags = ""},
};

struct errand {
    const struct action *action;
    struct output output;
    struct buffer path, body, reply, out;
    struct json_reader reader;
    size_t item_size; /* of a list: each is an object and its members */
};

static const struct action *find_action(const char *name, struct error *error)
{
    for (size_t i = 0; i < COUNT_OF(actions); i++) {
        if (strcmp(actions[i].name, name) == 0)
            return &actions[i];
    }
    error_fill(error, ERROR_INVALID, "\"weir user\" has no action \"%.80s\"", name);
    return NULL;
}

static bool check_usage(const struct action *action, const struct arguments *arguments, struct error *error)
{
    bool takes_operand = action->operand != NULL || action->path[strlen(action->path) - 1] == '/';
    const char *role = arguments_text(arguments, "role", NULL);
    bool ok = arguments->operand_count == 1U + takes_operand && (role || !text_in(text_of("role"), action->flags));

    for (size_t i = 0; i < arguments->setting_count; i++) {
        struct text name = text_of(arguments->settings[i].name);
        if (text_in(name, OWN_FLAGS) && !text_in(name, action->flags))
            return error_set(error, ERROR_INVALID, "\"weir user %s\" takes no --%s", action->name, name.bytes);
    }
    if (!ok || (takes_operand && arguments->operands[1][0] == '\0'))
        return error_set(error, ERROR_INVALID, "write: weir user %s%s", action->name, action->usage);
    if (arguments_text(arguments, "file", NULL) != NULL && arguments_text(arguments, "server", NULL) != NULL)
        return error_set(error, ERROR_INVALID, "give --file or --server, not both");
    return role == NULL || role_parse(text_of(role), &(enum role){ROLE_NONE}, error);
}

static void add_member(struct buffer *body, const char *name, struct text value)
{
    buffer_printf(body, "%c\"%s\":", body->size == 0 ? '{' : ',', name);
    json_append_string(body, value);
}

static bool compose(struct errand *errand, const struct arguments *arguments, struct error *error)
{
    const struct action *action = errand->action;
    const char *operand = arguments->operand_count > 1 ? arguments->operands[1] : "";
    struct buffer password = {0};

    buffer_printf(&errand->path, "%s%s", action->path, action->operand ? "" : operand);
    if (action->operand != NULL)
        add_member(&errand->body, action->operand, text_of(operand));
    else if (strpbrk(operand, " ?#%") != NULL) /* these would mean something in a URL */
        return error_set(error, ERROR_NOT_FOUND, "no user, token or invitation is called \"%.80s\"", operand);
    for (size_t i = 0; i < arguments->setting_count; i++) {
        const struct setting *flag = &arguments->settings[i];
        if (text_in(text_of(flag->name), "role label valid-for"))
            add_member(&errand->body, strcmp(flag->name, "valid-for") == 0 ? "valid_for" : flag->name,
                       text_of(flag->value));
    }
    bool ok = strcmp(action->name, "password") != 0 || password_read(&password, error);
    if (strcmp(action->name, "password") == 0)
        add_member(&errand->body, "password", buffer_text(&password));
    buffer_free(&password);
    buffer_append_string(&errand->body, errand->body.size > 0 ? "}" : "");
    return ok && ((buffer_string(&errand->path) != NULL && !errand->body.failed) || error_no_memory(error));
}

static struct value get_cell(const void *source, size_t row, size_t column)
{
    const struct errand *errand = source;
    const struct json_item *cell = json_member(&errand->reader, &errand->reader.items[1 + row * errand->item_size],
                                               errand->action->columns[column]);
    int64_t count = 0;

    if (cell == NULL || cell->kind == JSON_NULL)
        return value_null();
    if (cell->kind == JSON_BOOL)
        return value_integer(text_is(cell->text, "true"));
    return cell->kind == JSON_NUMBER && number_parse_integer(cell->text, &count) ? value_integer(count)
                                                                                 : value_text(cell->text);
}

static bool print_list(struct errand *errand, struct error *error)
{
    const struct json_reader *reader = &errand->reader;
    struct field columns[COUNT_OF(errand->action->columns)];
    struct grid grid = {columns, .source = errand, .get = get_cell};

    for (const char *const *name = errand->action->columns; *name != NULL; name++)
        columns[grid.column_count++] = (struct field){*name, strcmp(*name, "has_password") == 0 ? TYPE_BOOL : TYPE_ANY};
    if (reader->item_count > 1) {
        errand->item_size = (size_t)(json_item_after(reader, &reader->items[1]) - &reader->items[1]);
        grid.row_count = (reader->item_count - 1) / errand->item_size;
    }
    return output_grid(&errand->output, &grid, error);
}

static bool print_reply(struct errand *errand, struct error *error)
{
    const struct action *action = errand->action;

    if (json_read(&errand->reader, buffer_text(&errand->reply), error) != JSON_OK)
        return error_context(error, "the server's reply");
    if (action->columns[0] != NULL)
        return print_list(errand, error);
    const struct json_item *secret =
        action->printed ? json_member(&errand->reader, errand->reader.items, action->printed) : NULL;
    if (secret == NULL)
        return action->printed == NULL || error_set(error, ERROR_INVALID, "the reply has no %s", action->printed);
    display_append(&errand->out, secret->text);
    buffer_append_byte(&errand->out, '\n');
    return terminal_write(STDOUT_FILENO, &errand->out, error);
}

static enum exit_status ask_server(struct errand *errand, const struct arguments *arguments, struct error *error)
{
    struct connection connection;
    enum exit_status status = connection_open(&connection, connection_contact(arguments), error);

    if (status == EXIT_FAILED && error->code == ERROR_UNAVAILABLE && strstr(error->hint, "weir serve") != NULL)
        error_fill_hint(error, "name a running server with --server, or a file that is not served with --file");
    if (status == EXIT_DONE && strcmp(errand->action->name, "invite") == 0) {
        rest_append_origin(&connection, &errand->out);
        buffer_append_string(&errand->out, "/#/join/");
    }
    if (status == EXIT_DONE &&
        !(compose(errand, arguments, error) && rest_call(&connection, errand->action->method, errand->path.bytes,
                                                         buffer_text(&errand->body), &errand->reply, error)))
        status = EXIT_FAILED;
    connection_close(&connection);
    return status;
}

static bool ask_file(struct errand *errand, const struct arguments *arguments, const char *file, struct error *error)
{
    if (strcmp(errand->action->name, "add") != 0 && access(file, F_OK) != 0)
        return error_set(error, ERROR_NOT_FOUND, "there is no file %s", file);
    return compose(errand, arguments, error) &&
           user_request_run_on_file(file, errand->action->method, errand->path.bytes, buffer_text(&errand->body),
                                    &errand->reply, error);
}

static enum exit_status run(const struct arguments *arguments, struct error *error)
{
    const char *file = arguments_text(arguments, "file", NULL);
    struct errand errand = {find_action(arguments->operands[0], error), output_standard(),
                            .reader = {.listed_depth = 2, .max_items = SIZE_MAX}};

    if (errand.action == NULL || !check_usage(errand.action, arguments, error) ||
        !output_parse_format(text_of(arguments_text(arguments, "format", "table")), &errand.output.format, error))
        return EXIT_USAGE;
    enum exit_status status = file == NULL                                ? ask_server(&errand, arguments, error)
                              : ask_file(&errand, arguments, file, error) ? EXIT_DONE
                                                                          : EXIT_FAILED;
    if (status == EXIT_DONE && !print_reply(&errand, error))
        status = EXIT_FAILED;
    json_reader_free(&errand.reader);
    buffer_free(&errand.path);
    buffer_free(&errand.body);
    buffer_free(&errand.reply);
    buffer_free(&errand.out);
    return status;
}

const struct command user_command = {
    .name = "user",
    .operands = "ACTION [NAME]",
    .summary = "add, list and remove users, and set their passwords and tokens",
    .details = "  add NAME --role ROLE   adds a user, and prints just a token\n"
               "  list, remove NAME\n"
               "  password NAME          asks for one, or reads a line of standard input\n"
               "  set NAME --role ROLE   changes a role\n"
               "  token NAME             prints another token\n"
               "  tokens, revoke ID      lists tokens, and ends one with its connections\n"
               "  invite --role ROLE     prints a link by which one person can register\n"
               "  invitations, uninvite ID\n"
               "\n"
               "The first user must be an admin. From then on every port needs a token, and this\n"
               "command an admin's. With --file it needs none, so that is the way back in.\n",
    .examples = "  export WEIR_TOKEN=$(weir user add root --role admin)\n"
                "  weir user add sensors --role write\n"
                "  weir user token root --file weir.db\n",
    .flags = flags,
    .least_operands = 1,
    .most_operands = 2,
    .run = run,
};
