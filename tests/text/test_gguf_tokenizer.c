/* Tokenizers from GGUF files that are built by hand. */
#include "support/gguf_draft.h"
#include "support/refusal.h"
#include "support/spelled.h"

#include "base/sizes.h"

#define KEY(name) "tokenizer.ggml." name

enum {
    MUTATIONS = 5000
};

/* The lists are separated by commas, and each type is a digit. NULL stands for a sound value, and
 * "-" for no key. */
typedef struct {
    const char *model, *pre, *tokens, *types, *merges;
} Parts;

static void put_part(Draft *draft, const char *key, const char *part, const char *sound,
                     bool is_list)
{
    Path text = path_format("%s", part ? part : sound);
    if (strcmp(text.text, "-") == 0)
        return;
    if (!is_list) {
        draft_text(draft, key, text.text);
        return;
    }

    size_t count = text.text[0] != '\0';
    for (const char *next = text.text; *next; next++)
        count += *next == ',';

    draft_list(draft, key, GGUF_STRING, count);
    for (char *rest = text.text; count > 0; count--)
        draft_string(draft, strsep(&rest, ","));
}

static Draft draft_of(Parts parts)
{
    Draft draft = draft_begin();
    put_part(&draft, KEY("model"), parts.model, "gpt2", false);
    put_part(&draft, KEY("pre"), parts.pre, "llama3", false);
    put_part(&draft, KEY("tokens"), parts.tokens, "a,b,ab,aa,bb,ba,c,abc", true);
    put_part(&draft, KEY("merges"), parts.merges, "a b", true);

    const char *types = parts.types ? parts.types : "11135411";
    draft_list(&draft, KEY("token_type"), GGUF_I32, strlen(types));
    for (; *types; types++)
        draft_number(&draft, (uint64_t)(*types - '0'), sizeof(int32_t));
    return draft;
}

static Draft with_flag(Draft draft, const char *key, bool flag)
{
    draft_key(&draft, key, GGUF_BOOL);
    draft_number(&draft, flag, 1);
    return draft;
}

static Draft with_id(Draft draft, const char *key, uint32_t id)
{
    draft_u32(&draft, key, id);
    return draft;
}

static Tokenizer *load(Draft draft, Error *error)
{
    Gguf file;
    Tokenizer *tokenizer =
        draft_open(&draft, &file, error) ? tokenizer_from_gguf(&file, error) : NULL;
    gguf_close(&file);
    assert_true((tokenizer == NULL) == failed(error));
    return tokenizer;
}

static void assert_tokens(Draft draft, const char *text, const char *typed, const char *tokens)
{
    Error error;
    Tokenizer *tokenizer = load(draft, &error);
    assert_string_equal(error.message, "");
    assert_string_equal(spelled_tokens(tokenizer, text, typed).text, tokens);
    tokenizer_free(tokenizer);
}

static void assert_refused(Draft draft, sinew_status status, const char *cause)
{
    Error error;
    assert_null(load(draft, &error));
    assert_refusal(&error, status, cause);
}

static void each_type_of_token_has_its_part(void **state)
{
    (void)state;
    Draft draft = draft_of((Parts){0});
    assert_tokens(draft, "abc", NULL, "abc");
    assert_tokens(draft, "caac", NULL, "c, aa, c");
    assert_tokens(draft, "aa", "^^", "a, a");
    assert_tokens(draft, "cbac", "^^^^", "c, ba, c");
    assert_tokens(draft, "bb", NULL, "b, b");

    /* A byte that has been made a control token is still a byte. */
    assert_tokens(draft_of((Parts){.types = "31135411"}), "cab", "^^^", "c, ab");
}

static void the_framing_follows_the_file_and_then_the_family(void **state)
{
    (void)state;
    Draft llama = with_id(draft_of((Parts){0}), KEY("bos_token_id"), 3);
    Draft qwen = with_id(draft_of((Parts){.pre = "qwen2"}), KEY("bos_token_id"), 3);
    assert_tokens(llama, "c", NULL, "aa, c");
    assert_tokens(qwen, "c", NULL, "c");
    assert_tokens(with_flag(llama, KEY("add_bos_token"), false), "c", NULL, "c");
    assert_tokens(with_flag(qwen, KEY("add_bos_token"), true), "c", NULL, "aa, c");

    Draft ended = with_flag(llama, KEY("add_eos_token"), true);
    assert_tokens(with_id(ended, KEY("eos_token_id"), 5), "c", NULL, "aa, c, ba");
    assert_refused(ended, SINEW_BAD_FILE, "has no \"tokenizer.ggml.eos_token_id\"");
    assert_refused(with_id(ended, KEY("eos_token_id"), 4), SINEW_BAD_FILE, "no token has that id");
    assert_refused(with_id(ended, KEY("eos_token_id"), 8), SINEW_BAD_FILE, "eos_token_id is 8");
}

static void other_tokenizers_are_refused_by_name(void **state)
{
    (void)state;
    assert_refused(draft_of((Parts){.model = "t5"}), SINEW_UNSUPPORTED, "model is \"t5\"");
    assert_refused(draft_of((Parts){.model = "llama"}), SINEW_BAD_FILE, "tokenizer.ggml.scores");
    assert_refused(draft_of((Parts){.pre = "tekken"}), SINEW_UNSUPPORTED, "pre is \"tekken\"");
    assert_refused(draft_of((Parts){.pre = "qwen"}), SINEW_UNSUPPORTED, "only llama-bpe, ");
    assert_refused(draft_of((Parts){.pre = "-"}), SINEW_UNSUPPORTED, "no tokenizer.ggml.pre");
    assert_refused(with_flag(draft_of((Parts){0}), KEY("add_space_prefix"), true),
                   SINEW_UNSUPPORTED, "add_space_prefix");
}

static void damage_is_named(void **state)
{
    (void)state;
    static const struct {
        Parts parts;
        const char *cause;
    } cases[] = {
        {{.model = "-"}, "has no \"tokenizer.ggml.model\""},
        {{.tokens = "-"}, "has no \"tokenizer.ggml.tokens\""},
        {{.merges = "-"}, "has no \"tokenizer.ggml.merges\""},
        {{.tokens = "", .types = ""}, "has 0 tokens"},
        {{.types = "111"}, "has 8 tokens, but 3 token types"},
        {{.types = "11171111"}, "token 3 has the unknown type 7"},
        {{.tokens = "a,\xff", .types = "13"}, "token 1 is not valid UTF-8"},
        {{.merges = "a b,ab"}, "merge 1 is \"ab\", but it must be two tokens"},
        {{.merges = "a d"}, "lacks one of these tokens"},
        {{.merges = "b b"}, "lacks the joined token"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_refused(draft_of(cases[i].parts), SINEW_BAD_FILE, cases[i].cause);

    Draft draft = draft_of((Parts){.tokens = "-"});
    assert_refused(with_id(draft, KEY("tokens"), 1), SINEW_BAD_FILE,
                   "tokens is one uint32, but it must be a list of string");
    draft_list(&draft, KEY("tokens"), GGUF_F32, 0);
    assert_refused(draft, SINEW_BAD_FILE, "tokens is a list of float32");
    assert_refused(with_id(draft_of((Parts){.pre = "-"}), KEY("pre"), 1), SINEW_BAD_FILE,
                   "pre is 1, but it must be a string");
}

static void a_mutated_tokenizer_is_refused_or_works(void **state)
{
    (void)state;
    size_t loaded = 0;
    for (unsigned seed = 0; seed < MUTATIONS; seed++) {
        Draft draft = with_id(draft_of((Parts){0}), KEY("bos_token_id"), 3);
        draft_mutate(&draft, seed);

        Error error;
        Tokenizer *tokenizer = load(draft, &error);
        if (tokenizer)
            loaded += spelled_tokens(tokenizer, "abc aabba \u00e9", "^^^^^").text[0] != '\0';
        tokenizer_free(tokenizer);
    }
    assert_in_range(loaded, MUTATIONS / 100, MUTATIONS / 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_type_of_token_has_its_part),
        cmocka_unit_test(the_framing_follows_the_file_and_then_the_family),
        cmocka_unit_test(other_tokenizers_are_refused_by_name),
        cmocka_unit_test(damage_is_named),
        cmocka_unit_test(a_mutated_tokenizer_is_refused_or_works),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
