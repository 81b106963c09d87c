#include "server/connect/transports/command.h"

#include "protocol/formats/json_reader.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

#define MAX_ARGUMENTS 256
#define REPORT_FD PROGRAM_PIPE_COUNT /* by which a child says why it could not run the program */
#define CANNOT_RUN 127

static bool refuse_arguments(struct error *error)
{
    error_fill(error, ERROR_INVALID, "args must be words, or a JSON array of strings: %d at most", MAX_ARGUMENTS);
    return error_hint(error, "write args = '--scale 2', or args = '[\"--name\", \"two words\"]'");
}

static bool read_array(struct command *command, struct text json, struct error *error)
{
    struct json_reader reader = {.listed_depth = 1, .max_items = MAX_ARGUMENTS + 1};
    enum json_status status = json_read(&reader, json, error);
    bool ok = status == JSON_OK && !reader.overflowed;

    for (size_t i = 1; ok && i < reader.item_count; i++) {
        struct text word = reader.items[i].text;
        ok = reader.items[i].kind == JSON_STRING && memchr(word.bytes, '\0', word.size) == NULL;
        command->arguments[i] = arena_copy(&command->arena, word);
    }
    json_reader_free(&reader);
    return ok || (status != JSON_NO_MEMORY && refuse_arguments(error));
}

static bool read_words(struct command *command, struct text rest, struct error *error)
{
    for (size_t count = 0; rest.size > 0;) {
        struct text word = {rest.bytes, 0};
        while (word.size < rest.size && !text_is_space(rest.bytes[word.size]))
            word.size++;
        if (count == MAX_ARGUMENTS)
            return refuse_arguments(error);
        command->arguments[++count] = arena_copy(&command->arena, word);
        rest = text_trim((struct text){rest.bytes + word.size, rest.size - word.size});
    }
    return true;
}

bool command_read(struct command *command, const struct destination *destination, struct error *error)
{
    const char *option = connector_option(destination->spec, "args");
    struct text arguments = text_trim(text_of(option ? option : ""));

    if ((command->folder = destination->site->hub->options->models) == NULL) {
        error_fill(error, ERROR_DENIED, "this server runs no programs");
        return error_hint(error, "start it with --models DIR, and put the program in that folder");
    }
    if (destination->spec->kind != CONNECTOR_MODEL)
        return error_set(error, ERROR_INVALID, "only a model can have an \"exec\" address");
    if (destination->address->rest[0] == '\0')
        return error_set(error, ERROR_INVALID, "the address names no program, as 'exec:score.py' does");
    if ((command->arguments = ARENA_NEW(&command->arena, char *, MAX_ARGUMENTS + 2)) == NULL)
        return error_no_memory(error);
    command->arguments[0] = arena_copy(&command->arena, text_of(destination->address->rest));
    return (text_starts_with(arguments, "[") ? read_array : read_words)(command, arguments, error) &&
           (!command->arena.failed || error_no_memory(error));
}

static bool cannot_run(const struct command *command, int number, struct error *error)
{
    error_fill(error, ERROR_UNAVAILABLE, "cannot run \"%s\": %s", command->arguments[0], strerrordesc_np(number));
    return error_hint(error, "it must be an executable file in --models, and a script must start with #! and its "
                             "interpreter; arguments go in the option args");
}

bool command_locate(const struct command *command, char *path, struct error *error)
{
    const char *name = command->arguments[0];
    char folder[PATH_MAX], joined[2 * PATH_MAX];

    if (realpath(command->folder, folder) == NULL)
        return error_set(error, ERROR_UNAVAILABLE, "cannot open the folder --models: %s", strerrordesc_np(errno));
    size_t size = strcmp(folder, "/") == 0 ? 0 : strlen(folder);
    snprintf(joined, sizeof joined, "%s%s%s/", name[0] == '/' ? "" : folder, name[0] == '/' ? "" : "/", name);
    bool inside = strstr(joined, "/../") == NULL && strncmp(joined, folder, size) == 0 && joined[size] == '/';
    joined[strlen(joined) - 1] = '\0';
    if (inside && realpath(joined, path) == NULL)
        return cannot_run(command, errno, error);
    if (inside && strncmp(path, folder, size) == 0 && path[size] == '/')
        return true;
    error_fill(error, ERROR_DENIED, "the program \"%s\" is not inside the folder --models", name);
    return error_hint(error, "name it from that folder, as in 'exec:score.py'; no link may lead out of it");
}

/* It shares the server's memory, so it makes system calls and nothing else. */
static _Noreturn void become(const struct command *command, const char *path, const int *ends, pid_t parent)
{
    struct sigaction plain = {.sa_handler = SIG_DFL};
    int moved[REPORT_FD + 1];
    sigset_t none;
    bool ok = setsid() >= 0 && prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && getppid() == parent;

    for (int number = 1; number < NSIG; number++)
        sigaction(number, &plain, NULL);
    /* An end may have the number that another is to get. */
    for (int fd = 0; fd <= REPORT_FD; fd++)
        moved[fd] = ends[fd] > REPORT_FD ? ends[fd] : fcntl(ends[fd], F_DUPFD, REPORT_FD + 1);
    for (int fd = 0; fd <= REPORT_FD; fd++) {
        if (dup3(moved[fd], fd, fd == REPORT_FD ? O_CLOEXEC : 0) != fd)
            _exit(CANNOT_RUN);
    }
    closefrom(REPORT_FD + 1);
    sigemptyset(&none);
    if (ok && chdir(command->folder) == 0 && pthread_sigmask(SIG_SETMASK, &none, NULL) == 0)
        execv(path, command->arguments);
    int number = errno;
    _exit(write(REPORT_FD, &number, sizeof number) < 0 ? CANNOT_RUN - 1 : CANNOT_RUN);
}

/* posix_spawn cannot ask for a signal at the parent's death, and fork would copy the page tables of all its memory. */
static int spawn(const struct command *command, const char *path, const int *ends, pid_t *pid)
{
    pid_t parent = getpid();
    sigset_t all, before;

    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    // NOLINTBEGIN(clang-analyzer-security.insecureAPI.vfork, clang-analyzer-unix.Vfork): see above
    pid_t child = vfork();
    if (child == 0)
        become(command, path, ends, parent);
    // NOLINTEND(clang-analyzer-security.insecureAPI.vfork, clang-analyzer-unix.Vfork)
    int number = child < 0 ? errno : 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    *pid = MAX(child, 0);
    return number;
}

bool command_run(const struct command *command, pid_t *pid, int pipes[PROGRAM_PIPE_COUNT], struct error *error)
{
    int ours[REPORT_FD + 1], theirs[REPORT_FD + 1], made = 0, number = 0;
    char path[PATH_MAX];

    if (!command_locate(command, path, error))
        return false;
    for (int ends[2]; made <= REPORT_FD && pipe2(ends, O_CLOEXEC) == 0; made++) {
        ours[made] = ends[made == PROGRAM_STDIN];
        theirs[made] = ends[made != PROGRAM_STDIN];
    }
    number = made > REPORT_FD ? spawn(command, path, theirs, pid) : errno;
    for (int i = 0; i < made; i++)
        close(theirs[i]);
    if (made > REPORT_FD && number == 0 && read(ours[REPORT_FD], &number, sizeof number) < 0)
        number = errno;
    for (int i = 0; i < made; i++) {
        if (i < REPORT_FD && number == 0)
            fcntl(pipes[i] = ours[i], F_SETFL, O_NONBLOCK);
        else
            close(ours[i]);
    }
    return number == 0 || cannot_run(command, number, error);
}
