"""The sentence encoder, with the real default model."""

import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mailclassifier.engine.features.encoder import Encoder, text_of
from mailclassifier.engine.features.encoder_files import EncoderError
from mailclassifier.engine.parsing.message import from_text, parse

from .. import mail

TEXTS = ["I want my money back", "Please refund me", "The server is down", "", "word " * 500]
FORKING = """
import os, sys
from mailclassifier.engine.features.encoder import Encoder

encoder = Encoder(sys.argv[1])
texts = ["I want my money back", "a b " * 5_000, "语言" * 5_000]
before = encoder.encode(texts)
print(len(os.listdir("/proc/self/task")), "torch" in sys.modules, flush=True)
if not os.fork():
    os._exit(int((encoder.encode(texts) != before).any()))
print(os.wait()[1])
"""


@pytest.fixture(scope="module")
def model(encoder_files):
    return Encoder(encoder_files)


def test_texts_that_mean_the_same_are_close(model):
    vectors = model.encode(TEXTS)
    assert (vectors.shape, vectors.dtype) == ((5, 384), np.float32)
    assert vectors[0] @ vectors[1] > 0.5 > 0.3 > vectors[0] @ vectors[2]
    assert model.encode([]).shape == (0, 384)


@given(texts=st.lists(st.text(st.characters()), max_size=3))
def test_any_text_gets_a_unit_vector_whatever_its_batch(model, texts):
    vectors = model.encode([*texts, "half a pair: \ud83d"])
    assert np.linalg.norm(vectors, axis=1) == pytest.approx(1, abs=1e-5)
    for text, vector in zip(texts, vectors, strict=False):
        assert (model.encode([text])[0] == vector).all()


def test_only_the_first_128_tokens_count(model):
    def differ(words):
        first, second = model.encode([f"{'word ' * words}{end}" for end in ("cat", "tax")])
        return (first != second).any()

    assert differ(125)  # Two tokens mark the start and the end.
    assert not differ(126)


def test_threads_can_share_it(model):
    with ThreadPoolExecutor(4) as threads:
        results = list(threads.map(model.encode, [TEXTS] * 8))
    assert (np.array(results) == model.encode(TEXTS)).all()


def test_it_starts_no_thread_and_works_after_a_fork(encoder_files):
    command = [sys.executable, "-c", FORKING, encoder_files]
    assert subprocess.check_output(command, text=True, timeout=120).split() == ["1", "False", "0"]


def test_its_name_follows_the_files_and_not_their_place(model, encoder_files, tmp_path):
    shutil.copy(encoder_files / "tokenizer.json", tmp_path)
    shutil.copy(encoder_files / "onnx/model_quantized.onnx", tmp_path / "model.onnx")
    assert Encoder(tmp_path).name == model.name
    tokenizer = tmp_path / "tokenizer.json"
    tokenizer.write_text(tokenizer.read_text().replace('"lowercase": true', '"lowercase": false'))
    assert Encoder(tmp_path).name != model.name


@pytest.mark.parametrize("name", ["tokenizer.json", "onnx/model_quantized.onnx"])
def test_a_damaged_or_missing_file_is_named_in_one_kind_of_error(encoder_files, tmp_path, name):
    folder = shutil.copytree(encoder_files, tmp_path / "copy")
    (folder / name).write_bytes((folder / name).read_bytes()[:5_000])
    with pytest.raises(EncoderError, match="cannot be loaded"):
        Encoder(folder)
    (folder / name).unlink()
    with pytest.raises(EncoderError, match=name):
        Encoder(folder)


@pytest.mark.parametrize(
    ("subject", "body", "expected"),
    [
        ("Lost card", "It is\n  gone.", "Lost card\nIt is gone."),
        ("", "It is gone.", "It is gone."),
        ("Re: Card", "Found it.\n\n> It is gone.", "Re: Card\nFound it."),
        ("Re: Card", "> It is gone.", "Re: Card\nIt is gone."),
        ("Fwd: Card", "From: ann@example.org\nSubject: Card\n\nIt is gone.", "Card\nIt is gone."),
        ("Sale", "\u200c\u034f " * 900 + "=====\nSee <https://a.example/x> now", "Sale\nSee now"),
    ],
    ids=["plain", "no subject", "reply", "only a quote", "forward", "padding"],
)
def test_the_text_is_the_subject_and_the_messages_own_words(subject, body, expected):
    assert text_of(from_text(subject, body)) == expected
    assert text_of(parse(mail.message(subject, body))) == expected


def test_the_text_of_html_is_what_a_reader_sees():
    html = "<style>p {color: red}</style><p>Your <b>flight</b> is booked.</p>" + "<p>More</p>" * 900
    text = text_of(parse(mail.message("Oslo", "", html=html)))
    assert text.startswith("Oslo\nYour flight is booked. More")
    assert len(text) == 1_000
