/* What `weir load` says at its end. */
#pragma once

#include "client/weir.h"

/* The counts go to standard output, if they are `counted`. What is amiss goes to standard error, with its remedy. */
void load_summary_print(const char *into, const struct weir_receipt *receipt, bool counted);
