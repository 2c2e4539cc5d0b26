#include "api/language/transcript.h"

#include <string.h>

#include "base/sizes.h"

enum {
    REPLACEMENT_BYTES = 3 /* what a stray byte becomes */
};

size_t transcript_bytes(size_t tokens, size_t longest)
{
    return size_product(size_product(tokens + 1, longest + REPLACEMENT_BYTES), REPLACEMENT_BYTES);
}

bool check_stop_texts(const sinew_request *request, Error *error)
{
    for (size_t i = 0; i < request->stop_text_count; i++) {
        const char *stop = request->stop_texts ? request->stop_texts[i] : NULL;

        /* One that starts inside a character would cut the answer there. */
        if (!stop || !stop[0] || (stop[0] & 0xc0) == 0x80)
            return fail(error, SINEW_BAD_INPUT, "stop text %zu is empty or not UTF-8", i + 1);
    }
    return true;
}

Transcript transcript_begin(const sinew_request *request, char *text)
{
    text[0] = '\0';
    return (Transcript){.request = request, .text = text};
}

/* Cuts the text at a stop text, or else returns where the earliest unfinished one starts. */
static size_t find_stop(Transcript *transcript)
{
    const sinew_request *request = transcript->request;
    size_t held = transcript->length;
    for (size_t place = transcript->streamed; place < transcript->length; place++) {
        size_t rest = transcript->length - place;
        for (size_t i = 0; i < request->stop_text_count; i++) {
            size_t length = strnlen(request->stop_texts[i], rest + 1);
            if (memcmp(transcript->text + place, request->stop_texts[i], smaller(length, rest)) !=
                0)
                continue;

            if (length <= rest) {
                transcript->has_stopped = true;
                transcript->length = place;
                return place;
            }
            held = smaller(held, place);
        }
    }
    return held;
}

static bool stream_to(Transcript *transcript, size_t end)
{
    const sinew_request *request = transcript->request;
    size_t first = transcript->streamed;
    transcript->text[transcript->length] = '\0';
    transcript->streamed = end;
    return end == first || !request->on_text ||
           request->on_text(request->context, transcript->text + first, end - first);
}

bool transcript_add(Transcript *transcript, const char *bytes, size_t length)
{
    if (transcript->drops_space && length > 0) {
        transcript->drops_space = false;
        length -= *bytes == ' ';
        bytes += *bytes == ' ';
    }

    char *end = transcript->text + transcript->length;
    transcript->length += utf8_stream_add(&transcript->stream, bytes, length, end);
    return stream_to(transcript, find_stop(transcript));
}

bool transcript_end(Transcript *transcript)
{
    if (!transcript->has_stopped)
        transcript->length +=
            utf8_stream_end(&transcript->stream, transcript->text + transcript->length);
    return stream_to(transcript, transcript->length);
}
