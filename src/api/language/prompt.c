#include "api/language/prompt.h"

#include <stdlib.h>
#include <string.h>

#include "api/boundary.h"
#include "api/frame.h"
#include "api/language/model.h"
#include "api/model.h"

enum {
    MAX_ROLE_BYTES = 32,
    ALWAYS_COUNTED_BYTES = 1 << 20
};

typedef struct {
    TokenPrompt *prompt;
    const sinew_model *model;
    const sinew_request *request;
    const Vision *vision;
    size_t context_length;
    Error *error;
    size_t embeddings; /* that the markup in hand must have */
} Builder;

TokenPrompt prompt_create(size_t context_length, Error *error)
{
    TokenPrompt prompt = {.tokens = allocate(context_length, sizeof(int32_t), error)};
    prompt.coordinates = allocate(context_length, sizeof(Coordinates), error);
    return prompt;
}

void prompt_free(TokenPrompt *prompt)
{
    free(prompt->tokens);
    free(prompt->coordinates);
    free(prompt->pictures);
}

bool check_tokens(const int32_t *tokens, size_t count, size_t vocabulary, const char *name,
                  Error *error)
{
    if (count > 0 && !tokens)
        return fail(error, SINEW_BAD_INPUT, "the %s are counted, but NULL", name);

    for (size_t i = 0; i < count; i++)
        if (tokens[i] < 0 || (size_t)tokens[i] >= vocabulary)
            return fail(error, SINEW_BAD_INPUT,
                        "the %s hold id %d, but the model's vocabulary has %zu", name,
                        (int)tokens[i], vocabulary);
    return true;
}

static bool check_model_sees(const Builder *b)
{
    if (b->vision->family)
        return true;
    if (b->model->language->network.lacks_tower && b->model->language->onnx.count > 0)
        return fail(b->error, SINEW_BAD_INPUT,
                    "these ONNX files hold only the text model; for pictures, put the tower's "
                    "vision_encoder.onnx beside them");
    if (b->model->language->network.lacks_tower)
        return fail(b->error, SINEW_BAD_INPUT,
                    "this GGUF file holds only the text model; for pictures, give its tower with "
                    "--mmproj");
    return fail(b->error, SINEW_BAD_INPUT, "this model is text-only, and cannot see pictures");
}

static bool add_picture(const Builder *b, const sinew_frame *frame)
{
    TokenPrompt *prompt = b->prompt;
    Picture source;
    if (frame->format == SINEW_PIXELS_RGB_FLOATS)
        error_set(b->error, SINEW_BAD_INPUT, "a language model takes pictures as bytes");
    if (failed(b->error) || !check_model_sees(b) ||
        !picture_of_frame(frame, "the prompt", &source, b->error))
        return false;
    if (!source.bytes)
        return fail(b->error, SINEW_BAD_INPUT, "picture %zu has no pixels",
                    prompt->picture_count + 1);
    if (!check_resamplable(&source, b->error))
        return false;

    PlacedPicture *pictures = grow(prompt->pictures, &prompt->picture_capacity,
                                   prompt->picture_count + 1, sizeof *pictures, b->error);
    if (!pictures)
        return false;

    const Vision *vision = b->vision;
    size_t budget = b->request->max_picture_tokens;
    Extent extent = {source.width, source.height};
    PicturePlan whole = vision->family->plan(vision, extent, SIZE_MAX, b->error);
    PicturePlan plan =
        vision->family->plan(vision, extent, budget ? budget : vision->default_budget, b->error);

    prompt->reduced_count += plan_tokens(&plan) < plan_tokens(&whole);
    prompt->pictures = pictures;
    pictures[prompt->picture_count++] = (PlacedPicture){.source = source, .plan = plan};
    return !failed(b->error);
}

static Digest digest_picture(const PlacedPicture *picture)
{
    const Picture *source = &picture->source;
    const size_t facts[] = {source->width, source->height, source->pixel_step,
                            source->colour_offsets[0]};
    Hash hash = hash_begin(HASH_SHA256);
    hash_add(&hash, facts, sizeof facts);
    hash_add(&hash, &picture->plan, sizeof picture->plan);
    for (size_t line = 0; line < source->height; line++)
        hash_add(&hash, source->bytes + line * source->line_step,
                 source->width * source->pixel_step);
    return hash_end(&hash);
}

/* It counts past the context, so that the refusal can give the whole length. */
static void add_token(const Builder *b, int32_t token)
{
    if (b->prompt->count < b->context_length)
        b->prompt->tokens[b->prompt->count] = token;
    b->prompt->count++;
}

typedef void TokenUser(const Builder *b, const int32_t *tokens, size_t count);

static void encode(const Builder *b, const char *text, size_t length, EncodeOptions options,
                   TokenUser *use)
{
    /* It would take seconds and gigabytes to count the tokens of a text that cannot fit. */
    const Tokenizer *tokenizer = b->model->tokenizer;
    if (length > ALWAYS_COUNTED_BYTES &&
        length > size_product(b->context_length, tokenizer_longest(tokenizer))) {
        error_set(b->error, SINEW_BAD_INPUT,
                  "the prompt has %zu bytes, which is far more than a context of %zu tokens holds",
                  length, b->context_length);
        return;
    }

    TokenizerScratch *scratch = tokenizer_scratch_create(tokenizer, length, b->error);
    Encoding encoding;
    if (scratch && tokenizer_encode(tokenizer, scratch, text, length, options, &encoding, b->error))
        use(b, encoding.ids, encoding.count);
    tokenizer_scratch_free(scratch);
}

static void add_markup_tokens(const Builder *b, const int32_t *tokens, size_t count)
{
    size_t embeddings = 0;
    for (size_t i = 0; i < count; i++) {
        add_token(b, tokens[i]);
        embeddings += tokens[i] == b->vision->token;
    }
    if (embeddings != b->embeddings)
        error_set(b->error, SINEW_BAD_FILE, "the tokenizer misreads a picture's markup");
}

static void place_picture(Builder b, size_t number)
{
    PlacedPicture *picture = &b.prompt->pictures[number];
    Markup markup = {.error = b.error};
    b.vision->family->mark_up(b.vision, &picture->plan, number, &markup);
    b.embeddings = plan_tokens(&picture->plan);

    picture->rows.first = b.prompt->count;
    if (!failed(b.error))
        encode(&b, markup.text, markup.length, (EncodeOptions){0}, add_markup_tokens);
    picture->rows.count = b.prompt->count - picture->rows.first;
    free(markup.text);
}

static void add_tokens_and_pictures(const Builder *b, const int32_t *tokens, size_t count)
{
    size_t picture_count = b->prompt->picture_count;
    size_t places = 0;
    for (size_t i = 0; i < count; i++) {
        if (picture_count == 0 || tokens[i] != b->vision->token)
            add_token(b, tokens[i]);
        else if (places++ < picture_count)
            place_picture(*b, places - 1);
    }

    if (places != picture_count)
        error_set(b->error, SINEW_BAD_INPUT,
                  "there are %zu pictures, but the prompt or its template has places for %zu",
                  picture_count, places);
}

/* A template may build a special token around the role, so that must be a plain word. */
static bool take_message(const Builder *b, const sinew_message *message, size_t number)
{
    const char *role = message->role ? message->role : "";
    size_t length = strspn(role, "abcdefghijklmnopqrstuvwxyz_");
    if (length == 0 || length > MAX_ROLE_BYTES || role[length])
        return fail(b->error, SINEW_BAD_INPUT,
                    "message %zu needs a role such as \"user\", not \"%.40s\"", number, role);

    for (size_t i = 0; i < message->part_count; i++) {
        const sinew_part *part = message->parts ? &message->parts[i] : NULL;
        if (!part || !part->text == !part->picture)
            return fail(b->error, SINEW_BAD_INPUT,
                        "part %zu of message %zu must be either text or a picture", i + 1, number);
        if (part->picture && !add_picture(b, part->picture))
            return false;
    }
    return true;
}

static void add_conversation(const Builder *b)
{
    const sinew_request *request = b->request;
    size_t count = request->message_count;
    sinew_message *messages = allocate(count, sizeof *messages, b->error);

    /* The caller's array has the stride of the caller's header. */
    const uint8_t *given = (const uint8_t *)request->messages;
    for (size_t i = 0; messages && i < count; i++, given += request->messages->size)
        if (!adopt_struct(&messages[i], sizeof *messages, given, "sinew_message", b->error) ||
            !take_message(b, &messages[i], i + 1))
            break;

    Rendering rendering = {0};
    Conversation conversation = {messages,
                                 count,
                                 request->template_variables,
                                 .opens_answer = true,
                                 .tools = request->tools,
                                 .thinking = request->thinking};
    if (!failed(b->error) &&
        render_conversation(&b->model->language->chat, conversation, &rendering, b->error))
        encode(b, rendering.text, rendering.length, (EncodeOptions){.is_typed = rendering.is_typed},
               add_tokens_and_pictures);
    rendering_free(&rendering);
    free(messages);
}

static bool check_length(const Builder *b)
{
    size_t count = b->prompt->count;
    size_t most = b->model->language->info.context_length;
    if (count == 0)
        return fail(b->error, SINEW_BAD_INPUT, "the prompt has no tokens");
    if (count >= most)
        return fail(b->error, SINEW_BAD_INPUT,
                    "the prompt has %zu tokens, but the model's context holds %zu, answer included",
                    count, most);
    if (count >= b->context_length)
        return fail(b->error, SINEW_BAD_INPUT,
                    "the prompt has %zu tokens, but the session's context holds %zu, answer "
                    "included; raise it with --context, up to %zu",
                    count, b->context_length, most);
    return true;
}

static void locate_tokens(TokenPrompt *prompt, const Vision *vision)
{
    prompt->length = prompt->next_position = prompt->count;
    for (size_t row = 0; row < prompt->count; row++)
        prompt->coordinates[row] = text_coordinates(row);

    MarkedPrompt marked = {prompt->tokens, prompt->count, prompt->pictures, prompt->picture_count};
    if (prompt->picture_count > 0 && vision->family->locate)
        prompt->next_position = vision->family->locate(vision, marked, prompt->coordinates);
}

bool build_prompt(TokenPrompt *prompt, const sinew_model *model, const sinew_request *request,
                  size_t context_length, Error *error)
{
    const Vision *vision = &model->language->network.vision;
    Builder b = {prompt, model, request, vision, context_length, error, 0};
    size_t vocabulary = model->language->info.vocabulary;
    bool has_messages = request->messages && request->message_count > 0;
    prompt->count = 0;
    prompt->picture_count = 0;
    prompt->reduced_count = 0;

    if (has_messages + (request->text != NULL) + (request->tokens != NULL) != 1)
        return fail(error, SINEW_BAD_INPUT,
                    "a request needs exactly one of messages, text and tokens");
    if (request->picture_count > 0 && (has_messages || !request->pictures))
        return fail(error, SINEW_BAD_INPUT,
                    "`pictures` go with raw text or tokens; a message has its own as parts");
    for (size_t i = 0; i < request->picture_count; i++)
        if (!add_picture(&b, &request->pictures[i]))
            return false;

    if (has_messages)
        add_conversation(&b);
    else if (request->text)
        encode(&b, request->text, strlen(request->text),
               (EncodeOptions){.add_special_tokens = true}, add_tokens_and_pictures);
    else
        add_tokens_and_pictures(&b, request->tokens, request->token_count);

    if (failed(error) || !check_length(&b) ||
        !check_tokens(prompt->tokens, prompt->count, vocabulary, "prompt's tokens", error))
        return false;

    for (size_t i = 0; i < prompt->picture_count; i++)
        prompt->pictures[i].digest = digest_picture(&prompt->pictures[i]);
    locate_tokens(prompt, vision);
    return true;
}

static size_t picture_start(const TokenPrompt *prompt, size_t index)
{
    return index < prompt->picture_count ? prompt->pictures[index].rows.first : SIZE_MAX;
}

size_t shared_prefix(const TokenPrompt *a, const TokenPrompt *b)
{
    size_t same = 0;
    while (same < smaller(a->picture_count, b->picture_count) &&
           picture_start(a, same) == picture_start(b, same) &&
           strcmp(a->pictures[same].digest.text, b->pictures[same].digest.text) == 0)
        same++;

    size_t most = smaller(smaller(a->count, b->count),
                          smaller(picture_start(a, same), picture_start(b, same)));
    size_t count = 0;
    while (count < most && a->tokens[count] == b->tokens[count] &&
           memcmp(&a->coordinates[count], &b->coordinates[count], sizeof(Coordinates)) == 0)
        count++;
    return count;
}
