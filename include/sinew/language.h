/* Language models and tokenizers. This is part of sinew.h, so include that. */
#ifndef SINEW_LANGUAGE_H
#define SINEW_LANGUAGE_H

/* ---- Generating text ---- */

/* Either text, or an upright picture whose `camera` is not read. */
typedef struct sinew_part {
    const char *text;
    const sinew_frame *picture;
} sinew_part;

typedef struct sinew_tool_call {
    const char *id;               /* optional, and NULL in an answer */
    const char *name, *arguments; /* the second is a JSON object */
} sinew_tool_call;

/* All text is UTF-8. What spells a special token in a message or a tool stays plain text. */
typedef struct sinew_message {
    size_t size;
    const char *role; /* "system", "user", "assistant", "tool", or another of the template's */

    /* The content is the parts, and then the text. Either may be NULL. */
    const sinew_part *parts;
    size_t part_count;
    const char *text;

    const char *reasoning; /* these three are an assistant's, as its answer had them */
    const sinew_tool_call *tool_calls;
    size_t tool_call_count;
    const char *tool_call_id; /* the call that a tool answers. NULL: the next in order */
} sinew_message;

typedef enum sinew_thinking {
    SINEW_THINKING_DEFAULT = 0, /* the template's */
    SINEW_THINKING_ON = 1,
    SINEW_THINKING_OFF = 2
} sinew_thinking;

typedef struct sinew_request {
    size_t size;

    /* The prompt is exactly one of three. A whole conversation goes through the chat template, */
    const sinew_message *messages;
    size_t message_count;
    const char *template_variables; /* NULL, or a JSON object such as {"date_string": "1 May"} */
    const char *tools;              /* NULL, or a JSON list of functions, as in OpenAI's API */
    sinew_thinking thinking; /* reasoning and calls come apart from the text: see docs/tools.md */

    /* or raw text, whose special tokens count, gets only the tokenizer's opening token, */
    const char *text;

    /* or ids are taken as they are. In these two, each picture_token takes the next picture. */
    const int32_t *tokens;
    size_t token_count;
    const sinew_frame *pictures;
    size_t picture_count;

    /* A picture gets fewer or smaller views until they have at most this many tokens, but always
     * one. 0: the family's default, which docs/language-models.md gives. */
    size_t max_picture_tokens;

    /* In this order, as in transformers. Zero turns each off, and a temperature of 0 is greedy. */
    float repetition_penalty;                  /* divides, for tokens of the prompt and answer */
    float presence_penalty, frequency_penalty; /* subtract, for those of the answer */
    float temperature;
    size_t top_k;
    float top_p, min_p;
    uint64_t seed; /* one seed gives the same answer on every CPU */

    /* The answer ends at the first of these, at one of the model's stop tokens, or when the context
     * is full. It holds no stop token. A stop text is cut from its text, but not from its tokens;
     * one that spells a special token counts as that stop token. */
    size_t max_tokens; /* 0: no limit */
    const char *const *stop_texts;
    size_t stop_text_count;
    const int32_t *stop_tokens;
    size_t stop_token_count;

    /* For scoring: the answer is these, whatever the logits and the stop tokens say. */
    const int32_t *forced_tokens;
    size_t forced_token_count;

    /* Called on the generating thread, and may be NULL. Return false to cancel. on_progress follows
     * the prompt. on_logits comes before each choice and its penalties, and on_token after it, with
     * the same logits. on_text gets the next whole characters, not terminated, once they cannot be
     * the start of a stop text. */
    bool (*on_progress)(void *context, double fraction);
    bool (*on_logits)(void *context, const float *logits, size_t count);
    bool (*on_token)(void *context, int32_t token, const float *logits, size_t count);
    bool (*on_text)(void *context, const char *text, size_t length);
    bool (*on_reasoning)(void *context, const char *text, size_t length);
    bool (*on_tool_call)(void *context, const sinew_tool_call *call);
    void *context;
} sinew_request;

typedef enum sinew_ending {
    SINEW_ENDED_AT_STOP_TOKEN = 0,
    SINEW_ENDED_AT_STOP_TEXT = 1,
    SINEW_ENDED_AT_MAX_TOKENS = 2,
    SINEW_ENDED_AT_FULL_CONTEXT = 3,
    SINEW_ENDED_BY_CANCEL = 4,
    SINEW_ENDED_WITH_TOOL_CALLS = 5 /* at a stop token, to wait for their results */
} sinew_ending;

typedef struct sinew_answer {
    const char *text;      /* terminated; no special tokens but markers that came to nothing */
    const char *reasoning; /* terminated, and empty if there was none */
    size_t length, reasoning_length;
    const sinew_tool_call *tool_calls;
    size_t tool_call_count;
    sinew_ending ending;

    const int32_t *tokens, *prompt_tokens;
    size_t token_count, prompt_token_count;
    size_t cached_token_count;    /* of the prompt's, those that did not have to run again */
    size_t view_count;            /* those that went through the vision tower */
    size_t reduced_picture_count; /* given fewer tokens by max_picture_tokens */

    /* Up to the first logits, the tower's share of that, and from then on. */
    double prompt_seconds, vision_seconds, answer_seconds;
} sinew_answer;

/* Answers a prompt. Whatever start it shares with the session's last prompt and answer, pictures
 * included, does not run again, and the logits are the same bytes either way. `*answer` lasts until
 * the session's next call. After SINEW_CANCELLED it holds what there was, and after any other
 * failure it is NULL. */
SINEW_API sinew_status sinew_generate(sinew_session *session, const sinew_request *request,
                                      const sinew_answer **answer, sinew_error *error);

/* ---- Tokenizers ---- */

/* Immutable, and free to be shared between threads. */
typedef struct sinew_tokenizer sinew_tokenizer;

/* Loads only the tokenizer of anything that sinew_model_load takes, or a tokenizer's file. The
 * options may be NULL. Those about the checkpoint count, and those about how it runs do not. */
SINEW_API sinew_status sinew_tokenizer_load(const char *path, const sinew_load_options *options,
                                            sinew_tokenizer **tokenizer, sinew_error *error);

/* NULL is allowed. */
SINEW_API void sinew_tokenizer_free(sinew_tokenizer *tokenizer);

/* The ids of exactly this text, in which special tokens count. `*count` is how many there are, and
 * the first `capacity` of them are written. */
SINEW_API sinew_status sinew_tokenize(const sinew_tokenizer *tokenizer, const char *text,
                                      size_t length, int32_t *tokens, size_t capacity,
                                      size_t *count, sinew_error *error);

/* What a token stands for, which need not be whole characters and is not terminated. It lasts as
 * long as the tokenizer. The length is 0 for an id with no token. */
SINEW_API const char *sinew_token_bytes(const sinew_tokenizer *tokenizer, int32_t token,
                                        size_t *length);

#endif
