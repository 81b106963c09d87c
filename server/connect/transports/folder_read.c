#include "server/connect/transports/folder_read.h"

#include "base/bounds.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <signal.h>
#include <sys/vfs.h>
#include <unistd.h>
#include <zlib.h>

#define PART_BYTES (4 * MIB)

/* There, a lease is also refused when the file server has not granted one. */
static bool is_remote(int descriptor)
{
    struct statfs system;

    return fstatfs(descriptor, &system) == 0 &&
           (system.f_type == NFS_SUPER_MAGIC || system.f_type == CIFS_SUPER_MAGIC || system.f_type == SMB2_SUPER_MAGIC);
}

/* Linux refuses a read lease on a file that is open for writing. It tells only the file's owner and those with
 * CAP_LEASE. The signal of a lease that is broken meanwhile must be one that is ignored. */
static bool is_open_for_writing(int descriptor)
{
    if (fcntl(descriptor, F_SETSIG, SIGURG) != 0)
        return false;
    if (fcntl(descriptor, F_SETLEASE, F_RDLCK) != 0)
        return errno == EAGAIN && !is_remote(descriptor);
    fcntl(descriptor, F_SETLEASE, F_UNLCK);
    return false;
}

static char byte_at(const struct reading *reading, uint64_t offset)
{
    char byte = '\n';

    if (pread(reading->descriptor, &byte, 1, (off_t)offset) != 1)
        return '\n';
    return byte;
}

/* Whether a file that stops at `size` looks cut off inside a line of text. */
static bool ends_in_a_line(const struct reading *reading, uint64_t size)
{
    bool gzip = byte_at(reading, 0) == '\x1F';

    return !gzip && strchr("\r\n}]>", byte_at(reading, size - 1)) == NULL;
}

static bool is_unchanged(const struct reading *reading)
{
    struct stat status;

    return fstat(reading->descriptor, &status) == 0 && S_ISREG(status.st_mode) &&
           stamp_equal(stamp_of(&status), reading->file->stamp);
}

static enum reading_outcome open_file(struct reading *reading, const char *root, const char *path, struct error *error)
{
    DIR *folder = folder_open(root, path, false, error);

    if (folder == NULL)
        return READING_MUST_WAIT;
    reading->descriptor = openat(dirfd(folder), reading->file->name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    int cause = errno;
    closedir(folder);
    reading->opened = reading->descriptor >= 0;
    if (!reading->opened) {
        error_fill(error, ERROR_UNAVAILABLE, "cannot open %s: %s", reading->file->name, strerror(cause));
        return cause == ENOENT || cause == ELOOP || cause == EAGAIN ? READING_MUST_WAIT : READING_FAILED;
    }
    if (!is_unchanged(reading) || is_open_for_writing(reading->descriptor) ||
        (!reading->may_end_in_a_line && ends_in_a_line(reading, reading->file->stamp.size)))
        return READING_MUST_WAIT;
    reading->compared = reading->known.size == 0 || reading->known.size > reading->file->stamp.size;
    return READING_COMPARES;
}

static bool read_part(struct reading *reading, uint64_t end, struct error *error)
{
    size_t size = MIN(end - reading->read.size, PART_BYTES);
    struct buffer *part = &reading->part;

    buffer_clear(part);
    if (buffer_reserve(part, size) == NULL)
        return error_no_memory(error);
    for (ssize_t got = 1; part->size < size && got > 0; part->size += (size_t)got) {
        got = pread(reading->descriptor, part->bytes + part->size, size - part->size,
                    (off_t)(reading->read.size + part->size));
        if (got < 0)
            return error_set(error, ERROR_UNAVAILABLE, "cannot read %s: %s", reading->file->name, strerror(errno));
    }
    if (part->size < size || !is_unchanged(reading))
        return error_set(error, ERROR_CONFLICT, "%s changed while it was read", reading->file->name);
    reading->read.size += size;
    reading->read.checksum = (uint32_t)crc32_z(reading->read.checksum, (const Bytef *)part->bytes, size);
    return true;
}

static void end_comparison(struct reading *reading)
{
    uint64_t size = reading->known.size;

    reading->compared = true;
    reading->starts_the_same = reading->read.checksum == reading->known.checksum;
    reading->extends_a_line =
        reading->starts_the_same && ends_in_a_line(reading, size) && strchr("\r\n", byte_at(reading, size)) == NULL;
    if (!reading->starts_the_same || !reading->omits_known)
        reading->read = (struct prefix){0};
}

enum reading_outcome reading_step(struct reading *reading, const char *root, const char *path, struct error *error)
{
    enum reading_outcome outcome = reading->opened ? READING_COMPARES : open_file(reading, root, path, error);

    if (outcome != READING_COMPARES)
        return outcome;
    if (!read_part(reading, reading->compared ? reading->file->stamp.size : reading->known.size, error))
        return error->code == ERROR_CONFLICT && !reading->has_parts ? READING_MUST_WAIT : READING_FAILED;
    if ((reading->has_parts = reading->compared))
        return READING_HAS_PART;
    if (reading->read.size == reading->known.size)
        end_comparison(reading);
    return READING_COMPARES;
}

void reading_close(struct reading *reading)
{
    if (reading->opened)
        close(reading->descriptor);
    buffer_free(&reading->part);
    *reading = (struct reading){0};
}
