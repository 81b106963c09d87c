#include "protocol/formats/charset.h"

#include <errno.h>

#define MAX_ENCODING_BYTES 40
#define MAX_ACCENTED_RUN 3
#define NO_CHARACTER '\xFF'

static const struct {
    struct text mark;
    const char *encoding;
} marks[] = {
    {{"\xEF\xBB\xBF", 3}, "UTF-8"}, {{"\xFF\xFE\0\0", 4}, "UTF-32LE"}, {{"\0\0\xFE\xFF", 4}, "UTF-32BE"},
    {{"\xFF\xFE", 2}, "UTF-16LE"},  {{"\xFE\xFF", 2}, "UTF-16BE"},
};

static bool open_converter(struct charset *charset, const char *name, struct error *error)
{
    /* To iconv, no name is the locale's encoding, and a slash starts flags that drop characters. */
    bool plain = name[0] != '\0' && strchr(name, '/') == NULL;

    if (text_in(text_of(name), "UTF-8 UTF8 UTF-8-SIG"))
        return true;
    if (text_is(text_of(name), "latin-1"))
        name = "latin1";
    if (plain)
        charset->converter = iconv_open("UTF-8", name);
    if (plain && (intptr_t)charset->converter == -1 && errno != EINVAL)
        return error_no_memory(error);
    if (!plain || (intptr_t)charset->converter == -1) {
        error_fill(error, ERROR_INVALID, "\"%.80s\" is not a known encoding", name);
        return error_hint(error, "use a name that `iconv -l` lists, such as UTF-16, WINDOWS-1252 or SHIFT_JIS");
    }
    charset->converts = true;
    charset->unit_bytes = strstr(name, "-16") && text_lower(name[0]) == 'u' ? 2 : 1;
    if (strstr(name, "-32") != NULL)
        charset->unit_bytes = 4;
    return true;
}

bool charset_check(const char *name, struct error *error)
{
    struct charset charset = {0};
    bool known = open_converter(&charset, name, error);

    charset_close(&charset);
    return known;
}

bool charset_can_tell(struct text start)
{
    return start.size >= CHARSET_SNIFFED_BYTES || (start.size >= 4 && memchr(start.bytes, '\n', start.size) != NULL);
}

/* Digits, delimiters and line ends are ASCII in any language, and in UTF-16 every second byte of those is NUL. */
static const char *find_wide_encoding(struct text start)
{
    size_t units = MIN(start.size, CHARSET_SNIFFED_BYTES) / 2;
    size_t nuls[2] = {0};

    for (size_t at = 0; at < units * 2; at++)
        nuls[at % 2] += start.bytes[at] == '\0';
    if (nuls[0] + nuls[1] < 2 || MAX(nuls[0], nuls[1]) * 3 < units || MIN(nuls[0], nuls[1]) * 8 > units)
        return NULL;
    return nuls[1] > nuls[0] ? "UTF-16LE" : "UTF-16BE";
}

static const char *find_declared_encoding(struct text start, char name[MAX_ENCODING_BYTES])
{
    char head[CHARSET_SNIFFED_BYTES + 1] = "";

    if (!text_starts_with(start, "<?xml"))
        return NULL;
    memcpy(head, start.bytes, MIN(start.size, CHARSET_SNIFFED_BYTES));
    head[strcspn(head, ">")] = '\0';
    const char *at = strstr(head, "encoding");
    if (at == NULL)
        return NULL;
    at += strlen("encoding");
    at += strspn(at, " =\"'");
    size_t size = MIN(strcspn(at, "\"'"), MAX_ENCODING_BYTES - 1);
    memcpy(name, at, size);
    name[size] = '\0';
    /* A declaration that can be read bytewise is not in UTF-16, whatever it says. */
    return text_starts_with(text_of(name), "UTF") ? NULL : name;
}

bool charset_open(struct charset *charset, const char *named, struct text start, struct error *error)
{
    char declared[MAX_ENCODING_BYTES];

    for (size_t i = 0; i < COUNT_OF(marks); i++) {
        if (start.size >= marks[i].mark.size && memcmp(start.bytes, marks[i].mark.bytes, marks[i].mark.size) == 0)
            return open_converter(charset, marks[i].encoding, error);
    }
    const char *wide = find_wide_encoding(start);
    if (named == NULL || (wide != NULL && text_in(text_of(named), "UTF-16 UTF16")))
        named = wide ? wide : find_declared_encoding(start, declared);
    return named == NULL || open_converter(charset, named, error);
}

size_t charset_convert(struct charset *charset, struct text input, bool last, struct buffer *out)
{
    char *from = (char *)input.bytes;
    size_t left = input.size;

    if (!charset->converts) {
        buffer_append(out, input.bytes, input.size);
        return input.size;
    }
    while (left > 0) {
        size_t room = left + 16;
        char *to = buffer_reserve(out, room);
        if (to == NULL)
            break;
        int fault = iconv(charset->converter, &from, &left, &to, &room) == (size_t)-1 ? errno : E2BIG;
        out->size = (size_t)(to - out->bytes);
        if (fault == EINVAL && !last)
            break;
        if (fault != E2BIG) {
            size_t skipped = MIN(left, charset->unit_bytes);
            buffer_append_byte(out, NO_CHARACTER);
            from += skipped, left -= skipped;
        }
    }
    return input.size - left;
}

void charset_close(struct charset *charset)
{
    if (charset->converts)
        iconv_close(charset->converter);
    *charset = (struct charset){0};
}

enum legacy_text charset_judge(struct text text)
{
    /* Unassigned or rare in Windows-1252, and common letters in the code pages of DOS, the Mac and Japan. */
    static const char rare[] = "\x81\x82\x83\x86\x87\x88\x8B\x8D\x8F\x90\x98\x9B\x9D\x9F";
    bool foreign = false;
    bool has_utf8 = false;
    size_t run = 0;

    for (size_t at = 0; at < text.size; at++) {
        unsigned char byte = (unsigned char)text.bytes[at];
        if (byte < ' ' && !text_is_space((char)byte))
            return LEGACY_DAMAGED;
        run = byte < 0x80 ? 0 : run + 1;
        foreign |= run > MAX_ACCENTED_RUN || (run > 0 && strchr(rare, byte) != NULL);
        has_utf8 |= run > 0 && text_utf8_size((struct text){text.bytes + at, text.size - at}) > 0;
    }
    if (foreign)
        return LEGACY_FOREIGN;
    return has_utf8 ? LEGACY_DAMAGED : LEGACY_WESTERN;
}
