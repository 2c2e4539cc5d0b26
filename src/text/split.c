#include "text/split.h"

#include "base/sizes.h"
#include "text/bert_text.h"
#include "text/recent.h"
#include "text/spacing.h"

static const SplitRule WHITE_SPACE = {.is_match = is_space_character, .behavior = SPLIT_REMOVED};

static bool is_mark(int32_t character)
{
    return character == text_next(text_of(MARK), &(size_t){0});
}

static SplitBehavior read_behavior(Json json)
{
    static const char *const names[] = {
        [SPLIT_ISOLATED] = "Isolated",
        [SPLIT_REMOVED] = "Removed",
        [SPLIT_CONTIGUOUS] = "Contiguous",
        [SPLIT_MERGED_WITH_PREVIOUS] = "MergedWithPrevious",
        [SPLIT_MERGED_WITH_NEXT] = "MergedWithNext",
    };

    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (strcmp(json_text(json, ""), names[i]) == 0)
            return (SplitBehavior)i;

    json_refuse(json, SINEW_UNSUPPORTED,
                "sinew knows Isolated, Removed, Contiguous, MergedWithPrevious and MergedWithNext");
    return SPLIT_ISOLATED;
}

static SplitRule read_split(Json step)
{
    SplitRule rule = {0};
    rule.behavior = read_behavior(json_required(step, "behavior"));
    rule.invert = json_flag(json_required(step, "invert"), false);

    Json pattern = json_required(step, "pattern");
    Json literal = json_field(pattern, "String");
    rule.is_literal = literal.value != NULL;
    if (rule.is_literal)
        rule.pattern = pattern_compile_literal(field_text(literal), step.file, step.error);
    else
        rule.pattern =
            pattern_compile(field_text(json_required(pattern, "Regex")), step.file, step.error);
    return rule;
}

static SplitRule read_digits(Json step)
{
    bool individual = json_flag(json_required(step, "individual_digits"), false);
    return (SplitRule){.pattern = pattern_compile(text_of(DIGIT_PATTERN), step.file, step.error),
                       .behavior = individual ? SPLIT_ISOLATED : SPLIT_CONTIGUOUS};
}

static SplitRule read_byte_level(Json step)
{
    SplitRule rule = {.behavior = SPLIT_ISOLATED};
    if (json_flag(json_field(step, "use_regex"), true))
        rule.pattern = pattern_compile(text_of(GPT2_PATTERN), step.file, step.error);
    return rule;
}

static SplitRule metaspace_rule(bool splits)
{
    return (SplitRule){.is_match = splits ? is_mark : NULL, .behavior = SPLIT_MERGED_WITH_NEXT};
}

void splitter_follow_bert(Splitter *splitter)
{
    *splitter = (Splitter){.rules = {WHITE_SPACE, {.is_match = is_bert_punctuation}}, .count = 2};
}

void splitter_follow_t5(Splitter *splitter)
{
    *splitter = (Splitter){.rules = {WHITE_SPACE, metaspace_rule(true)},
                           .count = 2,
                           .marks_spaces = true,
                           .prefixing = PREFIX_ALWAYS};
}

bool splits_into_bytes(Json stage)
{
    Steps steps = field_steps(stage, "pretokenizers");
    bool has_byte_level = false;
    for (size_t i = 0; i < steps.count; i++)
        has_byte_level |= field_has_type(steps.items[i], "ByteLevel");
    return has_byte_level;
}

bool splitter_load(Splitter *splitter, Json stage)
{
    Steps steps = field_steps(stage, "pretokenizers");
    splitter->count = larger(steps.count, 1);
    for (size_t i = 0; i < steps.count; i++) {
        Json step = steps.items[i];
        bool respells = field_has_type(step, "ByteLevel") || field_has_type(step, "Metaspace");

        /* A later step would see the characters that stand for bytes or spaces, not the text. */
        if (respells && i + 1 < steps.count)
            return json_refuse(stage, SINEW_UNSUPPORTED,
                               "sinew supports ByteLevel or Metaspace only as the last step");

        if (field_has_type(step, "ByteLevel")) {
            splitter->rules[i] = read_byte_level(step);
            splitter->add_prefix_space = json_flag(json_required(step, "add_prefix_space"), false);
        } else if (field_has_type(step, "Metaspace")) {
            splitter->rules[i] = metaspace_rule(json_flag(json_field(step, "split"), true));
            splitter->marks_spaces = true;
            splitter->prefixing = field_prefixing(step);
        } else if (field_has_type(step, "Split")) {
            splitter->rules[i] = read_split(step);
        } else if (field_has_type(step, "Digits")) {
            splitter->rules[i] = read_digits(step);
        } else if (field_has_type(step, "WhitespaceSplit")) {
            splitter->rules[i] = WHITE_SPACE;
        } else if (steps.count == 1 && field_has_type(step, "BertPreTokenizer")) {
            splitter_follow_bert(splitter);
        } else {
            return field_refuse_type(step, "ByteLevel, Digits, Metaspace, Split, WhitespaceSplit, "
                                           "Sequence, and a BertPreTokenizer alone");
        }
    }
    return !failed(stage.error);
}

size_t splitter_bound(const Splitter *splitter, size_t length)
{
    return splitter->marks_spaces
               ? spacing_bound((Spacing){.marks = true, .prepends = true}, length)
               : size_sum(length, splitter->add_prefix_space);
}

void splitter_free(Splitter *splitter)
{
    for (size_t i = 0; i < splitter->count; i++)
        pattern_free(splitter->rules[i].pattern);
}

static bool find_character(Cut *cut, const SplitRule *rule)
{
    for (size_t start = cut->offset, end = start; start < cut->text.length; start = end) {
        if (rule->is_match(text_next(cut->text, &end))) {
            cut->match = (Match){start, end};
            return true;
        }
    }
    return false;
}

/* An empty match counts, unless it touches the match before it. */
static bool find_match(Cut *cut, const SplitRule *rule, Matcher *matcher, Error *error)
{
    if (rule->is_match)
        return find_character(cut, rule);

    Text text = {rule->is_literal ? cut->text.bytes : cut->masked, cut->text.length};
    size_t from = cut->offset;
    Match match;
    if (!rule->pattern || !pattern_find(rule->pattern, matcher, text, from, &match, error))
        return false;

    if (cut->has_matched && match.end == cut->match.end) {
        text_next(cut->text, &from);
        if (!pattern_find(rule->pattern, matcher, text, from, &match, error))
            return false;
    }

    cut->match = match;
    cut->has_matched = true;
    return true;
}

static void read_segment(Cut *cut, const SplitRule *rule, Matcher *matcher, Error *error)
{
    cut->has_lookahead = cut->offset < cut->text.length;
    if (!cut->has_lookahead)
        return;

    if (!cut->match_waits)
        cut->match_waits = find_match(cut, rule, matcher, error);

    bool is_match = cut->match_waits && cut->match.start == cut->offset;
    size_t end = cut->text.length;
    if (cut->match_waits)
        end = is_match ? cut->match.end : cut->match.start;

    cut->lookahead = (Segment){cut->offset, end, is_match != rule->invert};
    cut->offset = end;
    cut->match_waits &= !is_match;
}

static bool segments_join(SplitBehavior behavior, Segment left, Segment right)
{
    switch (behavior) {
    case SPLIT_CONTIGUOUS:
        return left.is_match == right.is_match;
    case SPLIT_MERGED_WITH_PREVIOUS:
        return !left.is_match && right.is_match;
    case SPLIT_MERGED_WITH_NEXT:
        return left.is_match && !right.is_match;
    default:
        return false;
    }
}

static bool next_piece(Cut *cut, const SplitRule *rule, Matcher *matcher, Text *piece, Error *error)
{
    if (!cut->has_lookahead)
        read_segment(cut, rule, matcher, error);

    while (cut->has_lookahead && !failed(error)) {
        size_t start = cut->lookahead.start;
        Segment last;
        do {
            last = cut->lookahead;
            read_segment(cut, rule, matcher, error);
        } while (cut->has_lookahead && segments_join(rule->behavior, last, cut->lookahead));

        bool is_removed = rule->behavior == SPLIT_REMOVED && last.is_match;
        if (last.end > start && !is_removed) {
            *piece = text_slice(cut->text, start, last.end);
            return true;
        }
    }
    return false;
}

static const char *after_space(const char *bytes, size_t length, char *copy)
{
    copy[0] = ' ';
    memcpy(copy + 1, bytes, length);
    return copy;
}

static Text with_marks(const Words *words, Text piece)
{
    bool has_mark = piece.bytes[0] == ' ' || starts_with_mark(piece);
    Prefixing prefixing = words->splitter->prefixing;
    bool is_due =
        prefixing == PREFIX_ALWAYS || (prefixing == PREFIX_AT_START && piece.bytes == words->start);
    return respace((Spacing){.marks = true, .prepends = is_due && !has_mark}, piece,
                   words->prefixed);
}

static void descend(Words *words, Text piece, const char *masked)
{
    bool is_last = words->depth + 1 == words->splitter->count;
    if (is_last && words->splitter->marks_spaces)
        piece = with_marks(words, piece);
    if (is_last && words->splitter->add_prefix_space && piece.bytes[0] != ' ') {
        masked = after_space(masked, piece.length, words->prefixed + piece.length + 1);
        piece = (Text){after_space(piece.bytes, piece.length, words->prefixed), piece.length + 1};
    }
    words->cuts[words->depth++] = (Cut){.text = piece, .masked = masked};
}

void words_start(Words *words, Text text, bool is_start)
{
    words->start = is_start ? text.bytes : NULL;
    words->depth = 0;
    if (text.length > 0)
        descend(words, text, with_stand_ins(text, words->masked).bytes);
}

bool words_next(Words *words, Text *word, Error *error)
{
    while (words->depth > 0) {
        Cut *cut = &words->cuts[words->depth - 1];
        const SplitRule *rule = &words->splitter->rules[words->depth - 1];
        if (!next_piece(cut, rule, words->matcher, word, error))
            words->depth--;
        else if (words->depth < words->splitter->count)
            descend(words, *word, cut->masked + (word->bytes - cut->text.bytes));
        else
            return true;
    }
    return false;
}
