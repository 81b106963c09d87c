/* The rows of video_generator. An event is a login, logout, play or mention, and its other fields are NULL. */
#pragma once

#include "sim/generator.h"

enum video_field {
    VIDEO_TS,
    VIDEO_VIEWER,
    VIDEO_EVENT,
    VIDEO_COUNTRY, /* of a login or logout, as is the device */
    VIDEO_DEVICE,
    VIDEO_TITLE,   /* of a play or mention */
    VIDEO_BYTES,   /* of a play */
    VIDEO_COMMENT, /* of a mention */
    VIDEO_FIELD_COUNT,
};
