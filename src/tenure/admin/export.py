"""An evaluation as one HTML file that loads nothing."""

import time
from base64 import b64encode
from hashlib import sha256
from pathlib import Path

from markupsafe import Markup

from tenure.admin import rendering
from tenure.admin.grid import grid_of
from tenure.app.context import Context
from tenure.app.evaluations import exports, results
from tenure.app.runs import search
from tenure.app.runs.redaction import Withholding


def write_html(context: Context, evaluation: str, file: Path) -> None:
    style = b"".join(data for name, data in sorted(rendering.STATIC.items()) if ".css" in name)
    withheld = Withholding(context, evaluation)
    result = withheld(results.result(context, evaluation, None))
    values = {
        "result": result,
        "grid": grid_of(result.rows.items),
        "stories": map(withheld, search.of_evaluation(context, evaluation)),
        "written_at": time.time(),
        "style": Markup(style.decode()),
        "style_hash": b64encode(sha256(style).digest()).decode(),
    }
    page = rendering.render("export.html", values)
    exports.write(file, page, next=f"tenure eval show {evaluation} --html FILE")
