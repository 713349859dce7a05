"""Writes src/catalog/text/words.bin, which sorts words of like meaning into one class.

Usage: word_classes.py   (needs numpy, safetensors, tokenizers 0.22 and huggingface_hub)

Each word is encoded alone by paraphrase-multilingual-MiniLM-L12-v2 (Apache-2.0), and the vectors are
clustered. Floating point differs between machines, so the file is an input of training, not a product.
src/catalog/text/words.rs gives its layout.
"""

import json
import re
import struct
import unicodedata
from collections import Counter
from itertools import groupby
from pathlib import Path

import numpy as np
from huggingface_hub import hf_hub_download
from safetensors.numpy import load_file
from tokenizers import Tokenizer

ROOT = Path(__file__).resolve().parents[2]
ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
# Only its list of English words is used.
ENGLISH = "sentence-transformers/all-MiniLM-L6-v2"
LAYERS, HEADS = 12, 12
CLASSES, WIDTH, SLOTS = 4096, 48, 1 << 16
# The length of a stored vector.
LENGTH = 127
OTHER_WORDS, UNSPACED_WORDS = 10_000, 5_000
UNSPACED = "\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"


def stem(word: str) -> int:
    """As `Stem::of` does after `normal::normalized`."""
    word = re.sub("[\u0300-\u036f\u093c\u094d]", "", unicodedata.normalize("NFKD", word))
    word = unicodedata.normalize("NFC", word).replace("ß", "ss").lower()
    for endings in (("ing", "ies", "ed", "s"), ("e", "y")):
        stems = (word.removesuffix(ending) for ending in endings if word.endswith(ending))
        word = next((short for short in stems if len(short.encode()) > 2), word)
    hashed = 0x811C9DC5
    for letter in word[:7]:
        hashed = (hashed ^ ord(letter)) * 0x01000193 % 2**32
    return hashed


def counted_words(tokenizer: Tokenizer) -> dict[str, int]:
    """The commonest spelling of each stem, and how often the training batches use the stem."""
    counts: Counter[str] = Counter()
    for batch in sorted((ROOT / "testdata/text/training").glob("*.jsonl")):
        for case in map(json.loads, batch.read_text().splitlines()):
            text = " ".join([case.get("name") or "", case["description"], *case.get("args", {}).values()])
            text = re.sub("(?<=[a-z])(?=[A-Z])", " ", text).replace("'", "").lower()
            counts.update(re.findall(f"[{UNSPACED}]|(?:[^\\W\\d_{UNSPACED}]|[\u0900-\u0963])+", text))
    english = Path(hf_hub_download(ENGLISH, "vocab.txt")).read_text().split()
    pieces = sorted(tokenizer.get_vocab(), key=tokenizer.token_to_id)
    unspaced = [piece.lstrip("▁") for piece in pieces if re.fullmatch(f"▁?[{UNSPACED}]{{1,2}}", piece)]
    others = [piece[1:] for piece in pieces if re.fullmatch("▁[a-zà-üа-я]{5,}", piece)]
    listed = [word for word in english if re.fullmatch("[a-z]{2,}", word)]
    spellings: dict[int, str] = {}
    words: Counter[str] = Counter()
    for word in [word for word, _ in counts.most_common()] + listed + unspaced[:UNSPACED_WORDS] + others[:OTHER_WORDS]:
        words[spellings.setdefault(stem(word), word)] += counts.pop(word, 0)
    return words


def encoded(ids: np.ndarray, weights: dict[str, np.ndarray]) -> np.ndarray:
    """BERT's mean output, for rows of tokens of one length."""

    def dense(x: np.ndarray, name: str) -> np.ndarray:
        return x @ weights[f"{name}.weight"].T + weights[f"{name}.bias"]

    def normed(x: np.ndarray, name: str) -> np.ndarray:
        x = x - x.mean(-1, keepdims=True)
        x /= np.sqrt((x * x).mean(-1, keepdims=True) + 1e-12)
        return x * weights[f"{name}.LayerNorm.weight"] + weights[f"{name}.LayerNorm.bias"]

    rows, length = ids.shape
    x = weights["embeddings.word_embeddings.weight"][ids] + weights["embeddings.position_embeddings.weight"][:length]
    x = normed(x + weights["embeddings.token_type_embeddings.weight"][0], "embeddings").reshape(rows * length, -1)
    for layer in (f"encoder.layer.{number}" for number in range(LAYERS)):
        query, key, value = (
            dense(x, f"{layer}.attention.self.{part}").reshape(rows, length, HEADS, -1).swapaxes(1, 2)
            for part in ("query", "key", "value")
        )
        scores = query @ key.swapaxes(2, 3) / query.shape[-1] ** 0.5
        scores = np.exp(scores - scores.max(-1, keepdims=True))
        mixed = (scores / scores.sum(-1, keepdims=True) @ value).swapaxes(1, 2).reshape(x.shape)
        x = normed(x + dense(mixed, f"{layer}.attention.output.dense"), f"{layer}.attention.output")
        inner = dense(x, f"{layer}.intermediate.dense")
        inner *= 0.5 + 0.5 * np.tanh(inner * (0.797885 + 0.035677 * inner * inner))
        x = normed(x + dense(inner, f"{layer}.output.dense"), f"{layer}.output")
    return x.reshape(rows, length, -1).mean(1)


def vectors_of(words: list[str], tokenizer: Tokenizer) -> np.ndarray:
    weights = load_file(hf_hub_download(ENCODER, "model.safetensors"))
    ids = [tokenizer.encode(word).ids for word in words]
    vectors = np.zeros((len(words), 384), np.float32)
    for _, group in groupby(sorted(range(len(ids)), key=lambda at: len(ids[at])), lambda at: len(ids[at])):
        places = list(group)
        for batch in np.array_split(places, len(places) // 128 + 1):
            vectors[batch] = encoded(np.array([ids[at] for at in batch]), weights)
    return vectors


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / (np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-9)


def clustered(vectors: np.ndarray, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each word's class, and each class's vector. Classes are finest where the batches use most words."""
    weight = (counts + 0.3).astype(np.float32) ** 0.75
    vectors = unit(vectors)
    vectors -= np.average(vectors, 0, weight)
    spread, axes = np.linalg.eigh((vectors * weight[:, None]).T @ vectors)
    vectors = unit(vectors @ (axes / (np.abs(spread) + 1e-3) ** 0.25)[:, ::-1][:, :160])
    chosen, distance = [], np.ones(len(vectors), np.float32)
    for _ in range(CLASSES):
        chosen.append(int(np.argmax(weight * distance**2)))
        distance = np.minimum(distance, 1 - vectors @ vectors[chosen[-1]])
    centres = vectors[chosen]
    for _ in range(4):
        classes = np.concatenate([(part @ centres.T).argmax(1) for part in np.array_split(vectors, 16)])
        centres = np.zeros_like(centres)
        np.add.at(centres, classes, vectors * weight[:, None])
        centres = unit(centres)
    return classes, unit(centres[:, :WIDTH])


def table(words: list[str], classes: np.ndarray, centres: np.ndarray) -> bytes:
    slots: list[tuple[int, int]] = [(0, 0)] * SLOTS
    for hashed, number in zip(map(stem, words), classes):
        at = hashed % SLOTS
        while slots[at][1] and slots[at][0] != hashed >> 16:
            at = (at + 1) % SLOTS
        if not slots[at][1]:
            slots[at] = (hashed >> 16, number + 1)
    return b"".join(struct.pack("<HH", *slot) for slot in slots) + np.round(centres * LENGTH).astype(np.int8).tobytes()


def main() -> None:
    tokenizer = Tokenizer.from_file(hf_hub_download(ENCODER, "tokenizer.json"))
    tokenizer.no_padding()
    counts = counted_words(tokenizer)
    words = list(counts)
    classes, centres = clustered(vectors_of(words, tokenizer), np.array(list(counts.values())))
    (ROOT / "src/catalog/text/words.bin").write_bytes(table(words, classes, centres))
    print(f"{len(words)} words in {CLASSES} classes")


if __name__ == "__main__":
    main()
