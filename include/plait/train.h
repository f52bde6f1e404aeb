/* Fine-tuning a model's weights. Settings have PyTorch's meanings and defaults.
 *
 * A batch, like a whole data set, is a dictionary of tensors whose first axis counts the samples:
 * one for each input of the model, by name, and the target. Any others are ignored. Only one thread
 * at a time may use a trainer. */
#ifndef PLAIT_TRAIN_H
#define PLAIT_TRAIN_H

#include "plait/model.h"
#include "plait/thread_pool.h"
#include "plait/value.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct plait_trainer plait_trainer;

/* Each is a mean over the batch. The first and last take logits; where the model ends in a Softmax
 * or a Sigmoid, they take what goes into that. */
typedef enum plait_loss {
    PLAIT_LOSS_CROSS_ENTROPY = 0, /* Against class numbers, or against the share of each class. */
    PLAIT_LOSS_MSE,
    PLAIT_LOSS_BCE,
} plait_loss;

/* A class number that leaves its place out of the loss. */
enum { PLAIT_IGNORED_CLASS = -100 };

typedef enum plait_optimizer { PLAIT_ADAMW = 0, PLAIT_SGD } plait_optimizer;

/* Zero, in options that lack `zero_is_zero`. It relies on the sign of a zero, which -ffast-math may
 * lose, so prefer plait_trainer_options_init(). */
#define PLAIT_ZERO (-0.0)

typedef struct plait_trainer_options {
    size_t size; /* sizeof(plait_trainer_options) */
    plait_loss loss;
    const char *target; /* The key in a batch of what the model should give. Required. */
    const char *of;     /* The value that is compared with it; NULL for the only float output. */
    /* The initializers to train, each by its exact name or by a glob; with none, every weight. */
    const char *const *wrt;
    int wrt_count;

    plait_optimizer optimizer;
    double learning_rate;         /* 0.001 */
    double weight_decay;          /* 0.01 for AdamW, and none for SGD. */
    double momentum;              /* Of SGD; none. */
    double beta1, beta2, epsilon; /* Of AdamW: 0.9, 0.999 and 1e-8. */
    double clip_norm; /* The most that the norm of all the gradients may be; 0, for no limit. */

    int threads;               /* 0 for one on each usable core. */
    plait_interrupt interrupt; /* Of each call. Its timeout counts from the start of that. */
    /* The initialiser sets this. Without it, a number that is 0 takes the default given above. */
    bool zero_is_zero;
    /* Where the workers come from; NULL for the default pool. Its size limits `threads`, and is
     * what 0 means there. */
    plait_thread_pool *thread_pool;
} plait_trainer_options;

/* Sets `optimizer` and its defaults, after which each number means what it says: a `weight_decay`
 * of 0 is no decay. `size` is `sizeof *options`. */
PLAIT_API void plait_trainer_options_init(plait_trainer_options *options, size_t size,
                                          plait_optimizer optimizer);

typedef struct plait_metrics {
    double loss;
    double accuracy; /* From 0 to 1; NaN for mean squared error. */
} plait_metrics;

/* Makes a trainer that starts from the model's weights. `example` is a batch of any size, which
 * shows the target's form. */
PLAIT_API plait_status plait_trainer_create(const plait_model *model,
                                            const plait_trainer_options *options,
                                            const plait_value *example, plait_trainer **out_trainer,
                                            plait_error *error);

PLAIT_API void plait_trainer_release(plait_trainer *trainer);

/* Warning number `index` from making the trainer and then from fitting, or NULL past the last. */
PLAIT_API const char *plait_trainer_warning(const plait_trainer *trainer, int index);

/* The weights that are trained, by name. They belong to the trainer, and each step changes them. */
PLAIT_API const plait_value *plait_trainer_weights(const plait_trainer *trainer);

/* Makes a model like the first, with a copy of the weights as they are now. */
PLAIT_API plait_status plait_trainer_model(const plait_trainer *trainer, plait_model **out_model,
                                           plait_error *error);

/* Measures the model on a batch, and changes nothing. */
PLAIT_API plait_status plait_trainer_evaluate(plait_trainer *trainer, const plait_value *batch,
                                              plait_metrics *out_metrics, plait_error *error);

/* The two halves of a step. The first makes a dictionary of the loss's gradients, by the weights'
 * names, and changes nothing. The second clips such gradients and moves the weights; if one is not
 * finite, it fails and changes nothing. */
PLAIT_API plait_status plait_trainer_gradients(plait_trainer *trainer, const plait_value *batch,
                                               plait_value **out_gradients,
                                               plait_metrics *out_metrics, plait_error *error);
PLAIT_API plait_status plait_trainer_apply(plait_trainer *trainer, const plait_value *gradients,
                                           plait_error *error);

/* Where plait_trainer_fit() stands, after each step. */
typedef struct plait_progress {
    int64_t epoch, epochs;    /* The first is 1. */
    int64_t step, steps;      /* Within the epoch. */
    plait_metrics training;   /* Over the epoch so far. */
    plait_metrics validation; /* After an epoch's last step, if data is held out; or else NaN. */
} plait_progress;

typedef struct plait_fit_options {
    size_t size;        /* sizeof(plait_fit_options) */
    int64_t epochs;     /* 1 */
    int64_t batch_size; /* 1, or what the model's inputs fix. A short last batch is kept. */
    int64_t accumulate; /* The batches that make up one step; 1. */
    bool no_shuffle;
    uint64_t seed;     /* Of the shuffling. */
    double validation; /* The share of the samples to hold out and measure on; none. */

    /* A file in which to keep the weights, the optimiser's state and the place in the data; or
     * NULL. It is written now and then, on an interruption, and at the end, and never holds a
     * weight that is not finite. A file that is there already, unless this trainer wrote it or
     * resumed from it, is kept under a new name, which plait_trainer_warning() gives. */
    const char *checkpoint;
    int64_t checkpoint_steps; /* Between writes; 0 for as often as costs little time. */
    bool resume; /* Goes on from the checkpoint, if there is one, to the same result. */

    /* Called after each step. Returns true to stop early, which is no failure. */
    bool (*report)(void *user, const plait_progress *progress);
    void *report_user;
} plait_fit_options;

/* Sets the defaults. `size` is `sizeof *options`. */
PLAIT_API void plait_fit_options_init(plait_fit_options *options, size_t size);

/* Trains on a data set. A loss that is not finite stops it, with the weights as they were. */
PLAIT_API plait_status plait_trainer_fit(plait_trainer *trainer, const plait_value *data,
                                         const plait_fit_options *options, plait_error *error);

/* Shuffles positions as plait_trainer_fit() does its samples in an epoch, of which the first is 1.
 */
PLAIT_API void plait_shuffle(uint64_t seed, int64_t epoch, int64_t *positions, int64_t count);

#ifdef __cplusplus
}
#endif

#endif
