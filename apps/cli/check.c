/* `sinew check`. */
#include <math.h>
#include <stdio.h>

#include "cli/comparison.h"
#include "cli/inputs.h"
#include "cli/language/turns.h"
#include "cli/placement.h"

enum {
    DEFAULT_ANSWER_TOKENS = 32
};

static const struct {
    const char *word, *key;
} MEASURES[] = {[BY_RELATIVE] = {"relative", "relative_l2_limit"},
                [BY_LARGEST] = {"largest", "largest_error_limit"},
                [BY_DIVERGENCE] = {"mean KL", "mean_kl_limit"}};

static void print_table(const Context *context, const char *origin, const Comparison *comparisons,
                        size_t count)
{
    const sinew_model_info *info = context->info;
    printf("%s in %s on %s (%s), against %s\n\n", info->architecture, info->precision, info->device,
           info->isa, origin);
    printf("%-20s %12s %14s   %-18s %s\n", "stage", "relative L2", "largest error", "limit", "");
    for (const Comparison *c = comparisons; c < comparisons + count; c++) {
        char limit[32] = "none in i8";
        if (isfinite(c->limit))
            snprintf(limit, sizeof limit, "%.1e %s", c->limit, MEASURES[c->measure].word);
        printf("%-20s %12.2e %14.2e   %-18s %s\n", c->name, c->relative, c->largest, limit,
               passes(c) ? "ok" : "FAILED");
    }

    for (const Comparison *c = comparisons; c < comparisons + count; c++)
        if (c->rows > 0)
            printf("\nmean KL %.2e; the same likeliest token at %zu of %zu places\n", c->divergence,
                   c->rows - c->other_choices, c->rows);
}

static void print_json(const Context *context, const Trace *ours, const char *origin,
                       const Comparison *comparisons, size_t count)
{
    JsonWriter writer = begin_result(context, ours->threads);
    write_text(&writer, "reference", origin);

    bool all_pass = true;
    write_open(&writer, "stages", '[');
    for (const Comparison *c = comparisons; c < comparisons + count; c++) {
        write_open(&writer, NULL, '{');
        write_text(&writer, "name", c->name);
        write_number(&writer, "relative_l2", c->relative);
        write_number(&writer, "largest_error", c->largest);
        write_number(&writer, MEASURES[c->measure].key, c->limit);
        if (c->rows > 0) {
            write_number(&writer, "mean_kl", c->divergence);
            write_flag(&writer, "same_choices", c->other_choices == 0);
        }
        write_flag(&writer, "passed", passes(c));
        write_close(&writer, '}');
        all_pass &= passes(c);
    }
    write_close(&writer, ']');

    write_flag(&writer, "passed", all_pass);
    end_result(&writer);
}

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

static bool trace_in_f32(const Context *context, Inputs *inputs, Trace *trace)
{
    const Arguments *arguments = context->arguments;
    if (!choose_inputs(context, inputs))
        return false;

    sinew_load_options options = arguments->load;
    options.precision = SINEW_PRECISION_F32;
    options.device = SINEW_DEVICE_CPU;
    options.isa = SINEW_ISA_BEST;
    options.no_fusion = true;
    trace->origin = "sinew in f32";

    sinew_model *model;
    bool is_traced =
        sinew_model_load(context->path, &options, &model, context->error) == SINEW_OK &&
        trace_inputs(context, model, inputs, trace);
    sinew_model_free(model);
    return is_traced;
}

bool run_check(const Context *context)
{
    const char *recording = context->arguments->reference;
    Inputs inputs = {0};
    Trace ours = {0};
    Trace theirs = {0};
    if (recording ? !read_recording(context, recording, &inputs, &theirs)
                  : !trace_in_f32(context, &inputs, &theirs))
        return false;

    inputs.request.forced_tokens = theirs.answer;
    inputs.request.forced_token_count = theirs.answer_count;
    if (!trace_inputs(context, context->model, &inputs, &ours))
        return false;

    Comparison comparisons[MAX_COMPARISONS];
    size_t count = compare_traces(&ours, &theirs, context->info->precision, comparisons);

    if (context->arguments->json)
        print_json(context, &ours, theirs.origin, comparisons, count);
    else
        print_table(context, theirs.origin, comparisons, count);

    for (const Comparison *c = comparisons; c < comparisons + count; c++)
        if (!passes(c))
            return fail(context->error, SINEW_BAD_INPUT,
                        "the check failed: \"%s\" is the first stage outside its tolerance%s",
                        c->name,
                        isinf(c->largest) ? " (its shape differs, or it is not finite)" : "");
    return true;
}
