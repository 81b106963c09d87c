#include "base/number.h"
#include "tests/bench/bench.h"

#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define DEFAULT_ROUNDS 5
#define MAX_WATCHERS 1000000
#define MAX_ROWS 1000000000

struct arguments {
    struct bench_options options;
    const char *parent; /* of the scratch folder; NULL for the binary's folder */
    bool chosen[MAX_BENCHMARKS];
    bool any_chosen;
};

static int usage(void)
{
    fprintf(stderr,
            "usage: %s WEIR [BENCHMARK...] [--rows N] [--rounds N] [--collections N]\n"
            "                  [--connections N] [--folder DIR] [--set NAME=VALUE]...\n\n"
            "Scratch files go into DIR, by default beside the program WEIR. It should be on a real disk.\n"
            "Benchmarks:",
            program_invocation_short_name);
    for (size_t i = 0; benchmarks[i] != NULL; i++)
        fprintf(stderr, " %s", benchmarks[i]->name);
    fprintf(stderr, "\n");
    return 2;
}

static bool parse_count(const char *text, int64_t most, size_t *count)
{
    int64_t number = 0;
    bool valid = number_parse_integer(text_of(text), &number) && number > 0 && number <= most;

    *count = (size_t)number;
    return valid;
}

static bool add_setting(struct bench_options *options, const char *setting)
{
    static const char *const starts[] = {"writers=", "notify=", "depth=", "multi=", "cores=", "postgres.", "redis."};

    for (size_t i = 0; i < COUNT_OF(starts) && options->setting_count < MAX_SETTINGS; i++) {
        if (strncmp(setting, starts[i], strlen(starts[i])) == 0 && strchr(setting, '=') != NULL) {
            options->settings[options->setting_count++] = setting;
            return true;
        }
    }
    return false;
}

static bool parse_flag(struct arguments *arguments, const char *flag, const char *value)
{
    if (strcmp(flag, "--rows") == 0)
        return parse_count(value, MAX_ROWS, &arguments->options.rows);
    if (strcmp(flag, "--collections") == 0)
        return parse_count(value, MAX_WATCHERS, &arguments->options.collections);
    if (strcmp(flag, "--connections") == 0)
        return parse_count(value, MAX_WATCHERS, &arguments->options.connections);
    if (strcmp(flag, "--rounds") == 0)
        return parse_count(value, MAX_ROUNDS, &arguments->options.rounds);
    if (strcmp(flag, "--set") == 0)
        return add_setting(&arguments->options, value);
    arguments->parent = value;
    return strcmp(flag, "--folder") == 0;
}

static bool choose(struct arguments *arguments, const char *name)
{
    for (size_t i = 0; benchmarks[i] != NULL; i++) {
        if (strcmp(benchmarks[i]->name, name) == 0)
            return arguments->chosen[i] = arguments->any_chosen = true;
    }
    return false;
}

static bool parse(struct arguments *arguments, int argc, char **argv)
{
    if (argc < 2 || argv[1][0] == '-')
        return false;
    arguments->options.binary = argv[1];
    for (int i = 2; i < argc; i++) {
        bool is_flag = argv[i][0] == '-' && i + 1 < argc;
        if (is_flag ? !parse_flag(arguments, argv[i], argv[i + 1]) : !choose(arguments, argv[i]))
            return false;
        i += is_flag;
    }
    return true;
}

/* Not in /tmp by default, which is often in memory, where a sync costs nothing. */
static bool make_folder(const struct arguments *arguments, char folder[PATH_MAX], struct error *error)
{
    const char *binary = arguments->options.binary, *slash = strrchr(binary, '/');
    struct text parent = slash ? (struct text){binary, (size_t)(slash - binary)} : text_of(".");

    parent = arguments->parent ? text_of(arguments->parent) : parent;
    snprintf(folder, PATH_MAX, "%.*s/bench-XXXXXX", (int)parent.size, parent.bytes);
    return mkdtemp(folder) != NULL ||
           error_set(error, ERROR_UNAVAILABLE, "cannot make a folder in %.*s: %s", TEXT_SHOWN(parent), strerror(errno));
}

static bool run_chosen(const struct arguments *arguments, struct error *error)
{
    bool succeeded = true;

    for (size_t i = 0; succeeded && benchmarks[i] != NULL; i++) {
        if (arguments->chosen[i] || !arguments->any_chosen) {
            succeeded =
                benchmarks[i]->run(&arguments->options, error) || error_context(error, "%s", benchmarks[i]->name);
            printf("\n");
        }
        bench_empty_folder(arguments->options.folder);
    }
    rmdir(arguments->options.folder);
    return succeeded;
}

int main(int argc, char **argv)
{
    char folder[PATH_MAX];
    struct arguments arguments = {.options = {.folder = folder, .file = "weir.db", .rounds = DEFAULT_ROUNDS}};
    struct error error = {0};
    sigset_t held;

    if (!parse(&arguments, argc, argv))
        return usage();
    setvbuf(stdout, NULL, _IOLBF, 0);
    sigemptyset(&held);
    sigaddset(&held, SIGINT);
    sigaddset(&held, SIGTERM);
    sigaddset(&held, SIGPIPE); /* a server that dies must give an error */
    sigprocmask(SIG_BLOCK, &held, NULL);
    if (make_folder(&arguments, folder, &error) && run_chosen(&arguments, &error))
        return 0;
    fprintf(stderr, "error: %s\n", error.message);
    if (error.hint[0] != '\0')
        fprintf(stderr, "hint: %s\n", error.hint);
    return 1;
}
