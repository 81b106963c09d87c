/* What users' SQL may do, and for how long. Weir's own statements run outside the guard. */
#pragma once

#include "store/db.h"
#include "store/table.h"

void guard_install(struct db *db);

/* Everything prepared or stepped until guard_leave is a user's. `deadline` may be NULL. */
void guard_enter(struct db *db, struct deadline *deadline);
void guard_leave(struct db *db);

/* Fails once the time is up or the request is cancelled. */
bool deadline_check(struct deadline *deadline, struct error *error);

/* Whether it is one of the tables in which SQLite describes a connection or its file. */
bool guard_is_builtin_table(struct text name);
