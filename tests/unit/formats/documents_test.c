/* JSONPath, XML and line protocol. In these cases ' stands for " in the input and the rows. */
#include "base/bounds.h"
#include "tests/unit/formats/support.h"

static char *requote(const char *text, struct arena *arena)
{
    char *copy = text ? arena_copy(arena, text_of(text)) : NULL;

    for (char *at = copy; at != NULL && (at = strchr(at, '\'')) != NULL;)
        *at = '"';
    return copy;
}

/* A file that is read also gives as many rows and the same rejections when it is cut after every byte. */
static void check_cut(const struct decode_case *setup)
{
    struct text input = text_of(setup->input);
    size_t cuts[KIB];
    struct outcome whole = {0};
    struct outcome cut = {0};

    REQUIRE(input.size < COUNT_OF(cuts));
    for (size_t i = 0; i < input.size; i++)
        cuts[i] = i + 1;
    decode(setup, input, NULL, 0, &whole);
    decode(setup, input, cuts, input.size, &cut);
    EXPECT(whole.row_count == cut.row_count && cut.error.size == 0 &&
               text_equal(buffer_text(&whole.rejected), buffer_text(&cut.rejected)),
           "%s, cut: %zu rows; %s; %s", setup->name, cut.row_count, buffer_string(&cut.rejected),
           buffer_string(&cut.error));
    outcome_free(&whole);
    outcome_free(&cut);
}

static void check_all(const struct decode_case *cases, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        struct arena arena = {0};
        struct decode_case setup = cases[i];
        setup.input = requote(setup.input, &arena);
        setup.rows = requote(setup.rows, &arena);
        check_cases(&setup, 1);
        if (setup.error == NULL)
            check_cut(&setup);
        arena_free(&arena);
    }
}

#define NUMBERS "{'skip':[[1],{'n':9}],'a b':[{'n':0},{'n':1},{'n':2},{'n':3,'s':'x'}],'z':1}"
#define SELECTS(path, selected)                                                 \
    {                                                                           \
        path, NUMBERS, .rows = "n LONG*| " selected, .options = "records=" path \
    }
#define BAD_PATH(path, fault)                                                      \
    {                                                                              \
        path, NUMBERS, .error = "invalid: *" fault "*", .options = "records=" path \
    }

static void a_json_path_selects_records(void)
{
    static const struct decode_case cases[] = {
        SELECTS("$['a b'][1]", "1:[1]"),
        SELECTS("$[\"a\\u0020b\"][-2]", "1:[2]"),
        SELECTS("$.a b[0, 2]", "1:[0] 1:[2]"),
        SELECTS("$['a b'][1:3]", "1:[1] 1:[2]"),
        SELECTS("$['a b'][:-2]", "1:[0] 1:[1]"),
        SELECTS("$['a b'][::2]", "1:[0] 1:[2]"),
        SELECTS("$['a b'][2::-2]", "1:[0] 1:[2]"),
        SELECTS("$['a b']", "1:[0,_] 1:[1,_] 1:[2,_] 1:[3,'x']"),
        SELECTS("$..[?@.n > 3]", "1:[9]"),
        SELECTS("$.*[?(!(@.n<1.0 || @.s == 'x' || 9 <= @.n || !@.n))]", "1:[1] 1:[2]"),
        SELECTS("$.*[?@.s || @.n < 1]", "1:[0,_] 1:[3,'x']"),
        {"scalars", NUMBERS, .rows = "value LONG | 1:[9] 1:[0] 1:[1] 1:[2] 1:[3]", .options = "records=$..n"},
        {"members", "{'x':{'n':1},\n'y':{'n':2}}", .rows = "n LONG | 1:[1] 2:[2]", .options = "records=$.*"},
        {"a filter that nothing passes", NUMBERS, .options = "records=$['a b'][?@.n > 7]"},
        {"an empty list", "{'rows':[]}", .options = "records=$.rows[*]"},
        {"a document on each line", "{'r':[{'n':1}]}\n{'r':[oops]}\n{'q':1}\n{'r':[{'n':2},null]}\n",
         .options = "records=r", .rows = "n LONG | 1:[1] 4:[2]",
         .rejected = "2: bad JSON*; 3: *selects nothing*; 4: a row must be*"},
        {"lists of lists", "{'s':[{'p':[{'n':1}]}]}", .options = "records=$.s[*].p",
         .rejected = "1: *end records with [*]*"},
        BAD_PATH("$.rows[*]", "selects nothing"),
        BAD_PATH("$.skip[", "expected an index"),
        BAD_PATH("$[?length(@) > 1]", "functions are not supported"),
        BAD_PATH("//row", "not XML"),
        {"a cut document", "{\n'r':[{'n':1}],\n'z':", .options = "records=r",
         .error = "invalid: *ends before its object*"},
    };

    check_all(cases, COUNT_OF(cases));
}

static void a_json_path_selects_fields(void)
{
    static const struct decode_case cases[] = {
        {"nested", "{'p':{'m':1.5,'c':[7,8,9]}}\n{'p':{}}", .options = "field.m=p.m&field.z=$.p.c[-1]",
         .rows = "m DOUBLE, z LONG, p ANY | 1:[1.5,9,null] 2:[_,_,null]", .target = "m DOUBLE, z LONG"},
        {"a key with a dot comes first", "{'a.b':1,'a':{'b':2}}", .options = "field.n=a.b",
         .rows = "n LONG, a JSON | 1:[1,*"},
        {"keys that differ in case", "{'e':'trade','E':5}", .options = "field.kind=e&field.n=$.E",
         .rows = "kind TEXT, n LONG | 1:['trade',5]"},
        {"a list", "{'t':[{'k':1}]}", .options = "field.t=$.t[*].k", .rows = "t JSON | 1:['[1]']"},
        {"a filter", "{'t':[{'k':'a','v':1},{'k':'b','v':2}]}", .options = "field.t=$.t[?@.k=='b'].v",
         .rows = "t LONG | 1:[2]"},
        {"arrays by position", "[[1,'x'],\n[2,'y']]", .options = "field.s=$[1]", .rows = "s TEXT | 1:['x'] 2:['y']"},
        {"an array on each line", "[1,'x']\n[2,\n[3]\n[4,'y',5]", .rows = "n LONG, s TEXT | 1:[1,'x'] 3:[3,_]",
         .rejected = "2: bad JSON*; 4: *more values*", .target = "n LONG, s TEXT"},
        {"arrays without names", "{'d':[[1,2]]}", .options = "records=d",
         .rows = "column1 LONG, column2 LONG | 1:[1,2]"},
        {"scalars", "[1,2]", .options = "field.n=$", .rows = "n LONG | 1:[1] 1:[2]"},
        {"a path to nowhere", "{'a':1}", .options = "field.n=$.b.c", .error = "invalid: *has no field \"$.b.c\"*"},
    };

    check_all(cases, COUNT_OF(cases));
}

static void json_rows_are_found_inside_a_wrapper(void)
{
    static const struct decode_case cases[] = {
        {"the only member", "{'data':[{'n':1},{'n':2}]}", .rows = "n LONG | 1:[1] 1:[2]"},
        {"two wrappers", "{\n'a':{'b c':[\n{'n':1}]}}", .rows = "n LONG | 3:[1]"},
        {"no rows", "{'data':[]}", .rows = ""},
        {"GeoJSON",
         "{'type':'FeatureCollection','features':[{'type':'Feature','id':'q','properties':{'mag':2.5},'geometry':null}]"
         "}",
         .rows = "mag DOUBLE, id TEXT, geometry ANY | 1:[2.5,'q',null]"},
        {"other members", "{'count':2,'page':{'hits':[{'n':1},{'n':2}]}}",
         .error = "invalid: *records to $.page.hits[*]*"},
        {"one row after all", "{'id':2,'items':[{'n':1},{'n':2}]}", .options = "records=$",
         .rows = "id LONG, items JSON | 1:*"},
        {"a column for the array", "{'items':[{'n':1}]}", .rows = "items JSON | 1:*", .target = "items JSON"},
        {"lines with arrays", "{'id':1,'t':[{},{}]}\n{'id':2,'t':[]}", .rows = "id LONG, t JSON | 1:* 2:*"},
    };

    check_all(cases, COUNT_OF(cases));
}

static void json_as_people_save_it_is_read(void)
{
    static const struct decode_case cases[] = {
        {"lines that end with CR", "{'n':1}\r{'n':x}\r{'n':3}\r", .rows = "n LONG | 1:[1] 3:[3]", .rejected = "2: *"},
        {"comments", "// export\n{'n':1}\n# more\n{'n':2}\n", .rows = "n LONG | 2:[1] 4:[2]"},
        {"a Markdown fence", "```json\n[\n{'n':1}\n]\n```\n", .rows = "n LONG | 3:[1]"},
        {"NaN", "{'data':[{'n':NaN},{'n':2},{'n':-Infinity}]}", .rows = "n LONG | 1:[2]",
         .rejected = "1: *NaN and Infinity*; 1: *"},
        {"a last comma", "{\n'data':[\n{'n':1,},\n{'n':2}]}", .rows = "n LONG | 4:[2]", .rejected = "3: bad JSON*"},
        {"brackets that do not pair", "[{'n':x,{'n':2}]", .error = "invalid: *bad JSON*"},
        {"another encoding", "{'s':'Z\xFCrich'}", .rejected = "1: *option encoding*"},
    };

    check_all(cases, COUNT_OF(cases));
}

static void xml_records_and_fields_are_found(void)
{
    static const struct decode_case cases[] = {
        {"attributes and elements",
         "\n<?xml version='1.0'?>\n<log><note>x</note>\n<r\n id='1'><t unit='C'> 2.5 </t><at><x>3</x></at></r>\n"
         "<r id='2'><!-- c --><t><![CDATA[4]]></t></r></log>",
         .rows = "id LONG, t_unit TEXT, t DOUBLE, at_x LONG | 4:[1,'C',2.5,3] 6:[2,_,4.0,_]"},
        {"one record", "<reading id='1'><t unit='C'>5</t></reading>",
         .rows = "id LONG, t_unit TEXT, t LONG | 1:[1,'C',5]"},
        {"a list of one", "<rows><row><n>1</n></row></rows>", .rows = "n LONG | 1:[1]"},
        {"a list of none", "<rows/>", .rows = ""},
        {"a list of values", "<all><n>1</n><n>2</n></all>", .rows = "n LONG | 1:[1] 1:[2]"},
        {"a field that repeats", "<r><n>1</n><tag>a</tag><tag>b</tag></r>",
         .rows = "n LONG, tag JSON | 1:[1,'[\\'a\\',\\'b\\']']"},
        {"a feed",
         "<rss "
         "xmlns:m='u'><channel><title>T</title><link>L</link><item><title>a</title><m:title>b</m:title></item></"
         "channel></rss>",
         .rows = "title TEXT, m_title TEXT | 1:['a','b']"},
        {"nil", "<r xmlns:i='http://www.w3.org/2001/XMLSchema-instance'><a i:nil='true'/><b>x <i>y</i></b></r>",
         .options = "records=/r", .rows = "a ANY, b TEXT | 1:[null,'x y']"},
        {"two kinds", "<d><buy n='1'/><buy n='2'/><sell n='3'/><sell n='4'/></d>",
         .error = "invalid: *//buy or //sell*"},
        {"a bad record", "<d>\n<r n='1'/>\n<r n='x'/>\n</d>", .rows = "n LONG | 2:[1]",
         .rejected = "3: *<<r n=\"x\"/>>", .target = "n LONG"},
        {"a web page", "<!DOCTYPE html><html><body/></html>", .error = "invalid: *web page*"},
    };

    check_all(cases, COUNT_OF(cases));
}

#define SERIES                                                                                                      \
    "<a:d xmlns:a='urn:a'><a:s id='s1'><a:name>N</a:name><v xmlns='urn:v' xmlns:q='urn:q' k='1'><q:x>5</q:x></v>\n" \
    "<v xmlns='urn:v' k='2'>6</v></a:s></a:d>"

static void xpath_selects_records_and_fields(void)
{
    static const struct decode_case cases[] = {
        {"prefixes and a default namespace", SERIES,
         .options = "records=/a:d/a:s/v&field.n=.&field.m=q:x&field.s=../@id",
         .rows = "n LONG, m LONG, s TEXT, k LONG | 1:[5,5,'s1',1] 2:[6,_,'s1',2]"},
        {"a predicate", SERIES, .options = "records=v[@k='2']", .rows = "k LONG, v LONG | 2:[2,6]"},
        {"the whole tree", SERIES, .options = "records=//s/v[last()]&field.name=../a:name&field.n=@k * 2",
         .rows = "name TEXT, n LONG, k LONG, v LONG | 2:['N',4,2,6]"},
        {"records that are found, in another namespace", "<d xmlns:m='u'><m:s k='1'><m:p n='1'/><m:p n='2'/></m:s></d>",
         .options = "field.k=/d/m:s/@k", .rows = "k LONG, n LONG | 1:[1,1] 1:[1,2]"},
        {"attributes as records", SERIES, .options = "records=//v/@k", .rows = "k LONG | 1:[1] 2:[2]"},
        {"an attribute without its @", SERIES, .options = "records=//v&field.n=K",
         .rows = "n LONG, x LONG, v LONG | *"},
        {"an empty list", "<d><n>0</n><list/></d>", .options = "records=/d/list/r"},
        {"no match", SERIES, .options = "records=//a:s/w", .error = "invalid: *selects nothing*"},
        {"an unknown prefix", SERIES, .options = "records=//z:v[1]", .error = "invalid: *selects nothing*"},
        {"no field", SERIES, .options = "records=//v&field.n=@z", .error = "invalid: *no field \"@z\"*"},
        {"not XPath", SERIES, .options = "field.n=a[", .error = "invalid: *field.n*not XPath*"},
        {"JSONPath", SERIES, .options = "records=$.v[*]", .error = "invalid: *the input is XML*"},
    };

    check_all(cases, COUNT_OF(cases));
}

static void harmful_or_broken_xml_is_refused(void)
{
    static const struct decode_case cases[] = {
        {"a plain entity", "<!DOCTYPE d [<!ENTITY c '&#169; us'>]><d a='&c;'><b>&c;&amp;&c;</b></d>",
         .rows = "a TEXT, b TEXT | 1:['\u00A9 us','\u00A9 us&\u00A9 us']"},
        {"a DTD that is not read", "<!DOCTYPE d SYSTEM 'absent.dtd'><d a='1'/>", .rows = "a LONG | 1:[1]"},
        {"its entity", "<!DOCTYPE d SYSTEM 'absent.dtd'><d>&e;</d>", .error = "invalid: *not defined*"},
        {"an external entity", "<!DOCTYPE d [<!ENTITY e SYSTEM 'absent.txt'>]><d>&e;</d>",
         .error = "invalid: *external entity*"},
        {"an external parameter", "<!DOCTYPE d [<!ENTITY % e SYSTEM 'absent.txt'>%e;]><d/>",
         .error = "invalid: *external entity*"},
        {"nested entities", "<!DOCTYPE d [<!ENTITY a 'x'><!ENTITY b '&a;&a;'>]><d>&b;</d>", .error = "limit: *entity*"},
        {"a wrong tag", "<d>\n<r/>\n<r></x></d>", .error = "invalid: bad XML on line 3*"},
        {"a cut file", "<d><r a='1'/><r a='2'/>", .error = "invalid: *ends before its root*"},
    };
    struct buffer input = {0};

    check_all(cases, COUNT_OF(cases));
    append_times(&input, "<a>", 201);
    check_input(&(struct decode_case){"depth", .error = "limit: *200 levels*"}, buffer_text(&input));
    buffer_clear(&input);
    buffer_append_string(&input, "<!DOCTYPE d [<!ENTITY e '");
    append_times(&input, "x", 50000);
    buffer_append_string(&input, "'>]><d>");
    append_times(&input, "&e;", 50000);
    check_input(&(struct decode_case){"a long entity many times", .error = "limit: *entities expand*"},
                buffer_text(&input));
    buffer_free(&input);
}

static void points_become_rows(void)
{
    static const struct decode_case cases[] = {
        {"types", "# note\r\nm,t=01 f=1,i=-2i,u=3u,b=T,s='2024-01-02',e=-.5e1 1500000000\r\n",
         .rows = "ts TIMESTAMP, t TEXT, f DOUBLE, i LONG, u LONG, b BOOL, s TEXT, e DOUBLE, measurement TEXT | "
                 "2:['1970-01-01 00:00:01.5','01',1.0,-2,3,*,'2024-01-02',-5.0,'m']"},
        {"escapes", "a\\ b\\,c,k\\=1=x\\ y\\,z f\\ 1='q\\'\\\\ \\n,='",
         .rows = "k=1 TEXT, f 1 TEXT, measurement TEXT | 1:['x y,z','q\\'\\\\ \\\\n,=','a b,c']"},
        {"a string over lines", "m s='a\nb'\nm s='c'",
         .rows = "s TEXT, measurement TEXT | 1:['a\\nb','m'] 3:['c','m']"},
        {"a quote that is not closed", "m s='a\nm s='c'\n", .rows = "s TEXT, measurement TEXT | 2:['c','m']",
         .rejected = "1: *<m s=\"a>"},
        {"a precision, and no zone", "m n=1i -60", .options = "precision=s&time_zone=Asia/Tokyo&field.name=measurement",
         .rows = "at TIMESTAMP, n LONG, name TEXT | 1:['1969-12-31 23:59:00',1,'m']",
         .target = "at TIMESTAMP, n LONG, name TEXT"},
        {"bad points",
         "m n=1i\nm\nm n=\nm,t= n=1\nm n=1.5i\nm n=-1u\nm n=9223372036854775808i\nm n=NaN\nm n=1 x\nm n=1,n=2\nm n=1,",
         .rows = "n LONG, measurement TEXT | 1:[1,'m']",
         .rejected =
             "2: *FIELD=VALUE*; 3: *no value*; 4: *tag*; 5: *; 6: *; 7: *; 8: *; 9: *time*; 10: *twice*; 11: *"},
    };

    check_all(cases, COUNT_OF(cases));
}

UNIT_MAIN(UNIT_TEST(a_json_path_selects_records), UNIT_TEST(a_json_path_selects_fields),
          UNIT_TEST(json_rows_are_found_inside_a_wrapper), UNIT_TEST(json_as_people_save_it_is_read),
          UNIT_TEST(xml_records_and_fields_are_found), UNIT_TEST(xpath_selects_records_and_fields),
          UNIT_TEST(harmful_or_broken_xml_is_refused), UNIT_TEST(points_become_rows))
