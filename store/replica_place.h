/* The place in a cluster's log, as weir_meta holds it. */
#pragma once

#include "store/db.h"
#include "store/replica.h"

/* As replica_standing. */
bool place_read(struct db *db, enum file_standing *standing, struct log_place *place, struct error *error);
/* Whether the file is a member. It reads nothing but weir_meta. */
bool place_holds(struct db *db, bool *holds, struct error *error);
bool place_write(struct db *db, const struct log_place *place, struct error *error);
/* For a change that takes no seq and is in no log: the file is no longer a member of its cluster. */
bool place_forget(struct db *db, struct error *error);
