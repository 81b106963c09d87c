#include "cli/output.h"

#include "base/bounds.h"
#include "base/json.h"
#include "cli/signals.h"
#include "cli/terminal.h"
#include "client/weir.h"
#include "protocol/formats/encode_csv.h"

#include <unistd.h>

#define FLUSH_BYTES (64 * KIB)

/* Each appends whole lines to writer->line. */
struct format_type {
    const char *name;
    bool (*start)(struct writer *writer, struct error *error);
    void (*append_row)(struct writer *writer, size_t row);
};

static bool start_table(struct writer *writer, struct error *error)
{
    if (!table_measure(&writer->table, writer->grid, 0, writer->grid->row_count, error))
        return false;
    table_append_header(&writer->table, writer->grid, &writer->line);
    return true;
}

static void append_table_row(struct writer *writer, size_t row)
{
    table_append_row(&writer->table, writer->grid, row, &writer->line);
}

static bool start_csv(struct writer *writer, struct error *error)
{
    for (size_t i = 0; i < writer->grid->column_count; i++) {
        csv_append_text(&writer->line, text_of(writer->grid->columns[i].name));
        buffer_append_byte(&writer->line, i + 1 < writer->grid->column_count ? ',' : '\n');
    }
    return !writer->line.failed || error_no_memory(error);
}

static void append_csv_row(struct writer *writer, size_t row)
{
    for (size_t i = 0; i < writer->grid->column_count; i++) {
        struct value value = grid_get(writer->grid, row, i);
        struct text text = grid_text(writer->grid, value, i, &writer->scratch);
        if (value_has_bytes(value))
            csv_append_text(&writer->line, text);
        else
            buffer_append(&writer->line, text.bytes, text.size);
        buffer_append_byte(&writer->line, i + 1 < writer->grid->column_count ? ',' : '\n');
    }
}

/* A reader keeps one value for a repeated key, so the second "id" becomes "id:2". */
static bool start_jsonl(struct writer *writer, struct error *error)
{
    const struct field *columns = writer->grid->columns;

    writer->keys = ARENA_NEW(&writer->arena, const char *, writer->grid->column_count);
    for (size_t i = 0; i < writer->grid->column_count && writer->keys != NULL; i++) {
        size_t occurrence = 1;
        for (size_t j = 0; j < i; j++)
            occurrence += strcmp(columns[i].name, columns[j].name) == 0;
        writer->scratch.size = 0;
        buffer_append_string(&writer->scratch, columns[i].name);
        if (occurrence > 1)
            buffer_printf(&writer->scratch, ":%zu", occurrence);
        writer->keys[i] = arena_copy(&writer->arena, buffer_text(&writer->scratch));
    }
    return !writer->arena.failed || error_no_memory(error);
}

static void append_jsonl_row(struct writer *writer, size_t row)
{
    for (size_t i = 0; i < writer->grid->column_count; i++) {
        buffer_append_byte(&writer->line, i == 0 ? '{' : ',');
        json_append_string(&writer->line, text_of(writer->keys[i]));
        buffer_append_byte(&writer->line, ':');
        json_append_value(&writer->line, grid_get(writer->grid, row, i), writer->grid->columns[i].type);
    }
    buffer_append_string(&writer->line, "}\n");
}

static const struct format_type formats[] = {
    [FORMAT_TABLE] = {"table", start_table, append_table_row},
    [FORMAT_CSV] = {"csv", start_csv, append_csv_row},
    [FORMAT_JSONL] = {"jsonl", start_jsonl, append_jsonl_row},
};

struct output output_standard(void)
{
    return (struct output){
        .fd = STDOUT_FILENO, .escapes = isatty(STDOUT_FILENO), .style = terminal_style(STDOUT_FILENO)};
}

const char *output_format_name(enum format format)
{
    return formats[format].name;
}

bool output_parse_format(struct text name, enum format *format, struct error *error)
{
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        if (text_is(name, formats[i].name)) {
            *format = (enum format)i;
            return true;
        }
    }
    error_fill(error, ERROR_INVALID, "unknown format \"%.*s\"", TEXT_SHOWN(name));
    return error_hint(error, "the formats are table, csv and jsonl");
}

static void move_line(struct writer *writer)
{
    struct text line = buffer_text(&writer->line);
    struct buffer *out = &writer->out;

    if (writer->output->escapes && writer->output->format != FORMAT_TABLE && line.size > 0) {
        display_append(out, (struct text){line.bytes, line.size - 1});
        buffer_append_byte(out, '\n');
    } else {
        buffer_append(out, line.bytes, line.size);
    }
    out->failed = out->failed || writer->line.failed || writer->scratch.failed;
    buffer_clear(&writer->line);
}

static bool write_rows(struct writer *writer, const struct grid *grid, struct error *error)
{
    const struct output *output = writer->output;
    const struct format_type *format = &formats[output->format];

    writer->grid = grid;
    writer->table.style = output->style;
    bool written = writer->started || format->start(writer, error);
    writer->started = true;
    move_line(writer);
    for (size_t row = 0; row < grid->row_count && written; row++) {
        format->append_row(writer, row);
        move_line(writer);
        if (writer->out.size >= FLUSH_BYTES)
            written = terminal_write(output->fd, &writer->out, error) && !signals_stop_is_pending();
    }
    writer->row_count += grid->row_count;
    writer->grid = NULL;
    return written && terminal_write(output->fd, &writer->out, error);
}

void output_free_writer(struct writer *writer)
{
    buffer_free(&writer->out);
    buffer_free(&writer->line);
    buffer_free(&writer->scratch);
    arena_free(&writer->arena);
    table_free(&writer->table);
}

bool output_grid(const struct output *output, const struct grid *grid, struct error *error)
{
    struct writer writer = {.output = output};
    bool written = write_rows(&writer, grid, error);

    output_free_writer(&writer);
    return written;
}

static bool print_footer(const struct writer *writer, uint64_t changes, struct error *error)
{
    const struct output *output = writer->output;
    struct buffer out = {0};

    display_ink(&out, output->style, INK_FAINT);
    if (writer->started) {
        buffer_append_byte(&out, '(');
        display_append_rows(&out, writer->row_count);
        buffer_append_byte(&out, ')');
    } else if (changes > 0) {
        display_append_rows(&out, changes);
        buffer_append_string(&out, " changed");
    } else {
        buffer_append_string(&out, "ok");
    }
    display_ink(&out, output->style, INK_PLAIN);
    buffer_append_byte(&out, '\n');
    return terminal_print(output->fd, &out, error);
}

bool output_piece(struct writer *writer, const struct weir_result *piece, bool last, struct error *error)
{
    bool has_footer = last && writer->output->format == FORMAT_TABLE;
    struct grid grid;

    if (!grid_of_result(&grid, piece, error))
        return false;
    bool written = (grid.column_count == 0 || write_rows(writer, &grid, error)) &&
                   (!has_footer || print_footer(writer, weir_result_changes(piece), error));
    grid_free(&grid);
    return written;
}
