/* From an answer's tokens to its text, reasoning and calls. */
#ifndef SINEW_API_LANGUAGE_ANSWERING_H
#define SINEW_API_LANGUAGE_ANSWERING_H

#include "answer/parser.h"
#include "api/language/chat.h"
#include "api/language/transcript.h"
#include "text/buffers.h"

typedef struct {
    char *content, *reasoning;
    JsonOutput json;
    sinew_tool_call *calls;
} AnswerStore;

/* A session's room for the longest answer. Only what is used becomes resident. */
typedef struct {
    char *text;
    uint8_t *starts_special;
    AnswerStore stores[2]; /* in turn, because a request may point into the last answer */
    size_t turn;
    Buffers buffers;
} AnswerRoom;

size_t answer_room_bytes(size_t tokens, const Tokenizer *tokenizer);

/* Free it even after an error. */
void answer_room_create(AnswerRoom *room, size_t tokens, const Tokenizer *tokenizer, Error *error);
void answer_room_free(AnswerRoom *room);

/* One request's. It starts zeroed, and may not move. */
typedef struct {
    const Tokenizer *tokenizer;
    Toolset tools;
    Transcript transcript;
    AnswerParser parser;
} Answering;

/* Refuses tools and thinking that the model or the kind of prompt cannot honour. Only this one
 * allocates. Close it even after an error, or if it was never opened. */
bool answering_open(Answering *answering, const Chat *chat, const Tokenizer *tokenizer,
                    const sinew_request *request, Error *error);
void answering_close(Answering *answering);

void answering_begin(Answering *answering, AnswerRoom *room, const int32_t *prompt, size_t count);

/* These two return false if one of the request's callbacks cancels. The second calls them only if
 * `may_call`, fills in the answer's texts and calls, and amends its ending for those. */
bool answering_add(Answering *answering, int32_t token);
bool answering_end(Answering *answering, bool may_call, sinew_answer *answer);

#endif
