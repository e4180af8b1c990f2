"""`files/DIR`: each request is written as a file, and a later run reads its answer."""

import json
from dataclasses import replace
from pathlib import Path

from ppe_eval import wire
from ppe_eval.cost import PriceModel
from ppe_eval.models.account import Account, Pending
from ppe_eval.models.client import Client, Reply, Request, digest, read_reply
from ppe_eval.models.endpoint import chat_settings
from ppe_eval.models.plain_text import flatten, reply_from_text
from ppe_eval.models.request_folder import RequestFolder
from ppe_eval.trace.prompt import Prompt
from ppe_eval.wire.common import CHAT


class FolderClient(Client):
    def __init__(self, name: str, path: Path, account: Account, redact: bool) -> None:
        super().__init__(name, f"the folder {path}", PriceModel(name), account, redact)
        if path.resolve() not in account.request_folders:
            account.request_folders[path.resolve()] = RequestFolder(path)
        self._folder = account.request_folders[path.resolve()]

    def request(self, prompt: Prompt, max_tokens: int, repeat: int) -> Request:
        """The key leaves out the model and the output limit, so that changing them keeps the answers so far."""
        body = json.dumps(self.safe_to_send(wire.render(prompt, CHAT, copy=False))).encode()
        return Request(prompt, max_tokens, body, digest("files", repeat, body))

    def saved_reply(self, request: Request) -> Reply | None:
        answer = self._folder.answers.get(_id_of(request))
        if answer is None:
            return None
        self.account.count_outside_answer()
        if isinstance(answer.content, str):
            return replace(reply_from_text(answer.content, request), cached=True)
        return replace(read_reply(answer.content, CHAT, request), cached=True)

    def complete(self, prompt: Prompt, max_tokens: int, repeat: int = 0) -> Reply:
        self._folder.put_answered_aside()
        return super().complete(prompt, max_tokens, repeat)

    def ask(self, request: Request) -> Reply:
        self.account.raise_if_stopped()
        model, rendered = self.account.limits.batch_model, json.loads(request.body)
        body = {"model": model, "max_completion_tokens": request.max_tokens, **chat_settings(model, rendered)}
        self._folder.write(_id_of(request), body | rendered, flatten(rendered))
        raise Pending(f"a request waits for its answer in {self._folder.path / 'requests'}")


def _id_of(request: Request) -> str:
    return f"req-{request.key.hex()[:20]}"
