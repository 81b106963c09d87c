/* What /v1/openapi.json says of each route. A shape stands for a JSON Schema:
 *
 *   string integer number boolean object any    [SHAPE]    {name:SHAPE name:SHAPE}    Name, of a named shape
 *
 * A "?" after one of the first five lets it be null. */
#pragma once

struct route_operation {
    const char *method;
    const char *path; /* with {name} or {id} for what the caller fills in */
    const char *summary;
    const char *parameters; /* of the query, separated by spaces; a "!" ends one that is required. Or NULL */
    /* Each is a shape, a media type, both with "|" between them, or NULL for no body. */
    const char *body, *reply;
    int status; /* 0 for 200 */
};

struct named_shape {
    const char *name, *shape;
};

/* Each list ends with a zeroed element. */
extern const struct route_operation route_operations[];
extern const struct named_shape named_shapes[];
