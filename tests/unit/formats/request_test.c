#include "base/bounds.h"
#include "base/json.h"
#include "protocol/formats/json_check.h"
#include "protocol/formats/sql_json.h"
#include "tests/unit/formats/support.h"

static void json_is_checked(void)
{
    static const struct {
        const char *json, *error;
    } cases[] = {
        {" {\"a\": [1, true, null, \"é\\ud83d\\uDE00\"]}\n", NULL},
        {"12", NULL},
        {"-1.5e300 ", NULL},
        {"\"\\\\ud83d\"", NULL},
        {"null", NULL},
        {"", "*ends before*"},
        {"tru", "*ends before*"},
        {"-", "*ends before*"},
        {"1.", "*ends before*"},
        {"[1", "*ends before*"},
        {"1 2", "*more text*"},
        {"01", "*more text*"},
        {"{} t", "*more text*"},
        {"[1,]", "bad JSON near byte 4: *"},
        {"NaN", "bad JSON*"},
        {"/**/1", "bad JSON*"},
        {"\"a\tb\"", "bad JSON*"},
        {"[\f1]", "*form feed*"},
        {"\"\xC0\x80\"", "*UTF-8"},
        {"\"\\ud83d\"", "*surrogate*"},
        {"\"\\ud83d\\u0041\"", "*surrogate*"},
        {"\"\\ude00\"", "*surrogate*"},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct error error = {0};
        bool valid = json_check(text_of(cases[i].json), &error);
        EXPECT(cases[i].error ? !valid && matches(cases[i].error, error.message) : valid, "%s: %s", cases[i].json,
               error.message);
    }
}

static void depth_stops_at_the_limit(void)
{
    for (size_t depth = MAX_JSON_DEPTH; depth <= MAX_JSON_DEPTH + 1; depth++) {
        struct buffer json = {0};
        struct error error = {0};
        append_times(&json, "[", depth);
        append_times(&json, "]", depth);
        bool valid = json_check(buffer_text(&json), &error);
        EXPECT(depth == MAX_JSON_DEPTH ? valid : !valid && error.code == ERROR_LIMIT, "depth %zu", depth);
        buffer_free(&json);
    }
}

static void describe(const struct sql_json *request, struct buffer *out)
{
    buffer_append(out, request->sql.bytes, request->sql.size);
    for (uint32_t i = 0; request->parameters != NULL && i < request->parameters->column_count; i++) {
        buffer_printf(out, " %s=", request->parameter_names ? request->parameter_names[i] : "");
        json_append_value(out, batch_get(request->parameters, 0, i), TYPE_ANY);
    }
    if (request->timeout_ms != 0)
        buffer_printf(out, " %lldms", (long long)request->timeout_ms);
    buffer_append_string(out, request->quote_integers ? " quoted" : "");
}

static void requests_are_read(void)
{
    static const struct {
        const char *json, *outcome;
    } cases[] = {
        {"{\"sql\":\"a\\nb\"}", "a\nb"},
        {"{\"sql\":\"q\",\"params\":[]}", "q"},
        {"{\"sql\":\"q\",\"params\":null}", "q"},
        {"{\"params\":[9007199254740993,1.0,true,false,null,\"\\t\"],\"sql\":\"q\"}",
         "q =9007199254740993 =1.0 =1 =0 =null =\"\\t\""},
        {"{\"sql\":\"q\",\"params\":[{\"base64\":\"aGk=\"},{\"base64\":\"\"},{\"base64\":1},[1, 2]]}",
         "q ={\"base64\":\"aGk=\"} ={\"base64\":\"\"} =\"{\\\"base64\\\":1}\" =\"[1, 2]\""},
        {"{\"sql\":\"q\",\"params\":{\"\\u0061\":1,\":b\":\"x\"}}", "q a=1 :b=\"x\""},
        {"{\"sql\":\"q\",\"timeout\":\"2s\",\"int64\":\"string\"}", "q 2000ms quoted"},
        {"{}", "invalid: *with \"sql\""},
        {"[\"sql\"]", "invalid: *with \"sql\""},
        {"{\"sql\":1}", "invalid: \"sql\" must be a string"},
        {"{\"sql\":\"q\",\"sql\":\"r\"}", "invalid: *twice"},
        {"{\"sql\":\"q\",\"param\":[]}", "invalid: *unknown member \"param\""},
        {"{\"sql\":\"q\",\"params\":1}", "invalid: \"params\" must be*"},
        {"{\"sql\":\"q\",\"params\":\"[1]\"}", "invalid: \"params\" must be*"},
        {"{\"sql\":\"q\",\"params\":[1,1e999]}", "invalid: parameter 2: *out of range"},
        {"{\"sql\":\"q\",\"params\":[{\"base64\":\"!\"}]}", "invalid: parameter 1: *not base64"},
        {"{\"sql\":\"q\",\"params\":{\"a\\u0000\":1}}", "invalid: the name of parameter 1*"},
        {"{\"sql\":\"q\",\"timeout\":5}", "*\"timeout\": *"},
        {"{\"sql\":\"q\",\"timeout\":\"0s\"}", "invalid: \"timeout\"*"},
        {"{\"sql\":\"q\",\"int64\":true}", "invalid: \"int64\" must be*"},
        {"{\"sql\":\"q\"", "invalid: bad JSON*"},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct sql_json request = {0};
        struct buffer got = {0};
        struct error error;
        if (sql_json_read_request(text_of(cases[i].json), &request, &error))
            describe(&request, &got);
        else
            buffer_printf(&got, "%s: %s", error_code_name(error.code), error.message);
        EXPECT(matches(cases[i].outcome, buffer_string(&got)), "%s: %s", cases[i].json, buffer_string(&got));
        buffer_free(&got);
        sql_json_free(&request);
    }
}

static void parameters_stop_at_the_limit(void)
{
    for (size_t count = 32766; count <= 32767; count++) {
        struct sql_json request = {0};
        struct buffer json = {0};
        struct error error = {0};
        buffer_append_byte(&json, '[');
        append_times(&json, "1,", count - 1);
        buffer_append_string(&json, "1]");
        bool ok = sql_json_read_parameters(buffer_text(&json), &request, &error);
        EXPECT(count == 32766 ? ok && request.parameters->column_count == count : !ok && error.code == ERROR_LIMIT,
               "%zu parameters", count);
        buffer_free(&json);
        sql_json_free(&request);
    }
}

UNIT_MAIN(UNIT_TEST(json_is_checked), UNIT_TEST(depth_stops_at_the_limit), UNIT_TEST(requests_are_read),
          UNIT_TEST(parameters_stop_at_the_limit))
