/* Shows collections to SQL: EXPLAIN WATCH and weir_collections. */
#pragma once

#include "store/inspector.h"

struct notify;

/* For store_inspect. Borrows `notify`. */
struct store_inspector inspect_hooks(struct notify *notify);
