#include "cli/load_summary.h"

#include "cli/progress.h"
#include "cli/terminal.h"

#include <inttypes.h>
#include <unistd.h>

#define MAX_SHOWN_REJECTIONS 10

static void append_faults(struct buffer *out, const struct weir_receipt *receipt)
{
    size_t shown = MIN(receipt->rejection_count, MAX_SHOWN_REJECTIONS);
    char digits[DISPLAY_COUNT_BYTES];

    for (size_t i = 0; i < shown; i++) {
        buffer_printf(out, "  line %" PRIu64 ": ", receipt->rejections[i].line);
        display_append(out, text_of(receipt->rejections[i].message));
        buffer_append_byte(out, '\n');
    }
    if (receipt->rejected > shown && shown > 0) /* a load that went on lists none from before */
        buffer_printf(out, "  and %s more\n", display_count(receipt->rejected - shown, digits));
    if (receipt->rejected > 0)
        buffer_append_string(out, "hint: the rejected rows are in the stream weir_dead_letters\n");
    for (size_t i = 0; i < receipt->ignored_count; i++) {
        buffer_append_string(out, i == 0 ? "ignored fields: " : ", ");
        display_append(out, text_of(receipt->ignored[i]));
    }
    if (receipt->ignored_count > 0)
        buffer_append_string(out, "\nhint: --field COLUMN=FIELD fills a column from a field of another name\n");
}

static void append_lapses(struct buffer *out, const struct weir_receipt *receipt)
{
    char digits[DISPLAY_COUNT_BYTES];

    if (receipt->late > 0)
        buffer_printf(out,
                      "late for a flow: %s\n"
                      "hint: they are stored, and REBUILD FLOW takes them in; weir_dead_letters names the flow\n",
                      display_count(receipt->late, digits));
    if (receipt->expired > 0)
        buffer_printf(out,
                      "expired already: %s\n"
                      "hint: retention deletes them; raise the stream's keep with ALTER STREAM, and load them again\n",
                      display_count(receipt->expired, digits));
}

void load_summary_print(const char *into, const struct weir_receipt *receipt, bool counted)
{
    struct buffer out = {0};

    if (counted)
        progress_append_summary(&out, into, receipt->accepted, receipt->rejected);
    terminal_notify(STDOUT_FILENO, &out);
    append_faults(&out, receipt);
    append_lapses(&out, receipt);
    terminal_notify(STDERR_FILENO, &out);
}
