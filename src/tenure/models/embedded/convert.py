"""Turns a folder of safetensors into one quantised GGUF file, without torch."""

import json
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import gguf
import numpy as np
from gguf import GGMLQuantizationType as Kind
from numpy.typing import NDArray

from tenure.core.values import Json


class Tensor(NamedTuple):
    name: str
    dtype: str
    shape: list[int]
    raw: NDArray[np.uint8]


# llama.cpp knows a pre-tokenizer by a name that no config states, and a wrong one gives nonsense
# without an error. So a family is matched on its vocabulary as well as on its architecture.
_FAMILIES = {
    ("llama", 49152): (gguf.MODEL_ARCH.LLAMA, "smollm"),
    ("smollm3", 128256): (gguf.MODEL_ARCH.SMOLLM3, "smaug-bpe"),
}
_STORED = {"BF16": Kind.BF16, "F16": Kind.F16, "F32": Kind.F32}
# Four bits a weight ruin a model that is narrower than this.
_WIDE = 2048
_ROWS_AT_ONCE = 256


def convertible(config: Json) -> bool:
    return _family(config) in _FAMILIES and not config.get("rope_scaling")


def convert(
    folder: Path, target: Path, track: Callable[[Sequence[Tensor]], Iterable[Tensor]]
) -> None:
    """`track` wraps the loop over tensors, to show progress or to end it by raising."""
    config = json.loads((folder / "config.json").read_bytes())
    architecture, pre_tokenizer = _FAMILIES[_family(config)]
    writer = gguf.GGUFWriter(target, gguf.MODEL_ARCH_NAMES[architecture])
    _describe(writer, config)
    _add_tokenizer(writer, folder, pre_tokenizer)
    names = gguf.get_tensor_name_map(architecture, config["num_hidden_layers"])
    for tensor in track(_tensors(folder)):
        name = names.get_name(tensor.name, try_suffixes=(".weight",))
        if name is None or tensor.dtype not in _STORED:
            raise ValueError(f"unexpected tensor {tensor.name} of type {tensor.dtype}")
        data, kind = _quantised(name, tensor, config)
        writer.add_tensor(name, data, raw_dtype=kind)
    try:
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_tensors_to_file()
    finally:
        writer.close()


def _family(config: Json) -> tuple[str, int]:
    return config.get("model_type", ""), config.get("vocab_size", 0)


def _describe(writer: gguf.GGUFWriter, config: Json) -> None:
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])


def _add_tokenizer(writer: gguf.GGUFWriter, folder: Path, pre_tokenizer: str) -> None:
    tokenizer = json.loads((folder / "tokenizer.json").read_bytes())
    tokens = {id: (text, gguf.TokenType.NORMAL) for text, id in tokenizer["model"]["vocab"].items()}
    for added in tokenizer["added_tokens"]:
        kind = gguf.TokenType.CONTROL if added["special"] else gguf.TokenType.USER_DEFINED
        tokens[added["id"]] = (added["content"], kind)
    texts, kinds = zip(*(tokens[id] for id in range(len(tokens))), strict=True)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre(pre_tokenizer)
    writer.add_token_list(texts)
    writer.add_token_types(kinds)
    special = gguf.SpecialVocab(folder, load_merges=True)
    special.add_special_token["bos"] = False  # These chat templates write their own first token.
    special.add_to_gguf(writer, quiet=True)


def _tensors(folder: Path) -> list[Tensor]:
    """Read here because the safetensors package needs torch for bfloat16."""
    found = []
    for file in sorted(folder.glob("model*.safetensors")):
        data = np.asarray(np.memmap(file, dtype=np.uint8, mode="r"))
        start = 8 + int.from_bytes(data[:8].tobytes(), "little")
        header = json.loads(data[8:start].tobytes())
        header.pop("__metadata__", None)
        for name, entry in header.items():
            raw = data[start:][slice(*entry["data_offsets"])]
            found.append(Tensor(name, entry["dtype"], entry["shape"], raw))
    return found


def _quantised(name: str, tensor: Tensor, config: Json) -> tuple[NDArray[Any], Kind]:
    stored = _STORED[tensor.dtype]
    if len(tensor.shape) == 1:
        return gguf.dequantize(tensor.raw, stored), Kind.F32
    rows = tensor.raw.reshape(tensor.shape[0], -1)
    if ".attn_q." in name:
        rows = _interleaved(rows, config["num_attention_heads"])
    if ".attn_k." in name:
        rows = _interleaved(rows, config["num_key_value_heads"])
    kind = Kind.Q4_0 if name.startswith("blk.") and config["hidden_size"] >= _WIDE else Kind.Q8_0
    parts = (rows[at : at + _ROWS_AT_ONCE] for at in range(0, len(rows), _ROWS_AT_ONCE))
    return np.concatenate([gguf.quantize(gguf.dequantize(p, stored), kind) for p in parts]), kind


def _interleaved(rows: NDArray[Any], heads: int) -> NDArray[Any]:
    """Transformers rotates the two halves of a head against each other; llama.cpp, neighbours."""
    return rows.reshape(heads, 2, -1, rows.shape[1]).swapaxes(1, 2).reshape(rows.shape)
