#include "protocol/formats/format.h"

#define MAX_SNIFFED_BYTES 4096

static const struct format *const formats[] = {&csv_format, &json_format, &xml_format, &line_format};

static const struct {
    const char *magic;
    const char *content;
    const char *remedy;
} signatures[] = {
    {"\x1F\x8B", "gzip inside gzip", "unpack the file once first"},
    {"PK\x03\x04", "a ZIP archive or Excel workbook", "unpack the file, or save it as CSV"},
    {"\xD0\xCF\x11\xE0", "an Excel 97 workbook", "save it as CSV"},
    {"\xFD"
     "7zXZ",
     "xz", "unpack the file first"},
    {"\x28\xB5\x2F\xFD", "Zstandard", "unpack the file first"},
    {"BZh91AY", "bzip2", "unpack the file first"},
    {"SQLite format 3", "an SQLite database", "serve it instead: weir serve FILE"},
    {"PAR1\x15", "Parquet", "save it as CSV"},
};

const struct format *format_find(const char *name, struct error *error)
{
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        if (text_is(text_of(name), formats[i]->name))
            return formats[i];
    }
    error_fill(error, ERROR_INVALID, "\"%.80s\" is not supported", name);
    error_fill_hint(error, "the formats are csv, tsv, json, xml and line");
    return NULL;
}

static bool refuse(const char *content, const char *remedy, struct error *error)
{
    error_fill(error, ERROR_INVALID, "the input looks like %s, which is not supported", content);
    return error_hint(error, "%s", remedy);
}

static bool check_signature(struct text start, struct text first_line, struct error *error)
{
    for (size_t i = 0; i < COUNT_OF(signatures); i++) {
        size_t size = strlen(signatures[i].magic);
        if (start.size >= size && memcmp(start.bytes, signatures[i].magic, size) == 0)
            return refuse(signatures[i].content, signatures[i].remedy, error);
    }
    return memchr(first_line.bytes, '\0', first_line.size) == NULL ||
           refuse("binary data", "if it is text, set the option encoding", error);
}

/* Takes the next line that is not blank off *rest. False if its end is not there. */
static bool take_line(struct text *rest, struct text *line)
{
    while (rest->size > 0 && text_is_space(rest->bytes[0]))
        rest->bytes++, rest->size--;
    *line = (struct text){rest->bytes, 0};
    for (; rest->size > 0 && rest->bytes[0] != '\n' && rest->bytes[0] != '\r'; line->size++)
        rest->bytes++, rest->size--;
    return rest->size > 0;
}

/* A CSV header may start with a bracket too: "[time],level". */
static bool is_json(struct text line)
{
    if (!text_starts_with(line, "["))
        return text_starts_with(line, "{");
    struct text inside = text_trim((struct text){line.bytes + 1, line.size - 1});
    return inside.size == 0 || strchr("{[]\"-0123456789", inside.bytes[0]) != NULL;
}

/* Some price files have the header "<TICKER>,<DATE>". */
static bool is_xml(struct text line)
{
    const char *close = memchr(line.bytes, '>', line.size);

    return text_starts_with(line, "<") &&
           (close == NULL || close + 1 == line.bytes + line.size || strchr(",;\t", close[1]) == NULL);
}

/* NAME[,TAG=VALUE]... FIELD=VALUE */
static bool is_line_protocol(struct text line)
{
    size_t commas = 0;
    size_t equals = 0;
    size_t at = 0;

    for (; at < line.size && line.bytes[at] != ' '; at += line.bytes[at] == '\\' ? 2 : 1) {
        commas += line.bytes[at] == ',';
        equals += line.bytes[at] == '=';
    }
    while (at < line.size && line.bytes[at] == ' ')
        at++;
    while (at < line.size && strchr(" ,;\t(=", line.bytes[at]) == NULL)
        at += line.bytes[at] == '\\' ? 2 : 1;
    return commas <= equals && at < line.size && line.bytes[at] == '=' && line.bytes[at - 1] != ' ';
}

bool format_detect(struct text start, bool last, const struct format *named, const struct format **format,
                   struct error *error)
{
    struct text rest = {start.bytes, MIN(start.size, MAX_SNIFFED_BYTES)};
    struct text line;
    bool whole = take_line(&rest, &line);
    struct text uncommented = line;

    while (whole && json_is_remark(uncommented))
        whole = take_line(&rest, &uncommented);
    if (!whole && !last && start.size < MAX_SNIFFED_BYTES)
        return true;
    if (!check_signature(start, line, error))
        return false;
    if (named != NULL || is_json(uncommented)) {
        *format = named ? named : &json_format;
        return true;
    }
    *format = is_xml(line) ? &xml_format : is_line_protocol(uncommented) ? &line_format : &csv_format;
    return true;
}
