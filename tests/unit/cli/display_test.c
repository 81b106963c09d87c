#include "cli/progress.h"
#include "cli/report.h"
#include "tests/unit/cli/support.h"

static void text_is_escaped_and_measured(void)
{
    static const struct {
        const char *name, *text, *shown;
        size_t width;
    } cases[] = {
        {"plain", "a b", "a b", 3},
        {"wide", "東京", "東京", 4},
        {"combining", "e\xCC\x81", "e\xCC\x81", 1},
        {"line ends", "a\r\n\t", "a\\r\\n\\t", 7},
        {"an escape sequence", "\033[2J\x7F", "\\x1b[2J\\x7f", 11},
        {"a C1 control", "\xC2\x9B", "\\u009b", 6},
        {"a line separator", "\xE2\x80\xA8", "\\u2028", 6},
        {"not UTF-8", "\x9B\xE6\x9D", "\\x9b\\xe6\\x9d", 12},
    };

    support_use_utf8();
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct buffer out = {0};
        display_append(&out, text_of(cases[i].text));
        support_expect_text(cases[i].name, &out, cases[i].shown);
        EXPECT(display_width(text_of(cases[i].text)) == cases[i].width, "%s: the width", cases[i].name);
    }
}

static void text_is_clipped(void)
{
    static const struct {
        const char *name, *text;
        size_t width;
        bool unicode;
        const char *shown;
    } cases[] = {
        {"fits", "abcd", 4, true, "abcd"},
        {"cut", "abcde", 4, true, "abc…"},
        {"cut in ASCII", "abcdef", 5, false, "ab..."},
        {"half a wide character", "東京都", 4, true, "東…"},
        {"half an escape", "a\033bcd", 4, true, "a…"},
        {"no room", "abc", 0, false, ""},
    };

    support_use_utf8();
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct buffer out = {0};
        size_t used = display_append_clipped(&out, text_of(cases[i].text), cases[i].width,
                                             (struct style){.unicode = cases[i].unicode});
        EXPECT(used == display_width(text_of(cases[i].shown)), "%s: used %zu", cases[i].name, used);
        support_expect_text(cases[i].name, &out, cases[i].shown);
    }
}

static void errors_point_at_their_place(void)
{
    static const struct {
        const char *name, *sql;
        struct error error;
        const char *shown;
    } cases[] = {
        {"no place", "SELECT 1", {.message = "m", .hint = "h"}, "error: m\nhint: h\n"},
        {"a place", "SELECT prise", {.message = "m", .position = 8}, "error: m\n  SELECT prise\n         ^\n"},
        {"wide text before", "'東京' x", {.message = "m", .position = 10}, "error: m\n  '東京' x\n         ^\n"},
        {"a later line", "a\r\n\tb c\r\nd", {.message = "m", .position = 7}, "error: line 2: m\n   b c\n     ^\n"},
        {"past the end", "SELECT\n", {.message = "m", .position = 99}, "error: m\n  SELECT\n        ^\n"},
        {"escapes",
         "\033 x",
         {.message = "\033", .hint = "\a", .position = 3},
         "error: \\x1b\n  \\x1b x\n       ^\nhint: \\x07\n"},
        {"a long line",
         "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ",
         {.message = "m", .position = 37},
         "error: m\n  ...ijklmnopqrstuvwxyzABCD...\n                       ^\n"},
    };

    support_use_utf8();
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct buffer out = {0};
        report_append(&out, &cases[i].error, text_of(cases[i].sql), 30, (struct style){0});
        support_expect_text(cases[i].name, &out, cases[i].shown);
    }
}

static void progress_is_one_line(void)
{
    static const struct {
        const char *name;
        struct progress_figures figures;
        size_t width;
        const char *shown;
    } cases[] = {
        {"half",
         {.bytes = 1536, .total_bytes = 3072, .accepted = 1},
         48,
         "######------  50%  1.5 KB sent, 1 row accepted"},
        {"a file that grew",
         {.bytes = 9, .total_bytes = 3, .all_sent = true},
         56,
         "############## 100%  9 B sent, 0 rows accepted, storing"},
        {"no total",
         {.bytes = 3 << 20, .accepted = 1234567, .rejected = 1000},
         80,
         "3.0 MB sent, 1,234,567 rows accepted, 1,000 rejected"},
        {"narrow", {.bytes = 1, .total_bytes = 2}, 12, "#--  50% ..."},
        {"a lost server", {.accepted = 2, .retrying = true}, 80, "2 rows accepted, waiting for the server"},
        {"a backup",
         {.bytes = 1536, .total_bytes = 3072, .is_download = true},
         48,
         "######------  50%  1.5 KB received"},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct buffer out = {0};
        progress_append(&out, &cases[i].figures, cases[i].width, (struct style){0});
        support_expect_text(cases[i].name, &out, cases[i].shown);
    }
}

UNIT_MAIN(UNIT_TEST(text_is_escaped_and_measured), UNIT_TEST(text_is_clipped), UNIT_TEST(errors_point_at_their_place),
          UNIT_TEST(progress_is_one_line))
