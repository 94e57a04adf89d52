"""A model behind an address, which speaks MLflow's scoring protocol."""

import json
import os
from decimal import Decimal
from functools import cached_property
from http import HTTPStatus
from typing import TYPE_CHECKING, Any
from urllib.parse import urljoin, urlsplit

import numpy as np
import pandas as pd

from dfest_cli.errors import Outage, UserError
from dfest_cli.models.answers import Refusal
from dfest_cli.models.packaged import Packaged, cause_in

if TYPE_CHECKING:
    from requests import PreparedRequest, Response, Session

TOKEN_VARIABLE = "DFEST_TOKEN"
SECONDS_TO_CONNECT = 5
SECONDS_TO_ANSWER = 30
RETRIES = 5
BACKOFF = 0.25  # The waits between tries are 0, 0.5, 1, 2 and 4 seconds.
LONGEST_WAIT = 30  # A service that asks for a longer one gets this.
MOST_REDIRECTS = 3
_RETRIED = [429, *range(500, 600)]
_BUSY_OR_DOWN = {429, 502, 503, 504}
_REMEDIES = dict.fromkeys((401, 403), f"Put a valid token in {TOKEN_VARIABLE}.")
_REMEDIES |= dict.fromkeys((404, 405), "Correct the address; MLflow's ends in /invocations.")
_REMEDIES[413] = "Give a smaller --batch-size."


def is_address(place: str) -> bool:
    return place.lower().startswith(("http://", "https://"))


def without_secrets(address: str) -> str:
    """For showing and storing. Some services take a key in the query."""
    return address.partition("?")[0]


def check_address(address: str) -> None:
    try:
        parts = urlsplit(address)
        is_whole = bool(parts.hostname) and parts.port != 0
    except ValueError:
        is_whole = False
    if not is_whole:
        raise UserError("that is no address. Write it as in http://localhost:5000/invocations.")
    if parts.username is not None:
        raise UserError(f"the address holds a password. Put a token in {TOKEN_VARIABLE} instead.")


class Service(Packaged):
    name = "a served model"
    batch_size = 2000

    def __init__(self, address: str) -> None:
        self._address = address
        self._shown = without_secrets(address)
        self._is_failing = False

    def predict(self, rows: pd.DataFrame) -> Any:
        response = self._post(_request_of(rows))
        status = response.status_code
        self._is_failing = status in _RETRIED and status not in _BUSY_OR_DOWN
        if status == HTTPStatus.OK:
            return self._predictions(response)
        answered = f"{self._shown} answered with status {status}"
        if status in _REMEDIES:
            raise Refusal(f"{answered}. {_REMEDIES[status]}")
        if status in _BUSY_OR_DOWN:
            raise _outage(f"{answered}, also when asked again")
        # The cause may be one row's cells, and then the other rows go on.
        raise UserError(f"{answered}: {self._scrubbed(_complaint(response))}")

    def _post(self, body: bytes) -> "Response":
        """Neither the token nor the rows follow a redirect to another host."""
        import requests

        # A failing call is halved to find the row at fault, and waiting would not mend the halves.
        session = self._impatient_session if self._is_failing else self._patient_session
        timeout = SECONDS_TO_CONNECT, SECONDS_TO_ANSWER
        address = self._address
        for _ in range(1 + MOST_REDIRECTS):
            try:
                response = session.post(address, body, timeout=timeout, allow_redirects=False)
            except requests.RequestException as error:
                raise _outage(f"{self._shown} {_why_silent(error)}") from None
            if not response.is_redirect:
                return response
            address = urljoin(address, response.headers["location"])
            if _origin(address) != _origin(self._address):
                elsewhere = self._scrubbed(without_secrets(address))
                raise Refusal(
                    f"{self._shown} redirects to {elsewhere}, and dfest follows no redirect to "
                    "another host. If you trust that address, give it as the model."
                )
        raise Refusal(f"{self._shown} redirects again and again. Correct the address.")

    def _predictions(self, response: "Response") -> Any:
        try:
            answer = response.json()
        except ValueError:
            answer = None
        if isinstance(answer, dict):
            answer = answer.get("predictions")
        if isinstance(answer, dict) and len(answer) == 1:  # It is one named tensor.
            (answer,) = answer.values()
        if not isinstance(answer, list):
            raise Refusal(
                f"{self._shown} did not answer with a list of `predictions`, as MLflow does. "
                "Correct the address, or give a function that calls the service."
            )
        if answer and isinstance(answer[0], dict):
            return pd.DataFrame(answer)
        return np.array(answer) if answer and isinstance(answer[0], list) else answer

    def _scrubbed(self, text: str) -> str:
        """A service may quote the request that it was sent."""
        for secret in filter(None, (_token(), urlsplit(self._address).query)):
            text = text.replace(secret, "<secret>")
        return text

    @cached_property
    def _patient_session(self) -> "Session":
        return _session(_RETRIED)

    @cached_property
    def _impatient_session(self) -> "Session":
        return _session(list(_BUSY_OR_DOWN))


def _session(retried: list[int]) -> "Session":
    from requests import Session
    from requests.adapters import HTTPAdapter
    from urllib3 import Retry

    retry = Retry(
        total=RETRIES,
        read=1,
        allowed_methods=["POST"],
        status_forcelist=retried,
        backoff_factor=BACKOFF,
        retry_after_max=LONGEST_WAIT,
        raise_on_status=False,
    )
    session = Session()
    for scheme in ("http://", "https://"):
        session.mount(scheme, HTTPAdapter(max_retries=retry))
    session.headers["Content-Type"] = "application/json"
    session.auth = _authorised  # With this set, no password is taken from a .netrc file.
    return session


def _authorised(request: "PreparedRequest") -> "PreparedRequest":
    if token := _token():
        if not (token.isascii() and token.isprintable()):
            raise Refusal(f"{TOKEN_VARIABLE} holds a character that no token has. Copy it again.")
        request.headers["Authorization"] = f"Bearer {token}"
    return request


def _token() -> str:
    """It is read anew for each use, so that no object which is stored or sent holds it."""
    return os.environ.get(TOKEN_VARIABLE, "").strip().removeprefix("Bearer ")


def _origin(address: str) -> tuple[str, str]:
    parts = urlsplit(address.lower())
    return parts.scheme, parts.netloc


def _request_of(rows: pd.DataFrame) -> bytes:
    """pandas' own JSON would round the numbers, and a flip may lie within the last digit."""
    cells = rows.astype(object).where(rows.notna(), None).to_numpy().tolist()
    table = {"columns": rows.columns.tolist(), "data": cells}
    return json.dumps({"dataframe_split": table}, default=_as_json).encode()


def _as_json(cell: Any) -> Any:
    if isinstance(cell, np.generic | np.ndarray):
        return cell.tolist()
    if isinstance(cell, Decimal):
        return float(cell)
    return cell.isoformat() if hasattr(cell, "isoformat") else str(cell)


def _complaint(response: "Response") -> str:
    """MLflow gives a message, and for an error in the model a traceback that ends with it."""
    try:
        said = response.json()
        return cause_in(said.get("stack_trace", "").strip().rpartition("\n")[2] or said["message"])
    except (ValueError, KeyError, AttributeError):
        return response.text


def _why_silent(error: Exception) -> str:
    """The library's own message has the whole address in it, with any key."""
    if "ReadTimeout" in repr(error):
        return f"gave no answer in {SECONDS_TO_ANSWER} seconds. A smaller --batch-size may help"
    if "SSL" in repr(error):
        return "failed the check of its certificate. REQUESTS_CA_BUNDLE can name your own authority"
    return "could not be reached"


def _outage(cause: str) -> Outage:
    return Outage(f"{cause}. Finished work is kept: repeat the command once the model answers.")
