#include "cli/report.h"

#include "cli/terminal.h"

#include <unistd.h>

#define INDENT 2
#define MIN_EXCERPT_WIDTH 24

static bool continues_character(char byte)
{
    return ((unsigned char)byte & 0xC0) == 0x80;
}

/* The line of `sql` that holds byte *at, with tabs as spaces. *at then counts in the line. */
static void copy_line(struct buffer *line, struct text sql, size_t *at)
{
    size_t start = *at;

    while (start > 0 && sql.bytes[start - 1] != '\n')
        start--;
    for (size_t i = start; i < sql.size && sql.bytes[i] != '\n' && (sql.bytes[i] != '\r' || i < *at); i++)
        buffer_append(line, sql.bytes[i] == '\t' ? " " : sql.bytes + i, 1);
    *at = MIN(*at - start, line->size);
}

/* Where to start showing `line`, so that byte `at` is in sight with some text after it. */
static size_t excerpt_start(struct text line, size_t at, size_t width)
{
    size_t start = at - MIN(at, 4 * width); /* no character is longer than four bytes */

    if (display_width(line) < width)
        return 0;
    while (start < at && (continues_character(line.bytes[start]) ||
                          display_width((struct text){line.bytes + start, at - start}) > width * 2 / 3))
        start++;
    return start;
}

static void append_excerpt(struct buffer *out, struct text sql, size_t at, size_t width, struct style style)
{
    struct buffer copy = {0};

    /* An error at the very end points just past the last word, not at an empty line. */
    while (sql.size > 0 && text_is_space(sql.bytes[sql.size - 1]))
        sql.size--;
    at = MIN(at, sql.size);
    copy_line(&copy, sql, &at);
    struct text line = buffer_text(&copy);
    size_t start = excerpt_start(line, at, width);
    const char *cut = start > 0 ? "..." : "";

    buffer_printf(out, "%*s%s", INDENT, "", cut);
    display_append_clipped(out, (struct text){line.bytes + start, line.size - start}, width - strlen(cut), style);
    buffer_append_byte(out, '\n');
    display_repeat(out, " ", INDENT + strlen(cut) + display_width((struct text){line.bytes + start, at - start}));
    display_inked(out, style, INK_RED, "^");
    buffer_append_byte(out, '\n');
    buffer_free(&copy);
}

static size_t line_number(struct text sql, size_t at)
{
    size_t number = 1;

    for (size_t i = 0; i < at && i + 1 < sql.size; i++)
        number += sql.bytes[i] == '\n';
    return number;
}

void report_append(struct buffer *out, const struct error *error, struct text sql, size_t width, struct style style)
{
    bool placed = error->position > 0 && sql.size > 0;

    display_inked(out, style, INK_RED, "error: ");
    if (placed && line_number(sql, sql.size) > 1)
        buffer_printf(out, "line %zu: ", line_number(sql, error->position - 1));
    display_append(out, text_of(error->message));
    buffer_append_byte(out, '\n');
    if (placed)
        append_excerpt(out, sql, error->position - 1, MAX(width, MIN_EXCERPT_WIDTH) - INDENT, style);
    if (error->hint[0] != '\0') {
        display_inked(out, style, INK_BOLD, "hint: ");
        display_append(out, text_of(error->hint));
        buffer_append_byte(out, '\n');
    }
}

void report_error(const struct error *error, struct text sql)
{
    struct buffer out = {0};

    report_append(&out, error, sql, terminal_size(STDERR_FILENO).columns, terminal_style(STDERR_FILENO));
    terminal_notify(STDERR_FILENO, &out);
}
