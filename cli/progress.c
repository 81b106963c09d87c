#include "cli/progress.h"

#include "base/clock.h"
#include "cli/terminal.h"

#include <unistd.h>

#define MAX_BAR_WIDTH 30
#define ERASE_LINE "\r\033[K"

static bool runs_in_background(void)
{
    pid_t foreground = tcgetpgrp(STDERR_FILENO);

    return foreground > 0 && foreground != getpgrp();
}

struct progress progress_start(void)
{
    return (struct progress){.enabled = terminal_is_capable(STDERR_FILENO)};
}

static void append_counts(struct buffer *out, uint64_t accepted, uint64_t rejected)
{
    char digits[DISPLAY_COUNT_BYTES];

    display_append_rows(out, accepted);
    buffer_append_string(out, " accepted");
    if (rejected > 0)
        buffer_printf(out, ", %s rejected", display_count(rejected, digits));
}

static void append_bar(struct buffer *out, double share, size_t width, struct style style)
{
    size_t filled = (size_t)(share * (double)width);

    display_repeat(out, style.unicode ? "█" : "#", filled);
    display_repeat(out, style.unicode ? "░" : "-", width - filled);
    buffer_printf(out, " %3d%%  ", (int)(share * 100));
}

void progress_append(struct buffer *out, const struct progress_figures *figures, size_t width, struct style style)
{
    struct buffer line = {0};

    if (figures->total_bytes > 0)
        append_bar(&line, MIN((double)figures->bytes / (double)figures->total_bytes, 1), MIN(width / 4, MAX_BAR_WIDTH),
                   style);
    if (figures->bytes > 0) {
        display_append_size(&line, figures->bytes);
        buffer_append_string(&line, figures->is_download ? " received" : " sent, ");
    }
    if (!figures->is_download)
        append_counts(&line, figures->accepted, figures->rejected);
    else if (figures->bytes == 0)
        buffer_append_string(&line, "the server is making the copy");
    if (figures->all_sent)
        buffer_append_string(&line, ", storing");
    if (figures->retrying)
        buffer_append_string(&line, ", waiting for the server");
    display_append_clipped(out, buffer_text(&line), width, style);
    buffer_free(&line);
}

void progress_show(struct progress *progress, const struct progress_figures *figures)
{
    struct buffer out = {0};

    if (!progress->enabled || clock_steady_ns() < progress->next_draw_ns)
        return;
    progress->next_draw_ns = clock_steady_ns() + PROGRESS_PERIOD_MS * NS_PER_MS;
    /* The line would overwrite what the user is typing. */
    progress->shown = !runs_in_background();
    if (!progress->shown)
        return;
    buffer_append_string(&out, ERASE_LINE);
    progress_append(&out, figures, terminal_size(STDERR_FILENO).columns - 1, terminal_style(STDERR_FILENO));
    terminal_notify(STDERR_FILENO, &out);
}

void progress_erase(struct progress *progress)
{
    struct buffer out = {0};

    if (progress->shown)
        buffer_append_string(&out, ERASE_LINE);
    terminal_notify(STDERR_FILENO, &out);
    progress->shown = false;
}

void progress_append_summary(struct buffer *out, const char *target, uint64_t accepted, uint64_t rejected)
{
    display_append(out, text_of(target));
    buffer_append_string(out, ": ");
    append_counts(out, accepted, rejected);
    buffer_append_byte(out, '\n');
}
