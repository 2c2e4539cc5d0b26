#include "text/framing.h"

#include "text/fields.h"

static bool append_special_token(Framing *framing, Json piece, Json table)
{
    Json name = json_required(json_required(piece, "SpecialToken"), "id");
    Json ids = json_required(json_required(table, field_text(name).bytes), "ids");
    size_t count = json_length(ids);
    if (framing->count + count > MAX_FRAMING_IDS)
        return fail(piece.error, SINEW_UNSUPPORTED, "%s: post_processor adds more than %d tokens",
                    piece.file, MAX_FRAMING_IDS);

    for (size_t i = 0; i < count; i++)
        framing->ids[framing->count++] = field_id(json_item(ids, i));
    return !failed(piece.error);
}

static bool load_template(Framing *framing, Json step)
{
    Json pieces = json_required(step, "single");
    Json table = json_required(step, "special_tokens");
    size_t sequences = 0;
    bool is_first_text = false;

    for (size_t i = 0; i < json_length(pieces); i++) {
        Json piece = json_item(pieces, i);
        Json sequence = json_field(piece, "Sequence");
        if (sequence.value) {
            sequences++;
            is_first_text = texts_equal(field_text(json_required(sequence, "id")), text_of("A"));
            framing->leading = framing->count;
        } else if (!append_special_token(framing, piece, table)) {
            return false;
        }
    }
    return (sequences == 1 && is_first_text) ||
           json_refuse(pieces, SINEW_UNSUPPORTED, "it must hold the sequence A once, and no other");
}

/* Each of its two tokens is a spelling and an id. */
static bool load_bert(Framing *framing, Json step)
{
    *framing = (Framing){.count = 2, .leading = 1};
    framing->ids[0] = field_id(json_item(json_required(step, "cls"), 1));
    framing->ids[1] = field_id(json_item(json_required(step, "sep"), 1));
    return !failed(step.error);
}

bool framing_load(Framing *framing, Json stage)
{
    *framing = (Framing){0};
    Steps steps = field_steps(stage, "processors");
    bool has_template = false;

    for (size_t i = 0; i < steps.count; i++) {
        Json step = steps.items[i];
        if (field_has_type(step, "ByteLevel"))
            continue; /* it changes only offsets */

        bool is_bert = field_has_type(step, "BertProcessing");
        if (has_template || !(is_bert || field_has_type(step, "TemplateProcessing")))
            return field_refuse_type(
                step, "ByteLevel, Sequence, and one TemplateProcessing or BertProcessing");

        has_template = true;
        if (!(is_bert ? load_bert(framing, step) : load_template(framing, step)))
            return false;
    }
    return !failed(stage.error);
}
