"""A reader as one module from tensors to tensors, and its export to ONNX."""

import math
import warnings
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from bidaf.errors import BidafError
from bidaf.features.batches import Batch
from bidaf.features.wordpieces import WordpieceTokenizer
from bidaf.files import drafted, write_json, write_text
from bidaf.inference.calibration import OWN_PROBABILITY
from bidaf.inference.decoding import legal_table, span_table
from bidaf.inference.prediction import SURE
from bidaf.inference.spans import LEADERS
from bidaf.model.low_rank import merge_low_rank_updates
from bidaf.progress import only_errors
from bidaf.storage.checkpoint import Model

_PADDING = -1
_NO_SPAN = -1e30  # the score of what fills the list when a window has too few spans


class SpanGraph(nn.Module):
    """Inputs are (windows, tokens), padded with -1. Outputs are (windows, spans), the best first."""

    def __init__(self, model: Model) -> None:
        super().__init__()
        self.network, self._decoding = model.network, model.decoding
        self._longest = min(model.decoding.max_ans_len, model.settings.window)

    def forward(self, question: Tensor, passage: Tensor, words: Tensor, layout: Tensor) -> tuple[Tensor, ...]:
        batch = _batch(question, passage, words, layout)
        table = span_table(self.network, self.network(batch), batch, self._decoding)
        longest = self._longest
        table = pad(table, (0, longest)).index_select(2, torch.arange(longest))  # as wide for a short passage too
        legal = pad(legal_table(table, batch).flatten(1), (0, LEADERS), value=_NO_SPAN)
        scores, entries = legal.clamp(min=_NO_SPAN).topk(LEADERS)
        first, extra = entries.div(longest, rounding_mode="trunc").clamp(max=passage.shape[1]), entries % longest
        confidence = self._confidence(scores, table[:, :1, 0], _pieces(batch.passage, first, extra, longest))
        return (first - 1).int(), (first - 1 + extra).int(), scores, confidence

    def _confidence(self, scores: Tensor, no_answer: Tensor, pieces: Tensor) -> Tensor:
        """As `Prediction` has it for one window: a span's rivals are no answer and the best span of each other text."""
        same = (pieces[:, :, None] - pieces[:, None]).abs().sum(3) == 0  # (windows, spans, spans)
        rank = torch.arange(LEADERS)
        is_repeat = (same & (rank < rank[:, None])).sum(2) > 0
        rivals = torch.cat(
            [scores[:, None].where(~(same | is_repeat[:, None]), _NO_SPAN), no_answer[:, None].expand(-1, LEADERS, -1)],
            dim=2,
        )
        odds_against = (rivals - scores[..., None]).clamp(-2 * SURE, SURE).exp().sum(2) + math.exp(-SURE)
        calibration = self._decoding.calibration
        odds_weight, score_weight, bias = calibration["answer"] if calibration else OWN_PROBABILITY
        return torch.sigmoid(-odds_weight * odds_against.log() + score_weight * scores[:, :1] + bias)


def _batch(question: Tensor, passage: Tensor, words: Tensor, layout: Tensor) -> Batch:
    question, passage, layout = (pad(each, (1, 0)) for each in (question, passage, layout))  # slot 0
    words = pad(words, (2, 1), value=_PADDING)
    before, word, after = words[:, :-2], words[:, 1:-1], words[:, 2:]
    return Batch(
        passage=passage.clamp(min=0),
        passage_mask=passage != _PADDING,
        question=question.clamp(min=0),
        question_mask=question != _PADDING,
        can_start=(word != _PADDING) & (word != before),
        can_end=(word != _PADDING) & (word != after),
        layout=layout.clamp(min=0),
        start=passage[:, 0],
        end=passage[:, 0],
        words=None,
        most_tokens=None,
    )


def _pieces(passage: Tensor, first: Tensor, extra: Tensor, longest: int) -> Tensor:
    """(windows, spans, longest): each span's tokens."""
    step = torch.arange(longest)
    pieces = pad(passage, (0, longest)).gather(1, (first[..., None] + step).flatten(1)).unflatten(1, (LEADERS, longest))
    return pieces.where(step <= extra[..., None], _PADDING)


def export_onnx(model: Model, folder: Path) -> None:
    tokenizer, settings, decoding = model.tokenizer, model.settings, model.decoding
    if not isinstance(tokenizer, WordpieceTokenizer):
        raise BidafError("This reader needs spaCy's tokens. ONNX takes a transformer, or a BiDAF with --embeddings.")
    merge_low_rank_updates(model.network.eval().requires_grad_(False))
    about = {
        "threshold": decoding.threshold if decoding.abstain else None,
        "calibrated": decoding.calibration is not None,
        "question_tokens": settings.ques_limit,
        "window_tokens": settings.window - tokenizer.marks,
        "question_shares_window": not settings.embeddings,
        "overlap": settings.overlap,
    }
    with drafted(folder) as draft:
        write_json(draft / "reader.json", about)
        write_text(draft / "tokenizer.json", tokenizer.standalone())
        _traced(SpanGraph(model).eval()).save(draft / "model.onnx")


def _traced(graph: SpanGraph) -> torch.onnx.ONNXProgram:
    lengths = {"question": 5, "passage": 11, "words": 11, "layout": 11}
    sample = {name: torch.ones(3, length, dtype=torch.int64) for name, length in lengths.items()}
    axes = {name: {0: "windows", 1: "question_tokens" if name == "question" else "tokens"} for name in sample}
    outputs = ["first", "last", "score", "confidence"]
    with only_errors("torch.onnx"), warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(graph, kwargs=sample, dynamic_shapes=axes, output_names=outputs, verbose=False)
    assert program
    for node in program.model.graph.all_nodes():
        node.metadata_props.clear()  # stack traces, with the paths of this computer
    return program
