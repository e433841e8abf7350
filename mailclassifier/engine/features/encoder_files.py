"""The files of a sentence encoder. A system check reads them, so this loads nothing heavy."""

import hashlib
from pathlib import Path

TOKENIZER = "tokenizer.json"
# Where models on the Hugging Face hub keep their network, the 8-bit forms first.
NETWORKS = (
    "onnx/model_quantized.onnx",
    "onnx/model_quint8_avx2.onnx",
    "onnx/model.onnx",
    "model_quantized.onnx",
    "model.onnx",
)


class EncoderError(Exception):
    """An encoder cannot be fetched or used. The text says why."""


def files_in(folder: Path) -> list[Path]:
    """The tokenizer, the network, and any weights that are kept beside the network."""
    if not folder.is_dir():
        raise EncoderError(f"There is no folder at {folder}.")
    if not (folder / TOKENIZER).is_file():
        raise EncoderError(f"{folder} has no {TOKENIZER}.")
    for network in (folder / name for name in NETWORKS):
        if network.is_file():
            weights = sorted(network.parent.glob(f"{network.name}?data"))
            return [folder / TOKENIZER, network, *weights]
    raise EncoderError(f"{folder} has none of {', '.join(NETWORKS)}.")


def checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
