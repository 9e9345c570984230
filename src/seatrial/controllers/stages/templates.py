"""Go templates that render YAML. Mirrors KWOK's pkg/utils/gotpl/renderer.go."""

import json
import re
from functools import lru_cache, partial
from typing import Any

import msgspec

from seatrial.base.errors import InputError
from seatrial.controllers.stages.bounds import bounded
from seatrial.controllers.stages.eval_context import EvalContext, evaluating_in
from seatrial.controllers.stages.go_template.compiler import Template, compiled
from seatrial.controllers.stages.go_template.values import Number, TemplateError, as_bytes
from seatrial.controllers.stages.sprig.encodings import to_json
from seatrial.controllers.stages.template_functions import functions_for
from seatrial.kube.objects import Obj
from seatrial.sources.text.yaml_text import yaml_documents

_DECODER = json.JSONDecoder(parse_int=Number, parse_float=lambda text: Number(to_json(float(text))))
_QUOTED_VALUE = re.compile(r': "([ !#-\[\]-~]*)"$', re.MULTILINE)
_HOLE = "\ue000"


def rendered(source: str, kind: str, obj: Obj, context: EvalContext) -> Any:
    """The value of the YAML that the template gives. Parts of it are shared, so it must not be changed."""
    return yaml_value(rendered_text(source, kind, obj, context))


def rendered_text(source: str, kind: str, obj: Obj, context: EvalContext) -> str:
    data = _DECODER.decode(msgspec.json.encode(obj).decode())  # A copy, since sprig's `set` changes a map in place.
    try:
        with evaluating_in(context):
            text = bounded("a template", partial(template(source, kind), data))
    except TemplateError as error:
        raise InputError(f"its template failed: {str(error)[:200]}") from None
    return text if text.isascii() else as_bytes(text).decode(errors="replace")


@lru_cache(maxsize=1024)
def template(source: str, kind: str) -> Template:
    """Run state holds only the source, so that it pickles."""
    try:
        return compiled(source.strip(), functions_for(kind))
    except TemplateError as error:
        raise InputError(f"the template is not valid: {str(error)[:200]}") from None


def yaml_value(text: str) -> Any:
    """A template's outputs differ mostly in quoted values, so the rest is parsed once and these are filled in."""
    pieces = _QUOTED_VALUE.split(text)
    form = None if _HOLE in text else _form(tuple(pieces[::2]))
    return _parsed(text) if form is None else _filled(*form, pieces[1::2])


@lru_cache(maxsize=1024)
def _form(pieces: tuple[str, ...]) -> tuple[Any, Any] | None:
    """The value with holes, and where they are. None if one is not a whole value, as in a block of text."""
    text = pieces[0] + "".join(f': "{_HOLE}{number}"{piece}' for number, piece in enumerate(pieces[1:]))
    try:
        value = _parsed(text)
        return None if isinstance(value, str) else (value, _holes(value))
    except (InputError, ValueError):
        return None


def _holes(value: Any) -> Any:
    """A hole's number, or the holes by key or index, or None if there is none."""
    if isinstance(value, str) and _HOLE in value:
        return int(value.removeprefix(_HOLE))
    if not isinstance(value, dict | list):
        return None
    if isinstance(value, dict) and any(_HOLE in key for key in value):
        raise ValueError
    inner = ((key, _holes(each)) for key, each in (value.items() if isinstance(value, dict) else enumerate(value)))
    return [(key, holes) for key, holes in inner if holes is not None] or None


def _filled(value: Any, holes: Any, texts: list[str]) -> Any:
    if holes is None:
        return value
    value = value.copy()
    for key, inner in holes:
        value[key] = texts[inner] if type(inner) is int else _filled(value[key], inner, texts)
    return value


def _parsed(text: str) -> Any:
    document = next(yaml_documents("its template's output", text.encode(errors="replace")), None)
    return None if document is None else msgspec.json.decode(document.text)
