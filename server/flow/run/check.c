#include "server/flow/run/check.h"

#include "base/json.h"
#include "server/flow/run/form.h"
#include "server/flow/run/statements.h"
#include "store/sql/definition_form.h"

struct check {
    struct flow_edit edit;
    struct form_place place;
    struct flow_steps steps;
    struct pipeline *pipeline; /* NULL unless the text could be cut into steps */
    uint32_t built;
};

static bool read_statement(struct check *check, struct text name, struct text given, struct error *error)
{
    struct arena *arena = &check->edit.arena;
    struct buffer sql = {0};
    struct span all;

    check->place.is_json = text_starts_with(text_trim(given), "{");
    bool ok = check->place.is_json ? flow_form_read(name, given, &sql, error)
                                   : form_read_text("flow", " AS ", name, given, &sql, &check->place, error);
    struct text text = {ok && !sql.failed ? arena_copy(arena, buffer_text(&sql)) : NULL, sql.size};
    buffer_free(&sql);
    if (!ok || text.bytes == NULL)
        return ok && error_no_memory(error);
    if (tokens_scan(text, arena, &all, error) == NULL)
        return false;
    all.end = span_find(all, ";");
    return flow_statement_read(&check->edit.statement, text.bytes, all, arena, error) &&
           flow_steps_split(&check->steps, text.bytes, check->edit.statement.body, error);
}

static bool build(struct check *check, struct error *error)
{
    check->pipeline = pipeline_try(&check->steps, check->edit.catalog, &check->built, error);
    if (check->built < check->steps.count)
        return false;
    if (flow_check_cycles(&check->edit, &check->steps, check->pipeline, error))
        return true;
    check->built--;
    return false;
}

static void append_definition(const struct check *check, struct buffer *json)
{
    struct buffer sql = {0};

    flow_statement_append(&check->edit.statement, &sql);
    buffer_append_string(json, ",\"sql\":");
    json_append_string(json, buffer_text(&sql));
    json->failed = json->failed || sql.failed;
    buffer_free(&sql);
    buffer_printf(json, ",\"options\":%s,\"steps\":[", check->edit.statement.options.json);
    for (uint32_t i = 0; i < check->steps.count; i++) {
        buffer_append_string(json, i > 0 ? ",{" : "{");
        flow_form_append_step(check->steps.steps[i], json);
        buffer_append_string(json, ",\"columns\":");
        if (i < check->built)
            pipeline_append_columns(check->pipeline, i, json);
        else
            buffer_append_string(json, "null");
        buffer_append_byte(json, '}');
    }
    buffer_append_byte(json, ']');
}

static void append_target(const struct flow_target *target, struct buffer *json)
{
    buffer_append_string(json, "{\"name\":");
    json_append_string(json, text_of(target->name));
    buffer_printf(json, ",\"kind\":\"%s\",\"exists\":%s,\"time\":", target->is_stream ? "stream" : "table",
                  target->table != NULL ? "true" : "false");
    if (target->time_field < target->field_count)
        json_append_string(json, text_of(target->fields[target->time_field].name));
    else
        buffer_append_string(json, "null");
    buffer_append_string(json, ",\"key\":[");
    for (uint32_t i = 0, count = 0; i < target->key_count; i++) {
        if (target->keys[i] >= target->field_count)
            continue;
        buffer_append_string(json, count++ > 0 ? "," : "");
        json_append_string(json, text_of(target->fields[target->keys[i]].name));
    }
    buffer_append_string(json, "],\"columns\":[");
    for (uint32_t i = 0; i < target->field_count; i++) {
        buffer_append_string(json, i > 0 ? ",{\"name\":" : "{\"name\":");
        json_append_string(json, text_of(target->fields[i].name));
        buffer_printf(json, ",\"type\":\"%s\"}", type_name(target->fields[i].type));
    }
    buffer_append_string(json, "]}");
}

/* `mistake` may be NULL. */
static void append_report(const struct check *check, struct text name, const struct error *mistake, struct buffer *json)
{
    buffer_append_string(json, "{\"name\":");
    json_append_string(json, name);
    if (check->pipeline != NULL)
        append_definition(check, json);
    else
        buffer_append_string(json, ",\"sql\":null,\"options\":null,\"steps\":[]");
    buffer_append_string(json, ",\"targets\":[");
    for (uint32_t i = 0; mistake == NULL && i < pipeline_target_count(check->pipeline); i++) {
        buffer_append_string(json, i > 0 ? "," : "");
        append_target(pipeline_target(check->pipeline, i), json);
    }
    if (mistake != NULL && check->pipeline != NULL)
        buffer_printf(json, "],\"failed_step\":%u,\"error\":", check->built + 1);
    else
        buffer_append_string(json, "],\"failed_step\":null,\"error\":");
    if (mistake != NULL)
        json_append_error(json, mistake);
    else
        buffer_append_string(json, "null");
    buffer_append_string(json, "}\n");
}

bool flow_check(struct catalog *catalog, struct text name, struct text given, struct buffer *json, struct error *error)
{
    struct check check = {.edit.catalog = catalog};
    struct error mistake = {0};
    bool valid = read_statement(&check, name, given, &mistake) && build(&check, &mistake);

    if (check.place.in_sql > 0 || check.place.is_json) /* otherwise it points into what was given already */
        form_locate(&check.place, &mistake);
    append_report(&check, name, valid ? NULL : &mistake, json);
    pipeline_free(check.pipeline);
    arena_free(&check.edit.arena);
    return (!json->failed && (valid || mistake.code != ERROR_UNAVAILABLE)) || error_no_memory(error);
}
