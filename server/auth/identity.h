/* Who is at the other end of a connection. It starts zeroed, which has no rights. Only auth.h changes it. */
#pragma once

#include "store/accounts.h"

struct identity {
    enum role role;
    enum role floor;                      /* the connection ends if the role falls below this */
    bool awaits_change;                   /* of users, so that it is answered before that can end it */
    char credential[CREDENTIAL_ID_BYTES]; /* empty on an open server */
    char user[MAX_USER_NAME_BYTES + 1];   /* likewise */
};
