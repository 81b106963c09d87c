#include "cli/command.h"

#include <locale.h>
#include <signal.h>

int main(int argc, char **argv)
{
    /* Weir's text is UTF-8 whatever the user's locale, and wcwidth and libedit must read it so. */
    if (setlocale(LC_CTYPE, "C.UTF-8") == NULL)
        setlocale(LC_CTYPE, "");
    /* A closed pipe then fails the write, and the command can clean up. */
    signal(SIGPIPE, SIG_IGN);
    return (int)command_main((const char **)argv + 1, argc > 0 ? (size_t)argc - 1 : 0);
}
