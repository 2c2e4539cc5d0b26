/* A call's body as keys and bare values between markers. Nothing in a value is escaped, so its
 * closing marker counts only where the next key or the end of the body follows. */
#include "answer/call_reader.h"

static Marker marker(const CallReader *call, MarkerRole role)
{
    return call->format->markers[role];
}

static Text without_padding(Text value)
{
    size_t start = value.length > 0 && value.bytes[0] == '\n';
    size_t end = value.length - (value.length > start && value.bytes[value.length - 1] == '\n');
    return text_slice(value, start, end);
}

/* A value is a string, unless it spells something else that the schema prefers or allows. */
static void emit_typed(JsonOutput *output, Text value, unsigned kinds)
{
    size_t before = output->length;
    ValueReader reader = {.takes_python = true, .outer_depth = 1};
    Scanner scanner = scanner_of(value);
    bool is_typed = value_reader_read_all(&reader, &scanner, output) && reader.kind != JSON_STRING;
    if (is_typed && (kinds & JSON_STRING))
        is_typed = (kinds & reader.kind) && !is_blank(value.bytes[0]) &&
                   !is_blank(value.bytes[value.length - 1]);

    if (!is_typed) {
        output->length = before;
        emit_string(output, value);
    }
}

static void emit_last_argument(CallReader *call)
{
    Tags *tags = &call->tags;
    if (!tags->value.bytes) {
        emit_byte(call->output, '{');
        return;
    }

    if (tags->written++ > 0)
        emit_text(call->output, text_of(", "));
    emit_string(call->output, tags->key);
    emit_text(call->output, text_of(": "));
    emit_typed(call->output, call->format->pads_values ? without_padding(tags->value) : tags->value,
               call->tool ? parameter_kinds(call->tool, tags->key) : JSON_STRING);
}

static Verdict read_between(CallReader *call)
{
    Tags *tags = &call->tags;
    Verdict key = expect_marker(call->scanner, marker(call, MARKER_KEY_OPEN));
    Verdict end = key == VERDICT_NO ? scan_marker(call->scanner, marker(call, MARKER_TAGS_CLOSE))
                                    : VERDICT_NO;
    if (key == VERDICT_WAIT || end == VERDICT_WAIT)
        return VERDICT_WAIT;

    if (key == VERDICT_YES || end == VERDICT_YES) {
        emit_last_argument(call);
        call->start = call->scanner->at;
        tags->phase = key == VERDICT_YES ? TAGS_IN_KEY : TAGS_READ;
        return VERDICT_YES;
    }

    /* A call that closes too soon is broken, and must not swallow the next one. */
    Verdict early = scan_marker(call->scanner, marker(call, MARKER_CALL_CLOSE));
    if (early == VERDICT_WAIT)
        return early;
    tags->phase = TAGS_IN_VALUE;
    return tags->value.bytes && early == VERDICT_NO ? VERDICT_YES : VERDICT_NO;
}

static Verdict read_key(CallReader *call)
{
    Verdict verdict =
        scan_name(call->scanner, call->start, marker(call, MARKER_KEY_CLOSE), &call->tags.key);
    if (verdict == VERDICT_YES) {
        call->start = call->scanner->at;
        call->tags.phase = TAGS_AT_VALUE;
    }
    return verdict;
}

static Verdict start_value(CallReader *call)
{
    skip_blanks(call->scanner);
    Verdict verbatim = scan_marker(call->scanner, marker(call, MARKER_VERBATIM_OPEN));
    if (verbatim == VERDICT_WAIT)
        return verbatim;

    call->tags.is_verbatim = verbatim == VERDICT_YES;
    call->start = call->tags.is_verbatim ? call->scanner->at : call->start;
    call->tags.phase = TAGS_IN_VALUE;
    return VERDICT_YES;
}

static Verdict read_value(CallReader *call)
{
    Tags *tags = &call->tags;
    Scanner *scanner = call->scanner;
    Marker end = marker(call, tags->is_verbatim ? MARKER_VERBATIM_CLOSE : MARKER_VALUE_CLOSE);
    if (seek_marker(scanner, end) != VERDICT_YES)
        return VERDICT_WAIT;

    tags->value = (Text){scanner->text + call->start, scanner->at - strlen(end.text) - call->start};
    tags->phase = tags->is_verbatim ? TAGS_AFTER_VERBATIM : TAGS_BETWEEN;
    return VERDICT_YES;
}

static Verdict follow_verbatim(CallReader *call)
{
    Verdict verdict = expect_marker(call->scanner, marker(call, MARKER_VALUE_CLOSE));
    if (verdict == VERDICT_WAIT)
        return verdict;

    call->tags.phase = verdict == VERDICT_YES ? TAGS_BETWEEN : TAGS_IN_VALUE;
    return VERDICT_YES;
}

Verdict read_tags(CallReader *call)
{
    static Verdict (*const steps[])(CallReader *) = {[TAGS_BETWEEN] = read_between,
                                                     [TAGS_IN_KEY] = read_key,
                                                     [TAGS_AT_VALUE] = start_value,
                                                     [TAGS_IN_VALUE] = read_value,
                                                     [TAGS_AFTER_VERBATIM] = follow_verbatim};

    Verdict verdict = VERDICT_YES;
    while (verdict == VERDICT_YES && call->tags.phase != TAGS_READ)
        verdict = steps[call->tags.phase](call);
    if (verdict == VERDICT_YES)
        emit_byte(call->output, '}');
    return verdict;
}
