/* The entries of a cluster's log, and what a reader makes of them. */
#include "server/cluster/chain.h"
#include "tests/unit/unit.h"

#define CLUSTER "0123456789abcdef0123456789abcdef"
#define PAYLOAD "rows"

static const struct entry sample = {.kind = ENTRY_COMMIT,
                                    .flags = ENTRY_LAST_PART,
                                    .cluster = CLUSTER,
                                    .position = 1,
                                    .previous = 2,
                                    .base_position = 3,
                                    .base_hash = 4,
                                    .epoch = 5,
                                    .epoch_position = 6,
                                    .run = 7,
                                    .seat = 8,
                                    .seq = 9,
                                    .part = 10,
                                    .takeover_ms = 11,
                                    .payload = {PAYLOAD, sizeof PAYLOAD - 1}};

enum { SAMPLE_BYTES = ENTRY_HEADER_BYTES + sizeof PAYLOAD - 1 };

static void an_entry_has_the_documented_layout(void)
{
    struct entry entry = sample, read;
    char bytes[SAMPLE_BYTES], again[SAMPLE_BYTES];

    entry_encode(&entry, bytes);
    EXPECT(memcmp(bytes, "WEIR\1\0\2\1", 8) == 0 && memcmp(bytes + 16, CLUSTER, 32) == 0, "the start");
    for (size_t i = 0; i < 11; i++)
        EXPECT(memcmp(bytes + 48 + 8 * i, (char[8]){(char)(i + 1)}, 8) == 0, "number %zu", i);
    REQUIRE(entry_decode((struct text){bytes, sizeof bytes}, &read) == ENTRY_SOUND);
    EXPECT(read.checksum == entry.checksum && text_equal(read.payload, sample.payload), "what was read");
    entry_encode(&read, again);
    EXPECT(memcmp(bytes, again, sizeof bytes) == 0, "every field is read back");
}

static void any_damage_is_noticed(void)
{
    struct entry entry = sample;
    char bytes[SAMPLE_BYTES];

    entry_encode(&entry, bytes);
    for (size_t at = 0; at < sizeof bytes; at++) {
        EXPECT(entry_decode((struct text){bytes, at}, &entry) == ENTRY_DAMAGED, "cut to %zu bytes", at);
        for (int bit = 0; bit < 8; bit++) {
            bytes[at] = (char)(bytes[at] ^ 1 << bit);
            EXPECT(entry_decode((struct text){bytes, sizeof bytes}, &entry) != ENTRY_SOUND, "byte %zu", at);
            bytes[at] = (char)(bytes[at] ^ 1 << bit);
        }
    }
}

static void a_newer_version_or_kind_is_not_taken_for_damage(void)
{
    struct entry entry = sample;
    char bytes[SAMPLE_BYTES];

    entry.kind = ENTRY_RESIGNATION + 1;
    entry_encode(&entry, bytes);
    EXPECT(entry_decode((struct text){bytes, sizeof bytes}, &entry) == ENTRY_TOO_NEW, "a kind");
    bytes[4] = ENTRY_VERSION + 1;
    EXPECT(entry_decode((struct text){bytes, 16}, &entry) == ENTRY_TOO_NEW, "a version");
}

/* The entry that a writer would append. Letters: Epoch, Heartbeat, Resignation, a Part of a commit, and its Last. */
static struct entry next_entry(const struct chain *chain, char letter, uint64_t part)
{
    struct entry entry = {.kind = letter == 'E'   ? ENTRY_EPOCH
                                  : letter == 'H' ? ENTRY_HEARTBEAT
                                  : letter == 'R' ? ENTRY_RESIGNATION
                                                  : ENTRY_COMMIT,
                          .flags = letter == 'L' ? ENTRY_LAST_PART : 0,
                          .cluster = CLUSTER,
                          .position = chain->position + 1,
                          .previous = chain->checksum,
                          .base_hash = chain->place.hash,
                          .epoch = chain->place.epoch + (letter == 'E'),
                          .seq = chain->place.seq + (letter == 'P' || letter == 'L'),
                          .part = part};

    entry.checksum = 1000 + entry.position;
    return entry;
}

static struct chain member(void)
{
    return (struct chain){.place = {CLUSTER, "name", 1, 10, 1010, 5}, .position = 10, .checksum = 1010};
}

static void commits_count_only_when_whole(void)
{
    static const struct {
        const char *name, *letters, *parts;
        enum chain_step last_step;
        uint64_t position, seq;
    } cases[] = {
        {"heartbeats leave the place", "HH", "00", CHAIN_NOTED, 10, 5},
        {"one part", "HL", "00", CHAIN_TAKEN, 12, 6},
        {"three parts", "PPL", "012", CHAIN_TAKEN, 13, 6},
        {"unfinished", "PP", "01", CHAIN_TAKEN, 10, 5},
        {"an epoch discards an unfinished commit", "PPEL", "0100", CHAIN_TAKEN, 14, 6},
        {"and it cannot be finished afterwards", "PEL", "001", CHAIN_BROKEN, 12, 5},
        {"a part is missing", "PL", "02", CHAIN_BROKEN, 10, 5},
        {"the start is trimmed away", "PL", "34", CHAIN_BROKEN, 10, 5},
        {"which does not matter if it is abandoned", "PPE", "340", CHAIN_TAKEN, 13, 5},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct chain chain = member();
        enum chain_step step = CHAIN_STRAY;

        for (size_t at = 0; cases[i].letters[at] != '\0'; at++) {
            struct entry entry = next_entry(&chain, cases[i].letters[at], (uint64_t)(cases[i].parts[at] - '0'));
            step = chain_take(&chain, &entry);
        }
        EXPECT(step == cases[i].last_step && chain.place.position == cases[i].position &&
                   chain.place.seq == cases[i].seq,
               "%s", cases[i].name);
    }
}

static void a_stray_is_ignored_and_the_log_goes_on(void)
{
    struct chain chain = member();
    struct entry entry = next_entry(&chain, 'L', 0);

    entry.previous++;
    EXPECT(chain_take(&chain, &entry) == CHAIN_STRAY && chain.place.seq == 5, "the stray");
    entry = next_entry(&chain, 'L', 0);
    EXPECT(chain_take(&chain, &entry) == CHAIN_TAKEN && chain.place.position == 12, "the commit after it");
}

static void an_entry_from_another_history_breaks_the_chain(void)
{
    struct chain chains[] = {member(), member(), member(), {.position = 0}};
    struct entry entries[] = {next_entry(&chains[0], 'H', 0), next_entry(&chains[1], 'L', 0),
                              next_entry(&chains[2], 'E', 0), next_entry(&chains[3], 'E', 0)};

    entries[0].base_hash++;
    entries[1].epoch--;
    entries[2].cluster[0] = 'f'; /* and the last founds a cluster with data, which an empty file lacks */
    for (size_t i = 0; i < COUNT_OF(chains); i++)
        EXPECT(chain_take(&chains[i], &entries[i]) == CHAIN_BROKEN, "case %zu", i);
}

UNIT_MAIN(UNIT_TEST(an_entry_has_the_documented_layout), UNIT_TEST(any_damage_is_noticed),
          UNIT_TEST(a_newer_version_or_kind_is_not_taken_for_damage), UNIT_TEST(commits_count_only_when_whole),
          UNIT_TEST(a_stray_is_ignored_and_the_log_goes_on), UNIT_TEST(an_entry_from_another_history_breaks_the_chain))
