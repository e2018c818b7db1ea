"""The templates' environment."""

from collections.abc import Mapping
from hashlib import sha256
from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from tenure.admin import (
    agent_words,
    approval_words,
    case_form,
    case_words,
    charts,
    diffs,
    markup,
    words,
)
from tenure.admin.visit import url
from tenure.core.visible import visible
from tenure.core.wording import counted

STATIC = {
    file.name: file.read_bytes() for file in files("tenure.admin").joinpath("static").iterdir()
}
_STATIC_URLS = {
    name: f"/static/{name}?v={sha256(data).hexdigest()[:10]}" for name, data in STATIC.items()
}


def _shown(value: object) -> object:
    """Every value passes through here before it is escaped, so no template can forget."""
    return value if isinstance(value, Markup | int) else visible(str(value))


_templates = Environment(
    loader=PackageLoader("tenure.admin"),
    autoescape=True,
    finalize=_shown,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_templates.globals |= {
    "url": url,
    "static": _STATIC_URLS,
    "words": words,
    "agent_words": agent_words,
    "approval_words": approval_words,
    "case_words": case_words,
    "case_form": case_form,
    "charts": charts,
}
_templates.tests["diff"] = diffs.is_diff
_templates.filters |= {
    "text": markup.text,
    "diff": diffs.diff,
    "argument": markup.argument,
    "with_plant": markup.with_plant,
    "explained": markup.explained,
    "with_runs": markup.with_runs,
    "moment": markup.moment,
    "sentence": words.sentence,
    "counted": counted,
    "money": words.money,
    "number": "{:,}".format,
}


def compile_all() -> None:
    for name in _templates.list_templates():
        _templates.get_template(name)


def render(template: str, values: Mapping[str, object]) -> str:
    return _templates.get_template(template).render(values)
