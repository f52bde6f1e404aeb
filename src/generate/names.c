#include "generate/clues.h"

#include <string.h>

static bool is_letter(char c) {
    return c >= 'a' && c <= 'z';
}

static bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

/* A name's runs of letters and of digits, in lower case, each after a space, and a last space. */
static pl_label words_of(const char *name) {
    pl_label words = {""};
    size_t size = 0;
    for (char last = ' '; *name && size + 4 < sizeof words.text; name++) {
        char c = (char)(*name >= 'A' && *name <= 'Z' ? *name - 'A' + 'a' : *name);
        bool goes_on = is_letter(c) ? is_letter(last) : is_digit(last);
        if (is_letter(c) || is_digit(c)) {
            if (!goes_on) words.text[size++] = ' ';
            words.text[size++] = c;
        }
        last = c;
    }
    words.text[size] = ' ';
    return words;
}

bool pl_name_has(const char *name, const char *word) {
    return name && strstr(words_of(name).text, word);
}

static const char *usual_name(const pl_config *config, const char *name) {
    for (int i = 0; i < config->alias_count; i++)
        if (strcmp(config->aliases[i].name, name) == 0) return config->aliases[i].usual;
    return name;
}

pl_role pl_role_by_name(const pl_config *config, const char *name, plait_dtype dtype) {
    static const struct {
        const char *pattern;
        pl_role role;
    } conventions[] = {
        {"* token type *", PL_ROLE_ZEROS},
        {"* segment ids *", PL_ROLE_ZEROS},
        {" cache indirection ", PL_ROLE_ZEROS},
        {"* logits to keep ", PL_ROLE_ONES},
        {" beam width ", PL_ROLE_ONES},
        {" past *len*", PL_ROLE_PAST_LENGTH},
        {" start pos*", PL_ROLE_PAST_LENGTH},
        {" write indices ", PL_ROLE_PAST_LENGTH},
        {" total *len*", PL_ROLE_TOTAL_LENGTH},
        {" current *len*", PL_ROLE_TOTAL_LENGTH},
        {" nonpad kv seqlen ", PL_ROLE_TOTAL_LENGTH},
        {" seqlens k ", PL_ROLE_LAST_POSITION},
        {"* position*", PL_ROLE_POSITIONS},
        {"* pos *", PL_ROLE_POSITIONS},
        {"* input ids ", PL_ROLE_IDS},
    };
    pl_label words = words_of(usual_name(config, name));
    if (strstr(words.text, "mask")) return PL_ROLE_MASK;
    for (int i = 0; pl_dtype_is_integer(dtype) && i < PL_COUNT(conventions); i++)
        if (pl_os_glob_matches(conventions[i].pattern, words.text)) return conventions[i].role;
    return PL_ROLE_UNKNOWN;
}

pl_label pl_name_stem(const char *name) {
    static const char *const tenses[] = {
        " key values ", " past ", " present ", " in ",   " out ", " input ",
        " output ",     " new ",  " next ",    " prev ", " old ", " updated ",
    };
    pl_label words = words_of(name);
    for (int i = 0; i < PL_COUNT(tenses); i++) {
        char *found = strstr(words.text, tenses[i]);
        const char *rest = found ? found + strlen(tenses[i]) - 1 : NULL;
        if (found) memmove(found, rest, strlen(rest) + 1);
    }
    /* Bare numbers, as in "input.1" and "output.1", only count the inputs and the outputs. */
    bool is_telling = strpbrk(words.text, "abcdefghijklmnopqrstuvwxyz") ||
                      pl_name_has(name, "past") || pl_name_has(name, "present");
    return is_telling ? words : (pl_label){""};
}
