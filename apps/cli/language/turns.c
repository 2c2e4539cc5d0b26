#include "cli/language/turns.h"

#include "cli/text_file.h"
#include "image/decode.h"

bool read_picture(const Context *context, const char *path, sinew_frame *frame)
{
    Image image;
    path = with_home(path, context->region, context->error);
    if (!path || !photo_read(&image, path, context->error))
        return false;

    *frame = (sinew_frame){NULL, image.pixels, image.width, image.height, 0, SINEW_PIXELS_RGB};
    return region_adopt(context->region, image.pixels, context->error);
}

bool read_pictures(const Context *context, Question *question)
{
    const Arguments *arguments = context->arguments;
    question->picture_count = arguments->image_count;
    question->pictures = region_allocate(context->region, arguments->image_count + 1,
                                         sizeof(sinew_frame), context->error);
    for (size_t i = 0; question->pictures && i < arguments->image_count; i++)
        if (!read_picture(context, arguments->images[i].whole, &question->pictures[i]))
            return false;
    return question->pictures != NULL;
}

bool make_user_message(const Context *context, Question question, sinew_message *message)
{
    sinew_part *parts =
        region_allocate(context->region, 2 * question.picture_count, sizeof *parts, context->error);
    size_t count = 0;
    for (size_t i = 0; parts && i < question.picture_count; i++) {
        if (question.texts && question.texts[i])
            parts[count++].text = question.texts[i];
        parts[count++].picture = &question.pictures[i];
    }

    *message = (sinew_message){sizeof *message, "user", parts, count, .text = question.text};
    return !failed(context->error);
}

bool pose_question(const Context *context, Question question, sinew_request *request)
{
    sinew_message *messages = region_allocate(context->region, 2, sizeof *messages, context->error);
    if (!messages)
        return false;

    messages[0] =
        (sinew_message){.size = sizeof *messages, .role = "system", .text = question.system};
    request->messages = question.system ? messages : messages + 1;
    request->message_count = question.system ? 2 : 1;
    return make_user_message(context, question, &messages[1]);
}
