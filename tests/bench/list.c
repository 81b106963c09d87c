/* The benchmarks of weir_bench, which need no other server. */
#include "tests/bench/bench.h"

const struct benchmark *const benchmarks[MAX_BENCHMARKS] = {
    &ingest_benchmark,  &spread_benchmark,  &disorder_benchmark,   &indexed_benchmark, &idle_benchmark,
    &history_benchmark, &changes_benchmark, &misses_benchmark,     &fanout_benchmark,  &flows_benchmark,
    &packets_benchmark, &load_benchmark,    &connectors_benchmark, &cluster_benchmark};
