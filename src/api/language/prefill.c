/* Runs a prompt in chunks, from where it leaves what the caches hold. A view goes through the tower
 * only when one of its rows is reached. */
#include <math.h>

#include "api/language/snapshots.h"
#include "base/clock.h"

typedef struct {
    Generator *generator;
    const sinew_request *request;
    size_t count; /* the prompt's tokens */
    SnapshotPlan plan;

    /* The picture that is cut into views, and its view whose rows the tower's slots hold. */
    const PlacedPicture *picture;
    Views views;
    size_t view;

    /* In rows, where a picture's count twice: in the tower, and in the decoder. */
    size_t work, work_done, view_work;
    double reported;
} Prefill;

/* The picture whose embedding belongs in this row, or NULL for a token of text. */
static const PlacedPicture *picture_at(const Generator *generator, size_t row)
{
    const TokenPrompt *prompt = &generator->cached;
    if (prompt->tokens[row] != generator->network->vision.token)
        return NULL;

    for (size_t i = 0; i < prompt->picture_count; i++)
        if (row - prompt->pictures[i].rows.first < prompt->pictures[i].rows.count)
            return &prompt->pictures[i];
    return NULL;
}

/* A tower of several stages would seem to start again with each. */
static bool report_progress(Prefill *p, double share_of_view)
{
    double done = (double)p->work_done + share_of_view * (double)p->view_work;
    p->reported = fmax(p->reported, done / (double)p->work);
    return !p->request->on_progress || p->request->on_progress(p->request->context, p->reported) ||
           fail(p->generator->runner->error, SINEW_CANCELLED, "the request was cancelled");
}

static void follow_tower(void *p, double share)
{
    report_progress(p, share);
}

static bool see(Prefill *p, const PlacedPicture *picture, ViewRows found)
{
    if (p->picture == picture && p->view == found.view)
        return true;
    if (!report_progress(p, 0))
        return false;

    Generator *generator = p->generator;
    const Vision *vision = &generator->network->vision;
    Runner *runner = generator->runner;
    double start = clock_seconds();
    if (p->picture != picture) {
        views_free(&p->views);
        p->views = vision_cut(vision, picture, runner->workspace.pool, runner->error);
    }

    p->picture = picture;
    p->view = found.view;
    p->view_work = found.rows.count;
    runner->watcher = (Watcher){follow_tower, p};
    bool has_seen =
        !failed(runner->error) && vision_see(vision, runner, &picture->plan, p->views, p->view);
    runner->watcher = (Watcher){0};

    p->work_done += p->view_work;
    generator->answer.view_count += has_seen;
    generator->answer.vision_seconds += clock_seconds() - start;
    return has_seen;
}

/* These two embed a run of rows that ends by `end`, and return its length. */

static size_t embed_view(Prefill *p, const PlacedPicture *picture, size_t row, size_t end)
{
    const Language *network = p->generator->network;
    size_t index = 0;
    for (size_t earlier = picture->rows.first; earlier < row; earlier++)
        index += p->generator->cached.tokens[earlier] == network->vision.token;

    ViewRows found = find_view_rows(&network->vision, &picture->plan, index);
    Span rows = {found.rows.first, smaller(found.rows.count, end - row)};
    if (see(p, picture, found))
        vision_embed(&network->vision, &network->text, p->generator->runner, rows);
    return rows.count;
}

static size_t embed_text(Generator *generator, size_t row, size_t end)
{
    size_t count = 1;
    while (row + count < end && !picture_at(generator, row + count))
        count++;
    embed_tokens(generator, (Span){row, count});
    return count;
}

static const float *run_chunk(Prefill *p)
{
    Generator *generator = p->generator;
    Error *error = generator->runner->error;
    size_t first = generator->cached.count;
    size_t end = next_snapshot_row(&p->plan, first, smaller(first + generator->chunk, p->count));

    for (size_t row = first; row < end && !failed(error);) {
        const PlacedPicture *picture = picture_at(generator, row);
        row += picture ? embed_view(p, picture, row, end) : embed_text(generator, row, end);
    }

    const float *logits = text_run(&generator->network->text, generator->runner, first,
                                   generator->cached.coordinates + first, end == p->count);
    if (failed(error))
        return NULL;

    generator->cached.count = end;
    save_snapshots(&p->plan, generator->runner);
    p->work_done += end - first;
    return report_progress(p, 0) ? logits : NULL;
}

const float *prefill(Generator *generator, const sinew_request *request)
{
    TokenPrompt prompt = generator->incoming;
    Prefill p = {.generator = generator, .request = request, .count = prompt.count};
    if (!check_caches_fit(generator, prompt.count) || !make_room_for_views(generator, &prompt))
        return NULL;

    /* The last token runs even if it is cached, for its logits. */
    size_t shared = smaller(shared_prefix(&generator->cached, &prompt), prompt.count - 1);
    p.plan = resume_state(generator, request, shared);
    prompt.count = p.plan.first;
    generator->incoming = generator->cached;
    generator->cached = prompt;
    generator->answer.cached_token_count = prompt.count;
    for (size_t row = prompt.count; row < p.count; row++)
        p.work += picture_at(generator, row) ? 2 : 1;

    const float *logits = NULL;
    while (generator->cached.count < p.count && !failed(generator->runner->error))
        logits = run_chunk(&p);
    views_free(&p.views);
    return logits;
}
