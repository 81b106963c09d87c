/* The shapes that a collection keeps by running its query again. */
#include "tests/unit/notify/random/author.h"

/* Each gives the columns a and c1 from two tables. quote() leaves no spelling open. SQLite 3.40
 * refuses some queries once it has flattened a RIGHT or FULL join into them, which LIMIT prevents. */
static const char *const shapes[] = {
    "SELECT quote(a) AS a, count(*) OVER (PARTITION BY a) AS c1 FROM %1$s%2$.0s",
    "SELECT quote(a) AS a, 1 AS c1 FROM %1$s UNION SELECT quote(a), 1 FROM %2$s",
    "SELECT quote(a) AS a, 1 AS c1 FROM %1$s INTERSECT SELECT quote(a), 1 FROM %2$s",
    "SELECT quote(a) AS a, 1 AS c1 FROM %1$s EXCEPT SELECT quote(a), 1 FROM %2$s",
    "SELECT quote(p.a) AS a, length(q.a) AS c1 FROM %1$s p RIGHT JOIN %2$s q ON +p.a = +q.a LIMIT -1",
    "SELECT quote(p.a) AS a, length(q.a) AS c1 FROM %1$s p FULL JOIN %2$s q ON +p.a = +q.a LIMIT -1",
    "SELECT quote(p.a) AS a, length(q.a) AS c1 FROM %1$s p JOIN %2$s q ON p.a < q.a",
    "SELECT quote(a) AS a, (SELECT count(*) FROM %2$s q WHERE q.a > p.a) AS c1 FROM %1$s p",
    ("WITH RECURSIVE r(n) AS (SELECT count(*) FROM %1$s UNION ALL SELECT n - 3 FROM r WHERE n > 0) "
     "SELECT n + 0 AS a, n %% 2 AS c1 FROM r%2$.0s"),
    "SELECT column1 AS a, column2 AS c1 FROM (VALUES (1, 'a'), (2, 'b'))%1$.0s%2$.0s",
    "SELECT 1 AS a, 'a' AS c1%1$.0s%2$.0s",
    "SELECT quote(a) AS a, value + 0 AS c1 FROM %1$s, json_each(json_array(length(a), 2))%2$.0s",
    "SELECT count(*) AS a, length(group_concat(quote(a))) AS c1 FROM %1$s%2$.0s",
};
/* Such a collection follows the clock five times a second, so waiting for it is slow. */
static const char *const with_clock =
    "SELECT quote(a) AS a, 1 AS c1 FROM %1$s WHERE (length(a) + unixepoch()) %% 2%2$.0s";

void draw_rerun(struct author *author, struct relation *relation)
{
    size_t first = roll(author->dice, TABLE_COUNT);
    size_t second = roll(author->dice, TABLE_COUNT);
    const char *shape = one_in(author->dice, 60) ? with_clock : PICK(author->dice, shapes);

    author->owes_rerun = false;
    author_note(author, FEATURE_RERUN);
    author->trial->tables |= 1U << first | 1U << second;
    author->trial->reads_clock |= shape == with_clock;
    *relation = (struct relation){
        .sql = spell(author->dice, shape, author->schema->tables[first].relation.sql,
                     author->schema->tables[second].relation.sql),
        .terms = {{.name = "a", .spellings = HAS_TEXTS | HAS_INTEGER, .summing = SUMS_UNKNOWN},
                  {.name = "c1", .spellings = HAS_LOWER | HAS_INTEGER}},
        .count = 2,
    };
}
