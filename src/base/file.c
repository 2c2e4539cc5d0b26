#include "base/file.h"

#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/capacity.h"
#include "base/watch.h"

Path path_format(const char *format, ...)
{
    Path path;
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(path.text, sizeof path.text, format, arguments);
    va_end(arguments);

    if (length < 0 || (size_t)length >= sizeof path.text)
        path.text[0] = '\0';
    return path;
}

bool is_file(const char *path)
{
    struct stat status;
    if (stat(path, &status) == 0)
        return S_ISREG(status.st_mode);

    note_unreadable_file(path);
    return false;
}

bool is_folder(const char *path)
{
    struct stat status;
    if (stat(path, &status) == 0)
        return S_ISDIR(status.st_mode);

    note_unreadable(path);
    return false;
}

bool has_file(const char *folder, const char *name)
{
    return is_file(path_format("%s/%s", folder, name).text);
}

const char *base_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

static bool map_descriptor(MappedFile *file, int descriptor, const char *path, Error *error)
{
    struct stat status;
    if (fstat(descriptor, &status) != 0)
        return fail_to_read(path, error);
    if (!S_ISREG(status.st_mode))
        return fail(error, SINEW_BAD_FILE, "%s is not a regular file", path);
    if (status.st_size == 0)
        return fail(error, SINEW_BAD_FILE, "%s is truncated: it is empty", path);

    size_t size = (size_t)status.st_size;
    if (!check_fit(capacity_for(size, LIMIT_ADDRESSES), path, size, "", error))
        return false;

    void *bytes = mmap(NULL, size, PROT_READ, MAP_PRIVATE, descriptor, 0);
    if (bytes == MAP_FAILED)
        return fail_to_read(path, error);

    *file = (MappedFile){bytes, size};
    return true;
}

static bool is_lfs_pointer(const MappedFile *file)
{
    static const char start[] = "version https://git-lfs";
    return file->size >= strlen(start) && memcmp(file->bytes, start, strlen(start)) == 0;
}

bool file_map(MappedFile *file, const char *path, Error *error)
{
    *file = (MappedFile){0};

    /* Without O_NONBLOCK, opening a named pipe would wait for a writer. */
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0)
        return fail_to_read(path, error);

    bool mapped = map_descriptor(file, descriptor, path, error);
    close(descriptor);

    if (mapped && is_lfs_pointer(file)) {
        file_unmap(file);
        return fail(error, SINEW_BAD_FILE,
                    "%s is a Git LFS pointer, not the file itself; run `git lfs pull` there", path);
    }
    return mapped;
}

void file_unmap(MappedFile *file)
{
    if (file->bytes)
        munmap((void *)file->bytes, file->size);
    *file = (MappedFile){0};
}

void file_release_pages(const MappedFile *file)
{
    if (file->bytes)
        madvise((void *)file->bytes, file->size, MADV_DONTNEED);
}
