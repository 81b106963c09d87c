/* The ingest benchmark's load, for a server that another benchmark has started. */
#pragma once

#include "tests/bench/served.h"
#include "tests/bench/ticks.h"

/* Makes the stream, times the ticks until all are acknowledged and delivered, and checks the counts. */
bool ingest_measure(const struct ticks *ticks, const struct served *served, double *seconds, struct error *error);
/* The same on a new server alone. */
bool ingest_measure_alone(const struct ticks *ticks, const struct bench_options *options, double *seconds,
                          struct error *error);
