#include "cli/check/trace.h"

#include <string.h>

#include "base/strings.h"
#include "cli/inputs.h"

float *trace_append(const Context *context, Trace *trace, const char *name, size_t rows,
                    size_t width)
{
    Piece *piece = region_allocate(context->region, 1, sizeof *piece, context->error);
    float *values = region_allocate(context->region, rows * width, sizeof(float), context->error);
    name = region_format(context->region, context->error, "%s", name);
    if (!piece || !values || !name)
        return NULL;

    piece->tap = (sinew_tap){name, values, rows, width};
    *(trace->last ? &trace->last->next : &trace->first) = piece;
    trace->last = piece;
    return values;
}

const Piece *find_piece(const Piece *from, const char *name)
{
    while (from && strcmp(from->tap.name, name) != 0)
        from = from->next;
    return from;
}

const Trace *as_guide(const Trace *trace)
{
    const Piece *piece = trace->first;
    while (piece && !starts_with(piece->tap.name, "unrounded."))
        piece = piece->next;
    return piece ? trace : NULL;
}

typedef struct {
    Context context; /* with an error of its own, as a prediction overwrites the command's */
    Trace *trace;
} Listener;

static void keep_tap(void *listener, const sinew_tap *tap)
{
    Listener *l = listener;
    float *values = trace_append(&l->context, l->trace, tap->name, tap->rows, tap->width);
    if (values)
        memcpy(values, tap->values, tap->rows * tap->width * sizeof(float));
}

/* A guide of another shape is left for the comparison to find. */
static void follow_guide(void *listener, const char *name, float *values, size_t rows, size_t width)
{
    const Trace *trace = ((Listener *)listener)->trace;
    size_t row = 0;
    for (const Piece *p = find_piece(trace->first, name); p; p = find_piece(p->next, name))
        row += p->tap.rows;
    keep_tap(listener, &(sinew_tap){name, values, rows, width});

    const Piece *piece = trace->guide ? find_piece(trace->guide->first, name) : NULL;
    for (; piece && row >= piece->tap.rows; piece = find_piece(piece->next, name))
        row -= piece->tap.rows;
    if (piece && piece->tap.width == width && row + rows <= piece->tap.rows)
        memcpy(values, piece->tap.values + row * width, rows * width * sizeof(float));
}

static bool keep_logits(void *listener, const float *logits, size_t count)
{
    keep_tap(listener, &(sinew_tap){"logits", logits, 1, count});
    return true;
}

static void listen_to_prediction(Listener *listener, const Context *context, sinew_session *session,
                                 const sinew_observation *observation)
{
    const sinew_model_info *info = context->info;
    float *chunk = allocate_chunk(context);
    if (predict_chunk(context, session, observation, chunk))
        keep_tap(listener, &(sinew_tap){"actions", chunk, info->chunk_size, info->action_size});
}

/* The tokens go first, because a difference there explains all the others. */
static void listen_to_answer(Listener *listener, const Context *context, sinew_session *session,
                             sinew_request request)
{
    Trace *trace = listener->trace;
    request.on_logits = trace->has_only_results ? keep_logits : NULL;
    request.context = listener;
    trace_append(context, trace, "tokens", 0, 1);
    const sinew_answer *answer;
    if (!trace->first || sinew_generate(session, &request, &answer, context->error) != SINEW_OK)
        return;

    size_t count = answer->prompt_token_count;
    float *ids = region_allocate(context->region, count, sizeof *ids, context->error);
    for (size_t i = 0; ids && i < count; i++)
        ids[i] = (float)answer->prompt_tokens[i];
    trace->first->tap = (sinew_tap){"tokens", ids, count, 1};

    /* The stop token is missing, but only its logits matter. */
    trace->answer_count = answer->token_count + (answer->ending == SINEW_ENDED_AT_STOP_TOKEN);
    trace->answer =
        region_allocate(context->region, trace->answer_count, sizeof(int32_t), context->error);
    if (trace->answer)
        memcpy(trace->answer, answer->tokens, answer->token_count * sizeof(int32_t));
}

bool trace_inputs(const Context *context, const sinew_model *model, const Inputs *inputs,
                  Trace *trace)
{
    Context own = *context;
    own.info = sinew_model_describe(model);
    Error listening = {0};
    Listener listener = {*context, trace};
    listener.context.error = &listening;

    sinew_session *session;
    sinew_session_options options = session_options(context, &inputs->observation);
    options.on_tap = trace->has_only_results ? NULL : keep_tap;
    options.diagnostics =
        &(Diagnostics){.on_rounding = trace->keeps_unrounded || trace->guide ? follow_guide : NULL};
    options.observer_context = &listener;
    options.allow_missing_cameras |= context->arguments->reference != NULL;
    if (sinew_session_create(model, &options, &session, context->error) != SINEW_OK)
        return false;

    Phases start = phases_now(session);
    if (context->info->language)
        listen_to_answer(&listener, context, session, inputs->request);
    else
        listen_to_prediction(&listener, &own, session, &inputs->observation);
    phases_add_since(&trace->phases, start, session);
    trace->threads = sinew_session_describe(session)->threads;
    sinew_session_free(session);

    if (failed(&listening))
        *context->error = listening;
    return !failed(context->error);
}

bool trace_on_cpu(const Context *context, sinew_load_options options, const Inputs *inputs,
                  Trace *trace)
{
    options.device = SINEW_DEVICE_CPU;
    options.isa = SINEW_ISA_BEST;
    if (!options.diagnostics)
        options.diagnostics = &context->arguments->diagnostics;

    sinew_model *model;
    bool is_traced =
        sinew_model_load(context->path, &options, &model, context->error) == SINEW_OK &&
        trace_inputs(context, model, inputs, trace);
    sinew_model_free(model);
    return is_traced;
}

bool trace_in_f32(const Context *context, sinew_load_options options, const Inputs *inputs,
                  Trace *trace)
{
    options.precision = SINEW_PRECISION_F32;
    options.diagnostics = &(Diagnostics){.no_fusion = true};
    *trace = (Trace){.origin = "sinew in f32", .keeps_unrounded = true, .guide = trace->guide};
    return trace_on_cpu(context, options, inputs, trace);
}
