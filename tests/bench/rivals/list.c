/* The benchmarks of weir_rivals, which start PostgreSQL or Redis. */
#include "tests/bench/bench.h"

const struct benchmark *const benchmarks[MAX_BENCHMARKS] = {&postgres_benchmark, &redis_benchmark,  &latency_benchmark,
                                                            &tail_benchmark,     &writes_benchmark, &reads_benchmark};
