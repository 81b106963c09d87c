#include "tests/bench/contest.h"

#include <stdio.h>

struct summary contest_summarize(const struct contest *contest, size_t contender, size_t figure)
{
    double samples[MAX_ROUNDS] = {0};

    for (size_t i = 0; i < contest->rounds; i++)
        samples[i] = contest->scores[contender][i].figures[figure];
    return bench_summarize(samples, contest->rounds);
}

static void print_figure(const struct contest *contest, size_t count, size_t figure)
{
    printf("\n  %-32s %10s %10s %10s\n", contest->figures[figure], "median", "lowest", "highest");
    for (size_t i = 0; i < count; i++) {
        struct summary summary = contest_summarize(contest, i, figure);

        printf("    %-30s %10.1f %10.1f %10.1f\n", contest->contenders[i].name, summary.median, summary.lowest,
               summary.highest);
    }
}

static void print_costs(const struct contest *contest, size_t count)
{
    printf("\n  %-32s %10s %10s\n", "processor time for a row, ns", "server", "client");
    for (size_t i = 0; i < count; i++) {
        double server[MAX_ROUNDS] = {0}, client[MAX_ROUNDS] = {0};

        for (size_t round = 0; round < contest->rounds; round++) {
            const struct score *score = &contest->scores[i][round];

            server[round] = score->server_seconds * 1e9 / (double)score->rows;
            client[round] = score->client_seconds * 1e9 / (double)score->rows;
        }
        printf("    %-30s %10.0f %10.0f\n", contest->contenders[i].name,
               bench_summarize(server, contest->rounds).median, bench_summarize(client, contest->rounds).median);
    }
    printf("\n");
}

bool contest_run(struct contest *contest, const struct bench_options *options, struct error *error)
{
    size_t count = 1;

    while (count < MAX_CONTENDERS && contest->contenders[count].name != NULL)
        count++;
    contest->rounds = options->rounds;
    for (size_t turn = 0; turn < options->rounds * count; turn++) {
        size_t round = turn / count, next = (round + turn) % count;
        const struct contender *contender = &contest->contenders[next];

        if (!bench_check_signals(error) ||
            !contender->run(contender->work, options, &contest->scores[next][round], error))
            return error_context(error, "%s", contender->name);
        bench_empty_folder(options->folder);
    }
    for (size_t i = 0; i < MAX_FIGURES && contest->figures[i] != NULL; i++)
        print_figure(contest, count, i);
    print_costs(contest, count);
    return true;
}

void contest_judge(const struct contest *contest, struct target target)
{
    double ratios[MAX_ROUNDS] = {0};
    double ratio = contest_summarize(contest, target.contender, target.figure).median /
                   contest_summarize(contest, target.yardstick, target.figure).median;
    bool is_floor = target.least > 0;

    for (size_t i = 0; i < contest->rounds; i++)
        ratios[i] = contest->scores[target.contender][i].figures[target.figure] /
                    contest->scores[target.yardstick][i].figures[target.figure];
    struct summary spread = bench_summarize(ratios, contest->rounds);
    printf("  %s: %.2f times %s (rounds from %.2f to %.2f); the target of at %s %g is %s\n", target.name, ratio,
           contest->contenders[target.yardstick].name, spread.lowest, spread.highest, is_floor ? "least" : "most",
           is_floor ? target.least : target.most,
           bench_verdict(is_floor ? ratio >= target.least : ratio <= target.most));
}
