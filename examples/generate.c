/* Generates token ids with a language model, and prints each as it comes.
 *
 *     example-generate FOLDER_OR_FILE COUNT ID...
 */
#include <plait/plait.h>

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

static bool parse(const char *text, int64_t *out_number) {
    char *end;
    errno = 0;
    *out_number = strtoll(text, &end, 10);
    return end != text && !*end && errno == 0;
}

static plait_status generate(const char *path, const int64_t *prompt, size_t length,
                             int64_t max_tokens, plait_error *error) {
    plait_generator *generator;
    plait_status status = plait_generator_load(NULL, path, NULL, &generator, error);
    if (status != PLAIT_OK) return status;

    /* By default the likeliest token is taken, until one of the model's stop tokens. */
    plait_generate_options options;
    plait_generate_options_init(&options, sizeof options);
    options.max_tokens = max_tokens;
    status = plait_generator_start(generator, prompt, length, &options, error);

    while (status == PLAIT_OK) {
        int64_t token;
        status = plait_generator_next(generator, &token, error);
        if (token == PLAIT_NO_TOKEN) break;
        printf("%" PRId64 "\n", token);
        fflush(stdout);
    }
    plait_generator_release(generator);
    return status;
}

int main(int argc, char **argv) {
    int64_t max_tokens, *prompt = calloc((size_t)argc, sizeof *prompt);
    bool is_usable = prompt && argc > 3 && parse(argv[2], &max_tokens);
    for (int i = 3; is_usable && i < argc; i++)
        is_usable = parse(argv[i], &prompt[i - 3]);

    plait_error error = {PLAIT_INVALID_ARGUMENT, "usage: example-generate MODEL COUNT ID..."};
    bool failed = !is_usable || generate(argv[1], prompt, (size_t)argc - 3, max_tokens, &error);
    if (failed) fprintf(stderr, "%s\n", error.message);
    free(prompt);
    return failed;
}
