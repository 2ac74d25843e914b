"""The attentions and GEMM+GEMMs of a problem list, as rocmlir-gen's flags or in list syntax."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import common
import gabbro_api
from conv_lines import read_flags, take, take_number
from gemm_lines import boolean

ATTENTION_SIZES = ("seq_len_q", "seq_len_k", "head_dim_qk", "head_dim_v")
# Flags that a line may have only with the value that asks for nothing.
ABSENT = ("return_lse", "with-attn-scale", "with-attn-bias")


def layout(transposed: str, letters: str) -> str:
    return "".join("NT"[letter in transposed] for letter in letters)


@dataclass(frozen=True)
class Attention:
    """Its scores are scaled by one over the root of the head size."""

    type: str
    batch: int
    num_heads_q: int
    num_heads_kv: int
    seq_len_q: int
    seq_len_k: int
    head_dim_qk: int
    head_dim_v: int
    transposed: str = "k"  # Some of "qkvo".
    causal: bool = False
    config: str | None = None

    @property
    def scale(self) -> float:
        return float(self.head_dim_qk**-0.5)

    @property
    def operations(self) -> int:
        """Of the pairs of a query and a key that it sees."""
        pairs = self.seq_len_q * self.seq_len_k
        if self.causal:
            side = min(self.seq_len_q, self.seq_len_k)
            pairs = side * (side + 1) // 2 + (self.seq_len_q - side) * side
        return 2 * self.batch * self.num_heads_q * pairs * (self.head_dim_qk + self.head_dim_v)

    def __str__(self) -> str:
        heads = "/".join(map(str, dict.fromkeys((self.num_heads_q, self.num_heads_kv))))
        size = "/".join(map(str, dict.fromkeys((self.head_dim_qk, self.head_dim_v))))
        return (
            f"{self.type} {layout(self.transposed, 'qkvo')} b{self.batch} h{heads} "
            f"{self.seq_len_q}x{self.seq_len_k} d{size}{' causal' * self.causal}"
        )

    def describe(self, library: gabbro_api.Library) -> gabbro_api.Attention:
        sizes = ("batch", "num_heads_q", "num_heads_kv", *ATTENTION_SIZES)
        return gabbro_api.Attention(
            type=library.call("type_from_name", self.type.encode()),
            causal=int(self.causal),
            softmax_scale=self.scale,
            **{name: getattr(self, name) for name in sizes},
            **{f"transpose_{letter}": True for letter in self.transposed},
        )


@dataclass(frozen=True)
class GemmGemm:
    type: str
    batch: int
    m: int
    n: int
    k: int
    o: int
    transposed: str = ""  # Some of "abco".
    config: str | None = None

    @property
    def operations(self) -> int:
        return 2 * self.batch * self.m * self.n * (self.k + self.o)

    def __str__(self) -> str:
        batch = f"{self.batch} of " if self.batch > 1 else ""
        sizes = f"{self.m}x{self.n}x{self.k}x{self.o}"
        return f"{self.type} {layout(self.transposed, 'abco')} {batch}{sizes}"

    def describe(self, library: gabbro_api.Library) -> gabbro_api.GemmGemm:
        return gabbro_api.GemmGemm(
            type=library.call("type_from_name", self.type.encode()),
            **{name: getattr(self, name) for name in ("batch", "m", "n", "k", "o")},
            **{f"transpose_{letter}": True for letter in self.transposed},
        )


def take_switch(flags: dict[str, str], name: str) -> bool:
    return boolean(take(flags, name, "false") or "true")


def take_transposes(flags: dict[str, str], letters: str) -> str:
    return "".join(letter for letter in letters if take_switch(flags, f"trans{letter.upper()}"))


def take_attention(flags: dict[str, str], name: str, config: str | None) -> Attention:
    g, heads, kv_heads = (take_number(flags, f, 1) for f in ("g", "num_heads_q", "num_heads_kv"))
    queries, keys, size, v_size = (take_number(flags, flag, None) for flag in ATTENTION_SIZES)
    if any(take_switch(flags, flag) for flag in ABSENT) or take_number(flags, "split_kv", 1) > 1:
        raise ValueError(f"the benchmarks take no -split_kv, -{', -'.join(ABSENT)}")
    transposed, causal = take_transposes(flags, "qkvo"), take_switch(flags, "causal")
    return Attention(
        name, g, heads, kv_heads, queries, keys, size, v_size, transposed, causal, config
    )


def take_gemm_gemm(flags: dict[str, str], name: str, config: str | None) -> GemmGemm:
    m, n, k, o = (take_number(flags, flag, None) for flag in ("m", "n", "k", "gemmO"))
    batch = take_number(flags, "g", 1)
    return GemmGemm(name, batch, m, n, k, o, take_transposes(flags, "abco"), config)


def parse_line(line: str, types: Sequence[str]) -> list[Attention | GemmGemm]:
    """Nothing for a comment, another operation or another type. A list line without -t stands for
    each of `types`, and one without a switch has it off."""
    words = shlex.split(line, comments=True)
    if not words or words[0].startswith("conv"):
        return []
    flags = read_flags(words)
    names = [flags.pop("t")] if "t" in flags else ["f32"] if "operation" in flags else types
    implied = "attention" if "seq_len_q" in flags else "gemm_gemm" * ({"gemmO", "m"} <= set(flags))
    operation = flags.pop("operation", implied)
    if operation not in ("attention", "gemm_gemm"):
        return []
    config = flags.pop("perf_config", None) or flags.pop("config", None)
    problems: list[Attention | GemmGemm] = []
    for name in (name for name in names if name in types):
        rest = dict(flags)
        problems.append(
            (take_attention if operation == "attention" else take_gemm_gemm)(rest, name, config)
        )
        if rest:
            raise ValueError(f"the benchmarks do not take -{next(iter(rest))} on {operation}")
    return problems


def read_problems(path: Path, types: Sequence[str]) -> list[Attention | GemmGemm]:
    """Raises ValueError, with the place, for a line that cannot be read."""
    lines = common.parse_list(path, lambda line: parse_line(line, types))
    if not any(lines):
        raise ValueError(f"{path} has no attention or GEMM+GEMM of type {' or '.join(types)}")
    return [problem for problems in lines for problem in problems]
