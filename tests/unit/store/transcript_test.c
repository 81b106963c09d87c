#include "base/bounds.h"
#include "store/transcript.h"
#include "tests/unit/unit.h"

#include <stdlib.h>

static void bytes_survive_the_move_to_a_file(void)
{
    struct transcript *transcript = transcript_new("/tmp/weir-transcript.db");
    char *filler = calloc(17, MIB);
    struct error error;
    struct text bytes;

    REQUIRE(transcript != NULL && filler != NULL);
    CU_ASSERT(transcript_append(transcript, text_of("head"), &error));
    CU_ASSERT(transcript_append(transcript, (struct text){filler, 17 * MIB}, &error));
    CU_ASSERT_EQUAL(transcript_size(transcript), 17 * MIB + 4);
    transcript_truncate(transcript, 2);
    CU_ASSERT(transcript_append(transcript, text_of("re"), &error));
    CU_ASSERT(transcript_read(transcript, 0, 4, &bytes, &error) && text_is(bytes, "here"));
    CU_ASSERT_FALSE(transcript_read(transcript, 1, 4, &bytes, &error));
    transcript_free(transcript);
    free(filler);
}

UNIT_MAIN(UNIT_TEST(bytes_survive_the_move_to_a_file))
