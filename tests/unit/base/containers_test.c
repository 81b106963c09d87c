/* The sequence and the hash table under random operations, against plain arrays; and the list. */
#include "base/hash.h"
#include "base/list.h"
#include "base/random.h"
#include "base/sequence.h"
#include "tests/unit/unit.h"

#define ITEM_COUNT 200
#define ROUNDS 4000

struct item {
    struct sequence_node node;
    struct list link;
    uint64_t key;
    bool present;
};

struct model {
    struct item items[ITEM_COUNT];
    struct item *order[ITEM_COUNT];
    size_t count;
    struct sequence sequence;
};

static struct sequence_node *model_node(const struct model *model, size_t position)
{
    return position < model->count ? &model->order[position]->node : NULL;
}

static void model_insert(struct model *model, size_t position, struct item *item)
{
    for (size_t at = model->count++; at > position; at--)
        model->order[at] = model->order[at - 1];
    model->order[position] = item;
}

static void model_remove(struct model *model, struct item *item)
{
    model->count--;
    for (size_t at = sequence_position(&item->node); at < model->count; at++)
        model->order[at] = model->order[at + 1];
    sequence_remove(&model->sequence, &item->node);
}

static bool model_agrees(const struct model *model)
{
    for (size_t at = 0; at < model->count; at++) {
        const struct sequence_node *node = model_node(model, at);
        if (sequence_at(&model->sequence, at) != node || sequence_position(node) != at ||
            sequence_next(node) != model_node(model, at + 1) || sequence_previous(node) != model_node(model, at - 1))
            return false;
    }
    return sequence_count(&model->sequence) == model->count && sequence_at(&model->sequence, model->count) == NULL;
}

static void insert_anywhere(struct model *model, struct item *item, struct random *random)
{
    size_t position = random_below(random, model->count + 1);

    sequence_insert_after(&model->sequence, model_node(model, position - 1), &item->node);
    model_insert(model, position, item);
}

static int compare_keys(const struct sequence_node *a, const struct sequence_node *b, const void *context)
{
    (void)context;
    return (int)CONTAINER_OF(a, struct item, node)->key - (int)CONTAINER_OF(b, struct item, node)->key;
}

static void insert_sorted(struct model *model, struct item *item, struct random *random)
{
    size_t position = 0;

    item->key = random_below(random, 20);
    while (position < model->count && model->order[position]->key <= item->key)
        position++;
    sequence_insert_sorted(&model->sequence, &item->node, compare_keys, NULL);
    model_insert(model, position, item);
}

static void exercise_sequence(void (*insert)(struct model *, struct item *, struct random *))
{
    struct random random = {unit_seed()};
    struct model model = {0};

    for (int round = 0; round < ROUNDS; round++) {
        struct item *item = &model.items[random_below(&random, ITEM_COUNT)];
        if (item->present)
            model_remove(&model, item);
        else
            insert(&model, item, &random);
        item->present = !item->present;
        if (!EXPECT(model_agrees(&model), "round %d", round))
            return;
    }
}

static void a_sequence_keeps_given_places(void)
{
    exercise_sequence(insert_anywhere);
}

static void a_sorted_sequence_keeps_ties_in_order_of_arrival(void)
{
    exercise_sequence(insert_sorted);
}

static void a_sequence_stays_shallow_when_appended_to(void)
{
    struct model model = {0};
    size_t deepest = 0;

    for (size_t i = 0; i < ITEM_COUNT; i++)
        sequence_insert_after(&model.sequence, i ? &model.items[i - 1].node : NULL, &model.items[i].node);
    for (size_t i = 0; i < ITEM_COUNT; i++) {
        size_t depth = 0;
        for (const struct sequence_node *node = &model.items[i].node; node != NULL; node = node->parent)
            depth++;
        deepest = MAX(deepest, depth);
    }
    EXPECT(deepest < 30, "a depth of %zu", deepest);
}

static bool has_key(const void *item, const void *key)
{
    return ((const struct item *)item)->key == *(const uint64_t *)key;
}

/* Few hashes, on both sides of 0, make long runs that wrap around the table's end. */
static uint64_t colliding_hash(uint64_t key)
{
    return key % 40 * 3 - 60;
}

static bool table_agrees(const struct hash_table *table, const struct item *items)
{
    size_t count = 0;

    for (uint64_t key = 0; key < ITEM_COUNT; key++) {
        if (hash_find(table, colliding_hash(key), has_key, &key) != (items[key].present ? &items[key] : NULL))
            return false;
        count += items[key].present;
    }
    return table->count == count;
}

static void a_hash_table_survives_collisions(void)
{
    struct random random = {unit_seed()};
    struct item items[ITEM_COUNT] = {0};
    struct hash_table table = {0};

    for (int round = 0; round < ROUNDS && EXPECT(table_agrees(&table, items), "round %d", round); round++) {
        uint64_t key = random_below(&random, ITEM_COUNT);
        items[key].key = key;
        if (items[key].present)
            hash_remove(&table, colliding_hash(key), &items[key]);
        else
            REQUIRE(hash_add(&table, colliding_hash(key), &items[key]));
        items[key].present = !items[key].present;
    }
    hash_free(&table);
    CU_ASSERT(hash_find(&table, 0, NULL, NULL) == NULL);
}

static void a_list_is_spliced_and_thinned_in_order(void)
{
    struct item items[6] = {0};
    struct list head, other;

    list_init(&head);
    list_init(&other);
    for (size_t i = 0; i < COUNT_OF(items); i++) {
        items[i].key = i;
        list_append(i < 3 ? &head : &other, &items[i].link);
    }
    list_splice(&head, &other);
    LIST_EACH(link, &head) {
        if (CONTAINER_OF(link, struct item, link)->key % 2 == 1)
            list_remove(link);
    }
    list_remove(&items[1].link);
    CU_ASSERT(list_empty(&other) && !list_linked(&items[1].link));
    for (size_t i = 0; i < COUNT_OF(items); i += 2)
        EXPECT(list_shift(&head) == &items[i].link, "item %zu", i);
    CU_ASSERT(list_shift(&head) == NULL);
}

UNIT_MAIN(UNIT_TEST(a_sequence_keeps_given_places), UNIT_TEST(a_sorted_sequence_keeps_ties_in_order_of_arrival),
          UNIT_TEST(a_sequence_stays_shallow_when_appended_to), UNIT_TEST(a_hash_table_survives_collisions),
          UNIT_TEST(a_list_is_spliced_and_thinned_in_order))
