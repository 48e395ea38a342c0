import io
from functools import partial

import numpy as np
import pytest

from minigpt_input import BPETokenizer, WordVectors
from minigpt_input.errors import FormatError, InputError, UnknownTokenError
from minigpt_input.models.vectors.evaluation import read_analogies, read_pairs

ROYALS = {
    "man": [1, 0, 0], "woman": [1, 1, 0], "king": [1, 0, 1], "queen": [1, 1, 1], "zero": [0, 0, 0],
}  # fmt: skip


@pytest.fixture
def royals():
    return WordVectors(ROYALS, list(ROYALS.values()))


@pytest.fixture(scope="module")
def beside_gensim(gensim):
    """The same vectors, ours and gensim's, for most words of its test sets and some in capitals."""
    pairs, analogies = gensim.data_path("wordsim353.tsv"), gensim.data_path("questions-words.txt")
    rows = [pair[:2] for pair in read_pairs(pairs)]
    rows += [question for part in read_analogies(analogies).values() for question in part]
    words = list(dict.fromkeys(word.lower() for row in rows for word in row))
    generator = np.random.default_rng(0)
    # Words that are listed together lie close, so that some answers are right.
    table = generator.normal(size=(len(words), 12)).cumsum(axis=0)
    kept = generator.random(len(words)) < 0.7
    words, table = np.array(words)[kept].tolist(), table[kept]
    words += [word.upper() for word in words[::3]]
    table = np.vstack([table, table[::3] + generator.normal(size=table[::3].shape)])
    theirs = partial(gensim.ask, gensim.query_vectors, words, table)
    return WordVectors(words, table), theirs, pairs, analogies


def assert_same_ranking(ours, theirs):
    assert [word for word, _ in ours] == [word for word, _ in theirs]
    assert dict(ours) == pytest.approx(dict(theirs), abs=1e-5)


def test_queries_equal_gensims(beside_gensim):
    ours, theirs, _, _ = beside_gensim
    a, b, c = ours.words[10], ours.words[200], ours.words[400]
    similarity, neighbours, answers, nearest = theirs(
        ("similarity", a, b),
        ("most_similar", a),
        ("most_similar", [b, c], [a], 4),
        ("similar_by_vector", ours[b]),
    )
    assert ours.similarity(a, b) == pytest.approx(similarity, abs=1e-6)
    assert_same_ranking(ours.most_similar(a), neighbours)
    assert_same_ranking(ours.analogy(a, b, c, count=4), answers)
    assert_same_ranking(ours.nearest(ours[b]), nearest)


def test_scores_equal_gensims(beside_gensim):
    ours, theirs, pairs, analogies = beside_gensim
    (pearson, spearman, percent_skipped), (accuracy, sections) = theirs(
        ("evaluate_word_pairs", pairs), ("evaluate_word_analogies", analogies)
    )
    score = ours.evaluate_pairs(pairs)
    assert (score.spearman, score.pearson) == pytest.approx((spearman[0], pearson[0]), abs=1e-4)
    assert 100 * score.skipped / 353 == pytest.approx(percent_skipped)

    score = ours.evaluate_analogies(analogies)
    assert score.accuracy == pytest.approx(accuracy, abs=1e-3)
    assert score.correct > 100
    assert {name: part.scored for name, part in score.sections.items()} == {
        part["section"]: len(part["correct"]) + len(part["incorrect"]) for part in sections[:-1]
    }


def test_neighbours_leave_out_the_question_and_a_zero_vector_is_near_nothing(royals):
    neighbours = royals.most_similar("man", count=99)
    assert [word for word, _ in neighbours] == ["woman", "king", "queen", "zero"]
    assert [cosine for _, cosine in neighbours] == pytest.approx([0.5**0.5] * 2 + [3**-0.5, 0])
    assert royals.most_similar(list(royals)) == []


def test_an_unknown_word_is_named_with_close_spellings(royals):
    assert "Queen" not in royals
    with pytest.raises(UnknownTokenError, match=r"'Queen' is not among the 5 words.*'queen'"):
        royals.most_similar("Queen")
    with pytest.raises(KeyError, match=r"'xylophone' is not.*rare words"):
        royals["xylophone"]


def test_a_token_table_is_looked_up_by_text_and_evaluated_on_whole_words(tmp_path):
    tokenizer = BPETokenizer.train(["a b c"] * 2, vocab_size=259)
    table = np.random.default_rng(0).normal(size=(300, 4)).astype(np.float32)  # padded, as is usual
    vectors = WordVectors.from_table(table, tokenizer)
    assert len(vectors) == 259
    for text in (" b", "b", "\n", "\\", "<|endoftext|>"):
        (token,) = tokenizer.encode(text, allowed_special="all")
        assert np.array_equal(vectors[text], table[token])
    assert vectors.row("␣b") == vectors.row(" b")
    vectors.save_word2vec(tmp_path / "tokens.txt")
    assert WordVectors.load(tmp_path / "tokens.txt").words == vectors.words

    pairs = [(" b", " c"), (" b", "A"), (" c", "A")]
    lines = [f"{one} {other} {vectors.similarity(one, other)}\n" for one, other in pairs]
    (tmp_path / "pairs.txt").write_text("".join(lines))
    assert vectors.evaluate_pairs(tmp_path / "pairs.txt").pearson == pytest.approx(1)
    with pytest.raises(InputError, match="259 IDs"):
        WordVectors.from_table(table[:100], tokenizer)


def test_the_plot_keeps_the_distances_of_a_flat_set_and_shows_labels_as_text():
    pytest.importorskip("matplotlib")
    directions = np.eye(3)
    vectors = WordVectors(["a", "$\\b$", "c\x1b"], directions * [[1], [2], [3]])
    points = vectors.project(vectors.words)
    distances = np.linalg.norm(points - np.roll(points, 1, axis=0), axis=1)
    assert distances == pytest.approx([2**0.5] * 3)
    figure = vectors.plot(vectors.words)
    figure.savefig(io.BytesIO(), format="svg")
    labels = figure.axes[0].texts
    assert [label.get_text() for label in labels] == ["a", "$\\b$", "c\\x1b"]
    np.testing.assert_array_equal([label.xy for label in labels], points)


@pytest.mark.parametrize(
    "text",
    [
        "# a comment\nman\twoman\t8.5\nking\tqueen\t9\n",
        "\ufeffWord 1,Word 2,Human (mean)\r\nman,woman,8.5\r\n\r\nking, queen, 9\r\n,,\r\n",
        '"man";"woman";"8.5";\r"king";"queen";9;',
        " man  woman 8.5 \nking queen 9.0",
    ],
)
def test_pair_files_as_people_save_them(text, tmp_path):
    (tmp_path / "pairs").write_bytes(text.encode())
    assert read_pairs(tmp_path / "pairs") == [("man", "woman", 8.5), ("king", "queen", 9)]


@pytest.mark.parametrize(
    "text",
    [
        "sep=;\nword1;word2;score\nman;woman;8,5\nking;queen;9\n",
        "Ratings of 2024\n\nWord 1,Word 2,Human (mean),1,2\nman,woman,8.5,8,9\nking,queen,9,9,9\n",
        "word1\tword2\tPOS\tSimLex999\tSD\nman\twoman\tN\t8.5\t1\nking\tqueen\tN\t9\t2\n",
        "Score,word1,word2,Remarks\n8.5,man,woman,\n9,king,queen,sure\n",
    ],
)
def test_a_header_says_which_columns_hold_the_pairs(text, tmp_path):
    (tmp_path / "pairs").write_text(text)
    assert read_pairs(tmp_path / "pairs") == [("man", "woman", 8.5), ("king", "queen", 9)]


@pytest.mark.parametrize("line", ["a;b;8,500", "a,b,8,5", "a b", "a b nan"])
def test_a_bad_pair_is_never_taken_for_a_header(line, tmp_path):
    (tmp_path / "pairs").write_text(f"\n{line}\n")
    with pytest.raises(FormatError, match="pairs: line 2: expected two words and a number"):
        read_pairs(tmp_path / "pairs")


def test_analogy_files(royals, tmp_path):
    path = tmp_path / "questions"
    path.write_text(": right\nMan King Woman Queen\na b c d\n\n: wrong\nman king woman zero\n")
    score = royals.evaluate_analogies(path)
    assert (score.accuracy, score.skipped, score.sections["right"].accuracy) == (0.5, 1, 1)
    path.write_text("a b c d\n")
    with pytest.raises(InputError, match="none of 1 analogies"):
        royals.evaluate_analogies(path)
    path.write_text(": section\na b c\n")
    with pytest.raises(FormatError, match="line 2: expected four words"):
        royals.evaluate_analogies(path)
    path.write_text("man woman 3\nup down 4\n")
    with pytest.raises(InputError, match="know 1 of its 2 pairs"):
        royals.evaluate_pairs(path)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda _: WordVectors(["a"], [1.0]), r"shape \(1, dim\)"),
        (lambda _: WordVectors(["a", "a"], np.eye(2)), "distinct strings; word 1 is 'a'"),
        (lambda _: WordVectors(["a", "b"], [[1], [np.nan]]), "'b' holds NaN"),
        (lambda royals: royals.most_similar([]), "at least one word"),
        (lambda royals: royals.most_similar("man", count=0), "count must be"),
        (lambda royals: royals.nearest([1, 2]), "3 finite numbers"),
        (lambda royals: royals.project("man"), "words to plot"),
    ],
)
def test_bad_input_is_named(call, message, royals):
    with pytest.raises(InputError, match=message):
        call(royals)


@pytest.mark.parametrize(
    "question",
    [["1,000", "2,000", "3,000", "x"], ["1,000", "b", "c", "d"], ["a", "b", "c;d", "e"]],
)
def test_a_comma_belongs_to_its_word_where_spaces_part_the_words(question, tmp_path):
    plain = ["man", "king", "woman", "queen"]
    lines = [" ".join(plain), " ".join(question), " ".join(plain), ", ".join(plain), "a b c d"]
    (path := tmp_path / "questions.txt").write_text("\n".join(lines))
    assert read_analogies(path) == {"": [plain, question, plain, plain, [*"abcd"]]}
