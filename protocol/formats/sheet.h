/* Rows that a format has cut into cells, but that have no types yet. Every format fills one, so that types are
 * inferred and cells are read in the same way for all. */
#pragma once

#include "base/bounds.h"
#include "base/error.h"
#include "base/hash.h"
#include "base/records.h"
#include "protocol/formats/date.h"
#include "protocol/formats/wall_clock.h"

/* These bound the memory of one call to a decoder. */
#define MAX_SHEET_CELLS 32000000 /* rows times keys */
#define MAX_SHEET_ROWS 10000000
#define MAX_SHEET_REJECTIONS 1000000
#define MAX_NAME_BYTES 1000

enum cell_kind {
    CELL_ABSENT,
    CELL_NULL,
    CELL_PLAIN, /* text that may stand for a value of any type, as in CSV */
    CELL_STRING,
    CELL_NUMBER, /* this and the next three are JSON text */
    CELL_BOOL,
    CELL_ARRAY,
    CELL_OBJECT,
    /* These two spoil their row only if the target wants the field. */
    CELL_REPEATED,
    CELL_MISNAMED,
};

struct cell {
    const char *bytes;
    uint32_t size;
    enum cell_kind kind;
};

/* How numbers and dates are written. Zeroed while that is unknown. */
struct notation {
    char decimal;
    enum date_order order;
};

/* A header or a JSON key. It lasts for the whole file, with what has been learnt about it. */
struct sheet_key {
    struct text name; /* NUL-terminated */
    uint32_t index;
    bool unnamed; /* its header is empty */
    struct notation notation;
    struct wall_clock clock;
};

struct sheet_row {
    int64_t line;
    const char *bytes; /* as it was sent */
    uint32_t size;
    uint32_t first_cell;
    uint32_t width; /* it has cells for this many keys, and lacks the rest */
    bool rejected;
    bool doubtful; /* it may be units or totals, so it decides no type */
};

/* Starts zeroed. Rows borrow from the input. */
struct sheet {
    struct records *records; /* takes the rejections. Its arena's `failed` is set when memory runs out */
    char delimiter;          /* 0 unless the cells are plain and their keys have positions */
    struct text header;      /* of CSV, as it was sent, in `key_arena` */
    bool strings_are_text;   /* the format has types of its own, so a string is not taken for a time */

    struct arena key_arena;
    struct hash_table keys_by_name;
    struct sheet_key **keys;
    uint32_t key_count;
    size_t key_capacity;

    struct arena cell_arena; /* text that differs from the input */
    struct sheet_row *rows;
    size_t row_count, row_capacity;
    struct cell *cells;
    size_t cell_count, cell_capacity;
};

static inline struct text cell_text(struct cell cell)
{
    return (struct text){cell.bytes, cell.size};
}

/* Whether a column can have this name. */
bool sheet_name_is_usable(struct text name);
uint64_t sheet_hash_name(struct text name); /* the same in any letter case */
/* In any letter case. NULL when there is none. */
struct sheet_key *sheet_find_key(const struct sheet *sheet, struct text name);
/* `name` is usable and new. Returns NULL past MAX_COLUMNS, or when memory runs out. */
struct sheet_key *sheet_add_key(struct sheet *sheet, struct text name, struct error *error);

/* Adds a row, and returns its `width` cells, all absent, to be filled before the next is added. Returns NULL past a
 * bound, or when memory runs out. */
struct cell *sheet_add_row(struct sheet *sheet, int64_t line, struct text raw, uint32_t width, struct error *error);
/* Rejects a row that was not added, for the reason in `why`. */
void sheet_reject(struct sheet *sheet, int64_t line, struct text raw, const struct error *why);
void sheet_reject_row(struct sheet *sheet, struct sheet_row *row, const struct error *why);
/* Fails for a row of more than MAX_ROW_BYTES. */
bool sheet_check_row_size(size_t size, struct error *error);
/* Fails when there are too many rejections, or memory has run out. */
bool sheet_check(const struct sheet *sheet, struct error *error);

/* Forgets the rows and keeps the keys. */
void sheet_clear(struct sheet *sheet);
/* Forgets the keys too, and keeps only memory. */
void sheet_reset(struct sheet *sheet);
void sheet_free(struct sheet *sheet);
