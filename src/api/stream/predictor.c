#include "api/stream/predictor.h"

#include <stdlib.h>
#include <string.h>

#include "base/float_mode.h"
#include "base/thread.h"

static void predict(Predictor *predictor)
{
    predictor->outcome.status = SINEW_OK;
    predict_from_history(predictor->session, predictor->observations, predictor->observation_count,
                         &predictor->outcome);
    predictor->finished = predictor->clock.read(predictor->clock.context);

    pthread_mutex_lock(&predictor->mutex);
    atomic_store(&predictor->is_computing, false);
    pthread_cond_broadcast(&predictor->done);
    pthread_mutex_unlock(&predictor->mutex);
}

static void *predictor_main(void *argument)
{
    Predictor *predictor = argument;
    float_mode_enter();
    while (!atomic_load(&predictor->is_stopping))
        if (sem_wait(&predictor->orders) == 0 && !atomic_load(&predictor->is_stopping))
            predict(predictor);
    return NULL;
}

bool predictor_create(Predictor *predictor, const sinew_model *model,
                      const sinew_session_options *options, Clock clock, Error *error)
{
    predictor->clock = clock;
    sem_init(&predictor->orders, 0, 0);
    pthread_mutex_init(&predictor->mutex, NULL);
    pthread_cond_init(&predictor->done, NULL);
    if (sinew_session_create(model, options, &predictor->session, error) != SINEW_OK)
        return false;

    predictor->observations =
        allocate(model->info.observation_steps, sizeof *predictor->observations, error);
    if (!predictor->observations)
        return false;

    int cause = start_thread(&predictor->thread, predictor_main, predictor);
    predictor->has_thread = cause == 0;
    return cause == 0 || fail(error, SINEW_OUT_OF_MEMORY, "cannot start the stream's thread: %s",
                              strerror(cause));
}

void predictor_free(Predictor *predictor)
{
    if (predictor->has_thread) {
        atomic_store(&predictor->is_stopping, true);
        sinew_session_cancel(predictor->session);
        sem_post(&predictor->orders);
        pthread_join(predictor->thread, NULL);
    }

    sinew_session_free(predictor->session);
    free(predictor->observations);
    pthread_cond_destroy(&predictor->done);
    pthread_mutex_destroy(&predictor->mutex);
    sem_destroy(&predictor->orders);
}

void predictor_engage(Predictor *predictor)
{
    atomic_store(&predictor->session->runner.is_cancelled, false);
    atomic_store(&predictor->is_computing, true);
}

void predictor_wake(Predictor *predictor)
{
    sem_post(&predictor->orders);
}

void predictor_await(Predictor *predictor)
{
    pthread_mutex_lock(&predictor->mutex);
    while (predictor_is_computing(predictor))
        pthread_cond_wait(&predictor->done, &predictor->mutex);
    pthread_mutex_unlock(&predictor->mutex);
}
