/* Fine-tuning a model's weights. Settings have PyTorch's meanings and defaults.
 *
 * A batch, like a whole data set, is a dictionary of tensors whose first axis counts the samples:
 * one for each input of the model, by name, and those that the loss needs. Any other gets a
 * warning. Only one thread at a time may use a trainer. */
#ifndef PLAIT_TRAIN_H
#define PLAIT_TRAIN_H

#include "plait/dataset.h"
#include "plait/model.h"
#include "plait/session.h"
#include "plait/thread_pool.h"
#include "plait/value.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct plait_trainer plait_trainer;

/* Each is a mean. Those of classes take logits; where the model ends in a Softmax or a Sigmoid,
 * they take what goes into that. */
typedef enum plait_loss {
    PLAIT_LOSS_CROSS_ENTROPY = 0, /* Against class numbers, or against the share of each class. */
    PLAIT_LOSS_MSE,
    PLAIT_LOSS_BCE,
    PLAIT_LOSS_OWN,        /* The mean of `of` itself. It has no target. */
    PLAIT_LOSS_NEXT_TOKEN, /* Cross-entropy of each position against the next of the target. */
    PLAIT_LOSS_CTC,   /* Against sequences of labels, padded with negative numbers or blanks. */
    PLAIT_LOSS_MODEL, /* The mean of the output of a term's `model`. */
} plait_loss;

/* A class number that leaves its place out of the loss. */
enum { PLAIT_IGNORED_CLASS = -100 };

/* One of the losses whose weighted sum is minimised. A setting that its kind lacks is refused. */
typedef struct plait_loss_term {
    size_t size; /* sizeof(plait_loss_term) */
    plait_loss loss;
    const char *target, *of; /* As in plait_trainer_options. */
    double weight;           /* In the sum. The initialiser sets 1, and 0 is 0. */

    /* Of cross-entropy and next-token. */
    double label_smoothing;
    const double *class_weights; /* One for each class, or none. */
    int64_t class_weight_count;
    /* Of those and CTC: the axis of `of` that has the classes, which may be negative. With 0 it is
     * inferred, and a warning tells of any doubt. */
    int class_axis;

    /* Of next-token: the key of an array that is 0 at padding, which neither predicts nor is
     * predicted. NULL takes "attention_mask", if that and the target are both inputs of the model.
     */
    const char *mask;

    /* Of CTC: the class that stands for no label, and the keys of each sample's count of frames and
     * of labels. NULL takes "input_lengths" and "target_lengths" if the example has them. */
    int64_t blank;
    const char *input_lengths, *target_lengths;

    /* Of PLAIT_LOSS_MODEL. Each of its inputs takes the trained model's value of that name, or else
     * the batch's array. The first two that find neither take `of` and `target`. Its own weights
     * are not trained. The trainer keeps a reference. */
    const plait_model *model;
} plait_loss_term;

enum { PLAIT_MAX_LOSS_TERMS = 32 };

/* Sets `loss` and its defaults. `size` is `sizeof *term`. */
PLAIT_API void plait_loss_term_init(plait_loss_term *term, size_t size, plait_loss loss);

/* How the learning rate falls to 0, after it has risen from 0 over the steps of any warm-up. */
typedef enum plait_schedule {
    PLAIT_SCHEDULE_CONSTANT = 0,
    PLAIT_SCHEDULE_COSINE,
    PLAIT_SCHEDULE_LINEAR,
} plait_schedule;

/* A learning rate of their own for the trained weights that a name or a glob matches. */
typedef struct plait_rate {
    const char *weights;
    double learning_rate;
} plait_rate;

typedef enum plait_optimizer { PLAIT_ADAMW = 0, PLAIT_SGD } plait_optimizer;

/* Zero, in options that lack `zero_is_zero`. It relies on the sign of a zero, which -ffast-math may
 * lose, so prefer plait_trainer_options_init(). */
#define PLAIT_ZERO (-0.0)

typedef struct plait_trainer_options {
    size_t size; /* sizeof(plait_trainer_options) */
    plait_loss loss;
    const char *target; /* The key in a batch of what the model should give. */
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

    /* Losses with more settings, or several. They take the place of `loss`, `target` and `of`. */
    const plait_loss_term *terms;
    int term_count;
    /* Values that let no gradient through, each by its exact name or by a glob. */
    const char *const *stop_gradient;
    int stop_gradient_count;
    const plait_rate *rates; /* Where several match a weight, the last counts. */
    int rate_count;
    /* These count the optimiser's steps. With `total_steps` 0, a falling schedule spans each call
     * of plait_trainer_fit(), and plait_trainer_apply() fails. */
    plait_schedule schedule;
    int64_t warmup_steps, total_steps;
    /* As in plait_session_options. On a device the trainer keeps all its state there, but batches
     * and gradients come and go on the host. */
    const char *device;
    plait_precision precision;
} plait_trainer_options;

/* Sets `optimizer` and its defaults, after which each number means what it says: a `weight_decay`
 * of 0 is no decay. `size` is `sizeof *options`. */
PLAIT_API void plait_trainer_options_init(plait_trainer_options *options, size_t size,
                                          plait_optimizer optimizer);

/* Means over the targets that count, however those are spread over batches; NaN if none does. */
typedef struct plait_metrics {
    double loss;
    /* From 0 to 1, by the first term that has one: cross-entropy, BCE, or, where no gradient is
     * computed, next-token. Otherwise NaN. */
    double accuracy;
} plait_metrics;

/* Makes a trainer that starts from the model's weights. `example` is a batch of any size, which
 * shows the target's form. */
PLAIT_API plait_status plait_trainer_create(const plait_model *model,
                                            const plait_trainer_options *options,
                                            const plait_value *example, plait_trainer **out_trainer,
                                            plait_error *error);

PLAIT_API void plait_trainer_release(plait_trainer *trainer);

/* Warning number `index` from making the trainer and then from using it, or NULL past the last. */
PLAIT_API const char *plait_trainer_warning(const plait_trainer *trainer, int index);

/* The weights that are trained, by name. They belong to the trainer, and each step changes them. */
PLAIT_API const plait_value *plait_trainer_weights(const plait_trainer *trainer);

/* Likewise, the running statistics that training updates. */
PLAIT_API const plait_value *plait_trainer_statistics(const plait_trainer *trainer);

/* On a device those two are copies, which each of them brings up to date, or else gives NULL. This
 * does the same, and can tell why it failed. */
PLAIT_API plait_status plait_trainer_fetch(const plait_trainer *trainer, plait_error *error);

/* Key number `index` of the arrays that a batch must have, or NULL past the last. One that is both
 * an input and a target comes twice. */
PLAIT_API const char *plait_trainer_key(const plait_trainer *trainer, int index);

/* Seeds dropout and the model's other random numbers, until a fit sets its own seed. */
PLAIT_API void plait_trainer_set_seed(plait_trainer *trainer, uint64_t seed);

/* The learning rate before any schedule. Setting it scales the `rates` in proportion, and may be
 * done from a report. */
PLAIT_API double plait_trainer_learning_rate(const plait_trainer *trainer);
PLAIT_API plait_status plait_trainer_set_learning_rate(plait_trainer *trainer, double rate,
                                                       plait_error *error);

/* What the schedule made of that rate in the last step; NaN before the first. */
PLAIT_API double plait_trainer_last_learning_rate(const plait_trainer *trainer);

/* Makes a model like the first, with a copy of the weights and running statistics as they are now.
 * One that was exported in training mode comes out in inference mode. */
PLAIT_API plait_status plait_trainer_model(const plait_trainer *trainer, plait_model **out_model,
                                           plait_error *error);

/* Measures the model on a batch in inference mode, and changes nothing. */
PLAIT_API plait_status plait_trainer_evaluate(plait_trainer *trainer, const plait_value *batch,
                                              plait_metrics *out_metrics, plait_error *error);

/* The same on a data set, `batch_size` samples at a time, or with 0 as a fit would take them. */
PLAIT_API plait_status plait_trainer_evaluate_dataset(plait_trainer *trainer,
                                                      const plait_dataset *data, int64_t batch_size,
                                                      plait_metrics *out_metrics,
                                                      plait_error *error);

/* Takes a step on a batch, and gives its metrics from before that. If the loss is not finite, it
 * fails and changes nothing.
 *
 * On the CPU, with 2^20 or more trained elements and no clipping, each gradient is applied and
 * freed as soon as it is made, unless the step is of several batches. If one is not finite though
 * the loss is, the step fails there: that weight and those still to come stay as they were, the
 * earlier ones have moved, and the error says how many. No weight or moment ever takes in such a
 * gradient. The same holds if memory runs out that late. Once a weight has moved, an interruption
 * waits for the end of the step. In every other case, as with the two functions below, a step is
 * taken whole or not at all. The bits are the same either way. */
PLAIT_API plait_status plait_trainer_step(plait_trainer *trainer, const plait_value *batch,
                                          plait_metrics *out_metrics, plait_error *error);

/* The two halves of a step. The first makes a dictionary of the loss's gradients, by the weights'
 * names, and leaves the model as it is. The second clips such gradients, moves the weights, and has
 * the running statistics take in the batches since the last step; if a gradient is not finite, it
 * fails and changes neither. */
PLAIT_API plait_status plait_trainer_gradients(plait_trainer *trainer, const plait_value *batch,
                                               plait_value **out_gradients,
                                               plait_metrics *out_metrics, plait_error *error);
PLAIT_API plait_status plait_trainer_apply(plait_trainer *trainer, const plait_value *gradients,
                                           plait_error *error);

/* For a step that is made of several batches, here or on several machines. The first gives how
 * much the batch counts in each term's mean, in room for a number for each term. Given the `totals`
 * of those over the step, the second is as plait_trainer_gradients(), but the gradients of the
 * batches then add up to those of the step. */
PLAIT_API plait_status plait_trainer_counts(plait_trainer *trainer, const plait_value *batch,
                                            double *out_counts, plait_error *error);
PLAIT_API plait_status plait_trainer_partial_gradients(
    plait_trainer *trainer, const plait_value *batch, const double *totals,
    plait_value **out_gradients, plait_metrics *out_metrics, plait_error *error);

/* Where plait_trainer_fit() stands, after each step. */
typedef struct plait_progress {
    int64_t epoch, epochs;    /* The first is 1. */
    int64_t step, steps;      /* Within the epoch. `steps` is 0 while a stream leaves it open. */
    plait_metrics training;   /* Over the epoch so far. */
    plait_metrics validation; /* After an epoch's last step, if data is held out; or else NaN. */
    int64_t best_epoch;       /* With `patience`, the epoch whose weights are kept; or else 0. */
} plait_progress;

typedef struct plait_fit_options {
    size_t size;        /* sizeof(plait_fit_options) */
    int64_t epochs;     /* 1 */
    int64_t batch_size; /* 1, or what the model's inputs fix. A short last batch is kept. */
    int64_t accumulate; /* The batches that make up one step; 1. */
    bool no_shuffle;
    uint64_t seed;     /* Of the shuffling, and of dropout and the model's other random numbers. */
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

    /* A schedule over the steps of this call, in place of the trainer's. */
    plait_schedule schedule;
    int64_t warmup_steps;
    /* Stops once the validation loss has not fallen by more than `min_delta` for this many epochs;
     * 0 for never. With it, the trainer ends with the weights of the best epoch. */
    int64_t patience;
    double min_delta;
    const plait_dataset *validation_data; /* To measure on, in place of a share. */
} plait_fit_options;

/* Sets the defaults. `size` is `sizeof *options`. */
PLAIT_API void plait_fit_options_init(plait_fit_options *options, size_t size);

/* Trains on a data set, in steps like plait_trainer_step()'s. A loss that is not finite stops it,
 * with the weights as they were. */
PLAIT_API plait_status plait_trainer_fit(plait_trainer *trainer, const plait_value *data,
                                         const plait_fit_options *options, plait_error *error);

/* The same on data that is read as it is needed. Shards give the result of their samples in memory.
 * A callback's batches are run whole, so `batch_size` is only for any other validation data. Those
 * that are indexed are shuffled and held out as samples are, and others come in their own order. */
PLAIT_API plait_status plait_trainer_fit_dataset(plait_trainer *trainer, const plait_dataset *data,
                                                 const plait_fit_options *options,
                                                 plait_error *error);

/* The settings with which a model learns a folder of pictures, unless the user says otherwise. */
typedef struct plait_picture_recipe {
    size_t size; /* sizeof(plait_picture_recipe) */
    int64_t epochs, batch_size;
    /* For AdamW. A new head learns fast and the rest slowly, so that what it knows is kept. Without
     * one, `head.weights` is NULL. */
    double learning_rate;
    plait_rate head;
} plait_picture_recipe;

/* `size` is `sizeof *out_recipe`. */
PLAIT_API void plait_picture_recipe_for(const plait_model *model, plait_picture_recipe *out_recipe,
                                        size_t size);

/* Shuffles positions as plait_trainer_fit() does its samples in an epoch, of which the first is 1.
 */
PLAIT_API void plait_shuffle(uint64_t seed, int64_t epoch, int64_t *positions, int64_t count);

#ifdef __cplusplus
}
#endif

#endif
