#include "ops/text/re2_syntax.h"

#include "base/memory.h"
#include "base/utf8.h"

#include <inttypes.h>
#include <string.h>

enum {
    MOST_REPEATS = 1000, /* RE2's limit. */
    DEEPEST_GROUP = 200, /* Within PCRE2's. */
    LAST_CHARACTER = 0x10FFFF,
    END = -1,
};

/* These last to the end of the group that sets them. */
typedef struct flags {
    bool ignores_case, is_multiline, dot_takes_newline;
    bool output_ignores_case; /* It follows only at the next item, since a repeat may come first. */
} flags;

typedef struct parser {
    pl_env *env;
    plait_string pattern;
    size_t at;
    pl_text *out;
    int depth;
    flags flags;
} parser;

/* Reading */

static void refuse(parser *p, const char *reason) {
    pl_fail(p->env, PLAIT_INVALID_MODEL, "the pattern '%.200s' is wrong at byte %zu: %s",
            p->pattern.data, p->at, reason);
}

/* The byte that is `ahead` places on. After an error the pattern is at its end. */
static int peek(const parser *p, size_t ahead) {
    if (pl_failed(p->env) || p->at + ahead >= p->pattern.size) return END;
    return (unsigned char)p->pattern.data[p->at + ahead];
}

/* The position in `set` of a byte, or -1. */
static int position_in(const char *set, int byte) {
    const char *found = byte > 0 ? strchr(set, byte) : NULL;
    return found ? (int)(found - set) : -1;
}

static bool is_in(const char *set, int byte) {
    return position_in(set, byte) >= 0;
}

static bool is_alphanumeric(int byte) {
    return (byte >= '0' && byte <= '9') || ((byte | 0x20) >= 'a' && (byte | 0x20) <= 'z');
}

static bool take(parser *p, const char *text) {
    if (pl_failed(p->env) || !pl_string_has_at(p->pattern, p->at, text)) return false;
    p->at += strlen(text);
    return true;
}

/* Moves past the next `closing`, and gives what came before it. False if there is none. */
static bool take_until(parser *p, const char *closing, plait_string *out_text) {
    const char *rest = p->pattern.data + p->at;
    const char *end = memmem(rest, p->pattern.size - p->at, closing, strlen(closing));
    if (!end) return false;
    *out_text = (plait_string){rest, (size_t)(end - rest)};
    p->at += out_text->size + strlen(closing);
    return true;
}

static uint32_t take_character(parser *p) {
    uint32_t character = 0;
    int size = peek(p, 0) == END
                   ? 0
                   : pl_utf8_decode(p->pattern.data + p->at, p->pattern.size - p->at, &character);
    if (size == 0) refuse(p, peek(p, 0) == END ? "it ends too soon" : "it is not UTF-8");
    p->at += (size_t)size;
    return character;
}

/* Reads up to `most` digits, and returns how many. A number past any character stays so. */
static size_t take_number(parser *p, int base, size_t most, uint32_t *out_number) {
    size_t count = 0;
    for (*out_number = 0; count < most; count++, p->at++) {
        int digit = position_in("0123456789abcdefABCDEF", peek(p, 0));
        if (digit >= 16) digit -= 6;
        if (digit < 0 || digit >= base) break;
        if (*out_number <= LAST_CHARACTER)
            *out_number = *out_number * (uint32_t)base + (uint32_t)digit;
    }
    return count;
}

/* Single characters */

static uint32_t take_hexadecimal(parser *p) {
    uint32_t character;
    bool is_whole = take(p, "{") ? take_number(p, 16, SIZE_MAX, &character) > 0 && take(p, "}")
                                 : take_number(p, 16, 2, &character) == 2;
    if (!is_whole || character > LAST_CHARACTER) refuse(p, "\\x needs a character's code");
    return character;
}

/* A character, as itself or as an escape. One digit other than 0 would be a back reference. */
static uint32_t take_literal(parser *p) {
    if (!take(p, "\\")) return take_character(p);
    if (take(p, "x")) return take_hexadecimal(p);
    int next = peek(p, 0), control = position_in("afnrtv", next);
    uint32_t character;
    if (next == '0' || (is_in("1234567", next) && is_in("01234567", peek(p, 1)))) {
        take_number(p, 8, 3, &character);
        return character;
    }
    if (control < 0 && (next > 0x7F || is_alphanumeric(next))) refuse(p, "RE2 has no such escape");
    character = take_character(p);
    return control < 0 ? character : (uint32_t) "\a\f\n\r\t\v"[control];
}

static void append_character(pl_text *text, uint32_t character) {
    pl_text_printf(text, "\\x{%" PRIx32 "}", character);
}

/* Classes */

/* What goes between brackets. Those that are `negated` stand for all other characters. */
typedef struct named_class {
    pl_label members;
    bool negated;
} named_class;

/* As ranges, since PCRE2 gives its own named classes no other cases, and its \s a vertical tab. */
static const struct {
    const char *name, *members;
    char letter;
} ascii_classes[] = {
    {"alnum", "0-9A-Za-z"},
    {"alpha", "A-Za-z"},
    {"ascii", "\\x00-\\x7f"},
    {"blank", "\\t\\x20"},
    {"cntrl", "\\x00-\\x1f\\x7f"},
    {"digit", "0-9", 'd'},
    {"graph", "!-~"},
    {"lower", "a-z"},
    {"print", "\\x20-~"},
    {"punct", "!-/:-@\\[-`{-~"},
    {"space", "\\t-\\r\\x20"},
    {"upper", "A-Z"},
    {"word", "0-9A-Z_a-z", 'w'},
    {"xdigit", "0-9A-Fa-f"},
    {NULL, "\\t\\n\\f\\r\\x20", 's'},
};

static bool is_category(plait_string name) {
    static const char *const minor_letters[] = {"cfos",    "lmotu", "cen", "dlo",
                                                "cdefios", "ckmo",  "lps"};
    int major = name.size > 0 ? position_in("CLMNPSZ", name.data[0]) : -1;
    return major >= 0 &&
           (name.size == 1 || (name.size == 2 && is_in(minor_letters[major], name.data[1])));
}

static bool is_name(plait_string name, bool may_be_unicode) {
    for (size_t i = 0; i < name.size; i++) {
        int byte = (unsigned char)name.data[i];
        if (!is_alphanumeric(byte) && byte != '_' && !(may_be_unicode && byte > 0x7F)) return false;
    }
    return name.size > 0;
}

/* PCRE2 counts unassigned characters in C, gives a category of one case no others, and takes a bare
 * script for the characters that are used with it. It is what refuses an unknown script. */
static void describe_property(parser *p, plait_string name, pl_label *members) {
    bool is_cased = pl_string_is(name, "Lu") || pl_string_is(name, "Ll");
    if (pl_string_is(name, "Any"))
        pl_label_printf(members, "\\p{Any}");
    else if (pl_string_is(name, "C"))
        pl_label_printf(members, "\\p{Cc}\\p{Cf}\\p{Co}\\p{Cs}");
    else if (is_cased && p->flags.ignores_case)
        pl_label_printf(members, "\\p{L&}");
    else if (is_name(name, false) && name.size < 64 && name.data[0] >= 'A' && name.data[0] <= 'Z')
        pl_label_printf(members, "\\p{%s%.*s}", is_category(name) ? "" : "sc:", (int)name.size,
                        name.data);
    else
        refuse(p, "Unicode has no such category or script");
}

static void take_property(parser *p, named_class *out_class) {
    plait_string name = {p->pattern.data + p->at, 1};
    if (!take(p, "{")) {
        take_character(p);
    } else {
        out_class->negated ^= take(p, "^");
        if (!take_until(p, "}", &name)) refuse(p, "a } is missing");
    }
    if (!pl_failed(p->env)) describe_property(p, name, &out_class->members);
}

/* \d, \s, \w or \p, or one of their capitals. False if there is something else. */
static bool take_class_escape(parser *p, named_class *out_class) {
    if (peek(p, 0) != '\\' || !is_in("dswpDSWP", peek(p, 1))) return false;
    int letter = peek(p, 1) | 0x20;
    *out_class = (named_class){.negated = letter != peek(p, 1)};
    p->at += 2;
    if (letter == 'p') take_property(p, out_class);
    for (int i = 0; i < PL_COUNT(ascii_classes); i++)
        if (ascii_classes[i].letter == letter)
            pl_label_printf(&out_class->members, "%s", ascii_classes[i].members);
    return true;
}

/* [:name:] or [:^name:]. False if there is something else. */
static bool take_posix_class(parser *p, named_class *out_class) {
    size_t start = p->at;
    if (!take(p, "[:")) return false;
    *out_class = (named_class){.negated = take(p, "^")};
    plait_string name;
    if (!take_until(p, ":]", &name)) {
        p->at = start;
        return false;
    }
    for (int i = 0; i < PL_COUNT(ascii_classes); i++)
        if (ascii_classes[i].name && pl_string_is(name, ascii_classes[i].name))
            pl_label_printf(&out_class->members, "%s", ascii_classes[i].members);
    if (!*out_class->members.text) refuse(p, "there is no such class");
    return true;
}

/* A dash that cannot make a range is itself. */
static void take_range(parser *p, pl_text *members) {
    uint32_t first = take_literal(p);
    append_character(members, first);
    if (peek(p, 1) == ']' || !take(p, "-")) return;
    uint32_t last = take_literal(p);
    if (last < first) refuse(p, "a range runs backwards");
    pl_text_printf(members, "-");
    append_character(members, last);
}

/* Brackets cannot hold a negated class, so each of those is an alternative: "|[^...]". */
static void append_set(pl_text *out, bool negated, const pl_text *members, const pl_text *others) {
    if (!others->size) {
        pl_text_printf(out, "[%s%s]", negated ? "^" : "", members->data);
        return;
    }
    pl_text_printf(out, "(?:%s%s", negated ? "(?!" : "", others->data + 1);
    if (members->size) pl_text_printf(out, "|[%s]", members->data);
    pl_text_printf(out, "%s)", negated ? ")\\p{Any}" : "");
}

static void translate_brackets(parser *p) {
    bool negated = take(p, "^");
    pl_text members = {.env = p->env}, others = {.env = p->env};
    do {
        named_class named;
        if (peek(p, 0) == END)
            refuse(p, "a ] is missing");
        else if (take_posix_class(p, &named) || take_class_escape(p, &named))
            pl_text_printf(named.negated ? &others : &members, named.negated ? "|[^%s]" : "%s",
                           named.members.text);
        else
            take_range(p, &members);
    } while (!pl_failed(p->env) && !take(p, "]"));
    if (!pl_failed(p->env)) append_set(p->out, negated, &members, &others);
    pl_free(members.data);
    pl_free(others.data);
}

/* Repeats */

/* A count has no leading zero, and fewer than ten digits. */
static bool take_count(parser *p, uint32_t *out_count) {
    bool starts_with_zero = peek(p, 0) == '0';
    size_t digits = take_number(p, 10, SIZE_MAX, out_count);
    return digits == 1 || (digits > 1 && digits < 10 && !starts_with_zero);
}

/* {n}, {n,} or {n,m}. Braces around anything else are themselves. */
static bool take_counted_repeat(parser *p) {
    size_t start = p->at;
    uint32_t least = 0, most;
    bool is_repeat = take(p, "{") && take_count(p, &least);
    most = least;
    if (is_repeat && take(p, ",") && peek(p, 0) != '}') is_repeat = take_count(p, &most);
    if (!is_repeat || !take(p, "}")) {
        p->at = start;
        return false;
    }
    if (most < least || most > MOST_REPEATS) refuse(p, "counts must be in order, and at most 1000");
    return true;
}

static bool translate_repeat(parser *p) {
    size_t start = p->at;
    if (!take(p, "*") && !take(p, "+") && !take(p, "?") && !take_counted_repeat(p)) return false;
    pl_text_append(p->out, p->pattern.data + start, p->at - start);
    take(p, "?");
    return true;
}

/* Groups */

/* The flags after "(?", up to ":" or ")". U only exchanges greedy and lazy repeats. */
static void take_flags(parser *p) {
    bool clears = false;
    for (int flag; (flag = peek(p, 0)) != ':' && flag != ')' && !pl_failed(p->env); p->at++) {
        if (flag == '-' && !clears && is_in("imsU", peek(p, 1)))
            clears = true;
        else if (!is_in("imsU", flag))
            refuse(p, "RE2 has no such kind of group or flag");
        if (flag == 'i') p->flags.ignores_case = !clears;
        if (flag == 'm') p->flags.is_multiline = !clears;
        if (flag == 's') p->flags.dot_takes_newline = !clears;
    }
}

/* To be called ahead of anything that matches a character. */
static void append_case_flag(parser *p) {
    if (p->flags.output_ignores_case != p->flags.ignores_case)
        pl_text_printf(p->out, p->flags.ignores_case ? "(?i)" : "(?-i)");
    p->flags.output_ignores_case = p->flags.ignores_case;
}

static void translate_alternatives(parser *p);

/* What follows "(". Returns false if that only sets flags, for the rest of the enclosing group. */
static bool translate_group(parser *p) {
    flags outer = p->flags;
    plait_string name;
    if (take(p, "?P<") || (!is_in("=!", peek(p, 2)) && take(p, "?<"))) {
        if (!take_until(p, ">", &name) || !is_name(name, true)) refuse(p, "a group needs a name");
    } else if (take(p, "?")) {
        take_flags(p);
        if (take(p, ")")) return false;
        take(p, ":");
    }
    pl_text_printf(p->out, "(?:");
    if (++p->depth > DEEPEST_GROUP) refuse(p, "groups lie too deep");
    translate_alternatives(p);
    if (!take(p, ")")) refuse(p, "a ) is missing");
    pl_text_printf(p->out, ")");
    p->depth--;
    p->flags = outer;
    return true;
}

/* Patterns */

/* What follows "\Q". Returns whether it holds any character. */
static bool translate_quotation(parser *p) {
    bool has_text = false;
    for (; peek(p, 0) != END && !take(p, "\\E"); has_text = true) {
        append_case_flag(p);
        append_character(p->out, take_character(p));
    }
    return has_text;
}

/* The translation of the assertion that comes next, or NULL. */
static const char *take_assertion(parser *p) {
    static const char *const alike[] = {"\\A", "\\z", "\\b", "\\B"};
    for (int i = 0; i < PL_COUNT(alike); i++)
        if (take(p, alike[i])) return alike[i];
    if (take(p, "^")) return p->flags.is_multiline ? "(?m)^" : "\\A";
    if (take(p, "$")) return p->flags.is_multiline ? "(?m)$" : "\\z";
    return NULL;
}

/* One character or one assertion, which PCRE2 repeats only within a group. */
static void translate_atom(parser *p) {
    append_case_flag(p);
    const char *assertion = take_assertion(p);
    named_class named;
    if (assertion)
        pl_text_printf(p->out, "(?:%s)", assertion);
    else if (take(p, "\\C"))
        pl_fail(p->env, PLAIT_UNSUPPORTED,
                "\\C, one byte of a character, is not supported in a pattern");
    else if (take(p, "."))
        pl_text_printf(p->out, p->flags.dot_takes_newline ? "\\p{Any}" : "[^\\n]");
    else if (take(p, "["))
        translate_brackets(p);
    else if (take_class_escape(p, &named))
        pl_text_printf(p->out, "[%s%s]", named.negated ? "^" : "", named.members.text);
    else
        append_character(p->out, take_literal(p));
}

/* Returns whether a repeat may follow, given whether one could have come in its place. */
static bool translate_item(parser *p, bool can_repeat) {
    if (translate_repeat(p)) {
        if (!can_repeat) refuse(p, "there is nothing here to repeat");
        return false;
    }
    if (take(p, "(")) return translate_group(p) || can_repeat;
    if (take(p, "\\Q")) return translate_quotation(p) || can_repeat;
    if (take(p, "|")) {
        pl_text_printf(p->out, "|");
        return false;
    }
    translate_atom(p);
    return true;
}

static void translate_alternatives(parser *p) {
    for (bool can_repeat = false; peek(p, 0) != END && peek(p, 0) != ')';)
        can_repeat = translate_item(p, can_repeat);
}

plait_status pl_translate_re2(plait_string pattern, pl_text *out_text) {
    parser p = {out_text->env, pattern, .out = out_text};
    pl_text_printf(out_text, "(?:");
    translate_alternatives(&p);
    pl_text_printf(out_text, ")");
    if (peek(&p, 0) != END) refuse(&p, "a ) closes no group");
    return pl_status(p.env);
}
