#include "driver/sheet.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    SHORT_COPY = 1 << 20
};

Sheet sheet_create(size_t size)
{
    int file = memfd_create("sinew-stand-in", MFD_CLOEXEC);
    if (file < 0)
        return (Sheet){0};

    void *bytes = MAP_FAILED;
    if (ftruncate(file, (off_t)size) == 0)
        bytes = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_NORESERVE, file, 0);
    if (bytes != MAP_FAILED)
        return (Sheet){file, bytes, size};

    close(file);
    return (Sheet){0};
}

void sheet_free(Sheet *sheet)
{
    if (sheet->bytes) {
        munmap(sheet->bytes, sheet->size);
        close(sheet->file);
    }
    *sheet = (Sheet){0};
}

void sheet_clear(const Sheet *sheet, size_t offset, size_t size)
{
    int mode = FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE;
    if (size && fallocate(sheet->file, mode, (off_t)offset, (off_t)size) != 0)
        memset(sheet->bytes + offset, 0, size);
}

/* The distance to the next data or hole, up to a limit. */
static size_t distance_to(const Sheet *sheet, size_t offset, int kind, size_t limit)
{
    off_t found = lseek(sheet->file, (off_t)offset, kind);
    return found < 0 || (size_t)found - offset > limit ? limit : (size_t)found - offset;
}

void sheet_copy(const Sheet *target, size_t target_offset, const Sheet *source,
                size_t source_offset, size_t size)
{
    for (size_t done = 0; done < size;) {
        size_t data = size - done;
        if (size > SHORT_COPY) {
            size_t hole = distance_to(source, source_offset + done, SEEK_DATA, size - done);
            sheet_clear(target, target_offset + done, hole);
            done += hole;
            data = distance_to(source, source_offset + done, SEEK_HOLE, size - done);
        }
        memcpy(target->bytes + target_offset + done, source->bytes + source_offset + done, data);
        done += data;
    }
}
