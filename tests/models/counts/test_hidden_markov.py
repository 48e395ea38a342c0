from itertools import pairwise, product
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

import minigpt_input as mi
from minigpt_input.errors import FormatError, InputError
from minigpt_input.models.counts import trellis
from minigpt_input.nn.weight_files import save_weights

Model = mi.HiddenMarkovModel
ONE_WAY = [1, 0], [[0.5, 0.5], [0, 1]], [[1, 0, 0], [0.01, 0.99, 0]]


def random_case(seed, n_states=None, longest=40):
    random = np.random.default_rng(seed)
    n_states, vocab_size = n_states or random.integers(1, 7), random.integers(2, 12)
    model = Model.from_probabilities(
        random.dirichlet(np.ones(n_states)),
        random.dirichlet(np.ones(n_states), n_states),
        random.dirichlet(np.ones(vocab_size), n_states),
    )
    return model, [random.integers(0, vocab_size, n) for n in random.integers(1, longest, 12)]


@pytest.fixture(params=[trellis.BATCH_FLOATS, 100], ids=["one batch", "many"])
def _any_batches(request, monkeypatch):
    monkeypatch.setattr(trellis, "BATCH_FLOATS", request.param)


@pytest.mark.usefixtures("_any_batches")
@pytest.mark.parametrize("seed", range(8))
def test_all_equals_hmmlearn(seed):
    hmm = pytest.importorskip("hmmlearn.hmm")
    model, sequences = random_case(seed)
    peer = hmm.CategoricalHMM(model.n_states, n_iter=4, tol=-np.inf, init_params="")
    peer.startprob_, peer.transmat_, peer.emissionprob_ = model.tables
    ids, lengths = np.concatenate(sequences)[:, None], [*map(len, sequences)]
    assert_allclose(model.log_likelihoods(sequences), [peer.score(s[:, None]) for s in sequences])
    assert_allclose(np.concatenate(model.posteriors(sequences)), peer.predict_proba(ids, lengths))
    assert model.viterbi(sequences) == [peer.predict(s[:, None]).tolist() for s in sequences]
    peer.fit(ids, lengths)
    model.fit(sequences, 4, discount=0)
    assert_allclose(model.history, peer.monitor_.history)
    theirs = peer.startprob_, peer.transmat_, peer.emissionprob_
    for table, expected in zip(model.tables, theirs, strict=True):
        assert_allclose(table, expected, atol=1e-12)


@pytest.mark.parametrize("seed", range(3))
def test_sums_and_maxima_equal_those_over_every_path(seed):
    model, sequences = random_case(seed, n_states=3, longest=6)
    start, transitions, emissions = model.tables
    results = model.log_likelihoods(sequences), model.viterbi(sequences)
    for ids, log_likelihood, best in zip(sequences, *results, strict=True):
        chances = {
            path: start[path[0]]
            * transitions[path[:-1], path[1:]].prod()
            * emissions[path, ids].prod()
            for path in product(range(3), repeat=len(ids))
        }
        assert np.exp(log_likelihood) == pytest.approx(sum(chances.values()))
        assert chances[tuple(best)] == pytest.approx(max(chances.values()))


@pytest.mark.parametrize("seed", range(20))
def test_baum_welch_never_lowers_the_likelihood(seed):
    model, sequences = random_case(seed)
    if seed % 2:
        model = Model(model.vocab_size, model.n_states, seed=seed)
    history = model.fit(sequences, 25, discount=0).history
    history.append(model.log_likelihoods(sequences).sum())
    assert all(after >= before - 1e-9 for before, after in pairwise(history))
    assert history[-1] > history[0]


def test_windows_are_sequences_of_their_own():
    ids = np.random.default_rng(0).integers(0, 5, 25).astype(np.uint64)
    cut = Model(5, 3).fit([ids, [], [1]], 3, context_size=10)
    assert cut.history == Model(5, 3).fit([ids[:10], ids[10:20], ids[20:], [1]], 3).history


def test_empty_sequences_keep_their_place():
    model = Model(5, 3)
    assert [*map(len, model.viterbi([[], [1, 2], []]))] == [0, 2, 0]
    assert [table.shape for table in model.posteriors([[], [1]])] == [(0, 3), (1, 3)]
    assert model.log_likelihoods([[1], []])[1] == 0
    assert model.viterbi([]) == model.posteriors([]) == model.log_likelihoods([]).tolist() == []


def test_a_long_text_neither_underflows_nor_overflows():
    model, ids = Model.from_probabilities(*ONE_WAY), [1] + [0] * 3000
    assert model.loss(ids) == np.inf
    ids.insert(0, 0)
    assert model.log_likelihoods([ids])[0] == pytest.approx(np.log(0.495) + 3000 * np.log(0.01))
    assert_allclose(model.posteriors([ids])[0][1:, 1], 1)
    assert model.fit([ids], 2, discount=0).tables.transitions.tolist() == [[0, 1], [0, 1]]


def test_unseen_tokens_have_a_chance_but_are_not_drawn():
    model = Model(50, 4).fit([[0, 1, 2] * 30])
    text = [0, 1, 49, 2, 2]
    by_token = [model.distribution(text[:i])[token] for i, token in enumerate(text)]
    assert_allclose(model.probabilities(text), by_token)
    assert min(by_token) > 0
    assert model.distribution(text).sum() == pytest.approx(1)
    assert model.bits_per_byte(text, 7) == pytest.approx(-np.log2(by_token).sum() / 7)
    assert set(model.sample(1000)) == {0, 1, 2} < set(model.sample(1000, seen_only=False))


def test_samples_follow_the_model():
    model = Model.from_probabilities([0.5, 0.5], [[0.1, 0.9], [0.7, 0.3]], [[0.9, 0.1], [0, 1]])
    drawn = np.bincount([np.dot(model.sample(2, [0], seed=i), [2, 1]) for i in range(1000)])
    chances = [model.probabilities([0, *pair])[1:].prod() for pair in product((0, 1), repeat=2)]
    assert_allclose(drawn / 1000, chances, atol=0.04)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda m: m.fit([0, 1]), r"pass \[ids\]"),
        (lambda m: m.fit("text"), "not str"),
        (lambda m: m.fit([[]]), "no tokens"),
        (lambda m: m.fit([[0]], discount=-1), "discount"),
        (lambda m: m.viterbi([[0], [3]]), "index 1 .* outside the vocabulary"),
        (lambda m: m.viterbi([[0], [0, 2, 0]]), "index 1 .* no path"),
        (lambda m: m.posteriors([[0], [0, 2, 0]]), "index 1 .* no path"),
        (lambda m: m.fit([[0], [0, 2, 0]]), "index 1 .* no path"),
        (lambda m: m.sample(1, [2]), "no chance"),
        (lambda m: m.from_probabilities([1], [[0.5]], [[1]]), "transitions must hold"),
        (lambda m: m.from_probabilities([1], [[1]], [[1], [1]]), "shapes"),
        (lambda m: Model(10**12), "memory"),
    ],
)
def test_bad_input_is_explained(call, message):
    with pytest.raises(InputError, match=message):
        call(Model.from_probabilities(*ONE_WAY))


def test_a_loaded_model_gives_the_same_bits_and_knows_its_tokenizer(tmp_path):
    own, other = (mi.BPETokenizer.train(text, 258) for text in ("abab", "cdcd"))
    model = Model(258, 5).fit(random_case(0)[1], 3)
    model.save(path := tmp_path / "model.safetensors", tokenizer=own)
    (loaded := Model.load(path, tokenizer=own)).save(path)
    assert loaded.probabilities([1, 2, 200]).tolist() == model.probabilities([1, 2, 200]).tolist()
    assert loaded.sample(50) == model.sample(50)
    with pytest.raises(FormatError, match="another tokenizer"):
        Model.load(path, tokenizer=other)


def test_a_file_of_format_version_1_opens():
    model = Model.load(Path(__file__).with_name("hmm_version_1.safetensors"))
    assert model.probabilities([0, 0]) == pytest.approx([0.3, 0.122 / 0.3])


@pytest.mark.parametrize("name", ["start", "transitions", "emissions", "token_counts"])
@pytest.mark.parametrize("damage", [lambda a: a[:-1], lambda a: a * np.nan, lambda a: a[None]])
def test_damaged_files_are_refused(name, damage, tmp_path):
    arrays = Model(4, 3).tables._asdict() | {"token_counts": np.ones(4, np.int64)}
    arrays[name] = damage(arrays[name])
    save_weights(path := tmp_path / "bad.safetensors", arrays, {"hmm": {}})
    with pytest.raises(FormatError, match=r"bad\.safetensors"):
        Model.load(path)
