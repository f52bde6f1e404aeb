#include "io/sniff.h"

#include "base/env.h"

#include <string.h>
#include <strings.h>

typedef struct signature {
    size_t offset;
    const char *magic, *verdict;
} signature;

static const char web_page[] =
    "this is an HTML or XML web page; download the raw file, not the page that shows it";
static const char pickle[] = "this is a Python pickle, such as a PyTorch checkpoint or a "
                             "scikit-learn model; export it with torch.onnx.export or skl2onnx";
static const char compressed[] = "this is a compressed file or an archive; unpack it first";

static const signature downloads[] = {
    {0, "version https://git-lfs",
     "this is a Git LFS pointer, not the file itself; run `git lfs pull` to fetch that"},
    {0, "<!doctype", web_page},
    {0, "<html", web_page},
    {0, "<head", web_page},
    {0, "<?xml", web_page},
};

static const signature formats[] = {
    {0, "PK\3\4",
     "this is a zip archive, such as a PyTorch checkpoint, a .keras model or an .npz file, not an "
     "ONNX model; export a checkpoint with torch.onnx.export"},
    {0, "\x80\2", pickle},
    {0, "\x80\3", pickle},
    {0, "\x80\4", pickle},
    {0, "\x80\5", pickle},
    {8, "{\"",
     "this is a safetensors file, which holds weights but no graph; export the model to ONNX"},
    {0, "GGUF", "this is a GGUF file for llama.cpp; look for the model's ONNX export"},
    {0, "\x89HDF", "this is an HDF5 file, such as a Keras model; convert it with tf2onnx"},
    {4, "TFL3", "this is a TensorFlow Lite model; convert it with tf2onnx"},
    {4, "ORTM", "this is in ONNX Runtime's own .ort format; use the .onnx file it was made from"},
    {0, "\x93NUMPY", "this is a NumPy array, not a model"},
    {0, "\x89PNG", "this is a PNG picture, not a model"},
    {0, "\xff\xd8\xff", "this is a JPEG picture, not a model"},
    {0, "\x1f\x8b", "this is a gzip-compressed file; unpack it first"},
    {0, "BZh", compressed},
    {1, "7zXZ", compressed},
    {0, "\x28\xb5\x2f\xfd", compressed},
    {257, "ustar", "this is a tar archive; unpack it first"},
    {0, "{", "this is JSON text, not a binary ONNX model"},
};

static const char *match(const signature *table, int count, const char *bytes, size_t size) {
    for (const signature *at = table; at < table + count; at++) {
        size_t length = strlen(at->magic);
        if (size >= at->offset + length && strncasecmp(bytes + at->offset, at->magic, length) == 0)
            return at->verdict;
    }
    return NULL;
}

static bool is_text(const unsigned char *bytes, size_t size) {
    for (size_t i = 0; i < size && i < 512; i++)
        if (bytes[i] < ' ' && bytes[i] != '\n' && bytes[i] != '\r' && bytes[i] != '\t')
            return false;
    return true;
}

const char *pl_sniff_download(const void *bytes, size_t size) {
    if (size == 0) return "the file is empty (0 bytes); its download or export may have failed";
    const char *text = bytes;
    /* A page may start with blank lines or a byte order mark. */
    for (; size > 0 && *text && strchr(" \t\r\n\xef\xbb\xbf", *text); size--)
        text++;
    return match(downloads, PL_COUNT(downloads), text, size);
}

const char *pl_sniff(const void *bytes, size_t size) {
    const char *verdict = pl_sniff_download(bytes, size);
    if (!verdict) verdict = match(formats, PL_COUNT(formats), bytes, size);
    if (!verdict && is_text(bytes, size)) verdict = "this is text, not a binary ONNX model";
    return verdict;
}
