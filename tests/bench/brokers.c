#include "tests/bench/brokers.h"

#include <errno.h>
#include <ftw.h>
#include <limits.h>
#include <netinet/in.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define MAX_OPEN_FOLDERS 16

/* For each server, one for clients and one for the other servers. They are all held at once, so that they differ. */
static bool find_ports(uint16_t *ports, size_t count, struct error *error)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    socklen_t size = sizeof address;
    int held[2 * MAX_BROKERS];
    size_t opened = 0;
    bool found = true;

    for (; found && opened < count; opened++) {
        address.sin_port = 0;
        held[opened] = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
        found = (held[opened] >= 0 && bind(held[opened], (struct sockaddr *)&address, size) == 0 &&
                 getsockname(held[opened], (struct sockaddr *)&address, &size) == 0) ||
                error_set(error, ERROR_UNAVAILABLE, "cannot find a free port: %s", strerror(errno));
        ports[opened] = ntohs(address.sin_port);
    }
    while (opened-- > 0) {
        if (held[opened] >= 0)
            close(held[opened]);
    }
    return found;
}

static void become_broker(const struct brokers *brokers, size_t index, const uint16_t *ports)
{
    char name[16], port[8], store[PATH_MAX], routes[MAX_BROKERS][32], others[64];

    snprintf(name, sizeof name, "nats%zu", index);
    snprintf(port, sizeof port, "%u", ports[index]);
    snprintf(store, sizeof store, "%s/%s", brokers->folder, name);
    for (size_t i = 0; i < MAX_BROKERS; i++)
        snprintf(routes[i], sizeof routes[i], "nats://127.0.0.1:%u", ports[MAX_BROKERS + (index + i) % MAX_BROKERS]);
    snprintf(others, sizeof others, "%s,%s", routes[1], routes[2]);
    char *clustered = brokers->count > 1 ? "--cluster" : NULL;
    char *arguments[] = {"nats-server", "--name",      name,          "--addr", "127.0.0.1",      "--port",
                         port,          "--jetstream", "--store_dir", store,    "--log",          "/dev/null",
                         clustered,     routes[0],     "--routes",    others,   "--cluster_name", "bench",
                         NULL};
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    execvp(arguments[0], arguments);
    execv("/usr/sbin/nats-server", arguments);
    fprintf(stderr, "cannot run nats-server: %s\n", strerror(errno));
    _exit(1);
}

bool brokers_start(struct brokers *brokers, size_t count, const char *folder, struct error *error)
{
    uint16_t ports[2 * MAX_BROKERS] = {0};

    *brokers = (struct brokers){.folder = folder, .count = count, .address = "nats://"};
    if (!find_ports(ports, COUNT_OF(ports), error))
        return false;
    for (size_t i = 0; i < count; i++) {
        size_t used = strlen(brokers->address);

        snprintf(brokers->address + used, sizeof brokers->address - used, "127.0.0.1:%u%s", ports[i],
                 i + 1 < count ? "," : "/bench");
        if ((brokers->processes[i] = fork()) == 0)
            become_broker(brokers, i, ports);
        if (brokers->processes[i] < 0)
            return error_set(error, ERROR_UNAVAILABLE, "cannot fork: %s", strerror(errno));
    }
    return true;
}

static int remove_entry(const char *path, const struct stat *about, int kind, struct FTW *place)
{
    (void)about, (void)kind, (void)place;
    return remove(path);
}

void brokers_stop(struct brokers *brokers)
{
    char store[PATH_MAX];

    for (size_t i = 0; i < brokers->count && brokers->processes[i] > 0; i++) {
        kill(brokers->processes[i], SIGKILL);
        waitpid(brokers->processes[i], NULL, 0);
        snprintf(store, sizeof store, "%s/nats%zu", brokers->folder, i);
        nftw(store, remove_entry, MAX_OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS);
    }
    brokers->count = 0;
}
