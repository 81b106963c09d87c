#include "tests/unit/faults/support.h"

#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>
#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/common_interface_defs.h>
#endif

#define TRIAL_PATIENCE_S 60

/* Global, since an allocator is given no context. */
static struct {
    atomic_int kind;
    atomic_long length;
    atomic_long at;
    atomic_long count;
} armed;
static _Thread_local bool is_exempt;
static char trial[160];

void fault_arm(struct fault fault)
{
    armed.count = 0;
    armed.at = fault.at;
    armed.length = fault.length;
    armed.kind = (int)fault.kind;
}

void fault_heal(void)
{
    armed.kind = FAULT_NONE;
}

bool fault_strikes(enum fault_kind kind)
{
    if (armed.kind != (int)kind || is_exempt)
        return false;
    long count = ++armed.count;
    return count >= armed.at && count - armed.at < armed.length;
}

long fault_count(void)
{
    return armed.count;
}

void fault_exempt(bool exempt)
{
    is_exempt = exempt;
}

static void tell_trial(void)
{
    if (write(STDERR_FILENO, trial, strlen(trial)) < 0 || write(STDERR_FILENO, " was the last trial\n", 20) < 0)
        _exit(EXIT_FAILURE);
}

static void end_by_signal(int number)
{
    tell_trial();
    signal(number, SIG_DFL);
    raise(number);
}

void trial_begin(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(trial, sizeof trial, format, arguments);
    va_end(arguments);
#ifdef __SANITIZE_ADDRESS__
    __sanitizer_set_death_callback(tell_trial);
#else
    signal(SIGSEGV, end_by_signal);
#endif
    signal(SIGABRT, end_by_signal);
    signal(SIGALRM, end_by_signal);
    alarm(TRIAL_PATIENCE_S);
}

const char *trial_name(void)
{
    return trial;
}
