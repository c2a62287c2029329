"""The routes. The reader works in threads of its own, so that the server never waits for it."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import ujson
from pydantic import BaseModel, Field, ValidationError
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import FileResponse, Response
from starlette.routing import Route

from bidaf.errors import BidafError
from bidaf.inference import Reader
from bidaf.inference.sourced import SourcedAnswer, distinct_answers
from bidaf.retrieval.index import Index
from bidaf.retrieval.passages import Passage
from bidaf.server import hugging_face
from bidaf.server.corrections import Correction, Corrections, Question
from bidaf.server.guard import SameSiteOnly

MAX_REQUEST_BYTES = 2_000_000
_LONG_REQUEST_BYTES = 20_000
_PAGE_FILES = {"/": "page.html", "/page.css": "page.css", "/page.js": "page.js"}
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src data:; frame-ancestors 'none'; base-uri 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}

type Endpoint = Callable[[Request], Awaitable[Response]]


class Asked(BaseModel, extra="forbid"):
    question: Question
    context: str | None = None  # without it, the folder is asked
    k: int = Field(1, ge=1, le=hugging_face.MOST_ANSWERS)


class Service:
    def __init__(self, reader: Reader, index: Index | None, corrections: Corrections, batch_size: int) -> None:
        self._reader, self._index, self._corrections, self._batch_size = reader, index, corrections, batch_size
        # One request uses all the cores. What can be slow queues apart: long texts, and a folder that has changed.
        self._for_short, self._for_long, self._for_folder = (ThreadPoolExecutor(1) for _ in range(3))
        self._for_short.submit(reader.answer, "Is it warm?", "The first answer loads the tokeniser.").result()

    def app(self, names: Sequence[str]) -> Starlette:
        """`names` are those that clients may know the server by, besides localhost and its addresses."""
        protocol = self._endpoint(hugging_face.Query, self._hugging_face)
        routes = [
            *(Route(path, _page_file) for path in _PAGE_FILES),
            *(Route(path, protocol, methods=["POST"]) for path in ("/", "/models/{name:path}")),
            Route("/ask", self._endpoint(Asked, self._ask), methods=["POST"]),
            Route("/corrections", self._endpoint(Correction, self._correct), methods=["POST"]),
            Route("/about", self._about),
        ]
        handlers = dict.fromkeys([HTTPException, ValidationError, BidafError, OSError], _refusal)
        guard = Middleware(SameSiteOnly, names)
        return Starlette(
            routes=routes, middleware=[guard], exception_handlers=handlers, max_body_size=MAX_REQUEST_BYTES
        )

    def _endpoint[Body: BaseModel](self, kind: type[Body], work: Callable[[Body], Any]) -> Endpoint:
        async def endpoint(request: Request) -> Response:
            body = kind.model_validate_json(content := await request.body())
            worker = self._for_long if len(content) > _LONG_REQUEST_BYTES else self._for_short
            if isinstance(body, Asked) and body.context is None:
                worker = self._for_folder
            return _json(await asyncio.wrap_future(worker.submit(work, body)))

        return endpoint

    def _hugging_face(self, query: hugging_face.Query) -> Any:
        return hugging_face.reply_to(query, self._reader, self._batch_size)

    def _ask(self, asked: Asked) -> list[dict[str, Any]]:
        if asked.context is not None:
            answers = self._from_text(asked.question, asked.context, asked.k)
        elif self._index:
            answers = self._reader.ask(asked.question, self._index, asked.k, self._batch_size)
        else:
            raise BidafError("This server has no folder. Send a context, or start it as `bidaf serve FOLDER`.")
        return [answer.record() | {"source": answer.source and answer.source.record()} for answer in answers]

    def _from_text(self, question: str, text: str, k: int) -> list[SourcedAnswer]:
        reader, passages = self._reader, [Passage.whole(text)]
        prediction = reader.prediction(question, text, k, self._batch_size)
        return distinct_answers(prediction, passages, k, reader.threshold, reader.calibration)

    def _correct(self, correction: Correction) -> dict[str, Any]:
        return {"saved": self._corrections.save(correction), "file": str(self._corrections.path)}

    def _about(self, request: Request) -> Response:
        """Not async, so that Starlette lists a large folder's skipped files in a thread."""
        index = self._index
        return _json({"folders": index.names, "skipped": index.skipped} if index else {"folders": [], "skipped": {}})


async def _page_file(request: Request) -> Response:
    return FileResponse(Path(__file__).with_name(_PAGE_FILES[request.scope["path"]]), headers=_HEADERS)


def _json(value: Any, status: int = 200) -> Response:
    """In ASCII, which can spell even a file's name that is not Unicode."""
    return Response(ujson.dumps(value), status, _HEADERS, "application/json")


async def _refusal(request: Request, error: Exception) -> Response:
    match error:
        case ValidationError():
            first = error.errors()[0]
            field = ".".join(map(str, first["loc"])) or "request"
            is_blank = first["type"] == "string_pattern_mismatch"
            return _json({"error": f"The {field} needs some words." if is_blank else f"{field}: {first['msg']}."}, 400)
        case HTTPException():
            return _json({"error": f"{error.detail}."}, error.status_code)
        case _:
            return _json({"error": str(error)}, 500 if isinstance(error, OSError) else 400)
