#include "protocol/formats/routes.h"
#include "tests/unit/formats/support.h"

#define MAX_MESSAGES 8

/* A case's input is messages with "~" between. */
static void check_messages(const struct decode_case *expected)
{
    static const struct message_header header = {{"Unit", 4}, {"C", 1}};
    struct message messages[MAX_MESSAGES];
    struct arena arena = {0};
    struct input_target target = target_parse(expected->target, &arena);
    struct records records = {0};
    struct outcome outcome = {0};
    struct error error;
    struct decoder *decoder = open_decoder(expected->options, &error);
    size_t count = 0;

    for (char *rest = arena_copy(&arena, text_of(expected->input)); rest != NULL; count++) {
        struct text body = text_of(strsep(&rest, "~"));
        body.bytes = exact_copy(body);
        messages[count] = (struct message){body, text_of("site/north/t1"), text_of("k1"), &header, 1};
    }
    REQUIRE(decoder != NULL && decoder_read_messages(decoder, messages, count, &target, &records, &error));
    while (count > 0)
        free((void *)messages[--count].body.bytes);
    outcome_add(&outcome, &records);
    check_outcome(expected, &outcome);
    records_free(&records);
    decoder_free(decoder);
    arena_free(&arena);
}

static void check_all(const struct decode_case *cases, size_t count)
{
    for (size_t i = 0; i < count; i++)
        check_messages(&cases[i]);
}

static void each_message_is_a_file_of_its_own_format(void)
{
    static const struct decode_case cases[] = {
        {"JSON", "{\"a\":1}~[{\"a\":2},{\"b\":\"x\\ty\"}]~~{\"a\":4}\n{\"a\":5}\n",
         .rows = "a LONG, b TEXT | 1:[1,_] 2:[2,_] 2:[_,\"x\\ty\"] 4:[4,_] 4:[5,_]"},
        {"CSV with headers", "a,b\n1,2\n~b;a\n3;4", .rows = "a LONG, b LONG | 1:[1,2] 2:[4,3]"},
        {"CSV without", "1,x~2,y\n3,z\n", .rows = "a LONG, b TEXT | 1:[1,\"x\"] 2:[2,\"y\"] 2:[3,\"z\"]",
         .target = "a LONG, b TEXT"},
        {"a header in a message of its own", "b,a~x,1~b,a~y,2", .rows = "b TEXT, a LONG | 2:[\"x\",1] 4:[\"y\",2]"},
        {"a position", "1,2~3,4", .rows = "v LONG, column1 ANY | 1:[2,null] 2:[4,null]", .options = "field.v=2",
         .target = "v LONG"},
        {"no clock", "21.5,40~[22,41]~[1700000000,23]", .target = "ts TIMESTAMP, t DOUBLE, h LONG",
         .rows = "t DOUBLE, h LONG, ts TIMESTAMP | 1:[21.5,40,_] 2:[22.0,41,_] 3:[23.0,_,\"2023-11-14 22:13:20\"]"},
        {"XML and line protocol", "<r><n>1</n></r>~m n=2i", .rows = "n LONG, measurement TEXT | 1:[1,_] 2:[2,\"m\"]"},
        {"bare values", "21.5~22\n", .rows = "value DOUBLE | 1:[21.5] 2:[22.0]"},
        {"a bare value and one column", "ON~\"OFF\"", .rows = "state TEXT | 1:[\"ON\"] 2:[\"OFF\"]",
         .target = "ts TIMESTAMP, state TEXT"},
        {"a bare value by name", "7", .rows = "b LONG | 1:[7]", .options = "field.b=$", .target = "a LONG, b LONG"},
    };

    check_all(cases, COUNT_OF(cases));
}

static void fields_come_from_the_envelope(void)
{
    static const struct decode_case cases[] = {
        {"all of them", "5",
         .options = "field.t=topic&field.s=topic[1]&field.l=topic[-1]&field.k=key&field.u=header.unit",
         .rows = "t TEXT, s TEXT, l TEXT, k TEXT, u TEXT, value LONG | "
                 "1:[\"site/north/t1\",\"north\",\"t1\",\"k1\",\"C\",5]"},
        {"beside values in order", "1,2~[3,4]", .options = "field.s=topic[1]", .target = "s TEXT, a LONG, b LONG",
         .rows = "s TEXT, a LONG, b LONG | 1:[\"north\",1,2] 2:[\"north\",3,4]"},
        {"what is not there", "5", .options = "field.s=topic[3]&field.u=header.x", .rows = "value LONG | 1:[5]"},
        {"the envelope wins", "{\"key\":1,\"v\":2}", .options = "field.k=key", .rows = "k TEXT, v LONG | 1:[\"k1\",2]"},
    };

    check_all(cases, COUNT_OF(cases));
}

static void a_bad_message_is_rejected_alone(void)
{
    static const struct decode_case cases[] = {
        {"broken", "{\"a\":1}~[{\"a\":2},{~nonsense~{\"a\":4}", .rows = "a LONG | 1:[1] 4:[4]",
         .rejected = "2: *bad JSON*<[{\"a\":2},{>; 3: *<nonsense>"},
        {"prose among JSON", "{\"a\":\"x\"}~oh, no~offline", .rows = "a TEXT | 1:[\"x\"]",
         .rejected = "2: *not JSON*; 3: *", .target = "a TEXT"},
        {"of another type", "{\"a\":\"x\"}~{\"a\":2}", .rows = "a LONG | 2:[2]", .rejected = "1: column \"a\"*",
         .target = "a LONG"},
        {"about something else", "{\"z\":1}~{\"a\":2}", .rows = "a LONG | 2:[2]", .rejected = "1: *none of*",
         .target = "a LONG"},
        {"ambiguous", "{\"d\":\"01/02/2024\"}~{\"d\":\"2024-03-04\"}",
         .rows = "d TIMESTAMP | 2:[\"2024-03-04 00:00:00\"]", .rejected = "1: *date_format*"},
    };

    check_all(cases, COUNT_OF(cases));
}

static void look_up(void *context, const char *name, struct input_target *target)
{
    *target = target_parse(strcmp(name, "known") == 0 ? "n TEXT, site TEXT" : NULL, context);
}

static void messages_are_routed_to_the_targets_that_they_name(void)
{
    static const struct decode_case runs[] = {
        {"a", .rows = "site TEXT, n LONG | 1:[\"north\",1] 3:[\"north\",3]", .rejected = "3: *no value*"},
        {"known", .rows = "site TEXT, n TEXT | 1:[\"north\",\"2\"]"},
        {"", .rejected = "2: *FIELD=VALUE*"},
        {"a", .rows = "site TEXT, n LONG | 4:[\"north\",1]"},
    };
    struct message messages[] = {
        {.body = text_of("a n=1i\nknown n=2i\n")},
        {.body = text_of("just words")},
        {.body = text_of("a n=\n{\"into\": \"A\",\n \"row\": {\"n\": 3}}")},
        {.body = text_of("{\"into\": \"a\", \"op\": \"delete\", \"row\": {\"n\": 1}}")},
    };
    struct arena arena = {0};
    struct routes routes = {0};
    struct error error;
    struct decoder *decoder = open_decoder("field.site=topic[1]", &error);

    for (size_t i = 0; i < COUNT_OF(messages); i++)
        messages[i].topic = text_of("site.north");
    REQUIRE(routes_read_messages(decoder, messages, COUNT_OF(messages), look_up, &arena, &routes, &error));
    REQUIRE(routes.count == COUNT_OF(runs));
    for (size_t i = 0; i < routes.count; i++) {
        struct outcome outcome = {0};
        CU_ASSERT_STRING_EQUAL(routes.runs[i].into ? routes.runs[i].into : "", runs[i].name);
        CU_ASSERT_EQUAL(routes.runs[i].remove, i == 3);
        outcome_add(&outcome, &routes.runs[i].records);
        check_outcome(&runs[i], &outcome);
    }
    routes_free(&routes);
    decoder_free(decoder);
    arena_free(&arena);
}

UNIT_MAIN(UNIT_TEST(messages_are_routed_to_the_targets_that_they_name),
          UNIT_TEST(each_message_is_a_file_of_its_own_format), UNIT_TEST(fields_come_from_the_envelope),
          UNIT_TEST(a_bad_message_is_rejected_alone))
