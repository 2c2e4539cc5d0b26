#include "support/fixture_test.h"

#include "support/stored_tensors.h"

#include <fcntl.h>
#include <glob.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/strings.h"
#include "format/weight_file.h"

static void visit_file(const char *path, TensorVisitor *visit, void *context)
{
    Error error = {0};
    WeightFile file;
    require(weight_file_open(&file, path, &error), "%s", error.message);
    MappedFile read = file.torch.file.bytes  ? file.torch.file
                      : file.gguf.file.bytes ? file.gguf.file
                                             : file.safetensors.file;

    int descriptor = open(path, O_RDWR);
    require(descriptor >= 0, "cannot open %s", path);
    uint8_t *bytes = mmap(NULL, read.size, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
    require(bytes != MAP_FAILED, "cannot map %s", path);
    close(descriptor);

    for (size_t i = 0; i < file.tensors->count; i++) {
        Tensor tensor = file.tensors->tensors[i];
        if (!element_is_real(tensor.type) || tensor.type == ELEMENT_TERNARY || tensor.rows ||
            shape_elements(tensor.shape) == 0)
            continue;

        tensor.data = bytes + ((const uint8_t *)tensor.data - read.bytes);
        visit(context, base_name(path), &tensor);
    }
    munmap(bytes, read.size);
    weight_file_close(&file);
}

void visit_stored_tensors(const char *folder, bool skips_gguf, TensorVisitor *visit, void *context)
{
    glob_t found;
    Path pattern =
        path_format("%s/{,*/}*.{pt,pth,safetensors%s}", folder, skips_gguf ? "" : ",gguf");
    assert_int_equal(glob(pattern.text, GLOB_BRACE, NULL, &found), 0);
    for (size_t i = 0; i < found.gl_pathc; i++)
        if (!ends_with(found.gl_pathv[i], "/recording.safetensors"))
            visit_file(found.gl_pathv[i], visit, context);
    globfree(&found);
}
