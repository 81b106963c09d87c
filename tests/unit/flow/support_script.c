/* Scripts, and what they give, as text. */
#include "base/bounds.h"
#include "base/json.h"
#include "base/number.h"
#include "store/coerce.h"
#include "tests/unit/flow/support.h"

#include <stdio.h>

#define DAY_S 86400

static struct instant read_time(struct span *item, struct arena *arena)
{
    bool negative = token_is(item->first, "-");
    const struct token *token = item->first + negative;
    struct instant time = {0};

    REQUIRE(token->kind == TOKEN_STRING
                ? instant_parse(token_unquote(token, arena), &time)
                : instant_from_number((struct text){item->first->text.bytes, token->text.size + negative},
                                      NS_PER_SECOND, &time));
    return time;
}

static struct value read_value(struct span item, enum type type, struct arena *arena, struct buffer *scratch)
{
    struct text number = {item.first->text.bytes, item.end[-1].text.size + token_is(item.first, "-")};
    struct value value = value_integer(0);
    struct error error = {0};

    if (token_is(item.first, "NULL"))
        return value_null();
    if (type == TYPE_TIMESTAMP)
        return value_text(instant_format(read_time(&item, arena), arena_take(arena, INSTANT_TEXT_BYTES)));
    if (item.first->kind == TOKEN_STRING)
        value = value_text(token_unquote(item.first, arena));
    else if (!number_parse_integer(number, &value.integer))
        value.kind = number_parse_real(number, &value.real) ? VALUE_REAL : VALUE_ABSENT;
    REQUIRE(EXPECT(value.kind != VALUE_ABSENT && coerce_value(&value, type, scratch, &error), "%.*s: %s",
                   TEXT_SHOWN(item.first->text), error.message));
    return value;
}

static void add_row(const struct table *stream, struct span values, struct batch *rows, struct arena *arena)
{
    struct buffer scratch = {0};
    struct span item;

    for (uint32_t i = 0; i < stream->column_count; i++)
        batch_put(rows, span_next_item(&values, &item) ? read_value(item, stream->columns[i].type, arena, &scratch)
                                                       : value_null());
    batch_end_row(rows, rows->row_count + 1, 1);
    buffer_free(&scratch);
}

/* Takes a row off the script; and for PLAY_WHOLE, those of the same stream that follow it. */
static void play_rows(struct player *player, struct span *script, enum play_mode mode, struct arena *arena)
{
    const struct table *stream = catalog_find(store_catalog(player->fixture->store), script->first->text);

    REQUIRE(EXPECT(stream != NULL, "the script names no stream at %.*s", TEXT_SHOWN(script->first->text)));
    struct batch *rows = batch_new(stream->column_count);
    do {
        const struct token *end = span_find(*script, ";");
        add_row(stream, (struct span){script->first + 1, end}, rows, arena);
        script->first = end + 1;
    } while (mode == PLAY_WHOLE && !span_empty(*script) && token_spells(script->first, text_of(stream->name)));
    player_push(player, stream->name, rows);
    batch_release(rows);
}

static void play_command(struct player *player, struct span *script, enum play_mode mode, struct arena *arena)
{
    const struct token *verb = script->first;
    struct span rest = {verb + 1, span_find(*script, ";")};
    struct text last = rest.end[-1].text;

    if (token_is(verb, "sql")) {
        EXPECT_TEXT(fixture_sql(player->fixture, "%.*s", (int)(last.bytes + last.size - rest.first->text.bytes),
                                rest.first->text.bytes),
                    "", "a script's SQL");
    } else if (token_is(verb, "clock")) {
        player_set_clock(player, read_time(&rest, arena));
    } else if (verb->text.bytes[0] == '@') {
        const char *stream = arena_copy(arena, (struct text){verb->text.bytes + 1, verb->text.size - 1});
        player_advance(player, strcmp(stream, "_") == 0 ? NULL : stream, read_time(&rest, arena));
    } else {
        play_rows(player, script, mode, arena);
        return;
    }
    script->first = rest.end + 1;
}

void player_play(struct player *player, const char *script, enum play_mode mode)
{
    struct arena arena = {0};
    struct buffer text = {0};
    struct error error = {0};
    struct span rest;

    for (const char *at = script; *at != '\0'; at++) /* a lone @ is no token of SQL */
        buffer_printf(&text, at[0] == '@' && at[1] == ' ' ? "%c_" : "%c", *at);
    REQUIRE(EXPECT(tokens_scan(buffer_text(&text), &arena, &rest, &error) != NULL, "%s", error.message));
    while (!span_empty(rest)) {
        play_command(player, &rest, mode, &arena);
        if (mode != PLAY_WHOLE)
            (mode == PLAY_BY_ROW ? player_take : player_restart)(player);
    }
    player_take(player);
    buffer_free(&text);
    arena_free(&arena);
}

static char *show_row(const struct flow_target *target, const struct batch *rows, uint32_t row)
{
    struct buffer out = {0};

    for (uint32_t i = 0; i < rows->column_count; i++) {
        struct value value = batch_get(rows, row, i);
        struct instant time;
        buffer_append_string(&out, i == 0 ? "" : ",");
        if (target->fields[i].type == TYPE_TIMESTAMP && value.kind == VALUE_TEXT &&
            instant_parse(value_bytes(value), &time) && time.seconds > -DAY_S && time.seconds < DAY_S)
            buffer_printf(&out, "%.14g", (double)time.seconds + time.nanoseconds / 1e9);
        else if (value.kind == VALUE_TEXT)
            buffer_append(&out, value.bytes, value.size);
        else
            json_append_value(&out, value, target->fields[i].type);
    }
    return (char *)buffer_string(&out);
}

static int compare_strings(const void *a, const void *b)
{
    return strverscmp(*(char *const *)a, *(char *const *)b);
}

static void show_target(const struct flow_target *target, const struct batch *rows, struct buffer *out)
{
    char **lines = calloc(rows->row_count, sizeof *lines);

    REQUIRE(lines != NULL);
    for (uint32_t row = 0; row < rows->row_count; row++)
        lines[row] = show_row(target, rows, row);
    if (!target->is_stream)
        qsort(lines, rows->row_count, sizeof *lines, compare_strings);
    buffer_printf(out, "%s%s: ", out->size > 0 ? " | " : "", target->name);
    for (uint32_t row = 0; row < rows->row_count; row++) {
        buffer_printf(out, "%s%s", row == 0 ? "" : "; ", lines[row]);
        free(lines[row]);
    }
    free(lines);
}

const char *player_show(struct player *player)
{
    struct buffer *out = &player->text;
    const struct error *error = &player->error;

    buffer_clear(out);
    if (player->pipeline == NULL) {
        const char *place = error->position > 0 ? player->flow + error->position - 1 : "";
        buffer_printf(out, "error at '%.*s': %s%s%s%s", (int)strcspn(place, " "), place, error->message,
                      error->hint[0] ? " (" : "", error->hint, error->hint[0] ? ")" : "");
        return buffer_string(out);
    }
    for (uint32_t i = 0; i < MAX_PLAYED_TARGETS; i++) {
        if (player->targets[i] != NULL && player->targets[i]->row_count > 0)
            show_target(pipeline_target(player->pipeline, i), player->targets[i], out);
    }
    if (player->letters.size > 0)
        buffer_printf(out, "%sdead: %s", out->size > 0 ? " | " : "", buffer_string(&player->letters));
    return buffer_string(out);
}

void flow_check_cases(const char *schema, const struct flow_case *cases, size_t count)
{
    static const char *const modes[] = {"whole", "by row", "restarting"};
    struct fixture fixture;
    struct player player;
    char name[200];

    fixture_open(&fixture, 64 * MIB);
    fixture_allow_models(&fixture);
    EXPECT_TEXT(fixture_sql(&fixture, "%s", schema), "", schema);
    for (size_t i = 0; i < count; i++) {
        bool ok = true;
        for (enum play_mode mode = PLAY_WHOLE; ok && mode < PLAY_MODE_COUNT; mode++) {
            snprintf(name, sizeof name, "%s, %s", cases[i].name, modes[mode]);
            player_start(&player, &fixture, cases[i].flow);
            player_play(&player, cases[i].script ? cases[i].script : "", mode);
            ok = EXPECT_TEXT(player_show(&player), cases[i].wanted, name);
            player_stop(&player);
        }
    }
    fixture_close(&fixture);
}
