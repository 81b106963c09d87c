/* What the files that make a transcript share.
 *
 * A transcript tells the state that a transaction ends in, never its steps. The schema is compared with what it was,
 * and the rows whose keys were touched are read back. So work that was undone needs no care: it only makes for rows
 * that are sent although they have not changed. */
#pragma once

#include "store/journal.h"
#include "store/journal_format.h"
#include "store/journal_shape.h"

struct noted {
    char *name;
    const struct journal_schema *schema;
    struct journal_shape shape;
    struct batch *keys; /* as JOURNAL_DELETE has them; NULL when the table is sent whole */
    bool remade;        /* what is stored under this name may be another table than it was */
};

struct journal_schema {
    const char *name;
    int64_t version;
    struct batch *objects;  /* as they were committed at that version, or NULL */
    struct batch *changed;  /* as the transaction leaves them; NULL if it changes none */
    bool replaces_triggers; /* all of them, if there is `changed` */
};

struct journal {
    struct session *session;
    struct transcript *transcript;
    struct buffer record;
    struct journal_schema schemas[2];

    /* Of the open transaction. */
    struct noted *tables;
    size_t count, capacity;
    int64_t settings[2]; /* JOURNAL_SETTINGS before it, once `has_writes` */
    bool has_writes;     /* disk-first ones, which alone can change more than rows */
    bool finishing;      /* `tables` is in use, so a rollback must leave it for now */
    bool finished;
    struct error fault; /* the hook cannot fail a statement */
};

/* Starts a record, to which the caller may add before ending it. */
struct buffer *journal_begin_record(struct journal *journal, enum journal_kind kind, const char *schema,
                                    const char *name);
bool journal_end_record(struct journal *journal, struct error *error);
/* A whole record that adds `size` bytes, or packed rows. */
bool journal_write(struct journal *journal, enum journal_kind kind, const char *schema, const char *name,
                   const void *bytes, size_t size, struct error *error);
bool journal_write_rows(struct journal *journal, enum journal_kind kind, const char *schema, const char *name,
                        const struct batch *rows, struct error *error);

/* journal_keys.c */
struct noted *journal_find(const struct journal *journal, const struct journal_schema *schema, const char *name);
/* Has the table sent whole. When memory runs out, this sets the fault. */
void journal_note_whole(struct journal *journal, const struct journal_schema *schema, const char *name, bool remade);

/* journal_rows.c */
bool journal_write_tables(struct journal *journal, struct error *error);

/* journal_trial.c. Fails if a table that is sent whole, or one of its indexes, could not be created. */
bool journal_try_definitions(const struct journal *journal, const struct journal_schema *schema, struct error *error);

/* journal_schema.c. In this order: before the transaction's first write, before its rows are written, and after. */
bool journal_schema_recall(struct journal *journal, struct journal_schema *schema, struct error *error);
bool journal_schema_write(struct journal *journal, struct journal_schema *schema, struct error *error);
bool journal_schema_conclude(struct journal *journal, const struct journal_schema *schema, struct error *error);

/* journal_settle.c: after this, COMMIT changes no row of a virtual table's own tables. */
bool journal_settle(struct journal *journal, struct error *error);
