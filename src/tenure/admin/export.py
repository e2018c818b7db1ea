"""An evaluation as one HTML file that loads nothing."""

from base64 import b64encode
from hashlib import sha256
from pathlib import Path

from markupsafe import Markup

from tenure.admin import rendering
from tenure.app import results, stories
from tenure.app.context import Context
from tenure.core.errors import BadInput


def write_html(context: Context, evaluation: str, file: Path) -> None:
    style = rendering.STATIC["admin.css"]
    values = {
        "result": results.result(context, evaluation, None),
        "stories": stories.of_evaluation(context, evaluation),
        "style": Markup(style.decode()),
        "style_hash": b64encode(sha256(style).digest()).decode(),
    }
    page = rendering.render("export.html", values)
    try:
        file.write_bytes(page.encode())
    except OSError as error:
        raise BadInput(
            f"cannot write {file}: {error.strerror}. The evaluation is kept",
            next=f"tenure eval show {evaluation} --html FILE",
        ) from error
