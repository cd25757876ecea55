import spacy

import pas_gan.integrations.spacy_chinese  # noqa: F401


def create_pipeline(**settings):
    tokenizer = {"@tokenizers": "pas_gan.ChineseTokenizer.v1", **settings}
    return spacy.blank("zh", config={"nlp": {"tokenizer": tokenizer}})


def test_doc_preserves_the_text():
    text = "\ufeff 我们  喝 ice tea\n了 "
    doc = create_pipeline(user_words=["ice tea"], tags=True)(text)
    assert doc.text == text
    words = [(token.text, token.tag_) for token in doc if token.tag_ != "_SP"]
    assert [word for word, _ in words] == ["我们", "喝", "ice tea", "了"]
    assert words[:2] == [("我们", "r"), ("喝", "v")]
    assert len(create_pipeline()("")) == 0


def test_saved_pipeline_preserves_user_words(tmp_path):
    nlp = create_pipeline()
    nlp.tokenizer.segmenter.add_word("今天吃什么")
    nlp.to_disk(tmp_path)
    assert [token.text for token in spacy.load(tmp_path)("打开今天吃什么")] == [
        "打开",
        "今天吃什么",
    ]


def test_pipe_gives_the_same_docs_with_universal_tags():
    tokenizer = create_pipeline(tags=True).tokenizer
    texts = ["我们在杭州买了三辆汽车。", "", "Python\n"]
    docs = list(tokenizer.pipe(iter(texts), batch_size=2))
    assert [doc.to_json() for doc in docs] == [tokenizer(text).to_json() for text in texts]
    assert [" ".join(token.pos_ for token in doc) for doc in docs] == [
        "PRON ADP PROPN VERB PART NUM NOUN NOUN PUNCT",
        "",
        "X SPACE",
    ]
