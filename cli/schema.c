#include "cli/schema.h"

#include "cli/terminal.h"

#include <unistd.h>

#define DEFINITIONS_SQL                                                                       \
    "SELECT sql FROM sqlite_schema WHERE sql IS NOT NULL AND ((name = ?1 COLLATE NOCASE) OR " \
    "(?1 = '' OR tbl_name = ?1 COLLATE NOCASE) AND " SCHEMA_IS_USERS ") "                     \
    "ORDER BY tbl_name, type NOT IN ('table', 'view'), name"

/* Keeps the line ends and indentation that the definition was written with. */
static void append_definition(struct buffer *out, const char *sql)
{
    while (*sql != '\0') {
        size_t size = strcspn(sql, "\n\t");
        display_append(out, (struct text){sql, size});
        sql += size;
        if (*sql != '\0')
            buffer_append_byte(out, *sql++);
    }
    buffer_append_string(out, ";\n");
}

bool schema_print(struct connection *connection, struct text name, struct error *error)
{
    const struct weir_value parameter = weir_text_sized(name.bytes, name.size);
    const struct weir_query query = {.sql = DEFINITIONS_SQL, .parameters = &parameter, .parameter_count = 1};
    struct weir_result *result = connection_query(connection, &query, error);
    struct buffer out = {0};

    if (result == NULL)
        return false;
    size_t count = weir_result_row_count(result);
    for (size_t i = 0; i < count; i++)
        append_definition(&out, weir_row_text(weir_result_row(result, i), "sql"));
    weir_result_free(result);
    if (count == 0 && name.size > 0) {
        error_fill(error, ERROR_NOT_FOUND, "nothing is named \"%.*s\"", TEXT_SHOWN(name));
        return error_hint(error, ".tables lists the names");
    }
    return terminal_print(STDOUT_FILENO, &out, error);
}
