"""Ways to reach a model: a provider's API, an installed program, or a folder of files."""

from pathlib import Path

from ppe_eval.base.errors import InputError
from ppe_eval.models.account import Account, Limits, Pending
from ppe_eval.models.api import ApiClient
from ppe_eval.models.client import Client, Reply
from ppe_eval.models.endpoint import FORMAT_OF_PROVIDER, Endpoint
from ppe_eval.models.folder_client import FolderClient
from ppe_eval.models.programs import PROGRAMS, ProgramClient

__all__ = ["Account", "Client", "Limits", "Pending", "Reply", "connect", "split_name"]


def split_name(name: str) -> tuple[str, str]:
    """The parts of a model's name before and after its first slash."""
    provider, _, rest = name.partition("/")
    is_program = provider == "cli" and rest.partition("/")[0] in PROGRAMS
    if not (is_program or (provider in (*FORMAT_OF_PROVIDER, "files") and rest.strip())):
        forms = [*(f"{known}/NAME" for known in FORMAT_OF_PROVIDER), *(f"cli/{known}" for known in PROGRAMS)]
        raise InputError(f"{name!r} names no model: use one of {', '.join(forms)}, files/DIR")
    return provider, rest


def connect(
    name: str, base_url: str | None = None, account: Account | None = None, redact: bool = True, need_key: bool = True
) -> Client:
    """Clients with one `account` share its caps; without one, default limits hold."""
    account = account or Account()
    provider, rest = split_name(name)
    if provider == "files":
        return FolderClient(name, Path(rest).expanduser(), account, redact)
    if provider == "cli":
        program, _, model = rest.partition("/")
        client = ProgramClient(name, PROGRAMS[program], model, account, redact)
        if need_key:
            client.find_program()
        return client
    endpoint = Endpoint(provider, rest, base_url, account.limits.timeout)
    if need_key:
        endpoint.require_key()
    return ApiClient(name, endpoint, account, redact)
