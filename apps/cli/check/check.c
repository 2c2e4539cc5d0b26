/* `sinew check`. */
#include <math.h>
#include <string.h>

#include "cli/check/levers.h"
#include "cli/check/report.h"
#include "cli/inputs.h"
#include "cli/language/turns.h"

enum {
    DEFAULT_ANSWER_TOKENS = 32
};

static bool choose_question(const Context *context, sinew_request *request)
{
    const Arguments *arguments = context->arguments;
    const sinew_language_info *language = context->info->language;
    *request = (sinew_request){.size = sizeof *request,
                               .max_tokens = arguments->request.max_tokens,
                               .max_picture_tokens = arguments->request.max_picture_tokens};
    if (request->max_tokens == 0)
        request->max_tokens = DEFAULT_ANSWER_TOKENS;

    Question question = {.system = arguments->system, .text = arguments->prompt};
    if (!read_pictures(context, &question))
        return false;
    if (!question.text)
        question.text = "Describe a robot arm that sorts fruit.";

    if (!gives_inputs(arguments) && language->view_tokens > 0) {
        question.pictures[question.picture_count++] =
            made_up_frame(context, language->view_side, language->view_side, 0);
        request->max_picture_tokens = language->view_tokens;
    }
    if (language->has_chat_template || question.system || arguments->image_count > 0)
        return pose_question(context, question, request);

    request->text = question.text;
    return true;
}

static bool choose_inputs(const Context *context, Inputs *inputs)
{
    if (context->info->language)
        return choose_question(context, &inputs->request);
    return gives_inputs(context->arguments)
               ? observation_from_arguments(context, &inputs->observation)
               : made_up_observation(context, &inputs->observation);
}

/* i8 has no tolerance, and a faulty NPU would pass without this. */
static void limit_by_cpu(const Context *context, const Inputs *inputs, const Trace *theirs,
                         Table *stages)
{
    Trace cpu = {.guide = as_guide(theirs)};
    if (!trace_on_cpu(context, context->arguments->load, inputs, &cpu))
        return;

    Table peers;
    compare_traces(&cpu, theirs, "i8", &peers);
    if (peers.count == stages->count)
        limit_by_peer(stages->comparisons, peers.comparisons, stages->count);
}

static void judge_table(const Table *table, Error *error)
{
    for (const Comparison *c = table->comparisons; c < table->comparisons + table->count; c++)
        if (!passes(c))
            error_set(error, SINEW_BAD_INPUT,
                      "the check failed: \"%s\" is the first stage outside its tolerance%s",
                      c->name,
                      isinf(c->largest) ? " (its shape differs, or it is not finite)" : "");
}

static void judge(const Findings *findings, Error *error)
{
    judge_table(&findings->recorded, error);
    judge_table(&findings->stages, error);
    if (findings->costs.rows_differ)
        error_set(error, SINEW_BAD_INPUT, "the check failed: --actions changed the first rows");
    if (findings->ran_again && !findings->repeats)
        error_set(error, SINEW_BAD_INPUT, "the check failed: a second run gave other bytes");
}

/* The second run has no taps, so its calls and times are those of ordinary use. */
static void examine(const Context *context, const Inputs *inputs, const Trace *theirs,
                    Findings *findings)
{
    Trace ours = {.guide = as_guide(theirs)};
    bool is_traced = trace_inputs(context, context->model, inputs, &ours);
    findings->stages.origin = theirs->origin;
    findings->threads = ours.threads;
    if (!is_traced)
        return;

    compare_traces(&ours, theirs, context->info->precision, &findings->stages);
    if (context->info->npu && strcmp(context->info->precision, "i8") == 0)
        limit_by_cpu(context, inputs, theirs, &findings->stages);

    if (ours.guide) {
        ours = (Trace){0};
        if (!trace_inputs(context, context->model, inputs, &ours))
            return;
        compare_free_actions(&ours, theirs, context->info->precision, &findings->stages);
    }

    Trace again = {.has_only_results = true};
    if (context->info->npu && trace_inputs(context, context->model, inputs, &again)) {
        findings->ran_again = true;
        findings->repeats =
            repeats_bytes(&ours, &again, context->info->language ? "logits" : "actions");
        findings->phases = again.phases;
    }

    judge(findings, context->error);
    if (pulls_levers(context) && !failed(context->error))
        finish_costs(context, &ours, &findings->costs);
}

/* The inputs, and what the engine should make of them. */
static bool set_expectations(const Context *context, Inputs *inputs, Trace *theirs,
                             Findings *findings)
{
    const char *recording = context->arguments->reference;
    if (recording ? !read_recording(context, recording, inputs, theirs) ||
                        !check_recorded_steps(context, theirs)
                  : !choose_inputs(context, inputs))
        return false;

    if (pulls_levers(context))
        return follow_levers(context, inputs, theirs, &findings->recorded, &findings->costs);
    return recording || trace_in_f32(context, context->arguments->load, inputs, theirs);
}

bool run_check(const Context *context)
{
    Inputs inputs = {0};
    Trace theirs = {0};
    Findings findings = {0};
    if (!set_expectations(context, &inputs, &theirs, &findings))
        return false;

    inputs.request.forced_tokens = theirs.answer;
    inputs.request.forced_token_count = theirs.answer_count;
    examine(context, &inputs, &theirs, &findings);
    report_check(context, &findings);
    return !failed(context->error);
}

void report_check_without_model(const Context *context)
{
    report_check(context, &(Findings){0});
}
