"""Makes a program of a fragment of C in the manual, and builds it against the library beside $WEIR_BINARY."""

import re
import shlex
import textwrap

import harness

FUNCTION = re.compile(r"^static .*?^}\n", re.DOTALL | re.MULTILINE)

# The fragment's own declarations hide these. `redraw` ends the fragment that would watch for ever.
SURROUNDINGS = """#include <event2/event.h>
#include <stdio.h>
#include <stdlib.h>
#include <weir.h>

struct weir_error error;
struct weir_client *client;
struct weir_collection *top;
struct event_base *base;
int64_t now_ns = 1704187800000000000;

int fail(const struct weir_error *failure)
{
    fprintf(stderr, "%%s\\n", failure->message);
    _Exit(1);
}

void redraw(struct weir_collection *collection, const struct weir_push *push, void *context)
{
    if (weir_collection_row_count(collection) > 0)
        _Exit(0);
}

%(functions)s
int fragment(void)
{
%(statements)s
    return 0;
}

int main(void)
{
    struct weir_query query = {.sql = "SELECT * FROM quotes"};

    base = event_base_new();
    if (!(client = weir_client_connect(getenv("WEIR_SERVER"), NULL, &error)) ||
        !(top = weir_collection_open(client, &query, NULL, &error)))
        fail(&error);
    if (fragment() != 0 || error.code != WEIR_OK)
        fail(&error);
    event_base_loop(base, EVLOOP_NONBLOCK);
    fflush(stdout);
    _Exit(0);
}
"""


def build_flags():
    """For a build tree, with its sanitizers; otherwise for an installed Weir."""
    build = harness.BINARY.parent
    if not (build / "CMakeCache.txt").exists():
        return "$(pkg-config --cflags --libs weir)"
    sanitizers = re.findall(r"^WEIR_SANITIZE:\w+=(.+)", (build / "CMakeCache.txt").read_text(), re.MULTILINE)
    return shlex.join([f"-I{build}/client/include", f"-L{build}/client", f"-Wl,-rpath,{build}/client", "-lweir",
                       *(f"-fsanitize={names}" for names in sanitizers)])


COMMAND = f"cc -std=c11 -Wall -Werror -xc example {build_flags()} -levent_core -o fragment\n./fragment"


def program(fragment):
    return SURROUNDINGS % {"functions": "".join(FUNCTION.findall(fragment)),
                           "statements": textwrap.indent(FUNCTION.sub("", fragment), "    ")}
