/* A thread that makes one prediction at a time. Starting one and asking after it take no lock that
 * this thread ever holds, so they cannot be kept waiting by it. */
#ifndef SINEW_API_STREAM_PREDICTOR_H
#define SINEW_API_STREAM_PREDICTOR_H

#include <pthread.h>
#include <semaphore.h>

#include "api/session.h"

typedef struct {
    double (*read)(void *context);
    void *context;
} Clock;

typedef struct {
    Clock clock;

    /* These belong to the thread while it is computing, and otherwise to the stream. */
    sinew_session *session;
    sinew_observation *observations; /* oldest first */
    size_t observation_count;
    Error outcome;
    double finished;

    atomic_bool is_computing, is_stopping;
    sem_t orders;
    pthread_mutex_t mutex; /* only for predictor_await */
    pthread_cond_t done;
    pthread_t thread;
    bool has_thread;
} Predictor;

/* Free the predictor even after an error. */
bool predictor_create(Predictor *predictor, const sinew_model *model,
                      const sinew_session_options *options, Clock clock, Error *error);
void predictor_free(Predictor *predictor);

/* From the first it counts as computing, and the second makes it so. */
void predictor_engage(Predictor *predictor);
void predictor_wake(Predictor *predictor);

void predictor_await(Predictor *predictor);

static inline bool predictor_is_computing(const Predictor *predictor)
{
    return atomic_load(&predictor->is_computing);
}

#endif
