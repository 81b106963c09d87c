#include "cli/editor.h"

#include "base/bounds.h"
#include "cli/signals.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>

#include <histedit.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define MAX_HISTORY_ENTRIES 1000
#define MAX_ENTRY_BYTES (16 * KIB)

struct editor {
    EditLine *line;
    History *history;
    FILE *echo;
    struct buffer history_path; /* empty when the user has no home */
    const char *prompt;
    int stop_fd, window_fd;
    int stop_signal; /* what ended the last read, or 0 */
};

static struct editor *editor_of(EditLine *line)
{
    void *editor = NULL;

    el_get(line, EL_CLIENTDATA, &editor);
    return editor;
}

static const char *current_prompt(EditLine *line)
{
    return editor_of(line)->prompt;
}

static void take_window_signal(struct editor *editor)
{
    if (signals_next(editor->window_fd) != SIGTSTP) {
        el_resize(editor->line);
        return;
    }
    el_set(editor->line, EL_PREP_TERM, 0);
    raise(SIGSTOP);
    el_set(editor->line, EL_PREP_TERM, 1);
    el_set(editor->line, EL_REFRESH);
}

/* As read(2), but a stop signal makes it fail. */
static int read_byte(struct editor *editor, char *byte)
{
    for (;;) {
        struct pollfd ready[] = {{.fd = editor->stop_fd, .events = POLLIN},
                                 {.fd = editor->window_fd, .events = POLLIN},
                                 {.fd = STDIN_FILENO, .events = POLLIN}};
        if (poll(ready, COUNT_OF(ready), -1) < 0 && errno != EINTR)
            return -1;
        if (ready[0].revents != 0) {
            editor->stop_signal = signals_next(editor->stop_fd);
            return -1;
        }
        if (ready[1].revents != 0)
            take_window_signal(editor);
        else if (ready[2].revents != 0)
            return (int)read(STDIN_FILENO, byte, 1);
    }
}

/* Replaces libedit's own reader, which needs signal handlers. Bytes that are not UTF-8 are dropped. */
static int read_character(EditLine *line, wchar_t *character)
{
    mbstate_t state = {0};

    for (;;) {
        char byte = 0;
        int outcome = read_byte(editor_of(line), &byte);
        if (outcome <= 0)
            return outcome;
        size_t size = mbrtowc(character, &byte, 1, &state);
        if (size <= 1)
            return 1;
        if (size == (size_t)-1)
            state = (mbstate_t){0};
    }
}

/* $XDG_STATE_HOME/weir/history, whose folders it makes. */
static void find_history(struct buffer *path)
{
    const char *state = getenv("XDG_STATE_HOME");
    const char *home = getenv("HOME");

    if (state != NULL && state[0] == '/')
        buffer_printf(path, "%s/weir/history", state);
    else if (home != NULL && home[0] != '\0')
        buffer_printf(path, "%s/.local/state/weir/history", home);
    if (buffer_string(path) == NULL)
        path->size = 0;
    for (size_t i = 1; i < path->size; i++) {
        if (path->bytes[i] != '/')
            continue;
        path->bytes[i] = '\0';
        mkdir(path->bytes, S_IRWXU);
        path->bytes[i] = '/';
    }
}

static void load_history(struct editor *editor)
{
    HistEvent event;

    if (editor->history_path.size == 0 || access(editor->history_path.bytes, R_OK | W_OK) != 0)
        return;
    history(editor->history, &event, H_CLEAR);
    history(editor->history, &event, H_LOAD, editor->history_path.bytes);
}

/* A shell works without its history, so a failure here is not reported. */
static void save_history(struct editor *editor)
{
    const mode_t private = S_IRUSR | S_IWUSR;
    HistEvent event;
    struct stat status;

    if (editor->history_path.size == 0)
        return;
    int fd = open(editor->history_path.bytes, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, private);
    if (fd < 0)
        return;
    bool fit = fstat(fd, &status) == 0 && S_ISREG(status.st_mode) && fchmod(fd, private) == 0;
    FILE *file = fit ? fdopen(fd, "w") : NULL;
    if (file == NULL) {
        close(fd);
        return;
    }
    history(editor->history, &event, H_SAVE_FP, file);
    fclose(file);
}

static void configure(struct editor *editor)
{
    /* What users of readline expect. A tab is kept because pasted SQL has them. */
    static const char *const bindings[][2] = {
        {"^I", "ed-insert"},           {"^R", "em-inc-search-prev"},
        {"^W", "ed-delete-prev-word"}, {"\\e[3~", "ed-delete-next-char"},
        {"\\e[1~", "ed-move-to-beg"},  {"\\e[4~", "ed-move-to-end"},
        {"\\e[1;5C", "em-next-word"},  {"\\e[1;5D", "ed-prev-word"},
    };
    HistEvent event;

    history(editor->history, &event, H_SETSIZE, MAX_HISTORY_ENTRIES);
    history(editor->history, &event, H_SETUNIQUE, 1);
    el_set(editor->line, EL_CLIENTDATA, editor);
    el_set(editor->line, EL_EDITOR, "emacs");
    el_set(editor->line, EL_PROMPT, current_prompt);
    el_set(editor->line, EL_HIST, history, editor->history);
    el_set(editor->line, EL_GETCFN, read_character);
    for (size_t i = 0; i < COUNT_OF(bindings); i++)
        el_set(editor->line, EL_BIND, bindings[i][0], bindings[i][1], NULL);
    el_source(editor->line, NULL);
}

struct editor *editor_open(int stop_fd, struct error *error)
{
    struct editor *editor = calloc(1, sizeof *editor);

    if (editor == NULL) {
        (void)error_no_memory(error);
        return NULL;
    }
    editor->stop_fd = stop_fd;
    editor->window_fd = signals_open(SIGNALS_WINDOW, error);
    editor->echo = isatty(STDOUT_FILENO) ? stdout : stderr;
    editor->line = el_init("weir", stdin, editor->echo, stderr);
    editor->history = history_init();
    if (editor->window_fd < 0 || editor->line == NULL || editor->history == NULL) {
        error_fill(error, ERROR_UNAVAILABLE, "cannot start the line editor");
        editor_close(editor);
        return NULL;
    }
    configure(editor);
    find_history(&editor->history_path);
    load_history(editor);
    return editor;
}

enum editor_outcome editor_read(struct editor *editor, const char *prompt, struct text *line)
{
    int count = 0;

    editor->prompt = prompt;
    editor->stop_signal = 0;
    /* Between reads the terminal is in its usual mode, and Ctrl-Z needs no help. */
    signals_block(SIGNALS_WINDOW);
    const char *typed = el_gets(editor->line, &count);
    signals_unblock(SIGNALS_WINDOW);
    bool whole = typed != NULL && count > 0 && editor->stop_signal == 0;
    if (!whole)
        fputs(editor->stop_signal == SIGINT ? "^C\n" : "\n", editor->echo);
    fflush(editor->echo);
    if (!whole)
        return editor->stop_signal == SIGINT ? EDITOR_CLEARED : EDITOR_ENDED;
    *line = text_of(typed);
    return EDITOR_LINE;
}

void editor_remember(struct editor *editor, struct text entry)
{
    HistEvent event;

    entry = text_trim(entry);
    char *copy = entry.size > 0 && entry.size <= MAX_ENTRY_BYTES ? strndup(entry.bytes, entry.size) : NULL;
    if (copy == NULL)
        return;
    /* Another shell may have added to the file meanwhile. */
    load_history(editor);
    history(editor->history, &event, H_ENTER, copy);
    save_history(editor);
    free(copy);
}

void editor_close(struct editor *editor)
{
    if (editor->line != NULL)
        el_end(editor->line);
    if (editor->history != NULL)
        history_end(editor->history);
    if (editor->window_fd >= 0)
        close(editor->window_fd);
    buffer_free(&editor->history_path);
    free(editor);
}
